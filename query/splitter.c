#include "query/splitter.h"

/* A slice holds `sum.count`, and a whole step for each wait that covers it. Both are modulo 2^64.
 */
struct spread_change {
	struct slice_sum sum;
	uint64_t covering; /* how many more waits do so from this slice on */
};

void spread_deinit(struct spread *spread)
{
	map_deinit(&spread->by_slice);
	vector_deinit(&spread->changes);
}

static void add_change(struct spread *spread, struct slice_sum sum, uint64_t covering)
{
	uint32_t index = *map_insert(&spread->by_slice, sum.slice, sum.series,
				     (uint32_t)spread->changes.count);
	if (index == spread->changes.count)
		vector_push(&spread->changes, (struct spread_change){ { sum.series, sum.slice } });
	struct spread_change *change = &spread->changes.items[index];
	change->sum.count += sum.count;
	change->sum.readouts += sum.readouts;
	change->covering += covering;
}

void spread_add(struct spread *spread, uint32_t series, uint64_t time_ns, uint64_t count,
		uint64_t readouts)
{
	add_change(spread,
		   (struct slice_sum){ series, slice_at(spread->slices, time_ns), count, readouts },
		   0);
}

void spread_add_wait(struct spread *spread, uint32_t series, uint64_t end_ns, uint64_t length_ns,
		     uint64_t readouts)
{
	struct slices slices = spread->slices;
	uint64_t last = slice_at(slices, subtract_or_zero(end_ns, length_ns != 0));
	uint64_t first = slice_at(slices, subtract_or_zero(end_ns, length_ns));
	uint64_t in_last = length_ns;
	if (first < last) {
		in_last = end_ns - slices.from_ns - last * slices.step_ns;
		uint64_t excess = length_ns - in_last - (last - first) * slices.step_ns;
		add_change(spread, (struct slice_sum){ series, first, excess }, 1);
	}
	add_change(spread, (struct slice_sum){ series, last, in_last, readouts },
		   first < last ? UINT64_MAX : 0);
}

void spread_merge(struct spread *spread, const struct spread *other, const uint32_t *into,
		  size_t count)
{
	AUTO_FREE bool *is_joined = xcalloc(count + 1, sizeof(*is_joined));
	for (size_t series = 0; series < count; series++)
		if (into[series] != series && into[series] != UINT32_MAX)
			is_joined[into[series]] = true;
	vector_for_each(change, &other->changes) {
		struct slice_sum sum = change->sum;
		sum.series = into[sum.series];
		if (sum.series == UINT32_MAX)
			continue;
		/* The changes of a series that stays alone are distinct, and need no map. */
		if (is_joined[sum.series])
			add_change(spread, sum, change->covering);
		else
			vector_push(&spread->changes, *change);
	}
}

static int compare_slices(const void *left, const void *right)
{
	return COMPARE(((const struct slice_sum *)left)->slice,
		       ((const struct slice_sum *)right)->slice);
}

/* Each moves straight to its series, since most series have few changes. */
static void sort_changes(struct spread *spread)
{
	size_t count = 1;
	vector_for_each(change, &spread->changes)
		count = MAX(count, (size_t)change->sum.series + 1);
	/* For each series, where its next change goes. */
	AUTO_FREE uint32_t *next = xcalloc(count + 1, sizeof(*next));
	vector_for_each(change, &spread->changes)
		next[change->sum.series + 1]++;
	for (size_t series = 1; series < count; series++)
		next[series] += next[series - 1];
	typeof(spread->changes) sorted = { 0 };
	vector_extend(&sorted, spread->changes.count);
	vector_for_each(change, &spread->changes)
		sorted.items[next[change->sum.series]++] = *change;
	vector_deinit(&spread->changes);
	spread->changes = sorted;
	for (size_t series = 0, first = 0; series < count; first = next[series++])
		if (next[series] - first > 1)
			qsort(sorted.items + first, next[series] - first, sizeof(*sorted.items),
			      compare_slices);
}

uint64_t spread_finish(struct spread *spread)
{
	map_deinit(&spread->by_slice);
	if (spread->changes.count)
		sort_changes(spread);
	uint64_t sums = 0, covering = 0;
	vector_for_each(change, &spread->changes) {
		covering += change->covering;
		if (__builtin_add_overflow(
			    sums, covering ? change[1].sum.slice - change->sum.slice : 1, &sums))
			return UINT64_MAX;
	}
	return sums;
}

bool spread_next(struct spread *spread, struct slice_sum *sum)
{
	if (spread->next == spread->changes.count)
		return false;
	const struct spread_change *change = &spread->changes.items[spread->next];
	spread->slice = spread->covering ? spread->slice + 1 : change->sum.slice;
	*sum = (struct slice_sum){ change->sum.series, spread->slice };
	if (spread->slice == change->sum.slice) {
		*sum = change->sum;
		spread->covering += change->covering;
		spread->next++;
	}
	sum->count += spread->covering * spread->slices.step_ns;
	return true;
}
