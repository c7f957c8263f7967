/* What to say when a query names code that no sample fell in. */
#pragma once

#include "query/profile.h"

struct source;

/* `met` are the functions that samples fell in or under. */
struct error *refuse_absent_function(const struct view *view, const string_vector *met) MUST_USE;
/* Adds a finding for each of the filter's patterns that names nothing in the recording. */
void find_unmatched_patterns(const struct source *source, struct findings *findings);
