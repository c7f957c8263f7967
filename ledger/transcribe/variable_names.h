/* Names for variables, such that two of one name stay apart. All zeros is a new set. */
#pragma once

#include "base/string_table.h"
#include "symbols/elf/function_table.h"
#include "symbols/namer.h"

struct variable_names {
	struct string_table seen;
	VECTOR(struct code_address) first_bearers; /* of each of those */
};

void variable_names_deinit(struct variable_names *names);

/* With `part` after it, for the caller to free. `object` holds the variable. */
char *variable_names_make(struct variable_names *names, const struct namer *namer, uint32_t object,
			  const struct function *variable, const char *part);
