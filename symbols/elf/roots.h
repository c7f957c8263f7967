/* A recorded path counts from its process's root, which in a container or a chroot is not ours. */
#pragma once

#include "base/arena.h"

/* For all readers of this process, before any begins. `folder` must last, and may be NULL. */
void choose_symfs(const char *folder);
const char *chosen_symfs(void);
/*
 * Adds the places where `path` may be, the likeliest first: under that folder, under the root of
 * process `pid` (unless 0), and as it is.
 */
void add_places_of(const char *path, int32_t pid, struct arena *arena, string_vector *places);
/* As open_file_or_member(), at the first of those that exists. */
int open_under_roots(const char *path, int32_t pid);
