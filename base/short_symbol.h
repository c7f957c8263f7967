/* C++ and Rust names for a narrow column, where a plain cut would hide the function itself. */
#pragma once

#include <stddef.h>

/* Between the names of functions that share their code. */
#define TWIN_SEPARATOR " | "

/*
 * Drops the arguments, as in map<..>::find(..), then a [clone] suffix, then the brackets, and last
 * the outer scopes, as in ..::find. The result may still be wider than `width`. The caller frees
 * it.
 */
char *shorten_symbol(const char *symbol, size_t width);
/* With no arguments and no brackets for them, as in map::find. The caller frees it. */
char *bare_symbol(const char *symbol);
/* The same, and without `const` or a [clone] suffix. */
char *plain_symbol(const char *symbol);
/* Of the name that is left without the suffixes of a compiler's copies and parts, as .cold. */
size_t length_without_suffixes(const char *symbol);
/* Drops outer folders, as in ../bits/stl_tree.h:12. Otherwise as shorten_symbol(). */
char *shorten_path(const char *path, size_t width);
/* Applies one of those to what follows the first `kept` bytes, such as the lines of a tree. */
char *shorten_after(const char *text, size_t kept, size_t width,
		    char *(*shorten)(const char *text, size_t width));
