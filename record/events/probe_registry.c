#include "record/events/probe_registry.h"

#include "base/clock.h"
#include "base/files.h"
#include "format/trace_layout.h"
#include "record/events/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
	REMOVAL_TRIES = 500,
	REMOVAL_PAUSE_NS = 10 * NS_PER_MS,
	COMMAND_BYTES = 128,
};

static bool try_removal(int fd, const char *group, unsigned number)
{
	char command[COMMAND_BYTES];
	int length = snprintf(command, sizeof(command), "-:%s/p%u\n", group, number);
	return write(fd, command, (size_t)length) >= 0 || errno != EBUSY;
}

/* A probe is busy until the kernel has closed its events, which takes a while. */
static void remove_all(int fd, const char *group, unsigned count)
{
	const struct timespec pause = ns_to_timespec(REMOVAL_PAUSE_NS);
	for (unsigned number = 0, tries = 0; number < count; number++)
		while (!try_removal(fd, group, number) && tries++ < REMOVAL_TRIES)
			nanosleep(&pause, NULL);
}

/* It gets a byte ahead of each definition. No signal to our process group reaches it. */
static _Noreturn void run_janitor(const struct probe_registry *registry, int pipe_fd)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	int definitions_fd = fcntl(registry->definitions_fd, F_DUPFD, STDERR_FILENO + 1);
	dup2(pipe_fd, STDIN_FILENO);
	dup2(definitions_fd, STDOUT_FILENO);
	close_from(STDERR_FILENO);
	unsigned count = 0;
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
		count++;
	remove_all(STDOUT_FILENO, registry->group, count);
	_exit(0);
}

/* Those whose recorder and janitor were both killed, as with a whole container. */
static void remove_leftovers(const struct probe_registry *registry, const char *prefix)
{
	AUTO_FREE char *listed = read_text_file("/proc/self/fd/%d", registry->definitions_fd);
	for (char *at = listed; at && (at = strstr(at, prefix));) {
		char *group = at;
		long pid = strtol(at + strlen(prefix), &at, 10);
		if (!starts_with(at, "/p") ||
		    (pid != getpid() && (!kill((pid_t)pid, 0) || errno != ESRCH)))
			continue;
		*at = '\0';
		try_removal(registry->definitions_fd, group, (unsigned)strtoul(at + 2, &at, 10));
	}
}

static struct error *start(struct probe_registry *registry)
{
	/* To open it with O_TRUNC would remove everybody's probes. */
	AUTO_CLOSE int fd = open_in_tracefs("uprobe_events", O_WRONLY | O_APPEND);
	if (fd < 0 && errno == ENOENT)
		return error_failure("this kernel was built without uprobes");
	if (fd < 0) {
		struct error *error = error_failure("a probe in a program needs root");
		error->os_error = EACCES;
		return error;
	}
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno(errno, "cannot set a probe");
	AUTO_CLOSE int theirs = ends[0], ours = ends[1];
	struct stat pids = { 0 };
	stat("/proc/self/ns/pid", &pids);
	AUTO_FREE char *prefix = xasprintf(PROBE_GROUP_PREFIX "%u_", (unsigned)pids.st_ino);
	snprintf(registry->group, sizeof(registry->group), "%s%d", prefix, getpid());
	registry->definitions_fd = fd;
	remove_leftovers(registry, prefix);
	pid_t pid = fork();
	if (pid < 0)
		return error_from_errno(errno, "cannot set a probe");
	if (!pid)
		run_janitor(registry, theirs);
	registry->janitor = pid;
	registry->definitions_fd = take_fd(&fd);
	registry->janitor_fd = take_fd(&ours);
	return NULL;
}

void probe_registry_deinit(struct probe_registry *registry)
{
	if (!registry->janitor)
		return;
	remove_all(registry->definitions_fd, registry->group, registry->count);
	/* If it was killed and reaped already, its id is no longer ours to signal. */
	if (!waitpid(registry->janitor, NULL, WNOHANG) && !kill(registry->janitor, SIGKILL))
		waitpid(registry->janitor, NULL, 0);
	close(registry->janitor_fd);
	close(registry->definitions_fd);
}

/* A path in a definition cannot hold a space, so a descriptor stands for the file. */
static struct error *define_point(const struct probe_registry *registry, const char *event,
				  const struct probe_point *point)
{
	AUTO_CLOSE int file = open(point->path, O_PATH | O_CLOEXEC);
	AUTO_FREE char *semaphore =
		point->semaphore ? xasprintf("(0x%" PRIx64 ")", point->semaphore) : xstrdup("");
	AUTO_FREE char *line = xasprintf("p:%s /proc/self/fd/%d:0x%" PRIx64 "%s%s\n", event, file,
					 point->offset, semaphore, point->fetches);
	if (file < 0 || !write_all(registry->definitions_fd, line, strlen(line)))
		return error_from_errno(errno, "cannot set a probe at 0x%" PRIx64 " in %s",
					point->offset, point->path);
	return NULL;
}

struct error *probe_registry_define(struct probe_registry *registry, const struct user_probe *probe,
				    struct perf_event_attr *attr)
{
	if (probe->point_count > PROBE_POINTS_MAX)
		return error_usage("a probe has more than the limit of %d places",
				   PROBE_POINTS_MAX);
	if (!registry->janitor)
		TRY(start(registry));
	if (!write_all(registry->janitor_fd, "", 1))
		return error_from_errno(errno, "cannot set a probe");
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const char *event = arena_printf(&arena, "%s/p%u", registry->group, registry->count++);
	for (size_t i = 0; i < probe->point_count; i++)
		TRY(define_point(registry, event, &probe->points[i]));
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = tracepoint_id(tracepoint_format(&arena, event));
	return NULL;
}
