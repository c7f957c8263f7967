/* Allocation that cannot fail, and release by scope. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The handler must not return. Without one, running out of memory aborts. */
void set_out_of_memory_handler(void (*handler)(void));
void out_of_memory(void) __attribute__((noreturn));
/* False if this thread ran out of memory in `work`, which was then left with its cleanups run. */
bool catch_out_of_memory(void (*work)(void *context), void *context);
/* Whether this thread is inside that. */
bool out_of_memory_is_caught(void);

/*
 * The value of a call to another library, which is false or NULL if that fails. A lack of memory
 * must not pass for a missing file, section or name.
 */
#define CHECK_MEMORY(call)                                                                         \
	({                                                                                         \
		errno = 0;                                                                         \
		__auto_type checked_ = (call);                                                     \
		if (!checked_ && errno == ENOMEM)                                                  \
			out_of_memory();                                                           \
		checked_;                                                                          \
	})

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

static inline void free_indirect(void *pointer)
{
	void *memory;
	__builtin_memcpy(&memory, pointer, sizeof(memory));
	free(memory);
}

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* CLEANUP(thing_deinit) struct thing thing = { 0 }; */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_indirect)

/* After DEFINE_AUTO_DESTROY(thing): AUTO_DESTROY(thing) *thing = thing_create(); */
#define DEFINE_AUTO_DESTROY(type)                                                                  \
	static inline void type##_destroy_indirect(struct type **pointer)                          \
	{                                                                                          \
		type##_destroy(*pointer);                                                          \
	}
#define AUTO_DESTROY(type) CLEANUP(type##_destroy_indirect) struct type

/* Hands a pointer or a descriptor out of the scope that would have released it. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}
