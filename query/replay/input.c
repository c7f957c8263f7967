#include "base/files.h"
#include "query/perfdata/file.h"
#include "query/perfdata/folder.h"
#include "query/perfdata/import.h"
#include "query/replay/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	PIECE_BYTES = 64 * 1024,
};

/* So that a stream of something else is refused at once, and does not fill the disk. */
static struct error *check_header(int copy)
{
	uint8_t header[FILE_HEADER_BYTES];
	if (!read_all_at(copy, header, sizeof(header), 0))
		return error_from_errno(errno, "cannot read its temporary copy");
	bool damaged;
	return is_perf_magic(header) ? NULL : file_header_check(header, sizeof(header), &damaged);
}

static struct error *keep_piece(int copy, const void *bytes, size_t size)
{
	return write_all(copy, bytes, size)
		       ? NULL
		       : error_append(error_from_errno(errno, "cannot keep a temporary copy"),
				      "; set TMPDIR to a folder with more room");
}

struct error *spool_stream(int source, int *fd, int *live_fd)
{
	AUTO_CLOSE int copy = -1;
	TRY(open_scratch_file(&copy));
	AUTO_VECTOR byte_vector start = { 0 };
	bool is_live = read_live_start(source, &start) && live_fd;
	TRY(keep_piece(copy, start.items, start.count));
	if (start.count >= FILE_HEADER_BYTES)
		TRY(check_header(copy));
	if (is_live)
		*live_fd = fcntl(source, F_DUPFD_CLOEXEC, 0);
	AUTO_FREE char *piece = xmalloc(PIECE_BYTES);
	for (ssize_t got; !is_live && (got = read(source, piece, PIECE_BYTES)) != 0;) {
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_from_errno(errno, "cannot read");
		TRY(keep_piece(copy, piece, (size_t)got));
	}
	*fd = take_fd(&copy);
	return NULL;
}

static const char *advice_for(const char *path, int os_error)
{
	if (os_error == ENOENT && !strcmp(path, "leadsamp.data") && !access("perf.data", F_OK))
		return "; to read perf's file, add -i perf.data";
	if (os_error == ENOENT)
		return "; name a recording, or make one with 'leadsamp record -- COMMAND'";
	if (os_error == EACCES)
		return "; a recording is private to the user who made it, so read it as that user "
		       "or change its owner";
	return "";
}

/* Of a device or a file of the kernel, the descriptor serves only to tell that it is one. */
static int open_unless_device(const char *path)
{
	AUTO_CLOSE int pinned = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (pinned < 0 || fstat(pinned, &status) < 0)
		return -1;
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode) || is_kernel_interface(pinned))
		return take_fd(&pinned);
	/* Reading a recording must not depend on /proc. */
	int fd = open_pinned(pinned, O_RDONLY);
	return fd < 0 && errno == ENOENT ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : fd;
}

static struct error *open_seekable(const char *path, int *fd, int *live_fd)
{
	AUTO_CLOSE int source = strcmp(path, "-") ? open_unless_device(path)
						  : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	if (source < 0 || fstat(source, &status) < 0) {
		int os_error = errno;
		return error_append(error_from_errno(os_error, "cannot open"), "%s",
				    advice_for(path, os_error));
	}
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
		return spool_stream(source, fd, live_fd);
	if (S_ISDIR(status.st_mode) && (*fd = perf_folder_open_main(path)) >= 0)
		return NULL;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(source))
		return error_failure("this is a %s, not a recording; name a file that 'leadsamp "
				     "record' wrote",
				     S_ISDIR(status.st_mode)   ? "folder"
				     : S_ISREG(status.st_mode) ? "file of the kernel"
							       : "terminal or device");
	*fd = take_fd(&source);
	return NULL;
}

struct error *open_input(const char *path, int *fd, int *live_fd, struct perf_file **counts)
{
	AUTO_CLOSE int source = -1;
	TRY(open_seekable(path, &source, live_fd));
	uint8_t magic[PERF_MAGIC_BYTES];
	if (!read_all_at(source, magic, sizeof(magic), 0) || !is_perf_magic(magic)) {
		*fd = take_fd(&source);
		return NULL;
	}
	AUTO_DESTROY(perf_file) *file = NULL;
	TRY(perf_file_create(take_fd(&source), &file));
	TRY(perf_folder_add_parts(file, path));
	if (file->counts_only && counts) {
		*counts = TAKE(file);
		return NULL;
	}
	AUTO_CLOSE int imported = -1;
	TRY(open_scratch_file(&imported));
	struct error *error = import_perf_data(file, imported);
	if (error && error->os_error == ENOSPC)
		return error_append(error, "; set TMPDIR to a folder with more room");
	TRY(error);
	*fd = take_fd(&imported);
	return NULL;
}
