/* Makes the rows of a table from the leaves, with their callees' counts if the view has those. */
#include "base/arithmetic.h"
#include "base/radix.h"
#include "query/answer.h"
#include "query/ratios.h"
#include "query/table_limit.h"
#include "query/unseen.h"

static uint32_t add_row(struct answer *answer, const struct row_key *key, uint32_t code)
{
	struct profile *profile = answer->profile;
	uint32_t row = string_table_add_bytes(&profile->keys, key, sizeof(*key));
	if (row == profile->rows.count) {
		vector_push(&profile->rows,
			    (struct profile_row){ key_at(&profile->keys, row),
						  .blended = answer->blended_by_code[code] });
	}
	return row;
}

/* With no field of code, a task's key is its row's. There may be millions, so none is copied. */
static void make_tasks_rows(struct answer *answer)
{
	struct profile *profile = answer->profile;
	profile->keys = answer->tasks;
	answer->tasks = (struct string_table){ 0 };
	for (uint32_t task = 0; task < profile->keys.strings.count; task++)
		vector_push(&profile->rows, (struct profile_row){ key_at(&profile->keys, task) });
	answer->tasks_are_rows = true;
}

uint32_t answer_row(struct answer *answer, uint32_t task, uint32_t code)
{
	if (answer->tasks_are_rows)
		return key_at(&answer->profile->keys, task)->is_other ? answer_other_row(answer)
								      : task;
	if (code >= answer->recent_by_code.count)
		vector_resize(&answer->recent_by_code, answer->codes.strings.count);
	struct recent_row *recent = &answer->recent_by_code.items[code];
	if (recent->row && recent->task == task)
		return recent->row - 1;
	uint32_t *row = map_insert(&answer->row_by_key, task, code, UINT32_MAX);
	if (*row == UINT32_MAX) {
		struct row_key key = *key_at(&answer->codes, code);
		const struct row_key *of_task = key_at(&answer->tasks, task);
		const struct sort *sort = &answer->profile->sort;
		for (size_t i = 0; i < sort->count; i++)
			if (!field_is_code(sort->fields[i]))
				row_key_set(&key, sort->fields[i],
					    row_key_value(of_task, sort->fields[i]));
		*row = of_task->is_other ? answer_other_row(answer) : add_row(answer, &key, code);
	}
	*recent = (struct recent_row){ task, *row + 1 };
	return *row;
}

uint32_t answer_other_row(struct answer *answer)
{
	struct row_key key = row_key_of_other(&answer->profile->sort);
	row_key_keep(&key, &answer->profile->text);
	return add_row(answer, &key, (uint32_t)answer->codes.strings.count);
}

static int compare_counts(const struct profile *profile, size_t event, const struct amount *a,
			  const struct amount *b)
{
	return profile->events.items[event].kind == EVENT_KIND_SIGNED
		       ? COMPARE((int64_t)b[event].count, (int64_t)a[event].count)
		       : COMPARE(b[event].count, a[event].count);
}

static int compare_amounts(const struct profile *profile, const struct amount *a,
			   const struct amount *b)
{
	int order = compare_counts(profile, profile->main_event, a, b);
	/* In a table of the heap, those that allocate come before those that only ran. */
	const struct profile_event *events = profile->events.items;
	for (size_t i = 0;
	     !order && events[profile->main_event].is_weighed && i < profile->events.count; i++)
		order = events[i].is_weighed ? compare_counts(profile, i, a, b) : 0;
	for (size_t event = 0; !order && event < profile->events.count; event++)
		order = compare_counts(profile, event, a, b);
	return order;
}

int rows_compare(const void *left, const void *right, void *profile)
{
	const struct profile_row *a = left, *b = right;
	if (a->key->is_other != b->key->is_other)
		return a->key->is_other - b->key->is_other;
	/* Without a sort by time, all rows have the same. */
	if (a->key->time_ns != b->key->time_ns)
		return COMPARE(a->key->time_ns, b->key->time_ns);
	/* Of two with the same inclusive counts, the caller has less of its own. */
	int order = a->inclusive ? compare_amounts(profile, a->inclusive, b->inclusive)
					   ?: compare_amounts(profile, b->amounts, a->amounts)
				 : compare_amounts(profile, a->amounts, b->amounts);
	return order ?: row_key_compare(&((const struct profile *)profile)->sort, a->key, b->key);
}

/* A number that never falls along the order of rows_compare(). */
static uint64_t rough_rank(const struct profile *profile, const struct profile_row *row,
			   bool by_time)
{
	const uint64_t sign = UINT64_C(1) << 63;
	if (row->key->is_other)
		return UINT64_MAX;
	if (by_time)
		return (uint64_t)row->key->time_ns ^ sign;
	bool is_signed = profile->events.items[profile->main_event].kind == EVENT_KIND_SIGNED;
	return ~(row_with_callees(row).amounts[profile->main_event].count ^ (is_signed ? sign : 0));
}

/* A comparison reads from all over memory, so only rows of one rough rank are compared. */
static void sort_rows(struct profile *profile, row_vector *rows)
{
	size_t count = rows->count;
	bool by_time = sort_has(&profile->sort, FIELD_TIME);
	AUTO_FREE struct ranked *ranks = xcalloc(2 * count, sizeof(*ranks));
	for (uint32_t i = 0; i < count; i++)
		ranks[i] = (struct ranked){ rough_rank(profile, &rows->items[i], by_time), i };
	const struct ranked *order = radix_sort(ranks, count);
	AUTO_VECTOR row_vector unsorted = *rows;
	*rows = (row_vector){ 0 };
	vector_resize(rows, count);
	for (size_t i = 0, first = 0; i < count; i++) {
		__builtin_prefetch(&unsorted.items[order[MIN(i + 16, count - 1)].item]);
		rows->items[i] = unsorted.items[order[i].item];
		row_prefetch(&rows->items[i]);
		if (i + 1 < count && order[i + 1].key == order[i].key)
			continue;
		qsort_r(rows->items + first, i + 1 - first, sizeof(*rows->items), rows_compare,
			profile);
		first = i + 1;
	}
}

bool row_is_below_limit(const struct profile *profile, const struct profile_row *row)
{
	bool is_small = row->key->kind == READOUT_SAMPLE && profile->view.least_share > 0;
	for (size_t i = 0; is_small && i < profile->events.count; i++) {
		enum event_kind kind = profile->events.items[i].kind;
		is_small =
			is_below_limit(count_as_real(kind, row_with_callees(row).amounts[i].count),
				       count_as_real(kind, profile->total.amounts[i].count),
				       profile->view.least_share);
	}
	return is_small;
}

struct table_work {
	struct answer *answer;
	u32_vector row_by_leaf; /* UINT32_MAX for an empty one */
	/* The leaves that share a task and callers, which are walked once for all of them. */
	u32_vector families; /* the last leaf of each, from 1 */
	u32_vector earlier_by_leaf; /* in its family, from 1 */
	u32_vector moved_to; /* by row: itself, or [other] */
};

static void table_work_deinit(struct table_work *work)
{
	vector_deinit(&work->row_by_leaf);
	vector_deinit(&work->families);
	vector_deinit(&work->earlier_by_leaf);
	vector_deinit(&work->moved_to);
}

static struct error *find_rows(struct table_work *work)
{
	struct answer *answer = work->answer;
	struct profile *profile = answer->profile;
	CLEANUP(map_deinit) struct map family_by_callers = { 0 };
	/* Most paths have one family, which then needs no map. These count from 1. */
	AUTO_FREE uint32_t *first_by_path = xcalloc(answer->paths.strings.count, sizeof(uint32_t));
	vector_resize(&work->earlier_by_leaf, profile->view.children ? answer->leaves.count : 0);
	for (uint32_t i = 0; i < answer->leaves.count; i++) {
		const struct leaf *leaf = &answer->leaves.items[i];
		bool is_left_out = leaf->frame == FRAME_LEFT_OUT;
		vector_push(&work->row_by_leaf,
			    is_left_out ? UINT32_MAX
					: answer_row(answer, leaf->task, frame_code(leaf->frame)));
		if (is_left_out || !profile->view.children)
			continue;
		uint32_t family = (uint32_t)work->families.count,
			 *first = &first_by_path[leaf->callers];
		*first = *first ?: family + 1;
		if (*first > family ||
		    answer->leaves.items[work->families.items[*first - 1] - 1].task == leaf->task)
			family = *first - 1;
		else
			family = *map_insert(&family_by_callers, leaf->task, leaf->callers, family);
		if (family == work->families.count) {
			vector_push(&work->families, 0);
			struct path callers = path_at(&answer->paths, leaf->callers);
			for (size_t depth = 0; depth < callers.count; depth++)
				answer_row(answer, leaf->task, frame_code(callers.items[depth]));
			TRY(check_table_size(profile->rows.count, profile->events.count));
		}
		work->earlier_by_leaf.items[i] = work->families.items[family];
		work->families.items[family] = i + 1;
	}
	return NULL;
}

/* A row that is twice in a stack gets its counts once. */
static void sum_inclusive(struct table_work *work)
{
	struct answer *answer = work->answer;
	struct profile *profile = answer->profile;
	size_t events = profile->events.count;
	const uint32_t *earlier = work->earlier_by_leaf.items, *moved_to = work->moved_to.items;
	AUTO_FREE uint32_t *credited = xcalloc(profile->rows.count, sizeof(*credited));
	AUTO_FREE struct amount *sum = xcalloc(events, sizeof(*sum));
	vector_for_each(last, &work->families) {
		memset(sum, 0, events * sizeof(*sum));
		bool is_unseen = false;
		for (uint32_t leaf = *last; leaf; leaf = earlier[leaf - 1]) {
			amounts_add(sum, leaf_amounts(answer, leaf - 1), events);
			is_unseen |= answer->leaves.items[leaf - 1].is_unseen;
		}
		/* Most stacks have counts of the first event alone. */
		size_t held = events;
		while (held && !memcmp(&sum[held - 1], &(struct amount){ 0 }, sizeof(*sum)))
			held--;
		const struct leaf *any = &answer->leaves.items[*last - 1];
		struct path callers = path_at(&answer->paths, any->callers);
		for (size_t depth = 0; depth < callers.count; depth++) {
			uint32_t row = moved_to[answer_row(answer, any->task,
							   frame_code(callers.items[depth]))];
			if (credited[row] != *last)
				amounts_add(profile->inclusive.items + row * events, sum, held);
			credited[row] = *last;
			profile->rows.items[row].is_unseen |= is_unseen;
		}
		for (uint32_t leaf = *last; leaf; leaf = earlier[leaf - 1]) {
			uint32_t row = moved_to[work->row_by_leaf.items[leaf - 1]];
			if (credited[row] != *last)
				amounts_add(profile->inclusive.items + row * events,
					    leaf_amounts(answer, leaf - 1), events);
		}
	}
}

static void sum_rows(struct table_work *work)
{
	struct answer *answer = work->answer;
	struct profile *profile = answer->profile;
	size_t events = profile->events.count, rows = profile->rows.count;
	profile->amounts.count = events;
	profile->inclusive.count = 0;
	vector_resize(&profile->amounts, (1 + rows) * events);
	vector_resize(&profile->inclusive, profile->view.children ? rows * events : 0);
	profile->total.amounts = profile->amounts.items;
	for (size_t i = 0; i < rows; i++) {
		profile->rows.items[i].amounts = profile->amounts.items + (1 + i) * events;
		if (profile->view.children)
			profile->rows.items[i].inclusive = profile->inclusive.items + i * events;
	}
	for (size_t i = 0; i < answer->leaves.count; i++) {
		uint32_t index = work->row_by_leaf.items[i];
		if (index == UINT32_MAX)
			continue;
		struct profile_row *row = &profile->rows.items[work->moved_to.items[index]];
		amounts_add(row->amounts, leaf_amounts(answer, i), events);
		row->has_tail |= answer->leaves.items[i].has_tail;
		row->is_unseen |= answer->leaves.items[i].is_unseen;
		row->blended |= profile->rows.items[index].blended;
	}
	sum_inclusive(work);
	vector_for_each(row, &profile->rows)
		unseen_settle_row(profile, row);
}

/* Drops the rows that hold nothing, and orders the rest. */
static void order_rows(const struct table_work *work)
{
	struct profile *profile = work->answer->profile;
	size_t kept = 0, events = profile->events.count;
	AUTO_FREE uint32_t *places = xcalloc(profile->rows.count, sizeof(*places)); /* from 1 */
	AUTO_FREE bool *is_wanted = xcalloc(profile->rows.count, sizeof(*is_wanted));
	for (size_t leaf = 0; keeps_empty_rows(work->answer) && leaf < work->row_by_leaf.count;
	     leaf++)
		if (work->row_by_leaf.items[leaf] != UINT32_MAX)
			is_wanted[work->moved_to.items[work->row_by_leaf.items[leaf]]] = true;
	vector_for_each(row, &profile->rows)
		if (is_wanted[row - profile->rows.items] ||
		    amounts_hold_any(profile, row->inclusive ?: row->amounts))
			profile->rows.items[kept++] = *row;
	profile->rows.count = kept;
	sort_rows(profile, &profile->rows);
	for (uint32_t i = 0; i < kept; i++)
		places[(size_t)(profile->rows.items[i].amounts - profile->amounts.items) / events -
		       1] = i + 1;
	for (size_t leaf = 0; leaf < profile->row_by_leaf.count; leaf++) {
		uint32_t row = work->row_by_leaf.items[leaf];
		if (row != UINT32_MAX)
			profile->row_by_leaf.items[leaf] = places[work->moved_to.items[row]] - 1;
	}
}

/* Moves the rows after the view's limit to [other]. [idle] takes no function's place. */
static void apply_limit(struct table_work *work, uint32_t other)
{
	struct profile *profile = work->answer->profile;
	AUTO_VECTOR row_vector ranked = { 0 };
	for (uint32_t i = 0; i < profile->rows.count; i++) {
		struct profile_row row = profile->rows.items[i];
		row.depth = i;
		if (amounts_hold_any(profile, row.inclusive ?: row.amounts) &&
		    !row_is_idle(profile, row.key))
			vector_push(&ranked, row);
	}
	if (ranked.count <= profile->view.limit)
		return;
	sort_rows(profile, &ranked);
	for (size_t i = profile->view.limit; i < ranked.count; i++)
		work->moved_to.items[ranked.items[i].depth] = other;
	sum_rows(work);
}

struct error *rows_make(struct answer *answer)
{
	struct profile *profile = answer->profile;
	CLEANUP(table_work_deinit) struct table_work work = { answer };
	if (!sort_is_by_code(&profile->sort))
		make_tasks_rows(answer);
	TRY(find_rows(&work));
	uint32_t other = answer_other_row(answer);
	TRY(check_table_size(profile->rows.count - 1, profile->events.count));
	for (uint32_t row = 0; row < profile->rows.count; row++)
		vector_push(&work.moved_to, row);
	sum_rows(&work);
	if (profile->view.least_share > 0) {
		for (uint32_t row = 0; row < profile->rows.count; row++)
			if (row_is_below_limit(profile, &profile->rows.items[row]))
				work.moved_to.items[row] = other;
		sum_rows(&work);
	}
	if (profile->view.limit)
		apply_limit(&work, other);
	order_rows(&work);
	return NULL;
}
