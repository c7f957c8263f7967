#include "symbols/source/debuginfod.h"

#include "base/alloc.h"

#include <dlfcn.h>

typedef void *begin_fn(void);
typedef int find_fn(void *client, const unsigned char *id, int size, char **path);
typedef void end_fn(void *client);

static bool has_servers(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && urls[strspn(urls, " ")];
}

/* Not linked, since it brings thirty libraries that would slow the start of every command. */
static void *load_library(void)
{
	return has_servers() ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;
}

int debuginfod_fetch(const struct build_id *id, enum served_file which)
{
	void *library = id->size ? load_library() : NULL;
	if (!library)
		return -1;
	begin_fn *begin = dlsym(library, "debuginfod_begin");
	find_fn *find = dlsym(library, which == SERVED_PROGRAM ? "debuginfod_find_executable"
							       : "debuginfod_find_debuginfo");
	end_fn *end = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return -1;
	int fd = find(client, id->bytes, id->size, NULL);
	end(client);
	return fd < 0 ? -1 : fd;
}

const char *debuginfod_advice(void)
{
	return !has_servers()	? ", or set DEBUGINFOD_URLS"
	       : load_library() ? " (the servers in DEBUGINFOD_URLS gave none)"
				: " (DEBUGINFOD_URLS needs libdebuginfod, which is not installed)";
}
