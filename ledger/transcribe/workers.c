/* Samples from many threads at once. They only read what they share, or hold the namer's lock. */
#include "base/arithmetic.h"
#include "format/schema.h"
#include "ledger/transcribe/state.h"

struct worker {
	struct transcriber *transcriber;
	/* The first worker has the transcriber's. */
	struct stack_walker *walker;
	struct thread_blocks *thread_blocks, own_blocks;
	struct ledger *ledger;
	struct stack stack; /* of the sample being fed */
	const struct kernel_record *sample;
	const struct task *task;
	uint64_t now_ns;
	struct error *failure;
	/* Last, as its end is seldom written, and may share a cache line with the next worker. */
	struct stack_walker own_walker;
};

static void store_readout(void *context, struct readout *readout)
{
	static const struct stack nowhere;
	struct worker *worker = context;
	memcpy(readout->origin.comm, worker->task->comm, COMM_BYTES);
	readout->origin.process =
		process_table_id(&worker->transcriber->processes, readout->origin.pid);
	struct field_room room;
	if (readout->kind == READOUT_SAMPLE)
		readout->values = extract_fields(worker->transcriber->description, readout->event,
						 worker->sample, &room);
	if (!worker->failure)
		worker->failure = block_writer_add(
			&worker->transcriber->block_writer, worker->thread_blocks, readout,
			readout->kind == READOUT_SAMPLE ? &worker->stack : &nowhere);
}

static void add_worker(struct transcriber *transcriber)
{
	const struct description *description = transcriber->description;
	struct worker *worker = xcalloc(1, sizeof(*worker));
	bool is_first = !transcriber->workers.count;
	vector_push(&transcriber->workers, worker);
	worker->transcriber = transcriber;
	worker->walker = is_first ? &transcriber->walker : &worker->own_walker;
	worker->thread_blocks =
		is_first ? &transcriber->block_writer.thread_blocks : &worker->own_blocks;
	worker->ledger = ledger_create(description, store_readout, worker);
	stack_walker_init(&worker->own_walker, transcriber->namer, description);
	thread_blocks_init(&worker->own_blocks, description);
}

void workers_deinit(struct transcriber *transcriber)
{
	vector_for_each(worker, &transcriber->workers) {
		stack_walker_deinit(&(*worker)->own_walker);
		thread_blocks_deinit(&(*worker)->own_blocks);
		ledger_destroy((*worker)->ledger);
		error_destroy((*worker)->failure);
		free(*worker);
	}
	vector_deinit(&transcriber->workers);
}

void transcriber_begin_sharing(struct transcriber *transcriber, size_t workers)
{
	while (transcriber->workers.count < workers)
		add_worker(transcriber);
	vector_for_each(worker, &transcriber->workers)
		ledger_branch((*worker)->ledger, transcriber->ledger);
}

bool transcriber_feed_shared(struct transcriber *transcriber, size_t number,
			     const struct counter *counter, const struct kernel_record *record)
{
	struct worker *worker = transcriber->workers.items[number];
	bool is_truncated = counter->role == COUNTER_SWITCHES;
	if (record->type != PERF_RECORD_SAMPLE || transcriber->data_addresses ||
	    counter->stops_thread || (!is_truncated && !counter_samples_event(counter)) ||
	    counter->ring >= transcriber->rings.count || transcriber->description->call_kinds.count)
		return false;
	struct ring_history *ring = &transcriber->rings.items[counter->ring];
	counter = is_truncated ? cutter_of(transcriber, counter, &record->values) : counter;
	struct reading reading = reading_of(counter, record);
	const struct event *event = &transcriber->description->events.items[counter->event];
	worker->task = tasks_peek(&transcriber->tasks,
				  counter->inherited ? UNKNOWN_ID : reading.cpu, reading.tid);
	if (ring->holds_throttle || ring->last_was_loss || !worker->task ||
	    !(event->flags & EVENT_SAMPLES) ||
	    !ledger_has_streams(worker->ledger, &reading, is_truncated))
		return false;
	struct block_builder *builder = &worker->thread_blocks->builders.items[counter->event];
	uint64_t values[GROUP_EVENTS_MAX];
	reading.values = values;
	if (!is_truncated) {
		worker->sample = record;
		worker->stack = locate_stack(worker->walker, &counter->layout, record);
	}
	reading.extra_ns = arrange_values(&transcriber->counters, counter, &record->values,
					  builder->block.width, values);
	if (is_truncated)
		ledger_switch_read(worker->ledger, &reading);
	else if (record->values.count)
		ledger_sample(worker->ledger, &reading);
	else
		weigh_sample(worker->ledger, event, counter, record);
	ring->last_ns[LOST_SAMPLES] = record->time_ns;
	worker->now_ns = MAX(worker->now_ns, record->time_ns);
	return true;
}

void transcriber_flush_shared(struct transcriber *transcriber, size_t number)
{
	struct worker *worker = transcriber->workers.items[number];
	if (!worker->failure)
		worker->failure = block_writer_flush_thread(&transcriber->block_writer,
							    worker->thread_blocks);
}

void workers_gather(struct transcriber *transcriber, bool with_blocks)
{
	for (size_t number = 0; number < transcriber->workers.count; number++) {
		struct worker *worker = transcriber->workers.items[number];
		if (with_blocks && !transcriber->failure)
			transcriber_flush_shared(transcriber, number);
		transcriber->failure = error_first(transcriber->failure, TAKE(worker->failure));
		transcriber->now_ns = MAX(transcriber->now_ns, worker->now_ns);
		ledger_merge(transcriber->ledger, worker->ledger);
		for (enum truncation_cause cause = 0; cause < CUT_CAUSES; cause++) {
			transcriber->walker.stacks[cause] += worker->own_walker.stacks[cause];
			worker->own_walker.stacks[cause] = 0;
		}
	}
}
