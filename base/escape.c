#include "base/escape.h"

#include <math.h>
#include <wchar.h>

struct character {
	int32_t code; /* -1 for a byte that is not UTF-8 */
	size_t length;
};

/* Not mbrtowc(): machine-readable output must be the same where no UTF-8 locale is installed. */
static struct character next_character(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;
	if (bytes[0] < 0x80)
		return (struct character){ bytes[0], 1 };
	const struct character invalid = { -1, 1 };
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
	if (length < 2 || length > 4)
		return invalid;
	int32_t code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	static const int32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){ code, length };
}

/* Controls, line separators, and the marks that reorder the text around them. */
static bool acts_on_terminal(int32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static void output_byte_codes(struct output *output, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		output_printf(output, "\\x%02x", (uint8_t)bytes[i]);
}

static size_t character_width(struct character character)
{
	if (acts_on_terminal(character.code))
		return 4 * character.length;
	int width = character.code < 0x80 ? 1 : wcwidth((wchar_t)character.code);
	return width < 0 ? 1 : (size_t)width;
}

enum format_bit {
	SPECIAL_ON_TERMINAL = 1 << 0,
	SPECIAL_IN_JSON = 1 << 1,
	SPECIAL_IN_CSV = 1 << 2,
	SPECIAL_ANYWHERE = SPECIAL_ON_TERMINAL | SPECIAL_IN_JSON | SPECIAL_IN_CSV,
};

/* How many bytes from the start that format takes as they are. In most names, all. */
static inline size_t plain_length(const char *text, enum format_bit format)
{
	static const uint8_t special[UINT8_MAX + 1] = {
		[0 ... ' ' - 1] = SPECIAL_ANYWHERE,
		['~' + 1 ... UINT8_MAX] = SPECIAL_ANYWHERE,
		['"'] = SPECIAL_IN_JSON | SPECIAL_IN_CSV,
		['\\'] = SPECIAL_IN_JSON,
		['<'] = SPECIAL_IN_JSON,
		[','] = SPECIAL_IN_CSV,
		[';'] = SPECIAL_IN_CSV,
	};
	size_t length = 0;
	while (!(special[(uint8_t)text[length]] & format))
		length++;
	return length;
}

size_t inert_width(const char *text)
{
	size_t width = plain_length(text, SPECIAL_ON_TERMINAL);
	text += width;
	while (*text) {
		struct character character = next_character(text);
		width += character_width(character);
		text += character.length;
	}
	return width;
}

static size_t output_inert_prefix(struct output *output, const char *text, size_t limit)
{
	size_t width = MIN(plain_length(text, SPECIAL_ON_TERMINAL), limit);
	output_bytes(output, text, width);
	text += width;
	while (*text) {
		struct character character = next_character(text);
		size_t more = character_width(character);
		if (more > limit - width)
			break;
		if (acts_on_terminal(character.code))
			output_byte_codes(output, text, character.length);
		else
			output_bytes(output, text, character.length);
		width += more;
		text += character.length;
	}
	return width;
}

size_t output_inert(struct output *output, const char *text)
{
	return output_inert_prefix(output, text, SIZE_MAX);
}

size_t output_inert_within(struct output *output, const char *text, size_t width)
{
	if (width < 3 || inert_width(text) <= width)
		return output_inert_prefix(output, text, width);
	size_t used = output_inert_prefix(output, text, width - 3);
	output_string(output, "...");
	return used + 3;
}

void output_json_string(struct output *output, const char *text)
{
	if (!text) {
		output_string(output, "null");
		return;
	}
	output_char(output, '"');
	while (*text) {
		size_t plain = plain_length(text, SPECIAL_IN_JSON);
		output_bytes(output, text, plain);
		text += plain;
		if (!*text)
			break;
		struct character character = next_character(text);
		bool opens_markup = text[0] == '<' && (text[1] == '/' || text[1] == '!');
		if (character.code < 0) {
			output_char(output, '\\');
			output_byte_codes(output, text, 1);
		} else if (acts_on_terminal(character.code) || opens_markup) {
			output_printf(output, "\\u%04x", (unsigned)character.code);
		} else {
			if (*text == '"' || *text == '\\')
				output_char(output, '\\');
			output_bytes(output, text, character.length);
		}
		text += character.length;
	}
	output_char(output, '"');
}

bool spreadsheet_would_run(const char *cell)
{
	while (*cell == ' ' || *cell == '\n')
		cell++;
	return *cell && *cell <= '@' && strchr("=+-@\t\r", *cell);
}

void output_csv_item(struct output *output, const char *text, char separator)
{
	while (*text) {
		struct character character = next_character(text);
		if (*text == '"')
			output_char(output, '"');
		if (character.code < 0 || *text == separator ||
		    (output->on_terminal && acts_on_terminal(character.code)))
			output_byte_codes(output, text, character.length);
		else
			output_bytes(output, text, character.length);
		text += character.length;
	}
}

void output_csv_cell(struct output *output, const char *text)
{
	if (!text || !*text)
		return;
	size_t plain = plain_length(text, SPECIAL_IN_CSV);
	if (!text[plain] && !spreadsheet_would_run(text)) {
		output_bytes(output, text, plain);
		return;
	}
	bool quoted = strpbrk(text, ",\"\r\n;\t");
	if (quoted)
		output_char(output, '"');
	if (spreadsheet_would_run(text))
		output_char(output, '\'');
	output_csv_item(output, text, '\0');
	if (quoted)
		output_char(output, '"');
}

static bool is_inert(const char *text)
{
	for (; *text; text += next_character(text).length)
		if (acts_on_terminal(next_character(text).code))
			return false;
	return true;
}

/* Only $'...' can hold a line break in a form that survives being shown and pasted. */
static void output_escaped_word(struct output *text, const char *word)
{
	output_string(text, "$'");
	while (*word) {
		struct character character = next_character(word);
		if (*word == '\'' || *word == '\\')
			output_char(text, '\\');
		if (*word == '\n')
			output_string(text, "\\n");
		else if (acts_on_terminal(character.code))
			output_byte_codes(text, word, character.length);
		else
			output_bytes(text, word, character.length);
		word += character.length;
	}
	output_char(text, '\'');
}

void output_shell_word(struct output *text, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789%+,-./:=@_";
	if (text->buffer.count)
		output_char(text, ' ');
	if (*word && !word[strspn(word, plain)]) {
		output_string(text, word);
		return;
	}
	if (!is_inert(word)) {
		output_escaped_word(text, word);
		return;
	}
	output_char(text, '\'');
	for (; *word; word++)
		output_string(text, *word == '\'' ? "'\\''" : (char[]){ *word, '\0' });
	output_char(text, '\'');
}
