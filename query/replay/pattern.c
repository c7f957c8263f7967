#include "query/replay/pattern.h"

#include "base/files.h"
#include "base/guest_names.h"
#include "base/short_symbol.h"

#include <ctype.h>

#define IN_OBJECT " [in "

static bool follows(const char *typed, const char *at, const char *word)
{
	size_t length = strlen(word);
	return (size_t)(at - typed) >= length && !memcmp(at - length, word, length);
}

/* A star is itself where a name has one: f(char*), f(void (*)()), operator*(int), pkg.(*T).f. */
static bool is_wildcard(const char *typed, const char *at)
{
	if (*at != '*')
		return false;
	while (follows(typed, at, "*"))
		at--;
	const char *rest = at + strspn(at, "*");
	if (at == typed || !*rest)
		return true;
	if (follows(typed, at, "operator"))
		return !strchr("(=<", *rest);
	if (at[-1] == '(')
		return !follows(typed, at, *rest == ')' ? " (" : ".(");
	bool ends_type = strchr("),>&", *rest) || starts_with(rest, " const");
	return !ends_type || !(isalnum((unsigned char)at[-1]) || strchr("_>", at[-1]));
}

/* Not fnmatch(), since brackets are part of names such as [kernel] and operator[]. */
static bool matches(const char *typed, const char *text, bool is_code)
{
	const char *pattern = typed, *after_star = NULL, *resume = NULL;
	while (*text) {
		if (is_code ? is_wildcard(typed, pattern) : *pattern == '*') {
			after_star = ++pattern;
			resume = text;
		} else if (*pattern == *text) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++resume;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool matches_pattern(const char *pattern, const char *text)
{
	return matches(pattern, text, false);
}

static bool matches_with_stars(const char *typed, const char *text)
{
	return matches(typed, text, true);
}

static bool ends_a_name(const char *rest)
{
	/* With scopes after its parameters, it is a lambda's or a local class's function. */
	return !*rest || *rest == '.' || *rest == '[' || *rest == ' ' ||
	       ((*rest == '(' || *rest == '<') && !strstr(rest, "::"));
}

static bool matches_after_scopes(const char *typed, const char *name)
{
	size_t length = strlen(typed);
	for (const char *at = name; length && (at = strstr(at, typed)); at++)
		if ((at == name || (at > name + 1 && !memcmp(at - 2, "::", 2))) &&
		    ends_a_name(at + length))
			return true;
	return false;
}

/* Whether it is the last parts of a name whose parts stand between those signs. */
static bool is_last_parts(const char *typed, const char *name, const char *signs)
{
	size_t length = strlen(typed), whole = strlen(name);
	return length && length <= whole && !strcmp(name + whole - length, typed) &&
	       (length == whole || strchr(signs, name[whole - length - 1]));
}

static bool names_guest(const char *typed, const char *symbol, struct guest_name guest)
{
	AUTO_FREE char *name = xstrndup(guest.name, (size_t)guest.name_length);
	AUTO_FREE char *untiered = without_tier(symbol);
	/* A method may come with its parameters, and any name with () after it. */
	const char *brackets = strchrnul(typed, '(');
	AUTO_FREE char *bare = xstrndup(typed, (size_t)(brackets - typed));
	bool fits = !*brackets || !strcmp(brackets, "()") || !strcmp(brackets, "(..)") ||
		    !strcmp(brackets, guest.name + guest.name_length);
	return (fits && is_last_parts(bare, name, ".$ ")) ||
	       (strchr(typed, '*') && matches_with_stars(typed, name)) ||
	       (strchr(typed, ':') && starts_with(untiered, typed) &&
		strchr(" :", untiered[strlen(typed)]));
}

/* Go's pkg/path.(*Type).Method, Fortran's __module_MOD_name, and a template after its result. */
static bool names_compiled_function(const char *typed, const char *symbol, const char *bare)
{
	AUTO_FREE char *name = plain_symbol(symbol);
	const char *fortran = starts_with(name, "__") ? strstr(name, "_MOD_") : NULL;
	if (fortran)
		return matches_after_scopes(typed, fortran + strlen("_MOD_"));
	if (strchr(symbol, '<') && strchr(bare, ' ') && is_last_parts(typed, name, " *&"))
		return true;
	/* What a compiler puts after a dot is no function's name. */
	name[length_without_suffixes(name)] = '\0';
	if (*name && name[strlen(name) - 1] == ']')
		*strchrnul(name, '[') = '\0';
	return !strchr(name, '+') && !strstr(name, "::") && is_last_parts(typed, name, "./");
}

static bool names_one_function(const char *typed, const char *symbol)
{
	if (matches_with_stars(typed, symbol))
		return true;
	/* Most names are told apart by this alone, which spares the copies below. */
	bool may_match = strpbrk(typed, ":<(.") || strstr(symbol, typed);
	struct guest_name guest = guest_name_of(may_match || strchr(typed, '*') ? symbol : "");
	if (guest.kind && names_guest(typed, symbol, guest))
		return true;
	if (!may_match)
		return false;
	AUTO_FREE char *elided = shorten_symbol(symbol, SIZE_MAX);
	AUTO_FREE char *bare = bare_symbol(symbol);
	/* A terminal shows ..::find(..), and that may be pasted. */
	typed += strncmp(typed, "..::", 4) ? 0 : 4;
	if (matches_after_scopes(typed, elided) || matches_after_scopes(typed, bare) ||
	    (!guest.kind && names_compiled_function(typed, symbol, bare)))
		return true;
	/* With its own template arguments or parameters, or with () after a C name. */
	AUTO_FREE char *typed_bare = bare_symbol(typed);
	return (strstr(symbol, typed) ||
		(!strchr(symbol, '(') && !strcmp(typed + strlen(typed_bare), "()"))) &&
	       matches_after_scopes(typed_bare, bare);
}

bool names_function(const char *typed, const char *symbol)
{
	if (strstr(typed, TWIN_SEPARATOR))
		return names_one_function(typed, symbol);
	for (const char *end; (end = strstr(symbol, TWIN_SEPARATOR));
	     symbol = end + strlen(TWIN_SEPARATOR)) {
		AUTO_FREE char *twin = xstrndup(symbol, (size_t)(end - symbol));
		if (names_one_function(typed, twin))
			return true;
	}
	return names_one_function(typed, symbol);
}

bool names_object(const char *typed, const struct object_record *object)
{
	return matches_with_stars(typed,
				  strchr(typed, '/') ? object->path : file_name(object->path)) ||
	       (object->kind == OBJECT_KERNEL && !strcmp(typed, "[kernel]"));
}

char *pattern_for(const char *symbol, const char *path)
{
	return path ? xasprintf("%s" IN_OBJECT "%s]", symbol, path) : xstrdup(symbol);
}

bool names_function_in(const char *typed, const char *symbol, const struct object_record *object)
{
	if (!object || !strstr(typed, IN_OBJECT))
		return names_function(typed, symbol);
	if (!starts_with(typed, symbol))
		return false;
	AUTO_FREE char *by_path = pattern_for(symbol, object->path);
	AUTO_FREE char *by_name = pattern_for(symbol, file_name(object->path));
	return !strcmp(typed, by_path) || !strcmp(typed, by_name);
}

bool names_frame(const char *typed, const char *symbol, const struct object_record *object)
{
	if (symbol && names_function_in(typed, symbol, object))
		return true;
	return object && names_object(typed, object) &&
	       !(symbol && object->has_namesake && !strcmp(typed, file_name(object->path)));
}
