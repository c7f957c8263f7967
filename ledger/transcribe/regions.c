#include "ledger/transcribe/regions.h"

#include "base/arithmetic.h"
#include "base/units.h"

#include <inttypes.h>

/* As in include/leadsamp_region.h. Registers go by their DWARF numbers, alike on both machines. */
enum {
	KIND_REGISTER = 0,
	FIRST_NAME_REGISTER = 8,
	NAME_WORDS = 6,
	KIND_BEGIN = 0x6c730001,
	KIND_END = 0x6c730002,
};

enum {
	OPEN_CALLS_MAX = 1 << 16,
};

struct open_call {
	uint32_t name, region, instance;
	uint64_t sp; /* of a probed function; 0 for a marker */
	uint64_t marker_sp, marker_ip; /* where a marker began it */
	uint64_t time_ns, stopped_ns;
	bool is_recursive, was_throttled, was_entered_again;
};

struct marked_thread {
	struct origin origin;
	VECTOR(struct open_call) open;
	u64_vector values; /* `width` for each open call */
	uint64_t hits, calls; /* markers that the kernel counted, and calls that were handed out */
	bool lost_some; /* so an end with no beginning may be of a call that was handed out */
};

uint64_t marker_registers(const struct machine *machine)
{
	uint64_t mask = register_bit(machine->kernel_numbers[KIND_REGISTER]) |
			register_bit(machine->kernel_numbers[machine->sp]);
	for (unsigned i = 0; i < NAME_WORDS; i++)
		mask |= register_bit(machine->kernel_numbers[FIRST_NAME_REGISTER + i]);
	return mask;
}

void regions_deinit(struct regions *regions)
{
	vector_for_each(thread, &regions->threads) {
		vector_deinit(&thread->open);
		vector_deinit(&thread->values);
	}
	vector_deinit(&regions->threads);
	string_table_deinit(&regions->names);
	map_deinit(&regions->by_name_and_parent);
	map_deinit(&regions->by_tid);
	map_deinit(&regions->hits_by_instance);
}

static struct marked_thread *find_thread(const struct regions *regions, int32_t tid)
{
	const uint32_t *index = map_find(&regions->by_tid, (uint32_t)tid, 0);
	return index ? &regions->threads.items[*index] : NULL;
}

static uint32_t innermost(const struct marked_thread *thread)
{
	return thread && thread->open.count ? vector_last(&thread->open)->region : 0;
}

uint32_t regions_current(const struct regions *regions, int32_t tid)
{
	return innermost(find_thread(regions, tid));
}

static uint32_t number_of(struct regions *regions, const char *name)
{
	if (regions->names.strings.count < REGIONS_MAX / 2)
		return string_table_add(&regions->names, name);
	const uint32_t *number = string_table_find(&regions->names, name);
	return number ? *number : string_table_add(&regions->names, "[other]");
}

static uint32_t region_of(struct regions *regions, uint32_t name, uint32_t parent)
{
	struct map *known = &regions->by_name_and_parent;
	/* What is left of the numbers is for names with no parent. */
	if (known->count >= REGIONS_MAX / 2 - 1 && !map_find(known, name, parent))
		parent = 0;
	uint32_t fresh = (uint32_t)known->count + 1,
		 region = *map_insert(known, name, parent, fresh);
	if (region == fresh)
		regions->name(regions->context,
			      &(struct region_record){ region, parent,
						       string_table_get(&regions->names, name) });
	return region;
}

static void hand_out_inexact(struct regions *regions, struct marked_thread *thread, uint32_t region,
			     uint64_t time_ns, enum gap_cause cause)
{
	static const uint64_t nothing[GROUP_EVENTS_MAX];
	struct call call = { thread->origin, time_ns, cause, .counts = nothing };
	call.origin.region = region;
	thread->calls++;
	regions->take(regions->context, &call);
}

static void abandon_from(struct regions *regions, struct marked_thread *thread, size_t depth,
			 uint64_t time_ns, enum gap_cause cause)
{
	while (thread->open.count > depth)
		hand_out_inexact(regions, thread, thread->open.items[--thread->open.count].region,
				 time_ns, cause);
	thread->values.count = thread->open.count * regions->width;
}

/* Calls that turn out to have ended unseen, some time ago. */
static void abandon_stale(struct regions *regions, struct marked_thread *thread, size_t depth,
			  uint64_t time_ns)
{
	regions->stale_calls += thread->open.count - depth;
	abandon_from(regions, thread, depth, time_ns, GAP_UNPAIRED);
}

static uint64_t stopped_ns_of(const struct kernel_record *record)
{
	return record->values.enabled_ns - record->values.running_ns;
}

/* `call` has its name and its place. */
static void begin(struct regions *regions, struct marked_thread *thread, struct open_call call,
		  const struct kernel_record *record, const struct reading *reading)
{
	if (thread->open.count == OPEN_CALLS_MAX)
		abandon_stale(regions, thread, 0, reading->time_ns);
	call.instance = reading->instance;
	call.time_ns = reading->time_ns;
	call.stopped_ns = stopped_ns_of(record);
	/* A recursive call is in the region of the outer one, so that regions do not multiply. */
	for (size_t at = thread->open.count; at-- && !call.region;)
		if (thread->open.items[at].name == call.name) {
			call.region = thread->open.items[at].region;
			thread->open.items[at].was_entered_again = true;
		}
	call.is_recursive = call.region;
	call.region = call.region ?: region_of(regions, call.name, innermost(thread));
	vector_push(&thread->open, call);
	vector_append(&thread->values, reading->values, regions->width);
}

/* Recursion goes deeper. From the same marker at the same depth, or from above, it is a new call.
 */
static void abandon_namesake(struct regions *regions, struct marked_thread *thread,
			     const struct open_call *call, uint64_t time_ns)
{
	for (size_t at = thread->open.count; at--;) {
		const struct open_call *open = &thread->open.items[at];
		if (open->name != call->name || open->sp)
			continue;
		if (call->marker_sp < open->marker_sp + (call->marker_ip != open->marker_ip))
			return;
		abandon_stale(regions, thread, at, time_ns);
	}
}

static void end_innermost(struct regions *regions, struct marked_thread *thread,
			  const struct kernel_record *record, const struct reading *reading)
{
	const struct open_call *open = vector_last(&thread->open);
	size_t depth = thread->open.count - 1;
	/* The group was not on the counters all along, or another kind of core's took over. */
	if (open->was_throttled || open->stopped_ns != stopped_ns_of(record) ||
	    open->instance != reading->instance) {
		abandon_from(regions, thread, depth, reading->time_ns,
			     open->was_throttled ? GAP_THROTTLED : GAP_UNCOUNTED);
		return;
	}
	uint64_t counts[GROUP_EVENTS_MAX];
	for (uint32_t i = 0; i < regions->width; i++)
		counts[i] = subtract_or_zero(reading->values[i],
					     thread->values.items[depth * regions->width + i]);
	counts[regions->width] = subtract_or_zero(reading->time_ns, open->time_ns);
	struct call call = { thread->origin, reading->time_ns, GAP_NONE, open->is_recursive,
			     counts };
	call.origin.region = open->region;
	thread->calls++;
	thread->open.count = depth;
	thread->values.count = depth * regions->width;
	regions->take(regions->context, &call);
}

/* Calls within it that are still open were left by longjmp, an exception or a tail call. */
static void end(struct regions *regions, struct marked_thread *thread, uint32_t name, uint64_t sp,
		const struct kernel_record *record, const struct reading *reading)
{
	for (size_t at = thread->open.count; at--;) {
		if (thread->open.items[at].name != name || thread->open.items[at].sp != sp)
			continue;
		abandon_stale(regions, thread, at + 1, reading->time_ns);
		end_innermost(regions, thread, record, reading);
		return;
	}
	if (!thread->lost_some)
		hand_out_inexact(regions, thread, region_of(regions, name, innermost(thread)),
				 reading->time_ns, GAP_UNPAIRED);
}

/* A probed function whose frame lies at or below `sp` is over. This is the depth without those. */
static size_t depth_above(const struct marked_thread *thread, uint64_t sp)
{
	size_t depth = thread->open.count;
	for (size_t at = depth; at-- && thread->open.items[at].sp <= sp;)
		depth = thread->open.items[at].sp ? at : depth;
	return depth;
}

/* The kernel counts every marker, even one that the ring has no room for. */
static struct marked_thread *catch_up(struct regions *regions, const struct reading *reading,
				      uint64_t hits, uint32_t expected)
{
	uint32_t index = *map_insert(&regions->by_tid, (uint32_t)reading->tid, 0,
				     (uint32_t)regions->threads.count);
	vector_resize(&regions->threads, regions->by_tid.count);
	struct marked_thread *thread = &regions->threads.items[index];
	thread->origin = (struct origin){ 0, reading->pid, reading->tid, reading->cpu };
	uint32_t *seen = map_insert(&regions->hits_by_instance, reading->instance, 0, 0);
	uint32_t more = (uint32_t)hits - *seen;
	*seen = (uint32_t)hits;
	thread->hits += more;
	if (more > expected) {
		abandon_from(regions, thread, 0, reading->time_ns, GAP_LOST);
		thread->lost_some = true;
	}
	return thread;
}

void regions_mark(struct regions *regions, const struct marker *marker,
		  const struct kernel_record *record, const struct reading *reading, uint64_t hits)
{
	struct marked_thread *thread = catch_up(regions, reading, hits, 1);
	if (!record->sample.registers)
		return;
	struct registers registers;
	machine_load_registers(regions->machine, record->sample.registers,
			       record->sample.register_mask, &registers);
	uint64_t kind = registers.values[KIND_REGISTER],
		 sp = registers.values[regions->machine->sp];
	uint64_t words[NAME_WORDS + 1] = { 0 };
	memcpy(words, &registers.values[FIRST_NAME_REGISTER], NAME_WORDS * sizeof(*words));
	bool in_registers = marker->kind == MARKER_IN_REGISTERS;
	if (in_registers && kind != KIND_BEGIN && kind != KIND_END)
		return;
	uint32_t name = number_of(regions, in_registers ? (const char *)words : marker->name);
	if (in_registers && kind == KIND_BEGIN) {
		struct open_call call = { name, .marker_sp = sp, .marker_ip = record->sample.ip };
		abandon_namesake(regions, thread, &call, reading->time_ns);
		begin(regions, thread, call, record, reading);
	} else if (marker->kind == MARKER_ENTRY) {
		abandon_stale(regions, thread, depth_above(thread, sp), reading->time_ns);
		begin(regions, thread, (struct open_call){ name, .sp = sp }, record, reading);
	} else if (marker->kind == MARKER_JUMP_OUT) {
		abandon_from(regions, thread, depth_above(thread, sp), reading->time_ns,
			     GAP_UNPAIRED);
	} else {
		end(regions, thread, name, in_registers ? 0 : sp, record, reading);
	}
}

void regions_end_thread(struct regions *regions, const struct reading *reading, uint64_t hits)
{
	if (!hits && !find_thread(regions, reading->tid))
		return;
	struct marked_thread *thread = catch_up(regions, reading, hits, 0);
	/* The others may well have lasted until now. */
	vector_for_each(open, &thread->open)
		regions->stale_calls += open->was_entered_again;
	abandon_from(regions, thread, 0, reading->time_ns, GAP_UNPAIRED);
	while (thread->lost_some && thread->calls < thread->hits / 2)
		hand_out_inexact(regions, thread,
				 region_of(regions, number_of(regions, "[unknown]"), 0),
				 reading->time_ns, GAP_LOST);
	vector_deinit(&thread->open);
	vector_deinit(&thread->values);
	*thread = regions->threads.items[--regions->threads.count];
	map_set(&regions->by_tid, (uint32_t)thread->origin.tid, 0,
		(uint32_t)(thread - regions->threads.items));
	map_remove(&regions->by_tid, (uint32_t)reading->tid, 0);
	map_remove(&regions->hits_by_instance, reading->instance, 0);
}

void regions_abandon(struct regions *regions, int32_t pid, uint64_t time_ns, enum gap_cause cause)
{
	vector_for_each(thread, &regions->threads)
		if (pid == UNKNOWN_ID || thread->origin.pid == pid)
			abandon_from(regions, thread, 0, time_ns, cause);
}

void regions_throttle(struct regions *regions, int32_t tid)
{
	struct marked_thread *thread = find_thread(regions, tid);
	for (size_t at = 0; thread && at < thread->open.count; at++)
		thread->open.items[at].was_throttled = true;
}

void regions_remark(const struct regions *regions, struct findings *findings)
{
	if (regions->stale_calls)
		findings_add(findings, FINDING_INEXACT_CALLS,
			     "%" PRIu64
			     " call%s ended unseen, as by an early return, longjmp or an "
			     "exception. What ran until that showed is still in the region, for "
			     "--region and --sort region; end the region on every way out",
			     regions->stale_calls, regions->stale_calls == 1 ? "" : "s");
}

char *regions_describe_open(const struct regions *regions, uint64_t time_ns)
{
	const struct marked_thread *oldest = NULL;
	size_t count = 0;
	vector_for_each(thread, &regions->threads) {
		count += thread->open.count;
		if (thread->open.count &&
		    (!oldest || thread->open.items->time_ns < oldest->open.items->time_ns))
			oldest = thread;
	}
	if (!oldest)
		return NULL;
	return xasprintf(
		"%zu call%s not ended when this file did, the oldest being %s in thread "
		"%d, after %s. A call is in the file in which it ends",
		count, count == 1 ? " had" : "s had",
		string_table_get(&regions->names, oldest->open.items->name), oldest->origin.tid,
		format_duration(subtract_or_zero(time_ns, oldest->open.items->time_ns)).text);
}
