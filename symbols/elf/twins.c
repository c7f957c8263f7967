#include "symbols/elf/twins.h"

#include "base/files.h"
#include "base/short_symbol.h"
#include "symbols/elf/demangle.h"

#include <ctype.h>

enum {
	/* Each is compared with those before it. A program may have thousands of empty ones. */
	TWINS_MAX = 16,
	JOINED_BYTES_MAX = 8192,
};

static bool is_mangled(const char *name)
{
	return starts_with(name, "_Z") || starts_with(name, "_R");
}

static size_t underscores(const char *name)
{
	return is_mangled(name) ? 0 : strspn(name, "_");
}

/* As in parse.localalias, or open64. */
static bool is_variant(const char *name, const char *stem)
{
	if (!starts_with(name, stem))
		return false;
	name += strlen(stem);
	return !*name || *name == '.' || !strcmp(name, "64");
}

/* Libraries give one function several names on purpose: weak, reserved and outdated ones. */
static bool is_second_name(const struct claim *claim, const struct claim *best)
{
	if (claim->second_choice || claim->binding == BINDING_OLD_VERSION ||
	    strchr(claim->name, '@') || strchr(best->name, '@'))
		return true;
	if (is_mangled(claim->name))
		return false;
	return underscores(claim->name) || claim->binding == BINDING_WEAK ||
	       (best->binding == BINDING_WEAK && !is_mangled(best->name));
}

/* Whether a number before `at` could be the length of an identifier that reaches it. */
static bool may_be_in_identifier(const char *name, size_t at)
{
	for (size_t digit = 0; digit < at; digit++) {
		char *end;
		if (isdigit((uint8_t)name[digit]) &&
		    strtoul(name + digit, &end, 10) > (size_t)(name + at - end))
			return true;
	}
	return false;
}

/* As in _ZN4CartC1Ev and _ZN4CartC2Ev. They are many, and this spares demangling them. */
static bool is_other_constructor(const char *a, const char *b)
{
	size_t at = 0;
	while (a[at] && a[at] == b[at])
		at++;
	return at && a[at] && strchr("CD", a[at - 1]) && strchr("012345", a[at]) &&
	       !strcmp(a + at + 1, b + at + 1) && !may_be_in_identifier(a, at);
}

/* Some variants differ only in their mangled names. */
static bool is_same_function(const char *a, const char *b)
{
	if (is_variant(a, b) || is_variant(b, a))
		return true;
	if (!is_mangled(a) || strlen(a) != strlen(b))
		return false;
	if (is_other_constructor(a, b))
		return true;
	AUTO_FREE char *plain_a = demangle(a), *plain_b = demangle(b);
	return plain_a && plain_b && !strcmp(plain_a, plain_b);
}

bool are_twins(const struct claim *a, const struct claim *b)
{
	return a->start == b->start && a->size == b->size && !is_second_name(a, b) &&
	       !is_second_name(b, a) && !is_same_function(a->name, b->name);
}

const char *name_with_twins(const struct claim *claims, size_t count, struct arena *arena)
{
	const char *twins[TWINS_MAX] = { claims->name };
	size_t found = 1, bytes = strlen(claims->name), at = 1;
	for (; at < count; at++) {
		bool is_new = !is_second_name(&claims[at], claims);
		for (size_t i = 0; i < found && is_new; i++)
			is_new = !is_same_function(claims[at].name, twins[i]);
		if (!is_new)
			continue;
		bytes += strlen(claims[at].name);
		if (found == TWINS_MAX || bytes > JOINED_BYTES_MAX)
			break;
		twins[found++] = claims[at].name;
	}
	AUTO_VECTOR byte_vector text = { 0 };
	if (found == 1 && at == count)
		return arena_strdup(arena, claims->name);
	for (size_t i = 0; i < found + (at < count); i++) {
		const char *name = i < found ? twins[i] : "others";
		vector_append(&text, TWIN_SEPARATOR, i ? strlen(TWIN_SEPARATOR) : 0);
		vector_append(&text, name, strlen(name));
	}
	return arena_copy(arena, (const char *)text.items, text.count);
}
