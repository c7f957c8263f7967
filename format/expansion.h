/*
 * How much a reader may be asked to unpack, so that its time and memory follow the file's size.
 * The writer pads a chunk that would exceed a ratio, so its files never need the spare bytes.
 */
#pragma once

#include <stdint.h>

enum {
	/* Descriptions, names and journals, decompressed. */
	ENTRY_EXPANSION_MAX = 32,
	ENTRY_SPARE_BYTES = 8 << 20,
	/* Readouts, by readouts_expanded_size(). The spare bytes are shared out evenly. */
	READOUT_EXPANSION_MAX = 1024,
	READOUT_SPARE_BYTES = 128 << 20,
};

/* A column of equal values takes no room in a payload, and nor does a repeated stack. */
static inline uint64_t readouts_expanded_size(uint64_t raw_size, uint64_t column_values,
					      uint64_t callers)
{
	return raw_size + column_values * sizeof(uint64_t) + callers;
}
