/* Whether a recorded function can still be read from its program. A problem is a clause, or NULL.
 */
#pragma once

#include "symbols/source/lines.h"

struct mapped_file;

const char *code_size_problem(uint64_t size);
/* `file` needs mapped_file_close() either way. */
const char *recorded_program_open(struct mapped_file *file, const struct source_build *build,
				  uint64_t start, uint64_t size);
bool recorded_program_has(const struct source_build *build, uint64_t start, uint64_t size);
