/* Generated code in shared memory, which one process may list and another run. */
#pragma once

#include "symbols/elf/mapping.h"
#include "symbols/jit/lines.h"

/* Each piece of such memory has the lines of all processes, by offset. All zeros is none. */
struct jit_commons {
	VECTOR(struct jit_lines *) pieces;
	struct map by_inode;
};

struct jit_share {
	struct jit_lines *lines; /* not owned */
	uint64_t start, end;
	uint64_t bias; /* an address less this is an offset */
};

typedef VECTOR(struct jit_share) jit_shares;

void jit_commons_deinit(struct jit_commons *commons);

/* For each mapping of generated code in a process. True if more of it is shared now. */
bool jit_shares_map(jit_shares *shares, struct jit_commons *commons, const struct mapping *mapping);
/* NULL if the address is private. */
const struct jit_share *jit_shares_find(const jit_shares *shares, uint64_t address);
/* Of the process's own lines from index `first` on, passes on those that lie in its shares. */
void jit_shares_publish(const jit_shares *shares, struct jit_lines *own, size_t first);
