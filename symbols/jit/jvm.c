#include "symbols/jit/jvm.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum {
	NAME_BYTES = 32,
	LOOK_MS = 2,
	/* jcmd gives up after about as long, and removes its trigger. */
	STALE_TRIGGER_S = 15,
};

/* The protocol's version, an operation, and its three arguments. */
static const char REQUEST[] = "1\0jcmd\0Compiler.perfmap\0\0";
static const char NO_ANSWER[] = "it did not answer in time";

struct file_name {
	char text[NAME_BYTES];
};

/* The JVM takes SIGQUIT for a call to open its socket only if this file is there. */
static struct file_name trigger_name(const struct jit_writer *writer)
{
	struct file_name name;
	snprintf(name.text, sizeof(name.text), ".attach_pid%d", writer->inner_pid);
	return name;
}

static struct file_name socket_name(const struct jit_writer *writer)
{
	struct file_name name;
	snprintf(name.text, sizeof(name.text), ".java_pid%d", writer->inner_pid);
	return name;
}

static bool has_thread(int32_t pid, const char *name)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	DIR *tasks = CHECK_MEMORY(opendir(folder));
	bool found = false;
	for (struct dirent *task; tasks && !found && (task = readdir(tasks));) {
		AUTO_FREE char *comm = read_text_file("%s/%s/comm", folder, task->d_name);
		found = comm && !strcmp(comm, name);
	}
	if (tasks)
		closedir(tasks);
	return found;
}

static const char *field_of(const char *status, const char *heading)
{
	const char *line = strstr(status, heading);
	return line ? line + strlen(heading) : "";
}

/* A program that embeds a JVM may have its own use for SIGQUIT, as PostgreSQL has. */
static bool runs_the_launcher(int32_t pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char program[PATH_MAX] = "";
	char *bin = readlink(link, program, sizeof(program) - 1) > 0 ? strrchr(program, '/') : NULL;
	if (!bin || bin - program < 4 || memcmp(bin - 4, "/bin", 4) != 0)
		return false;
	AUTO_FREE char *library =
		xasprintf(" %.*s/lib/libjli.so", (int)(bin - 4 - program), program);
	AUTO_FREE char *maps = read_text_file("/proc/%d/maps", pid);
	return maps && strstr(maps, library);
}

/* Its statistics say so, whichever way the flag came. Without them all flags must be in sight. */
static const char *objection_by_flags(const struct jit_writer *writer)
{
	static const char disabled[] = "it was started with -XX:+DisableAttachMechanism";
	AUTO_FREE char *capabilities = jit_writer_statistic(writer, "sun.rt.jvmCapabilities");
	if (capabilities)
		return *capabilities == '1' ? NULL : disabled;
	AUTO_FREE char *flags = jit_writer_flags(writer);
	if (strstr(flags, "+DisableAttachMechanism"))
		return disabled;
	if (!*flags || strstr(flags, " @") || strstr(flags, "=@") || strstr(flags, "-XX:Flags=") ||
	    strstr(flags, "-XX:VMOptionsFile="))
		return "it keeps no statistics that say whether it may be asked";
	return NULL;
}

/* SIGQUIT ends a process that does not expect it, and makes a JVM print all its stacks. */
static const char *objection_to_signal(const struct jit_writer *writer, bool holds_tracees)
{
	int32_t pid = writer->pid;
	AUTO_FREE char *status = read_text_file("/proc/%d/status", pid);
	if (!status || !runs_the_launcher(pid))
		return "it runs within another program, which a signal might harm";
	if (*field_of(status, "\nState:\t") == 'T')
		return "it is stopped";
	long tracer = strtol(field_of(status, "\nTracerPid:"), NULL, 10);
	AUTO_FREE char *our_thread = xasprintf("/proc/self/task/%ld", tracer);
	if (tracer && (holds_tracees || access(our_thread, F_OK) != 0))
		return "it is being traced";
	const char *objection = objection_by_flags(writer);
	if (objection)
		return objection;
	/* This thread came with the command for maps, and starts after all that attaching needs. */
	if (!has_thread(pid, "Monitor Deflati"))
		return "it is still starting, or older than Java 16";
	if (!(strtoull(field_of(status, "\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1) ||
	    !has_thread(pid, "Signal Dispatch") || has_thread(pid, "Attach Listener"))
		return "its socket in /tmp is gone";
	/* It looks there first, and a trigger of another user's would hide ours. */
	AUTO_FREE char *nearer = xasprintf("/proc/%d/cwd/%s", pid, trigger_name(writer).text);
	struct stat file;
	if (stat(nearer, &file) == 0 && file.st_uid != writer->user)
		return "another user is attaching to it";
	return NULL;
}

static void remove_trigger(struct jvm_asker *asker, const struct jit_writer *writer)
{
	AUTO_CLOSE int folder = asker->has_trigger ? jit_writer_open_folder(writer) : -1;
	if (folder >= 0)
		unlinkat(folder, trigger_name(writer).text, 0);
	asker->has_trigger = false;
}

static const char *make_trigger(struct jvm_asker *asker, const struct jit_writer *writer,
				int folder)
{
	struct file_name name = trigger_name(writer);
	struct stat old;
	if (fstatat(folder, name.text, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (old.st_uid != writer->user || old.st_mtime + STALE_TRIGGER_S > time(NULL) ||
	     unlinkat(folder, name.text, 0) != 0))
		return "another program is attaching to it";
	asker->has_trigger = jit_writer_create(writer, folder, name.text);
	return asker->has_trigger ? NULL : "its /tmp cannot be written";
}

static const char *wake(struct jvm_asker *asker, struct jit_writer *writer, int folder,
			bool holds_tracees)
{
	/* A signal through this descriptor cannot reach a later process with the same id. */
	AUTO_FREE char *path = xasprintf("/proc/%d", writer->pid);
	AUTO_CLOSE int process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const char *obstacle =
		objection_to_signal(writer, holds_tracees) ?: make_trigger(asker, writer, folder);
	if (obstacle)
		return obstacle;
	if (jit_writer_is_gone(writer) ||
	    syscall(SYS_pidfd_send_signal, process, SIGQUIT, NULL, 0) != 0) {
		remove_trigger(asker, writer);
		return "it cannot be signalled";
	}
	asker->listens_for_us = true;
	asker->stage = JVM_WAKING;
	return NO_ANSWER;
}

/* Anyone can put a socket or a link in /tmp, so nothing is said before the peer is known. */
static const char *send_request(struct jvm_asker *asker, struct jit_writer *writer, int pinned)
{
	struct stat status;
	if (fstat(pinned, &status) != 0 || !S_ISSOCK(status.st_mode) ||
	    status.st_uid != writer->user)
		return "another file has the place of its socket in /tmp";
	struct sockaddr_un address = { AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", pinned);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct ucred peer;
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) != 0 ||
	    peer.pid != writer->pid)
		return "it does not listen on its socket in /tmp";
	/* A JVM that cannot write its map says so in its own output. */
	if (!jit_writer_reserve_map(writer))
		return "it could not write its map in /tmp";
	if (send(fd, REQUEST, sizeof(REQUEST), MSG_NOSIGNAL) != sizeof(REQUEST))
		return "it hung up; record as its user and group";
	asker->socket = take_fd(&fd);
	asker->stage = JVM_WRITING;
	asker->status = 0;
	return NO_ANSWER;
}

static int pin_socket(const struct jit_writer *writer, int folder)
{
	return openat(folder, socket_name(writer).text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

void jvm_ask(struct jvm_asker *asker, struct jit_writer *writer, bool holds_tracees)
{
	if (asker->stage != JVM_IDLE || jit_writer_is_gone(writer) || !proc_has_our_pids())
		return;
	AUTO_CLOSE int folder = jit_writer_open_folder(writer);
	AUTO_CLOSE int pinned = pin_socket(writer, folder);
	jit_writer_update(writer);
	if (geteuid() && geteuid() != writer->user)
		asker->obstacle = "it is another user's";
	else if (!jit_writer_has_folder(writer, folder))
		asker->obstacle = "its /tmp is out of reach";
	else
		asker->obstacle = pinned >= 0 ? send_request(asker, writer, pinned)
					      : wake(asker, writer, folder, holds_tracees);
}

static void look_for_socket(struct jvm_asker *asker, struct jit_writer *writer)
{
	AUTO_CLOSE int folder = jit_writer_open_folder(writer);
	AUTO_CLOSE int pinned = pin_socket(writer, folder);
	if (pinned < 0 && !jit_writer_is_gone(writer))
		return;
	remove_trigger(asker, writer);
	asker->stage = JVM_IDLE;
	if (pinned >= 0)
		asker->obstacle = send_request(asker, writer, pinned);
}

/* It is a status in decimal and some text, and it ends when the map is whole. */
static void read_answer(struct jvm_asker *asker, const struct jit_writer *writer)
{
	char text[256];
	ssize_t size = recv(asker->socket, text, sizeof(text), 0);
	if (size > 0 && !asker->status) {
		asker->status = *text;
		size = recv(asker->socket, text, sizeof(text), 0);
	}
	if (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)))
		return;
	close(asker->socket);
	asker->stage = asker->status == '0' ? JVM_IDLE : JVM_UNWILLING;
	asker->obstacle = asker->status == '0'	       ? NULL
			  : asker->status	       ? "it is older than Java 16"
			  : jit_writer_is_gone(writer) ? "it ended meanwhile"
						       : "it hung up; record as its user and group";
}

void jvm_await(struct jvm_asker *asker, struct jit_writer *writer, uint64_t until_ns)
{
	for (;; poll(NULL, 0, LOOK_MS)) {
		if (asker->stage == JVM_WAKING)
			look_for_socket(asker, writer);
		if (asker->stage == JVM_WRITING)
			read_answer(asker, writer);
		if (!jvm_is_asked(asker) || monotonic_ns() >= until_ns)
			return;
	}
}

void jvm_asker_deinit(struct jvm_asker *asker, struct jit_writer *writer)
{
	if (asker->stage == JVM_WRITING)
		close(asker->socket);
	if (!asker->listens_for_us || !jit_writer_is_gone(writer))
		return;
	remove_trigger(asker, writer);
	/* A JVM that was killed leaves its socket. */
	AUTO_CLOSE int folder = jit_writer_open_folder(writer);
	struct stat status;
	if (fstatat(folder, socket_name(writer).text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISSOCK(status.st_mode) && status.st_uid == writer->user)
		unlinkat(folder, socket_name(writer).text, 0);
}
