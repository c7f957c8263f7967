/* Where a command's result goes, and how it may look there. */
#pragma once

#include "base/output.h"

#include <sys/types.h>

struct destination {
	struct output output;
	size_t columns; /* of the terminal; 0 elsewhere, where nothing is cut to fit */
	size_t rows; /* of the terminal */
	bool colour; /* on a terminal, unless NO_COLOR is set or TERM is dumb */
	bool owns_fd;
	pid_t pager;
};

/*
 * `path` NULL or "-" is standard output. With `paged`, text that does not fit its terminal goes
 * through a pager. The destination must not be moved.
 */
struct error *destination_open(struct destination *destination, const char *path, bool paged)
	MUST_USE;
/* The same, but a file that `path` names, or that the shell made for data, gets at most `mode`. */
struct error *destination_open_limited(struct destination *destination, const char *path,
				       bool paged, mode_t mode) MUST_USE;
/* Flushes, and waits for the pager. A reader that has gone away is no failure. */
struct error *destination_close(struct destination *destination) MUST_USE;

/* Sets `columns`, `rows` and `colour` by what the output's descriptor is. */
void destination_inspect(struct destination *destination);
/* Whether the text, with its long lines wrapped, leaves a row of the terminal for the prompt. */
bool fits_screen(const char *text, const struct destination *terminal);
/* 0 if `fd` is no terminal. */
size_t terminal_columns(int fd);

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
};

void set_style(struct destination *destination, enum style style);

/* A bar on standard error, if that is a terminal and the work turns out to be long. */
struct progress {
	const char *label;
	uint64_t started_ns, drawn_ns;
	bool enabled;
};

void progress_init(struct progress *progress, const char *label);
/* Wipes the bar. */
void progress_deinit(struct progress *progress);
/* It is a callback, and its context is the struct progress. */
void progress_update(void *context, uint64_t done, uint64_t total);
