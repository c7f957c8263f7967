#include "symbols/space.h"

#include "base/arithmetic.h"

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
	vector_deinit(&space->regions);
	free(space);
}

static struct space *unshare_space(struct space *shared)
{
	if (shared && shared->owners == 1)
		return shared;
	AUTO_FREE struct space *own = xcalloc(1, sizeof(*own));
	own->owners = 1;
	if (shared)
		vector_append(&own->regions, shared->regions.items, shared->regions.count);
	space_destroy(shared);
	return TAKE(own);
}

void space_add(struct space **space, struct region region)
{
	if (region.end <= region.start)
		return;
	struct space *own = *space = unshare_space(*space);
	size_t count = own->regions.count, first = space_search(own, region.start), after = first;
	vector_reserve(&own->regions, count + 2);
	struct region *all = own->regions.items;
	while (after < count && all[after].start < region.end)
		after++;

	struct region pieces[3];
	size_t added = 0;
	if (first < after && all[first].start < region.start) {
		pieces[added] = all[first];
		pieces[added++].end = region.start;
	}
	pieces[added++] = region;
	if (first < after && all[after - 1].end > region.end) {
		pieces[added] = all[after - 1];
		pieces[added++].start = region.end;
	}
	memmove(all + first + added, all + after, (count - after) * sizeof(*all));
	memcpy(all + first, pieces, added * sizeof(*all));
	own->regions.count = first + added + count - after;
}

struct space *space_intersect(const struct space *a, const struct space *b)
{
	struct space *both = NULL;
	for (size_t i = 0, j = 0; a && b && i < a->regions.count && j < b->regions.count;) {
		const struct region *left = &a->regions.items[i], *right = &b->regions.items[j];
		if (left->object == right->object && left->bias == right->bias)
			space_add(&both, (struct region){ MAX(left->start, right->start),
							  MIN(left->end, right->end), left->bias,
							  left->object });
		if (left->end < right->end)
			i++;
		else
			j++;
	}
	return both;
}
