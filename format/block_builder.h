/* Gathers readouts into a block, keeping each origin, location and frame once. */
#pragma once

#include "base/string_table.h"
#include "format/block.h"

struct stack {
	const struct location *locations; /* innermost first; at most STACK_DEPTH_MAX */
	uint32_t depth; /* 1 without call graphs; 0 for a gap or a tail */
	bool truncated;
};

struct index_slot {
	uint32_t hash, place; /* a place of 0 is none */
};

/* A hash table of places in one of a block's dictionaries. It is small, to stay in the cache. */
struct dictionary_index {
	struct index_slot *slots;
	size_t mask;
};

struct known_caller {
	struct location location;
	uint32_t frame;
	uint32_t hash; /* of the stack from its outer end to here, by which its frame is found */
};

struct block_builder {
	struct block block;
	struct map origin_by_task;
	struct dictionary_index locations, frames;
	struct string_table texts;
	/* Those of the last stack, outermost first. The next one mostly begins the same. */
	VECTOR(struct known_caller) last_callers;
};

void block_builder_init(struct block_builder *builder, uint32_t event, uint32_t width);
void block_builder_deinit(struct block_builder *builder);

void block_builder_add(struct block_builder *builder, const struct readout *readout,
		       const struct stack *stack);
/* Then it must be written and cleared before the next readout. */
bool block_builder_is_full(const struct block_builder *builder);
void block_builder_clear(struct block_builder *builder);
