/* The DWARF expressions that call frame information uses. */
#pragma once

#include "base/cursor.h"
#include "symbols/unwind/machine.h"

#include <elfutils/libdw.h>

/* The top of a thread's stack, as a sample holds it. */
struct stack_copy {
	const uint8_t *bytes;
	uint64_t address, size;
};

static inline bool stack_copy_load(const struct stack_copy *stack, uint64_t address,
				   uint64_t *value)
{
	uint64_t at = address - stack->address;
	if (at >= stack->size || stack->size - at < sizeof(*value))
		return false;
	*value = load_u64(stack->bytes + at);
	return true;
}

struct expression {
	const Dwarf_Op *operations;
	size_t count;
};

/* False if it needs what the sample lacks, or an operation that compilers do not put there. */
bool expression_evaluate(struct expression expression, const struct registers *registers,
			 const struct stack_copy *stack, uint64_t cfa, uint64_t *result);
