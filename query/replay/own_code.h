/* Tells a program's own code from that of the kernel, system libraries and runtimes. */
#pragma once

#include "query/replay/names.h"

/* Marks the objects, by what the recording has named so far. */
void own_code_survey(struct names *names);
/* `symbol` is demangled, and may be that of an inlined call. */
bool is_own_code(const char *symbol, const struct object_record *object);
/* What of the program was inlined into this function of a runtime, as "a lambda"; or NULL. */
const char *wrapped_own_code(const char *symbol);
