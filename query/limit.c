/*
 * A field may have millions of values, of which --limit shows a few. Where one sum is one row, the
 * others are found before they are named, so that they take no memory beyond their sums.
 */
#include "query/answer.h"

enum {
	CANDIDATES_MIN = 1024,
};

struct ranking {
	const struct profile *profile;
	u64_vector counts; /* for each entry and event */
	row_vector rows; /* the first `limit` so far, and some more; `depth` is the entry */
	struct row_key *keys;
	struct amount *amounts;
};

static void ranking_deinit(struct ranking *ranking)
{
	vector_deinit(&ranking->counts);
	vector_deinit(&ranking->rows);
	free(ranking->keys);
	free(ranking->amounts);
}

/* Different regions, processes or slices of time may go by one name. */
static bool sums_are_rows(const struct answer *answer, const struct source *source)
{
	const struct profile *profile = answer->profile;
	const uint32_t distinct =
		1 << FIELD_PID | 1 << FIELD_TID | 1 << FIELD_CPU | 1 << FIELD_COMM;
	vector_for_each(event, &profile->events)
		if (event->placed_by != event->leader)
			return false;
	return answer->has_one_reading && !answer->query->visit && !profile->view.least_share &&
	       !(source->sums->group_by.fields & ~distinct);
}

static void sum_entries(struct ranking *ranking, const struct source *source,
			const struct tally *tally)
{
	const struct profile_event *events = ranking->profile->events.items;
	size_t width = ranking->profile->events.count;
	vector_resize(&ranking->counts, tally->values.strings.count * width);
	vector_for_each(bucket, &tally->buckets) {
		uint64_t *sums = &ranking->counts.items[bucket->values * width];
		for (uint32_t i = readout_width(replay_description(source->replay), bucket->event);
		     i-- > 0;) {
			uint32_t event = source->places[bucket->event + i];
			sums[event] += bucket_counts(tally, bucket)[i];
			if (events[event].part_of)
				sums[events[event].part_of] += bucket_counts(tally, bucket)[i];
		}
	}
}

static void keep_first(struct ranking *ranking)
{
	qsort_r(ranking->rows.items, ranking->rows.count, sizeof(struct profile_row), rows_compare,
		(void *)ranking->profile);
	ranking->rows.count = ranking->profile->view.limit;
}

static bool has_known_value(const struct value *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i].type != VALUE_NULL)
			return true;
	return false;
}

static void make_room(struct ranking *ranking, size_t room)
{
	size_t events = ranking->profile->events.count;
	ranking->keys = xcalloc(room, sizeof(*ranking->keys));
	ranking->amounts = xcalloc(room * events, sizeof(*ranking->amounts));
	for (size_t i = 0; i < room; i++)
		vector_push(&ranking->rows, (struct profile_row){ &ranking->keys[i],
								  &ranking->amounts[i * events] });
	ranking->rows.count = 0;
}

bool *find_minor_values(const struct answer *answer, const struct source *source,
			const struct tally *tally)
{
	const struct profile *profile = answer->profile;
	const struct group_by *group_by = &source->sums->group_by;
	size_t entries = tally->values.strings.count, events = profile->events.count;
	size_t limit = profile->view.limit, room = 2 * limit + CANDIDATES_MIN;
	if (!limit || limit >= entries || room >= entries || !sums_are_rows(answer, source))
		return NULL;
	CLEANUP(ranking_deinit) struct ranking ranking = { profile };
	sum_entries(&ranking, source, tally);
	make_room(&ranking, room);
	AUTO_FREE bool *is_minor = xcalloc(entries, sizeof(*is_minor));
	bool has_bar = false;
	for (uint32_t entry = 1; entry < entries; entry++) {
		struct value values[ARRAY_SIZE(group_by->of_rows)];
		uint32_t task = tally_values(tally, entry, values);
		/* Sums with and without a task may share a row, as that of unknown values does. */
		if (!has_known_value(values, group_by->of_rows_count))
			continue;
		if (!tally_task(tally, task)->has_task)
			return NULL;
		is_minor[entry] = true;
		struct profile_row *row = &ranking.rows.items[ranking.rows.count];
		ranking.keys[row->key - ranking.keys] =
			key_of_task(&profile->sort, source, tally, task, entry);
		for (size_t event = 0; event < events; event++)
			row->amounts[event].count = ranking.counts.items[entry * events + event];
		row->depth = entry;
		ranking.rows.count += !has_bar || rows_compare(row, &ranking.rows.items[limit - 1],
							       (void *)profile) < 0;
		if (ranking.rows.count == room) {
			keep_first(&ranking);
			has_bar = true;
		}
	}
	vector_for_each(row, &ranking.rows)
		is_minor[row->depth] = false;
	return TAKE(is_minor);
}
