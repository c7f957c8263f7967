#include "record/session/workload.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/files.h"
#include "record/events/event_list.h"

enum {
	NEVER_RAN = 127,
};

static bool await_number(int socket, int *number)
{
	ssize_t got;
	do
		got = recv(socket, number, sizeof(*number), MSG_WAITALL);
	while (got < 0 && errno == EINTR);
	return got == sizeof(*number);
}

static void send_number(int socket, int number)
{
	send(socket, &number, sizeof(number), MSG_NOSIGNAL);
}

static _Noreturn void run_command(const struct target *target, int socket, const sigset_t *mask)
{
	int ignores_traps;
	if (!await_number(socket, &ignores_traps))
		_exit(NEVER_RAN);
	if (ignores_traps)
		signal(SIGTRAP, SIG_IGN);
	if (target->options->stdout_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(target->options->command[0], target->options->command);
	send_number(socket, errno);
	_exit(NEVER_RAN);
}

static _Noreturn void run_stub(const struct target *target, int stub_socket, int exec_socket)
{
	sigset_t all, mask;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	if (target->ready_fd > STDERR_FILENO)
		close(target->ready_fd);
	int go;
	if (!await_number(stub_socket, &go))
		_exit(0);
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
	if (pid == 0) {
		close(stub_socket);
		run_command(target, exec_socket, &mask);
	}
	send_number(stub_socket, pid < 0 ? -errno : pid);
	close(exec_socket);
	/* It sleeps, and so counts nothing, until the recorder is done or dead. */
	await_number(stub_socket, &go);
	_exit(0);
}

struct error *workload_init(struct workload *workload, const struct target *target)
{
	int stub[2], exec[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stub) < 0)
		return error_from_errno(errno, "cannot start the command");
	AUTO_CLOSE int our_stub = stub[0], their_stub = stub[1];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, exec) < 0)
		return error_from_errno(errno, "cannot start the command");
	AUTO_CLOSE int our_exec = exec[0], their_exec = exec[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_from_errno(errno, "cannot start the command");
	if (pid == 0) {
		close(our_stub);
		close(our_exec);
		run_stub(target, their_stub, their_exec);
	}
	*workload = (struct workload){ pid,
				       0,
				       take_fd(&our_stub),
				       take_fd(&our_exec),
				       target->options->command[0],
				       .lifeline.fd = NO_FD };
	return NULL;
}

static void end_stub(struct workload *workload)
{
	if (workload->stub_socket == NO_FD)
		return;
	close_indirect(&workload->stub_socket);
	workload->stub_socket = NO_FD;
	/* It may have been stopped with its process group. */
	if (waitpid(workload->stub, NULL, WNOHANG) == 0 && !kill(workload->stub, SIGKILL))
		waitpid(workload->stub, NULL, 0);
}

void workload_deinit(struct workload *workload)
{
	if (!workload->stub)
		return;
	close(workload->exec_socket);
	if (workload->pid && !workload->released) {
		kill(workload->pid, SIGKILL);
		waitpid(workload->pid, NULL, 0);
	}
	end_stub(workload);
	ring_deinit(&workload->lifeline);
}

/* Each new task inherits the event, which counts nothing. Only one with a ring can be polled. */
void workload_watch_descendants(struct workload *workload, int32_t online_cpu)
{
	struct perf_event_attr attr = dummy_attributes();
	attr.inherit = attr.disabled = true;
	if (!ring_init(&workload->lifeline, &attr, (struct place){ workload->stub, online_cpu }, 0))
		ring_deinit(&workload->lifeline);
}

bool workload_has_survivors(struct workload *workload, int grace_ms)
{
	if (!workload->lifeline.control)
		return false;
	end_stub(workload);
	return !poll(&(struct pollfd){ workload->lifeline.fd, POLLIN }, 1, grace_ms);
}

struct error *workload_spawn(struct workload *workload)
{
	int pid = -ECHILD;
	send_number(workload->stub_socket, 0);
	if (!await_number(workload->stub_socket, &pid) || pid < 0)
		return error_from_errno(-pid, "cannot start %s", workload->program);
	workload->pid = pid;
	return NULL;
}

void workload_release(struct workload *workload, bool ignores_traps)
{
	workload->released = true;
	send_number(workload->exec_socket, ignores_traps);
}

struct error *workload_check_exec(struct workload *workload)
{
	int os_error;
	if (!await_number(workload->exec_socket, &os_error))
		return NULL;
	waitpid(workload->pid, NULL, 0);
	const char *program = workload->program;
	bool is_here = access(program, F_OK) == 0;
	if (os_error != ENOENT)
		return error_create(ERROR_COMMAND_NOT_RUNNABLE,
				    "cannot run %s: %s; check that it is an executable file",
				    program, strerror(os_error));
	if (is_here && strchr(program, '/'))
		return error_create(ERROR_COMMAND_NOT_FOUND,
				    "cannot run %s: its interpreter was not found; check its first "
				    "line, and its line ends",
				    program);
	if (!is_here && is_event_name(program))
		return error_create(ERROR_COMMAND_NOT_FOUND,
				    "cannot run '%s': it is an event, not a command; a group needs "
				    "quotes, as in -e '{a,b}', or the shell takes it apart",
				    program);
	return error_create(ERROR_COMMAND_NOT_FOUND, "cannot run '%s': command not found; %s",
			    program,
			    is_here		   ? "put ./ before a program in this folder"
			    : strchr(program, ' ') ? "give its words separately, or use sh -c"
						   : "check its spelling and PATH");
}
