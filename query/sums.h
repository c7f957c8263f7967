/* All that is kept of one reading of one recording. */
#pragma once

#include "query/blend_tally.h"
#include "query/scan.h"
#include "query/sites.h"
#include "query/tally.h"

#include <pthread.h>

/* Which thread gets which block varies from run to run, so all sums are integers. */
struct sums {
	struct replay *replay;
	struct group_by group_by; /* it owns its text */
	struct sites sites;
	pthread_mutex_t naming; /* names and debug information are for one thread at a time */
	bool is_naming; /* under that lock */
	struct tally tallies[SCAN_THREADS_MAX];
	struct blend_tally blend_tallies[SCAN_THREADS_MAX];
	struct account account; /* finished */
	struct account arrived; /* of a live recording, never finished */
	bool follows_leaders; /* members were placed, as members.h says */
	VECTOR(struct member_fit) fits; /* then: by event, if there are any members */
	uint64_t decays;
};

struct sums *sums_create(struct replay *replay, const struct group_by *group_by,
			 struct debug_cache *cache);
void sums_destroy(struct sums *sums);
DEFINE_AUTO_DESTROY(sums)

/* Adds every block, on several threads where that pays. `advance` is called on the caller's. */
struct error *sums_read(struct sums *sums, const struct filter *filter,
			void (*advance)(void *context, size_t blocks_done, size_t blocks),
			void *context) MUST_USE;
/* Whether it would give what a reading with this grouping would. */
bool sums_can_answer(const struct sums *sums, const struct group_by *wanted);

/* In place of sums_read(). The account is that of all blocks until the last settling. */
void sums_add_arrived(struct sums *sums, const struct block *block);
void sums_settle_arrived(struct sums *sums);
void sums_decay(struct sums *sums, double factor);
