/* The source of the annotated functions, with the profile's rows beside its lines. */
#pragma once

#include "report/tables/lineup.h"

/* `lineup` holds the total. */
void line_up_source(const struct profile *profile, struct lineup *lineup);
