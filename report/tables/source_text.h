/* A source file, by line. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <time.h>

/* All zeros is one with no lines. */
struct source_text {
	char *bytes, *path; /* the second after source_text_fetch() */
	string_vector lines;
	time_t written;
};

void source_text_deinit(struct source_text *text);

/* `path` may be anything. The error does not repeat it. */
struct error *source_text_read(struct source_text *text, const char *path) MUST_USE;
/* A copy with spaces for tabs, and without its line end; "" past the end. Lines count from 1. */
const char *source_text_line(const struct source_text *text, uint32_t line, struct arena *arena);
/* The same, of any file, which it reads unless it holds it. NULL if that is newer than `built`. */
const char *source_text_fetch(struct source_text *text, const char *path, uint32_t line,
			      time_t built, struct arena *arena);
