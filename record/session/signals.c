#include "record/session/signals.h"

#include <errno.h>

#include "record/kernel/proc.h"

static bool is_ignored(int number)
{
	struct sigaction action;
	sigaction(number, NULL, &action);
	return action.sa_handler == SIG_IGN;
}

struct error *signals_init(struct signals *signals)
{
	/* A shell's background job ignores SIGINT, yet scripts stop a recorder with it. */
	static const int always[] = { SIGINT,  SIGTERM, SIGQUIT, SIGCHLD,
				      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };
	sigset_t caught;
	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		sigaddset(&caught, always[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&caught, number);
	if (!is_ignored(SIGHUP))
		sigaddset(&caught, SIGHUP);
	if (!is_ignored(SIGTSTP))
		sigaddset(&caught, SIGTSTP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	signal(SIGCHLD, SIG_DFL);
	/* A failed write is an error to report once the command is done. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	*signals = (struct signals){ signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK) };
	sigemptyset(&signals->seen);
	return signals->fd < 0 ? error_from_errno(errno, "cannot wait for signals") : NULL;
}

void signals_deinit(struct signals *signals)
{
	close_indirect(&signals->fd);
}

bool signal_asks_for_end(int number)
{
	return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP;
}

bool signals_next(struct signals *signals, struct signalfd_siginfo *info)
{
	if (read(signals->fd, info, sizeof(*info)) != sizeof(*info))
		return false;
	int number = (int)info->ssi_signo;
	sigaddset(&signals->seen, number);
	if (signal_asks_for_end(number))
		signals->ending = number;
	signals->ctrl_c |= number == SIGINT && info->ssi_code == SI_KERNEL;
	return true;
}

int signals_status(const struct signals *signals, int number)
{
	return (SIGNALLED + number) | (number == SIGINT && signals->ctrl_c ? BY_CTRL_C : 0);
}

/* Alone, a command that makes a process group would have led the terminal's. */
static void signal_job(pid_t command, int number)
{
	kill(getpgid(command) == command ? -command : command, number);
}

void relay_signal(struct bystanders *bystanders, const struct signalfd_siginfo *info, pid_t command)
{
	int number = (int)info->ssi_signo;
	enum signal_reach reach = bystanders_ask(bystanders, number, (pid_t)info->ssi_pid);
	/* A hang-up goes to the leader of the session alone, as an alarm does to its owner. */
	if (info->ssi_code == SI_KERNEL)
		reach = number == SIGALRM || (number == SIGHUP && getsid(0) == getpid())
				? REACHED_US_ALONE
				: REACHED_GROUP;
	if (reach == REACHED_US_ALONE)
		kill(command, number);
	else if (reach == REACHED_GROUP && getpgid(command) != getpgrp())
		signal_job(command, number);
}

static void raise_unblocked(int number)
{
	sigset_t only, before;
	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &only, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void stop_with(pid_t command)
{
	raise_unblocked(SIGTSTP);
	/* If it has the shell's SIGCONT already, it is as a rule no longer stopped. */
	if (command && (getpgid(command) != getpgrp() || thread_is_stopped(command)))
		signal_job(command, SIGCONT);
}

int pass_on_interrupt(int status)
{
	if (status & BY_CTRL_C)
		raise_unblocked(SIGINT);
	return status & ~BY_CTRL_C;
}
