/* A fact about a readout, a call or a process, and how the recorder comes by its value. */
#pragma once

#include "base/value.h"

enum {
	STORED_FIELDS_MAX = 1 << 15,
	ROW_FIELDS_MAX = 64, /* of one event, one kind of call or one process */
	FIELD_NAME_BYTES = 128, /* with its NUL */
	FIELD_TEXT_BYTES = 256, /* of text that is made from numbers, such as flags */
};

#define FIELD_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-"

enum field_type {
	FIELD_TYPE_INTEGER,
	FIELD_TYPE_UNSIGNED,
	FIELD_TYPE_ID, /* of a task or a CPU */
	FIELD_TYPE_ADDRESS,
	FIELD_TYPE_DURATION,
	FIELD_TYPE_TEXT,
	FIELD_TYPE_FLAG,
	FIELD_TYPE_OTHER, /* its values read as unknown */
};

/* What has one value of a field. */
enum field_scope {
	SCOPE_PROCESS,
	SCOPE_THREAD,
	SCOPE_ROW,
	SCOPE_FRAME,
	SCOPE_OTHER,
};

const char *field_type_name(enum field_type type);
const char *field_scope_name(enum field_scope scope);

struct kernel_record;

struct field_spec {
	const char *name;
	enum field_type type;
	enum field_scope scope;
	/* Not stored. If it is not NULL, it gives the value of each sample, or NULL_VALUE. */
	struct value (*extract)(const struct field_spec *field, const struct kernel_record *sample);
	const void *context; /* for `extract` */
};

/* Places among a description's fields. */
struct field_list {
	const uint32_t *items;
	size_t count;
};

/* Text is cut to NAME_BYTES_MAX. */
struct field_value {
	uint32_t field; /* its place among the description's */
	struct value value;
};

/* Each field at most once. Those that are left out are unknown. */
struct field_values {
	const struct field_value *items;
	size_t count;
};

/* Where the values of one sample are put together. */
struct field_room {
	struct field_value values[ROW_FIELDS_MAX];
	char texts[ROW_FIELDS_MAX][FIELD_TEXT_BYTES];
};

static inline bool field_list_holds(struct field_list list, uint32_t field)
{
	for (size_t i = 0; i < list.count; i++)
		if (list.items[i] == field)
			return true;
	return false;
}

static inline bool value_is_known(struct value value)
{
	return value.type == VALUE_TEXT ? value.text != NULL : value.type > VALUE_ABSENT;
}

/* A file tells only text from numbers. What does not fit the field's type is unknown. */
static inline struct value value_of_type(enum field_type type, struct value stored)
{
	static const enum value_type types[FIELD_TYPE_OTHER + 1] = {
		[FIELD_TYPE_INTEGER] = VALUE_SIGNED,	[FIELD_TYPE_UNSIGNED] = VALUE_NUMBER,
		[FIELD_TYPE_ID] = VALUE_NUMBER,		[FIELD_TYPE_ADDRESS] = VALUE_ADDRESS,
		[FIELD_TYPE_DURATION] = VALUE_DURATION, [FIELD_TYPE_TEXT] = VALUE_TEXT,
		[FIELD_TYPE_FLAG] = VALUE_FLAG,
	};
	if (!types[type] || (stored.type == VALUE_TEXT) != (type == FIELD_TYPE_TEXT) ||
	    (type == FIELD_TYPE_ID && stored.number > INT32_MAX))
		return NULL_VALUE;
	stored.type = types[type];
	return stored;
}
