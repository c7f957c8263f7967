#include "query/replay/own_code.h"

#include "base/files.h"
#include "base/string_table.h"
#include "query/replay/runtimes.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The pattern ends at a bar. Unlike fnmatch(), it fails fast, which every function asks of it. */
static bool matches(const char *pattern, const char *text)
{
	for (; *pattern && *pattern != '|' && *pattern != '*'; pattern++, text++)
		if (*pattern != *text)
			return false;
	if (*pattern != '*')
		return !*text;
	for (pattern++; *pattern && *pattern != '|'; pattern++) {
		size_t length = strcspn(pattern, "*|"), rest = strlen(text);
		if (pattern[length] != '*')
			return rest >= length && !memcmp(text + rest - length, pattern, length);
		text = memmem(text, rest, pattern, length);
		if (!text)
			return false;
		text += length;
		pattern += length;
	}
	return true;
}

static bool matches_any(const char *patterns, const char *text)
{
	for (const char *at = patterns; at; at = strchr(at, '|')) {
		at += *at == '|';
		if (matches(at, text))
			return true;
	}
	return false;
}

/* Rust's <Type as Trait>::method is the library's only if the type and the trait both are. */
static bool matches_function(const char *patterns, const char *symbol)
{
	if (*symbol != '<')
		return matches_any(patterns, symbol);
	const char *type = symbol + strspn(symbol, "<&[(*"), *trait = strstr(symbol, " as ");
	type += starts_with(type, "mut ") || starts_with(type, "dyn ") ? 4 : 0;
	bool has_crate = type[strcspn(type, ":<> ")] == ':';
	if (has_crate && !matches_any(patterns, type))
		return false;
	if (trait)
		return matches_any(patterns, trait + strlen(" as "));
	/* Only the library can give methods to a type such as u64. */
	return has_crate || matches_any(patterns, "core::");
}

/* A distribution often puts a program's body in a library of its name, as libcurl for curl. */
static void list_bodies(const struct names *names, struct string_table *bodies)
{
	vector_for_each(object, &names->objects) {
		const char *name = file_name(object->path);
		if (strstr(name, ".so") || !matches_any(system_programs, object->path))
			continue;
		AUTO_FREE char *stem = xasprintf("lib%.*s", (int)strspn(name, LETTERS), name);
		string_table_add(bodies, stem);
	}
}

static bool is_system(const struct names *names, const struct string_table *bodies,
		      const struct object_record *object)
{
	/* Object 0 is that of addresses in no mapping. */
	if (!object->id || object->kind == OBJECT_KERNEL || object->kind == OBJECT_VDSO)
		return true;
	for (size_t i = 0; i < runtime_count; i++)
		if ((!runtimes[i].guests || names->runtimes_with_guests >> i & 1) &&
		    (matches_any(runtimes[i].objects, file_name(object->path)) ||
		     matches_any(runtimes[i].objects, object->path)))
			return true;
	const char *name = file_name(object->path);
	AUTO_FREE char *stem = xstrndup(name, strspn(name, LETTERS));
	return matches_any(system_libraries, object->path) && !string_table_find(bodies, stem);
}

void own_code_survey(struct names *names)
{
	while (names->surveyed + 1 < names->functions.count) {
		const struct function_record *function = &names->functions.items[++names->surveyed];
		struct object_record *object = &names->objects.items[function->object];
		/* A stub has the name of a function that is in another object. */
		if (strstr(function->name, "@plt"))
			continue;
		for (size_t i = 0; i < runtime_count; i++) {
			object->runtimes |= (uint32_t)matches_any(runtimes[i].signs, function->name)
					    << i;
			names->runtimes_with_guests |=
				(uint32_t)matches_any(runtimes[i].guests, function->name) << i;
		}
	}
	CLEANUP(string_table_deinit) struct string_table bodies = { 0 };
	list_bodies(names, &bodies);
	vector_for_each(object, &names->objects)
		object->is_system = is_system(names, &bodies, object);
}

bool is_own_code(const char *symbol, const struct object_record *object)
{
	if (object->is_system)
		return false;
	for (size_t i = 0; i < runtime_count; i++)
		if ((!runtimes[i].signs || object->runtimes >> i & 1) &&
		    matches_function(runtimes[i].functions, symbol) &&
		    !matches_any(runtimes[i].own_functions, symbol))
			return false;
	return true;
}

const char *wrapped_own_code(const char *symbol)
{
	for (size_t i = 0; i < runtime_count; i++)
		if (runtimes[i].wrapped && matches_any(runtimes[i].own_functions, symbol))
			return runtimes[i].wrapped;
	return NULL;
}
