#include "query/spoken_names.h"

#include "base/escape.h"
#include "base/files.h"
#include "base/guest_names.h"
#include "base/short_symbol.h"

enum {
	NAME_COLUMNS_MAX = 40,
};

void say_name(struct output *text, const struct hot_function *function)
{
	if (!strcmp(function->symbol, "[unknown]")) {
		output_printf(text, "unnamed code of %s", file_name(function->object));
		return;
	}
	struct guest_name guest = guest_name_of(function->symbol);
	if (guest.kind && !guest.name_length) {
		output_string(text, "the function at ");
		output_inert_within(text, file_name(guest.path), NAME_COLUMNS_MAX);
		return;
	}
	AUTO_FREE char *name = guest.kind ? guest_short_name(guest, NAME_COLUMNS_MAX)
					  : plain_symbol(function->symbol);
	AUTO_FREE char *shorter = shorten_symbol(name, NAME_COLUMNS_MAX);
	output_inert_within(text, shorter, NAME_COLUMNS_MAX);
}

char *name_to_type(const char *symbol)
{
	struct guest_name guest = guest_name_of(symbol);
	/* Every script has a <module>, so that needs its path. */
	return guest.name_length && *guest.name != '<' ? guest_short_name(guest, NAME_COLUMNS_MAX)
						       : bare_symbol(symbol);
}
