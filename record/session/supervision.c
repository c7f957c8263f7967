/* Stands between the command and its signals, and learns of its end. */
#include <sys/wait.h>

#include "record/session/state.h"

/* As wait4(), for any child or traced thread. */
static pid_t next_status(struct session *session, int *status, struct rusage *usage)
{
	siginfo_t next = { 0 };
	if (session->lists_threads) {
		if (waitid(P_ALL, 0, &next, WEXITED | WNOHANG | WNOWAIT | __WALL) || !next.si_pid)
			return 0;
		thread_list_keep_name(&session->threads, &session->events, next.si_pid);
	}
	return wait4(next.si_pid ?: -1, status, WNOHANG | __WALL, usage);
}

void session_reap(struct session *session)
{
	int status;
	struct rusage usage;
	for (pid_t tid; (tid = next_status(session, &status, &usage)) > 0;) {
		bool stopped = follower_notice(&session->follower, tid, status);
		if (tid != session->workload.pid)
			continue;
		session->command_is_stopped = stopped;
		if (WIFSTOPPED(status))
			continue;
		session->command_runs = false;
		session->usage = usage;
		if (session->over)
			continue;
		session->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		session->exit_status = shell_status(status);
		session->over = true;
	}
}

/* The command decides whether a signal ends it. Only a second SIGTERM or SIGHUP overrules it. */
static void take_signal(struct session *session, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	if (number == SIGUSR2 && session->plan.takes_snapshots) {
		session->wants_rotation = true;
		return;
	}
	if (session->command_runs)
		relay_signal(&session->bystanders, info, session->workload.pid);
	if (number == SIGTSTP) {
		session->asked_to_stop = true;
	} else if (!measures_command(session)) {
		session->over |= signal_asks_for_end(number);
	} else if (number == SIGTERM || number == SIGHUP) {
		if (session->asked_to_end && !session->over) {
			session->exit_status = SIGNALLED + number;
			session->overruling_signal = number;
			session->over = true;
		}
		session->asked_to_end = true;
	}
}

void session_take_signals(struct session *session)
{
	struct signalfd_siginfo info;
	while (signals_next(&session->signals, &info))
		if (info.ssi_signo != SIGCHLD)
			take_signal(session, &info);
	session_reap(session);
	/* A traced command can only stop while we run, so we stop after it. */
	bool is_traced = measures_command(session) && plan_uses_ptrace(&session->plan);
	if (session->asked_to_stop && (!is_traced || session->command_is_stopped)) {
		session->asked_to_stop = false;
		interpreters_suspend(&session->interpreters);
		session_reap(session);
		stop_with(session->command_runs ? session->workload.pid : 0);
	}
}
