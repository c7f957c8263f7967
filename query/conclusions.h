/* What an answer shows, in sentences. Where its numbers carry no conclusion, there is none. */
#pragma once

#include "query/calls.h"
#include "query/hot_code.h"
#include "query/instructions.h"

/* What to ask next. */
enum next_question {
	NEXT_FUNCTIONS,
	NEXT_CHECK, /* why the recording shows so little */
	NEXT_OWN_CODE,
	NEXT_CHILDREN,
	NEXT_TIME,
	NEXT_CRITICAL_PATH,
	NEXT_ALL_CALLS, /* of regions, however long they took */
	/* These are about `subject`. */
	NEXT_SYSCALL_FILES,
	NEXT_SYSCALL_ROWS,
	NEXT_ANNOTATE,
	NEXT_LINES, /* the same, for code that may be gone or inlined */
	NEXT_CALLERS,
	NEXT_CALLEES,
	/* These take the place of the filter's regions. */
	NEXT_REGION,
	NEXT_OUTLIERS,
	NEXT_OUTLIERS_WITH_CALLEES,
	NEXT_DURING,
};

/* All zeros is an empty one. The sentences may hold names from the workload. */
struct conclusions {
	string_vector sentences;
	bool counts_its_samples; /* a sentence says how few they are, and holds all the same */
	enum next_question next;
	const char *subject; /* as the filters read it */
	struct arena arena;
};

void conclusions_deinit(struct conclusions *conclusions);
/* Makes the function its subject, by its short name if that finds it. */
void conclusions_set_next(struct conclusions *conclusions, enum next_question next,
			  const char *symbol);
/* `hot` is the one that the query had. */
void conclude_profile(const struct profile *profile, struct hot_code *hot,
		      struct conclusions *conclusions);
void conclude_calls(const struct calls *calls, struct conclusions *conclusions);

/* Names the hottest line of the first function or, without lines, its hottest instruction. */
void conclude_listing(const struct code_listing *listing, struct conclusions *conclusions);

/* The event that is the CPU time of the tasks that were measured, or NULL. */
const struct profile_event *cpu_time_event(const struct profile *profile);
