/* What the sample of a task switch tells of the wait that begins with it. */
#pragma once

#include "ledger/transcribe/stacks.h"

struct switch_stack {
	struct stack stack; /* it holds until the walker's next use */
	uint32_t kernel_depth; /* of its first frames, which begin below the scheduler */
	bool is_read_from_outside;
	/* Of a futex that it sleeps on; the address is 0 if none is known. */
	uint64_t futex, op;
	int32_t expected;
	bool is_mutex;
};

struct switch_stack locate_switch(struct stack_walker *walker, const struct kernel_layout *layout,
				  const struct kernel_record *record, bool keeps_kernel);
