#include "symbols/jit/writer.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

enum {
	/* Of /proc/PID/stat. */
	PARENT_FIELD = 4,
	FLAGS_FIELD = 9,
	START_TIME_FIELD = 22,
	STACK_FIELD = 28,
	FORKED_WITHOUT_EXEC = 0x40,

	ARGUMENT_BYTES_MAX = 1 << 18,
	STATISTIC_PADDING_MAX = 8,
	STATISTIC_BYTES_MAX = 1023,
	MAP_BYTES_MAX = 1 << 28,
};

/* A file's times are as coarse as the kernel's tick. */
static const uint64_t FILE_TIME_SLACK_NS = 20 * NS_PER_MS;

static const uint64_t JVM_START_NS_MAX = 10 * NS_PER_S, JVM_START_POLL_NS = 5 * NS_PER_MS;

static uint64_t read_stat_field(int32_t pid, int wanted)
{
	AUTO_FREE char *text = read_text_file("/proc/%d/stat", pid);
	const char *at = text ? strrchr(text, ')') : NULL;
	for (int field = 2; at && field < wanted; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

static uint64_t read_start_ticks(int32_t pid)
{
	return read_stat_field(pid, START_TIME_FIELD);
}

/* A process that adopted it has its stack elsewhere. */
int32_t jit_writer_original(const struct jit_writer *writer)
{
	if (!writer->start_ticks ||
	    !(read_stat_field(writer->pid, FLAGS_FIELD) & FORKED_WITHOUT_EXEC))
		return 0;
	int32_t parent = (int32_t)read_stat_field(writer->pid, PARENT_FIELD);
	uint64_t stack = read_stat_field(writer->pid, STACK_FIELD);
	return stack && stack == read_stat_field(parent, STACK_FIELD) ? parent : 0;
}

/* The last number on that line of /proc/PID/status. */
static long last_number(const char *status, const char *heading, long otherwise)
{
	const char *line = status ? strstr(status, heading) : NULL;
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
	return tab ? strtol(tab, NULL, 10) : otherwise;
}

void jit_writer_update(struct jit_writer *writer)
{
	AUTO_FREE char *status = read_text_file("/proc/%d/status", writer->pid);
	if (read_start_ticks(writer->pid) != writer->start_ticks)
		return;
	writer->inner_pid = (int32_t)last_number(status, "\nNSpid:", writer->inner_pid);
	writer->user = (uid_t)last_number(status, "\nUid:", writer->user);
}

bool jit_writer_is_gone(const struct jit_writer *writer)
{
	AUTO_FREE char *status = read_text_file("/proc/%d/status", writer->pid);
	return !status || !writer->start_ticks ||
	       read_start_ticks(writer->pid) != writer->start_ticks ||
	       (strstr(status, "\nState:\tZ") && last_number(status, "\nThreads:", 1) <= 1);
}

static int open_its_folder(int32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root/tmp", pid);
	return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* An empty path stands for the descriptor itself. */
static bool is_same_file(int fd, const char *path, int other_fd, const char *other_path)
{
	struct stat one, other;
	return fstatat(fd, path, &one, AT_EMPTY_PATH) == 0 &&
	       fstatat(other_fd, other_path, &other, AT_EMPTY_PATH) == 0 &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* A container's /tmp goes with its last process, just when the JVM has written its map. */
static int hold_foreign_folder(int32_t pid)
{
	AUTO_CLOSE int folder = open_its_folder(pid);
	return is_same_file(folder, "", AT_FDCWD, "/tmp") ? -1 : take_fd(&folder);
}

/* Its start, with a NUL after it. */
static char *read_start(int fd, size_t *size)
{
	char *bytes = xmalloc(ARGUMENT_BYTES_MAX + 1);
	ssize_t got = pread(fd, bytes, ARGUMENT_BYTES_MAX, 0);
	*size = got > 0 ? (size_t)got : 0;
	bytes[*size] = '\0';
	return bytes;
}

/* Adds those of the file's texts that begin so. */
static void add_texts(byte_vector *all, int32_t pid, const char *file, const char *beginning)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, file);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size;
	AUTO_FREE char *texts = read_start(fd, &size);
	for (const char *text = texts; text < texts + size; text += strlen(text) + 1)
		if (starts_with(text, beginning)) {
			vector_push(all, ' ');
			vector_append(all, text, strlen(text));
		}
}

char *jit_writer_flags(const struct jit_writer *writer)
{
	byte_vector all = { 0 };
	bool is_jvm = writer->runtime == RUNTIME_JVM;
	add_texts(&all, writer->pid, "environ", is_jvm ? "JAVA_TOOL_OPTIONS=" : "NODE_OPTIONS=");
	if (is_jvm)
		add_texts(&all, writer->pid, "environ", "JDK_JAVA_OPTIONS=");
	add_texts(&all, writer->pid, "cmdline", "");
	if (is_jvm)
		add_texts(&all, writer->pid, "environ", "_JAVA_OPTIONS=");
	vector_push(&all, '\0');
	return (char *)all.items;
}

/* The file that jstat reads. It has the flags that came from a file or through JNI, too. */
static int open_jvm_statistics(int32_t pid)
{
	AUTO_FREE char *maps = read_text_file("/proc/%d/maps", pid);
	char *name = maps ? strstr(maps, "/tmp/hsperfdata_") : NULL;
	if (!name)
		return -1;
	AUTO_FREE char *path = xasprintf("/proc/%d/root%s", pid, strsep(&name, "\n"));
	return open_regular(path, O_NOFOLLOW);
}

/* A value follows its name after a little padding, and ends at a NUL. */
char *jit_writer_statistic(const struct jit_writer *writer, const char *name)
{
	AUTO_CLOSE int fd = open_jvm_statistics(writer->pid);
	size_t size;
	AUTO_FREE char *bytes = read_start(fd, &size);
	const char *value = memmem(bytes, size, name, strlen(name) + 1);
	if (!value)
		return NULL;
	value += strlen(name);
	for (int left = STATISTIC_PADDING_MAX; left && !*value && value < bytes + size; left--)
		value++;
	return xstrdup(value);
}

/* Its sign where it stands last, or else 0. */
static char sign_of_flag(const char *flags, const char *name)
{
	char sign = 0;
	for (const char *at = flags; at && (at = strstr(at, name)); at++)
		if (at > flags && (at[-1] == '+' || at[-1] == '-'))
			sign = at[-1];
	return sign;
}

bool jit_writer_learn_flags(struct jit_writer *writer, uint64_t now_ns)
{
	static const char flag[] = "PreserveFramePointer";
	if (now_ns < writer->ask_again_ns)
		return writer->ask_again_ns == UINT64_MAX;
	AUTO_CLOSE int fd = open_jvm_statistics(writer->pid);
	AUTO_FREE char *command = jit_writer_statistic(writer, "sun.rt.javaCommand");
	bool is_known = fd < 0 || command ||
			clock_ns(CLOCK_REALTIME) > writer->began_unix_ns + JVM_START_NS_MAX;
	AUTO_FREE char *given = jit_writer_flags(writer);
	AUTO_FREE char *taken = jit_writer_statistic(writer, "java.rt.vmArgs");
	AUTO_FREE char *filed = jit_writer_statistic(writer, "java.rt.vmFlags");
	/* The statistics have every flag in its order, unless they had to cut the list short. */
	char sign = sign_of_flag(taken, flag), given_sign = sign_of_flag(given, flag);
	if (!sign || (given_sign && strlen(taken) >= STATISTIC_BYTES_MAX))
		sign = given_sign;
	writer->keeps_frame_pointers = (sign ?: sign_of_flag(filed, flag)) == '+';
	writer->ask_again_ns = is_known ? UINT64_MAX : monotonic_ns() + JVM_START_POLL_NS;
	return is_known;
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
	jit_writer_update(writer);
	writer->folder = hold_foreign_folder(pid);
}

void jit_writer_deinit(struct jit_writer *writer)
{
	close_indirect(&writer->folder);
}

static bool is_trusted(struct jit_writer *writer, uid_t owner)
{
	if (!owner || owner == geteuid())
		return true;
	if (owner != writer->user && writer->start_ticks)
		jit_writer_update(writer);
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
	return NULL;
}

static const char *objection_to_opened(struct jit_writer *writer, int fd, struct stat *status)
{
	if (fd >= 0 && fstat(fd, status) == 0)
		return objection_to(writer, status);
	return errno == EINVAL ? "it is not a regular file; remove it, and record again"
			       : strerror(errno);
}

int jit_writer_open_dump(struct jit_writer *writer, const struct mapping *mapping, char **problem)
{
	AUTO_FREE char *inside = xasprintf("/proc/%d/root%s", writer->pid, mapping->path);
	AUTO_CLOSE int fd = writer->start_ticks ? open_regular(inside, O_NOFOLLOW) : -1;
	if (fd < 0)
		fd = open_regular(mapping->path, O_NOFOLLOW);
	struct stat status = { 0 };
	const char *objection = objection_to_opened(writer, fd, &status);
	if (!objection && status.st_ino != mapping->inode)
		objection = "another file has taken its place";
	if (!objection)
		return take_fd(&fd);
	*problem = xasprintf("the JIT dump %s was not read: %s", mapping->path, objection);
	return -1;
}

int jit_writer_open_map(struct jit_writer *writer, struct stat *status, char **problem)
{
	AUTO_FREE char *name = xasprintf("/tmp/perf-%d.map", writer->inner_pid);
	AUTO_FREE char *held = xasprintf("/proc/self/fd/%d/%s", writer->folder, file_name(name));
	AUTO_CLOSE int fd = open_regular(writer->folder < 0 ? name : held, O_NOFOLLOW);
	if (fd < 0 && errno == ENOENT) {
		*problem = xasprintf("it is generated code, and there is no JIT map %s; %s", name,
				     runtime_hint(writer->runtime));
		return -1;
	}
	const char *objection = objection_to_opened(writer, fd, status);
	if (!objection && status->st_size > MAP_BYTES_MAX)
		objection = "it is over the limit of 256 MiB; have the runtime list less, as node "
			    "does with --perf-basic-prof-only-functions";
	if (!objection)
		return take_fd(&fd);
	*problem = xasprintf("the JIT map %s was not read: %s", name, objection);
	return -1;
}

int jit_writer_open_folder(const struct jit_writer *writer)
{
	return writer->folder >= 0 ? fcntl(writer->folder, F_DUPFD_CLOEXEC, 0)
				   : open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool jit_writer_has_folder(const struct jit_writer *writer, int folder)
{
	/* Where /tmp is a link, it leads to the same place only from the same root. */
	AUTO_CLOSE int its = open_its_folder(writer->pid);
	AUTO_FREE char *root = xasprintf("/proc/%d/root", writer->pid);
	AUTO_FREE char *mounts = xasprintf("/proc/%d/ns/mnt", writer->pid);
	if (its < 0)
		return writer->folder < 0 && is_same_file(AT_FDCWD, root, AT_FDCWD, "/") &&
		       is_same_file(AT_FDCWD, mounts, AT_FDCWD, "/proc/self/ns/mnt");
	return is_same_file(its, "", folder, "");
}

bool jit_writer_create(const struct jit_writer *writer, int folder, const char *name)
{
	/* node aborts if it cannot open its map, so the file gets its name only when it is ready.
	 */
	AUTO_FREE char *draft = xasprintf(".leadsamp-%d-%" PRIx64, getpid(), monotonic_ns());
	AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (fd < 0)
		return false;
	bool is_made = fchmod(fd, S_IRUSR | S_IWUSR) == 0 &&
		       fchown(fd, writer->user, (gid_t)-1) == 0 &&
		       linkat(folder, draft, folder, name, 0) == 0;
	unlinkat(folder, draft, 0);
	return is_made;
}

bool jit_writer_reserve_map(struct jit_writer *writer)
{
	AUTO_FREE char *name = xasprintf("perf-%d.map", writer->inner_pid);
	AUTO_CLOSE int folder = jit_writer_open_folder(writer);
	if (!jit_writer_has_folder(writer, folder))
		return false;
	if (jit_writer_create(writer, folder, name))
		return writer->made_map = true;
	AUTO_FREE char *held = xasprintf("/proc/self/fd/%d/%s", folder, name);
	AUTO_CLOSE int fd = open_regular(held, O_NOFOLLOW);
	struct stat status;
	if (fstat(fd, &status) != 0 || status.st_uid != writer->user || status.st_nlink > 1 ||
	    !(status.st_mode & S_IWUSR))
		return false;
	writer->made_map |= timespec_to_ns(status.st_mtim) < writer->began_unix_ns;
	return !writer->made_map || fchmod(fd, S_IRUSR | S_IWUSR) == 0;
}

void jit_writer_remove_map(struct jit_writer *writer)
{
	AUTO_FREE char *name = xasprintf("perf-%d.map", writer->inner_pid);
	AUTO_CLOSE int folder = jit_writer_open_folder(writer);
	struct stat status;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
	    !objection_to(writer, &status))
		unlinkat(folder, name, 0);
}
