/* A symbol's name. */
#include "base/guest_names.h"
#include "symbols/elf/demangle.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = xstrndup((const char *)data, size), *plain = demangle(name);
	REQUIRE(!plain || *plain);
	struct guest_name guest = guest_name_of(name);
	if (guest.kind) {
		REQUIRE(guest.name_length >= 0 && (size_t)guest.name_length <= strlen(guest.name));
		REQUIRE(guest.path_length >= 0 && (size_t)guest.path_length <= strlen(guest.path));
		free(guest_short_name(guest, size % 8));
	}
	free(without_tier(name));
	free(without_class_numbers(name));
	return 0;
}
