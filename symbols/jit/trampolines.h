/* The code through which CPython calls each of its functions under -X perf, so that it shows. */
#pragma once

#include "symbols/unwind/rule.h"

enum {
	TRAMPOLINE_BYTES_MAX = 28,
	/* Under -X perf_jit, whose list lags, each begins at a multiple of this. */
	TRAMPOLINE_ALIGNMENT = 16,
};

/* The size of the one that so many bytes begin with, or 0. */
uint32_t trampoline_size(const struct machine *machine, const uint8_t code[TRAMPOLINE_BYTES_MAX]);
/* Leaves the rule as it is for an unknown size, since one for other code would invent callers. */
void find_trampoline_rule(const struct machine *machine, uint32_t size, uint64_t offset,
			  struct rule *rule);
