#include "record/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "base/output.h"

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
		TRY(create_file(file->path, &file->fd));
	if (file->fd < 0)
		return cannot_write(errno, file->path);
	if (isatty(file->fd))
		return error_usage(
			"a recording is binary, and %s is a terminal; pipe it, or name a "
			"file with -o",
			strcmp(file->path, "-") ? file->path : "standard output");
	return NULL;
}

struct error *output_file_init(struct output_file *file, const char *pattern)
{
	*file = (struct output_file){ .fd = -1 };
	TRY(expand(pattern, &file->path));
	if (!*file->path)
		return error_usage("-o needs the name of a file");
	struct stat old;
	bool exists = !lstat(file->path, &old);
	if (exists && S_ISDIR(old.st_mode))
		return cannot_write(EISDIR, file->path);
	if (!strcmp(file->path, "-") || (exists && !S_ISREG(old.st_mode)))
		return open_stream(file);
	AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", file->path);
	file->fd = mkostemp(temporary, O_CLOEXEC);
	if (file->fd < 0)
		return cannot_write(errno, file->path);
	file->temporary = TAKE(temporary);
	return NULL;
}

void output_file_deinit(struct output_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	close_indirect(&file->fd);
	free(file->temporary);
	free(file->path);
}

struct error *output_file_commit(struct output_file *file)
{
	AUTO_FREE char *temporary = TAKE(file->temporary);
	if (!temporary)
		return NULL;
	AUTO_FREE char *old = xasprintf("%s.old", file->path);
	if (rename(file->path, old) < 0 && errno != ENOENT)
		return error_append(
			error_from_errno(errno, "cannot move %s to %s", file->path, old),
			"; the new recording is %s", temporary);
	if (rename(temporary, file->path) < 0)
		return error_append(error_from_errno(errno, "cannot write %s", file->path),
				    "; the new recording is %s", temporary);
	return NULL;
}
