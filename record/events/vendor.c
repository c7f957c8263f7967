/*
 * The table has a line for each kind of core, numbered from 0, and then one for each event:
 *
 *	@ MODEL PMU GENERAL-COUNTERS PATTERN-OF-IDS
 *	NAME CONFIG CONFIG1 PERIOD COUNTERS CORE...
 */
#include "record/events/vendor.h"

#include "base/embed.h"
#include "base/files.h"
#include "base/spelling.h"
#include "record/events/sysfs.h"

#include <ctype.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

EMBED(vendor_table, FILE_AT("record/events/vendor_events.txt"));

enum {
	/* In an Arm core's MIDR: the variant and the revision. */
	MIDR_VERSION_BITS = 0xf0000f,
};

static const char *own_id(struct arena *arena)
{
#ifdef __x86_64__
	unsigned maker[4] = { 0 }, version = 0, unused;
	__get_cpuid(0, &unused, &maker[0], &maker[2], &maker[1]);
	__get_cpuid(1, &version, &unused, &unused, &unused);
	unsigned family = version >> 8 & 15, model = version >> 4 & 15;
	return arena_printf(arena, "%s-%u-%X-%X", (const char *)maker,
			    family + (family == 15 ? version >> 20 & 255 : 0),
			    model | (family >= 6 ? version >> 12 & 0xf0 : 0), version & 15);
#else
	AUTO_FREE char *midr =
		read_text_file("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
	return arena_strdup(arena, midr ?: "unknown");
#endif
}

static const char *next_line(const char *line)
{
	return strchr(line, '\n') + 1;
}

/* An x86 id may have a stepping that the pattern lacks. */
static bool id_matches(struct arena *arena, const char *pattern, const char *id)
{
	regex_t compiled;
	if (tolower(*pattern) != tolower((unsigned char)*id))
		return false;
	CHECK_MEMORY(!regcomp(&compiled, arena_printf(arena, "^(%s)(-[0-9a-f]+)?$", pattern),
			      REG_EXTENDED | REG_ICASE | REG_NOSUB));
	bool matches = !regexec(&compiled, id, 0, NULL, 0);
	regfree(&compiled);
	return matches;
}

static void find_cores(struct arena *arena, struct vendor_cpu *cpu, const char *id)
{
	unsigned number = 0;
	for (const char *line = next_line(vendor_table); *line == '@';
	     line = next_line(line), number++) {
		AUTO_VECTOR string_vector words = { 0 };
		split_list(arena, arena_copy(arena, line, strcspn(line, "\n")), " ", &words);
		const char *model = words.items[1], *pmu = words.items[2];
		if (cpu->core_count
			    ? strcmp(model, cpu->cores->model) != 0
			    : !same_spelling(model, id) && !id_matches(arena, words.items[4], id))
			continue;
		cpu->cores[cpu->core_count++] =
			(struct vendor_core){ number, model, *pmu == '-' ? NULL : pmu,
					      (unsigned)strtoul(words.items[3], NULL, 10) };
		cpu->is_intel = *words.items[4] == 'G';
		cpu->is_arm = *words.items[4] == '0';
	}
}

struct vendor_cpu vendor_cpu_of(struct arena *arena, const char *id)
{
	AUTO_VECTOR core_kinds kinds = { 0 };
	if (!id)
		find_core_kinds(arena, &kinds);
	id = id ?: getenv("PERF_CPUID") ?: own_id(arena);
	AUTO_FREE char *trimmed = trimmed_copy(id, strlen(id));
	struct vendor_cpu cpu = { arena_strdup(arena, trimmed) };
	id = cpu.id;
	char *end;
	uint64_t midr = strtoull(id, &end, 16);
	if (spelling_starts_with(id, "0x") && !*end) {
		cpu.id = arena_printf(arena, "0x%016" PRIx64, midr);
		id = arena_printf(arena, "0x%016" PRIx64,
				  kinds.count ? 0 : midr & ~(uint64_t)MIDR_VERSION_BITS);
	}
	find_cores(arena, &cpu, id);
	/* Two models share Intel's number 55, and differ by their stepping. */
	if (!cpu.core_count)
		find_cores(arena, &cpu, arena_printf(arena, "%s-0", id));
	cpu.has_common_names_only = cpu.core_count && !strcmp(cpu.cores->model, "arm-common");
	return cpu;
}

/* False if the line is not one of that core's. */
static bool read_event(struct arena *arena, const char *line, const struct vendor_core *core,
		       struct vendor_event *event)
{
	char *at = strchr(line, ' ');
	size_t length = (size_t)(at - line);
	event->config = strtoull(at, &at, 16);
	event->config1 = strtoull(at, &at, 16);
	event->period = strtoull(at, &at, 10);
	event->counters = (uint32_t)strtoul(at, &at, 16);
	while (*at == ' ')
		if (strtoul(at, &at, 10) == core->number) {
			event->name = arena_copy(arena, line, length);
			return true;
		}
	return false;
}

bool vendor_find(struct arena *arena, const struct vendor_core *core, const char *name,
		 struct vendor_event *event)
{
	if (!isalnum((unsigned char)*name) || strpbrk(name, " \n"))
		return false;
	char *start = arena_printf(arena, "\n%s ", name);
	for (char *letter = start; *letter; letter++)
		*letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
	for (const char *at = vendor_table; (at = strstr(at, start));)
		if (read_event(arena, ++at, core, event))
			return true;
	return false;
}

void vendor_list(struct arena *arena, const struct vendor_core *core, vendor_events *events)
{
	struct vendor_event event;
	for (const char *line = next_line(vendor_table); *line; line = next_line(line))
		if (*line != '@' && read_event(arena, line, core, &event))
			vector_push(events, event);
}
