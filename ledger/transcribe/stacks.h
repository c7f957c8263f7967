/* From a sample's address, call chain and copy of the stack to locations in objects. */
#pragma once

#include "format/block_builder.h"
#include "format/kernel_record.h"
#include "ledger/transcribe/known_code.h"

enum truncation_cause {
	NOT_CUT,
	CUT_OTHER,
	CUT_NO_FRAME_POINTER,
	CUT_CHAIN_LIMIT,
	CUT_COPY_ENDED,
	CUT_SMALL_RING, /* which left room for only a short copy */
	CUT_UNDESCRIBED,
	CUT_JVM,
	CUT_CAUSES,
};

/* Its locations follow it. */
struct prepared_stack {
	uint32_t depth;
	enum truncation_cause cause;
};

struct stack_walker {
	struct unwinder unwinder; /* without a machine, it serves only for its namer */
	bool joins; /* with CALL_GRAPH_JOINED */
	uint64_t stacks[CUT_CAUSES]; /* how many there were of each */
	const struct prepared_stack *prepared; /* if set, that of the sample being fed */
	struct known_code known;
	struct location locations[STACK_DEPTH_MAX];
	/* Of those frames, as far as rules led. The kernel's have that of the first in user code.
	 */
	uint64_t stack_pointers[STACK_DEPTH_MAX];
	uint32_t unwound_depth;
};

/* `walker` is all zeros before. Call it before the namer's first map. */
void stack_walker_init(struct stack_walker *walker, struct namer *namer,
		       const struct description *description);
void stack_walker_deinit(struct stack_walker *walker);

/* Only for speed: it starts to load what is known of that sample's code. */
void expect_stack(struct stack_walker *walker, const struct kernel_record *record);
/* Does the work of locate_stack() ahead of time, and appends it as a struct prepared_stack. */
void prepare_stack(struct stack_walker *walker, const struct kernel_layout *layout,
		   const struct kernel_record *record, byte_vector *room);
/* The result holds until the next call. A location of all zeros stands for unseen callers. */
struct stack locate_stack(struct stack_walker *walker, const struct kernel_layout *layout,
			  const struct kernel_record *record);
/* The same without the kernel's frames, which may leave none. */
struct stack locate_user_stack(struct stack_walker *walker, const struct kernel_layout *layout,
			       const struct kernel_record *record);
