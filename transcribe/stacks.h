/* From a sample's address and call chain to locations in objects. */
#pragma once

#include "format/block_builder.h"
#include "format/kernel_record.h"
#include "symbols/namer.h"

/* The result points into `locations`. */
struct stack locate_stack(struct namer *namer, const struct kernel_layout *layout,
			  const struct kernel_record *record,
			  struct location locations[STACK_DEPTH_MAX]);
