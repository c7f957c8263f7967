/* -M: adds the groups of metric sets to a plan, as this machine's kernel lets them fit. */
#pragma once

#include "record/session/plan.h"

/* As typed. */
struct set_options {
	string_vector lists; /* each -M */
	string_vector files;
};

void set_options_deinit(struct set_options *options);

/* It also gives the description the sets' formulas and the machine's constants. */
struct error *plan_add_metric_sets(struct plan *plan, const struct set_options *options) MUST_USE;
