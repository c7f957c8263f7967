/* Takes this process's signals, and passes them on as if the command stood in its place. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/error.h"
#include "record/session/bystanders.h"

enum {
	/* A shell's status for a command that a signal ended is this plus its number. */
	SIGNALLED = 128,
	/* Or'ed with such a status if that was Ctrl-C. exit() drops it; see pass_on_interrupt(). */
	BY_CTRL_C = 1 << 8,
};

/* What a shell makes of the status of a child that has ended. */
static inline int shell_status(int status)
{
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

struct signals {
	int fd; /* readable while one is waiting */
	sigset_t seen;
	int ending; /* the last that asks for an end, or 0 */
	bool ctrl_c;
};

/*
 * Blocks them, for good: one that came while the result is written must not cut it short. Call it
 * after the command's stub is made, which keeps the old actions, and before any thread.
 */
struct error *signals_init(struct signals *signals) MUST_USE;
void signals_deinit(struct signals *signals);

/* False if none is waiting. */
bool signals_next(struct signals *signals, struct signalfd_siginfo *info);
/* The status that tells of a death by this signal. */
int signals_status(const struct signals *signals, int number);
bool signal_asks_for_end(int number);

/* Sends it to the command, unless that has got it too. */
void relay_signal(struct bystanders *bystanders, const struct signalfd_siginfo *info,
		  pid_t command);
/* Stops this process, as Ctrl-Z does. Once it is continued, so is `command`, unless that is 0. */
void stop_with(pid_t command);
/* A shell leaves a loop only if its child dies of Ctrl-C. Returns any other status. */
int pass_on_interrupt(int status);
