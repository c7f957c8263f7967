/* Newer versions of node open a log in the current folder whenever they write a map. */
#pragma once

#include <stdint.h>

/* Removes those of that process from the folder, unless they hold what a user's flag asked for. */
void remove_idle_v8_logs(int folder, int32_t inner_pid);
