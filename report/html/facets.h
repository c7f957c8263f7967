/*
 * The fields that a page can group and filter by. A facet is one value of each, so a sum or a span
 * needs only the number of its facet.
 */
#pragma once

#include "base/data_writer.h"
#include "query/query.h"

enum {
	FACET_FIELDS_MAX = 32,
	/* Of a field of rows. Those of tasks have no limit but the number of tasks. */
	FIELD_VALUES_MAX = 1000,
};

struct facet_field {
	const char *name;
	enum field_type type;
	enum field field; /* in the recording at hand */
	size_t place; /* there, among the values of a sum; SIZE_MAX for one of the origin */
	bool is_left_out;
	struct string_table values; /* each a struct kept_value; 0 is the unknown one */
};

/* The caller sets the first two, and the rest starts as zeros. */
struct facets {
	const struct sort *sort;
	bool has_files;
	VECTOR(struct facet_field) fields;
	struct string_table tuples; /* each a value of each field, and then a nest */
	struct string_table nests; /* each the names of a region and of those around it */
	struct string_table texts;
	const struct source *source;
	size_t recordings;
	struct map by_sum;
};

void facets_deinit(struct facets *facets);

/* For a query's `visits_by`. The first recording decides which fields there are. */
bool facets_choose(struct facets *facets, const struct replay *replay, enum field field);
/* `source` must last until the last of its facets has been asked for. */
void facets_meet(struct facets *facets, const struct source *source);

uint32_t facet_of_sum(struct facets *facets, const struct placed_sum *sum);
uint32_t facet_of_row(struct facets *facets, const struct subject *row);

void write_facets(struct data_writer *facts, const struct facets *facets);
