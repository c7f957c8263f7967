/* A file's code that a process copied onto other pages in the same place, such as huge ones. */
#pragma once

#include "symbols/objects.h"
#include "symbols/space.h"

/*
 * The file whose code lay there or leads up to it, as far as that code would reach into `pages`.
 * Its object is 0 if there is none.
 */
struct mapped_range moved_text_guess(const struct space *space, const struct objects *objects,
				     struct mapped_range pages);
/* Whether the process has that file's bytes there now. */
bool moved_text_is_proven(int32_t pid, const struct objects *objects, struct mapped_range text);
