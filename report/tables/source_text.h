/* A source file, by line. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <time.h>

/* All zeros is one with no lines. */
struct source_text {
	char *bytes, *path, *problem; /* the last two after source_text_fetch() */
	string_vector lines;
	time_t written;
	struct source_text *earlier; /* the file that was fetched before this one, or NULL */
};

void source_text_deinit(struct source_text *text);

/*
 * A copy of a line, from 1, with spaces for tabs and no line end; "" if it cannot be read. `path`
 * may be anything, and is read unless `text` holds it. NULL if the file is newer than `built`.
 */
const char *source_text_fetch(struct source_text *text, const char *path, uint32_t line,
			      time_t built, struct arena *arena);
/* The same for a table: with no indentation, or else why it is not shown. */
const char *source_text_quote(struct source_text *text, const char *path, uint32_t line,
			      time_t built, struct arena *arena);
