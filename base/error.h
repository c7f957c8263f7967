/* A fallible function returns NULL, or an error that its caller owns. */
#pragma once

#include "base/alloc.h"

enum error_code {
	ERROR_FAILURE,
	ERROR_USAGE,
	ERROR_COMMAND_NOT_RUNNABLE,
	ERROR_COMMAND_NOT_FOUND,
};

struct error {
	enum error_code code;
	int os_error; /* the errno behind it, or 0 */
	char *message; /* the cause, then the next step; no prefix and no final newline */
};

#define RETURNS_ERROR MUST_USE __attribute__((returns_nonnull))

struct error *error_create(enum error_code code, const char *format, ...)
	PRINTF_LIKE(2, 3) RETURNS_ERROR;
void error_destroy(struct error *error);
DEFINE_AUTO_DESTROY(error)

#define error_failure(...) error_create(ERROR_FAILURE, __VA_ARGS__)
#define error_usage(...) error_create(ERROR_USAGE, __VA_ARGS__)

/* A failure that reads "MESSAGE: strerror(os_error)". */
struct error *error_from_errno(int os_error, const char *format, ...)
	PRINTF_LIKE(2, 3) RETURNS_ERROR;

/* These put text before or after the message. They pass NULL through. */
struct error *error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;
struct error *error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;

/* Returns the first error of the two and destroys the other. */
struct error *error_first(struct error *first, struct error *second) MUST_USE;

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *failed_ = (call);                                                    \
		if (failed_)                                                                       \
			return failed_;                                                            \
	} while (0)
