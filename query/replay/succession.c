#include "query/replay/succession.h"

#include "base/arithmetic.h"

void succession_update(struct succession *succession, const struct names *names)
{
	for (; succession->functions < names->functions.count; succession->functions++) {
		const struct function_record *function =
			&names->functions.items[succession->functions];
		if (!names_is_generated(names, function) || !function->size ||
		    !jit_range_is_valid(function->start, function->size))
			continue;
		uint32_t index = *map_insert(&succession->by_object, function->object, 0,
					     (uint32_t)succession->by_object.count);
		vector_resize(&succession->code_by_object, succession->by_object.count);
		struct object_code *code = &succession->code_by_object.items[index];
		jit_lines_insert(&code->lines, (struct jit_line){ function->start,
								  .size = (uint32_t)function->size,
								  .since_ns = function->since_ns });
		vector_push(&code->functions, (uint32_t)succession->functions);
		code->is_dated |= function->since_ns != 0;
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

/* The function that a location was last found to have. */
struct term {
	const struct object_code *code; /* NULL if it is the same throughout the block */
	struct time_span span;
	uint32_t location; /* the copy that has that function */
};

struct changes {
	const struct names *names;
	struct term *terms; /* by location; NULL while none changes */
	struct map copies; /* a location and a function, to the copy */
	u32_vector numbers;
};

static void changes_deinit(struct changes *changes)
{
	free(changes->terms);
	map_deinit(&changes->copies);
	vector_deinit(&changes->numbers);
}

/* Sets the term's span to one around that time in which the function holds. */
static uint32_t function_at(struct changes *changes, struct term *term, struct location location,
			    uint64_t time_ns)
{
	const struct object_code *code = term->code;
	jit_lines_find_around(&code->lines, location.offset, (struct time_span){ time_ns, time_ns },
			      &changes->numbers);
	term->span = (struct time_span){ 0, UINT64_MAX };
	vector_for_each(number, &changes->numbers) {
		uint64_t since_ns = jit_lines_get(&code->lines, *number)->since_ns;
		if (since_ns <= time_ns) {
			term->span.from_ns = since_ns;
			return code->functions.items[*number - 1];
		}
		term->span.to_ns = MIN(term->span.to_ns, since_ns - 1);
	}
	return changes->names->unknown_by_object.items[location.object];
}

static uint32_t location_at(struct changes *changes, struct block *block, uint32_t number,
			    uint64_t time_ns)
{
	struct term *term = &changes->terms[number];
	if (!term->code)
		return number;
	if (time_ns >= term->span.from_ns && time_ns <= term->span.to_ns)
		return term->location;
	struct location copy = block->locations.items[number];
	copy.function = function_at(changes, term, copy, time_ns);
	/* Past the limit of a block, what ran in this one has no name. */
	if (block->locations.count >= 2 * BLOCK_FRAMES_MAX)
		copy.function = changes->names->unknown_by_object.items[copy.object];
	term->location = *map_insert(&changes->copies, number, copy.function,
				     (uint32_t)block->locations.count);
	if (term->location == block->locations.count)
		vector_push(&block->locations, copy);
	return term->location;
}

static void give_rows_their_versions(struct changes *changes, struct block *block)
{
	CLEANUP(map_deinit) struct map frame_by_call = { 0 };
	AUTO_VECTOR u32_vector stack = { 0 };
	vector_for_each(row, &block->rows) {
		row->location = location_at(changes, block, row->location, row->time_ns);
		stack.count = 0;
		for (uint32_t at = row->caller; at; at = block->frames.items[at].caller)
			vector_push(&stack, at);
		row->caller = 0;
		while (stack.count) {
			uint32_t number = stack.items[--stack.count];
			struct frame old = block->frames.items[number];
			struct frame new = {
				location_at(changes, block, old.location, row->time_ns), row->caller
			};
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
	CLEANUP(changes_deinit) struct changes changes = { names };
	size_t count = succession->code_by_object.count ? block->locations.count : 0;
	for (uint32_t i = 1; i < count; i++) {
		struct location *location = &block->locations.items[i];
		/* One with no function is a caller that the reader has no use for. */
		const uint32_t *index =
			location->function ? map_find(&succession->by_object, location->object, 0)
					   : NULL;
		if (!index || !succession->code_by_object.items[*index].is_dated)
			continue;
		/* The location itself keeps the function of the block's start. */
		struct term term = { &succession->code_by_object.items[*index], .location = i };
		location->function = function_at(&changes, &term, *location, first_ns);
		if (term.span.to_ns >= last_ns)
			continue;
		if (!changes.terms)
			changes.terms = xcalloc(count, sizeof(*changes.terms));
		changes.terms[i] = term;
	}
	if (changes.terms)
		give_rows_their_versions(&changes, block);
}
