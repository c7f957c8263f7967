/* The events that this user can count on this machine, found by opening them. */
#pragma once

#include "base/terminal.h"
#include "ledger/account/findings.h"
#include "record/events/sources.h"
#include "record/metrics/packing.h"

enum {
	USUAL_COUNTERS = 4, /* for the groups of a CPU that is unknown */
};

struct listed_event {
	struct known_event known;
	const char *unit;
	double scale;
	bool can_sample, system_wide;
	bool has_code;
	uint64_t config, config1, period; /* the last is its maker's, or 0 */
	const char *const *groups, *const *formulas; /* of a metric set */
	size_t group_count, formula_count;
};

/* All zeros is an empty one. */
struct listing {
	VECTOR(struct listed_event) events;
	size_t refused; /* events that match, but cannot count here */
	struct findings findings;
	struct catalog catalog;
	struct metric_sets sets; /* the caller loads them, and with them chooses the CPU */
};

void listing_deinit(struct listing *listing);
/* Those that match any of `patterns`; all if there is none. An error if nothing can be opened. */
struct error *listing_fill(struct listing *listing, const string_vector *patterns) MUST_USE;
struct error *listing_fill_model(struct listing *listing, const string_vector *patterns) MUST_USE;

/* A file's static probes, which need not open for this user. */
struct error *listing_add_probes(struct listing *listing, const char *path,
				 const string_vector *patterns) MUST_USE;

bool listing_matches(const string_vector *patterns, const struct known_event *known);
/* The set is left out unless `can_count` accepts each of its events. */
struct error *listing_add_set(struct listing *listing, const struct metric_set *set,
			      bool (*can_count)(void *context, const char *event), void *context)
	MUST_USE;

void listing_print_text(const struct listing *listing, struct destination *destination);
void listing_print_json(const struct listing *listing, struct output *output);
