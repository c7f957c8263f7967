/* One instruction of x86-64 or arm64. */
#pragma once

#include "base/vector.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* a jump on a condition */
	FLOW_RETURN,
	FLOW_TRAP, /* it is there to raise an exception */
	FLOW_UNKNOWN, /* it has no name here, but a known length, and is none of the above */
	FLOW_LOST, /* bytes that are no known instruction, so what follows may be misread */
};

struct instruction {
	uint64_t address;
	uint64_t target; /* of a call or a jump that names it; else 0 */
	uint8_t size;
	enum flow flow;
	const char *text; /* in AT&T's syntax on x86-64, as objdump has it */
};

typedef VECTOR(struct instruction) instruction_vector;

/* Whether the CPU may go on with the bytes after it. */
static inline bool falls_through(const struct instruction *at)
{
	return at->flow != FLOW_JUMP && at->flow != FLOW_RETURN && at->flow != FLOW_TRAP &&
	       at->flow != FLOW_LOST;
}
