#include "record/session/stall.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/files.h"

enum {
	LOOK_MS = 100,
	STALLED_LOOKS = 15,
};

static bool takes_more(int fd)
{
	return poll(&(struct pollfd){ fd, POLLOUT }, 1, 0);
}

/* A pipe with a slow reader is full at nearly every look, but its writer wakes to refill it. */
static long sleeps_of_other_threads(void)
{
	struct rusage all, own;
	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &own);
	return all.ru_nvcsw - own.ru_nvcsw;
}

static _Noreturn void give_up(const struct signals *signals)
{
	static const char message[] = "leadsamp: the reader of the output has stopped reading, so "
				      "the output is cut short\n";
	if (takes_more(STDERR_FILENO)) {
		bool said = write_all(STDERR_FILENO, message, sizeof(message) - 1);
		(void)said;
	}
	_exit(pass_on_interrupt(signals_status(signals, signals->ending)));
}

static void *stand_guard(void *context)
{
	struct stall_guard *guard = context;
	struct pollfd cancel = { guard->cancel_fd, POLLIN };
	long sleeps = 0;
	for (int looks = 0; poll(&cancel, 1, LOOK_MS) <= 0;) {
		for (struct signalfd_siginfo info; signals_next(&guard->signals, &info);)
			if (info.ssi_signo == SIGTSTP)
				stop_with(0);
		long before = sleeps;
		sleeps = sleeps_of_other_threads();
		looks = sleeps == before && !takes_more(guard->output_fd) ? looks + 1 : 0;
		if (looks >= STALLED_LOOKS && guard->signals.ending)
			give_up(&guard->signals);
	}
	return NULL;
}

void stall_guard_init(struct stall_guard *guard, const struct signals *signals, int output_fd)
{
	struct stat status;
	if (fstat(output_fd, &status) < 0 || S_ISREG(status.st_mode))
		return;
	*guard = (struct stall_guard){ *signals, output_fd, eventfd(0, EFD_CLOEXEC) };
	guard->started =
		guard->cancel_fd >= 0 && !pthread_create(&guard->thread, NULL, stand_guard, guard);
	if (!guard->started)
		close_indirect(&guard->cancel_fd);
}

void stall_guard_deinit(struct stall_guard *guard)
{
	if (!guard->started)
		return;
	eventfd_write(guard->cancel_fd, 1);
	pthread_join(guard->thread, NULL);
	close(guard->cancel_fd);
}
