/* From an offset in a program to its source line, and the functions that were inlined there. */
#pragma once

#include "base/vector.h"
#include "symbols/elf/build_id.h"

#include <time.h>

/* A file as a recording knows it. */
struct source_build {
	const char *path;
	struct build_id id;
	uint64_t ran_unix_ns; /* without a build id, a file written since then is not trusted */
	int32_t pid; /* a process that ran it and may still, under another root; or 0 */
	bool asks_no_server;
};

struct source_frame {
	const char *inlined; /* the function, demangled; NULL for the one that has the symbol */
	const char *file; /* NULL if unknown */
	uint32_t line; /* 0 where the compiler tied the code to no one line */
	uint32_t start_line; /* of the function; known only for Go, whose compiler needs it */
};

typedef VECTOR(struct source_frame) source_frames;

/* For one thread at a time. Its texts last until it is destroyed. */
struct source_lines *source_lines_create(const struct source_build *build);
void source_lines_destroy(struct source_lines *lines);

/* Why offsets have lacked lines so far, with the next step; or NULL. */
const char *source_lines_problem(const struct source_lines *lines);
/* When the program was written, or 0. It is known once an offset has been looked for. */
time_t source_lines_built(const struct source_lines *lines);

/*
 * Sets `frames`, the innermost first; there is always one. Without `with_inlined`, which costs
 * more, that is all: it has the innermost line, and names no function.
 */
void source_lines_find(struct source_lines *lines, uint64_t offset, bool with_inlined,
		       source_frames *frames);
