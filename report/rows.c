#include "report/rows.h"

#include "base/arithmetic.h"

#include <math.h>

void rows_name_function(struct profile *profile, struct replay *replay, uint32_t function,
			struct row_key *key)
{
	uint32_t object = replay_function(replay, function)->object;
	if (sort_has(&profile->sort, SORT_SYMBOL))
		key->symbol = profile_keep(profile, replay_symbol(replay, function) ?: "[unknown]");
	if (sort_has(&profile->sort, SORT_OBJECT))
		key->object = profile_keep(profile, replay_object(replay, object)->path);
}

static void name_code(struct profile *profile, struct replay *replay, const struct bucket *bucket,
		      struct row_key *key)
{
	bool by_symbol = sort_has(&profile->sort, SORT_SYMBOL);
	key->kind = bucket->kind;
	if (bucket->kind != READOUT_SAMPLE) {
		const char *name = bucket->kind == READOUT_GAP ? "[gap]" : "[tail]";
		*(by_symbol ? &key->symbol : &key->object) = profile_keep(profile, name);
		return;
	}
	rows_name_function(profile, replay, bucket->function, key);
}

struct row_key rows_key(struct profile *profile, struct replay *replay, const struct tally *tally,
			const struct bucket *bucket)
{
	const struct origin *origin = bucket_origin(tally, bucket);
	struct row_key key = { .pid = origin->pid, .tid = origin->tid, .cpu = origin->cpu };
	char comm[COMM_BYTES + 1] = { 0 };
	memcpy(comm, origin->comm, COMM_BYTES);
	key.comm = *comm ? profile_keep(profile, comm) : NULL;
	if (sort_has(&profile->sort, SORT_FILE))
		key.file = vector_last(&profile->sources)->path;
	if (sort_is_by_code(&profile->sort))
		name_code(profile, replay, bucket, &key);
	return key;
}

/* Equal texts are kept once, so equal keys have equal bytes. */
static size_t find_row(struct profile *profile, const struct row_key *key)
{
	uint32_t row = string_table_add_bytes(&profile->keys, key, sizeof(*key));
	if (row == profile->rows.count) {
		const void *kept = string_table_get(&profile->keys, row);
		vector_push(&profile->rows, (struct profile_row){ kept });
		vector_resize(&profile->amounts, (1 + profile->rows.count) * profile->events.count);
	}
	return row;
}

static struct amount *amounts_of(const struct profile *profile, size_t row)
{
	return profile->amounts.items + (1 + row) * profile->events.count;
}

/* What one count stands for, in fixed point. */
static uint64_t estimate_factor(const struct event_account *account)
{
	double factor = account_estimate(account, 1);
	return (uint64_t)ldexp(isnan(factor) ? 1 : fmin(factor, INT32_MAX), ESTIMATE_FRACTION_BITS);
}

static void add_bucket(struct profile *profile, const struct tallied *from,
		       const struct tally *tally, const struct bucket *bucket)
{
	const struct description *description = from->account->description;
	struct row_key key = rows_key(profile, from->replay, tally, bucket);
	size_t row = find_row(profile, &key);
	bool has_task = bucket_has_task(tally, bucket);
	profile->rows.items[row].has_tail |= has_task && bucket->kind == READOUT_TAIL;
	for (uint32_t column = 0; column < bucket->width; column++) {
		uint32_t index = bucket->event + column;
		uint64_t count = bucket_counts(tally, bucket)[column];
		struct profile_event *event = &profile->events.items[from->places[index]];
		if (has_task && event_leads(description, bucket->event))
			event->by_leader += count;
		if (event_placed_by(description, index) != bucket->event)
			continue;
		struct amount *amount = &amounts_of(profile, row)[from->places[index]];
		amount->count += count;
		amount->estimate += (unsigned __int128)count *
				    estimate_factor(&from->account->events.items[index]);
		if (bucket->kind == READOUT_SAMPLE)
			amount->samples += bucket_readouts(tally, bucket);
		if (!has_task)
			event->taskless += count;
	}
}

void rows_add_tally(struct profile *profile, const struct tallied *from, const struct tally *tally)
{
	vector_for_each(bucket, &tally->buckets)
		add_bucket(profile, from, tally, bucket);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct profile *profile = context;
	const struct profile_row *a = left, *b = right;
	uint32_t main_event = profile->main_event;
	int order = COMPARE(b->amounts[main_event].count, a->amounts[main_event].count);
	for (size_t event = 0; !order && event < profile->events.count; event++)
		order = COMPARE(b->amounts[event].count, a->amounts[event].count);
	return order ?: row_key_compare(&profile->sort, a->key, b->key);
}

/* False if the row holds nothing to show. */
static bool add_to_total(struct profile *profile, struct profile_row *row)
{
	bool holds_any = false;
	profile->total.has_tail |= row->has_tail;
	for (size_t event = 0; event < profile->events.count; event++) {
		struct amount *amount = &row->amounts[event];
		struct amount *total = &profile->total.amounts[event];
		/* Some recordings may have counted it, but a part must not pass for the sum. */
		if (profile->events.items[event].unavailable)
			*amount = (struct amount){ 0 };
		total->count += amount->count;
		total->samples += amount->samples;
		total->estimate += amount->estimate;
		holds_any |= amount->count || amount->samples;
	}
	return holds_any;
}

void rows_finish(struct profile *profile)
{
	vector_resize(&profile->amounts, (1 + profile->rows.count) * profile->events.count);
	profile->total.amounts = profile->amounts.items;
	size_t kept = 0;
	for (size_t i = 0; i < profile->rows.count; i++) {
		struct profile_row row = profile->rows.items[i];
		row.amounts = amounts_of(profile, i);
		if (add_to_total(profile, &row))
			profile->rows.items[kept++] = row;
	}
	profile->rows.count = kept;
	if (kept > 1)
		qsort_r(profile->rows.items, kept, sizeof(struct profile_row), compare_rows,
			profile);
}
