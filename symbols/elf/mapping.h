/* The mappings of a process. */
#pragma once

#include "base/arena.h"
#include "symbols/elf/build_id.h"

/* A mapping, as the kernel reports it. */
struct mapping {
	int32_t pid;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t start, size, offset;
	const char *path;
	struct build_id build_id;
	uint32_t major, minor;
	uint64_t inode; /* 0 where the kernel gave a build id instead */
	uint32_t generation; /* of the inode; 0 if unknown */
	bool is_data; /* it is not executable */
	bool is_shared;
};

typedef VECTOR(struct mapping) mapping_vector;

/* Adds the code that /proc shows now; none if the process is gone. The paths live in `arena`. */
void read_process_mappings(int32_t pid, struct arena *arena, mapping_vector *mappings);
/* The same, with those of data. */
void read_all_process_mappings(int32_t pid, struct arena *arena, mapping_vector *mappings);
