/* Functions and objects as people type them. */
#pragma once

#include "format/records.h"

/*
 * Outer scopes and packages, template arguments, parameters, a suffix such as .cold and what a
 * runtime adds to a name may be left out, and * stands for any text, unless it is the star of a
 * pointer or of operator*.
 */
bool names_function(const char *typed, const char *symbol);
/* Or as `SYMBOL [in OBJECT]`, in which nothing is left out and no star stands for anything. */
bool names_function_in(const char *typed, const char *symbol, const struct object_record *object);
/* That form, or with no path the symbol alone. The caller frees it. */
char *pattern_for(const char *symbol, const char *path);
/* By its path or its file name, with * as above. [kernel] takes in the modules. */
bool names_object(const char *typed, const struct object_record *object);
/* Either will do, but where a program is called as one of its functions, the name means that. */
bool names_frame(const char *typed, const char *symbol, const struct object_record *object);
/* Whether it is the whole of any text, where every * stands for any part. */
bool matches_pattern(const char *pattern, const char *text);
