/* C++ and Rust names for a narrow column, where a plain cut would hide the function itself. */
#pragma once

#include <stddef.h>

/*
 * Drops the arguments, as in map<..>::find(..), then outer scopes, as in ..::find(..). The result
 * may still be wider than `width`. The caller frees it.
 */
char *shorten_symbol(const char *symbol, size_t width);
