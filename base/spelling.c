#include "base/spelling.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/output.h"

#include <ctype.h>

enum {
	COMPARED_BYTES_MAX = 80,
	SUGGESTIONS_MAX = 3,
};

static int fold(char character)
{
	return character == '_' ? '-' : tolower((unsigned char)character);
}

bool spelling_starts_with(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++)
		if (fold(*text) != fold(*prefix))
			return false;
	return true;
}

bool same_spelling(const char *a, const char *b)
{
	return spelling_starts_with(a, b) && !a[strlen(b)];
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, COMPARED_BYTES_MAX), columns = strnlen(b, COMPARED_BYTES_MAX);
	uint8_t cost[COMPARED_BYTES_MAX + 1][COMPARED_BYTES_MAX + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[rows][columns];
}

char *suggest_spelling(const char *typed, const string_vector *known)
{
	size_t length = strlen(typed), best = MAX(length / 3, (size_t)1), found = 0;
	const char *nearest[SUGGESTIONS_MAX];
	vector_for_each(name, known) {
		size_t distance = edit_distance(typed, *name);
		if (length >= 3 && spelling_starts_with(*name, typed))
			distance = MIN(distance, (size_t)1);
		if (distance < best)
			found = 0;
		size_t slot = 0;
		while (slot < found && !same_spelling(nearest[slot], *name))
			slot++;
		if (distance <= best && slot < SUGGESTIONS_MAX) {
			nearest[slot] = *name;
			found = MAX(found, slot + 1);
		}
		best = MIN(best, distance);
	}
	struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = 0; i < found; i++)
		output_printf(&text, "%s'%s'%s", i ? " or " : "; did you mean ", nearest[i],
			      i + 1 == found ? "?" : "");
	output_char(&text, '\0');
	return text.buffer.items;
}

char *trimmed_copy(const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return xstrndup(text, length);
}

const char *keep_trimmed(struct arena *arena, const char *text, size_t length)
{
	AUTO_FREE char *trimmed = trimmed_copy(text, length);
	return arena_strdup(arena, trimmed);
}

void split_list(struct arena *arena, const char *text, const char *separators, string_vector *parts)
{
	while (*text) {
		size_t length = strcspn(text, separators);
		AUTO_FREE char *part = trimmed_copy(text, length);
		if (*part)
			vector_push(parts, arena_strdup(arena, part));
		text += length + (text[length] != '\0');
	}
}

bool has_word(const char *list, const char *word)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector words = { 0 };
	split_list(&arena, list, " ", &words);
	vector_for_each(listed, &words)
		if (same_spelling(*listed, word))
			return true;
	return false;
}

struct error *refuse_typeset(const char *word, bool at_start)
{
	static const struct {
		const char *character, *name, *meant;
	} pasted[] = {
		{ "—", "an em dash (U+2014)", "--" },
		{ "–", "an en dash (U+2013)", "- or --" },
		{ "−", "a minus sign (U+2212)", "-" },
		{ "‐", "a typeset hyphen (U+2010)", "-" },
		{ "‑", "a non-breaking hyphen (U+2011)", "-" },
		{ "‘", "a curly quote (U+2018)", "'" },
		{ "’", "a curly quote (U+2019)", "'" },
		{ "“", "a curly quote (U+201C)", "\"" },
		{ "”", "a curly quote (U+201D)", "\"" },
		{ "\u00a0", "a non-breaking space (U+00A0)", "a plain space" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(pasted); i++) {
		const char *found = strstr(word, pasted[i].character);
		if (found && (!at_start || found == word))
			return error_usage(
				"'%s' has %s, %s, as text pasted from mail or a page often "
				"does; type %s instead",
				word, pasted[i].character, pasted[i].name, pasted[i].meant);
	}
	return NULL;
}

void make_spaces_plain(char *text)
{
	/* Unicode's spaces, and then the characters of no width, with the byte order mark. */
	static const struct {
		const char *character, *plain;
	} spaces[] = {
		{ "\u00a0", " " }, { "\u2002", " " }, { "\u2003", " " }, { "\u2007", " " },
		{ "\u2008", " " }, { "\u2009", " " }, { "\u200a", " " }, { "\u202f", " " },
		{ "\u205f", " " }, { "\u3000", " " }, { "\u00ad", "" },	 { "\u200b", "" },
		{ "\u200e", "" },  { "\u200f", "" },  { "\u2060", "" },	 { "\ufeff", "" },
	};
	char *to = text;
	while (*text) {
		size_t i = 0;
		while (i < ARRAY_SIZE(spaces) && !starts_with(text, spaces[i].character))
			i++;
		if (i == ARRAY_SIZE(spaces)) {
			*to++ = *text++;
			continue;
		}
		text += strlen(spaces[i].character);
		to = stpcpy(to, spaces[i].plain);
	}
	*to = '\0';
}
