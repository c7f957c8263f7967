#include "ledger/transcribe/data_maps.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/mapping.h"

enum {
	RANGE_LASTS = 1, /* nothing unmaps it before an exec */
	RANGE_BSS = 2,
	RANGE_AFTER_LASTING = 4, /* what adjoins it below lasts */
	RANGE_UNKNOWN = 8,
	RANGES_MAX = 1 << 22,
	/* The kernel places nothing so near below the stack, and reports its growth late. */
	STACK_GAP_BYTES = 128 << 20,
	MISC_FORK_MADE_UP = 1 << 13, /* by perf, for a task that was running before it */
};

static const char ANONYMOUS[] = "[anon]", STACK[] = "[stack]";

void data_maps_deinit(struct data_maps *maps)
{
	processes_deinit(&maps->processes);
	string_table_deinit(&maps->names);
}

static struct process *process_of(struct data_maps *maps, int32_t pid)
{
	struct process *process = processes_find(&maps->processes, pid);
	if (process)
		return process;
	if (!maps->looks_back)
		processes_expire(&maps->processes);
	process = processes_add(&maps->processes, pid);
	processes_set_tasks(&maps->processes, process, 0);
	return process;
}

static const char *name_of(const struct data_maps *maps, const struct mapped_range *range)
{
	return string_table_get(&maps->names, range->object);
}

static bool is_file(const struct data_maps *maps, const struct mapped_range *range)
{
	return *name_of(maps, range) != '[';
}

/* The program is the first file that is mapped, and lies lowest. */
static bool lasts(const struct data_maps *maps, const struct space *space,
		  const struct mapped_range *range)
{
	const char *name = name_of(maps, range);
	if (!is_file(maps, range))
		return !starts_with(name, "[anon");
	const struct mapped_range *lowest = space_next(space, 0);
	if (!lowest || !strcmp(name_of(maps, lowest), STACK))
		return true;
	return (lowest->object == range->object && lowest->bias & RANGE_LASTS) ||
	       starts_with(file_name(name), "ld-") || starts_with(file_name(name), "libc.so");
}

/* The kernel reports a mapping again when a neighbour joins it. One no larger has replaced it. */
static uint64_t flags_as_bss(const struct data_maps *maps, const struct space *space,
			     const struct mapped_range *range)
{
	const struct mapped_range *before = space_find(space, range->start - 1);
	const struct mapped_range *old = space_find(space, range->start);
	if (is_file(maps, range) || !before || before->end != range->start ||
	    !is_file(maps, before))
		return 0;
	bool is_replaced = old && !is_file(maps, old) && !(before->bias & RANGE_LASTS) &&
			   (!(old->bias & RANGE_BSS) || range->end <= old->end);
	return is_replaced ? 0 : RANGE_BSS | (before->bias & RANGE_LASTS ? RANGE_AFTER_LASTING : 0);
}

static struct mapped_range range_of(struct data_maps *maps, const struct space *space,
				    uint64_t start, uint64_t size, const char *path)
{
	if (!*path || !strcmp(path, "//anon"))
		path = ANONYMOUS;
	const char *deleted = strstr(path, " (deleted)");
	size_t length = deleted ? (size_t)(deleted - path) : strlen(path);
	struct mapped_range range = { start, start + size,
				      .object =
					      string_table_add_bytes(&maps->names, path, length) };
	range.bias =
		(lasts(maps, space, &range) ? RANGE_LASTS : 0) | flags_as_bss(maps, space, &range);
	return range;
}

static void forget_all(struct data_maps *maps)
{
	vector_for_each(process, &maps->processes.all) {
		process_reset(process, NULL);
		process->doubted = true;
	}
}

static void add_range(struct data_maps *maps, struct process *process, struct mapped_range range)
{
	processes_map(&maps->processes, process, range);
	if (processes_exceed(&maps->processes, RANGES_MAX))
		forget_all(maps);
}

/* On arm64 the result has taken the place of the old address. */
static void feed_remap(struct data_maps *maps, const struct kernel_record *record)
{
	const struct kernel_sample *sample = &record->sample;
	bool has_source = sample->register_mask == REMAP_REGISTERS_X86_64;
	if (!sample->registers || (!has_source && sample->register_mask != REMAP_REGISTERS_ARM64))
		return;
	uint64_t page = (uint64_t)getpagesize(), to = load_u64(sample->registers);
	uint64_t size = (load_u64(sample->registers + 8) + page - 1) / page * page;
	if (to % page)
		return; /* an error's number */
	struct process *process = process_of(maps, record->pid);
	uint64_t from = has_source ? load_u64(sample->registers + 24) : 0;
	uint64_t kept = has_source ? MIN(load_u64(sample->registers + 16), size) : 0;
	AUTO_VECTOR mapped_range_vector moved = { 0 };
	vector_push(&moved, (struct mapped_range){ to, to + size, RANGE_UNKNOWN,
						   string_table_add(&maps->names, ANONYMOUS) });
	/* Several mappings can move at once, but only one can grow. */
	for (const struct mapped_range *old = space_next(process->space, from);
	     old && kept && old->start < from + kept; old = space_next(process->space, old->end))
		vector_push(&moved,
			    (struct mapped_range){ to + subtract_or_zero(old->start, from),
						   old->end >= from + kept ? to + size
									   : to + (old->end - from),
						   old->bias & RANGE_UNKNOWN, old->object });
	vector_for_each(range, &moved)
		add_range(maps, process, *range);
}

static void feed_fork(struct data_maps *maps, const struct kernel_record *record)
{
	struct process *parent = process_of(maps, record->parent.pid);
	if (record->pid == record->parent.pid) {
		processes_set_tasks(&maps->processes, parent, MAX(parent->tasks, 1) + 1);
		return;
	}
	struct space *space = record->misc & MISC_FORK_MADE_UP ? NULL : space_copy(parent->space);
	bool doubted = parent->doubted;
	struct process *child = process_of(maps, record->pid);
	process_reset(child, space);
	child->doubted = doubted;
	processes_set_tasks(&maps->processes, child, 1);
}

void data_maps_feed(struct data_maps *maps, const struct counter *counter,
		    const struct kernel_record *record)
{
	if (counter->role == COUNTER_SIDE_BAND) {
		maps->sees_remaps = counter->layout.user_registers;
		if (record->type == PERF_RECORD_SAMPLE)
			feed_remap(maps, record);
		if (record->type == PERF_RECORD_LOST)
			forget_all(maps);
	}
	if (record->type == PERF_RECORD_FORK) {
		feed_fork(maps, record);
	} else if (record->type == PERF_RECORD_MMAP && record->pid >= 0) {
		struct process *process = process_of(maps, record->pid);
		const struct kernel_map *map = &record->map;
		struct mapped_range range =
			range_of(maps, process->space, map->start, map->size, map->path);
		if (process->doubted)
			range.bias = 0; /* Its neighbours are not known. */
		add_range(maps, process, range);
	} else if (record_is_exec(record)) {
		struct process *process = process_of(maps, record->pid);
		process_reset(process, NULL);
		processes_set_tasks(&maps->processes, process, 1);
	} else if (record->type == PERF_RECORD_EXIT) {
		struct process *process = process_of(maps, record->pid);
		processes_set_tasks(&maps->processes, process, MAX(process->tasks, 1) - 1);
	}
}

static const struct mapped_range *range_at(const struct data_maps *maps, const struct space *space,
					   uint64_t address)
{
	const struct mapped_range *range = space_next(space, address);
	if (range && range->start > address &&
	    (range->start - address > STACK_GAP_BYTES || strcmp(name_of(maps, range), STACK) != 0))
		return NULL;
	return range && !(range->bias & RANGE_UNKNOWN) ? range : NULL;
}

/* What /proc shows there at some time after the sample. One look serves all that are waiting. */
static const struct mapped_range *later_range(struct data_maps *maps, struct process *process,
					      const struct kernel_record *sample)
{
	if (!maps->looks_back && process->snapshot_ns < sample->time_ns) {
		CLEANUP(arena_deinit) struct arena paths = { 0 };
		AUTO_VECTOR mapping_vector mappings = { 0 };
		space_destroy(TAKE(process->snapshot));
		process->snapshot_ns = monotonic_ns();
		read_all_process_mappings(process->pid, &paths, &mappings);
		vector_for_each(mapping, &mappings)
			space_add(&process->snapshot,
				  range_of(maps, process->snapshot, mapping->start, mapping->size,
					   mapping->path));
	}
	return range_at(maps, process->snapshot, sample->sample.address);
}

/* The calls of a 32-bit program pass no tracepoint. */
static bool is_traced(const struct data_maps *maps, const struct process *process)
{
	return maps->sees_remaps && space_next(process->space, (uint64_t)UINT32_MAX + 1);
}

struct data_mapping data_maps_find(struct data_maps *maps, const struct kernel_record *sample)
{
	struct process *process = process_of(maps, sample->pid);
	const struct mapped_range *range = range_at(maps, process->space, sample->sample.address);
	bool is_sure = range && (range->bias & RANGE_LASTS || is_traced(maps, process));
	if (!is_sure) {
		const struct mapped_range *later = later_range(maps, process, sample);
		/* Either may be the one that was there. */
		if (range && later && is_file(maps, range) != is_file(maps, later))
			return (struct data_mapping){ 0 };
		is_sure = range && later && range->object == later->object;
		range = range ?: later;
	}
	if (!range)
		return (struct data_mapping){ 0 };
	return (struct data_mapping){ name_of(maps, range), is_sure, range->bias & RANGE_BSS,
				      range->bias & RANGE_AFTER_LASTING };
}
