#include "ledger/transcribe/variable_names.h"

#include "base/files.h"
#include "symbols/elf/demangle.h"

#include <inttypes.h>

void variable_names_deinit(struct variable_names *names)
{
	string_table_deinit(&names->seen);
	vector_deinit(&names->first_bearers);
}

/* Static variables of two source files may have one name. */
static bool is_namesake(struct variable_names *names, const char *name, struct code_address start)
{
	uint32_t number = string_table_add(&names->seen, name);
	if (number == names->first_bearers.count)
		vector_push(&names->first_bearers, start);
	struct code_address first = names->first_bearers.items[number];
	return first.object != start.object || first.offset != start.offset;
}

char *variable_names_make(struct variable_names *names, const struct namer *namer, uint32_t object,
			  const struct function *variable, const char *part)
{
	AUTO_FREE char *plain = demangle(variable->name);
	const char *name = plain ?: variable->name;
	if (!is_namesake(names, name, (struct code_address){ object, variable->start }))
		return xasprintf("%s%s", name, part);
	return xasprintf("%s%s (%s+0x%" PRIx64 ")", name, part,
			 file_name(namer_object(namer, object)->path), variable->start);
}
