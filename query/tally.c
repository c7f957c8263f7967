#include "query/tally.h"

#include "base/arithmetic.h"
#include "query/replay/variance.h"

enum {
	VARIANCE_WORDS = 2,
};

void tally_deinit(struct tally *tally)
{
	vector_deinit(&tally->buckets);
	vector_deinit(&tally->sums);
	vector_deinit(&tally->first_bucket_by_values);
	map_deinit(&tally->bucket_by_key);
	string_table_deinit(&tally->tasks);
	string_table_deinit(&tally->stacks);
	string_table_deinit(&tally->values);
	vector_deinit(&tally->row_values);
	vector_deinit(&tally->shortcut_by_site);
	spread_deinit(&tally->waits);
	vector_deinit(&tally->site_by_location);
	vector_deinit(&tally->task_by_origin);
	vector_deinit(&tally->stack_by_frame);
	vector_deinit(&tally->slice_by_origin);
}

static uint32_t task_number(struct tally *tally, const struct group_by *group_by,
			    const struct origin *origin, uint64_t slice)
{
	/* Its bytes are the key, padding included. */
	struct task_slice task;
	memset(&task, 0, sizeof(task));
	task.has_task = origin->tid != UNKNOWN_ID;
	task.slice = slice;
	task.origin.stream = group_by->streams ? origin->stream : 0;
	for (enum field field = 0; field < FIELDS_BUILT_IN; field++) {
		size_t offset = built_in_fields[field].origin_offset;
		if (group_by_has(group_by, field))
			memcpy((char *)&task.origin + offset, (const char *)origin + offset,
			       built_in_fields[field].origin_size);
	}
	return string_table_add_bytes(&tally->tasks, &task, sizeof(task));
}

static uint32_t series_and_kind(uint32_t event, uint8_t kind, uint8_t cause)
{
	return event << 16 | (uint32_t)cause << 8 | (kind + 1U);
}

static uint64_t rest_of_key(const struct bucket *bucket)
{
	return (uint64_t)bucket->callers << 32 |
	       series_and_kind(bucket->event, bucket->kind, bucket->cause);
}

/* Whether the bucket is the first of its values, as it may become. It then sets `index`. */
static bool is_first_of_values(struct tally *tally, const struct bucket *wanted, uint32_t *index)
{
	vector_resize(&tally->first_bucket_by_values, tally->values.strings.count);
	uint32_t *first = &tally->first_bucket_by_values.items[wanted->values];
	*first = *first ?: (uint32_t)tally->buckets.count + 1;
	*index = *first - 1;
	return *index == tally->buckets.count ||
	       (tally->buckets.items[*index].site == wanted->site &&
		rest_of_key(&tally->buckets.items[*index]) == rest_of_key(wanted));
}

static uint32_t number_bucket(struct tally *tally, struct bucket wanted, uint32_t width)
{
	uint32_t index;
	if (!wanted.values || !is_first_of_values(tally, &wanted, &index))
		index = *map_insert(&tally->bucket_by_key,
				    (uint64_t)(wanted.values ?: wanted.task) << 32 | wanted.site,
				    rest_of_key(&wanted), (uint32_t)tally->buckets.count);
	if (index == tally->buckets.count) {
		wanted.first_sum = (uint32_t)tally->sums.count;
		vector_push(&tally->buckets, wanted);
		vector_resize(&tally->sums, wanted.first_sum + 1 + width);
	}
	return index;
}

/* Where the bucket's sums begin. */
static size_t find_bucket(struct tally *tally, struct bucket wanted, uint32_t width)
{
	uint32_t index = number_bucket(tally, wanted, width);
	return tally->buckets.items[index].first_sum;
}

static void enter_block(struct tally *tally, const struct group_by *group_by,
			const struct block *block)
{
	string_table_add(&tally->stacks, "");
	string_table_add(&tally->values, "");
	tally->slice_by_origin.count = tally->stack_by_frame.count = 0;
	vector_resize(&tally->slice_by_origin, block->origins.count);
	vector_resize(&tally->stack_by_frame, group_by->stacks ? 2 * block->frames.count : 0);
	vector_resize(&tally->task_by_origin, block->origins.count);
	for (size_t i = 0; i < block->origins.count; i++)
		tally->task_by_origin.items[i] =
			task_number(tally, group_by, &block->origins.items[i], 0);
	size_t sites = tally->shortcut_by_site.count;
	vector_for_each(site, &tally->site_by_location)
		sites = MAX(sites, (size_t)*site + 1);
	vector_resize(&tally->shortcut_by_site, sites);
}

static void enter_slice(struct tally *tally, const struct group_by *group_by, struct slices slices,
			const struct block *block, const struct row *row)
{
	uint64_t slice = slice_at(slices, row->time_ns);
	if (slice == tally->slice_by_origin.items[row->origin])
		return;
	tally->slice_by_origin.items[row->origin] = slice;
	tally->task_by_origin.items[row->origin] =
		task_number(tally, group_by, &block->origins.items[row->origin], slice);
}

static uint32_t callers_of(struct tally *tally, const struct block *block, const struct row *row)
{
	bool cut = row->truncated && row_booked_as(row) == READOUT_SAMPLE;
	uint32_t *known = &tally->stack_by_frame.items[2 * row->caller + cut];
	if (*known || !(row->caller || cut))
		return *known;
	uint32_t sites[STACK_DEPTH_MAX + 1], *end = sites + ARRAY_SIZE(sites), *first = end;
	for (uint32_t at = row->caller; at; at = block->frames.items[at].caller)
		*--first = tally->site_by_location.items[block->frames.items[at].location];
	if (cut)
		*--first = SITE_CUT;
	return *known = string_table_add_bytes(&tally->stacks, first,
					       (size_t)(end - first) * sizeof(*first));
}

/* Each value is its type, and then its text or its number. */
static uint32_t values_number(struct tally *tally, const struct group_by *group_by, uint32_t task,
			      const struct subject *subject)
{
	byte_vector *bytes = &tally->row_values;
	bytes->count = 0;
	vector_append(bytes, (const uint8_t *)&task, sizeof(task));
	for (size_t i = 0; i < group_by->of_rows_count; i++) {
		struct value value = field_value(subject, group_by->of_rows[i]);
		vector_push(bytes, (uint8_t)value.type);
		if (value.type == VALUE_TEXT)
			vector_append(bytes, value.text, strlen(value.text) + 1);
		else
			vector_append(bytes, (const uint8_t *)&value.number, sizeof(value.number));
	}
	return string_table_add_bytes(&tally->values, bytes->items, bytes->count);
}

uint32_t tally_values(const struct tally *tally, uint32_t entry, struct value *values)
{
	const struct interned *bytes = &tally->values.strings.items[entry];
	uint32_t task;
	memcpy(&task, bytes->text, sizeof(task));
	for (const char *at = bytes->text + sizeof(task); at < bytes->text + bytes->length;
	     values++) {
		values->type = (enum value_type) * at++;
		if (values->type == VALUE_TEXT)
			values->text = at;
		else
			memcpy(&values->number, at, sizeof(values->number));
		at += values->type == VALUE_TEXT ? strlen(at) + 1 : sizeof(values->number);
	}
	return task;
}

static uint32_t values_of_row(struct tally *tally, const struct group_by *group_by, uint32_t task,
			      const struct block *block, const struct row *row)
{
	struct subject subject =
		subject_of_row(group_by->replay, block, row,
			       block_counts(block, (size_t)(row - block->rows.items)));
	return values_number(tally, group_by, task, &subject);
}

static void spread_waits(struct tally *tally, const struct group_by *group_by,
			 const struct block *block)
{
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct bucket wanted = { tally->task_by_origin.items[row->origin],
					 tally->site_by_location.items[row->location],
					 group_by->stacks ? callers_of(tally, block, row) : 0,
					 (uint16_t)block->event,
					 row->kind,
					 row->cause };
		if (group_by->of_rows_count)
			wanted.values = values_of_row(tally, group_by, wanted.task, block, row);
		spread_add_wait(&tally->waits, number_bucket(tally, wanted, 1), row->time_ns,
				*block_counts(block, i), row_is_counted(row));
	}
}

/* By a hash of its time, since every Nth sample could keep step with a loop. */
static inline bool keeps_stack(const struct row *row, uint32_t stride)
{
	return !stride || !(((hash_pair(row->time_ns, 0) >> 32) * stride) >> 32);
}

static void add_variance(uint64_t *words, unsigned __int128 more)
{
	unsigned __int128 variance;
	memcpy(&variance, words, sizeof(variance));
	variance += more;
	memcpy(words, &variance, sizeof(variance));
}

/*
 * A slice that has passed seldom gets more, and a visitor joins equal sums itself. So the map need
 * not outgrow the cache.
 */
static void forget_past_slices(struct tally *tally, struct slices slices, const struct block *block)
{
	const size_t cached_keys = 1 << 14;
	uint64_t slice = block->rows.count ? slice_at(slices, block->rows.items->time_ns) : 0;
	if (tally->bucket_by_key.count < cached_keys || slice <= tally->forgotten_until)
		return;
	map_clear(&tally->bucket_by_key);
	tally->forgotten_until = slice;
}

void tally_add_block(struct tally *tally, const struct group_by *group_by,
		     const struct description *description, const struct block *block)
{
	const struct slices slices = { description->start_ns + group_by->from_ns,
				       group_by->slice_ns };
	const bool is_wait = event_is_duration(description, block->event);
	enter_block(tally, group_by, block);
	tally->waits.slices = slices;
	if (group_by->streams && group_by->slice_ns && !is_wait)
		forget_past_slices(tally, slices, block);
	if (group_by->slice_ns && is_wait)
		spread_waits(tally, group_by, block);
	/* Locals, since a store to a sum might otherwise change any of these. */
	const uint32_t event = block->event, width = block->width;
	const bool by_slice = group_by->slice_ns && !is_wait, by_stack = group_by->stacks;
	const bool by_values = group_by->of_rows_count;
	const bool is_weighed = event_is_weighed(description, event);
	const uint32_t own_field = is_weighed ? field_of_own_part(description, event) : 0;
	const uint32_t stride = event ? 0 : group_by->stack_stride;
	const uint32_t *tasks = tally->task_by_origin.items, *sites = tally->site_by_location.items;
	struct shortcut *shortcuts = tally->shortcut_by_site.items;
	const uint64_t *counts = block->counts.items;
	const struct row *end =
		block->rows.count ? vector_last(&block->rows) + 1 : block->rows.items;

	for (const struct row *row = block->rows.items; row < end; row++) {
		if (by_slice)
			enter_slice(tally, group_by, slices, block, row);
		uint32_t task = tasks[row->origin], site = sites[row->location];
		uint32_t callers = !by_stack		      ? 0
				   : keeps_stack(row, stride) ? callers_of(tally, block, row)
							      : STACK_LEFT_OUT;
		uint32_t values = by_values ? values_of_row(tally, group_by, task, block, row) : 0;
		uint64_t tag = (uint64_t)(values ?: task) << 32 |
			       series_and_kind(event, row->kind, row->cause);
		struct shortcut *shortcut = &shortcuts[site];
		if (shortcut->tag != tag || shortcut->callers != callers) {
			struct bucket wanted = {
				task,	    site,  callers, (uint16_t)event, row_booked_as(row),
				row->cause, values
			};
			uint32_t number =
				number_bucket(tally, wanted, width + is_weighed * VARIANCE_WORDS);
			struct bucket *bucket = &tally->buckets.items[number];
			bucket->has_tail |= row->kind == READOUT_TAIL;
			*shortcut = (struct shortcut){ tag, callers, bucket->first_sum };
		}
		uint64_t *sums = tally->sums.items + shortcut->first_sum;
		*sums++ += row_is_counted(row) && row_booked_as(row) == row->kind;
		for (uint32_t i = 0; i < width; i++)
			sums[i] += *counts++;
		if (is_weighed)
			add_variance(sums + 1, variance_of_row(block, row, own_field));
	}
}

static uint32_t copy_entry(struct string_table *table, const struct string_table *from,
			   uint32_t number)
{
	const struct interned *entry = &from->strings.items[number];
	return string_table_add_bytes(table, entry->text, entry->length);
}

void tally_add_scaled(struct tally *tally, const struct tally *other, const struct sites *sites,
		      double factor, uint64_t seed)
{
	CLEANUP(map_deinit) struct map fractions = { 0 }; /* in units of 2^-32 */
	string_table_add(&tally->stacks, "");
	vector_for_each(bucket, &other->buckets) {
		const struct description *description = replay_description(sites->replay);
		uint32_t width = readout_width(description, bucket->event);
		bool is_weighed = event_is_weighed(description, bucket->event);
		bool is_held =
			event_kind(&description->events.items[bucket->event]) == EVENT_KIND_SIGNED;
		double kept = is_held ? 1 : factor;
		uint64_t code = (uint64_t)sites_get(sites, bucket->site).function << 32 |
				series_and_kind(bucket->event, bucket->kind, bucket->cause);
		uint64_t scaled[1 + GROUP_EVENTS_MAX], any = 0;
		for (uint32_t i = 0; i <= width; i++) {
			uint32_t *fraction =
				map_insert(&fractions, code, i, (uint32_t)hash_pair(code, seed));
			unsigned __int128 sum = other->sums.items[bucket->first_sum + i];
			sum = sum * (uint64_t)(kept * 0x1p32) + *fraction;
			*fraction = (uint32_t)sum;
			any |= scaled[i] = (uint64_t)(sum >> 32);
		}
		if (!any || (is_held && !*bucket_counts(other, bucket)))
			continue;
		/* Sums that decay are never by fields of rows. */
		struct bucket wanted = *bucket;
		wanted.task = copy_entry(&tally->tasks, &other->tasks, bucket->task);
		wanted.callers = copy_entry(&tally->stacks, &other->stacks, bucket->callers);
		size_t first_sum = find_bucket(tally, wanted, width + is_weighed * VARIANCE_WORDS);
		for (uint32_t i = 0; i <= width; i++)
			tally->sums.items[first_sum + i] += scaled[i];
		if (!is_weighed)
			continue;
		unsigned __int128 variance = bucket_variance(other, bucket);
		add_variance(&tally->sums.items[first_sum + 2],
			     is_held ? variance
				     : (unsigned __int128)((double)variance * kept * kept));
	}
}
