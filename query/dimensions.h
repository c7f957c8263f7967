/* What tells one row of a profile from another. Each dimension is one entry of `dimensions`. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "query/replay/replay.h"

enum sort_field {
	SORT_SYMBOL,
	SORT_OBJECT,
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_FILE,
	SORT_SRCLINE,
	SORT_ADDRESS,
	SORT_TIME,
	SORT_WAKER,
	SORT_REGION,
	SORT_FIELDS,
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
		union key_value values[SORT_FIELDS];
		/* The same, in the order of enum sort_field. */
		struct {
			const char *symbol, *object, *comm;
			int64_t pid, tid, cpu;
			const char *file;
			const char *srcline; /* PATH:LINE */
			const char *address; /* FUNCTION+0xOFFSET */
			int64_t time_ns; /* where its slice begins, from the recording's start */
			int64_t waker;
			const char *region; /* the innermost */
		};
	};
	uint64_t offset; /* by address: that of the instruction in its object */
	uint16_t twin; /* by symbol and object: see twins.h */
	uint16_t kind; /* READOUT_SAMPLE unless the row is [gap] or [tail] */
	bool is_truncated, is_other; /* it is that row, and no function that took its name */
	bool is_kernel; /* by object */
	bool is_unnamed; /* by symbol */
};

/* The code at an address, as finely as it is told apart. It has no padding. */
struct code_site {
	uint32_t function; /* the one that has the symbol; 0 for what --annotate leaves aside */
	uint32_t outer; /* the site that it was inlined at, or 0 */
	const char *inlined; /* or NULL */
	const char *srcline; /* NULL if unknown, or not asked for */
	uint64_t offset; /* 0 unless asked for */
	uint64_t built; /* with a srcline: when the program was written, in seconds */
};

/* Where a dimension takes its value from. One of code has `site`, and the others the rest. */
struct subject {
	struct replay *replay;
	const struct code_site *site;
	const struct origin *origin;
	uint64_t slice_start_ns;
	struct arena *scratch;
};

struct dimension {
	const char *name, *perf_name;
	union key_value (*value_of)(const struct subject *subject);
	bool is_number;
	bool is_code; /* each frame of a stack has its own value */
	size_t origin_offset, origin_size; /* the part of struct origin that it reads, if any */
};
extern const struct dimension dimensions[SORT_FIELDS];

/* Each field at most once, in the order given. */
struct sort {
	enum sort_field fields[SORT_FIELDS];
	size_t count;
};

#define SORT_BY_FUNCTION ((struct sort){ { SORT_SYMBOL, SORT_OBJECT }, 2 })

/* `lists` hold names between commas. With no lists, it is symbol,object. */
struct error *sort_parse(const string_vector *lists, struct sort *sort) MUST_USE;
bool sort_has(const struct sort *sort, enum sort_field field);
/* Whether rows stand for code. If not, a task's gaps and tails count with its samples. */
bool sort_is_by_code(const struct sort *sort);
bool sort_is_by_task(const struct sort *sort); /* or by CPU */
/* Of a sort by code: the field that holds a name such as [gap]. */
enum sort_field sort_naming_field(const struct sort *sort);

static inline const char *sort_field_name(enum sort_field field)
{
	return dimensions[field].name;
}

static inline bool sort_field_is_number(enum sort_field field)
{
	return dimensions[field].is_number;
}

static inline bool sort_field_is_code(enum sort_field field)
{
	return dimensions[field].is_code;
}

static inline const char *row_key_text(const struct row_key *key, enum sort_field field)
{
	return key->values[field].text;
}

static inline int64_t row_key_number(const struct row_key *key, enum sort_field field)
{
	return key->values[field].number;
}

/* For people: a time has its unit. */
struct short_text format_key_number(const struct row_key *key, enum sort_field field);
struct row_key row_key_unknown(void);
int row_key_compare(const struct sort *sort, const struct row_key *a, const struct row_key *b);
/* The line of a srcline, and the length of its path. False for a name such as [unknown]. */
bool split_srcline(const char *srcline, int *path_length, uint32_t *line);
