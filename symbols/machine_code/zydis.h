/* x86-64 as Zydis decodes it, in the words of objdump. */
#pragma once

#include "base/arena.h"
#include "symbols/machine_code/instruction.h"

/* NULL if the build or this machine lacks Zydis 4. The caller frees it. */
struct zydis *zydis_create(void);
/* Sets the size and the text of the instruction at `at->address`. False if it knows none there. */
bool zydis_decode(const struct zydis *zydis, const uint8_t *code, size_t size, struct arena *arena,
		  struct instruction *at);
