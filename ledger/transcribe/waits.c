#include "ledger/transcribe/waits.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"

enum {
	IN_INTERRUPT = 0x18, /* of a tracepoint's flags: the waker is not the task that ran */
	NOTABLE_QUEUE_PARTS = 10,
	NOTABLE_QUEUE_NS = 10 * NS_PER_MS,
};

enum state {
	UNSEEN,
	RUNNING,
	WAITING,
	DEAD, /* on a whole CPU, it is still seen to leave */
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
	VECTOR(struct location) stack;
	bool stack_is_truncated;
	uint64_t runnable_ns;
	int64_t hidden_ns; /* at its last RECORD_QUEUED */
	bool hidden_is_known;
	int64_t own_hidden_ns; /* the part of `blocked_ns` that was a wait for a CPU */
	uint64_t blocked_ns;
};

void waits_deinit(struct waits *waits)
{
	vector_for_each(waiter, &waits->waiters)
		vector_deinit(&waiter->stack);
	vector_deinit(&waits->waiters);
	map_deinit(&waits->by_tid);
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
	return &waits->waiters.items[index];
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

static void hand_out(struct waits *waits, struct waiter *waiter, uint64_t time_ns, bool goes_on)
{
	time_ns = MAX(time_ns, waiter->from_ns);
	struct wait wait = { waiter->kind, time_ns, time_ns - waiter->from_ns, waiter->origin,
			     cause_of(waiter, time_ns) };
	if (!wait.cause)
		wait.stack = (struct stack){ waiter->stack.items, (uint32_t)waiter->stack.count,
					     waiter->stack_is_truncated };
	wait.clipped =
		(waiter->began_earlier ? WAIT_BEGAN_EARLIER : 0) | (goes_on ? WAIT_GOES_ON : 0);
	wait.waker = waiter->waker;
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
	if (state == DEAD)
		vector_deinit(&waiter->stack);
}

static void wake(struct waits *waits, struct waiter *waiter, int32_t waker, uint64_t time_ns)
{
	waiter->waker = waker;
	hand_out(waits, waiter, time_ns, false);
	waiter->kind = WAIT_RUNNABLE;
}

static void feed_switch(struct waits *waits, const struct counter *counter,
			const struct kernel_record *record)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	if (waiter->state == DEAD)
		return;
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	if (leaves && counter->role == COUNTER_WAITS) {
		begin_wait(waits, waiter, record,
			   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		return;
	}
	if (!leaves && waiter->state == WAITING) {
		if (waiter->kind == WAIT_BLOCKED && waiter->woken_early)
			wake(waits, waiter, waiter->early_waker, waiter->from_ns);
		hand_out(waits, waiter, record->time_ns, false);
	}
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

static void feed_assumption(struct waits *waits, const struct kernel_record *record)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	if (waiter->state != UNSEEN)
		return;
	begin_wait(waits, waiter, record, record->amount & ASSUMED_RUNNABLE);
	waiter->began_earlier = true;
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
	waits->unseen_until_ns = MAX(waits->unseen_until_ns, record->amount);
	vector_for_each(waiter, &waits->waiters) {
		waiter->spans_loss = true;
		waiter->hidden_is_known = false;
	}
}

static void feed_queued(struct waits *waits, const struct kernel_record *record)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	int64_t hidden_ns = (int64_t)(record->amount - waiter->runnable_ns);
	int64_t more_ns = waiter->hidden_is_known ? hidden_ns - waiter->hidden_ns : 0;
	waits->hidden_ns += more_ns;
	waiter->own_hidden_ns += more_ns;
	waiter->hidden_ns = hidden_ns;
	waiter->hidden_is_known = record->time_ns > waits->unseen_until_ns;
}

static void feed_mark(struct waits *waits, const struct kernel_record *record)
{
	vector_for_each(waiter, &waits->waiters) {
		if (waiter->state == WAITING && !waiter->is_tentative &&
		    record->time_ns > waiter->from_ns)
			hand_out(waits, waiter, record->time_ns, true);
		if (record->type == RECORD_WAITS_END)
			end_wait(waiter, UNSEEN);
	}
}

void waits_feed(struct waits *waits, const struct counter *counter,
		const struct kernel_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (record->tid > 0)
			feed_switch(waits, counter, record);
		break;
	case PERF_RECORD_SAMPLE:
		feed_waking(waits, counter->waking, record);
		break;
	case PERF_RECORD_FORK:
		feed_birth(waits, counter, record);
		break;
	case PERF_RECORD_EXIT:
		end_wait(waiter_of(waits, record->tid), DEAD);
		break;
	case PERF_RECORD_COMM:
		/* A thread that calls exec takes over the id of a first thread that has exited. */
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			end_wait(waiter_of(waits, record->tid), RUNNING);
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
	const struct waiter *waiter = find_waiter(waits, record->tid);
	uint64_t asleep_since_ns = record->sample.asleep_since_ns;
	if (!asleep_since_ns)
		return record->tid > 0 && (!waiter || waiter->state != DEAD);
	return waiter && waiter->state == WAITING && waiter->began_ns == asleep_since_ns;
}

void waits_set_stack(struct waits *waits, const struct kernel_record *record, struct stack stack)
{
	struct waiter *waiter = waiter_of(waits, record->tid);
	waiter->stack.count = 0;
	vector_append(&waiter->stack, stack.locations, stack.depth);
	waiter->stack_is_truncated = stack.truncated;
}

void waits_remark(const struct waits *waits, struct findings *findings)
{
	uint64_t blocked_ns = waits->blocked_ns;
	uint64_t hidden_ns = MIN((uint64_t)MAX(waits->hidden_ns, 0), blocked_ns);
	bool is_notable = hidden_ns >= blocked_ns / NOTABLE_QUEUE_PARTS;
	/* A thread that sleeps throughout must not hide another's. */
	vector_for_each(waiter, &waits->waiters)
		is_notable |=
			waiter->own_hidden_ns >= NOTABLE_QUEUE_NS &&
			(uint64_t)waiter->own_hidden_ns >= waiter->blocked_ns / NOTABLE_QUEUE_PARTS;
	if (!is_notable || hidden_ns < NOTABLE_QUEUE_NS)
		return;
	findings_add(findings, FINDING_HIDDEN_QUEUE,
		     "at least %s of blocked-time, %.0f%%, was spent waiting for a CPU after a "
		     "wake-up, so the machine is short of CPUs. Only root, outside a container, is "
		     "told of wake-ups; record that way to have it in runnable-time",
		     format_duration(hidden_ns).text, 100 * (double)hidden_ns / (double)blocked_ns);
}
