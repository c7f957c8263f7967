/* The kernel of a recording that perf made. It has names only where they are proven. */
#pragma once

#include "symbols/past_modules.h"

/* All zeros is one of which nothing is known. */
struct past_kernel {
	struct build_id build_id;
	char *anchor; /* the symbol whose address perf noted, such as _text */
	uint64_t anchor_address;
	uint64_t start, size; /* of its code */
	struct past_modules modules;
	/* The rest is set at the first address. */
	uint32_t object, other_code;
	enum kernel_kinship kinship;
	bool awaits_proof; /* that the workload ran on this machine, to be set anew then */
	uint64_t shift; /* from its addresses to those of the list of symbols: each boot moves it */
};

void past_kernel_deinit(struct past_kernel *kernel);

/* `mapping` is perf's record of the kernel, a module or a BPF program. */
void past_kernel_map(struct past_kernel *kernel, const struct mapping *mapping);
/* Sets `symbols` the first time, if there are any for this kernel. */
struct code_address past_kernel_locate(struct past_kernel *kernel, struct objects *objects,
				       struct kallsyms **symbols, uint64_t address);
