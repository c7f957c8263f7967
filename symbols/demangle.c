#include "symbols/demangle.h"

#include "base/files.h"

#include <libiberty/demangle.h>

static char *demangle_stem(const char *stem)
{
	/* Rust first, as its legacy names are valid C++ too. It drops the hash and any suffix. */
	return rust_demangle(stem, 0)
		       ?: cplus_demangle_v3(stem, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}

char *demangle(const char *name)
{
	if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
		return NULL;
	size_t length = strcspn(name, "@");
	AUTO_FREE char *stem = xstrndup(name, length);
	AUTO_FREE char *plain = demangle_stem(stem);
	return plain ? xasprintf("%s%s", plain, name + length) : NULL;
}
