#include "record/session/bystanders.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "record/kernel/proc.h"

enum {
	/* For a sender that goes through a list of processes, and has come to this one first. */
	GRACE_MS = 20,
	ANSWER_MS = 2000,
};

struct signal_question {
	int number;
	pid_t sender;
	uint64_t grace_ns;
};

static bool take_pending(const struct signal_question *question)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, question->number);
	const struct timespec grace = ns_to_timespec(question->grace_ns);
	for (siginfo_t info; sigtimedwait(&only, &info, &grace) > 0;)
		if (info.si_pid == question->sender)
			return true;
	return false;
}

static _Noreturn void stand_by(int socket)
{
	/* It must keep no pipe or counter open. */
	dup2(socket, STDIN_FILENO);
	close_from(STDOUT_FILENO);
	for (struct signal_question question;
	     recv(STDIN_FILENO, &question, sizeof(question), 0) == sizeof(question);) {
		bool got_it = take_pending(&question);
		send(STDIN_FILENO, &got_it, sizeof(got_it), MSG_NOSIGNAL);
	}
	_exit(0);
}

static struct bystander start(void)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return (struct bystander){ 0 };
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();
	if (!pid) {
		close(ours);
		stand_by(theirs);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return pid < 0 ? (struct bystander){ 0 } : (struct bystander){ pid, take_fd(&ours) };
}

static void end(struct bystander *bystander)
{
	if (!bystander->pid)
		return;
	close(bystander->socket);
	/* If it was killed and reaped already, its id is no longer ours to signal. */
	if (!waitpid(bystander->pid, NULL, WNOHANG) && !kill(bystander->pid, SIGKILL))
		waitpid(bystander->pid, NULL, 0);
	bystander->pid = 0;
}

void bystanders_init(struct bystanders *bystanders)
{
	bystanders->in_group = start();
	bystanders->outside = start();
	if (!bystanders->outside.pid || setpgid(bystanders->outside.pid, 0) < 0)
		bystanders_deinit(bystanders);
}

void bystanders_deinit(struct bystanders *bystanders)
{
	end(&bystanders->in_group);
	end(&bystanders->outside);
}

/* False if it does not answer, as when it was killed or stopped. */
static bool ask(const struct bystander *bystander, struct signal_question question, bool *got_it)
{
	return bystander->pid &&
	       send(bystander->socket, &question, sizeof(question), MSG_NOSIGNAL) > 0 &&
	       poll(&(struct pollfd){ bystander->socket, POLLIN }, 1, ANSWER_MS) > 0 &&
	       recv(bystander->socket, got_it, sizeof(*got_it), 0) > 0;
}

/* The kernel signals a group's newest members first, so ours has such a signal before we do. */
enum signal_reach bystanders_ask(struct bystanders *bystanders, int number, pid_t sender)
{
	AUTO_FREE char *name = sender ? task_name(sender) : NULL;
	bool by_systemd = name && !strcmp(name, "systemd"), in_group = false, outside = false;
	struct signal_question with_grace = { number, sender, GRACE_MS * NS_PER_MS };
	struct signal_question at_once = { number, sender };
	if (!ask(&bystanders->in_group, by_systemd ? with_grace : at_once, &in_group) ||
	    (in_group && !ask(&bystanders->outside, sender ? with_grace : at_once, &outside))) {
		bystanders_deinit(bystanders);
		return REACHED_US_ALONE;
	}
	if (outside)
		return by_systemd ? REACHED_SERVICE : REACHED_US_ALONE;
	return in_group ? REACHED_GROUP : REACHED_US_ALONE;
}
