#include "query/replay/names.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "query/replay/own_code.h"
#include "symbols/elf/demangle.h"

static const char UNKNOWN_NAME[] = "[unknown]";

static void reach_object(struct names *names, uint32_t id)
{
	while (names->objects.count <= id)
		vector_push(&names->objects, (struct object_record){
						     .id = (uint32_t)names->objects.count,
						     .kind = OBJECT_ANONYMOUS,
						     .path = UNKNOWN_NAME,
					     });
}

void names_init(struct names *names)
{
	*names = (struct names){ 0 };
	reach_object(names, 0);
	vector_resize(&names->functions, 1);
}

void names_deinit(struct names *names)
{
	vector_deinit(&names->objects);
	vector_deinit(&names->functions);
	vector_deinit(&names->unknown_by_object);
	vector_deinit(&names->regions);
	vector_deinit(&names->boundaries);
	vector_deinit(&names->bounded);
	vector_deinit(&names->symbols);
	arena_deinit(&names->arena);
}

void names_add_object(struct names *names, const struct object_record *object)
{
	reach_object(names, object->id);
	struct object_record *kept = &names->objects.items[object->id];
	bool has_namesake = kept->has_namesake;
	uint32_t runtimes = kept->runtimes;
	*kept = *object;
	kept->has_namesake = has_namesake;
	kept->runtimes = runtimes;
	kept->path = arena_strdup(&names->arena, object->path);
	if (object->problem)
		kept->problem = arena_strdup(&names->arena, object->problem);
}

void names_add_function(struct names *names, const struct function_record *function)
{
	reach_object(names, function->object);
	struct object_record *object = &names->objects.items[function->object];
	object->has_namesake |= !strcmp(function->name, file_name(object->path));
	struct function_record kept = *function;
	kept.size = MIN(kept.size, UINT64_MAX - kept.start);
	kept.name = arena_strdup(&names->arena, function->name);
	if (kept.source_size)
		kept.source = arena_copy(&names->arena, function->source, function->source_size);
	vector_push(&names->functions, kept);
}

void names_add_region(struct names *names, const struct region_record *region)
{
	vector_resize(&names->regions, MAX(names->regions.count, (size_t)region->id + 1));
	names->regions.items[region->id] = *region;
	names->regions.items[region->id].name = arena_strdup(&names->arena, region->name);
}

static int compare_boundaries(const void *left, const void *right)
{
	const struct boundary *a = left, *b = right;
	return COMPARE(a->object, b->object) ?: COMPARE(a->offset, b->offset);
}

static bool is_at_or_before(const struct boundary *boundary, uint32_t object, uint64_t offset)
{
	return ((unsigned __int128)boundary->object << 64 | boundary->offset) <=
	       ((unsigned __int128)object << 64 | offset);
}

/* The last boundary at or before the place. The search widens from `near`, an earlier result. */
static size_t find_boundary(const struct names *names, size_t near, uint32_t object,
			    uint64_t offset)
{
	const struct boundary *all = names->boundaries.items;
	size_t count = names->boundaries.count, step = 16;
	size_t low = is_at_or_before(&all[near], object, offset) ? near : 0;
	for (; low + step < count && is_at_or_before(&all[low + step], object, offset); step *= 2)
		low += step;
	/* No CPU could predict these, so they take no branch. */
	for (step /= 2; step; step /= 2) {
		size_t probe = MIN(low + step, count - 1);
		low += (probe - low) & -(size_t)is_at_or_before(&all[probe], object, offset);
	}
	return low;
}

static size_t next_unclaimed(uint32_t *skips, size_t at)
{
	while (skips[at] != at)
		at = skips[at] = skips[skips[at]];
	return at;
}

/* Latest first, each function claims the stretches that no later one has. */
static void claim_stretches(struct names *names)
{
	AUTO_FREE uint32_t *skips = xcalloc(names->boundaries.count, sizeof(*skips));
	for (uint32_t i = 0; i < names->boundaries.count; i++)
		skips[i] = i;
	for (size_t left = names->bounded.count; --left > 0;) {
		uint32_t index = names->bounded.items[left];
		const struct function_record *function = &names->functions.items[index];
		size_t first = find_boundary(names, 0, function->object, function->start);
		size_t end = find_boundary(names, first, function->object,
					   function->start + function->size);
		for (size_t at = next_unclaimed(skips, first); at < end;
		     at = next_unclaimed(skips, at)) {
			names->boundaries.items[at].function = index;
			skips[at] = (uint32_t)at + 1;
		}
	}
}

/* A runtime may bring new functions in every round of a stream, and those are spared the sort. */
static void find_boundaries(struct names *names)
{
	size_t known = names->bounded.count;
	for (; names->sealed < names->functions.count; names->sealed++) {
		const struct function_record *function = &names->functions.items[names->sealed];
		if (!names->sealed || (function->size && !(function->since_ns &&
							   names_is_generated(names, function))))
			vector_push(&names->bounded, (uint32_t)names->sealed);
	}
	if (names->bounded.count == known)
		return;
	names->boundaries.count = 0;
	/* Function 0 gives the boundary that stands before every place. */
	vector_for_each(index, &names->bounded) {
		const struct function_record *function = &names->functions.items[*index];
		vector_push(&names->boundaries,
			    (struct boundary){ function->start, function->object });
		vector_push(&names->boundaries, (struct boundary){ function->start + function->size,
								   function->object });
	}
	vector_sort(&names->boundaries, compare_boundaries);
	claim_stretches(names);
}

void names_seal(struct names *names)
{
	find_boundaries(names);
	own_code_survey(names);
	while (names->unknown_by_object.count < names->objects.count) {
		struct function_record unknown = { (uint32_t)names->unknown_by_object.count,
						   .name = UNKNOWN_NAME, .unnamed = true };
		vector_push(&names->unknown_by_object, (uint32_t)names->functions.count);
		vector_push(&names->functions, unknown);
	}
	if (!names->hidden) {
		names->hidden = (uint32_t)names->functions.count;
		vector_push(&names->functions, (struct function_record){ .name = NAME_OF_HIDDEN });
	}
	vector_resize(&names->symbols, names->functions.count);
}

void names_resolve(const struct names *names, struct block *block, bool skips_callers)
{
	size_t at = 0;
	for (size_t i = 0; skips_callers && i < block->rows.count; i++)
		block->locations.items[block->rows.items[i].location].function = UINT32_MAX;
	block->locations.items[0].function = 0;
	for (size_t i = 1; i < block->locations.count; i++) {
		struct location *location = &block->locations.items[i];
		if (location->object >= names->objects.count)
			location->object = 0;
		if (skips_callers && !location->function)
			continue;
		at = find_boundary(names, at, location->object, location->offset);
		location->function = names->boundaries.items[at].function
					     ?: names->unknown_by_object.items[location->object];
	}
}

const char *names_symbol(struct names *names, uint32_t function)
{
	const char **symbol = &names->symbols.items[function];
	const struct function_record *record = &names->functions.items[function];
	if (!*symbol && function) {
		AUTO_FREE char *demangled = record->unnamed ? NULL : demangle(record->name);
		*symbol = demangled ? arena_strdup(&names->arena, demangled) : record->name;
	}
	return *symbol;
}
