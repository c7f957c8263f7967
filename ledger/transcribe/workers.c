/* Work for many threads at once. They only read what they share, or hold the namer's lock. */
#include "base/arithmetic.h"
#include "ledger/transcribe/state.h"

struct shared_worker {
	struct worker worker;
	uint64_t now_ns;
	struct error *failure;
	/* The first worker has the transcriber's in place of these. */
	struct thread_blocks own_blocks;
	/* Last, as its end is seldom written, and may share a cache line with the next worker. */
	struct stack_walker own_walker;
};

static void add_worker(struct transcriber *transcriber)
{
	const struct description *description = transcriber->description;
	vector_reserve(&transcriber->workers, transcriber->workers.count + 1);
	struct shared_worker *shared = xcalloc(1, sizeof(*shared));
	bool is_first = !transcriber->workers.count;
	vector_push(&transcriber->workers, shared);
	shared->worker = (struct worker){
		transcriber, is_first ? &transcriber->walker : &shared->own_walker,
		is_first ? &transcriber->block_writer.thread_blocks : &shared->own_blocks,
		ledger_create(description, store_readout, &shared->worker), &shared->failure
	};
	stack_walker_init(&shared->own_walker, transcriber->namer, description);
	thread_blocks_init(&shared->own_blocks, description);
}

void workers_deinit(struct transcriber *transcriber)
{
	vector_for_each(shared, &transcriber->workers) {
		stack_walker_deinit(&(*shared)->own_walker);
		thread_blocks_deinit(&(*shared)->own_blocks);
		ledger_destroy((*shared)->worker.ledger);
		error_destroy((*shared)->failure);
		free(*shared);
	}
	vector_deinit(&transcriber->workers);
}

/* A ring passes from worker to worker, so several that make rows would mix up its order. */
bool transcriber_needs_turns(const struct transcriber *transcriber, size_t workers)
{
	return transcriber->description->call_kinds.count || transcriber->data_addresses ||
	       transcriber->heap || description_has_waits(transcriber->description) ||
	       (transcriber->block_writer.keeps_order && workers > 1);
}

void transcriber_begin_sharing(struct transcriber *transcriber, size_t workers)
{
	while (transcriber->workers.count < workers)
		add_worker(transcriber);
	transcriber->block_writer.sets_aside =
		(transcriber_needs_turns(transcriber, workers) || transcriber->looks_back) &&
		workers > 1;
	vector_for_each(shared, &transcriber->workers) {
		ledger_branch((*shared)->worker.ledger, transcriber->ledger);
		(*shared)->worker.admitted.counter = NULL;
	}
}

/* Whether the sample changes nothing but its own stream. A ring's next one is mostly alike. */
static bool admit(struct worker *worker, const struct counter *counter,
		  const struct kernel_record *record)
{
	const struct transcriber *transcriber = worker->transcriber;
	struct admission *last = &worker->admitted;
	bool is_cut = counter->role == COUNTER_SWITCHES;
	counter = is_cut ? cutter_of(transcriber, counter, &record->values) : counter;
	if (counter == last->counter && record->stream_id == last->stream_id &&
	    record->tid == last->tid && record->pid == last->pid && record->cpu == last->cpu)
		return true;
	if ((is_cut ? counter->inherited : !counter_samples_event(counter)) ||
	    counter->stops_thread || counter->ring >= transcriber->rings.count)
		return false;
	const struct ring_history *ring = &transcriber->rings.items[counter->ring];
	struct reading reading = reading_of(counter, record);
	const struct task *task = tasks_peek(
		&transcriber->tasks, counter->inherited ? UNKNOWN_ID : reading.cpu, reading.tid);
	if (ring->holds_throttle || ring->last_was_loss || !task ||
	    !(transcriber->description->events.items[counter->event].flags & EVENT_SAMPLES) ||
	    !ledger_has_streams(worker->ledger, &reading, is_cut))
		return false;
	*last = (struct admission){
		counter,     record->stream_id,
		record->pid, record->tid,
		record->cpu, process_table_id(&transcriber->processes, record->pid)
	};
	memcpy(last->comm, task->comm, COMM_BYTES);
	return true;
}

bool transcriber_feed_shared(struct transcriber *transcriber, size_t number,
			     const struct counter *counter, const struct kernel_record *record)
{
	struct shared_worker *shared = transcriber->workers.items[number];
	if (record->type != PERF_RECORD_SAMPLE || !admit(&shared->worker, counter, record))
		return false;
	take_sample(&shared->worker, counter, record);
	transcriber->rings.items[counter->ring].last_ns[LOST_SAMPLES] = record->time_ns;
	shared->now_ns = MAX(shared->now_ns, record->time_ns);
	return true;
}

void transcriber_prepare(struct transcriber *transcriber, size_t number,
			 const struct counter *counter, const struct kernel_record *record,
			 byte_vector *room)
{
	/* An interpreter's frames are spliced in by what only the walker itself knows. */
	if (record->type == PERF_RECORD_SAMPLE && record->tid > 0 && !counter->stops_thread &&
	    !record->sample.asleep_since_ns &&
	    (counter_samples_event(counter) || counter->layout.sample_type & PERF_SAMPLE_CALLCHAIN))
		prepare_stack(transcriber->workers.items[number]->worker.walker, &counter->layout,
			      record, room);
}

struct error *transcriber_feed_prepared(struct transcriber *transcriber,
					const struct counter *counter,
					const struct kernel_record *record, const void *prepared)
{
	transcriber->walker.prepared = prepared;
	struct error *error = transcriber_feed(transcriber, counter, record);
	transcriber->walker.prepared = NULL;
	return error;
}

bool transcriber_write_shared(struct transcriber *transcriber, size_t number)
{
	struct shared_worker *shared = transcriber->workers.items[number];
	if (!shared->failure)
		shared->failure = block_writer_write_aside(&transcriber->block_writer,
							   shared->worker.thread_blocks);
	return !shared->failure;
}

void transcriber_begin_flush(struct transcriber *transcriber)
{
	if (transcriber_needs_turns(transcriber, transcriber->workers.count))
		block_writer_set_all_aside(&transcriber->block_writer);
}

void transcriber_flush_shared(struct transcriber *transcriber, size_t number)
{
	struct shared_worker *shared = transcriber->workers.items[number];
	if (!shared->failure)
		shared->failure = block_writer_flush_thread(&transcriber->block_writer,
							    shared->worker.thread_blocks);
}

struct error *transcriber_end_sharing(struct transcriber *transcriber)
{
	transcriber->block_writer.sets_aside = false;
	workers_gather(transcriber, false);
	return failure_so_far(transcriber);
}

void workers_gather(struct transcriber *transcriber, bool with_blocks)
{
	for (size_t number = 0; number < transcriber->workers.count; number++) {
		struct shared_worker *shared = transcriber->workers.items[number];
		if (with_blocks && !transcriber->failure)
			transcriber_flush_shared(transcriber, number);
		transcriber->failure = error_first(transcriber->failure, TAKE(shared->failure));
		transcriber->now_ns = MAX(transcriber->now_ns, shared->now_ns);
		ledger_merge(transcriber->ledger, shared->worker.ledger);
		for (enum truncation_cause cause = 0; cause < CUT_CAUSES; cause++) {
			transcriber->walker.stacks[cause] += shared->own_walker.stacks[cause];
			shared->own_walker.stacks[cause] = 0;
		}
	}
}
