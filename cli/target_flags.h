/* The flags that choose what is measured. They fill a struct target_options. */
#pragma once

#include "cli/command.h"

extern const struct flag target_flags[];
