#include "symbols/space.h"

#include "base/arithmetic.h"

enum {
	SLICE_RANGES_MAX = 256,
};

struct space *space_copy(struct space *space)
{
	if (space)
		space->owners++;
	return space;
}

void space_destroy(struct space *space)
{
	if (!space || --space->owners)
		return;
	vector_for_each(slice, &space->slices)
		vector_deinit(slice);
	vector_deinit(&space->slices);
	free(space);
}

static mapped_range_vector slice_of(const struct mapped_range *ranges, size_t count)
{
	mapped_range_vector slice = { 0 };
	vector_append(&slice, ranges, count);
	return slice;
}

static struct space *unshare_space(struct space *shared)
{
	if (shared && shared->owners == 1)
		return shared;
	AUTO_DESTROY(space) *own = xcalloc(1, sizeof(*own));
	own->owners = 1;
	if (!shared)
		return TAKE(own);
	vector_reserve(&own->slices, shared->slices.count);
	vector_for_each(slice, &shared->slices)
		vector_push(&own->slices, slice_of(slice->items, slice->count));
	own->range_count = shared->range_count;
	space_destroy(shared);
	return TAKE(own);
}

/* The place of the first slice that ends after the address, or else of the last. */
static size_t search_slices(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->slices.count - 1;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (vector_last(&space->slices.items[middle])->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The place of the first range that ends after the address. */
static size_t search_ranges(const mapped_range_vector *slice, uint64_t address)
{
	size_t low = 0, high = slice->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (slice->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapped_range *space_next(const struct space *space, uint64_t address)
{
	if (!space || !space->slices.count)
		return NULL;
	const mapped_range_vector *slice = &space->slices.items[search_slices(space, address)];
	size_t at = search_ranges(slice, address);
	return at < slice->count ? &slice->items[at] : NULL;
}

const struct mapped_range *space_find(const struct space *space, uint64_t address)
{
	const struct mapped_range *range = space_next(space, address);
	return range && range->start <= address ? range : NULL;
}

static void put_into_slice(mapped_range_vector *slice, struct mapped_range range)
{
	size_t count = slice->count, first = search_ranges(slice, range.start), after = first;
	vector_reserve(slice, count + 2);
	struct mapped_range *all = slice->items;
	while (after < count && all[after].start < range.end)
		after++;

	struct mapped_range pieces[3];
	size_t added = 0;
	if (first < after && all[first].start < range.start) {
		pieces[added] = all[first];
		pieces[added++].end = range.start;
	}
	pieces[added++] = range;
	if (first < after && all[after - 1].end > range.end) {
		pieces[added] = all[after - 1];
		pieces[added++].start = range.end;
	}
	memmove(all + first + added, all + after, (count - after) * sizeof(*all));
	memcpy(all + first, pieces, added * sizeof(*all));
	slice->count = first + added + count - after;
}

/* Moves into the slice at `at` all later ones that begin before `end`. */
static void join_slices(struct space *space, size_t at, uint64_t end)
{
	mapped_range_vector *slices = space->slices.items;
	size_t after = at + 1, count = space->slices.count, ranges = slices[at].count;
	for (; after < count && slices[after].items->start < end; after++)
		ranges += slices[after].count;
	if (after == at + 1)
		return;
	vector_reserve(&slices[at], ranges);
	for (size_t i = at + 1; i < after; i++) {
		vector_append(&slices[at], slices[i].items, slices[i].count);
		vector_deinit(&slices[i]);
	}
	memmove(slices + at + 1, slices + after, (count - after) * sizeof(*slices));
	space->slices.count -= after - at - 1;
}

static void split_slice(struct space *space, size_t at)
{
	vector_reserve(&space->slices, space->slices.count + 1);
	mapped_range_vector *slices = space->slices.items, whole = slices[at];
	size_t half = whole.count / 2;
	AUTO_VECTOR mapped_range_vector upper = slice_of(whole.items + half, whole.count - half);
	/* A copy, since the half that never grows again should not keep the room of the whole. */
	slices[at] = slice_of(whole.items, half);
	vector_deinit(&whole);
	memmove(slices + at + 2, slices + at + 1, (space->slices.count - at - 1) * sizeof(*slices));
	slices[at + 1] = upper;
	upper.items = NULL;
	space->slices.count++;
}

void space_add(struct space **space, struct mapped_range range)
{
	if (range.end <= range.start)
		return;
	struct space *own = *space = unshare_space(*space);
	if (!own->slices.count) {
		vector_reserve(&own->slices, 1);
		vector_push(&own->slices, slice_of(&range, 1));
		own->range_count = 1;
		return;
	}
	size_t at = search_slices(own, range.start);
	join_slices(own, at, range.end);
	mapped_range_vector *slice = &own->slices.items[at];
	size_t before = slice->count;
	put_into_slice(slice, range);
	own->range_count = own->range_count + slice->count - before;
	if (slice->count > SLICE_RANGES_MAX)
		split_slice(own, at);
}

struct space *space_intersect(const struct space *a, const struct space *b)
{
	struct space *both = NULL;
	const struct mapped_range *left, *right;
	for (uint64_t at = 0; (left = space_next(a, at)) && (right = space_next(b, at));) {
		at = MIN(left->end, right->end);
		if (left->object == right->object && left->bias == right->bias)
			space_add(&both, (struct mapped_range){ MAX(left->start, right->start), at,
								left->bias, left->object });
	}
	return both;
}
