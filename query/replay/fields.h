/*
 * The one table of what can be known of a row: the fields that every recording has, and after them
 * those that it declares. Sorting, filters and every output name and read fields through this.
 */
#pragma once

#include "base/error.h"
#include "format/block.h"

struct replay;

/* Those that a recording declares are numbered from FIELDS_BUILT_IN on. */
enum field {
	/* Each has a member of struct row_key. */
	FIELD_SYMBOL,
	FIELD_OBJECT,
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_FILE,
	FIELD_SRCLINE,
	FIELD_ADDRESS,
	FIELD_TIME,
	FIELD_REGION,
	FIELDS_IN_EVERY_KEY,

	FIELD_KIND = FIELDS_IN_EVERY_KEY,
	FIELD_CAUSE,
	FIELD_EVENT,
	FIELD_STREAM,
	FIELD_PROCESS,
	FIELD_DURATION,
	FIELD_IP,
	FIELD_TRUNCATED,
	/* These have no one value, and only a printer of rows fills them. */
	FIELD_CHUNK,
	FIELD_COUNTS,
	FIELD_WEIGHT,
	FIELD_METRICS,
	FIELD_STACK,
	FIELDS_BUILT_IN,
	NO_FIELD = INT32_MAX,
};

/* The code at an address, as finely as it is told apart. It has no padding. */
struct code_site {
	uint32_t function; /* the one that has the symbol; 0 for what --annotate leaves aside */
	uint32_t outer; /* the site that it was inlined at, or 0 */
	const char *inlined; /* or NULL */
	const char *srcline; /* NULL if unknown, or not asked for */
	uint64_t offset; /* 0 unless asked for */
	uint32_t built; /* with a srcline: when the program was written, in seconds */
	uint32_t start_line; /* with a srcline: that of its function, or 0 */
};

/* Where a field takes its value from: a row, or what a sum has kept of its rows. */
struct subject {
	struct replay *replay;
	const struct code_site *site; /* or NULL, for the row's own location */
	const struct origin *origin;
	uint64_t elapsed_ns; /* from the recording's start */
	struct arena *scratch; /* for FIELD_ADDRESS */
	const struct block *block;
	const struct row *row;
	const uint64_t *counts;
};

struct subject subject_of_row(const struct replay *replay, const struct block *block,
			      const struct row *row, const uint64_t *counts);

struct built_in_field {
	struct field_spec spec;
	const char *alias; /* perf's word, or the name without its unit; may be NULL */
	struct value (*value_of)(const struct subject *subject);
	/* Whether typed text names the subject's value, where more than equal text does. */
	bool (*is_named_by)(const struct subject *subject, const char *typed);
	size_t origin_offset, origin_size; /* the part of struct origin that it reads, if any */
	bool is_on_request; /* see field_is_on_request() */
	bool needs_site; /* it takes a reading of its own, by address */
};

extern const struct built_in_field built_in_fields[FIELDS_BUILT_IN];
/* For the manual. */
extern const char *const field_meanings[FIELDS_BUILT_IN];

static inline size_t field_count(const struct description *description)
{
	return FIELDS_BUILT_IN + description->fields.count;
}

static inline const struct field_spec *field_spec(const struct description *description,
						  enum field field)
{
	return field < FIELDS_BUILT_IN ? &built_in_fields[field].spec
				       : &description->fields.items[field - FIELDS_BUILT_IN];
}

static inline bool field_has_value(enum field field)
{
	return field >= FIELDS_BUILT_IN || built_in_fields[field].value_of;
}

static inline bool field_is_code(enum field field)
{
	return field < FIELDS_BUILT_IN && built_in_fields[field].spec.scope == SCOPE_FRAME;
}

/* Rows have it only when it is asked for by name. A process's arguments may hold secrets. */
static inline bool field_is_on_request(const struct description *description, enum field field)
{
	return field < FIELDS_BUILT_IN
		       ? built_in_fields[field].is_on_request || built_in_fields[field].needs_site
		       : field_spec(description, field)->scope == SCOPE_PROCESS;
}

/* Whether a subject needs no more than its origin for it. */
bool field_is_of_origin(const struct description *description, enum field field);
/* NULL_VALUE where it is unknown. A row's text holds for as long as its block does. */
struct value field_value(const struct subject *subject, enum field field);

/* By a name as people type it, or NO_FIELD. With no description, only built-in ones are found. */
enum field field_named(const struct description *description, const char *typed);
/* Why the readouts cannot have it, or NULL. Unless `calls` is NULL: the calls of that kind. */
const char *field_obstacle(const struct description *description, enum field field,
			   const char *calls);
/* One that those rows have a value of. The error says why not, and lists those that they have. */
struct error *field_find(const struct description *description, const char *typed,
			 const char *calls, enum field *field) MUST_USE;
struct error *append_field_names(struct error *error, const struct description *description,
				 const char *calls) MUST_USE;
/* To follow "there is no field NAME"; it may be empty. */
const char *advice_for_absent_field(const char *typed);
/* The built-in ones and those that the recorder declares, for help and completion. */
const char *usual_field_names(struct arena *arena, const char *between);
