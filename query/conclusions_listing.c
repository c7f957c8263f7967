/* The sentence that opens a function's instructions. */
#include "base/arithmetic.h"
#include "base/files.h"
#include "query/conclusions.h"

#include <inttypes.h>

enum {
	/* A line with less than one part in this of its function is one of many. */
	HOT_LINE_PARTS = 10,
};

void conclude_listing(const struct code_listing *listing, struct conclusions *conclusions)
{
	const struct profile *profile = &listing->profile;
	const struct listed_function *function = listing->functions.items;
	uint32_t event = profile->main_event;
	if (function->amounts[event].samples < ENOUGH_SAMPLES || function->blended ||
	    profile->events.items[event].throttled)
		return;
	CLEANUP(map_deinit) struct map places = { 0 };
	AUTO_VECTOR u64_vector counts = { 0 };
	const struct counted_instruction *hottest = NULL;
	uint64_t most = 0, whole = function->amounts[event].count;
	vector_for_each(at, &function->instructions) {
		uint32_t place = *map_insert(&places, (uintptr_t)at->source_file,
					     at->source_file ? at->line : at->instruction.address,
					     (uint32_t)places.count);
		vector_resize(&counts, places.count);
		counts.items[place] += at->amounts[event].count;
		if (counts.items[place] > most) {
			most = counts.items[place];
			hottest = at;
		}
	}
	if (!hottest || most <= whole / HOT_LINE_PARTS ||
	    (function->has_lines_alone && !hottest->source_file))
		return;
	/* Only the whole is 100%. */
	int percent = (int)proportion(100, most, whole);
	struct arena *arena = &conclusions->arena;
	const char *place =
		hottest->source_file
			? arena_printf(arena, "%s:%u", file_name(hottest->source_file),
				       hottest->line)
			: arena_printf(arena, "address %" PRIx64, hottest->instruction.address);
	vector_push(&conclusions->sentences,
		    arena_printf(arena, "%d%% of the %s in %s was sampled at %s.", percent,
				 profile->events.items[event].name, function->symbol, place));
}
