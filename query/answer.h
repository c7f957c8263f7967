/*
 * A query on its way to a profile. The sums of each recording are named and regrouped into leaves;
 * at the end, the leaves make the ledger, and the rows or the tree.
 */
#pragma once

#include "query/blend.h"
#include "query/remarks.h"
#include "query/sums.h"
#include "query/twins.h"

/* A frame is the number of its code, above this bit. */
enum {
	FRAME_IS_ROOT = 1 << 0, /* of the view */
	FRAME_CODE_SHIFT = 1,
	/* In place of a frame: what a filter by code leaves out. */
	FRAME_LEFT_OUT = UINT32_MAX,
};

static inline uint32_t frame_code(uint32_t frame)
{
	return frame >> FRAME_CODE_SHIFT;
}

/* The readouts that the query does not tell apart. */
struct leaf {
	uint32_t task; /* in `tasks` */
	uint32_t callers; /* in `paths`; 0 unless the view has stacks */
	uint32_t frame;
	uint8_t kind, cause;
	bool has_tail; /* of a known task */
	bool is_unseen; /* see unseen.h */
	bool has_seen_program; /* some readout is of a process that has no such mark */
};

struct recent_row {
	uint32_t task, row; /* `row` counts from 1 */
};

struct answer {
	const struct query *query;
	struct profile *profile;
	bool has_one_reading; /* its sums are of one recording, and no finer than its query */
	u32_vector places; /* of the events of the recording at hand */
	/* Each is a struct row_key: one with no field of code, or one with no others. */
	struct string_table tasks, codes;
	struct string_table paths; /* each an array of frames, the outermost first; 0 is empty */
	VECTOR(struct leaf) leaves;
	/* Millions of tasks or of paths may have one leaf each, which then need no map. */
	u32_vector first_leaf_by_task, first_leaf_by_path; /* from 1 */
	struct map leaf_by_key; /* the others */
	amount_vector amounts; /* for each leaf and event */

	bool tasks_are_rows; /* then the profile has taken over `tasks` */
	struct map row_by_key;
	VECTOR(struct recent_row) recent_by_code;
	bool *blended_by_code;

	string_vector functions_met; /* for a view that names one */
	struct twins twins;
	struct remarks remarks;
	struct blends blends;
};

/* answer.c. Each recording is met, and then added. */
void answer_init(struct answer *answer, const struct query *query, struct profile *profile);
void answer_deinit(struct answer *answer);
struct error *answer_meet(struct answer *answer, const struct replay *replay) MUST_USE;
/* `has_all_tasks`: the sums were read without the filter's choice of tasks. */
struct error *answer_add(struct answer *answer, const struct sums *sums,
			 const struct filter *filter, bool has_all_tasks) MUST_USE;
struct error *answer_finish(struct answer *answer) MUST_USE;

/* leaves.c */
struct error *leaves_add(struct answer *answer, const struct source *source, bool has_all_tasks)
	MUST_USE;
/* The fields that are not of code. Text is not kept. `entry` is of the tally's `values`, or 0. */
struct row_key key_of_task(const struct sort *sort, const struct source *source,
			   const struct tally *tally, uint32_t task, uint32_t entry);
/* The code of a row that is no code, such as [gap]. `key` has its kind and its marks. */
uint32_t answer_mark(struct answer *answer, const char *name, struct row_key key);

static inline struct amount *leaf_amounts(const struct answer *answer, size_t leaf)
{
	return answer->amounts.items + leaf * answer->profile->events.count;
}

static inline const struct row_key *key_at(const struct string_table *keys, uint32_t number)
{
	return (const void *)string_table_get(keys, number);
}

/* A level that is 0 at the end was not so in every slice that a visitor gets. */
static inline bool keeps_empty_rows(const struct answer *answer)
{
	return answer->query->visit;
}

/* limit.c: which entries of the tally's `values` cannot be among the first rows. It may be NULL. */
bool *find_minor_values(const struct answer *answer, const struct source *source,
			const struct tally *tally);

/* rows.c. A row is added if new, and has no amounts until the end. */
uint32_t answer_row(struct answer *answer, uint32_t task, uint32_t code);
uint32_t answer_other_row(struct answer *answer);
struct error *rows_make(struct answer *answer) MUST_USE;
int rows_compare(const void *left, const void *right, void *profile);
/* Whether --percent-limit moves it to [other]. */
bool row_is_below_limit(const struct profile *profile, const struct profile_row *row);

static inline void amounts_add(struct amount *sums, const struct amount *more, size_t events)
{
	for (size_t event = 0; event < events; event++)
		amount_add(&sums[event], &more[event]);
}

/* tree.c */
struct error *tree_make(struct answer *answer) MUST_USE;
