#include "base/guest_names.h"

#include "base/files.h"

#include <ctype.h>

#define DIGITS "0123456789"

static const char PYTHON[] = "py::";

static struct guest_name python_name(const char *symbol)
{
	const char *name = symbol + strlen(PYTHON), *end = strchrnul(name, ':');
	const char *path = end + (*end == ':');
	return (struct guest_name){ GUEST_PYTHON, name, (int)(end - name), path,
				    (int)strlen(path) };
}

/* What follows the tag and its marks, or NULL. */
static const char *after_v8_tag(const char *symbol)
{
	static const char *const tags[] = { "JS:",     "LazyCompile:", "Function:",
					    "Script:", "Eval:",	       "InterpretedFunction:" };
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		if (*symbol == *tags[i] && starts_with(symbol, tags[i])) {
			const char *rest = symbol + strlen(tags[i]);
			return *rest == ':' ? NULL : rest + strspn(rest, "~^+*'");
		}
	return NULL;
}

/* A name may hold spaces, as "get size" does, and so may a path. */
static struct guest_name v8_name(const char *name)
{
	const char *end = name + strlen(name);
	const char *space = strstr(name, " /")
				    ?: strstr(name, " file:")
				       ?: strrchr(name, ' ')
					  ?: end;
	const char *path = space + (space < end);
	for (int numbers = 0; numbers < 2; numbers++) {
		const char *number = end;
		while (number > path && isdigit((unsigned char)number[-1]))
			number--;
		if (number < end && number > path && number[-1] == ':')
			end = number - 1;
	}
	return (struct guest_name){ GUEST_V8, name, (int)(space - name), path, (int)(end - path) };
}

static struct guest_name jvm_name(const char *symbol)
{
	const char *space = symbol + strcspn(symbol, " (:");
	size_t length = *space == ' ' ? strcspn(space + 1, " (:") : 0;
	if (!length || space[length + 1] != '(' || !memchr(space, '.', length) ||
	    symbol[strlen(symbol) - 1] != ')')
		return (struct guest_name){ GUEST_NONE };
	return (struct guest_name){ GUEST_JVM, space + 1, (int)length, "" };
}

struct guest_name guest_name_of(const char *symbol)
{
	if (starts_with(symbol, PYTHON))
		return python_name(symbol);
	const char *name = after_v8_tag(symbol);
	return name ? v8_name(name) : jvm_name(symbol);
}

char *guest_short_name(struct guest_name guest, size_t width)
{
	const char *name = guest.name, *end = name + guest.name_length;
	for (const char *dot;
	     (size_t)(end - name) > width && (dot = memchr(name, '.', (size_t)(end - name) - 1));)
		name = dot + 1;
	return xstrndup(name, (size_t)(end - name));
}

char *without_tier(const char *symbol)
{
	const char *name = after_v8_tag(symbol);
	return name ? xasprintf("JS:%s", name) : xstrdup(symbol);
}

/* As in Cart$$Lambda$14/0x00007f1c04000c00.apply. */
char *without_class_numbers(const char *symbol)
{
	static const char lambda[] = "$$Lambda", address[] = "/0x";
	char *plain = xstrdup(symbol), *end = plain;
	for (const char *at = symbol; *at;) {
		if (starts_with(at, address)) {
			at += strlen(address);
			at += strspn(at, DIGITS "abcdef");
		} else if (starts_with(at, lambda)) {
			end = stpcpy(end, lambda);
			at += strlen(lambda);
			at += *at == '$' ? 1 + strspn(at + 1, DIGITS) : 0;
		} else {
			*end++ = *at++;
		}
	}
	*end = '\0';
	return plain;
}
