/*
 * A stack that was read from outside comes with no registers but sp and pc. Where a rule needs
 * another, these work it out from how compilers lay out a frame. That is right only if the stack
 * then unwinds to its start, which the caller must see to.
 */
#pragma once

#include "symbols/unwinder.h"

/* On x86-64: the frame pointer of the function at `address`, by its prologue. */
bool recover_frame_pointer(struct unwinder *unwinder, struct code_address address,
			   const struct rule *rule, struct registers *registers);
/* On arm64: steps from a function that saves no return address to its caller's caller. */
bool skip_leaf_and_caller(const struct machine *machine, const struct rule *rule,
			  const struct stack_copy *stack, struct registers *registers);
/* Of the function that holds the address. Only x86-64 code is read. */
enum prologue read_prologue(struct unwinder *unwinder, struct code_address address);
