#include "base/error.h"

#include <string.h>

#define FORMAT_ARGUMENTS(format)                                                                   \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		char *formatted = xvasprintf(format, arguments);                                   \
		va_end(arguments);                                                                 \
		formatted;                                                                         \
	})

struct error *error_create(enum error_code code, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);
	struct error *error = xmalloc(sizeof(*error));
	*error = (struct error){ .code = code, .message = TAKE(message) };
	return error;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error);
}

struct error *error_from_errno(int os_error, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	struct error *error = error_failure("%s: %s", text, strerror(os_error));
	error->os_error = os_error;
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_DESTROY(error) *held = error;
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *old = TAKE(held->message);
	held->message = xasprintf("%s%s", text, old);
	return TAKE(held);
}

struct error *error_append(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_DESTROY(error) *held = error;
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *old = TAKE(held->message);
	held->message = xasprintf("%s%s", old, text);
	return TAKE(held);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}
