#include "query/calls.h"

#include "format/schema.h"
#include "query/cursor.h"
#include "query/ratios.h"
#include "query/table_limit.h"

#include <inttypes.h>

static const char NO_VALUE[] = "[none or unknown]";
static const char WHY_LOST[] = "markers were lost; record with a larger ring (-m)";

void calls_deinit(struct calls *calls)
{
	vector_for_each(row, &calls->rows)
		for (size_t i = 0; i <= calls->wall; i++)
			map_deinit(&row->spreads[i].calls_by_value);
	vector_deinit(&calls->rows);
	string_table_deinit(&calls->keys);
	arena_deinit(&calls->arena);
}

/* As "read /etc/hosts", or "order (text tea)". */
static void name_row(struct calls *calls, const struct sort *sort, struct region_row *row)
{
	const char *name = "", *region = NULL;
	for (size_t i = 0; i < sort->count; i++) {
		struct short_text room;
		const char *label = row->key->is_other
					    ? NAME_OF_OTHER
					    : row_key_label(row->key, sort->fields[i], &room);
		/* Most system calls have no path, and no errno. */
		bool is_usual = !label && calls->are_syscalls && sort->fields[i] >= FIELDS_BUILT_IN;
		label = row->labels[i] =
			arena_strdup(&calls->arena, !is_usual	      ? label ?: "[unknown]"
						    : sort->count > 1 ? "-"
								      : NO_VALUE);
		if (calls->are_syscalls && !is_usual)
			name = arena_printf(&calls->arena, "%s%s%s", name, *name ? " " : "", label);
		else if (!calls->are_syscalls && sort->fields[i] == FIELD_REGION)
			region = label;
		else if (!calls->are_syscalls)
			name = arena_printf(&calls->arena, "%s%s%s %s", name, *name ? ", " : "",
					    sort_field_name(sort, sort->fields[i]), label);
	}
	if (region && *name)
		region = arena_printf(&calls->arena, "%s (%s)", region, name);
	row->name = row->key->is_other ? NAME_OF_OTHER : region ?: *name ? name : NO_VALUE;
}

static uint32_t row_of(struct calls *calls, struct profile *profile, struct row_key key)
{
	row_key_keep(&key, &profile->text);
	uint32_t row = string_table_add_bytes(&calls->keys, &key, sizeof(key));
	size_t columns = calls->wall + 1;
	if (row < calls->rows.count)
		return row;
	vector_push(&calls->rows,
		    (struct region_row){
			    .key = (const void *)string_table_get(&calls->keys, row),
			    .totals = arena_alloc(&calls->arena, columns * sizeof(uint64_t)),
			    .spreads = arena_alloc(&calls->arena,
						   columns * sizeof(struct call_spread)) });
	name_row(calls, &profile->sort, vector_last(&calls->rows));
	return row;
}

/* The rows that one block's calls have gone to. Its text stays in place, so a pointer stands for
 * it. */
struct row_cache {
	struct map rows; /* from the place for the fields so far, and the next one's value, to a
			    place */
	u32_vector by_place; /* 1 + the row, or 0 */
};

static void row_cache_deinit(struct row_cache *cache)
{
	map_deinit(&cache->rows);
	vector_deinit(&cache->by_place);
}

static uint32_t row_of_call(struct calls *calls, struct profile *profile,
			    const struct source *source, const struct row_ref *ref,
			    struct row_cache *cache)
{
	struct subject subject = subject_of_row(source->replay, ref->block, ref->row, ref->counts);
	uint64_t from_ns = source->filter->from_ns;
	if (source->slice_ns)
		subject.elapsed_ns -=
			subtract_or_zero(subject.elapsed_ns, from_ns) % source->slice_ns;
	struct value values[SORT_FIELDS_MAX];
	uint64_t place = 0;
	for (size_t i = 0; i < profile->sort.count; i++) {
		values[i] = field_value(&subject, source->sorted[i]);
		place = *map_insert(&cache->rows, 2 * place + value_is_known(values[i]),
				    values[i].type == VALUE_TEXT ? (uintptr_t)values[i].text
								 : values[i].number,
				    (uint32_t)cache->rows.count + 1);
	}
	vector_resize(&cache->by_place, cache->rows.count + 1);
	if (cache->by_place.items[place])
		return cache->by_place.items[place] - 1;
	struct row_key key = row_key_unknown();
	for (size_t i = 0; i < profile->sort.count; i++)
		row_key_set(&key, profile->sort.fields[i], values[i]);
	if (sort_has(&profile->sort, FIELD_REGION) && !calls->are_syscalls)
		key.region = key.region ?: "[unknown]";
	cache->by_place.items[place] = 1 + row_of(calls, profile, key);
	return cache->by_place.items[place] - 1;
}

static void note_if_slow(struct region_row *row, struct slow_call call)
{
	for (struct slow_call *slow = row->slowest; slow < row->slowest + SLOWEST_CALLS; slow++) {
		if (slow->path && slow->length_ns >= call.length_ns)
			continue;
		struct slow_call displaced = *slow;
		*slow = call;
		call = displaced;
	}
}

/* Recursive calls that no exact call has yet been seen to hold. Each is its end, then its counts.
 */
struct inner_calls {
	VECTOR(u64_vector) lists;
	struct map by_thread_and_row;
};

static void inner_calls_deinit(struct inner_calls *inner)
{
	vector_for_each(list, &inner->lists)
		vector_deinit(list);
	vector_deinit(&inner->lists);
	map_deinit(&inner->by_thread_and_row);
}

/* What the call adds to its region's totals: its counts, less those of the calls within it. */
static void take_new_counts(struct inner_calls *inner, const struct row_ref *ref, uint32_t row,
			    uint64_t *counts)
{
	const struct row *call = ref->row;
	uint32_t width = ref->width, tid = (uint32_t)ref->origin->tid;
	memcpy(counts, ref->counts, width * sizeof(*counts));
	if (!call->is_recursive && !map_find(&inner->by_thread_and_row, tid, row))
		return;
	uint32_t place =
		*map_insert(&inner->by_thread_and_row, tid, row, (uint32_t)inner->lists.count);
	vector_resize(&inner->lists, inner->by_thread_and_row.count);
	u64_vector *list = &inner->lists.items[place];
	uint64_t from_ns = call->time_ns - counts[width - 1];
	for (; list->count && list->items[list->count - width - 1] > from_ns;
	     list->count -= width + 1)
		for (uint32_t i = 0; i < width; i++)
			counts[i] =
				subtract_or_zero(counts[i], list->items[list->count - width + i]);
	if (!call->is_recursive)
		return;
	vector_push(list, call->time_ns);
	vector_append(list, ref->counts, width);
}

/* `number` is that of its row, from 1. */
static void add_call(struct calls *calls, const struct source *source, const struct row_ref *ref,
		     uint32_t number, struct inner_calls *inner, const char *path)
{
	struct region_row *row = &calls->rows.items[number - 1];
	if (ref->row->kind == READOUT_GAP) {
		row->inexact_calls++;
		row->inexact_by_cause[ref->row->cause]++;
		return;
	}
	row->calls++;
	const uint64_t *counts = ref->counts, length_ns = counts[ref->width - 1];
	uint64_t fresh[GROUP_EVENTS_MAX];
	take_new_counts(inner, ref, number, fresh);
	for (uint32_t column = 0; column < ref->width; column++) {
		size_t event = column + 1 < ref->width ? source->places[ref->first_event + column]
						       : calls->wall;
		row->totals[event] += fresh[column];
		row->spreads[event].sum += counts[column];
		++*map_insert(&row->spreads[event].calls_by_value, counts[column], 0, 0);
	}
	uint64_t from_ns = subtract_or_zero(ref->row->time_ns - length_ns,
					    replay_description(source->replay)->start_ns);
	note_if_slow(row, (struct slow_call){ length_ns, from_ns, ref->origin->tid, path });
}

static struct error *count_lost_calls(const struct source *source, const char *kind,
				      uint64_t *count)
{
	struct filter threads = { .pids = source->filter->pids,
				  .tids = source->filter->tids,
				  .calls = kind };
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		source->replay,
		&(struct cursor_request){ &threads, ROW_OF_CALL, .unordered = true });
	for (;;) {
		struct row_ref ref;
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		*count += ref.row->kind == READOUT_GAP && ref.row->cause == GAP_LOST;
	}
}

/*
 * Of a lost call only the thread is known, so no other filter can judge it. Nor is its kind known:
 * where there are regions, it is stored as one of theirs.
 */
static struct error *count_unplaced_calls(struct calls *calls, const struct source *source)
{
	const struct loss *loss = &replay_status(source->replay)->lost[LOST_SAMPLES];
	struct filter rest = *source->filter;
	rest.pids = rest.tids = (id_ranges){ 0 };
	bool has_other_kind =
		calls->are_syscalls && description_has_regions(replay_description(source->replay));
	if ((!loss->records && !loss->stretches) || (!filter_is_active(&rest) && !has_other_kind))
		return NULL;
	if (has_other_kind)
		TRY(count_lost_calls(source, REGION_CALLS, &calls->unplaced_calls));
	return count_lost_calls(source, source->filter->calls, &calls->unplaced_calls);
}

struct error *calls_add(struct calls *calls, struct profile *profile, const struct source *source)
{
	const struct replay *replay = source->replay;
	TRY(replay_expect_calls(replay, source->filter->calls ?: REGION_CALLS));
	calls->are_syscalls = !strcmp(source->filter->calls ?: REGION_CALLS, SYSCALL_CALLS);
	for (size_t i = 0; i < profile->sort.count; i++)
		calls->is_by_file |= !strcmp(
			sort_field_name(&profile->sort, profile->sort.fields[i]), PATH_FIELD);
	calls->wall = profile->events.count;
	calls->marker_ns = MAX(calls->marker_ns, replay_description(replay)->marker_ns);
	const char *path = profile_keep(profile, replay_path(replay));
	CLEANUP(row_cache_deinit) struct row_cache cache = { 0 };
	uint32_t errno_field =
		calls->are_syscalls
			? description_find_field(replay_description(source->replay), ERRNO_FIELD)
			: NOT_DECLARED;
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		source->replay,
		&(struct cursor_request){ source->filter, ROW_OF_CALL, .unordered = true });
	CLEANUP(inner_calls_deinit) struct inner_calls inner = { 0 };
	for (uint64_t serial = UINT64_MAX;;) {
		struct row_ref ref;
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return count_unplaced_calls(calls, source);
		if (ref.block_serial != serial) {
			serial = ref.block_serial;
			map_clear(&cache.rows);
			cache.by_place.count = 0;
		}
		uint32_t row = row_of_call(calls, profile, source, &ref, &cache);
		TRY(check_table_size(calls->rows.count, SPREAD_BARS * (calls->wall + 1)));
		add_call(calls, source, &ref, row + 1, &inner, path);
		calls->rows.items[row].errors +=
			ref.row->kind != READOUT_GAP &&
			value_is_known(
				block_value(ref.block, ref.row, errno_field, FIELD_TYPE_TEXT));
	}
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(((const struct map_entry *)left)->first,
		       ((const struct map_entry *)right)->first);
}

/* Each figure is that of a real call: the least that the share does not exceed. */
static void settle_spread(struct call_spread *spread, uint64_t calls)
{
	AUTO_VECTOR VECTOR(struct map_entry) values = { 0 };
	map_for_each(entry, &spread->calls_by_value)
		vector_push(&values, *entry);
	vector_sort(&values, compare_values);
	uint64_t passed = 0;
	vector_for_each(value, &values) {
		spread->least = passed ? spread->least : value->first;
		spread->median = 2 * passed < calls ? value->first : spread->median;
		spread->percentile_99 =
			100 * passed < 99 * calls ? value->first : spread->percentile_99;
		spread->greatest = value->first;
		passed += value->value;
	}
	double width = ((double)(spread->percentile_99 - spread->least) + 1) / SPREAD_BARS;
	vector_for_each(value, &values)
		spread->bars[(size_t)MIN((double)(value->first - spread->least) / width,
					 SPREAD_BARS - 1)] += value->value;
}

static int compare_rows(const void *left, const void *right, void *calls)
{
	const struct region_row *a = left, *b = right;
	size_t wall = ((const struct calls *)calls)->wall;
	return COMPARE(b->totals[wall], a->totals[wall]) ?: strcmp(a->name, b->name);
}

static void find_inexact_calls(const struct calls *calls, const struct region_row *row,
			       struct findings *findings)
{
	static const char *const explanations[GAP_CAUSES] = {
		[GAP_LOST] = WHY_LOST,
		[GAP_THROTTLED] =
			"the kernel throttled the counters; record with a longer period (-c)",
		[GAP_UNCOUNTED] = "the counters were switched off or taken by others meanwhile",
		[GAP_UNPAIRED] =
			("its beginning or its end was not seen, as after longjmp, an "
			 "exception, a tail call or a fork, or where the measuring began or ended"),
	};
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		if (row->inexact_by_cause[cause] && !(cause == GAP_LOST && calls->unplaced_calls))
			findings_add(findings, FINDING_INEXACT_CALLS,
				     "%s: %" PRIu64 " of %" PRIu64 " calls are in no figure, as %s",
				     row->name, row->inexact_by_cause[cause],
				     row->calls + row->inexact_calls,
				     calls->are_syscalls && cause == GAP_UNPAIRED ? "they were under way when the measuring or their thread began or ended" : explanations[cause] ?: "a later version set them apart");
}

static void add_numbers_of_calls(struct region_row *sum, const struct region_row *row)
{
	sum->calls += row->calls;
	sum->errors += row->errors;
	sum->inexact_calls += row->inexact_calls;
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		sum->inexact_by_cause[cause] += row->inexact_by_cause[cause];
}

static void add_row(struct calls *calls, struct region_row *sum, struct region_row *row)
{
	add_numbers_of_calls(sum, row);
	for (size_t i = 0; i < SLOWEST_CALLS && row->slowest[i].path; i++)
		note_if_slow(sum, row->slowest[i]);
	for (size_t event = 0; event <= calls->wall; event++) {
		sum->totals[event] += row->totals[event];
		sum->spreads[event].sum += row->spreads[event].sum;
		map_for_each(entry, &row->spreads[event].calls_by_value)
			*map_insert(&sum->spreads[event].calls_by_value, entry->first, 0, 0) +=
				entry->value;
		map_deinit(&row->spreads[event].calls_by_value);
	}
}

static void apply_limit(struct calls *calls, struct profile *profile)
{
	uint32_t other = row_of(calls, profile, row_key_of_other(&profile->sort));
	struct region_row *rows = calls->rows.items;
	for (size_t i = profile->view.limit; i < other; i++)
		add_row(calls, &rows[other], &rows[i]);
	rows[profile->view.limit] = rows[other];
	calls->rows.count = profile->view.limit + 1;
}

void calls_finish(struct calls *calls, struct profile *profile)
{
	findings_drop_those_of_samples(&profile->findings);
	if (calls->unplaced_calls)
		findings_add(&profile->findings, FINDING_INEXACT_CALLS,
			     "up to %" PRIu64 " calls that may belong here are in no figure, as %s",
			     calls->unplaced_calls, WHY_LOST);
	if (!calls->rows.count) {
		findings_add(&profile->findings,
			     profile->filtered ? FINDING_NO_MATCH : FINDING_INEXACT_CALLS,
			     profile->filtered ? "no call passes the filters; widen them"
			     : calls->are_syscalls
				     ? "no system call that was traced ended here"
				     : "no call ended here. If markers were passed, build the "
				       "program again with this version's leadsamp_region.h, and "
				       "leave LEADSAMP_STUB in its environment");
		return;
	}
	qsort_r(calls->rows.items, calls->rows.count, sizeof(struct region_row), compare_rows,
		calls);
	if (profile->view.limit && calls->rows.count > profile->view.limit)
		apply_limit(calls, profile);
	/* A loss hits all system calls alike, so they share one finding. */
	struct region_row all = { "system calls" };
	vector_for_each(row, &calls->rows) {
		for (size_t event = 0; event <= calls->wall; event++)
			settle_spread(&row->spreads[event], row->calls);
		add_numbers_of_calls(&all, row);
		if (!calls->are_syscalls)
			find_inexact_calls(calls, row, &profile->findings);
	}
	if (calls->are_syscalls)
		find_inexact_calls(calls, &all, &profile->findings);
}

struct region_in_profile {
	const struct profile *profile;
	const struct region_row *row;
};

static struct term term_in_region(const void *context, uint32_t index)
{
	const struct region_in_profile *at = context;
	const struct profile_event *event = &at->profile->events.items[index];
	return (struct term){
		.count = event->scale * (double)at->row->totals[index],
		.unavailable = event->unavailable || !calls_have_event(at->profile, index),
		.whole = true,
	};
}

double region_metric(const struct profile *profile, const struct region_row *row,
		     const struct metric *metric)
{
	return ratio_evaluate(metric, RATIO_OF_TASKS, term_in_region,
			      &(struct region_in_profile){ profile, row });
}
