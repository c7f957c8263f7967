#include "base/files.h"

#include "base/vector.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

int open_pinned(int pinned, int flags)
{
	char link[40];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", pinned);
	return open(link, flags | O_CLOEXEC);
}

bool is_kernel_interface(int fd)
{
	struct statfs system;
	if (fstatfs(fd, &system) < 0)
		return false;
	uint32_t type = (uint32_t)system.f_type;
	return type == PROC_SUPER_MAGIC || type == SYSFS_MAGIC || type == DEBUGFS_MAGIC ||
	       type == TRACEFS_MAGIC || type == SECURITYFS_MAGIC || type == EFIVARFS_MAGIC;
}

int open_regular(const char *path, int flags)
{
	/* O_PATH pins the file without running a driver's open(). */
	AUTO_CLOSE int pinned = open(path, O_PATH | O_CLOEXEC | flags);
	struct stat status;
	if (pinned < 0 || fstat(pinned, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(pinned)) {
		errno = EINVAL;
		return -1;
	}
	return open_pinned(pinned, O_RDONLY | O_NONBLOCK);
}

/* Newer than some of the kernel headers that the project builds with. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

void close_from(int fd)
{
	syscall(SYS_close_range, fd, ~0U, 0);
}

bool is_fifo(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISFIFO(status.st_mode);
}

char *folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? xstrndup(path, (size_t)(slash - path) + 1) : xstrdup(".");
}

char *read_text_file(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *path = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	AUTO_VECTOR VECTOR(char) text = { 0 };
	for (;;) {
		vector_reserve(&text, text.count + 4096);
		ssize_t got = read(fd, text.items + text.count, text.capacity - text.count);
		if (got == 0)
			break;
		if (got > 0)
			text.count += (size_t)got;
		else if (errno != EINTR)
			return NULL;
	}
	while (text.count && isspace((unsigned char)*vector_last(&text)))
		text.count--;
	vector_push(&text, '\0');
	return TAKE(text.items);
}

bool write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool read_all_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
		if (got == 0)
			errno = ENODATA;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

struct error *open_scratch_file(int *fd)
{
	const char *folder = getenv("TMPDIR");
	if (!folder || !*folder)
		folder = "/tmp";
	AUTO_FREE char *path = xasprintf("%s/leadsamp.XXXXXX", folder);
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return error_append(
			error_from_errno(errno, "cannot create a temporary file in %s", folder),
			"; set TMPDIR to a folder that you can write to");
	unlink(path);
	return NULL;
}

/* Links such as /dev/stdout and /dev/fd/3 are the system's. /proc/1/root/tmp/x is anyone's. */
static bool is_system_path(const char *path)
{
	AUTO_FREE char *folder = folder_of(path);
	struct statfs system;
	return !strcmp(folder, "/dev/") ||
	       (!statfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC);
}

static bool is_filled_regular(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size;
}

struct error *refuse_recording(int fd, const char *name)
{
	/* Both formats go on with a small number, and its zeros tell them from text. */
	static const char *const magics[] = { RECORDING_MAGIC, PERF_DATA_MAGIC,
					      PERF_DATA_MAGIC_SWAPPED };
	char start[12];
	AUTO_CLOSE int reader = is_filled_regular(fd) ? open_pinned(fd, O_RDONLY) : -1;
	if (reader < 0 || !read_all_at(reader, start, sizeof(start), 0) || start[sizeof(start) - 1])
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (starts_with(start, magics[i]))
			return error_usage("%s is a recording, which this would overwrite; name "
					   "another file, or remove that one first",
					   name);
	return NULL;
}

struct error *open_result_file(const char *path, mode_t mode, int *result)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
	AUTO_CLOSE int fd = open(path, flags | (is_system_path(path) ? 0 : O_NOFOLLOW), mode);
	if (fd < 0 && errno == ELOOP)
		return error_failure(
			"%s is a symbolic link, which leadsamp does not write through; "
			"give -o the file itself",
			path);
	if (fd < 0)
		return error_append(error_from_errno(errno, "cannot write to %s", path),
				    "; choose another place with -o");
	TRY(refuse_recording(fd, path));
	*result = take_fd(&fd);
	return NULL;
}

struct error *create_file(const char *path, mode_t mode, int *result)
{
	AUTO_CLOSE int fd = -1;
	TRY(open_result_file(path, mode, &fd));
	if (is_filled_regular(fd) && ftruncate(fd, 0) < 0)
		return error_from_errno(errno, "cannot write to %s", path);
	narrow_mode(fd, mode);
	*result = take_fd(&fd);
	return NULL;
}

void narrow_mode(int fd, mode_t mode)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size)
		return;
	mode_t excess = status.st_mode & ~mode & MODE_FOR_ALL;
	/* It fails only for another user's file, or where the file system has no modes. */
	if (excess)
		fchmod(fd, status.st_mode & ~excess & ~(mode_t)S_IFMT);
}

mode_t mode_of_derived_file(const char *source)
{
	const mode_t own = S_IRUSR | S_IWUSR;
	struct stat status;
	if (strcmp(source, "-") ? stat(source, &status) : fstat(STDIN_FILENO, &status))
		return own;
	if (status.st_mode & S_IROTH)
		return MODE_FOR_ALL;
	bool is_for_our_group = status.st_mode & S_IRGRP && status.st_gid == getegid();
	return is_for_our_group ? own | S_IRGRP | S_IWGRP : own;
}

bool proc_has_our_pids(void)
{
	char target[16] = "";
	return readlink("/proc/self", target, sizeof(target) - 1) > 0 &&
	       strtol(target, NULL, 10) == getpid();
}
