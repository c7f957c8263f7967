#include "symbols/jit/writer.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

enum {
	START_TIME_FIELD = 22, /* of /proc/PID/stat */
	ARGUMENT_BYTES_MAX = 1 << 18,
	MAP_BYTES_MAX = 1 << 28,
};

/* A file's times are as coarse as the kernel's tick. */
static const uint64_t FILE_TIME_SLACK_NS = 20 * NS_PER_MS;

#define NODE_FLAGS "--perf-basic-prof"
#define JVM_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define PYTHON_FLAGS "-X perf"

static const char *const HINTS[] = {
	[RUNTIME_UNKNOWN] = "have the runtime write one, as node does with " NODE_FLAGS
			    ", java with " JVM_FLAGS " and python3 with " PYTHON_FLAGS,
	[RUNTIME_NODE] = "run node with " NODE_FLAGS,
	[RUNTIME_JVM] = "run java with " JVM_FLAGS
			", or run 'jcmd PID Compiler.perfmap' before the recording ends",
	[RUNTIME_PYTHON] = "run Python 3.12 or later with " PYTHON_FLAGS,
};

static uint64_t read_start_ticks(int32_t pid)
{
	AUTO_FREE char *text = read_text_file("/proc/%d/stat", pid);
	const char *at = text ? strrchr(text, ')') : NULL;
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

/* The last number on that line of /proc/PID/status. */
static long last_number(const char *status, const char *heading, long otherwise)
{
	const char *line = status ? strstr(status, heading) : NULL;
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
	return tab ? strtol(tab, NULL, 10) : otherwise;
}

static void read_ids(struct jit_writer *writer)
{
	AUTO_FREE char *status = read_text_file("/proc/%d/status", writer->pid);
	if (read_start_ticks(writer->pid) != writer->start_ticks)
		return;
	writer->inner_pid = (int32_t)last_number(status, "\nNSpid:", writer->inner_pid);
	writer->user = (uid_t)last_number(status, "\nUid:", writer->user);
}

/* A container's /tmp goes with its last process, just when the JVM has written its map. */
static int hold_foreign_folder(int32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root/tmp", pid);
	AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat theirs, ours;
	if (fstat(folder, &theirs) == 0 && stat("/tmp", &ours) == 0 &&
	    theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino)
		return -1;
	return take_fd(&folder);
}

static bool mentions(int32_t pid, const char *file, const char *word)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, file);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *text = xmalloc(ARGUMENT_BYTES_MAX);
	ssize_t size = read(fd, text, ARGUMENT_BYTES_MAX);
	return size > 0 && memmem(text, (size_t)size, word, strlen(word));
}

static void recognise_runtime(struct jit_writer *writer)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", writer->pid);
	char path[PATH_MAX] = "";
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return;
	char *rest = path + (file_name(path) - path);
	const char *name = strsep(&rest, " "); /* "(deleted)" may follow */
	if (!strcmp(name, "node") || !strcmp(name, "nodejs")) {
		writer->runtime = RUNTIME_NODE;
		writer->keeps_frame_pointers = true;
	} else if (!strcmp(name, "java")) {
		writer->runtime = RUNTIME_JVM;
		const char *flag = "-XX:+PreserveFramePointer";
		writer->keeps_frame_pointers = mentions(writer->pid, "cmdline", flag) ||
					       mentions(writer->pid, "environ", flag);
	} else if (starts_with(name, "python")) {
		writer->runtime = RUNTIME_PYTHON;
	}
}

void jit_writer_init(struct jit_writer *writer, int32_t pid, uint64_t seen_ns)
{
	*writer = (struct jit_writer){ pid, pid, geteuid(), .folder = -1 };
	if (!seen_ns)
		return;
	writer->start_ticks = read_start_ticks(pid);
	uint64_t start_ns = writer->start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	uint64_t age_ns = writer->start_ticks ? subtract_or_zero(clock_ns(CLOCK_BOOTTIME), start_ns)
					      : subtract_or_zero(monotonic_ns(), seen_ns);
	writer->began_unix_ns =
		subtract_or_zero(clock_ns(CLOCK_REALTIME), age_ns + FILE_TIME_SLACK_NS);
	if (!writer->start_ticks)
		return;
	read_ids(writer);
	writer->folder = hold_foreign_folder(pid);
	recognise_runtime(writer);
}

void jit_writer_deinit(struct jit_writer *writer)
{
	close_indirect(&writer->folder);
}

static bool is_trusted(struct jit_writer *writer, uid_t owner)
{
	if (!owner || owner == geteuid())
		return true;
	/* A server may give up root after it has begun to generate code. */
	if (owner != writer->user && writer->start_ticks)
		read_ids(writer);
	return owner == writer->user;
}

/* Anyone can put a file in /tmp, or a link to one that only the recorder may read. */
static const char *objection_to(struct jit_writer *writer, const struct stat *status)
{
	if (writer->ran_elsewhere)
		return "the recording is from another machine; read it there";
	if (!is_trusted(writer, status->st_uid))
		return "it belongs to another user; remove it, and record again";
	if (status->st_nlink > 1)
		return "it is a hard link; remove it, and record again";
	if (timespec_to_ns(status->st_mtim) < writer->began_unix_ns)
		return "it is older than the process; have the runtime write a new one";
	if (writer->ended_unix_ns && timespec_to_ns(status->st_mtim) > writer->ended_unix_ns)
		return "it was written after the process ended; if it is that process's, date it "
		       "back with 'touch -r RECORDING MAP'";
	if (status->st_size > MAP_BYTES_MAX)
		return "it is over the limit of 256 MiB; have the runtime list less, as node does "
		       "with --perf-basic-prof-only-functions";
	return NULL;
}

int jit_writer_open_map(struct jit_writer *writer, struct stat *status, char **problem)
{
	AUTO_FREE char *name = xasprintf("/tmp/perf-%d.map", writer->inner_pid);
	AUTO_FREE char *held = xasprintf("/proc/self/fd/%d/%s", writer->folder, file_name(name));
	AUTO_CLOSE int fd = open_regular(writer->folder < 0 ? name : held, O_NOFOLLOW);
	if (fd < 0 && errno == ENOENT) {
		*problem = xasprintf("it is generated code, and there is no JIT map %s; %s", name,
				     HINTS[writer->runtime]);
		return -1;
	}
	const char *objection = fd >= 0 && fstat(fd, status) == 0 ? objection_to(writer, status)
				: errno == EINVAL
					? "it is not a regular file; remove it, and record again"
					: strerror(errno);
	if (!objection)
		return take_fd(&fd);
	*problem = xasprintf("the JIT map %s was not read: %s", name, objection);
	return -1;
}
