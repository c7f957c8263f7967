#include "record/session/child.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/session/signals.h"

enum {
	TICK_NS = 500 * NS_PER_MS,
};

void parent_hold_signals(struct parent *parent)
{
	sigemptyset(&parent->awaited);
	sigaddset(&parent->awaited, SIGINT);
	sigaddset(&parent->awaited, SIGTERM);
	sigaddset(&parent->awaited, SIGCHLD);
	struct sigaction hangup;
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&parent->awaited, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &parent->awaited, &parent->original_mask);
}

static int status_of_signal(const siginfo_t *info)
{
	bool ctrl_c = info->si_signo == SIGINT && info->si_code == SI_KERNEL;
	return (SIGNALLED + info->si_signo) | (ctrl_c ? BY_CTRL_C : 0);
}

int parent_await(struct parent *parent, pid_t child)
{
	const struct timespec tick = ns_to_timespec(TICK_NS), at_once = { 0 };
	int status;
	siginfo_t info;
	CLEANUP(bystanders_deinit) struct bystanders bystanders;
	bystanders_init(&bystanders);
	while (waitpid(child, &status, WNOHANG) != child) {
		int number = sigtimedwait(&parent->awaited, &info, parent->tick ? &tick : NULL);
		if (number < 0 && parent->tick)
			parent->tick(parent->context);
		if (number < 0 || number == SIGCHLD)
			continue;
		parent->interruption = status_of_signal(&info);
		relay_signal(&bystanders,
			     &(struct signalfd_siginfo){ .ssi_signo = (uint32_t)number,
							 .ssi_code = info.si_code,
							 .ssi_pid = (uint32_t)info.si_pid },
			     child);
	}
	for (int number; (number = sigtimedwait(&parent->awaited, &info, &at_once)) > 0;)
		if (number != SIGCHLD)
			parent->interruption = status_of_signal(&info);
	return shell_status(status);
}

void *share_memory(size_t size)
{
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		out_of_memory();
	return shared;
}
