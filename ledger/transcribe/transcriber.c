#include "ledger/transcribe/transcriber.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "format/schema.h"
#include "ledger/transcribe/data_addresses.h"
#include "ledger/transcribe/state.h"
#include "symbols/jit.h"

enum {
	/* Each fork can copy all maps, and unlike a live workload a file pays nothing for that. */
	PAST_MAPS_MAX = 1 << 22,
};

static void store_wait(void *context, const struct wait *wait)
{
	struct transcriber *transcriber = context;
	const struct description *description = transcriber->description;
	transcriber->in_turn.stack = wait->stack;
	transcriber->in_turn.sample = NULL;
	struct field_room room;
	struct origin origin = wait->origin;
	origin.region = regions_current(&transcriber->regions, origin.tid);
	/* Under the kernel's own start at exec, a wait may begin a moment early. */
	uint64_t length_ns =
		MIN(wait->length_ns, subtract_or_zero(wait->end_ns, description->start_ns));
	ledger_add(transcriber->ledger,
		   (struct readout){ wait->cause ? READOUT_GAP : READOUT_SAMPLE, wait->cause,
				     transcriber->wait_events[wait->kind], wait->end_ns, origin,
				     &length_ns, wait->clipped,
				     .values = wait_values(description,
							   transcriber->wait_events[wait->kind],
							   wait, &room) });
}

void store_journal(struct transcriber *transcriber, const struct journal_entry *entry)
{
	recording_status_add(&transcriber->recording_status, entry);
	if (transcriber->failure)
		return;
	HOLD_NAMER(transcriber->namer);
	writer_add_journal(transcriber->writer, entry);
	if (writer_is_full(transcriber->writer))
		transcriber->failure = block_writer_flush_journal(&transcriber->block_writer);
}

struct error *failure_so_far(const struct transcriber *transcriber)
{
	if (!transcriber->failure)
		return NULL;
	struct error *copy = error_failure("%s", transcriber->failure->message);
	copy->os_error = transcriber->failure->os_error;
	return copy;
}

static void find_declarations(struct transcriber *transcriber)
{
	static const char *const wait_names[WAIT_KINDS] = { "blocked-time", "runnable-time" };
	const struct description *description = transcriber->description;
	for (uint32_t event = 0; event < description->events.count; event++)
		for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++)
			if (event_is_duration(description, event) &&
			    !strcmp(description->events.items[event].name, wait_names[kind]))
				transcriber->wait_events[kind] = event;
}

struct error *transcriber_create(struct writer_plan plan, const struct description *description,
				 struct transcriber **result)
{
	AUTO_DESTROY(writer) *writer = NULL;
	TRY(writer_create(plan, description, &writer));
	AUTO_DESTROY(transcriber) *transcriber = xcalloc(1, sizeof(*transcriber));
	transcriber->description = description;
	transcriber->writer = TAKE(writer);
	transcriber->writing = plan;
	find_declarations(transcriber);
	process_table_init(&transcriber->processes, description, transcriber->writer);
	transcriber->namer = namer_create();
	stack_walker_init(&transcriber->walker, transcriber->namer, description);
	transcriber->ledger = ledger_create(description, store_readout, &transcriber->in_turn);
	transcriber->in_turn = (struct worker){ transcriber, &transcriber->walker,
						&transcriber->block_writer.thread_blocks,
						transcriber->ledger, &transcriber->failure };
	transcriber->waits = (struct waits){ store_wait, transcriber, { transcriber->namer } };
	if (description_find_field(description, lock_field.name) != NOT_DECLARED)
		namer_keep_variables(transcriber->namer);
	transcriber->data_addresses = data_addresses_create(transcriber);
	prepare_for_calls(transcriber);
	transcriber->now_ns = description->start_ns;
	block_writer_init(&transcriber->block_writer, description, transcriber->writer,
			  transcriber->namer);
	*result = TAKE(transcriber);
	return NULL;
}

void transcriber_destroy(struct transcriber *transcriber)
{
	if (!transcriber)
		return;
	workers_deinit(transcriber);
	block_writer_deinit(&transcriber->block_writer);
	ledger_destroy(transcriber->ledger);
	stack_walker_deinit(&transcriber->walker);
	namer_destroy(transcriber->namer);
	writer_destroy(transcriber->writer);
	counters_deinit(&transcriber->counters);
	tasks_deinit(&transcriber->tasks);
	process_table_deinit(&transcriber->processes);
	waits_deinit(&transcriber->waits);
	data_addresses_destroy(transcriber->data_addresses);
	interpreted_deinit(&transcriber->interpreted);
	regions_deinit(&transcriber->regions);
	marked_files_deinit(&transcriber->marked_files);
	syscalls_deinit(&transcriber->syscalls);
	boundary_reader_deinit(&transcriber->boundaries);
	recording_status_deinit(&transcriber->recording_status);
	vector_deinit(&transcriber->rings);
	error_destroy(transcriber->failure);
	free(transcriber);
}

void transcriber_look_back(struct transcriber *transcriber, uint64_t ended_unix_ns, bool ran_here)
{
	namer_look_back(transcriber->namer, ended_unix_ns, ran_here);
	transcriber->looks_back = true;
	transcriber->walker.unwinder.is_live = false;
	writer_favour_speed(transcriber->writer);
	transcriber->block_writer.keeps_no_account = true;
}

void transcriber_ask_runtimes(struct transcriber *transcriber, unsigned flagged)
{
	namer_jit(transcriber->namer)->policy = (struct jit_policy){ true, flagged };
}

void transcriber_keep_to_cgroup(struct transcriber *transcriber)
{
	transcriber->tasks.sees_outsiders = true;
}

void transcriber_add_counter(struct transcriber *transcriber, const struct counter *counter)
{
	counters_add(&transcriber->counters, counter);
	if (counter->marker.stubs) {
		transcriber->regions.expects_stub = true;
		transcriber->marked_files.stubs = counter->marker.stubs;
	}
	if (counter->role == COUNTER_EVENT && counter->inherited && !counter->exits_reported)
		transcriber->exits_missing = true;
}

const struct counter *transcriber_find_counter(const struct transcriber *transcriber, uint64_t id)
{
	return counters_find(&transcriber->counters, id);
}

static void feed_sample(struct transcriber *transcriber, const struct counter *counter,
			const struct kernel_record *record)
{
	if (counter->role == COUNTER_MARKER ||
	    (counter->role == COUNTER_SWITCHES && counter->inherited))
		feed_marker(transcriber, counter, record);
	else if (counter->role == COUNTER_SWITCHES || counter_samples_event(counter))
		take_sample(&transcriber->in_turn, counter, record);
	if (counter->role == COUNTER_SYSCALL_DETAILS)
		syscalls_read_detail(&transcriber->syscalls, record);
	if (counter->role == COUNTER_HEAP)
		feed_heap_stack(transcriber, counter, record);
}

static struct journal_entry entry_for(enum journal_type type, const struct kernel_record *record)
{
	return (struct journal_entry){ type, record->time_ns, record->pid, record->tid,
				       record->cpu };
}

static void feed_map(struct transcriber *transcriber, const struct kernel_record *record)
{
	const struct kernel_map *map = &record->map;
	if (!map->executable)
		return;
	struct mapping mapping = {
		.pid = record->pid,
		.time_ns = record->time_ns,
		.start = map->start,
		.size = map->size,
		.offset = map->offset,
		.path = map->path,
		.build_id.size = map->build_id_size,
		.major = map->major,
		.minor = map->minor,
		.inode = map->inode,
		.generation = map->generation,
		.is_shared = map->is_shared,
	};
	memcpy(mapping.build_id.bytes, map->build_id, map->build_id_size);
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
		namer_map_kernel(transcriber->namer, &mapping);
		return;
	}
	tasks_get(&transcriber->tasks, record->tid)->bare_exec_ns = 0;
	uint32_t object = namer_map(transcriber->namer, &mapping);
	marked_files_map(&transcriber->marked_files, transcriber->namer, &mapping, object);
	if (transcriber->looks_back && !transcriber->failure &&
	    namer_exceeds(transcriber->namer, PAST_MAPS_MAX))
		transcriber->failure = error_failure("its processes have more than the limit of %d "
						     "maps at one time; record fewer of them",
						     PAST_MAPS_MAX);
	struct journal_entry entry = entry_for(JOURNAL_MAP, record);
	entry.map.start = map->start;
	entry.map.size = map->size;
	entry.map.offset = map->offset;
	entry.map.object = object <= OBJECTS_MAX ? object : 0;
	store_journal(transcriber, &entry);
}

static void feed_comm(struct transcriber *transcriber, const struct kernel_record *record)
{
	bool exec = record_is_exec(record);
	tasks_rename(&transcriber->tasks, record->tid, record->comm);
	if (exec) {
		struct task *task = tasks_get(&transcriber->tasks, record->tid);
		task->bare_exec_ns = record->time_ns;
		task->exit_ns = 0; /* A thread that calls exec takes the id of its dead leader. */
		if (transcriber->exits_missing)
			tasks_count(&transcriber->tasks, record->tid);
		namer_reach_time(transcriber->namer, record->time_ns);
		namer_exec(transcriber->namer, record->pid);
		marked_files_settle(&transcriber->marked_files, transcriber->namer, record->pid, 0);
		ledger_exec(transcriber->ledger, record->pid);
		regions_abandon(&transcriber->regions, record->pid, record->time_ns, GAP_UNPAIRED);
	}
	struct journal_entry entry = entry_for(exec ? JOURNAL_EXEC : JOURNAL_COMM, record);
	entry.comm = record->comm;
	store_journal(transcriber, &entry);
}

static void feed_fork(struct transcriber *transcriber, const struct kernel_record *record)
{
	regions_forget(&transcriber->regions, record->tid, record->time_ns);
	tasks_fork(&transcriber->tasks, record->tid, record->parent.tid, record->time_ns);
	if (transcriber->exits_missing)
		tasks_count(&transcriber->tasks, record->tid);
	namer_reach_time(transcriber->namer, record->time_ns);
	namer_fork(transcriber->namer, record->pid, record->parent.pid);
	struct journal_entry entry = entry_for(JOURNAL_FORK, record);
	entry.parent.pid = record->parent.pid;
	entry.parent.tid = record->parent.tid;
	store_journal(transcriber, &entry);
}

/*
 * At the exec of a setuid or unreadable program, the kernel ends the task's events and reports an
 * exit. A task that really ran the program would have mapped it first.
 */
static void note_hidden_exec(struct transcriber *transcriber, const struct task *task)
{
	struct recording_status *status = &transcriber->recording_status;
	/* A CPU's events never end, and it or a perf.data file may just not have seen the maps. */
	if (transcriber->description->on_whole_cpus || transcriber->looks_back)
		return;
	if (task->bare_exec_ns <= status->lost[LOST_MAPS_AND_TASKS].to_ns)
		return;
	AUTO_FREE char *message = xasprintf(
		"the work of %s, and of all that it started, is in no count. The kernel stops "
		"counting a task that runs a setuid or unreadable program, such as sudo; run "
		"leadsamp inside that, or use -a",
		task->comm);
	vector_for_each(note, &status->notes.list)
		if (!strcmp(note->message, message))
			return;
	transcriber_note(transcriber, FINDING_MISSED_TASKS, "%s", message);
}

static void feed_exit(struct transcriber *transcriber, const struct kernel_record *record)
{
	struct task *task = tasks_get(&transcriber->tasks, record->tid);
	task->exit_ns = record->time_ns;
	note_hidden_exec(transcriber, task);
	interpreted_end_thread(&transcriber->interpreted, record->tid);
	if (record->tid == record->pid)
		marked_files_settle(&transcriber->marked_files, transcriber->namer, record->pid, 0);
	namer_exit(transcriber->namer, record->pid);
	tasks_exit(&transcriber->tasks, record->cpu, record->pid, record->tid);
	if (transcriber->exits_missing) {
		ledger_forget(transcriber->ledger, record->tid, record->time_ns);
		regions_forget(&transcriber->regions, record->tid, record->time_ns);
	}
	struct journal_entry entry = entry_for(JOURNAL_EXIT, record);
	store_journal(transcriber, &entry);
}

static enum lost_records records_of(const struct counter *counter)
{
	static const enum lost_records by_role[] = {
		[COUNTER_EXITS] = LOST_EXITS,		[COUNTER_SIDE_BAND] = LOST_MAPS_AND_TASKS,
		[COUNTER_WAITS] = LOST_SWITCHES,	[COUNTER_WAIT_ENDS] = LOST_SWITCHES,
		[COUNTER_WAKINGS] = LOST_SWITCHES,	[COUNTER_WAIT_STACKS] = LOST_SWITCHES,
		[COUNTER_KERNEL_WAITS] = LOST_SWITCHES,
	};
	return by_role[counter->role];
}

/* A ring's last loss is reported only when the ring is closed, which may be long after it. */
static uint64_t end_of_loss(struct transcriber *transcriber, const struct counter *counter,
			    const struct kernel_record *record, uint64_t since_ns)
{
	if (record->cpu != UNKNOWN_ID || transcriber->looks_back)
		return record->time_ns;
	int32_t thread = transcriber->rings.items[counter->ring].thread;
	uint64_t exit_ns = thread > 0 ? tasks_get(&transcriber->tasks, thread)->exit_ns
				      : tasks_last_exit_ns(&transcriber->tasks);
	return exit_ns > since_ns ? MIN(exit_ns, record->time_ns) : record->time_ns;
}

static void feed_loss(struct transcriber *transcriber, const struct counter *counter,
		      const struct kernel_record *record, uint64_t since_ns)
{
	struct journal_entry entry = entry_for(JOURNAL_LOST, record);
	entry.time_ns = end_of_loss(transcriber, counter, record, since_ns);
	entry.lost.what = records_of(counter);
	entry.lost.count = record->lost;
	entry.lost.since_ns = MAX(since_ns, transcriber->description->start_ns);
	store_journal(transcriber, &entry);
	if (entry.lost.what == LOST_SAMPLES)
		ledger_loss(transcriber->ledger, counter->ring, true);
	if (entry.lost.what == LOST_MAPS_AND_TASKS) {
		namer_records_lost(transcriber->namer, record->time_ns);
		marked_files_forget(&transcriber->marked_files);
		process_table_doubt(&transcriber->processes, entry.lost.since_ns);
	}
}

static void store_throttle(struct transcriber *transcriber, enum journal_type type,
			   const struct reading *reading, uint32_t event)
{
	store_journal(transcriber,
		      &(struct journal_entry){ type, reading->time_ns, reading->pid, reading->tid,
					       reading->cpu, .event = event });
}

void release_throttle(struct transcriber *transcriber, struct ring_history *ring,
		      const struct reading *next)
{
	if (!ring->holds_throttle)
		return;
	ring->holds_throttle = false;
	const struct reading *held = &ring->throttle;
	bool by_member = next && next->event != held->event && next->instance == held->instance &&
			 next->tid == held->tid &&
			 transcriber->description->events.items[next->event].leader == held->event;
	store_throttle(transcriber, JOURNAL_THROTTLE, held, by_member ? next->event : held->event);
	if (by_member)
		ledger_pause(transcriber->ledger, held);
	else
		ledger_throttle(transcriber->ledger, held, true);
}

static void feed_throttle(struct transcriber *transcriber, const struct counter *counter,
			  const struct kernel_record *record)
{
	bool throttled = record->type == PERF_RECORD_THROTTLE;
	struct reading reading = throttle_reading_of(transcriber->description, counter, record);
	regions_throttle(&transcriber->regions, record->tid);
	if (throttled && counter->role == COUNTER_EVENT &&
	    readout_width(transcriber->description, reading.event) > 1) {
		transcriber->rings.items[counter->ring].throttle = reading;
		transcriber->rings.items[counter->ring].holds_throttle = true;
		return;
	}
	store_throttle(transcriber, throttled ? JOURNAL_THROTTLE : JOURNAL_UNTHROTTLE, &reading,
		       reading.event);
	if (counter->role == COUNTER_EVENT)
		ledger_throttle(transcriber->ledger, &reading, throttled);
}

void store_off_time(struct transcriber *transcriber, uint64_t time_ns)
{
	if (!transcriber->off_since_ns || time_ns <= transcriber->off_since_ns)
		return;
	store_journal(transcriber, &(struct journal_entry){
					   JOURNAL_OFF, time_ns, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID,
					   .off_since_ns = transcriber->off_since_ns });
	transcriber->off_since_ns = time_ns;
}

static void feed_switch(struct transcriber *transcriber, const struct kernel_record *record)
{
	store_off_time(transcriber, record->time_ns);
	transcriber->stopped_ns = transcriber->off_since_ns = record->amount ? 0 : record->time_ns;
	if (!record->amount)
		regions_abandon(&transcriber->regions, UNKNOWN_ID, record->time_ns, GAP_UNCOUNTED);
}

static void feed_waits(struct transcriber *transcriber, const struct counter *counter,
		       const struct kernel_record *record, uint64_t since_ns)
{
	bool has_stack = record->type == PERF_RECORD_SAMPLE && counter->role != COUNTER_WAKINGS;
	if (!has_stack && counter->role >= COUNTER_WAIT_STACKS)
		return;
	if (record->type == PERF_RECORD_LOST)
		feed_loss(transcriber, counter, record, since_ns);
	if (!has_stack)
		waits_feed(&transcriber->waits, counter, record);
	if (!has_stack || !waits_want_stack(&transcriber->waits, record))
		return;
	struct switch_stack found = locate_switch(&transcriber->walker, &counter->layout, record,
						  counter->role == COUNTER_KERNEL_WAITS);
	if (found.is_read_from_outside)
		found.stack = interpreted_splice(&transcriber->interpreted, &transcriber->walker,
						 record, found.stack);
	waits_set_stack(&transcriber->waits, record, found);
}

/* False for any record but those that tell of what the recorder has read from a process. */
static bool feed_reading(struct transcriber *transcriber, const struct kernel_record *record)
{
	struct interpreted *interpreted = &transcriber->interpreted;
	switch (record->type) {
	case RECORD_COMMAND_LINE:
		process_table_feed(&transcriber->processes, record);
		return true;
	case RECORD_FUNCTION:
		transcriber->failure =
			transcriber->failure
				?: interpreted_add_function(interpreted, &transcriber->block_writer,
							    record);
		return true;
	case RECORD_FRAMES:
		interpreted_add_frames(interpreted, record);
		return true;
	case RECORD_STOPPED:
		waits_set_stack(&transcriber->waits, record,
				(struct switch_stack){ interpreted_stop(interpreted) });
		return true;
	default:
		return false;
	}
}

struct error *transcriber_feed(struct transcriber *transcriber, const struct counter *counter,
			       const struct kernel_record *record)
{
	if (feed_reading(transcriber, record))
		return failure_so_far(transcriber);
	if (counter->ring >= transcriber->rings.count)
		vector_resize(&transcriber->rings, (size_t)counter->ring + 1);
	uint64_t *last_ns = &transcriber->rings.items[counter->ring].last_ns[records_of(counter)];
	if (counter_is_for_waits(counter)) {
		feed_waits(transcriber, counter, record, *last_ns);
		*last_ns = record->time_ns;
		return failure_so_far(transcriber);
	}
	transcriber->now_ns = MAX(transcriber->now_ns, record->time_ns);
	if (transcriber->data_addresses)
		record = data_addresses_feed(transcriber->data_addresses, counter, record);
	if (transcriber->rings.items[counter->ring].holds_throttle) {
		struct reading next = reading_of(counter, record);
		release_throttle(transcriber, &transcriber->rings.items[counter->ring],
				 record->type == PERF_RECORD_SAMPLE ? &next : NULL);
	}
	if (transcriber->heap)
		heap_follow(transcriber->heap, record);
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_COMM ||
	    record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		process_table_feed(&transcriber->processes, record);
	if (transcriber->syscalls.plan && record->type != PERF_RECORD_SAMPLE)
		syscalls_follow(&transcriber->syscalls, record);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		feed_sample(transcriber, counter, record);
		break;
	case PERF_RECORD_READ:
		if (!counter->inherited)
			transcriber->rings.items[counter->ring].thread = record->tid;
		feed_last_read(transcriber, counter, record);
		break;
	case PERF_RECORD_MMAP:
		feed_map(transcriber, record);
		break;
	case PERF_RECORD_COMM:
		feed_comm(transcriber, record);
		break;
	case PERF_RECORD_FORK:
		feed_fork(transcriber, record);
		break;
	case PERF_RECORD_EXIT:
		feed_exit(transcriber, record);
		break;
	case PERF_RECORD_LOST:
		feed_loss(transcriber, counter, record, *last_ns);
		break;
	case RECORD_SWITCHED:
		feed_switch(transcriber, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		feed_throttle(transcriber, counter, record);
		break;
	case RECORD_RING_CLOSED:
		counters_retire(&transcriber->counters, counter->ring);
		break;
	default:
		break;
	}
	/* A last read is the recorder's own, so it does not show that the ring had room. */
	if (record->type != PERF_RECORD_READ || counter->role == COUNTER_EXITS)
		*last_ns = record->time_ns;
	if (records_of(counter) == LOST_SAMPLES)
		transcriber->rings.items[counter->ring].last_was_loss =
			record->type == PERF_RECORD_LOST;
	return failure_so_far(transcriber);
}

void transcriber_ring_was_full(struct transcriber *transcriber, uint32_t ring)
{
	ledger_loss(transcriber->ledger, ring, false);
	/* The ring has had room again since it was drained. */
	syscalls_forget(&transcriber->syscalls, transcriber->now_ns, monotonic_ns());
}

void transcriber_add_untimed_loss(struct transcriber *transcriber, uint64_t samples)
{
	struct journal_entry entry = { JOURNAL_LOST, transcriber->now_ns, UNKNOWN_ID, UNKNOWN_ID,
				       UNKNOWN_ID };
	entry.lost.what = LOST_SAMPLES;
	entry.lost.count = samples;
	entry.lost.since_ns = transcriber->description->start_ns;
	store_journal(transcriber, &entry);
}
