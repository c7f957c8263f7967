/* What a machine can do and whether its counts are true, in a form fit for a bug report. */
#pragma once

#include "base/terminal.h"
#include "report/machine/trials.h"

struct machine_fact {
	const char *name;
	const char *value; /* NULL if unknown */
};

/* All zeros is an empty one. It names neither the host nor the user. */
struct machine_check {
	VECTOR(struct machine_fact) facts;
	struct ability abilities[ABILITIES];
	trial_results trials;
	struct arena arena;
};

void machine_check_run(struct machine_check *check);
void machine_check_deinit(struct machine_check *check);

size_t machine_check_count(const struct machine_check *check, enum trial_verdict verdict);

static inline size_t machine_check_failures(const struct machine_check *check)
{
	return machine_check_count(check, TRIAL_FALSE) + machine_check_count(check, TRIAL_FAILED);
}

void print_machine_text(const struct machine_check *check, struct destination *destination);
void print_machine_json(const struct machine_check *check, struct output *output);
