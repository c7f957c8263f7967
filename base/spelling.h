/* Names as people type them: letter case and _ for - make no difference. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

bool same_spelling(const char *a, const char *b);
bool spelling_starts_with(const char *text, const char *prefix);

/* "; did you mean 'a' or 'b'?", or "" if none of `known` is near. The caller frees it. */
char *suggest_spelling(const char *typed, const string_vector *known);

/* A copy without the white space at either end. */
char *trimmed_copy(const char *text, size_t length);
const char *keep_trimmed(struct arena *arena, const char *text, size_t length);
/* Adds the trimmed parts of `text` that are not empty; they live in `arena`. */
void split_list(struct arena *arena, const char *text, const char *separators,
		string_vector *parts);
/* Whether a list with spaces between its words has this one. */
bool has_word(const char *list, const char *word);

/* Names a typeset dash or quote. With `at_start`, only the first character is looked at. */
struct error *refuse_typeset(const char *word, bool at_start) MUST_USE;
/* In place: no-break and other typeset spaces become plain ones, and invisible marks go. */
void make_spaces_plain(char *text);
