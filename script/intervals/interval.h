/* Prints counts as a series of rows and their total, live or from a recording. */
#pragma once

#include "base/terminal.h"
#include "query/interval.h"

enum interval_format {
	INTERVALS_TEXT,
	INTERVALS_CSV,
	INTERVALS_JSONL,
	INTERVALS_PERF, /* the columns of perf stat -x */
};

/* What it points at must outlive the printer. */
struct interval_layout {
	const struct description *description;
	const string_vector *metrics; /* each --metric, as typed */
	enum interval_format format;
	const char *separator; /* for INTERVALS_PERF */
	const char *const *perf_names; /* the same: by event, or NULL for the description's */
	const char *cgroup; /* the same: NULL, or what a column after the event holds */
	size_t cpu_count; /* the same: with `by_cpu`, the number of rows that end together */
	uint64_t step_ns; /* the length of a row, if rows go by time; else 0 */
	bool by_cpu, by_thread, with_function;
	bool with_parts; /* rows may come with a part for each thread */
	bool with_estimates; /* CSV has columns for them, since a coverage may be below 1 */
	bool with_sparklines;
	bool is_of_stat; /* the target was counted just now, so it can be recorded next */
};

struct interval_printer;

/* It fails only for a bad metric. `destination` need not be open before the first row. */
struct error *interval_printer_create(const struct interval_layout *layout,
				      struct destination *destination,
				      struct interval_printer **result) MUST_USE;
void interval_printer_destroy(struct interval_printer *printer);
DEFINE_AUTO_DESTROY(interval_printer)

void interval_print(struct interval_printer *printer, const struct interval *row);
/* Once, last. Only JSON Lines holds the findings: saying them is up to the caller. */
void interval_print_total(struct interval_printer *printer, const struct interval *total,
			  const struct findings *findings);
/* What to run after stat, if its text goes to a terminal; or NULL. The caller frees it. */
char *interval_next_command(const struct interval_printer *printer, const struct interval *total);
