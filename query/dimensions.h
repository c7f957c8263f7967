/* What tells one row of a profile from another: the fields to sort by, and their values. */
#pragma once

#include "base/error.h"
#include "base/string_table.h"
#include "base/units.h"
#include "query/replay/replay.h"

enum {
	/* Of the fields that have no member of a key. */
	SORT_OTHERS_MAX = 8,
	SORT_FIELDS_MAX = FIELDS_IN_EVERY_KEY + SORT_OTHERS_MAX,
};

/* The rows for the callers that stacks lack, and for what a query sets aside. */
#define NAME_OF_TRUNCATED "[truncated]"
#define NAME_OF_OTHER "[other]"

/* NULL or UNKNOWN_ID where it is unknown, or not sorted by. */
union key_value {
	const char *text; /* equal texts are at one address */
	int64_t number;
};

/* It has no padding, so equal keys have equal bytes. */
struct row_key {
	union {
		union key_value values[SORT_FIELDS_MAX];
		/* The same, in the order of enum field. */
		struct {
			const char *symbol, *object, *comm;
			int64_t pid, tid, cpu;
			const char *file;
			const char *srcline; /* PATH:LINE */
			const char *address; /* FUNCTION+0xOFFSET */
			int64_t time_ns; /* where its slice begins, from the recording's start */
			const char *region; /* the innermost */
		};
	};
	uint8_t other_types[SORT_OTHERS_MAX]; /* enum value_type */
	uint64_t offset; /* by address: that of the instruction in its object */
	uint16_t twin; /* by symbol and object: see twins.h */
	uint16_t kind; /* READOUT_SAMPLE unless the row is [gap] or [tail] */
	bool is_truncated, is_other; /* it is that row, and no function that took its name */
	bool is_kernel; /* by object */
	bool is_unnamed; /* by symbol */
};

/*
 * Each field at most once, in the order given. Recordings number their fields differently, so a
 * sort has those with no member of a key by name, and numbers them from FIELDS_BUILT_IN on.
 */
struct sort {
	enum field fields[SORT_FIELDS_MAX];
	size_t count;
	struct {
		char name[FIELD_NAME_BYTES];
		enum field_type type; /* once sort_meet() has seen a recording */
	} others[SORT_OTHERS_MAX];
	size_t other_count;
	bool has_types;
};

#define SORT_BY_FUNCTION ((struct sort){ { FIELD_SYMBOL, FIELD_OBJECT }, 2 })

/* `lists` hold names between commas. With no lists, it is symbol,object. */
struct error *sort_parse(const string_vector *lists, struct sort *sort) MUST_USE;
struct error *sort_add(struct sort *sort, const char *name) MUST_USE;
/* An error unless the recording has each field, with the type that it had in earlier ones. */
struct error *sort_meet(struct sort *sort, const struct replay *replay, const char *calls) MUST_USE;
/* The recording's own number for a field of the sort, or NO_FIELD. */
enum field sort_field_in(const struct sort *sort, enum field field, const struct replay *replay);
bool sort_has(const struct sort *sort, enum field field);
/* Whether rows stand for code. If not, a task's gaps and tails count with its samples. */
bool sort_is_by_code(const struct sort *sort);
bool sort_is_by_task(const struct sort *sort); /* or by CPU, or by a value of its rows */
/* Of a sort by code: the field that holds a name such as [gap]. */
enum field sort_naming_field(const struct sort *sort);

static inline const char *sort_field_name(const struct sort *sort, enum field field)
{
	return field < FIELDS_BUILT_IN ? built_in_fields[field].spec.name
				       : sort->others[field - FIELDS_BUILT_IN].name;
}

static inline enum field_type sort_field_type(const struct sort *sort, enum field field)
{
	return field < FIELDS_BUILT_IN ? built_in_fields[field].spec.type
				       : sort->others[field - FIELDS_BUILT_IN].type;
}

/* NULL_VALUE where it is unknown. */
struct value row_key_value(const struct row_key *key, enum field field);
void row_key_set(struct row_key *key, enum field field, struct value value);

/* NULL where it is unknown, or no text. */
static inline const char *row_key_text(const struct row_key *key, enum field field)
{
	struct value value = row_key_value(key, field);
	return value.type == VALUE_TEXT ? value.text : NULL;
}

/* For people: a duration has its unit. NULL where it is unknown. A number is put in `room`. */
const char *row_key_label(const struct row_key *key, enum field field, struct short_text *room);
/* Moves its texts into the table. */
void row_key_keep(struct row_key *key, struct string_table *texts);
struct row_key row_key_unknown(void);
struct row_key row_key_of_other(const struct sort *sort);
int row_key_compare(const struct sort *sort, const struct row_key *a, const struct row_key *b);
/* The line of a srcline, and the length of its path. False for a name such as [unknown]. */
bool split_srcline(const char *srcline, int *path_length, uint32_t *line);
