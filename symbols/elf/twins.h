/*
 * Compilers and linkers keep one copy of functions with the same code. Nothing tells which of them
 * was called, so that code bears all their names.
 */
#pragma once

#include "symbols/elf/function_table.h"

/* Whether two functions were folded into one. False for the aliases of one function. */
bool are_twins(const struct claim *a, const struct claim *b);
/* The name of the code that all these claim, the best alias first. It lives in `arena`. */
const char *name_with_twins(const struct claim *claims, size_t count, struct arena *arena);
