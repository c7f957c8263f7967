#include "query/blend_tally.h"

/* In a trail, in place of a bucket. */
enum {
	NOTHING = UINT32_MAX,
	KERNEL = UINT32_MAX - 1,
};

static const struct trail EMPTY_TRAIL = { { NOTHING, NOTHING, NOTHING } };

void blend_tally_deinit(struct blend_tally *tally)
{
	vector_deinit(&tally->buckets);
	vector_deinit(&tally->credits);
	map_deinit(&tally->bucket_by_code);
	vector_deinit(&tally->bucket_by_site);
	vector_deinit(&tally->trail_by_origin);
}

static uint32_t find_bucket(struct blend_tally *tally, const struct block *block, uint32_t site,
			    uint32_t code)
{
	uint32_t index = *map_insert(&tally->bucket_by_code, block->event, code,
				     (uint32_t)tally->buckets.count);
	if (index == tally->buckets.count) {
		vector_push(&tally->buckets,
			    (struct blend_bucket){ block->event, block->width, site,
						   .first_credit = tally->credits.count });
		vector_resize(&tally->credits, tally->credits.count + block->width);
	}
	return index;
}

static uint32_t bucket_of(struct blend_tally *tally, const struct block *block, uint32_t site,
			  uint32_t code)
{
	if (site >= tally->bucket_by_site.count)
		vector_resize(&tally->bucket_by_site, (size_t)site + 1);
	uint32_t *last = &tally->bucket_by_site.items[site];
	if (!*last || tally->buckets.items[*last - 1].event != block->event)
		*last = find_bucket(tally, block, site, code) + 1;
	return *last - 1;
}

static void extend_trail(struct trail *trail, uint32_t bucket)
{
	*trail = (struct trail){ { bucket, trail->buckets[0], trail->buckets[1] } };
}

/* `stays`: they built up while the same code ran. */
static void add_credits(struct blend_tally *tally, uint32_t index, bool stays,
			const uint64_t *counts)
{
	const struct blend_bucket *bucket = &tally->buckets.items[index];
	struct credit *credits = &tally->credits.items[bucket->first_credit];
	for (uint32_t i = 1, width = bucket->width; i < width; i++) {
		credits[i].count += counts[i];
		credits[i].inside += stays * counts[i];
	}
}

static void add_sample(struct blend_tally *tally, uint32_t index, const struct trail *trail,
		       const uint64_t *counts)
{
	struct blend_bucket *bucket = &tally->buckets.items[index];
	bool follows = trail->buckets[0] != NOTHING, stays = trail->buckets[0] == index;
	bucket->runs.samples++;
	bucket->runs.followers += follows;
	bucket->runs.entries += follows && !stays;
	bucket->runs.returns +=
		!stays && (trail->buckets[1] == index || trail->buckets[2] == index);
	add_credits(tally, index, stays, counts);
}

void blend_tally_add_block(struct blend_tally *tally, const struct block *block,
			   const uint32_t *site_by_location, enum run_extent extent)
{
	vector_resize(&tally->trail_by_origin, block->origins.count);
	vector_for_each(trail, &tally->trail_by_origin)
		*trail = EMPTY_TRAIL;
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct trail *trail = &tally->trail_by_origin.items[row->origin];
		if (row_booked_as(row) == READOUT_SAMPLE) {
			uint32_t site = site_by_location[row->location];
			const struct location *at = &block->locations.items[row->location];
			const uint32_t codes[] = { site, at->function, at->object };
			uint32_t bucket = bucket_of(tally, block, site, codes[extent]);
			if (row->kind == READOUT_TAIL) {
				add_credits(tally, bucket, false, block_counts(block, i));
				continue;
			}
			add_sample(tally, bucket, trail, block_counts(block, i));
			extend_trail(trail, bucket);
		} else if (row->cause == GAP_KERNEL || row->cause == GAP_USER) {
			/* It stands for the samples that a clock of one mode did not take. */
			extend_trail(trail, KERNEL);
		}
	}
}

static void scale(uint64_t *value, double factor)
{
	*value = (uint64_t)((double)*value * factor);
}

void blend_tally_scale(struct blend_tally *tally, double factor)
{
	vector_for_each(bucket, &tally->buckets) {
		scale(&bucket->runs.samples, factor);
		scale(&bucket->runs.followers, factor);
		scale(&bucket->runs.entries, factor);
		scale(&bucket->runs.returns, factor);
	}
	vector_for_each(credit, &tally->credits) {
		scale(&credit->count, factor);
		scale(&credit->inside, factor);
	}
}
