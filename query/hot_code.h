/*
 * The counts of the program's own functions, each with the system code that it called, and by
 * their callers. They are gathered beside a query's rows, for its conclusions.
 */
#pragma once

#include "query/profile.h"
#include "symbols/source/lines.h"

struct answer;
struct bucket;
struct source;
struct tally;

/* What a conclusion is about. A query may have either, or both. */
enum hot_measure {
	HOT_WORK,
	HOT_WAITS,
	HOT_MEASURES,
};

struct hot_amount {
	uint64_t count, samples;
};

struct hot_function {
	const char *symbol, *object; /* the profile's text */
	bool is_own, is_unnamed;
	bool has_recorded_lines;
	uint64_t start, size;
	/* Of system code, only what no function of the program's own called. */
	struct hot_amount charged[HOT_MEASURES];
	uint64_t inclusive[HOT_MEASURES];
	uint64_t last_stack; /* a recursive function counts once in each */
};

enum hot_relation {
	HOT_CALLER, /* the nearest that has a name and is the program's own */
	HOT_SYSTEM_CALLEE,
};

/* A part of what is charged to a function. */
struct hot_link {
	uint32_t function, other;
	enum hot_measure measure;
	enum hot_relation relation;
	struct hot_amount amount;
	uint64_t indirect; /* the part with other frames between the two */
};

struct hot_site {
	uint32_t function, outer;
	bool is_known, is_hidden;
};

/* All zeros is an empty one. */
struct hot_code {
	uint32_t events[HOT_MEASURES]; /* in the profile, from 1; 0 for none */
	uint64_t totals[HOT_MEASURES];
	uint64_t idle; /* of HOT_WAITS, and in none of the other sums */
	/* The counts of all samples, and what those whose stacks were kept stand for. */
	uint64_t sampled[HOT_MEASURES], walked[HOT_MEASURES];
	bool is_estimate; /* of HOT_WORK */
	uint64_t in_system_callees[HOT_MEASURES];
	VECTOR(struct hot_function) functions;
	VECTOR(struct hot_link) links;
	bool has_stacks;
	VECTOR(struct source_build) programs; /* one of which several builds ran has no path */

	struct map function_by_name, link_by_key, program_by_path, objects_met;
	size_t sources; /* the last is the one of `sites` */
	VECTOR(struct hot_site) sites;
	uint64_t stacks;
};

void hot_code_deinit(struct hot_code *hot);
/* Whether rows of this sort are functions. If not, nothing is gathered. */
bool hot_code_suits(const struct sort *sort);
/* For a group_by: stacks cost more to sum than all else, and a share in percent needs few. */
uint32_t hot_code_stride(const struct replay *replay);
/* After the query: scales estimates so that they add up to what was sampled. */
void hot_code_settle(struct hot_code *hot);
/* Whether annotate is sure to show it now. */
bool hot_code_can_list(const struct hot_code *hot, const struct hot_function *function);
/* `amount` is that of one event in a bucket that the filters pass. */
void hot_code_add(struct answer *answer, const struct source *source, const struct tally *tally,
		  const struct bucket *bucket, uint32_t event, struct hot_amount amount);
