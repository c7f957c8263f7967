/* arm64 as Capstone reads it, and x86-64 where there is no Zydis. */
#pragma once

#include "base/arena.h"
#include "symbols/machine_code/instruction.h"

/* NULL if the library cannot be loaded, and dlerror() says why. */
struct capstone *capstone_create(bool is_x86);
void capstone_destroy(struct capstone *capstone);
/* As zydis_decode(). */
bool capstone_decode(struct capstone *capstone, const uint8_t *code, size_t size,
		     struct arena *arena, struct instruction *at);
