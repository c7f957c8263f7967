#include "query/lineless.h"

#include "base/arithmetic.h"
#include "query/sums.h"

static const double NOTABLE_PERCENT = 5;

struct lack {
	const char *path, *problem;
	uint64_t count;
};

/* By path: every process that generates code has an object of its own. */
struct lacks {
	bool by_line;
	struct string_table paths;
	VECTOR(struct lack) list;
};

static void lacks_deinit(struct lacks *lacks)
{
	string_table_deinit(&lacks->paths);
	vector_deinit(&lacks->list);
}

static void add_lack(struct lacks *lacks, const struct sites *sites, uint32_t number,
		     uint64_t count)
{
	struct code_site site = sites_get(sites, number);
	if (!site.function || site.srcline)
		return;
	uint32_t object = replay_function(sites->replay, site.function)->object;
	const char *problem = sites_problem(sites, object);
	if (!problem && !lacks->by_line)
		return;
	const char *path = replay_object(sites->replay, object)->path;
	uint32_t index = string_table_add(&lacks->paths, path);
	if (index == lacks->list.count)
		vector_push(&lacks->list, (struct lack){ path });
	struct lack *lack = &lacks->list.items[index];
	lack->problem = lack->problem ?: problem;
	lack->count += count;
}

static int compare_lacks(const void *left, const void *right)
{
	const struct lack *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: strcmp(a->path, b->path);
}

void find_lineless(const struct profile *profile, const struct source *source,
		   struct findings *findings)
{
	const struct tally *tallies = source->sums->tallies;
	uint32_t event = 0;
	while (!profile->events.items[profile->main_event].derived &&
	       source->places[event] != profile->main_event)
		event++;
	uint32_t placed_by = event_placed_by(source->account->description, event);
	CLEANUP(lacks_deinit) struct lacks lacks = { sort_has(&profile->sort, FIELD_SRCLINE) };
	for (const struct tally *tally = tallies; tally < tallies + SCAN_THREADS_MAX; tally++)
		vector_for_each(bucket, &tally->buckets)
			if (bucket->event == placed_by)
				add_lack(&lacks, &source->sums->sites, bucket->site,
					 bucket_counts(tally, bucket)[event - placed_by]);
	vector_sort(&lacks.list, compare_lacks);
	double total = (double)MAX(source->account->events.items[event].total, 1);
	vector_for_each(lack, &lacks.list) {
		double share = 100 * (double)lack->count / total;
		if (share >= NOTABLE_PERCENT || (profile->view.annotated && lack->problem))
			findings_add(findings, FINDING_NO_SOURCE,
				     "%.1f%% of %s is in code with no source lines in %s: %s",
				     share, profile->events.items[source->places[event]].name,
				     lack->path,
				     lack->problem ?: "that part was compiled without -g");
	}
}
