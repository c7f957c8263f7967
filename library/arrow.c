#include "library/arrow.h"

#include "base/escape.h"

#include <strings.h>

/* What an array or a schema owns. */
struct owned_memory {
	void *buffers[3];
	void *children, *dictionary;
	char *name, *metadata;
};

static void column_clear(struct column *column)
{
	vector_deinit(&column->values);
	vector_deinit(&column->nulls);
	vector_deinit(&column->last_copy);
	string_table_deinit(&column->words);
	map_deinit(&column->word_by_address);
	*column = (struct column){ column->name, column->type, .items = column->items };
}

void batch_deinit(struct record_batch *batch)
{
	vector_for_each(column, &batch->columns) {
		column_clear(*column);
		if ((*column)->items)
			column_clear((*column)->items);
	}
	vector_deinit(&batch->columns);
	vector_deinit(&batch->wanted);
	vector_deinit(&batch->offered);
	arena_deinit(&batch->arena);
}

static bool holds(const string_vector *names, const char *name)
{
	vector_for_each(known, names)
		if (!strcmp(*known, name))
			return true;
	return false;
}

struct column *batch_add_column(struct record_batch *batch, enum column_type type, const char *name)
{
	vector_push(&batch->offered, name);
	if (batch->wanted.count && !holds(&batch->wanted, name))
		return NULL;
	struct column *column = arena_alloc(&batch->arena, 2 * sizeof(*column));
	column[0] = (struct column){ name, type, .items = type == TYPE_NAMES ? column + 1 : NULL };
	column[1] = (struct column){ "item", TYPE_NAME };
	vector_push(&batch->columns, column);
	return column;
}

bool batch_names_column(const struct record_batch *batch, const char *name)
{
	return holds(&batch->wanted, name);
}

/* SQL engines take no notice of case. */
static bool is_taken(const struct record_batch *batch, const char *name)
{
	for (const char *const *reserved = batch->reserved; *reserved; reserved++)
		if (!strcasecmp(*reserved, name))
			return true;
	vector_for_each(offered, &batch->offered)
		if (!strcasecmp(*offered, name))
			return true;
	return false;
}

struct column *batch_add_measure(struct record_batch *batch, enum column_type type,
				 const char *prefix, const char *name)
{
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	output_inert(&text, name);
	const char *first = arena_printf(&batch->arena, "%s%s", prefix, output_text(&text));
	const char *label = first;
	for (int repeat = 2; is_taken(batch, label); repeat++)
		label = arena_printf(&batch->arena, "%s#%d", first, repeat);
	return batch_add_column(batch, type, label);
}

struct error *batch_check_columns(const struct record_batch *batch)
{
	vector_for_each(name, &batch->wanted) {
		if (holds(&batch->offered, *name))
			continue;
		struct error *error = error_usage("there is no column '%s'; there are", *name);
		vector_for_each(offered, &batch->offered)
			error = error_append(error, " %s", *offered);
		return error;
	}
	return NULL;
}

static int32_t column_word(struct column *column, const char *text)
{
	if (!column || !text)
		return -1;
	/* Arrow's text must be UTF-8, and a workload's names need not be. */
	CLEANUP(output_deinit) struct output inert;
	output_init(&inert, OUTPUT_TO_MEMORY, NULL);
	output_inert(&inert, text);
	return (int32_t)string_table_add(&column->words, output_text(&inert));
}

int32_t column_lasting_word(struct column *column, const char *text)
{
	if (!column)
		return -1;
	uint32_t *word = map_insert(&column->word_by_address, (uintptr_t)text, 0, UINT32_MAX);
	if (*word == UINT32_MAX)
		*word = (uint32_t)column_word(column, text);
	return (int32_t)*word;
}

static void free_owned_memory(struct owned_memory *own)
{
	for (size_t i = 0; i < ARRAY_SIZE(own->buffers); i++)
		free(own->buffers[i]);
	free(own->children);
	free(own->dictionary);
	free(own->name);
	free(own->metadata);
	free(own);
}

/* Arrays and schemas name these fields alike. A consumer may have moved a child away. */
#define RELEASE(node)                                                                              \
	({                                                                                         \
		for (int64_t i = 0; i < (node)->n_children; i++)                                   \
			if ((node)->children[i]->release)                                          \
				(node)->children[i]->release((node)->children[i]);                 \
		if ((node)->dictionary && (node)->dictionary->release)                             \
			(node)->dictionary->release((node)->dictionary);                           \
		free_owned_memory((node)->private_data);                                           \
		(node)->release = NULL;                                                            \
	})

#define ADD_CHILDREN(node, count)                                                                  \
	({                                                                                         \
		struct owned_memory *owner = (node)->private_data;                                 \
		(node)->children = owner->children =                                               \
			xcalloc(count, sizeof(void *) + sizeof(*(node)));                          \
		__typeof__(node) first = (void *)((node)->children + (count));                     \
		for (; (size_t)(node)->n_children < (count); (node)->n_children++)                 \
			(node)->children[(node)->n_children] = first++;                            \
	})

static void release_schema(struct ArrowSchema *schema)
{
	RELEASE(schema);
}

static void release_array(struct ArrowArray *array)
{
	RELEASE(array);
}

static struct owned_memory *begin_schema(struct ArrowSchema *schema, const char *format,
					 const char *name)
{
	struct owned_memory *own = xcalloc(1, sizeof(*own));
	*schema = (struct ArrowSchema){ format, .flags = ARROW_FLAG_NULLABLE,
					.release = release_schema, .private_data = own };
	schema->name = own->name = xstrdup(name);
	return own;
}

static void describe_column(const struct column *column, struct ArrowSchema *schema)
{
	static const char *const formats[] = {
		[TYPE_INT32] = "i",   [TYPE_INT64] = "l",
		[TYPE_ADDRESS] = "L", [TYPE_WALL_TIME] = "tsn:UTC",
		[TYPE_REAL] = "g",    [TYPE_FLAG] = "b",
		[TYPE_NAME] = "i",    [TYPE_NAMES] = "+l",
	};
	struct owned_memory *own = begin_schema(schema, formats[column->type], column->name);
	if (column->type == TYPE_NAME)
		begin_schema(schema->dictionary = own->dictionary = xcalloc(1, sizeof(*schema)),
			     "u", "");
	if (!column->items)
		return;
	ADD_CHILDREN(schema, 1);
	describe_column(column->items, *schema->children);
}

static char *put_counted(char *at, const char *text)
{
	int32_t length = (int32_t)strlen(text);
	return mempcpy(mempcpy(at, &length, sizeof(length)), text, (size_t)length);
}

void batch_export_schema(const struct record_batch *batch, const char *key, const char *value,
			 struct ArrowSchema *schema)
{
	struct owned_memory *own = begin_schema(schema, "+s", "");
	const int32_t pairs = 1;
	schema->metadata = own->metadata =
		xmalloc(3 * sizeof(int32_t) + strlen(key) + strlen(value));
	put_counted(put_counted(mempcpy(own->metadata, &pairs, sizeof(pairs)), key), value);
	ADD_CHILDREN(schema, batch->columns.count);
	for (size_t i = 0; i < batch->columns.count; i++)
		describe_column(batch->columns.items[i], schema->children[i]);
}

static struct owned_memory *begin_array(struct ArrowArray *array, size_t length, int64_t buffers)
{
	struct owned_memory *own = xcalloc(1, sizeof(*own));
	*array = (struct ArrowArray){ (int64_t)length, .n_buffers = buffers,
				      .buffers = (const void **)own->buffers,
				      .release = release_array, .private_data = own };
	return own;
}

static void export_words(const struct string_table *words, struct ArrowArray *array)
{
	size_t count = words->strings.count;
	struct owned_memory *own = begin_array(array, count, 3);
	int32_t *starts = own->buffers[1] = xcalloc(count + 1, sizeof(*starts));
	for (size_t i = 0; i < count; i++)
		starts[i + 1] = starts[i] + (int32_t)words->strings.items[i].length;
	char *text = own->buffers[2] = xmalloc((size_t)starts[count] + 1);
	vector_for_each(word, &words->strings)
		text = mempcpy(text, word->text, word->length);
}

static void export_column(struct column *column, struct ArrowArray *array)
{
	struct owned_memory *own = begin_array(array, column->length, 2);
	size_t bitmap_size = column->length / 8 + 1;
	array->null_count = (int64_t)column->nulls.count;
	if (array->null_count) {
		uint8_t *valid = own->buffers[0] = memset(xmalloc(bitmap_size), 0xff, bitmap_size);
		vector_for_each(row, &column->nulls)
			valid[*row / 8] &= (uint8_t) ~(1 << *row % 8);
	}
	vector_reserve(&column->values, 1);
	if (column->type == TYPE_FLAG) {
		uint8_t *bits = own->buffers[1] = xcalloc(bitmap_size, 1);
		for (size_t row = 0; row < column->length; row++)
			bits[row / 8] |= (uint8_t)(column->values.items[row] << row % 8);
	} else if (column->items) {
		int32_t *starts = own->buffers[1] = xcalloc(column->length + 1, sizeof(*starts));
		memcpy(starts + 1, column->values.items, column->values.count);
		ADD_CHILDREN(array, 1);
		export_column(column->items, *array->children);
	} else {
		own->buffers[1] = TAKE(column->values.items);
	}
	if (column->type == TYPE_NAME)
		export_words(&column->words,
			     array->dictionary = own->dictionary = xcalloc(1, sizeof(*array)));
	/* The next batch will be much like this one. */
	size_t size = column->values.count, nulls = column->nulls.count;
	column_clear(column);
	vector_reserve(&column->values, size);
	vector_reserve(&column->nulls, nulls);
}

void batch_export(struct record_batch *batch, struct ArrowArray *array)
{
	begin_array(array, batch->rows, 1);
	ADD_CHILDREN(array, batch->columns.count);
	for (size_t i = 0; i < batch->columns.count; i++)
		export_column(batch->columns.items[i], array->children[i]);
	batch->rows = 0;
}

enum column_type column_type_of(enum field_type type)
{
	static const enum column_type types[FIELD_TYPE_OTHER + 1] = {
		[FIELD_TYPE_INTEGER] = TYPE_INT64,  [FIELD_TYPE_UNSIGNED] = TYPE_ADDRESS,
		[FIELD_TYPE_ID] = TYPE_INT32,	    [FIELD_TYPE_ADDRESS] = TYPE_ADDRESS,
		[FIELD_TYPE_DURATION] = TYPE_INT64, [FIELD_TYPE_TEXT] = TYPE_NAME,
		[FIELD_TYPE_FLAG] = TYPE_FLAG,
	};
	return types[type];
}

static int32_t passing_word(struct column *column, const char *text)
{
	if (column->last_copy.count && !strcmp((const char *)column->last_copy.items, text))
		return column->last_word;
	column->last_copy.count = 0;
	vector_append(&column->last_copy, text, strlen(text) + 1);
	return column->last_word = column_word(column, text);
}

void column_add_value(struct column *column, struct value value)
{
	bool is_null = !value_is_known(value);
	if (!column)
		return;
	if (column->type == TYPE_NAME)
		column_add_word(column, is_null ? -1 : passing_word(column, value.text));
	else if (column->type == TYPE_INT32)
		COLUMN_ADD(column, int32_t, value.number, is_null);
	else if (column->type == TYPE_FLAG)
		COLUMN_ADD(column, bool, value.number, is_null);
	else
		COLUMN_ADD(column, uint64_t, value.number, is_null);
}
