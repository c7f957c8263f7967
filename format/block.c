#include "format/block.h"

void block_deinit(struct block *block)
{
	vector_deinit(&block->rows);
	vector_deinit(&block->counts);
	vector_deinit(&block->origins);
	vector_deinit(&block->locations);
	vector_deinit(&block->frames);
}

void block_reset(struct block *block, uint32_t event, uint32_t width)
{
	block->event = event;
	block->width = width;
	block->callers = 0;
	block->rows.count = block->counts.count = block->origins.count = 0;
	block->locations.count = block->frames.count = 0;
	vector_resize(&block->locations, 1);
	vector_resize(&block->frames, 1);
}
