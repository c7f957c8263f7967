#include "base/files.h"
#include "replay/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static struct error *spool(int source, int *fd)
{
	AUTO_CLOSE int copy = -1;
	TRY(open_scratch_file(&copy));
	enum {
		PIECE_BYTES = 64 * 1024
	};
	AUTO_FREE char *piece = xmalloc(PIECE_BYTES);
	for (ssize_t got; (got = read(source, piece, PIECE_BYTES)) != 0;) {
		if (got < 0 && errno != EINTR)
			return error_from_errno(errno, "cannot read");
		if (got > 0 && !write_all(copy, piece, (size_t)got))
			return error_append(error_from_errno(errno, "cannot keep a temporary copy"),
					    "; set TMPDIR to a folder with more room");
	}
	*fd = take_fd(&copy);
	return NULL;
}

static const char *advice_for(int os_error)
{
	if (os_error == ENOENT)
		return "; name a recording, or make one with 'leadsamp record -- COMMAND'";
	if (os_error == EACCES)
		return "; a recording is private to the user who made it, so read it as that user "
		       "or change its owner";
	return "";
}

struct error *open_input(const char *path, int *fd)
{
	AUTO_CLOSE int source = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
						  : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	if (source < 0 || fstat(source, &status) < 0) {
		int os_error = errno;
		return error_append(error_from_errno(os_error, "cannot open"), "%s",
				    advice_for(os_error));
	}
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
		return spool(source, fd);
	if (!S_ISREG(status.st_mode))
		return error_failure("this is a %s, not a recording; name a file that 'leadsamp "
				     "record' wrote",
				     S_ISDIR(status.st_mode) ? "folder" : "terminal or device");
	*fd = take_fd(&source);
	return NULL;
}
