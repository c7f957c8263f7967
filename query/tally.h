/* Sums blocks of one recording by task, stack and code, in the recording's own numbers. */
#pragma once

#include "base/string_table.h"
#include "format/block.h"
#include "query/sites.h"
#include "query/splitter.h"

/* In a stack, in place of a site: the callers that it lacks. */
#define SITE_CUT UINT32_MAX
/* In a bucket, in place of a stack: those that the grouping's `stack_stride` passed over. */
#define STACK_LEFT_OUT UINT32_MAX

/* All that the grouping keeps of a readout but its code. What it does not keep is 0. */
struct task_slice {
	struct origin origin;
	uint64_t slice;
	bool has_task;
};

/* The readouts of one event that the grouping does not tell apart. */
struct bucket {
	uint32_t task; /* in `tasks` */
	uint32_t site; /* 0 for gaps and tails, and unless the grouping has code */
	uint32_t callers; /* in `stacks` */
	uint16_t event; /* as in a block */
	uint8_t kind, cause;
	uint32_t values; /* in `values`; 0 unless the grouping has fields of rows */
	uint32_t first_sum;
	bool has_tail; /* also one that was placed, and so is summed with samples */
};

/* Where a site's last readout went. */
struct shortcut {
	uint64_t tag; /* its task, event, kind and cause; never 0 */
	uint32_t callers;
	size_t first_sum;
};

/* All zeros is an empty one. */
struct tally {
	VECTOR(struct bucket) buckets;
	u64_vector sums; /* for each bucket: its number of readouts, then its readouts' counts */
	/* There may be millions of values with one bucket each, which then need no map. */
	u32_vector first_bucket_by_values; /* from 1 */
	struct map bucket_by_key; /* the others */
	uint64_t forgotten_until; /* the slice at which that was last emptied */
	struct string_table tasks; /* each a struct task_slice */
	struct string_table stacks; /* each an array of sites, the outermost first; 0 is empty */
	struct string_table
		values; /* each a task, then a value of each field of rows; 0 is empty */
	VECTOR(struct shortcut) shortcut_by_site;
	/* With slices, all waits are in buckets of slice 0. These are their sums by slice. */
	struct spread waits; /* a series is a bucket */

	/* For the block at hand. The caller fills the first. */
	u32_vector site_by_location;
	u32_vector task_by_origin, stack_by_frame;
	u64_vector slice_by_origin;
	byte_vector row_values;
};

void tally_deinit(struct tally *tally);
void tally_add_block(struct tally *tally, const struct group_by *group_by,
		     const struct description *description, const struct block *block);
/*
 * Adds `factor` of each sum of `other`. What is rounded off goes to the function's next sum, so a
 * function is off by less than 1, in a direction that depends on `seed`. What is held of a signed
 * quantity does not fade.
 */
void tally_add_scaled(struct tally *tally, const struct tally *other, const struct sites *sites,
		      double factor, uint64_t seed);

static inline const struct task_slice *tally_task(const struct tally *tally, uint32_t task)
{
	return (const void *)string_table_get(&tally->tasks, task);
}

/* The task of an entry of `values`. It sets one value for each of the grouping's `of_rows`. */
uint32_t tally_values(const struct tally *tally, uint32_t entry, struct value *values);

static inline uint64_t bucket_readouts(const struct tally *tally, const struct bucket *bucket)
{
	return tally->sums.items[bucket->first_sum];
}

static inline const uint64_t *bucket_counts(const struct tally *tally, const struct bucket *bucket)
{
	return &tally->sums.items[bucket->first_sum + 1];
}

/* Only those of a weighed event have one. It follows the count. */
static inline unsigned __int128 bucket_variance(const struct tally *tally,
						const struct bucket *bucket)
{
	unsigned __int128 variance;
	memcpy(&variance, bucket_counts(tally, bucket) + 1, sizeof(variance));
	return variance;
}

/* One entry of a table of arrays, such as `stacks`. */
struct path {
	const uint32_t *items;
	size_t count;
};

static inline struct path path_at(const struct string_table *table, uint32_t number)
{
	const struct interned *entry = &table->strings.items[number];
	return (struct path){ (const void *)entry->text, entry->length / sizeof(uint32_t) };
}
