#include "query/replay/succession.h"

void succession_init(struct succession *succession, const struct names *names)
{
	*succession = (struct succession){ 0 };
	const struct function_record *all = names->functions.items;
	for (uint32_t i = 1; i < names->functions.count; i++)
		if (all[i].since_ns)
			map_insert(&succession->by_object, all[i].object, 0,
				   (uint32_t)succession->by_object.count);
	vector_resize(&succession->code_by_object, succession->by_object.count);
	for (uint32_t i = 1; i < names->functions.count; i++) {
		const uint32_t *place = map_find(&succession->by_object, all[i].object, 0);
		if (!place || !all[i].size || !jit_range_is_valid(all[i].start, all[i].size))
			continue;
		struct object_code *code = &succession->code_by_object.items[*place];
		jit_lines_insert(&code->lines,
				 (struct jit_line){ all[i].start, .size = (uint32_t)all[i].size,
						    .since_ns = all[i].since_ns });
		vector_push(&code->functions, i);
	}
}

void succession_deinit(struct succession *succession)
{
	vector_for_each(code, &succession->code_by_object) {
		jit_lines_deinit(&code->lines);
		vector_deinit(&code->functions);
	}
	vector_deinit(&succession->code_by_object);
	map_deinit(&succession->by_object);
}

struct code_version {
	uint64_t since_ns;
	uint32_t location; /* the copy that has this version's function */
};

/* The versions of one location are the latest first, and the last has begun by the block's start.
 */
struct changes {
	VECTOR(struct code_version) versions;
	struct version_range {
		uint32_t first, count;
	} * by_location; /* NULL while no location has more than one */
};

static void changes_deinit(struct changes *changes)
{
	vector_deinit(&changes->versions);
	free(changes->by_location);
}

static void add_term(struct changes *changes, struct block *block, size_t location,
		     uint32_t function, uint64_t since_ns)
{
	vector_push(&changes->versions,
		    (struct code_version){ since_ns, (uint32_t)block->locations.count });
	vector_push(&block->locations, block->locations.items[location]);
	vector_last(&block->locations)->function = function;
}

static uint32_t location_at(const struct changes *changes, uint32_t location, uint64_t time_ns)
{
	struct version_range range = changes->by_location[location];
	const struct code_version *versions = changes->versions.items + range.first;
	uint32_t low = 0;
	for (uint32_t high = range.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (versions[middle].since_ns > time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < range.count ? versions[low].location : location;
}

static void give_rows_their_versions(const struct changes *changes, struct block *block)
{
	CLEANUP(map_deinit) struct map frame_by_call = { 0 };
	AUTO_VECTOR u32_vector stack = { 0 };
	vector_for_each(row, &block->rows) {
		row->location = location_at(changes, row->location, row->time_ns);
		stack.count = 0;
		for (uint32_t at = row->caller; at; at = block->frames.items[at].caller)
			vector_push(&stack, at);
		row->caller = 0;
		while (stack.count) {
			uint32_t number = stack.items[--stack.count];
			struct frame old = block->frames.items[number];
			struct frame new = { location_at(changes, old.location, row->time_ns),
					     row->caller };
			if (new.location != old.location || new.caller != old.caller)
				number = *map_insert(&frame_by_call, new.location, new.caller,
						     (uint32_t)block->frames.count);
			if (number == block->frames.count)
				vector_push(&block->frames, new);
			row->caller = number;
		}
	}
}

void succession_resolve(const struct succession *succession, const struct names *names,
			uint64_t first_ns, uint64_t last_ns, struct block *block)
{
	CLEANUP(changes_deinit) struct changes changes = { 0 };
	AUTO_VECTOR u32_vector numbers = { 0 };
	size_t count = succession->code_by_object.count ? block->locations.count : 0;
	for (size_t i = 1; i < count; i++) {
		struct location location = block->locations.items[i];
		if (names->functions.items[location.function].since_ns <= first_ns)
			continue;
		const struct object_code *code =
			&succession->code_by_object
				 .items[*map_find(&succession->by_object, location.object, 0)];
		jit_lines_find_all(&code->lines, location.offset, &numbers);
		/* The location itself keeps the function of the block's start. */
		uint32_t first_term = (uint32_t)changes.versions.count;
		uint32_t at_start = names->unknown_by_object.items[location.object];
		uint64_t until_ns = last_ns;
		vector_for_each(number, &numbers) {
			uint64_t since_ns = jit_lines_get(&code->lines, *number)->since_ns;
			uint32_t function = code->functions.items[*number - 1];
			if (since_ns <= first_ns) {
				at_start = function;
				break;
			}
			if (since_ns > until_ns)
				continue;
			/* Past the limit of a block, what ran in this one has no name. */
			if (block->locations.count >= 2 * BLOCK_FRAMES_MAX)
				break;
			add_term(&changes, block, i, function, since_ns);
			until_ns = since_ns - 1;
		}
		block->locations.items[i].function = at_start;
		if (changes.versions.count == first_term)
			continue;
		if (!changes.by_location)
			changes.by_location = xcalloc(count, sizeof(*changes.by_location));
		changes.by_location[i] =
			(struct version_range){ first_term,
						(uint32_t)changes.versions.count - first_term };
	}
	if (changes.by_location)
		give_rows_their_versions(&changes, block);
}
