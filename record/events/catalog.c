#include "record/events/sources.h"

#include <ctype.h>

char *plain_spelling(struct arena *arena, const char *typed)
{
	char *spelling = arena_alloc(arena, strlen(typed) + 1), *at = spelling;
	for (; *typed; typed++)
		if (!isspace((unsigned char)*typed))
			*at++ = (char)tolower((unsigned char)*typed);
	return spelling;
}

void catalog_deinit(struct catalog *catalog)
{
	vector_deinit(&catalog->events);
	arena_deinit(&catalog->arena);
}

void catalog_add(struct catalog *catalog, const char *name, const char *kind,
		 const char *description)
{
	vector_push(&catalog->events,
		    (struct known_event){ arena_strdup(&catalog->arena, name), kind,
					  arena_strdup(&catalog->arena, description ?: "") });
}

void catalog_fill(struct catalog *catalog, bool tracepoints)
{
	catalog_generic(catalog);
	catalog_pmus(catalog);
	catalog_vendor(catalog);
	catalog_native(catalog);
	if (tracepoints)
		catalog_tracepoints(catalog);
}
