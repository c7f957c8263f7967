#include "record/recorder/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/output.h"

#define DEFAULT_NAME "leadsamp.data"

enum {
	COPY_BYTES = 1 << 30,
	RECORDING_MODE = 0600,
};

static struct error *expand_variable(const char **at, struct output *path)
{
	const char *end = strchr(*at, '}');
	if ((*at)[1] != '{' || !end)
		return error_usage("-o: %%q needs a variable in braces, as in %%q{RANK}");
	AUTO_FREE char *name = xstrndup(*at + 2, (size_t)(end - *at - 2));
	const char *value = getenv(name);
	if (!value)
		return error_usage("-o: the environment variable %s is not set", name);
	output_string(path, value);
	*at = end;
	return NULL;
}

static struct error *expand(const char *pattern, char **result)
{
	CLEANUP(output_deinit) struct output path;
	output_init(&path, OUTPUT_TO_MEMORY, NULL);
	struct utsname system;
	uname(&system);
	for (const char *at = pattern; *at; at++) {
		if (*at != '%' || !at[1] || !strchr("hpq%", at[1]))
			output_char(&path, *at);
		else if (*++at == 'h')
			output_string(&path, system.nodename);
		else if (*at == 'p')
			output_printf(&path, "%d", getpid());
		else if (*at == 'q')
			TRY(expand_variable(&at, &path));
		else
			output_char(&path, '%');
	}
	*result = xstrdup(output_text(&path));
	return NULL;
}

static struct error *cannot_write(int os_error, const char *path)
{
	return error_append(error_from_errno(os_error, "cannot write %s", path),
			    "; name another file with -o");
}

static struct error *open_stream(struct output_file *file)
{
	if (!strcmp(file->path, "-"))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		TRY(create_file(file->path, RECORDING_MODE, &file->fd));
	if (file->fd < 0)
		return cannot_write(errno, file->path);
	TRY(refuse_recording(file->fd, "standard output"));
	narrow_mode(file->fd, RECORDING_MODE);
	if (isatty(file->fd))
		return error_usage(
			"a recording is binary, and %s is a terminal; pipe it, or name a "
			"file with -o",
			strcmp(file->path, "-") ? file->path : "standard output");
	return NULL;
}

static struct error *open_temporary(struct output_file *file)
{
	AUTO_FREE char *folder = folder_of(file->path);
	AUTO_FREE char *temporary =
		xasprintf("%s.%06" PRIx64, file->path, monotonic_ns() & 0xffffff);
	/* A name that cannot be had must be refused before the command runs. */
	struct stat status;
	if (lstat(temporary, &status) < 0 && errno != ENOENT)
		return cannot_write(errno, file->name);
	/* Linking it needs /proc, and not every file system has such files. */
	if (!access("/proc/self/fd", F_OK))
		file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, RECORDING_MODE);
	file->unlinked = file->fd >= 0;
	if (!file->unlinked)
		file->fd = open(temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, RECORDING_MODE);
	if (file->fd < 0)
		return cannot_write(errno, file->name);
	file->temporary = TAKE(temporary);
	return NULL;
}

struct error *output_file_init(struct output_file *file, const char *pattern, const char *path)
{
	*file = (struct output_file){ .fd = -1 };
	bool typed = pattern && !path;
	if (typed)
		TRY(expand(pattern, &file->name));
	else
		file->name = xstrdup(pattern ?: DEFAULT_NAME);
	file->path = path ?: file->name;
	if (!*file->path)
		return error_usage("-o needs the name of a file");
	struct stat old;
	bool exists = !lstat(file->path, &old), is_stream = exists && !S_ISREG(old.st_mode);
	if (exists && S_ISDIR(old.st_mode))
		return cannot_write(EISDIR, file->name);
	if (is_stream && !typed)
		return error_failure("%s is a symbolic link, a FIFO or a device; remove it, or say "
				     "where to write with -o",
				     file->name);
	return is_stream || !strcmp(file->path, "-") ? open_stream(file) : open_temporary(file);
}

struct error *output_file_init_named(struct output_file *file, const char *name)
{
	*file = (struct output_file){ .fd = -1, .name = xstrdup(name) };
	file->path = file->name;
	return open_temporary(file);
}

struct error *expand_output_name(const char *pattern, char **name)
{
	return expand(pattern ?: DEFAULT_NAME, name);
}

void output_file_deinit(struct output_file *file)
{
	if (file->temporary && !file->unlinked)
		unlink(file->temporary);
	close_indirect(&file->fd);
	free(file->temporary);
	free(file->name);
}

/* Gives a file without a name its temporary one. False with errno set. */
static bool link_temporary(struct output_file *file)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file->fd);
	file->unlinked = file->unlinked &&
			 linkat(AT_FDCWD, link, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) < 0;
	return !file->unlinked;
}

struct error *output_file_commit(struct output_file *file)
{
	if (!file->temporary)
		return NULL;
	AUTO_FREE char *old = xasprintf("%s.old", file->path);
	if (!link_temporary(file))
		return cannot_write(errno, file->name);
	AUTO_FREE char *temporary = TAKE(file->temporary);
	const char *suffix = temporary + strlen(file->path);
	if (rename(file->path, old) < 0 && errno != ENOENT)
		return error_append(
			error_from_errno(errno, "cannot move %s to %s.old", file->name, file->name),
			"; the new recording is %s%s", file->name, suffix);
	if (rename(temporary, file->path) < 0)
		return error_append(error_from_errno(errno, "cannot write %s", file->name),
				    "; the new recording is %s%s", file->name, suffix);
	file->named = true;
	return NULL;
}

static bool holds_its_path(const struct output_file *file)
{
	struct stat ours, there;
	return !fstat(file->fd, &ours) && !lstat(file->path, &there) &&
	       there.st_dev == ours.st_dev && there.st_ino == ours.st_ino;
}

bool output_file_replace(struct output_file *file, struct output_file *next)
{
	struct stat old;
	if (!file->named || !holds_its_path(file) || fstat(file->fd, &old) < 0 ||
	    !link_temporary(next) || rename(next->temporary, file->path) < 0)
		return false;
	fchmod(next->fd, old.st_mode & MODE_FOR_ALL);
	free(TAKE(next->temporary));
	return dup3(next->fd, file->fd, O_CLOEXEC) >= 0;
}

/* A file that has lost its last name cannot be linked again. False with errno set. */
static bool save_copy(int fd, const char *path)
{
	AUTO_CLOSE int copy = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, RECORDING_MODE);
	if (copy < 0)
		return false;
	off_t offset = 0;
	ssize_t sent;
	do
		sent = sendfile(copy, fd, &offset, COPY_BYTES);
	while (sent > 0);
	return !sent;
}

struct error *output_file_confirm(struct output_file *file)
{
	if (!file->named || holds_its_path(file))
		return NULL;
	if (save_copy(file->fd, file->path))
		return NULL;
	AUTO_FREE char *spare = xasprintf("%s.%d", file->path, getpid());
	if (errno == EEXIST && save_copy(file->fd, spare))
		return error_failure(
			"%s was replaced while it was recorded, so this recording is "
			"%s.%d; give each recorder a name of its own, as with %%p in -o",
			file->name, file->name, getpid());
	return error_append(error_from_errno(errno,
					     "%s was removed while it was recorded, and cannot be "
					     "written again",
					     file->name),
			    "; name a place with -o that the command leaves alone");
}
