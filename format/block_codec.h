/* A block as the payload of a readouts chunk. */
#pragma once

#include "format/block.h"
#include "format/payload.h"

enum block_tag {
	TAG_ORIGIN_STREAM = 1,
	TAG_ORIGIN_PID,
	TAG_ORIGIN_TID,
	TAG_ORIGIN_CPU,
	TAG_ORIGIN_COMM,
	TAG_AREA_OBJECT,
	TAG_AREA_BIAS,
	TAG_AREA_LENGTH,
	TAG_LOCATION_OFFSET,
	TAG_FRAME_LOCATION,
	TAG_ROW_KIND,
	TAG_ROW_ORIGIN,
	TAG_ROW_STEP,
	TAG_ROW_LOCATION,
	TAG_ROW_ANCHOR,
	TAG_ROW_NEW_FRAMES,
	TAG_ROW_COUNTS,
	/* These are written only where they are needed. */
	TAG_ORIGIN_FIRST_FIELD, /* only in recordings with no schema */
	TAG_ORIGIN_REGION,
	TAG_ORIGIN_PROCESS,
	TAG_TEXTS,
	TAG_ROW_VALUES,
	BLOCK_TAGS_END,
};

enum {
	ROW_KIND_MASK = 3,
	ROW_CAUSE_SHIFT = 2,
	ROW_MARKED = 64, /* of a sample: its stack is cut short. Of a call: it is recursive */
	ROW_CUTS_SHIFT = 7,
	ROW_CUTS = (WAIT_BEGAN_EARLIER | WAIT_GOES_ON) << ROW_CUTS_SHIFT,
};

_Static_assert(GAP_OTHER << ROW_CAUSE_SHIFT <= ROW_MARKED, "a cause has four bits");

enum count_reference {
	REFERENCE_NONE,
	REFERENCE_STEP,
	REFERENCE_FIRST_COUNT,
};

/* Renumbers the locations of a block from a block_builder, by object and offset. */
void block_sort_locations(struct block *block);
/* After block_sort_locations(). */
void block_encode(const struct block *block, struct payload *payload);

/* Memory that is kept from one block to the next. All zeros is a new one. */
struct block_decoder {
	u64_vector columns[BLOCK_TAGS_END];
	u64_vector last_times;
	u32_vector depths;
	unsigned unknown; /* enum unknown_part, of all blocks so far */
};

void block_decoder_deinit(struct block_decoder *decoder);

/* Of the block that was last decoded, in all its columns. */
uint64_t block_decoder_values(const struct block_decoder *decoder, const struct block *block);

/* Fills a block after block_reset() and the setting of `holds_calls`. Every index in it is then
 * within its table. */
struct error *block_decode(struct block_decoder *decoder, struct cursor payload, uint64_t first_ns,
			   struct block *block) MUST_USE;
