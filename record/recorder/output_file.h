/* Where a recording goes. What was at its path stays until the command has really started. */
#pragma once

#include "base/error.h"

struct output_file {
	int fd;
	char *name; /* with %h, %p and %q{} filled in; "-" is standard output */
	const char *path;
	char *temporary; /* its path on the way to the real one, or NULL */
	bool named; /* it was given its path, which others may take from it */
	bool unlinked; /* it is not yet even there, so that a killed recorder leaves nothing */
};

/*
 * `pattern` is what the user typed, or NULL for the default. With a `path`, it is only a name for
 * messages. Only a typed one may be a FIFO or a device. output_file_deinit() is safe after an
 * error.
 */
struct error *output_file_init(struct output_file *file, const char *pattern, const char *path)
	MUST_USE;
/* For a name that is no pattern. */
struct error *output_file_init_named(struct output_file *file, const char *name) MUST_USE;
/* The name that a pattern, or NULL, stands for. The caller frees it. */
struct error *expand_output_name(const char *pattern, char **name) MUST_USE;
/* A file that was not committed is removed. */
void output_file_deinit(struct output_file *file);

/* Gives the file its name. One that had the name becomes NAME.old. */
struct error *output_file_commit(struct output_file *file) MUST_USE;
/* `next`, of the same path, takes the place and the descriptor of a committed file, if it can. */
bool output_file_replace(struct output_file *file, struct output_file *next);
/* Once it is whole: saves it again if it was removed. If it was replaced, that is an error. */
struct error *output_file_confirm(struct output_file *file) MUST_USE;
