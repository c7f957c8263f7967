/* A pairing in sentences and tables, for the formats that people read. */
#pragma once

#include "base/table.h"
#include "report/compare/comparison.h"

struct digest_section {
	const char *lead; /* the sentence above the table, or NULL */
	struct table table; /* names are in its COLUMN_TEXT columns; it may have no cells */
	bool is_minor; /* the rows of an event other than the main one */
};

struct digest {
	/* Set by the caller. `quote` marks a name within a sentence. */
	const char *(*quote)(struct arena *arena, const char *name);
	size_t rows_max; /* of one table; with SIZE_MAX, no interval is left out */

	const struct comparison *comparison;
	const char *answer;
	const struct compared_row *cause; /* the row that it names, or NULL */
	const char *gate; /* what --fail-over made of it, or NULL */
	const char *parting; /* where in the work the two part, or NULL; it leads a section too */
	VECTOR(struct digest_section) sections;
	string_vector notes;
	struct arena arena;
};

void digest_build(struct digest *digest, const struct comparison *comparison,
		  const struct pairing *pairing);
void digest_deinit(struct digest *digest);

/* For `quote`, where whole sentences are made inert later. */
static inline const char *name_as_it_is(struct arena *arena, const char *name)
{
	return arena_strdup(arena, name);
}
