/* What the bits of an instruction of arm64 tell, however old the disassembler is. */
#pragma once

#include "base/arena.h"
#include "symbols/machine_code/instruction.h"

/* Sets the flow and the target of `word` at `at->address`, unless it just goes on. */
void arm64_follow(uint32_t word, struct instruction *at);
/* The text of an atomic operation, or of a branch or hint that guards pointers; or NULL. */
const char *arm64_newer_text(uint32_t word, struct arena *arena);
