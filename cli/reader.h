/* The flags that the commands which read recordings share. */
#pragma once

#include "base/terminal.h"
#include "cli/command.h"
#include "query/query.h"
#include "query/replay/filter_text.h"

/* All zeros is the defaults. */
struct reader_options {
	string_vector inputs, metrics;
	const char *output, *symfs;
	struct filter_texts typed;
	struct filter filter; /* set by reader_options_finish() */
	struct arena arena;
};

/* What the rows stand for. All zeros is a flat table of functions. */
struct row_options {
	string_vector sort;
	struct view view;
	const char *callers, *callees, *percent_limit;
	uint64_t slice_ns;
	bool regions, syscalls;
};

static inline bool rows_are_calls(const struct row_options *rows)
{
	return rows->regions || rows->syscalls;
}

extern const struct flag row_flags[];
extern const struct flag reader_flags[]; /* -i, -o and the filters */
extern const struct flag reader_metric_flags[]; /* --metric, on the same struct */

#define INPUTS_AS_TYPED 0
#define OWN_CODE_HELP                                                                              \
	"give what the kernel, system libraries and runtimes count to the nearest caller in the "  \
	"program's own code"

void reader_options_deinit(struct reader_options *options);

/*
 * Adds `operands` to the inputs, or leadsamp.data if there are none, and parses the filters.
 * Unless `inputs_max` is INPUTS_AS_TYPED, a folder gives way to its recordings.
 * More than `inputs_max` inputs, and an output that is one of the inputs, are refused.
 */
struct error *reader_options_finish(struct reader_options *options, char **operands,
				    size_t inputs_max) MUST_USE;
/* Where the result goes. A file is no more open to other users than any of the inputs. */
struct error *reader_open_destination(const struct reader_options *options, bool paged,
				      struct destination *destination) MUST_USE;
/* Fills the query but for its main event and its callbacks. `usual_sort` may be NULL. */
struct error *row_options_finish(struct row_options *rows, struct reader_options *reader,
				 const char *usual_sort, struct query *query) MUST_USE;
/* For --regions, whose calls have no stacks. */
struct error *refuse_code_filters(const struct reader_options *options) MUST_USE;
/* As a share of 1. */
struct error *parse_percent(const char *text, double *share) MUST_USE;
