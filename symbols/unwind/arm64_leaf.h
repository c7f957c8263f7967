/* The vdso of arm64 has no call frame information, but its clocks need none. */
#pragma once

#include "base/cursor.h"

/* Whether these instructions, a whole function, neither call nor move the stack pointer. */
bool arm64_is_bare_leaf(struct cursor code);
