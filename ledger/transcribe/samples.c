/* The one path from a sample to its rows, for the transcriber's own thread and for every worker. */
#include "base/arithmetic.h"
#include "format/schema.h"
#include "ledger/transcribe/state.h"

/* Only now, as a sample that is all gap needs none, and what was expected has had time to load. */
static struct stack stack_of_sample(const struct worker *worker)
{
	const struct kernel_record *sample = worker->sample;
	struct stack stack = locate_stack(worker->walker, &worker->counter->layout, sample);
	return worker->counter->stops_thread ? interpreted_splice(&worker->transcriber->interpreted,
								  worker->walker, sample, stack)
					     : stack;
}

void store_readout(void *context, struct readout *readout)
{
	struct worker *worker = context;
	struct transcriber *transcriber = worker->transcriber;
	if (*worker->failure)
		return;
	if (worker->admitted.counter) {
		memcpy(readout->origin.comm, worker->admitted.comm, COMM_BYTES);
		readout->origin.process = worker->admitted.process;
	} else {
		name_task(transcriber, &readout->origin);
	}
	/* What is read while counting is off was counted before. That time may be written already.
	 */
	if (transcriber->stopped_ns && readout->kind != READOUT_SAMPLE &&
	    !event_is_duration(transcriber->description, readout->event) &&
	    !is_in_parts(transcriber) && !transcriber->writing.is_live)
		readout->time_ns = MIN(readout->time_ns, transcriber->stopped_ns);
	struct field_room room;
	struct stack stack = { 0 };
	if (readout->kind == READOUT_SAMPLE)
		stack = worker->sample ? stack_of_sample(worker) : worker->stack;
	if (readout->kind == READOUT_SAMPLE && worker->sample)
		readout->values = extract_fields(transcriber->description, readout->event,
						 worker->sample, &room);
	*worker->failure = block_writer_add(&transcriber->block_writer, worker->thread_blocks,
					    readout, &stack);
}

struct reading arrange_reading(const struct worker *worker, const struct counter *counter,
			       const struct kernel_record *record, uint64_t *values)
{
	struct transcriber *transcriber = worker->transcriber;
	struct reading reading = reading_with_values(
		&transcriber->counters, counter, record,
		worker->thread_blocks->builders.items[counter->event].block.width, values);
	/* Writing a LOST record, the kernel gives the next sample its original's stream id. */
	if (transcriber->rings.items[counter->ring].last_was_loss)
		reading.stream_id = 0;
	if (!counter->inherited && record->type == PERF_RECORD_SAMPLE)
		tasks_identify(&transcriber->tasks, counter, &reading);
	reading.region = regions_current(&transcriber->regions, reading.tid);
	return reading;
}

const struct counter *cutter_of(const struct transcriber *transcriber, const struct counter *named,
				const struct kernel_values *values)
{
	const struct counter *last = values->count
					     ? counters_find(&transcriber->counters,
							     values->counters[values->count - 1].id)
					     : NULL;
	return last && last->role == COUNTER_SWITCHES && last->ring == named->ring ? last : named;
}

static void weigh_sample(struct ledger *ledger, const struct event *event,
			 const struct counter *counter, const struct kernel_record *record)
{
	struct reading reading = reading_of(counter, record);
	if (!(counter->layout.sample_type & PERF_SAMPLE_PERIOD))
		reading.period = event_fixed_period(event) ?: 1;
	ledger_weighted_sample(ledger, &reading);
}

void take_sample(struct worker *worker, const struct counter *counter,
		 const struct kernel_record *record)
{
	struct transcriber *transcriber = worker->transcriber;
	uint64_t values[GROUP_EVENTS_MAX];
	if (counter->role == COUNTER_SWITCHES) {
		struct reading reading = arrange_reading(
			worker, cutter_of(transcriber, counter, &record->values), record, values);
		ledger_switch_read(worker->ledger, &reading);
		return;
	}
	const struct event *event = &transcriber->description->events.items[counter->event];
	if (!(event->flags & EVENT_SAMPLES))
		return;
	worker->sample = record;
	worker->counter = counter;
	if (!worker->walker->prepared)
		expect_stack(worker->walker, record);
	if (!record->values.count) {
		weigh_sample(worker->ledger, event, counter, record);
		return;
	}
	struct reading reading = arrange_reading(worker, counter, record, values);
	ledger_sample(worker->ledger, &reading);
}
