/* Columns that grow a value at a time, and are handed over in Arrow's C data interface. */
#pragma once

#include "base/error.h"
#include "base/string_table.h"
#include "format/field.h"
#include "library/call.h"

enum column_type {
	TYPE_INT32,
	TYPE_INT64,
	TYPE_ADDRESS,
	TYPE_WALL_TIME,
	TYPE_REAL,
	TYPE_FLAG, /* a byte each, until it is handed over */
	TYPE_NAME, /* numbers in a dictionary */
	TYPE_NAMES, /* a list of those; its values are where each ends in `items` */
};

struct column {
	const char *name;
	enum column_type type;
	size_t length;
	byte_vector values;
	u32_vector nulls; /* their rows */
	struct string_table words;
	struct map word_by_address;
	const char *last_text; /* the next is mostly the same */
	int32_t last_word;
	byte_vector last_copy; /* the same for a text that does not last */
	struct column *items;
};

/* All zeros is one with no columns. */
struct record_batch {
	VECTOR(struct column *) columns;
	size_t rows;
	string_vector wanted; /* the names of the columns to keep; none for all */
	string_vector offered;
	const char *const *reserved; /* names that no measure may have, up to a NULL */
	struct arena arena;
};

void batch_deinit(struct record_batch *batch);
/* NULL if it is not wanted. The functions below take that, and do nothing. `name` must last. */
struct column *batch_add_column(struct record_batch *batch, enum column_type type,
				const char *name);
bool batch_names_column(const struct record_batch *batch, const char *name);
/* As batch_add_column(), for one named after an event or a metric. A name that is taken gets "#2".
 */
struct column *batch_add_measure(struct record_batch *batch, enum column_type type,
				 const char *prefix, const char *name);
/* An error if a wanted column was not added. */
struct error *batch_check_columns(const struct record_batch *batch) MUST_USE;
/* Its metadata has the one `key`. */
void batch_export_schema(const struct record_batch *batch, const char *key, const char *value,
			 struct ArrowSchema *schema);
/* It leaves the batch with no rows. */
void batch_export(struct record_batch *batch, struct ArrowArray *array);

static inline void column_add(struct column *column, const void *value, size_t size, bool is_null)
{
	if (!column)
		return;
	if (is_null)
		vector_push(&column->nulls, (uint32_t)column->length);
	memcpy(vector_extend(&column->values, size), value, size);
	column->length++;
}

#define COLUMN_ADD(column, type, value, is_null)                                                   \
	column_add(column, &(type){ (type)(value) }, sizeof(type), is_null)

/* The number in the dictionary of a text that stays at its address. */
int32_t column_lasting_word(struct column *column, const char *text);

static inline void column_add_word(struct column *column, int32_t word)
{
	COLUMN_ADD(column, int32_t, word < 0 ? 0 : word, word < 0);
}

static inline void column_add_lasting(struct column *column, const char *text)
{
	if (column && text && text != column->last_text) {
		column->last_word = column_lasting_word(column, text);
		column->last_text = text;
	}
	column_add_word(column, column && text ? column->last_word : -1);
}

enum column_type column_type_of(enum field_type type);
/* Of the type that column_type_of() gave. Text need not last. */
void column_add_value(struct column *column, struct value value);
