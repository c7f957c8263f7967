/*
 * Where a call of a function begins, and where it can end. A probe overwrites a byte, so a place is
 * given only if control can be followed to it, or the unwind table shows an instruction there.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "symbols/elf/elf_functions.h"

/* All are offsets in the file. */
struct function_exits {
	uint64_t entry; /* the arguments are still where the caller put them */
	u64_vector returns; /* its own */
	u64_vector tail_returns; /* those of the code that it jumps to */
	u64_vector jumps_out; /* to code that is not known */
	u64_vector after_calls; /* if there are such jumps: where its direct callers go on */
	u64_vector restarts; /* jumps back to the entry */
	bool is_go;
	const char *problem; /* why its ends cannot be found, as a clause about "it"; or NULL */
};

void function_exits_deinit(struct function_exits *exits);
/* An error only if not even its entry can have a probe. */
struct error *find_function_exits(const char *path, const char *name,
				  const struct found_function *function,
				  struct function_exits *exits) MUST_USE;
