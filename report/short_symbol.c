#include "report/short_symbol.h"

#include "base/arithmetic.h"
#include "base/escape.h"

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

/* Not so the brackets of operator<, (anonymous namespace) or Rust's <T as Trait>. */
static bool opens_arguments(const char *symbol, const char *at)
{
	static const char keyword[] = "operator";
	size_t before = (size_t)(at - symbol), length = sizeof(keyword) - 1;
	if ((*at != '<' && *at != '(') || !before)
		return false;
	if (before >= length && !memcmp(at - length, keyword, length))
		return false;
	/* A space parts operator< from its template arguments. */
	if (at[-1] == ' ')
		return before > 1 && at[-2] == '<';
	return at[-1] != ':' && !(at[-1] == '<' && *at == '<');
}

static char *elide_arguments(const char *symbol)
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
		if (close - at > (ptrdiff_t)sizeof(ELISION)) {
			end = stpcpy(end, ELISION);
			at = close - 1;
		}
	}
	*end = '\0';
	return result;
}

char *shorten_symbol(const char *symbol, size_t width)
{
	AUTO_FREE char *name = elide_arguments(symbol);
	size_t name_width = inert_width(name);
	const char *kept = name;
	/* Scopes are nearly always ASCII, so their bytes stand for columns. */
	for (const char *scope; name_width > width && (scope = strstr(kept + 1, "::"));) {
		name_width += kept == name ? strlen(ELISION) : 0;
		name_width = subtract_or_zero(name_width, (size_t)(scope - kept));
		kept = scope;
	}
	return kept == name ? TAKE(name) : xasprintf("%s%s", ELISION, kept);
}
