#include "record/session/interpreters.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/files.h"
#include "ledger/transcribe/interpreted.h"
#include "record/drain/awaited.h"
#include "record/session/attributes.h"
#include "symbols/jit/source_table.h"

enum {
	MUTED_NS = 200 * NS_PER_US,
};

/* Shared by the threads of a process. */
struct interpreter {
	size_t threads;
	bool is_found, is_refused;
	struct python_process python;
};

struct interpreter_thread {
	int32_t pid, tid;
	struct interpreter *interpreter;
	const struct channel *samples;
	uint64_t read_position, read_ns; /* how far its ring had been written at its last reading */
	struct python_thread python;
	uint64_t registers_hash; /* at its last stop */
	bool is_muted, has_blocked_stops;
};

static const struct plan *plan_of(const struct interpreters *interpreters)
{
	return interpreters->open_events->open_context.plan;
}

static struct pump *pump_of(const struct interpreters *interpreters)
{
	return interpreters->open_events->open_context.pump;
}

static bool has_python(struct python_files *files, int32_t pid)
{
	uint64_t symbols[PYTHON_SYMBOLS];
	return find_python_symbols(files, pid, symbols);
}

/* Any other command may start a Python. */
static bool may_run_python(const struct target *target)
{
	if (target->kind == TARGET_COMMAND) {
		const char *name = file_name(target->options->command[0]);
		return strcmp(name, "java") != 0 && strcmp(name, "node") != 0;
	}
	CLEANUP(python_files_deinit) struct python_files files = { 0 };
	AUTO_VECTOR id_vector pids = { 0 };
	if (target->kind == TARGET_TASKS)
		target_processes(target, &pids);
	if (target->options->with_children)
		add_descendants(&pids);
	vector_for_each(pid, &pids)
		if (has_python(&files, *pid))
			return true;
	return false;
}

void plan_interpreters(struct plan *plan)
{
	if (!plan->runtimes || !plan->machine || !may_run_python(plan->target))
		return;
	/* Only from Linux 6.11 on does the trap always wait until a system call is over. */
	bool may_trap = plan->target->kind == TARGET_COMMAND && plan->features.inherited_reads;
	plan->stop_by = plan->features.kernel_mode && may_trap ? STOP_BY_TRAP : STOP_BY_ASYNC;
	if (plan->features.kernel_mode && !may_trap)
		plan_notice(plan,
			    "counting user code alone: for the kernel's frames beside Python's, "
			    "let leadsamp start the program, on Linux 6.12 or later");
}

void settle_interpreters(struct plan *plan)
{
	vector_for_each(event, &plan->list.events)
		if (event->samples && !event->is_wait && !event->attr.exclude_kernel)
			return;
	plan->stop_by = plan->stop_by ? STOP_BY_ASYNC : STOP_NEVER;
}

static struct interpreter_thread *find_thread(const struct interpreters *interpreters, int32_t tid)
{
	const uint32_t *index = map_find(&interpreters->by_tid, (uint32_t)tid, 0);
	return index ? &interpreters->threads.items[*index] : NULL;
}

void interpreters_end_thread(struct interpreters *interpreters, int32_t tid)
{
	struct interpreter_thread *thread = find_thread(interpreters, tid);
	if (!thread)
		return;
	if (!--thread->interpreter->threads) {
		map_deinit(&thread->interpreter->python.known_code);
		free(thread->interpreter);
	}
	vector_deinit(&thread->python.used_memory);
	*thread = interpreters->threads.items[--interpreters->threads.count];
	map_set(&interpreters->by_tid, (uint32_t)thread->tid, 0,
		(uint32_t)(thread - interpreters->threads.items));
	map_remove(&interpreters->by_tid, (uint32_t)tid, 0);
}

void interpreters_deinit(struct interpreters *interpreters)
{
	while (interpreters->threads.count)
		interpreters_end_thread(interpreters, interpreters->threads.items->tid);
	vector_deinit(&interpreters->threads);
	map_deinit(&interpreters->by_tid);
	python_files_deinit(&interpreters->files);
	python_reader_deinit(&interpreters->reader);
	free(interpreters->refusal);
	error_destroy(interpreters->failure);
}

static struct interpreter *interpreter_of(const struct interpreters *interpreters, int32_t pid)
{
	vector_for_each(thread, &interpreters->threads)
		if (thread->pid == pid)
			return thread->interpreter;
	return NULL;
}

/* A forked child of a program that loaded Python by itself is not told by its file. */
static bool is_python(struct interpreters *interpreters, int32_t pid, bool looks_at_maps)
{
	return plan_of(interpreters)->stop_by &&
	       (interpreter_of(interpreters, pid) ||
		process_runs_python(&interpreters->files, pid) ||
		(looks_at_maps && has_python(&interpreters->files, pid)));
}

static void refuse(struct interpreters *interpreters, int32_t pid, const char *reason)
{
	AUTO_FREE char *name = task_name(pid);
	if (name && !interpreters->refusal)
		interpreters->refusal =
			xasprintf("the Python in %s (pid %d) has native frames alone, as %s", name,
				  pid, reason);
}

static struct error *add_thread(struct interpreters *interpreters, int32_t pid, int32_t tid,
				bool stops)
{
	const struct channel *samples;
	if (stops && plan_of(interpreters)->stop_by == STOP_BY_TRAP &&
	    !interpreter_of(interpreters, pid) && !ignores_traps(tid)) {
		refuse(interpreters, pid,
		       "it would die with a killed recorder, since it was started with SIGTRAP set "
		       "back to its default; record user code alone, as with -e task-clock:u");
		stops = false;
	}
	TRY(open_events_add_thread(interpreters->open_events, pid, tid, stops, &samples));
	if (!stops || !samples)
		return NULL;
	struct interpreter *interpreter =
		interpreter_of(interpreters, pid) ?: xcalloc(1, sizeof(*interpreter));
	interpreter->threads++;
	map_set(&interpreters->by_tid, (uint32_t)tid, 0, (uint32_t)interpreters->threads.count);
	vector_push(&interpreters->threads,
		    (struct interpreter_thread){ pid, tid, interpreter, samples });
	return NULL;
}

struct error *interpreters_add_thread(struct interpreters *interpreters, int32_t pid, int32_t tid,
				      bool is_attached)
{
	interpreters_end_thread(interpreters, tid);
	bool looks_at_maps =
		is_attached || (pid == tid && interpreters->threads.count &&
				interpreter_of(interpreters, task_status(pid, "PPid")));
	return add_thread(interpreters, pid, tid, is_python(interpreters, pid, looks_at_maps));
}

/* Whether samples stop a thread is fixed when its events are opened. */
static struct error *reopen(struct interpreters *interpreters, int32_t pid, int32_t old_tid,
			    int32_t tid, bool stops)
{
	const struct channel *samples = open_events_samples_of(interpreters->open_events, old_tid);
	interpreters_end_thread(interpreters, old_tid);
	if (samples)
		TRY(open_events_end_thread(interpreters->open_events, samples));
	return add_thread(interpreters, pid, tid, stops);
}

struct error *interpreters_exec(struct interpreters *interpreters, int32_t old_tid, int32_t pid)
{
	bool was_python = find_thread(interpreters, old_tid);
	for (size_t i = interpreters->threads.count; i-- > 0;)
		if (interpreters->threads.items[i].pid == pid)
			interpreters_end_thread(interpreters, interpreters->threads.items[i].tid);
	bool stops = is_python(interpreters, pid, false);
	if (was_python || stops)
		return reopen(interpreters, pid, old_tid, pid, stops);
	open_events_rename_thread(interpreters->open_events, old_tid, pid);
	return NULL;
}

static void send(const struct interpreters *interpreters, uint32_t type, int32_t tid,
		 uint64_t time_ns, const byte_vector *bytes)
{
	struct kernel_record record =
		made_record(type, open_events_side_band_id(interpreters->open_events), time_ns);
	record.tid = tid;
	record.made.bytes = bytes->items;
	record.made.size = bytes->count;
	pump_add_run(pump_of(interpreters), run_of_record(&record, 0));
}

/* Its time of 0 puts it ahead of the frames of every thread. */
static void send_function(const struct interpreters *interpreters,
			  const struct python_function *function)
{
	AUTO_VECTOR byte_vector bytes = { 0 };
	struct function_header header = { function->start, function->stretches.count ?: 1 };
	vector_append(&bytes, &header, sizeof(header));
	encode_string(&bytes, function->name);
	for (size_t i = 0; i < function->stretches.count; i++)
		source_table_add(&bytes, i, function->stretches.items[i].line,
				 i ? "" : function->file);
	send(interpreters, RECORD_FUNCTION, UNKNOWN_ID, 0, &bytes);
}

/* False while it is still being loaded, too. */
static bool find_interpreter(struct interpreters *interpreters, struct interpreter_thread *thread)
{
	struct interpreter *interpreter = thread->interpreter;
	struct python_layout *layout = &interpreter->python.layout;
	if (interpreter->is_found || interpreter->is_refused ||
	    !find_python_symbols(&interpreters->files, thread->pid, layout->symbols))
		return interpreter->is_found;
	struct remote_memory *memory = &interpreters->reader.memory;
	remote_memory_begin(memory, thread->tid, &(u64_vector){ 0 });
	AUTO_DESTROY(error) *error = python_layout_read(layout, memory, &interpreter->is_found);
	interpreter->is_refused = error;
	if (error)
		refuse(interpreters, thread->pid, error->message);
	return interpreter->is_found;
}

/* Until it has started, a Python has no frames. */
static bool read_frames(struct interpreters *interpreters, struct interpreter_thread *thread)
{
	interpreters->reader.frames.count = 0;
	if (!find_interpreter(interpreters, thread))
		return true;
	thread->python.id = thread->python.id ?: inner_id_of(thread->pid, thread->tid);
	return python_read_frames(&interpreters->reader, &thread->interpreter->python,
				  &thread->python, thread->tid);
}

static void send_frames(struct interpreters *interpreters, int32_t tid, uint64_t since_ns,
			const struct frames_header *header)
{
	const struct python_reader *reader = &interpreters->reader;
	while (interpreters->functions_sent < reader->functions.all.count)
		send_function(interpreters,
			      &reader->functions.all.items[interpreters->functions_sent++]);
	AUTO_VECTOR byte_vector bytes = { 0 };
	vector_append(&bytes, header, sizeof(*header));
	vector_append(&bytes, reader->frames.items,
		      reader->frames.count * sizeof(*reader->frames.items));
	send(interpreters, RECORD_FRAMES, tid, since_ns, &bytes);
}

/* For the samples that it has taken since the last reading. */
static void read_for_samples(struct interpreters *interpreters, struct interpreter_thread *thread,
			     struct frames_header *header, bool may_have_run)
{
	uint64_t since_ns = thread->read_ns;
	thread->read_position = ring_written(&thread->samples->ring);
	thread->read_ns = header->until_ns = monotonic_ns();
	if (!may_have_run && !thread->is_muted && !pump_is_full(pump_of(interpreters)) &&
	    read_frames(interpreters, thread))
		send_frames(interpreters, thread->tid, since_ns, header);
}

static bool has_new_samples(const struct interpreter_thread *thread)
{
	return ring_written(&thread->samples->ring) != thread->read_position;
}

static void send_stop(struct interpreters *interpreters, const struct interpreter_thread *thread)
{
	if (!interpreters->has_sent_stop_function)
		send_function(interpreters,
			      &(struct python_function){ STOP_ADDRESS, STOP_FUNCTION });
	interpreters->has_sent_stop_function = true;
	send(interpreters, RECORD_STOPPED, thread->tid, monotonic_ns(), &(byte_vector){ 0 });
}

/* Its samples do not stop it until the next interpreters_read_pending(). */
static void mute(struct interpreters *interpreters, struct interpreter_thread *thread)
{
	open_events_allow_stops(interpreters->open_events, thread->samples, false);
	thread->is_muted = true;
	interpreters->unmute_ns = interpreters->unmute_ns ?: monotonic_ns() + MUTED_NS;
}

bool interpreters_take_signal(struct interpreters *interpreters, int32_t tid, int number)
{
	if (!was_sent_by_sample(plan_of(interpreters)->stop_by, tid, number))
		return false;
	struct interpreter_thread *thread = find_thread(interpreters, tid);
	interpreters->stops++;
	if (!thread || !thread->samples)
		return true;
	struct stopped_state state = read_stopped_state(tid);
	if (has_new_samples(thread))
		read_for_samples(interpreters, thread,
				 &(struct frames_header){ .pc = state.pc, state.sp }, !state.pc);
	/* The kernel gives up some page faults for a pending signal, and each retry would send one.
	 */
	if (plan_of(interpreters)->stop_by == STOP_BY_ASYNC && state.hash == thread->registers_hash)
		mute(interpreters, thread);
	thread->registers_hash = state.hash;
	if (plan_of(interpreters)->off_cpu)
		send_stop(interpreters, thread);
	if (thread->interpreter->is_refused)
		interpreters->failure = error_first(
			interpreters->failure, reopen(interpreters, thread->pid, tid, tid, false));
	return true;
}

void interpreters_forget_ring(struct interpreters *interpreters, const struct channel *samples)
{
	vector_for_each(thread, &interpreters->threads)
		if (thread->samples == samples)
			thread->samples = NULL;
}

/* It is in the kernel, and unless it blocks the signal, it stops before it runs any more code. */
static void read_unstopped(struct interpreters *interpreters, struct interpreter_thread *thread)
{
	bool blocks = may_block_stop(plan_of(interpreters)->stop_by, thread->tid);
	thread->has_blocked_stops |= blocks;
	struct sleeping_call call = { 0 };
	/* Where a running thread entered the kernel is not known, so its samples cannot be checked.
	 */
	bool is_trusted =
		read_sleeping_call(thread->pid, thread->tid, &call) || !thread->has_blocked_stops;
	read_for_samples(interpreters, thread, &(struct frames_header){ .pc = call.pc, call.sp },
			 blocks || !is_trusted);
}

void interpreters_read_pending(struct interpreters *interpreters)
{
	interpreters->unmute_ns = 0;
	vector_for_each(thread, &interpreters->threads) {
		if (thread->samples && thread->is_muted) {
			open_events_allow_stops(interpreters->open_events, thread->samples, true);
			read_for_samples(interpreters, thread, &(struct frames_header){ 0 }, true);
		} else if (thread->samples && has_new_samples(thread)) {
			read_unstopped(interpreters, thread);
		}
		thread->is_muted = false;
	}
}

void interpreters_read_sleeper(void *context, int32_t tid, uint64_t asleep_since_ns)
{
	struct interpreters *interpreters = context;
	struct interpreter_thread *thread = find_thread(interpreters, tid);
	if (thread && read_frames(interpreters, thread))
		send_frames(interpreters, tid, asleep_since_ns,
			    &(struct frames_header){ .is_for_wait = true });
}

void interpreters_suspend(struct interpreters *interpreters)
{
	vector_for_each(thread, &interpreters->threads)
		if (thread->samples && plan_of(interpreters)->stop_by == STOP_BY_ASYNC)
			mute(interpreters, thread);
}

void interpreters_remark(const struct interpreters *interpreters, struct findings *notes)
{
	if (interpreters->refusal)
		findings_add(notes, FINDING_UNREAD_FRAMES, "%s", interpreters->refusal);
	vector_for_each(event, &plan_of(interpreters)->list.events)
		if (interpreters->stops && happens_at_switches(event) && !event->unavailable)
			findings_add(notes, FINDING_COSTLY,
				     "threads were stopped %" PRIu64 " times for Python's frames, "
				     "which adds to %s, and its samples have native frames alone; "
				     "take it from a run without --runtimes",
				     interpreters->stops, event->name);
}
