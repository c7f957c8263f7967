#include "symbols/python/functions.h"

#include "base/arithmetic.h"
#include "base/cursor.h"
#include "base/encode.h"
#include "symbols/jit/runtime.h"

enum {
	CHARACTERS_MAX = 4096,
	LINE_TABLE_BYTES_MAX = 1 << 22,
	STRETCHES_MAX = 1 << 16,
	FUNCTIONS_MAX = 1 << 20,
	KNOWN_CODE_MAX = 1 << 16,
	FIRST_ADDRESS = 0x1000,
	REREAD_BYTES_MAX = 2048,
	NUMBERING_MINOR = 12,
};

/* The forms of an entry of co_linetable, which CPython's locations.md describes. */
enum {
	ONE_LINE_FORM = 10, /* and the next two, which add 1 and 2 to the line */
	NO_COLUMNS_FORM = 13,
	LONG_FORM = 14,
	STARTS_ENTRY = 0x80,
	VARINT_GOES_ON = 0x40,
};

void python_functions_deinit(struct python_functions *functions)
{
	vector_for_each(function, &functions->all)
		vector_deinit(&function->stretches);
	vector_deinit(&functions->all);
	string_table_deinit(&functions->definitions);
	vector_deinit(&functions->text);
}

static void append_character(byte_vector *text, uint32_t point)
{
	/* Python keeps a byte of a path that is not UTF-8 as a lone surrogate. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		vector_push(text, (uint8_t)point ?: '?');
		return;
	}
	unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
	vector_push(text, (uint8_t)(0xff80 >> more | point >> 6 * more));
	while (more--)
		vector_push(text, (uint8_t)(0x80 | (point >> 6 * more & 0x3f)));
}

static void append_string(byte_vector *text, const struct python_layout *layout,
			  struct remote_memory *memory, uint64_t string)
{
	const uint32_t *at = layout->offsets;
	uint64_t length = remote_word(memory, string + at[STRING_LENGTH]);
	/* The bits that say whether it is interned come first, and here take a whole byte. */
	uint64_t state = remote_unsigned(memory, string + at[STRING_STATE], 4) >>
			 (layout->is_free_threaded && layout->minor >= 14 ? 8 : 2);
	size_t width = state & 7;
	bool is_compact = state & 8, is_ascii = state & 16;
	memory->failed |= !is_compact || (width != 1 && width != 2 && width != 4);
	if (memory->failed)
		return;
	length = MIN(length, (uint64_t)CHARACTERS_MAX);
	uint64_t data = string + at[STRING_ASCII_DATA];
	/* Any other has room for its UTF-8 too, and in 3.11 for the length of its wchar_t. */
	data += is_ascii ? 0 : layout->minor == 11 ? 24 : 16;
	uint8_t characters[CHARACTERS_MAX * 4];
	remote_read(memory, data, characters, length * width);
	struct cursor cursor = cursor_over(characters, length * width);
	while (cursor_left(&cursor))
		append_character(text, (uint32_t)cursor_unsigned(&cursor, width));
}

/* Leaves the name and its NUL in `text`, and returns where the file's name begins. */
static size_t read_name(byte_vector *text, const struct python_layout *layout,
			struct remote_memory *memory, uint64_t code)
{
	text->count = 0;
	vector_append(text, PYTHON_PREFIX, strlen(PYTHON_PREFIX));
	append_string(text, layout, memory,
		      remote_word(memory, code + layout->offsets[CODE_QUALNAME]));
	vector_push(text, ':');
	size_t file_at = text->count;
	append_string(text, layout, memory,
		      remote_word(memory, code + layout->offsets[CODE_FILENAME]));
	vector_push(text, '\0');
	return file_at;
}

static uint32_t take_line_change(struct cursor *table)
{
	uint32_t value = 0, byte = VARINT_GOES_ON;
	for (unsigned shift = 0; byte & VARINT_GOES_ON && shift < 32; shift += 6) {
		byte = (uint32_t)cursor_unsigned(table, 1);
		value |= (byte & (VARINT_GOES_ON - 1)) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Bytecode with no line of its own keeps the one before. */
static void decode_lines(struct python_function *function, struct cursor table, uint32_t line)
{
	vector_push(&function->stretches, (struct line_stretch){ 0, line });
	while (cursor_left(&table)) {
		unsigned head = (unsigned)cursor_unsigned(&table, 1), form = head >> 3 & 0xf;
		if (!(head & STARTS_ENTRY))
			continue;
		if (form == NO_COLUMNS_FORM || form == LONG_FORM)
			line += take_line_change(&table);
		else if (form >= ONE_LINE_FORM && form < NO_COLUMNS_FORM)
			line += form - ONE_LINE_FORM;
		struct line_stretch last = *vector_last(&function->stretches);
		/* A module starts on line 0. Past the limit, the rest is left without a line. */
		uint32_t shown = function->stretches.count >= STRETCHES_MAX ? 0 : MAX(line, 1U);
		if (shown != last.line)
			vector_push(&function->stretches, (struct line_stretch){ last.end, shown });
		vector_last(&function->stretches)->end += (head & 7) + 1;
	}
}

static const struct python_function *read_function(struct python_functions *functions,
						   const struct python_layout *layout,
						   struct remote_memory *memory, uint64_t code)
{
	const uint32_t *at = layout->offsets;
	byte_vector *text = &functions->text;
	size_t file_at = read_name(text, layout, memory, code);
	uint32_t first_line = (uint32_t)remote_unsigned(memory, code + at[CODE_FIRST_LINE], 4);
	encode_varint(text, first_line);
	uint64_t table = remote_word(memory, code + at[CODE_LINE_TABLE]);
	uint64_t size = remote_word(memory, table + at[OBJECT_END]);
	if (size > LINE_TABLE_BYTES_MAX || functions->all.count == FUNCTIONS_MAX)
		return NULL;
	uint8_t *lines = vector_extend(text, size);
	remote_read(memory, table + at[BYTES_DATA], lines, size);
	if (memory->failed)
		return NULL;
	uint32_t number = string_table_add_bytes(&functions->definitions, text->items, text->count);
	if (number < functions->all.count)
		return &functions->all.items[number];
	const char *name = string_table_get(&functions->definitions, number);
	const struct python_function *last = number ? vector_last(&functions->all) : NULL;
	struct python_function function = { last ? last->start + last->stretches.count
						 : FIRST_ADDRESS,
					    name, name + file_at };
	decode_lines(&function, cursor_over(lines, size), first_line);
	vector_push(&functions->all, function);
	return vector_last(&functions->all);
}

/* All that never changes in the object itself, which from 3.12 on includes a serial number. */
static uint64_t identify(const struct python_layout *layout, struct remote_memory *memory,
			 uint64_t code)
{
	const uint32_t *at = layout->offsets;
	uint64_t words[512 / sizeof(uint64_t)], hash = 0;
	size_t count = (at[CODE_LINE_TABLE] - at[OBJECT_END]) / sizeof(*words) + 1;
	remote_read(memory, code + at[OBJECT_END], words, count * sizeof(*words));
	for (size_t i = 0; i < count; i++)
		hash = hash_pair(hash, words[i]);
	return hash;
}

/* A small one may lie where a freed one did, and even point to the same places. */
static bool may_be_mistaken(const struct python_layout *layout, struct remote_memory *memory,
			    uint64_t code)
{
	if (layout->minor >= NUMBERING_MINOR)
		return false;
	uint64_t table = remote_word(memory, code + layout->offsets[CODE_LINE_TABLE]);
	return remote_word(memory, table + layout->offsets[OBJECT_END]) <= REREAD_BYTES_MAX;
}

const struct python_function *python_function_of(struct python_functions *functions,
						 struct map *known,
						 const struct python_layout *layout,
						 struct remote_memory *memory, uint64_t code)
{
	if (remote_word(memory, code + layout->offsets[OBJECT_TYPE]) !=
	    layout->symbols[PYTHON_CODE_TYPE])
		return NULL;
	if (may_be_mistaken(layout, memory, code))
		return read_function(functions, layout, memory, code);
	uint64_t identity = identify(layout, memory, code);
	const uint32_t *number = map_find(known, code, identity);
	if (number)
		return &functions->all.items[*number];
	const struct python_function *function = read_function(functions, layout, memory, code);
	if (known->count == KNOWN_CODE_MAX)
		map_clear(known);
	if (function)
		map_set(known, code, identity, (uint32_t)(function - functions->all.items));
	return function;
}

uint64_t python_function_address(const struct python_function *function, int64_t unit)
{
	const struct line_stretch *stretches = function->stretches.items;
	size_t low = 0, high = function->stretches.count - 1;
	/* A frame that has not begun points before its first instruction. */
	if (unit < -1 || (stretches[high].end && unit > stretches[high].end))
		return 0;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (stretches[middle].end > unit)
			high = middle;
		else
			low = middle + 1;
	}
	return function->start + low;
}
