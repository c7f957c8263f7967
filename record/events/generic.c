#include "base/spelling.h"
#include "record/events/sources.h"

#include <ctype.h>

enum {
	/* Newer than some of the kernel headers that the project builds with. */
	SW_CGROUP_SWITCHES = 11,
	RAW_DIGITS_MAX = 16,
	WORDS_MAX = 6, /* with the NULL after them */
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic_event {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
	const char *description;
} generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "core clock cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "accesses, usually to the last-level cache" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses, usually of the last-level cache" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branches mispredicted" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus clock cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles in which no instruction was issued" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles in which no instruction retired" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at a fixed frequency" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "time on a CPU, by the task's clock" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time on a CPU, by the CPU's clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults that needed no I/O" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times that a task left a CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "unaligned accesses that the kernel fixed up" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "instructions that the kernel emulated" },
	{ "cgroup-switches", NULL, PERF_TYPE_SOFTWARE, SW_CGROUP_SWITCHES,
	  "switches to a task of another cgroup" },
};

/* In the order of the kernel's numbers. The usual spelling comes first. */
static const char *const caches[][WORDS_MAX] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};

static const char *const operations[][WORDS_MAX] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch", "speculative-read", "speculative-load" },
};

static const char *const results[][WORDS_MAX] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Steps over one of `words` and the dash after it. Returns its number, or -1. */
static int take_word(const char **text, const char *const (*words)[WORDS_MAX], size_t count)
{
	for (size_t number = 0; number < count; number++) {
		for (const char *const *word = words[number]; *word; word++) {
			if (!spelling_starts_with(*text, *word))
				continue;
			const char *after = *text + strlen(*word);
			if (!*after || (strchr("-_", *after) && after[1])) {
				*text = after + (*after != '\0');
				return (int)number;
			}
		}
	}
	return -1;
}

static char *cache_name(struct arena *arena, size_t cache, size_t operation, bool misses)
{
	return arena_printf(arena, "%s-%s%s", caches[cache][0], operations[operation][misses],
			    misses ? "-misses" : "");
}

static void resolve_cache(struct arena *arena, const char *name, struct event_spec *event)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	if (cache < 0 || !*name)
		return;
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	bool misses = take_word(&name, results, ARRAY_SIZE(results)) == 1;
	if (*name)
		return;
	operation = operation < 0 ? 0 : operation;
	event->name = cache_name(arena, (size_t)cache, (size_t)operation, misses);
	event->attr.type = PERF_TYPE_HW_CACHE;
	event->attr.config = (uint64_t)cache | (uint64_t)operation << 8 | (uint64_t)misses << 16;
}

static void resolve_raw(struct arena *arena, const char *name, struct event_spec *event)
{
	if (tolower((unsigned char)name[0]) != 'r')
		return;
	const char *digits = name + 1 + (spelling_starts_with(name, "r0x") ? 2 : 0);
	size_t length = strlen(digits);
	if (!length || length > RAW_DIGITS_MAX ||
	    strspn(digits, "0123456789abcdefABCDEF") != length)
		return;
	event->name = plain_spelling(arena, name);
	event->attr.type = PERF_TYPE_RAW;
	event->attr.config = strtoull(digits, NULL, 16);
}

const char *other_generic_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
		if (same_spelling(name, generic_events[i].name))
			return generic_events[i].alias;
	return NULL;
}

void resolve_generic(struct arena *arena, const char *name, struct event_spec *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		const struct generic_event *known = &generic_events[i];
		if (same_spelling(name, known->name) ||
		    (known->alias && same_spelling(name, known->alias))) {
			event->name = known->name;
			event->attr.type = known->type;
			event->attr.config = known->config;
		}
	}
	if (!event->name)
		resolve_cache(arena, name, event);
	if (!event->name)
		resolve_raw(arena, name, event);
	if (!event->name)
		return;
	uint64_t config = event->attr.config;
	event->hardware = event->attr.type != PERF_TYPE_SOFTWARE;
	event->kernel_side = !event->hardware && (config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
						  config == PERF_COUNT_SW_CPU_MIGRATIONS ||
						  config == SW_CGROUP_SWITCHES);
}

void catalog_generic(struct catalog *catalog)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
		catalog_add(catalog, generic_events[i].name,
			    generic_events[i].type == PERF_TYPE_SOFTWARE ? "software" : "hardware",
			    generic_events[i].description);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (size_t variant = 0; variant < 2 * ARRAY_SIZE(operations); variant++)
			catalog_add(catalog,
				    cache_name(&catalog->arena, cache, variant / 2, variant % 2),
				    "cache", NULL);
}
