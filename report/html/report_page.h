/* A profile as one HTML file. docs/guide/cpu.md describes it. */
#pragma once

#include "base/terminal.h"
#include "report/html/cube.h"

/* `cube` was filled while `profile` was built, and is finished here. */
void print_profile_html(const struct profile *profile, struct cube *cube,
			struct destination *destination);
