#include "ledger/transcribe/waits.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"
#include "format/schema.h"
#include "ledger/transcribe/sampled_waits.h"

enum {
	IN_INTERRUPT = 0x18, /* of a tracepoint's flags: the waker is not the task that ran */
	NOTABLE_QUEUE_PARTS = 10,
	NOTABLE_QUEUE_NS = 10 * NS_PER_MS,
	NOTABLE_ESTIMATE_PARTS = 100,
	DEAD_IN_GENERATION = 1 << 14,
	CPUS_MAX = 1 << 16,
};

enum state {
	UNSEEN,
	RUNNING,
	WAITING,
};

struct waiter {
	enum state state;
	enum wait_kind kind;
	struct origin origin;
	uint64_t began_ns, from_ns; /* the second: how far it has been handed out */
	bool is_tentative; /* it counts only if its end is seen */
	bool spans_loss;
	bool began_earlier; /* than `from_ns` */
	bool was_asleep; /* if not, its stack cannot be read from outside */
	/* A wake-up can overtake the switch that it answers. */
	bool woken_early;
	int32_t waker, early_waker;
	struct awaited awaited;
	bool awaits_mutex;
	VECTOR(struct location) stack;
	uint32_t kernel_depth;
	bool stack_is_truncated, stack_is_read, stack_is_estimated; /* read: from outside */
	struct sampled_waits sampled;
	uint64_t runs_since_ns; /* see overlap.h */
	uint64_t runnable_ns;
	int64_t hidden_ns; /* at its last RECORD_QUEUED */
	bool hidden_is_known;
	int64_t own_hidden_ns; /* the part of `blocked_ns` that was a wait for a CPU */
	uint64_t blocked_ns;
};

/* The last switch out on a CPU. */
struct handover {
	uint64_t time_ns;
	int32_t next_tid;
};

void wait_list_fields(struct description *description, struct event *event)
{
	static const struct field_spec estimated = { "stack_estimated", FIELD_TYPE_FLAG,
						     SCOPE_ROW };
	const struct field_spec *fields[] = { &waker_field, &lock_field, &holder_field,
					      &estimated };
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		description_list_field(description, &event->fields, fields[i]);
}

struct field_values wait_values(const struct description *description, uint32_t event,
				const struct wait *wait, struct field_room *room)
{
	struct value values[] = { id_value(wait->waker ?: UNKNOWN_ID), text_value(wait->lock),
				  id_value(wait->holder ?: UNKNOWN_ID),
				  wait->stack_is_estimated ? FLAG_VALUE(true) : NULL_VALUE };
	struct field_list listed = description->events.items[event].fields;
	size_t count = MIN(listed.count, ARRAY_SIZE(values));
	for (size_t i = 0; i < count; i++)
		room->values[i] = (struct field_value){ listed.items[i], values[i] };
	return (struct field_values){ room->values, count };
}

static void waiter_deinit(struct waiter *waiter)
{
	vector_deinit(&waiter->stack);
	sampled_waits_deinit(&waiter->sampled);
}

void waits_deinit(struct waits *waits)
{
	vector_for_each(waiter, &waits->waiters)
		waiter_deinit(waiter);
	vector_deinit(&waits->waiters);
	map_deinit(&waits->by_tid);
	map_deinit(&waits->dead[0]);
	map_deinit(&waits->dead[1]);
	vector_deinit(&waits->handovers);
	locks_deinit(&waits->locks);
}

static struct waiter *find_waiter(const struct waits *waits, int32_t tid)
{
	const uint32_t *index = map_find(&waits->by_tid, (uint32_t)tid, 0);
	return index ? &waits->waiters.items[*index] : NULL;
}

static struct waiter *waiter_of(struct waits *waits, int32_t tid)
{
	uint32_t index =
		*map_insert(&waits->by_tid, (uint32_t)tid, 0, (uint32_t)waits->waiters.count);
	if (index == waits->waiters.count)
		vector_resize(&waits->waiters, (size_t)index + 1);
	waits->waiters.items[index].origin.tid = tid;
	return &waits->waiters.items[index];
}

static bool is_dead(const struct waits *waits, int32_t tid)
{
	return !find_waiter(waits, tid) && (map_find(&waits->dead[0], (uint32_t)tid, 0) ||
					    map_find(&waits->dead[1], (uint32_t)tid, 0));
}

static bool hides_queue(const struct waiter *waiter)
{
	return waiter->own_hidden_ns >= NOTABLE_QUEUE_NS &&
	       (uint64_t)waiter->own_hidden_ns >= waiter->blocked_ns / NOTABLE_QUEUE_PARTS;
}

static void feed_exit(struct waits *waits, int32_t tid, uint64_t time_ns)
{
	struct waiter *waiter = waiter_of(waits, tid);
	overlap_end_run(&waits->overlap, &waiter->runs_since_ns, time_ns);
	waits->hid_queue |= hides_queue(waiter);
	waiter_deinit(waiter);
	*waiter = waits->waiters.items[--waits->waiters.count];
	map_set(&waits->by_tid, (uint32_t)waiter->origin.tid, 0,
		(uint32_t)(waiter - waits->waiters.items));
	map_remove(&waits->by_tid, (uint32_t)tid, 0);
	if (waits->dead[0].count == DEAD_IN_GENERATION) {
		map_deinit(&waits->dead[1]);
		waits->dead[1] = waits->dead[0];
		waits->dead[0] = (struct map){ 0 };
	}
	map_set(&waits->dead[0], (uint32_t)tid, 0, true);
}

/* A mutex's waiter is woken by the thread that lets go of it. */
static int32_t holder_of(const struct waits *waits, const struct waiter *waiter)
{
	const struct awaited *awaited = &waiter->awaited;
	if (!waiter->awaits_mutex)
		return awaited->holder;
	return waiter->waker
		       ?: locks_owner(&waits->locks, waiter->origin.pid, awaited->address,
				      awaited->asleep_since_ns)
				  ?: awaited->holder;
}

static enum gap_cause cause_of(const struct waiter *waiter, uint64_t time_ns)
{
	if (waiter->spans_loss)
		return GAP_LOST;
	if (waiter->stack.count)
		return GAP_NONE;
	if (!waiter->was_asleep)
		return GAP_RUNNABLE;
	return time_ns < waiter->began_ns + SHORT_WAIT_NS ? GAP_SHORT : GAP_NO_STACK;
}

static struct stack stack_of(const struct waiter *waiter)
{
	/* Once it is woken, what the kernel waited for has come. */
	uint32_t skipped =
		waiter->kind == WAIT_RUNNABLE && waiter->kernel_depth < waiter->stack.count
			? waiter->kernel_depth
			: 0;
	return (struct stack){ waiter->stack.items + skipped,
			       (uint32_t)waiter->stack.count - skipped,
			       waiter->stack_is_truncated };
}

static void keep_stack(struct waiter *waiter, struct stack stack)
{
	waiter->stack.count = waiter->kernel_depth = 0;
	vector_append(&waiter->stack, stack.locations, stack.depth);
	waiter->stack_is_truncated = stack.truncated;
}

/* At the end of a sleep. */
static void sample_or_estimate(struct waiter *waiter, uint64_t length_ns)
{
	if (waiter->stack.count && waiter->stack_is_read)
		sampled_waits_add(&waiter->sampled, length_ns, stack_of(waiter));
	if (waiter->stack.count)
		return;
	keep_stack(waiter, sampled_waits_estimate(&waiter->sampled, length_ns));
	waiter->stack_is_estimated = waiter->stack.count;
}

static void hand_out(struct waits *waits, struct waiter *waiter, uint64_t time_ns, bool goes_on)
{
	time_ns = MAX(time_ns, waiter->from_ns);
	if (waiter->kind == WAIT_BLOCKED && !goes_on && !waiter->spans_loss)
		sample_or_estimate(waiter, time_ns - waiter->began_ns);
	if (waiter->from_ns == waiter->began_ns && !waiter->began_earlier)
		waiter->from_ns += overlap_take(&waits->overlap, time_ns - waiter->from_ns);
	struct wait wait = { waiter->kind, time_ns, time_ns - waiter->from_ns, waiter->origin,
			     cause_of(waiter, time_ns) };
	if (!wait.cause)
		wait.stack = stack_of(waiter);
	wait.stack_is_estimated = waiter->stack_is_estimated && !wait.cause;
	if (wait.stack_is_estimated && wait.kind == WAIT_BLOCKED)
		waits->estimated_ns += wait.length_ns;
	wait.clipped =
		(waiter->began_earlier ? WAIT_BEGAN_EARLIER : 0) | (goes_on ? WAIT_GOES_ON : 0);
	wait.waker = waiter->waker;
	if (wait.kind == WAIT_BLOCKED && !waiter->spans_loss) {
		if (waiter->awaited.address)
			wait.lock = locks_name(&waits->locks, waiter->origin.pid,
					       waiter->awaited.address);
		wait.holder = holder_of(waits, waiter);
	}
	waiter->from_ns = time_ns;
	waiter->began_earlier = goes_on;
	*(wait.kind == WAIT_BLOCKED ? &waits->blocked_ns : &waiter->runnable_ns) += wait.length_ns;
	waiter->blocked_ns += wait.kind == WAIT_BLOCKED ? wait.length_ns : 0;
	waits->take(waits->context, &wait);
}

static void begin_wait(const struct waits *waits, struct waiter *waiter,
		       const struct kernel_record *record, bool runnable)
{
	waiter->state = WAITING;
	waiter->kind = runnable ? WAIT_RUNNABLE : WAIT_BLOCKED;
	waiter->origin = (struct origin){ 0, record->pid, record->tid, record->cpu };
	waiter->waker = 0;
	waiter->began_ns = waiter->from_ns = record->time_ns;
	waiter->is_tentative = waiter->began_earlier = false;
	waiter->spans_loss = record->time_ns <= waits->unseen_until_ns;
	waiter->was_asleep = !runnable;
}

static void end_wait(struct waiter *waiter, enum state state)
{
	waiter->state = state;
	waiter->woken_early = false;
	waiter->stack.count = 0;
	waiter->hidden_is_known &= state == RUNNING;
	waiter->awaited = (struct awaited){ 0 };
	waiter->awaits_mutex = waiter->stack_is_read = waiter->stack_is_estimated = false;
}

static void wake(struct waits *waits, struct waiter *waiter, int32_t waker, uint64_t time_ns)
{
	waiter->waker = waker;
	hand_out(waits, waiter, time_ns, false);
	waiter->kind = WAIT_RUNNABLE;
}

/* A CPU's clock runs on through a switch, so one thread's run begins where the other's ends. */
static uint64_t time_of_switch(struct waits *waits, const struct kernel_record *record)
{
	if (record->type != PERF_RECORD_SWITCH_CPU_WIDE || (uint32_t)record->cpu >= CPUS_MAX)
		return record->time_ns;
	if ((size_t)record->cpu >= waits->handovers.count)
		vector_resize(&waits->handovers, (size_t)record->cpu + 1);
	struct handover last = waits->handovers.items[record->cpu];
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	waits->handovers.items[record->cpu] =
		(struct handover){ record->time_ns, leaves ? record->other_tid : 0 };
	return !leaves && last.next_tid == record->tid && last.time_ns > waits->unseen_until_ns
		       ? last.time_ns
		       : record->time_ns;
}

static void feed_switch(struct waits *waits, const struct counter *counter,
			const struct kernel_record *record)
{
	uint64_t time_ns = time_of_switch(waits, record);
	if (record->tid <= 0 || is_dead(waits, record->tid))
		return;
	struct waiter *waiter = waiter_of(waits, record->tid);
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	overlap_end_run(&waits->overlap, &waiter->runs_since_ns, time_ns);
	if (leaves && counter->role == COUNTER_WAITS) {
		begin_wait(waits, waiter, record,
			   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		return;
	}
	if (!leaves && waiter->state == WAITING) {
		if (waiter->kind == WAIT_BLOCKED && waiter->woken_early)
			wake(waits, waiter, waiter->early_waker, waiter->from_ns);
		uint64_t length_ns = subtract_or_zero(time_ns, waiter->from_ns);
		hand_out(waits, waiter, time_ns - overlap_take(&waits->overlap, length_ns), false);
	}
	if (!leaves && counter->role == COUNTER_WAITS)
		overlap_begin_run(&waits->overlap, &waiter->runs_since_ns, time_ns);
	end_wait(waiter, RUNNING);
}

static void feed_waking(struct waits *waits, struct waking_offsets offsets,
			const struct kernel_record *record)
{
	int32_t tid;
	if (record->sample.raw_size < offsets.tid + sizeof(tid) ||
	    record->sample.raw_size <= offsets.flags)
		return;
	memcpy(&tid, record->sample.raw + offsets.tid, sizeof(tid));
	struct waiter *waiter = find_waiter(waits, tid);
	if (!waiter)
		return;
	int32_t waker = record->sample.raw[offsets.flags] & IN_INTERRUPT ? 0 : MAX(record->tid, 0);
	if (waiter->state == RUNNING) {
		waiter->woken_early = true;
		waiter->early_waker = waker;
	} else if (waiter->state == WAITING && waiter->kind == WAIT_BLOCKED &&
		   !waiter->is_tentative) {
		wake(waits, waiter, waker, record->time_ns);
	}
}

static void feed_birth(struct waits *waits, const struct counter *counter,
		       const struct kernel_record *record)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	end_wait(waiter, UNSEEN);
	if (counter->role != COUNTER_WAITS)
		return;
	begin_wait(waits, waiter, record, true);
	waiter->hidden_is_known = !waiter->spans_loss;
	waiter->hidden_ns = -(int64_t)waiter->runnable_ns; /* the kernel's count starts at 0 */
	/* A parent's event tells of its children, even where they inherit nothing. */
	waiter->is_tentative = true;
}

/* A thread that calls exec takes over the id of a first thread that has exited. */
static void feed_exec(struct waits *waits, const struct kernel_record *record)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	end_wait(waiter, RUNNING);
	overlap_begin_run(&waits->overlap, &waiter->runs_since_ns, record->time_ns);
}

static void feed_assumption(struct waits *waits, const struct kernel_record *record)
{
	if (is_dead(waits, record->tid))
		return;
	struct waiter *waiter = waiter_of(waits, record->tid);
	if (waiter->state != UNSEEN)
		return;
	begin_wait(waits, waiter, record, record->amount & ASSUMED_RUNNABLE);
	waiter->began_earlier = true;
	if (record->amount & ASSUMED_RUNNABLE)
		overlap_begin_run(&waits->overlap, &waiter->runs_since_ns, record->time_ns);
	/* /proc does not tell a thread that runs from one that waits to. */
	waiter->is_tentative = record->amount & (ASSUMED_RUNNABLE | ASSUMED_UNMEASURED);
}

static void feed_starvation(const struct waits *waits, const struct kernel_record *record)
{
	struct waiter *waiter = find_waiter(waits, record->tid);
	if (waiter && waiter->began_earlier)
		waiter->is_tentative = false;
}

static void feed_unseen(struct waits *waits, const struct kernel_record *record)
{
	waits->overlap.is_comparable = false;
	waits->unseen_until_ns = MAX(waits->unseen_until_ns, record->amount);
	vector_for_each(waiter, &waits->waiters) {
		waiter->spans_loss = true;
		waiter->hidden_is_known = false;
	}
}

static void feed_queued(struct waits *waits, const struct kernel_record *record)
{
	struct waiter *waiter = find_waiter(waits, record->tid);
	if (!waiter)
		return;
	int64_t hidden_ns = (int64_t)(record->amount - waiter->runnable_ns);
	int64_t more_ns = waiter->hidden_is_known ? hidden_ns - waiter->hidden_ns : 0;
	waits->hidden_ns += more_ns;
	waiter->own_hidden_ns += more_ns;
	waiter->hidden_ns = hidden_ns;
	waiter->hidden_is_known = record->time_ns > waits->unseen_until_ns;
}

/* What is read from outside counts only if the thread slept all through the reading. */
static bool has_slept_since(const struct waiter *waiter, uint64_t time_ns)
{
	return waiter && waiter->state == WAITING && waiter->began_ns <= time_ns;
}

static void feed_awaited(const struct waits *waits, const struct kernel_record *record)
{
	struct waiter *waiter = find_waiter(waits, record->tid);
	if (!has_slept_since(waiter, record->awaited.asleep_since_ns))
		return;
	waiter->awaited = record->awaited;
	waiter->awaits_mutex |= record->awaited.address && record->awaited.holder;
}

static void feed_mark(struct waits *waits, const struct kernel_record *record)
{
	vector_for_each(waiter, &waits->waiters) {
		if (waiter->state == WAITING && !waiter->is_tentative &&
		    record->time_ns > waiter->from_ns)
			hand_out(waits, waiter, record->time_ns, true);
		if (record->type != RECORD_WAITS_END)
			continue;
		overlap_end_run(&waits->overlap, &waiter->runs_since_ns, record->time_ns);
		end_wait(waiter, UNSEEN);
	}
	if (record->type != RECORD_WAITS_END)
		return;
	waits->handovers.count = 0;
	/* While nothing is recorded, their ids may go to new threads. */
	for (size_t i = 0; i < ARRAY_SIZE(waits->dead); i++)
		map_clear(&waits->dead[i]);
}

void waits_feed(struct waits *waits, const struct counter *counter,
		const struct kernel_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		feed_switch(waits, counter, record);
		break;
	case PERF_RECORD_SAMPLE:
		feed_waking(waits, counter->waking, record);
		break;
	case PERF_RECORD_FORK:
		feed_birth(waits, counter, record);
		break;
	case PERF_RECORD_EXIT:
		feed_exit(waits, record->tid, record->time_ns);
		break;
	case PERF_RECORD_COMM:
		if (record_is_exec(record))
			feed_exec(waits, record);
		break;
	case RECORD_SWITCHES_UNSEEN:
		feed_unseen(waits, record);
		break;
	case RECORD_STARVED:
		feed_starvation(waits, record);
		break;
	case RECORD_ASSUMED_WAIT:
		feed_assumption(waits, record);
		break;
	case RECORD_QUEUED:
		feed_queued(waits, record);
		break;
	case RECORD_CLOCK:
		overlap_read_clock(&waits->overlap, record->time_ns, record->amount);
		waits->overlap.is_comparable = record->time_ns > waits->unseen_until_ns;
		break;
	case RECORD_AWAITED:
		feed_awaited(waits, record);
		break;
	case RECORD_OWNER:
		locks_note_owner(&waits->locks, record);
		break;
	case RECORD_WAITS_SO_FAR:
	case RECORD_WAITS_END:
		feed_mark(waits, record);
		break;
	default:
		break;
	}
}

bool waits_want_stack(const struct waits *waits, const struct kernel_record *record)
{
	if (!record->sample.asleep_since_ns)
		return record->tid > 0 && !is_dead(waits, record->tid);
	const struct waiter *waiter = find_waiter(waits, record->tid);
	return has_slept_since(waiter, record->sample.asleep_since_ns) && !waiter->stack.count;
}

void waits_set_stack(struct waits *waits, const struct kernel_record *record,
		     struct switch_stack found)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	keep_stack(waiter, found.stack);
	waiter->kernel_depth = found.kernel_depth;
	waiter->stack_is_read = found.is_read_from_outside;
	if (!found.futex)
		return;
	const struct waiter *joined =
		futex_op_may_join(found.op) ? find_waiter(waits, found.expected) : NULL;
	waiter->awaited = joined && joined->origin.pid == record->pid
				  ? (struct awaited){ .holder = found.expected }
				  : (struct awaited){ found.futex, 0, record->time_ns };
	waiter->awaits_mutex = found.is_mutex && waiter->awaited.address;
}

void waits_remark(const struct waits *waits, struct findings *findings)
{
	uint64_t blocked_ns = waits->blocked_ns;
	if (waits->estimated_ns > blocked_ns / NOTABLE_ESTIMATE_PARTS)
		findings_add(
			findings, FINDING_ESTIMATED_WAITS,
			"%s of blocked-time, %.0f%%, is in waits that were too short or too many "
			"to read each. Their times and threads are exact, but their functions "
			"are estimates, by sampling in time, and they have no lock; --sort "
			"stack_estimated,symbol sets them apart",
			format_duration(waits->estimated_ns).text,
			100 * (double)waits->estimated_ns / (double)blocked_ns);
	uint64_t hidden_ns = MIN((uint64_t)MAX(waits->hidden_ns, 0), blocked_ns);
	bool is_notable = waits->hid_queue || hidden_ns >= blocked_ns / NOTABLE_QUEUE_PARTS;
	/* A thread that sleeps throughout must not hide another's. */
	vector_for_each(waiter, &waits->waiters)
		is_notable |= hides_queue(waiter);
	if (!is_notable || hidden_ns < NOTABLE_QUEUE_NS)
		return;
	findings_add(findings, FINDING_HIDDEN_QUEUE,
		     "at least %s of blocked-time, %.0f%%, was spent waiting for a CPU after a "
		     "wake-up, so the machine is short of CPUs. Only root, outside a container, is "
		     "told of wake-ups; record that way to have it in runnable-time",
		     format_duration(hidden_ns).text, 100 * (double)hidden_ns / (double)blocked_ns);
}
