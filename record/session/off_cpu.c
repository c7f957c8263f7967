#include "record/session/off_cpu.h"

#include <dirent.h>
#include <errno.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/spelling.h"
#include "ledger/transcribe/waits.h"

enum {
	LOOK_NS = SHORT_WAIT_NS / 2,
	/* While the kernel gives every stack, there is only the rate of switches to watch. */
	CALM_LOOK_NS = 10 * NS_PER_MS,
	SWEEP_NS = 50 * NS_PER_MS,
	/* A stack costs a switch about 5 us, so the kernel gives them up to 5,000 a second. */
	WINDOW_NS = 40 * NS_PER_MS,
	WINDOW_SWITCHES_MAX = 200,
	/* Beyond that, it gives those of uninterruptible sleeps for so long after one was seen. */
	KERNEL_WAITS_MS = 10000,
	CALM_NS = 100 * NS_PER_MS,
	/* Between two readings of task-clock, which take at most a 50th of the time. */
	CLOCK_NS = 5 * NS_PER_MS,
	CLOCK_SWITCHES = 100,
	CLOCK_PARTS = 50,
	CLOCK_POINTS_MAX = 1024,
	OUTSIDE_STACK_BYTES_MIN = 16384,
	/* A thread that runs for so long shows it in /proc. */
	STARVED_NS = 40 * NS_PER_MS,
};

struct ready_thread {
	int32_t pid, tid;
	uint64_t cpu_ticks;
};

void off_cpu_init(struct off_cpu *off_cpu, struct open_events *open_events)
{
	const struct plan *plan = open_events->open_context.plan;
	if (!plan->off_cpu)
		return;
	*off_cpu = (struct off_cpu){ open_events };
	off_cpu->sleepers = (struct sleepers){
		plan->machine,
		MAX(plan->stack_bytes, (uint32_t)OUTSIDE_STACK_BYTES_MIN),
		time_namespace_offset_ns(),
		.watches_states = plan->switch_id,
	};
	open_events->open_context.sleepers = &off_cpu->sleepers;
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
	sleepers_deinit(&off_cpu->sleepers);
	vector_deinit(&off_cpu->ready);
}

static void assume_thread(struct off_cpu *off_cpu, int32_t pid, int32_t tid, uint64_t time_ns,
			  unsigned flags)
{
	const struct open_context *open_context = &off_cpu->open_events->open_context;
	struct kernel_record record =
		made_record(RECORD_ASSUMED_WAIT, open_context->waits_id, time_ns);
	struct thread_state state = thread_state(pid, tid);
	if (!state.letter || state.letter == 'Z' || state.letter == 'X' ||
	    !id_vector_holds(&open_context->plan->target->cpus, state.cpu))
		return;
	record.pid = pid;
	record.tid = tid;
	record.cpu = state.cpu;
	record.amount = flags | (state.letter == 'R' ? ASSUMED_RUNNABLE : 0);
	pump_add_run(open_context->pump, run_of_record(&record, 0));
	if (state.letter != 'R')
		sleepers_assume(&off_cpu->sleepers, pid, tid, time_ns);
	else if (!flags)
		vector_push(&off_cpu->ready, (struct ready_thread){ pid, tid, state.cpu_ticks });
}

static void list_cgroup_threads(const char *folder, id_vector *tids)
{
	AUTO_FREE char *text =
		read_text_file("%s/cgroup.threads", folder) ?: read_text_file("%s/tasks", folder);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
		vector_push(tids, (int32_t)strtol(line, NULL, 10));
	DIR *entries = opendir(folder);
	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		AUTO_FREE char *inner = xasprintf("%s/%s", folder, entry->d_name);
		if (entry->d_type == DT_DIR && *entry->d_name != '.')
			list_cgroup_threads(inner, tids);
	}
	if (entries)
		closedir(entries);
}

/* A thread that sleeps writes no record, and one that sleeps throughout never does. */
static void assume_states(struct off_cpu *off_cpu, int32_t command, uint64_t time_ns)
{
	const struct target *target = off_cpu->open_events->open_context.plan->target;
	AUTO_VECTOR id_vector pids = { 0 }, tids = { 0 };
	vector_append(&tids, target->tids.items, target->tids.count);
	vector_append(&pids, target->pids.items, target->pids.count);
	if (target->cgroup_fd != NO_FD) {
		AUTO_FREE char *folder = xasprintf("/proc/self/fd/%d", target->cgroup_fd);
		list_cgroup_threads(folder, &tids);
	} else if (target->kind == TARGET_CPUS) {
		list_processes(&pids);
	} else if (target->kind == TARGET_COMMAND && command) {
		vector_push(target_has_heirs(target) ? &pids : &tids, command);
	}
	vector_for_each(tid, &tids)
		assume_thread(off_cpu, task_status(*tid, "Tgid"), *tid, time_ns, 0);
	/* Of the children of a process that we attached to, only the later ones are measured. */
	size_t measured = target->kind == TARGET_TASKS ? pids.count : SIZE_MAX;
	if (target_has_heirs(target) && pids.count)
		add_descendants(&pids);
	for (size_t i = 0; i < pids.count; i++) {
		tids.count = 0;
		list_threads(pids.items[i], &tids);
		vector_for_each(tid, &tids)
			assume_thread(off_cpu, pids.items[i], *tid, time_ns,
				      i < measured ? 0 : ASSUMED_UNMEASURED);
	}
}

void off_cpu_begin(struct off_cpu *off_cpu, int32_t command, uint64_t time_ns)
{
	if (!off_cpu->open_events)
		return;
	off_cpu->is_on = off_cpu->samples_kernel_waits = true;
	off_cpu->began_ns = off_cpu->window_ns = time_ns;
	off_cpu->ready.count = 0;
	off_cpu->sleepers.sampled_since_ns =
		off_cpu->open_events->open_context.plan->switch_id ? time_ns : 0;
	assume_states(off_cpu, command, time_ns);
}

static void gate_sampling(struct off_cpu *off_cpu, uint64_t now_ns)
{
	struct sleepers *sleepers = &off_cpu->sleepers;
	uint64_t per_window =
		(sleepers->switches - off_cpu->window_switches) * WINDOW_NS /
		MAX(subtract_or_zero(now_ns, off_cpu->window_ns), (uint64_t)WINDOW_NS);
	bool is_behind = pump_is_full(off_cpu->open_events->open_context.pump);
	vector_for_each(channel, &off_cpu->open_events->wait_stacks)
		if (*channel && (*channel)->was_full) {
			is_behind = true;
			(*channel)->was_full = false;
		}
	if (is_behind || per_window > WINDOW_SWITCHES_MAX / 2)
		off_cpu->calm_since_ns = now_ns;
	if (sleepers->sampled_since_ns && (is_behind || per_window > WINDOW_SWITCHES_MAX)) {
		open_events_sample_switches(off_cpu->open_events, false, false);
		sleepers_end_sampling(sleepers);
	} else if (!sleepers->sampled_since_ns && now_ns > off_cpu->calm_since_ns + CALM_NS) {
		open_events_sample_switches(off_cpu->open_events, false, true);
		sleepers->sampled_since_ns = monotonic_ns();
	}
	uint64_t seen_ns = sleepers->uninterruptible_ns;
	bool wants_kernel_waits =
		sleepers->sampled_since_ns ||
		(!is_behind && seen_ns && now_ns < seen_ns + (uint64_t)KERNEL_WAITS_MS * NS_PER_MS);
	if (wants_kernel_waits != off_cpu->samples_kernel_waits)
		open_events_sample_switches(off_cpu->open_events, true, wants_kernel_waits);
	off_cpu->samples_kernel_waits = wants_kernel_waits;
	if (now_ns < off_cpu->window_ns + WINDOW_NS)
		return;
	off_cpu->window_ns = now_ns;
	off_cpu->window_switches = sleepers->switches;
}

/* See overlap.h. The clock of a whole CPU never stops, unless it is that of a cgroup. */
static void read_clock(struct off_cpu *off_cpu)
{
	const struct open_context *open_context = &off_cpu->open_events->open_context;
	const struct plan *plan = open_context->plan;
	uint64_t began_ns = monotonic_ns();
	if (began_ns < off_cpu->next_clock_ns ||
	    off_cpu->sleepers.switches < off_cpu->next_clock_switches ||
	    (plan->target->kind == TARGET_CPUS && plan->target->cgroup_fd == NO_FD) ||
	    off_cpu->open_events->points.count > CLOCK_POINTS_MAX)
		return;
	AUTO_FREE struct event_total *totals = xcalloc(plan->list.events.count, sizeof(*totals));
	struct error *error = open_events_read(off_cpu->open_events, ANY_CPU, totals);
	struct kernel_record record =
		made_record(RECORD_CLOCK, open_context->waits_id, monotonic_ns());
	for (size_t i = 0; i < plan->list.events.count && !error; i++)
		if (spelling_starts_with(plan->list.events.items[i].name, "task-clock"))
			record.amount = totals[i].count;
	/* The session's last reading reports a failure that lasts. */
	error_destroy(error);
	if (record.amount)
		pump_add_run(open_context->pump, run_of_record(&record, 0));
	off_cpu->next_clock_ns =
		began_ns + MAX((uint64_t)CLOCK_NS, CLOCK_PARTS * (record.time_ns - began_ns));
	off_cpu->next_clock_switches = off_cpu->sleepers.switches + CLOCK_SWITCHES;
}

void off_cpu_look(struct off_cpu *off_cpu, uint64_t now_ns)
{
	if (!off_cpu->is_on)
		return;
	const struct open_context *open_context = &off_cpu->open_events->open_context;
	struct sleepers *sleepers = &off_cpu->sleepers;
	if (open_context->plan->switch_id)
		gate_sampling(off_cpu, now_ns);
	if (!pump_is_full(open_context->pump))
		sleepers_read(sleepers, open_context->waits_id, open_context->pump);
	read_clock(off_cpu);
	if (!open_context->plan->waking_id && now_ns >= off_cpu->next_sweep_ns) {
		sleepers_sweep(sleepers, open_context->waits_id, open_context->pump);
		off_cpu->next_sweep_ns = now_ns + SWEEP_NS;
	}
	bool is_calm =
		!sleepers->machine || (sleepers->sampled_since_ns && !sleepers->lacks_stacks);
	/* Uneven steps keep the looks from falling in with periodic work. */
	uint64_t step_ns = LOOK_NS * 3 / 4 + hash_pair(now_ns, 0) % (LOOK_NS / 2);
	off_cpu->next_look_ns = now_ns + (is_calm ? CALM_LOOK_NS : step_ns);
}

uint64_t off_cpu_deadline(const struct off_cpu *off_cpu)
{
	return off_cpu->is_on ? off_cpu->next_look_ns : UINT64_MAX;
}

/* With no switch, a thread either ran all along or never did. */
static void find_starved(struct off_cpu *off_cpu, uint64_t time_ns)
{
	const struct open_context *open_context = &off_cpu->open_events->open_context;
	vector_for_each(thread, &off_cpu->ready) {
		struct kernel_record record =
			made_record(RECORD_STARVED, open_context->waits_id, time_ns);
		struct thread_state state = thread_state(thread->pid, thread->tid);
		record.tid = thread->tid;
		if (state.letter == 'R' && state.cpu_ticks == thread->cpu_ticks)
			pump_add_run(open_context->pump, run_of_record(&record, 0));
	}
	off_cpu->ready.count = 0;
}

static void send_mark(struct off_cpu *off_cpu, uint32_t type, uint64_t time_ns)
{
	const struct open_context *open_context = &off_cpu->open_events->open_context;
	if (time_ns > off_cpu->began_ns + STARVED_NS)
		find_starved(off_cpu, time_ns);
	struct kernel_record record = made_record(type, open_context->waits_id, time_ns);
	pump_add_run(open_context->pump, run_of_record(&record, 0));
}

void off_cpu_settle(struct off_cpu *off_cpu, uint64_t time_ns)
{
	if (off_cpu->is_on)
		send_mark(off_cpu, RECORD_WAITS_SO_FAR, time_ns);
}

void off_cpu_end(struct off_cpu *off_cpu, uint64_t time_ns, struct findings *notes)
{
	if (!off_cpu->is_on)
		return;
	off_cpu->is_on = false;
	send_mark(off_cpu, RECORD_WAITS_END, time_ns);
	if (off_cpu->sleepers.refusal)
		findings_add(notes, FINDING_UNREAD_WAITS,
			     "the kernel would not let the stacks of some sleeping threads be read "
			     "(%s), so their waits have their exact time, but no function. Let "
			     "leadsamp start the program, run it as root, or 'sudo sysctl "
			     "kernel.yama.ptrace_scope=0'",
			     strerror(off_cpu->sleepers.refusal));
}
