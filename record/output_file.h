/* Where a recording goes. What was at its path stays until the command has really started. */
#pragma once

#include "base/error.h"

struct output_file {
	int fd;
	char *path; /* with %h, %p and %q{} filled in; "-" is standard output */
	char *temporary; /* its path until it is committed, or NULL */
};

/* output_file_deinit() is safe after an error too. */
struct error *output_file_init(struct output_file *file, const char *pattern) MUST_USE;
/* A file that was not committed is removed. */
void output_file_deinit(struct output_file *file);

/* Gives the file its name. One that had the name becomes NAME.old. */
struct error *output_file_commit(struct output_file *file) MUST_USE;
