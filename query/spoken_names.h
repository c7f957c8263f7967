/* Functions as a sentence or a suggested command names them. */
#pragma once

#include "base/output.h"
#include "query/hot_code.h"

void say_name(struct output *text, const struct hot_function *function);
/* Short, but it may then not find the function. The caller frees it. */
char *name_to_type(const char *symbol);
