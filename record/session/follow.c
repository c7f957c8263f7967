#include "record/session/follow.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
	HEIRS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK,
	EVENT_SHIFT = 16,
};

void follower_deinit(struct follower *follower)
{
	map_deinit(&follower->known);
	error_destroy(follower->first_miss);
}

static bool is_known(const struct follower *follower, int32_t tid)
{
	return map_find(&follower->known, (uint32_t)tid, 0);
}

static struct error *refusal(int os_error, int32_t tid, int32_t tracer)
{
	AUTO_FREE char *cause =
		tracer > 0 ? xasprintf("process %d traces it already", tracer)
			   : xasprintf("%s (see kernel.yama.ptrace_scope, or a container's seccomp "
				       "filter)",
				       strerror(os_error));
	return error_failure("cannot follow the threads of %d with ptrace: %s. Without ptrace, "
			     "these work: a group without :S, and --no-inherit for the first "
			     "thread alone",
			     tid, cause);
}

struct error *follower_add_thread(struct follower *follower, int32_t pid, int32_t tid)
{
	const struct plan *plan = follower->open_events->open_context.plan;
	long options = PTRACE_O_TRACEEXEC | (target_has_heirs(plan->target) ? HEIRS : 0);
	if (plan_uses_ptrace(plan) && ptrace(PTRACE_SEIZE, tid, NULL, options) < 0) {
		int os_error = errno;
		int32_t tracer = task_status(tid, "TracerPid");
		/* If a thread that we follow has just started it, it is met at its first stop. */
		return tracer == getpid() || !thread_lives(tid) ? NULL
								: refusal(os_error, tid, tracer);
	}
	map_set(&follower->known, (uint32_t)tid, 0, 0);
	return interpreters_add_thread(follower->interpreters, pid, tid,
				       plan->target->kind == TARGET_TASKS);
}

struct error *follower_add_process(struct follower *follower, int32_t pid)
{
	/* Until all are followed, one that is not may start another. */
	for (size_t known = SIZE_MAX; known != follower->known.count;) {
		known = follower->known.count;
		AUTO_VECTOR id_vector tids = { 0 };
		list_threads(pid, &tids);
		vector_for_each(tid, &tids)
			if (!is_known(follower, *tid))
				TRY(follower_add_thread(follower, pid, *tid));
		if (!plan_uses_ptrace(follower->open_events->open_context.plan))
			break;
	}
	return NULL;
}

static void note_miss(struct follower *follower, struct error *error)
{
	follower->missed += error != NULL;
	follower->first_miss = error_first(follower->first_miss, error);
}

static void meet(struct follower *follower, int32_t tid)
{
	map_set(&follower->known, (uint32_t)tid, 0, 0);
	note_miss(follower, interpreters_add_thread(follower->interpreters,
						    task_status(tid, "Tgid"), tid, false));
}

static void follow_exec(struct follower *follower, int32_t tid)
{
	unsigned long old_tid;
	if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &old_tid) < 0)
		return;
	map_remove(&follower->known, old_tid, 0);
	map_set(&follower->known, (uint32_t)tid, 0, 0);
	note_miss(follower, interpreters_exec(follower->interpreters, (int32_t)old_tid, tid));
}

/*
 * A signal that a task ignores wakes it all the same while it is traced, and calls such as
 * epoll_wait then fail with EINTR. With the kernel's code ERESTARTNOHAND in its place, they fail
 * only if a handler runs. On arm64 the call's first argument is overwritten by then.
 */
static void resume_call_unless_handled(int32_t tid)
{
#ifdef __x86_64__
	const long restart_unless_handled = -514;
	struct user_regs_struct registers;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
		return;
	int call = (int)registers.orig_rax;
	/* An interrupted close has let go of its descriptor. */
	if (call >= 0 && call != SYS_close && (long)registers.rax == -EINTR)
		ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax),
		       restart_unless_handled);
#else
	(void)tid;
#endif
}

/* These interrupt such a call without a tracer too. */
static bool is_job_control(int number)
{
	return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU ||
	       number == SIGCONT;
}

/*
 * A command ignores SIGTRAP only for our sake. The trap of a single step is forced on it, which
 * brings back the default action.
 */
static bool should_die_of_trap(const struct follower *follower, int32_t tid)
{
	return follower->open_events->open_context.plan->stop_by == STOP_BY_TRAP &&
	       ignores_traps(tid) && !ignores_traps(getpid());
}

bool follower_notice(struct follower *follower, int32_t tid, int status)
{
	if (!WIFSTOPPED(status)) {
		map_remove(&follower->known, (uint32_t)tid, 0);
		interpreters_end_thread(follower->interpreters, tid);
		return false;
	}
	int event = status >> EVENT_SHIFT, number = WSTOPSIG(status);
	if (event == PTRACE_EVENT_EXEC)
		follow_exec(follower, tid);
	if (!is_known(follower, tid))
		meet(follower, tid);
	if (!event && !is_job_control(number))
		resume_call_unless_handled(tid);
	if (!event && interpreters_take_signal(follower->interpreters, tid, number))
		number = 0;
	note_miss(follower, TAKE(follower->interpreters->failure));
	if (!event && number == SIGTRAP && should_die_of_trap(follower, tid)) {
		ptrace(PTRACE_SINGLESTEP, tid, NULL, 0L);
		return false;
	}
	/* LISTEN leaves it stopped until SIGCONT, as it would be without us. */
	bool stopped = event == PTRACE_EVENT_STOP && number != SIGTRAP;
	ptrace(stopped ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL, event ? 0L : (long)number);
	return stopped;
}
