/* Conditions on fields: as typed after --where, and as tests of one recording's rows. */
#pragma once

#include "base/id_list.h"
#include "query/replay/fields.h"

enum {
	CONDITIONS_MAX = 24,
	CONDITION_BYTES_MAX = NAME_BYTES_MAX,
};

/* A set of the outcomes that pass. */
enum relation {
	RELATION_LESS = 1 << 0,
	RELATION_EQUAL = 1 << 1,
	RELATION_GREATER = 1 << 2,
	RELATION_PATTERN = 1 << 3, /* the value is a pattern, and a match is RELATION_EQUAL */
	RELATION_UNEQUAL = RELATION_LESS | RELATION_GREATER,
};

struct condition {
	const char *typed;
	const char *field, *value;
	/* The value, and after == or != the parts between its commas too. Both are in the arena. */
	string_vector texts;
	id_ranges ids; /* if it is a list of such */
	unsigned relation;
	bool has_bare_number; /* one of its texts is a whole number, with no quotes */
	/* Why it is malformed, or NULL. That is said once a recording's fields can be listed. */
	const char *problem;
};

typedef VECTOR(struct condition) condition_vector;

/* Its text lives in `arena`. */
struct condition condition_parse(const char *typed, struct arena *arena);
/* Of a condition on a field of numbers. */
struct error *condition_number(const struct condition *condition, enum field_type type,
			       __int128 *number) MUST_USE;
/* Of a condition on the symbol or the object. Both are NULL for what is no code. */
bool condition_holds_for_code(const struct condition *condition, const char *symbol,
			      const struct object_record *object);

/* It owns nothing. A row passes if its value stands in the relation to any one that is given. */
struct field_test {
	enum field field;
	unsigned relation;
	string_vector texts;
	id_ranges ranges;
	bool has_number, is_for_unknown;
	__int128 number;
};

/* `calls` is as for field_obstacle(). The test points into the condition. */
struct error *condition_bind(const struct condition *condition,
			     const struct description *description, const char *calls,
			     struct field_test *test) MUST_USE;
bool field_test_passes_unknown(const struct field_test *test);
bool field_test_passes(const struct field_test *test, const struct subject *subject);
