/* The two ways to run a session for stat. Each prints rows, and leaves the total to its caller. */
#pragma once

#include "record/session/session.h"
#include "script/intervals/interval.h"

struct counting {
	struct session *session; /* open */
	struct interval_layout layout;
	struct destination destination;
	struct interval_printer *printer;
	const char *new_file; /* the destination's path, if nothing was there before */
	bool started;
	/* The results. The summary's counts are the sums of the rows. */
	struct summary summary;
	struct findings findings;
	char *next_command; /* for a terminal, after the findings */
};

/* NULL is standard error. A file keeps what it holds until counting_start(). */
struct error *counting_open_destination(struct counting *counting, const char *path) MUST_USE;
/* If counting never started, the file is left as it was found. */
struct error *counting_close_destination(struct counting *counting) MUST_USE;
/* As session_start(). */
struct error *counting_start(struct counting *counting, const struct sink *sink) MUST_USE;

/* Reads the counters at each tick of the layout's step, if it has one, and at the end. */
struct error *count_by_time(struct counting *counting) MUST_USE;
/* Takes the kernel's sample at each overflow of the first event. */
struct error *count_by_work(struct counting *counting) MUST_USE;

/* An event's amount in a `row`. It is not counted if the totals `so_far` show the counter stuck. */
struct interval_amount counted_amount(const struct description *description,
				      const struct event_total *so_far,
				      const struct event_total *row, uint32_t event);
