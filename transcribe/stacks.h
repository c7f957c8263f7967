/* From a sample's address, call chain and copy of the stack to locations in objects. */
#pragma once

#include "format/block_builder.h"
#include "format/kernel_record.h"
#include "symbols/unwind/unwinder.h"

/* The result points into `locations`. Without a machine, the unwinder serves only for its namer. */
struct stack locate_stack(struct unwinder *unwinder, const struct kernel_layout *layout,
			  const struct kernel_record *record,
			  struct location locations[STACK_DEPTH_MAX]);
