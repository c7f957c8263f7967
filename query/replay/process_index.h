/* The processes of a recording, by the numbers that origins have. All zeros is an empty index. */
#pragma once

#include "base/map.h"
#include "format/records.h"

struct known_process {
	struct process_record record;
	uint32_t first; /* the lowest number that it had while it ran this program */
};

struct process_index {
	VECTOR(struct known_process) list;
	struct map by_id;
	struct arena arena;
};

void process_index_deinit(struct process_index *index);
void process_index_add(struct process_index *index, const struct process_record *record);
/* After those of a reading, since records come in any order. */
void process_index_seal(struct process_index *index);

/* NULL for 0, and for one whose record is missing. */
const struct known_process *process_index_find(const struct process_index *index, uint32_t id);
struct value process_index_value(const struct process_index *index, uint32_t id, uint32_t field,
				 enum field_type type);
