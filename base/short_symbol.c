#include "base/short_symbol.h"

#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/files.h"

#include <ctype.h>

static const char ELISION[] = "..";

/* The bracket that closes the one at `open`, or NULL. */
static const char *closing_bracket(const char *open)
{
	char close = *open == '<' ? '>' : ')';
	size_t depth = 0;
	for (const char *at = open; *at; at++) {
		depth += *at == *open;
		if (*at == close && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

/* Not so those of operator<, (anonymous namespace), Rust's <T as Trait> or Go's pkg.(*T).f. */
static bool opens_arguments(const char *symbol, const char *at)
{
	static const char keyword[] = "operator";
	size_t before = (size_t)(at - symbol), length = sizeof(keyword) - 1;
	if ((*at != '<' && *at != '(') || !before || at[-1] == '.')
		return false;
	if (before >= length && !memcmp(at - length, keyword, length))
		return false;
	/* A space parts operator< from its template arguments. */
	if (at[-1] == ' ')
		return before > 1 && at[-2] == '<';
	if (at[-1] == ':')
		return *at == '<' && !starts_with(at, "<impl ");
	return !(at[-1] == '<' && *at == '<');
}

static char *elide_arguments(const char *symbol, bool with_brackets)
{
	char *result = xstrdup(symbol), *end = result;
	for (const char *at = symbol; *at; at++) {
		*end++ = *at;
		if (!opens_arguments(symbol, at))
			continue;
		const char *close = closing_bracket(at);
		if (!close) {
			end = mempcpy(end, at + 1, strlen(at + 1));
			break;
		}
		if (with_brackets) {
			end -= end - result > 2 && !memcmp(end - 3, "::", 2) ? 3 : 1;
			at = close;
		} else if (close - at > (ptrdiff_t)sizeof(ELISION)) {
			end = stpcpy(end, ELISION);
			at = close - 1;
		}
	}
	*end = '\0';
	return result;
}

/* The arguments in Rust's name::<T> are no part of their own. */
static const char *next_part(const char *text, const char *separator)
{
	const char *part = strstr(text, separator);
	while (part && starts_with(part, "::<"))
		part = strstr(part + 1, separator);
	return part;
}

static char *drop_outer_parts(const char *name, const char *separator, size_t width)
{
	size_t name_width = inert_width(name);
	const char *kept = name;
	/* These are nearly always ASCII, so their bytes stand for columns. */
	for (const char *part; name_width > width && (part = next_part(kept + 1, separator));) {
		name_width += kept == name ? strlen(ELISION) : 0;
		name_width = subtract_or_zero(name_width, (size_t)(part - kept));
		kept = part;
	}
	return xasprintf("%s%s", kept == name ? "" : ELISION, kept);
}

static void drop_clone_suffix(char *name)
{
	char *clone = strstr(name, " [clone ");
	if (clone)
		*clone = '\0';
}

static char *shorten_one(const char *symbol, size_t width)
{
	AUTO_FREE char *name = elide_arguments(symbol, false);
	if (inert_width(name) > width)
		drop_clone_suffix(name);
	if (inert_width(name) <= width)
		return TAKE(name);
	AUTO_FREE char *plain = plain_symbol(symbol);
	AUTO_FREE char *inner = drop_outer_parts(plain, "::", width);
	/* The function's own name needs the room more than the mark of its scopes does. */
	bool drops_mark = inert_width(inner) > width && starts_with(inner, "..::");
	return xstrdup(inner + (drops_mark ? strlen("..::") : 0));
}

/* The mark of a function's twins is kept, as the time may be theirs. */
char *shorten_symbol(const char *symbol, size_t width)
{
	const char *twins = strstr(symbol, TWIN_SEPARATOR);
	if (!twins)
		return shorten_one(symbol, width);
	AUTO_FREE char *whole = elide_arguments(symbol, false);
	if (inert_width(whole) <= width)
		return TAKE(whole);
	AUTO_FREE char *first = xstrndup(symbol, (size_t)(twins - symbol));
	AUTO_FREE char *brief = shorten_one(first, width / 2);
	const char *second = twins + strlen(TWIN_SEPARATOR),
		   *third = strstr(second, TWIN_SEPARATOR);
	AUTO_FREE char *next = xstrndup(second, third ? (size_t)(third - second) : strlen(second));
	AUTO_FREE char *next_brief =
		shorten_one(next, subtract_or_zero(width / 2, strlen(TWIN_SEPARATOR)));
	return xasprintf("%s" TWIN_SEPARATOR "%s%s", brief, next_brief,
			 third ? TWIN_SEPARATOR ".." : "");
}

char *plain_symbol(const char *symbol)
{
	char *name = bare_symbol(symbol);
	drop_clone_suffix(name);
	char *last_word = strrchr(name, ' ');
	if (last_word && !strcmp(last_word, " const"))
		*last_word = '\0';
	return name;
}

char *bare_symbol(const char *symbol)
{
	return elide_arguments(symbol, true);
}

char *shorten_path(const char *path, size_t width)
{
	return drop_outer_parts(path, "/", width);
}

char *shorten_after(const char *text, size_t kept, size_t width,
		    char *(*shorten)(const char *text, size_t width))
{
	AUTO_FREE char *rest = shorten(text + kept, subtract_or_zero(width, kept));
	return xasprintf("%.*s%s", (int)kept, text, rest);
}

/* Whether `text` is a suffix that gcc or clang gives to a copy or a part of a function. */
static bool is_compiler_suffix(const char *text)
{
	/* A dot at the end stands for a number, which Go's pkg.part would lack. */
	static const char *const suffixes[] = {
		".constprop.", ".isra.",	".part.", ".lto_priv.",	 ".llvm.",   ".__uniq.",
		".__part.",    ".specialized.", ".cold",  ".localalias", ".argprom", ".argelim",
	};
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		if (!starts_with(text, suffixes[i]))
			continue;
		const char *end = text + strlen(suffixes[i]);
		if (end[-1] == '.' ? isdigit((unsigned char)*end) : !*end || *end == '.')
			return true;
	}
	return false;
}

size_t length_without_suffixes(const char *symbol)
{
	const char *clone = strstr(symbol, " [clone .");
	if (clone)
		return (size_t)(clone - symbol);
	const char *first = *symbol ? strchr(symbol + 1, '.') : NULL;
	if (first && first[1] && !first[1 + strspn(first + 1, "0123456789")])
		return (size_t)(first - symbol);
	for (const char *dot = first; dot; dot = strchr(dot + 1, '.'))
		if (is_compiler_suffix(dot))
			return (size_t)(dot - symbol);
	return strlen(symbol);
}
