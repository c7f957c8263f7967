/* One typed cell, which any format can write. */
#pragma once

#include "base/output.h"
#include "base/units.h"

enum value_type {
	VALUE_NULL, /* null in JSON, an empty cell in CSV */
	VALUE_ABSENT, /* the same, but JSON leaves out its key */
	VALUE_NUMBER,
	VALUE_SIGNED,
	VALUE_DURATION, /* in nanoseconds */
	VALUE_ADDRESS, /* 0x1f, as a string: JSON's numbers end at 2^53 */
	VALUE_FLAG,
	/* These three are null for NaN and the infinities. */
	VALUE_REAL, /* 15 digits */
	VALUE_EXACT, /* every bit, as for a scale that counts are multiplied by */
	VALUE_ROUNDED, /* a whole number, as for an estimated count */
	VALUE_TEXT, /* any bytes; null for NULL */
};

/* All zeros is null. */
struct value {
	enum value_type type;
	union {
		uint64_t number; /* also of an address, a duration or a flag */
		int64_t integer; /* signed */
		double real;
		const char *text;
	};
};

#define NULL_VALUE ((struct value){ VALUE_NULL })
#define ABSENT_VALUE ((struct value){ VALUE_ABSENT })
#define NUMBER_VALUE(held) ((struct value){ VALUE_NUMBER, .number = (held) })
#define SIGNED_VALUE(held) ((struct value){ VALUE_SIGNED, .integer = (held) })
#define DURATION_VALUE(held) ((struct value){ VALUE_DURATION, .number = (held) })
#define ADDRESS_VALUE(held) ((struct value){ VALUE_ADDRESS, .number = (held) })
#define FLAG_VALUE(held) ((struct value){ VALUE_FLAG, .number = (held) })
#define REAL_VALUE(held) ((struct value){ VALUE_REAL, .real = (held) })
#define EXACT_VALUE(held) ((struct value){ VALUE_EXACT, .real = (held) })
#define ROUNDED_VALUE(held) ((struct value){ VALUE_ROUNDED, .real = (held) })
#define TEXT_VALUE(held) ((struct value){ VALUE_TEXT, .text = (held) })

/* Null if it is empty. */
static inline struct value text_value(const char *text)
{
	return text && *text ? TEXT_VALUE(text) : NULL_VALUE;
}

/* Null if it is negative. */
static inline struct value id_value(int64_t id)
{
	return id < 0 ? NULL_VALUE : NUMBER_VALUE((uint64_t)id);
}

/* A whole number, an address or a flag, as output_plain_value() has it. */
struct short_text format_number_value(struct value value);
/* Text is neither quoted nor escaped, and null is nothing. */
void output_plain_value(struct output *output, struct value value);
void output_csv_value(struct output *output, struct value value);
void output_json_value(struct output *output, struct value value);
