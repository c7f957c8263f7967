#include <inttypes.h>

#include "record/stat/counting.h"

/* As of a group's last row. Each thread has its own. */
struct instance {
	uint64_t time_ns;
	struct event_total times;
};

/* The sink's thread has it, from the start of the session to its finish. */
struct work {
	struct counting *counting;
	const struct plan *plan;
	/* Without EVENT_CLOCK: the ledger would split a long readout, and a row is to be exact. */
	struct description description;
	struct ledger *ledger;
	struct counters counters;
	VECTOR(struct instance) instances;
	struct interval_amount amounts[GROUP_EVENTS_MAX];
	struct event_total so_far[GROUP_EVENTS_MAX]; /* of the rows */
	/* Of the record being fed, or NULL. */
	const struct kernel_values *values;
	struct instance *instance;
	uint64_t elapsed_ns, late_rows, throttles;
	bool lost;
};

static double coverage_since_last_row(struct work *work)
{
	if (!work->values)
		return 1;
	struct event_total now = { true, 0, work->values->running_ns, work->values->enabled_ns };
	struct event_total times = total_between(&work->instance->times, &now);
	work->instance->times = now;
	for (size_t event = 0; event < work->description.events.count; event++)
		work->so_far[event].running_ns += times.running_ns;
	times.count = 1; /* a row is never without its counts */
	/* On a hybrid CPU, a group is also enabled while its thread is on another kind of core. */
	return work->plan->core_kinds.count ? 1 : interval_amount_of(&times).coverage;
}

static void print_readout(void *context, struct readout *readout)
{
	struct work *work = context;
	const struct event *events = work->description.events.items;
	double coverage = coverage_since_last_row(work);
	for (size_t event = 0; event < work->description.events.count; event++) {
		work->so_far[event].known = true;
		work->so_far[event].count += readout->counts[event];
		bool is_blind = events[event].unavailable ||
				counter_is_stuck(&work->description, work->so_far, (uint32_t)event);
		work->amounts[event] = (struct interval_amount){
			.count = readout->counts[event],
			.coverage = is_blind ? 0 : coverage,
		};
	}
	bool late = readout->kind == READOUT_GAP ||
		    readout->counts[0] - readout->counts[0] / 3 > events->period;
	work->late_rows += late;
	struct interval row = {
		.elapsed_ns = subtract_or_zero(readout->time_ns, work->description.start_ns),
		.state = late ? STATE_LATE : STATE_RAN,
		.amounts = work->amounts,
		.tid = readout->origin.tid,
	};
	if (work->instance) {
		row.interval_ns = subtract_or_zero(readout->time_ns, work->instance->time_ns);
		work->instance->time_ns += row.interval_ns;
	}
	work->elapsed_ns = MAX(work->elapsed_ns, row.elapsed_ns);
	interval_print(work->counting->printer, &row);
}

static void add_counter(void *context, const struct counter *counter)
{
	struct work *work = context;
	counters_add(&work->counters, counter);
	if (counter->instance >= work->instances.count)
		vector_resize(&work->instances, (size_t)counter->instance + 1);
	work->instances.items[counter->instance].time_ns =
		MAX(counter->opened_ns, work->description.start_ns);
}

static const struct counter *find_counter(void *context, uint64_t id)
{
	return counters_find(&((struct work *)context)->counters, id);
}

static struct error *feed(void *context, const struct counter *counter,
			  const struct kernel_record *record)
{
	struct work *work = context;
	if (record->type == PERF_RECORD_LOST) {
		work->lost = true;
		ledger_loss(work->ledger, counter->ring, true);
	} else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		work->throttles += record->type == PERF_RECORD_THROTTLE;
		struct reading reading = throttle_reading_of(&work->description, counter, record);
		ledger_throttle(work->ledger, &reading, record->type == PERF_RECORD_THROTTLE);
	} else if (record->values.count) {
		uint64_t values[GROUP_EVENTS_MAX];
		struct reading reading =
			reading_with_values(&work->counters, counter, record,
					    (uint32_t)work->description.events.count, values);
		work->values = &record->values;
		work->instance = &work->instances.items[counter->instance];
		(record->type == PERF_RECORD_SAMPLE ? ledger_sample : ledger_exit)(work->ledger,
										   &reading);
		work->values = NULL;
		work->instance = NULL;
	}
	return NULL;
}

static void ring_was_full(void *context, uint32_t ring)
{
	ledger_loss(((struct work *)context)->ledger, ring, false);
}

static struct error *flush(void *context, uint64_t time_ns)
{
	(void)time_ns;
	return output_flush(&((struct work *)context)->counting->destination.output);
}

static void work_init(struct work *work, struct counting *counting)
{
	const struct plan *plan = session_plan(counting->session);
	*work = (struct work){ counting, plan, .description.start_ns = plan->description.start_ns };
	vector_append(&work->description.events, plan->description.events.items,
		      plan->description.events.count);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a plan has an event */
	work->description.events.items->flags &= ~(uint32_t)EVENT_CLOCK;
	work->ledger = ledger_create(&work->description, print_readout, work);
}

static void work_deinit(struct work *work)
{
	ledger_destroy(work->ledger);
	description_deinit(&work->description);
	counters_deinit(&work->counters);
	vector_deinit(&work->instances);
}

static void explain_late_rows(const struct work *work)
{
	struct findings *findings = &work->counting->findings;
	const struct event_spec *first = work->plan->list.events.items;
	if (work->throttles)
		findings_add(findings, FINDING_THROTTLED,
			     "the kernel throttled the overflows %" PRIu64 " times, so even the "
			     "totals are not to be trusted; use a larger -E",
			     work->throttles);
	if (work->lost)
		findings_add(
			findings, FINDING_LOST,
			"overflows came faster than their rows were taken, so their counts are "
			"in the longer rows marked late; use a larger -E");
	else if (work->late_rows && !work->throttles)
		findings_add(findings, FINDING_SLOW_TIMER,
			     "the kernel took no sample at an overflow in %" PRIu64 " of the rows, "
			     "marked late; %s",
			     work->late_rows,
			     is_clock(first) && first->attr.exclude_kernel
				     ? "a clock that is kept to user mode skips those in the "
				       "kernel. Run as root and without :u, or go by another event"
				     : "use a larger -E");
}

struct error *count_by_work(struct counting *counting)
{
	CLEANUP(work_deinit) struct work work;
	work_init(&work, counting);
	const struct sink sink = { &work, add_counter, find_counter, feed, ring_was_full, flush };
	struct summary *summary = &counting->summary;
	struct error *error = counting_start(counting, &sink);
	if (!error)
		session_wait(counting->session, FOREVER);
	/* After an error too, since the sink's thread must end before the sink does. */
	TRY(error_first(error, session_finish(counting->session, summary)));
	if (!ledger_finish(work.ledger, summary))
		findings_add(&counting->findings, FINDING_INCONSISTENT,
			     "the kernel's total of an event is less than the sum of its rows, so "
			     "the sum is shown instead; use a larger -E");
	for (size_t event = 0; event < summary->totals.count; event++) {
		summary->totals.items[event].known |= work.so_far[event].count != 0;
		summary->totals.items[event].count = work.so_far[event].count;
	}
	summary->wall_ns = MAX(summary->wall_ns, work.elapsed_ns);
	explain_late_rows(&work);
	return NULL;
}
