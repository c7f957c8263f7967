#include "record/session/session.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "record/kernel/open.h"
#include "record/session/attributes.h"
#include "record/session/heap_plan.h"
#include "record/session/missed.h"
#include "record/session/ring_sizes.h"
#include "record/session/snapshot.h"
#include "record/session/state.h"

enum {
	/* The sum of these leaves time to read symbols, and still write within 250 ms. */
	ROUND_NS = 60 * NS_PER_MS,
	FLUSH_NS = 130 * NS_PER_MS,
	LIVE_ROUND_NS = 10 * NS_PER_MS,
	ACK_LOOK_NS = NS_PER_MS,
	/* For --last, the totals are read that often, and for at most one part of the time. */
	STRETCH_NS = 120 * NS_PER_MS,
	READING_PARTS = 50,
	/* For tasks that the signal which ended the command is ending too. */
	DYING_MS = 100,
	NO_STATUS = -1,
};

struct error *session_create(const struct target_options *options, enum purpose purpose,
			     struct session **result)
{
	AUTO_DESTROY(session) *session = xcalloc(1, sizeof(*session));
	session->signals.fd = session->watch.timer_fd = NO_FD;
	session->exit_status = NO_STATUS;
	session->control.fd = session->control.ack_fd = NO_FD;
	TRY(target_init(&session->target, options));
	CLEANUP(heap_offer_deinit) struct heap_offer heap = { 0 };
	TRY(offer_heap_to(&session->target, &heap));
	if (target_has_command(&session->target))
		TRY(workload_init(&session->workload, &session->target));
	TRY(control_init(&session->control, options->control));
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	TRY(watch_init(&session->watch));
	TRY(plan_init(&session->plan, &session->target, purpose));
	session->plan.heap = heap;
	heap = (struct heap_offer){ 0 };
	*result = TAKE(session);
	return NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	pump_destroy(session->pump);
	heap_destroy(session->heap);
	off_cpu_deinit(&session->off_cpu);
	wait_counts_deinit(&session->wait_counts);
	stall_guard_deinit(&session->stall_guard);
	thread_list_deinit(&session->threads);
	follower_deinit(&session->follower);
	interpreters_deinit(&session->interpreters);
	open_events_deinit(&session->events);
	watch_deinit(&session->watch);
	plan_deinit(&session->plan);
	bystanders_deinit(&session->bystanders);
	workload_deinit(&session->workload);
	target_deinit(&session->target);
	signals_deinit(&session->signals);
	control_deinit(&session->control);
	error_destroy(session->error);
	free(session);
}

struct plan *session_plan(struct session *session)
{
	return &session->plan;
}

struct heap *session_heap(struct session *session)
{
	return session->heap;
}

static struct error *open_target(struct session *session)
{
	struct workload *workload = &session->workload;
	note_older_children(&session->plan);
	if (measures_command(session) && target_has_heirs(&session->target))
		workload_watch_descendants(workload, session->target.online_cpus.items[0]);
	bool inherits_nothing = measures_command(session) && !target_has_heirs(&session->target);
	if (session->target.kind == TARGET_TASKS)
		TRY(attach_to_tasks(&session->follower, &session->target, &session->plan.notes));
	else if (!inherits_nothing)
		TRY(open_events_open(&session->events, &(id_vector){ &workload->stub, 1, 1 }));
	if (workload->stub)
		TRY(workload_spawn(workload));
	if (inherits_nothing)
		TRY(open_events_open(&session->events, &(id_vector){ &workload->pid, 1, 1 }));
	if (measures_command(session) && session->plan.attach_mode == ATTACH_PER_THREAD)
		TRY(follower_add_thread(&session->follower, workload->pid, workload->pid));
	return NULL;
}

static void learn_target(struct session *session)
{
	if (measures_command(session) || session->knows_target)
		return;
	session->knows_target = true;
	uint64_t now_ns = monotonic_ns(), id = open_events_enable_side_band(&session->events);
	if (id)
		snapshot_target(&session->plan, id, now_ns, session->pump);
}

static void set_start(struct session *session)
{
	uint64_t delay_ns = session->target.options->delay_ns;
	delay_ns = delay_ns == UNTIL_ENABLED ? 0 : delay_ns;
	session->plan.description.start_ns = monotonic_ns() + delay_ns;
	session->plan.description.start_unix_ns = clock_ns(CLOCK_REALTIME) + delay_ns;
}

struct error *session_open(struct session *session, int output_fd)
{
	struct plan *plan = &session->plan;
	session->output_fd = output_fd;
	TRY(signals_init(&session->signals));
	if (plan->heap.table)
		session->heap = heap_create(plan->heap.table, &plan->description);
	if (plan->purpose != PURPOSE_TOTALS || plan->off_cpu || session->heap)
		session->pump =
			pump_create((struct kernel_layout){ .sample_type = COMMON_SAMPLE_FIELDS,
							    .sample_id_all = true },
				    plan->workers, plan->no_buffering ? 0 : FLUSH_NS);
	if (session->pump)
		pump_allow_backlog(session->pump, dense_backlog_bytes(plan));
	open_events_init(&session->events, plan, session->pump);
	off_cpu_init(&session->off_cpu, &session->events);
	session->follower.open_events = session->interpreters.open_events = &session->events;
	session->follower.interpreters = &session->interpreters;
	session->off_cpu.sleepers.read_frames = interpreters_read_sleeper;
	session->off_cpu.sleepers.context = &session->interpreters;
	TRY(open_target(session));
	if (session->workload.pid)
		bystanders_init(&session->bystanders);
	if (session->events.halvings && plan->ring_pages)
		plan_notice(plan, "the rings have %" PRIu64 " pages, as 'ulimit -l' allows no more",
			    open_events_sample_pages(&session->events));
	/* It takes long for many threads, and none of that time is measured. */
	if (!session->target.options->delay_ns)
		learn_target(session);
	set_start(session);
	return NULL;
}

static void say_ready(struct session *session)
{
	int fd = take_fd(&session->target.ready_fd);
	if (fd != NO_FD && write_all(fd, "\n", 1) && fd > STDERR_FILENO)
		close(fd);
}

static void switch_on(struct session *session)
{
	learn_target(session);
	uint64_t now_ns = monotonic_ns();
	open_events_enable(&session->events, true);
	off_cpu_begin(&session->off_cpu, session->workload.released ? session->workload.pid : 0,
		      now_ns);
}

static void begin_counting(struct session *session)
{
	if (!session->off_since_ns)
		switch_on(session);
	session->begun = true;
	say_ready(session);
}

static void note_switch(struct session *session, bool on, uint64_t time_ns)
{
	session->off_ns = session_off_ns(session, time_ns);
	session->off_since_ns = on ? 0 : MAX(time_ns, session->plan.description.start_ns);
	uint64_t id = open_events_side_band_id(&session->events);
	struct kernel_record record =
		made_record(RECORD_SWITCHED, id, session->off_since_ns ?: time_ns);
	record.amount = on;
	if (id)
		pump_add_run(session->pump, run_of_record(&record, 0));
}

/* Before a delay is over, it only decides whether counting begins then. */
static void switch_counting(struct session *session, bool on)
{
	if (on == !session->off_since_ns || session->end_ns)
		return;
	if (!on)
		open_events_enable(&session->events, false);
	uint64_t now_ns = monotonic_ns();
	note_switch(session, on, now_ns);
	if (!on)
		off_cpu_end(&session->off_cpu, now_ns, &session->plan.notes);
	else if (session->begun)
		switch_on(session);
}

uint64_t session_off_ns(const struct session *session, uint64_t now_ns)
{
	return session->off_ns +
	       (session->off_since_ns ? subtract_or_zero(now_ns, session->off_since_ns) : 0);
}

static void stop_counting(struct session *session)
{
	if (session->end_ns)
		return;
	session->begun = true;
	open_events_enable(&session->events, false);
	session->end_ns = MAX(monotonic_ns(), session->plan.description.start_ns);
	off_cpu_end(&session->off_cpu, session->end_ns, &session->plan.notes);
}

struct error *session_start(struct session *session, const struct sink *sink)
{
	const struct plan *plan = &session->plan;
	if (sink)
		TRY(pump_start(session->pump, sink));
	else
		set_start(session);
	if (!sink && session->pump) {
		wait_counts_init(&session->wait_counts, session->heap,
				 plan->attach_mode == ATTACH_PER_THREAD);
		pump_start_in_place(session->pump, &session->wait_counts.sink);
	}
	uint64_t delay_ns = session->target.options->delay_ns;
	bool at_exec = target_starts_at_exec(&session->target);
	session->next_rotation_ns = plan->rotate_every_ns
					    ? plan->description.start_ns + plan->rotate_every_ns
					    : FOREVER;
	if (delay_ns == UNTIL_ENABLED)
		note_switch(session, false, plan->description.start_ns);
	if (!at_exec && (!delay_ns || delay_ns == UNTIL_ENABLED))
		begin_counting(session);
	if (!session->workload.stub)
		return NULL;
	session->events.counting |= at_exec;
	workload_release(&session->workload, plan->stop_by == STOP_BY_TRAP);
	/* Under ptrace, a signal would hold the command up until it is passed on. */
	struct pollfd exec = { session->workload.exec_socket, POLLIN };
	while (!poll(&exec, 1, ROUND_NS / NS_PER_MS))
		session_reap(session);
	TRY(workload_check_exec(&session->workload));
	session->command_runs = !session->over;
	if (at_exec) {
		session->begun = true;
		off_cpu_begin(&session->off_cpu, 0, plan->description.start_ns);
		say_ready(session);
	}
	return NULL;
}

/* With a signal to the command, as for one that has run out of time. */
static void end_early(struct session *session, int status)
{
	session->exit_status = measures_command(session) ? status : NO_STATUS;
	session->over = true;
}

/* An answer says that the command has taken effect, so one is taken at a time. */
static void take_commands(struct session *session)
{
	struct control *control = &session->control;
	for (enum control_command command;; session->owes_ack = true) {
		if (session->owes_ack &&
		    (session->wants_rotation || (session->pump && pump_is_cutting(session->pump))))
			return;
		if (session->owes_ack)
			control_acknowledge(control);
		session->owes_ack = false;
		if (session->over || !(command = control_next(control)))
			return;
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			switch_counting(session, command == CONTROL_ENABLE);
		session->wants_rotation |=
			command == CONTROL_SNAPSHOT && session->plan.takes_snapshots;
		if (command == CONTROL_STOP) {
			stop_counting(session);
			end_early(session, 0);
		}
		if (command == CONTROL_UNKNOWN)
			findings_add(
				&session->plan.notes, FINDING_SWITCHED_OFF,
				"--control got a command that did nothing; it knows enable, "
				"disable, "
				"snapshot, stop and ping, with no name of an event after them");
	}
}

void session_abandon(struct session *session)
{
	stop_counting(session);
	session->over |= !measures_command(session);
}

static struct error *end_thread(struct session *session, const struct channel *samples)
{
	interpreters_forget_ring(&session->interpreters, samples);
	struct error *error = session->lists_threads ? thread_list_end(&session->threads,
								       &session->events, samples)
						     : NULL;
	return error_first(error, open_events_end_thread(&session->events, samples));
}

static struct error *add_totals(struct session *session, uint64_t now_ns)
{
	struct summary so_far = { .end_ns = now_ns, .exit_status = NO_STATUS };
	vector_resize(&so_far.totals, session->plan.list.events.count);
	uint64_t began_ns = monotonic_ns();
	struct error *error = open_events_read(&session->events, ANY_CPU, so_far.totals.items);
	session->next_stretch_ns =
		now_ns + MAX((uint64_t)STRETCH_NS, READING_PARTS * (monotonic_ns() - began_ns));
	if (session->wants_rotation)
		off_cpu_settle(&session->off_cpu, now_ns);
	pump_add_totals(session->pump, so_far, session->wants_rotation);
	session->wants_rotation = false;
	return error;
}

static void drain(struct session *session, uint64_t now_ns)
{
	open_events_catch_stragglers(&session->events);
	bool has_room = session->pump && !pump_is_full(session->pump);
	session->rings_wait = session->pump && !has_room;
	interpreters_read_pending(&session->interpreters);
	if (has_room)
		open_events_drain(&session->events);
	else if (session->pump)
		open_events_drain_tasks(&session->events);
	session->plan.overloads += session->rings_wait && now_ns >= session->next_round_ns;
	off_cpu_look(&session->off_cpu, now_ns);
	bool begins_stretch =
		session->plan.keeps_last && session->begun && now_ns >= session->next_stretch_ns;
	if (has_room && (session->wants_rotation || begins_stretch))
		session->error = error_first(session->error, add_totals(session, now_ns));
	if (has_room && session->plan.splits_waits && now_ns >= session->next_round_ns)
		off_cpu_settle(&session->off_cpu, now_ns);
	if (has_room)
		pump_send(session->pump, now_ns);
	if (session->error || (session->pump && pump_has_failed(session->pump)))
		session_abandon(session);
}

/* Of what is due at a set time, the next. */
static uint64_t next_deadline(const struct session *session)
{
	uint64_t start_ns = session->plan.description.start_ns;
	uint64_t timeout_ns = session->target.options->timeout_ns;
	return !session->begun ? start_ns : timeout_ns ? start_ns + timeout_ns : FOREVER;
}

static void keep_time(struct session *session, uint64_t now_ns)
{
	if (now_ns >= next_deadline(session) && !session->begun) {
		begin_counting(session);
	} else if (now_ns >= next_deadline(session) && !session->over) {
		end_early(session, SIGNALLED + SIGTERM);
	}
	for (; now_ns >= session->next_rotation_ns; session->wants_rotation = true)
		session->next_rotation_ns += session->plan.rotate_every_ns;
	session->wants_rotation |= session->pump && pump_wants_cut(session->pump);
	if (now_ns < session->next_round_ns)
		return;
	session->next_round_ns = now_ns + (session->plan.is_live ? LIVE_ROUND_NS : ROUND_NS);
	if (session->target.kind == TARGET_TASKS && !target_lives(&session->target))
		session->over = true;
}

bool session_wait(struct session *session, uint64_t until_ns)
{
	for (uint64_t now_ns = 0; !session->over && now_ns < until_ns;) {
		uint64_t wake_ns =
			MIN(MIN(until_ns, session->next_round_ns), next_deadline(session));
		wake_ns = MIN(MIN(wake_ns, session->next_rotation_ns),
			      off_cpu_deadline(&session->off_cpu));
		wake_ns = MIN(wake_ns, session->interpreters.unmute_ns ?: FOREVER);
		/* A ring that was left full wakes nobody again. */
		if (session->wants_rotation || session->owes_ack || session->rings_wait)
			wake_ns = MIN(wake_ns, monotonic_ns() + ACK_LOOK_NS);
		bool signalled =
			watch_sleep(&session->watch, &session->events, session->signals.fd,
				    session->owes_ack ? NO_FD : session->control.fd, wake_ns);
		vector_for_each(channel, &session->watch.ended)
			session->error = error_first(session->error, end_thread(session, *channel));
		/* A thread that is stopped for its frames comes next, and is no reason to drain.
		 */
		bool is_stop = signalled && session->plan.stop_by;
		if (is_stop)
			session_reap(session);
		now_ns = monotonic_ns();
		if (!is_stop || now_ns >= wake_ns || session->watch.has_records)
			drain(session, now_ns);
		extra_clock_steer(&session->extra_clock, &session->events, !session->rings_wait,
				  now_ns);
		if (signalled)
			session_take_signals(session);
		if (signalled || session->owes_ack)
			take_commands(session);
		keep_time(session, now_ns);
		if (!session->plan.off_cpu && !session->over)
			runnable_time_look(&session->runnable, &session->target,
					   session->workload.pid, until_ns);
	}
	return !session->over;
}

static void settle_waits(struct session *session)
{
	if (!session->off_cpu.is_on)
		return;
	uint64_t now_ns = monotonic_ns();
	open_events_drain(&session->events);
	off_cpu_settle(&session->off_cpu, now_ns);
	pump_send(session->pump, now_ns);
}

struct error *session_read(struct session *session, int32_t cpu, struct event_total *totals)
{
	if (cpu == ANY_CPU || cpu == *session->target.cpus.items)
		settle_waits(session);
	TRY(open_events_read(&session->events, cpu, totals));
	if (session->heap)
		heap_read_totals(session->heap, totals);
	wait_counts_on_cpu(&session->wait_counts, &session->plan, cpu, totals);
	return NULL;
}

struct thread_list *session_list_threads(struct session *session)
{
	session->lists_threads = true;
	/* A thread that is not traced leaves no name behind. */
	vector_for_each(point, &session->events.points)
		if (point->pid != UNKNOWN_ID && !plan_uses_ptrace(&session->plan))
			thread_list_keep_name(&session->threads, &session->events,
					      point->place.task);
	return &session->threads;
}

struct error *session_read_threads(struct session *session)
{
	settle_waits(session);
	TRY(thread_list_read(&session->threads, &session->events));
	vector_for_each(thread, &session->threads.threads)
		wait_counts_of_thread(&session->wait_counts, &session->plan, thread);
	return NULL;
}

static void note_ending(struct session *session)
{
	struct findings *notes = &session->plan.notes;
	int number = session->fatal_signal;
	if (number && !sigismember(&session->signals.seen, number))
		findings_add(notes, FINDING_KILLED,
			     "the command died of %s, so the counts cover only its work until then",
			     format_signal(number).text);
	if (session->overruling_signal)
		findings_add(notes, FINDING_OUTLIVED,
			     "a second signal, %s, ended the measurement while the command still "
			     "ran, and its later work is in no count",
			     format_signal(session->overruling_signal).text);
	else if (!session->command_runs &&
		 workload_has_survivors(&session->workload, session->signals.ending ? DYING_MS : 0))
		findings_add(notes, FINDING_OUTLIVED,
			     "some of the command's tasks still ran when it ended, and their later "
			     "work is in no count; if it matters, make the command wait for them");
}

struct error *session_finish(struct session *session, struct summary *summary)
{
	stop_counting(session);
	if (session->plan.stop_by)
		session_reap(session);
	interpreters_read_pending(&session->interpreters);
	interpreters_remark(&session->interpreters, &session->plan.notes);
	/* The command may have died of a signal to the process group before ours was read. */
	for (struct signalfd_siginfo info; signals_next(&session->signals, &info);)
		continue;
	stall_guard_init(&session->stall_guard, &session->signals, session->output_fd);
	*summary = (struct summary){
		.end_ns = session->end_ns,
		.wall_ns = session->end_ns - session->plan.description.start_ns -
			   session_off_ns(session, session->end_ns),
		.exit_status = session->exit_status,
	};
	vector_resize(&summary->totals, session->plan.list.events.count);
	struct error *error = TAKE(session->error);
	if (session->pump)
		error = error ?: open_events_conclude(&session->events);
	/* Read last, so that no sample holds more than the total. */
	error = error ?: open_events_read(&session->events, ANY_CPU, summary->totals.items);
	/* Only now, or its exit record would bring counts of long before into the last stretch. */
	if (!session->asked_to_end && session->command_runs)
		kill(session->workload.pid, SIGTERM);
	if (session->follower.missed)
		note_missed_threads(&session->plan, &session->follower);
	else if (!error)
		note_uncounted_time(&session->plan, &session->usage, summary);
	/* Before the wait for the sink, in which survivors could end unnoticed. */
	note_ending(session);
	if (session->pump)
		error = error_first(pump_finish(session->pump), error);
	if (session->heap)
		conclude_heap(&session->plan, session->heap, summary);
	wait_counts_on_cpu(&session->wait_counts, &session->plan, ANY_CPU, summary->totals.items);
	wait_counts_remark(&session->wait_counts, &session->plan.notes);
	return error;
}

int session_status(const struct session *session)
{
	return session->fatal_signal ? signals_status(&session->signals, session->fatal_signal)
				     : MAX(session->exit_status, 0);
}

bool session_was_interrupted(const struct session *session)
{
	return session->signals.ending;
}

bool session_wanted_cpu(const struct session *session)
{
	return runnable_time_prevails(&session->runnable);
}

uint64_t session_switches(const struct session *session)
{
	const struct rusage *usage = &session->usage;
	if (session->plan.off_cpu || !target_starts_at_exec(&session->target))
		return session->off_cpu.sleepers.switches;
	return target_has_heirs(&session->target) ? (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw)
						  : 0;
}
