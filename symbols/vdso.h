/* The library that the kernel maps into every process. */
#pragma once

#include "symbols/build_id.h"
#include "symbols/function_table.h"

/* Every 64-bit process has the same one as this process. The caller owns the result, or NULL. */
struct cfi *read_own_vdso(struct function_table *table, struct build_id *build_id);
