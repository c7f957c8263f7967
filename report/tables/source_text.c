#include "report/tables/source_text.h"

#include "base/files.h"
#include "symbols/elf/roots.h"

#include <errno.h>
#include <sys/stat.h>

enum {
	SOURCE_MIB_MAX = 64,
	FILES_KEPT = 8,
	TAB_COLUMNS = 4,
};

void source_text_deinit(struct source_text *text)
{
	if (text->earlier)
		source_text_deinit(text->earlier);
	free(text->earlier);
	free(text->bytes);
	free(text->path);
	free(text->problem);
	vector_deinit(&text->lines);
}

static struct error *source_text_read(struct source_text *text, const char *path)
{
	AUTO_CLOSE int fd = open_under_roots(path, 0);
	struct stat status;
	if (fd < 0 && errno == EINVAL)
		return error_failure("cannot read it: it is no regular file");
	if (fd < 0 || fstat(fd, &status))
		return error_from_errno(errno, "cannot read it");
	if (status.st_size > SOURCE_MIB_MAX << 20)
		return error_failure("not shown: it is over %d MiB", SOURCE_MIB_MAX);
	size_t size = (size_t)status.st_size;
	text->written = status.st_mtime;
	text->bytes = xcalloc(size + 1, 1);
	if (!read_all_at(fd, text->bytes, size, 0))
		return error_from_errno(errno, "cannot read it");
	for (char *at = text->bytes, *end = at + size; at < end;) {
		char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;
		vector_push(&text->lines, at);
		*stop = '\0';
		at = stop + 1;
	}
	return NULL;
}

static const char *source_text_line(const struct source_text *text, uint32_t line,
				    struct arena *arena)
{
	if (!line || line > text->lines.count)
		return "";
	AUTO_VECTOR VECTOR(char) copy = { 0 };
	for (const char *at = text->lines.items[line - 1]; *at; at++)
		do
			vector_push(&copy, *at == '\t' ? ' ' : *at);
		while (*at == '\t' && copy.count % TAB_COLUMNS);
	while (copy.count && strchr(" \r\f", *vector_last(&copy)))
		copy.count--;
	return copy.count ? arena_copy(arena, copy.items, copy.count) : "";
}

/* Inlined code goes back and forth between a few files, and each may be large. */
static void turn_to(struct source_text *text, const char *path)
{
	struct source_text **link = &text->earlier;
	for (int kept = 2; kept < FILES_KEPT && *link && strcmp((*link)->path, path) != 0; kept++)
		link = &(*link)->earlier;
	struct source_text *slot = *link ?: xcalloc(1, sizeof(*slot)), wanted = *slot;
	*link = TAKE(wanted.earlier);
	*slot = *text;
	*text = wanted;
	if (text->path && strcmp(text->path, path) != 0) {
		source_text_deinit(text);
		*text = (struct source_text){ 0 };
	}
	text->earlier = slot;
}

const char *source_text_fetch(struct source_text *text, const char *path, uint32_t line,
			      time_t built, struct arena *arena)
{
	if (text->path && strcmp(text->path, path) != 0)
		turn_to(text, path);
	if (!text->path) {
		text->path = xstrdup(path);
		AUTO_DESTROY(error) *error = source_text_read(text, path);
		text->problem = error ? xstrdup(error->message) : NULL;
	}
	return built && text->written > built ? NULL : source_text_line(text, line, arena);
}

const char *source_text_quote(struct source_text *text, const char *path, uint32_t line,
			      time_t built, struct arena *arena)
{
	const char *quoted = source_text_fetch(text, path, line, built, arena)
				     ?: "[the source is newer than the program]";
	return text->problem ? arena_printf(arena, "[%s]", text->problem)
			     : quoted + strspn(quoted, " ");
}
