/* C++'s operators new and delete, which an allocator such as jemalloc serves without malloc. */
#include "record/heap/sampler/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* Every further argument fits a register, so one type serves for all forms. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

enum new_form {
	ALIGNED = 1 << 0,
	NOTHROW = 1 << 1,
};

/* clang-format off */
#define EACH_NEW(X) \
	X(_Znwm, 0) X(_ZnwmRKSt9nothrow_t, NOTHROW) X(_ZnwmSt11align_val_t, ALIGNED) \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW) \
	X(_Znam, 0) X(_ZnamRKSt9nothrow_t, NOTHROW) X(_ZnamSt11align_val_t, ALIGNED) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)
#define EACH_DELETE(X) \
	X(_ZdlPv, 0) X(_ZdlPvm, 0) X(_ZdlPvRKSt9nothrow_t, 0) X(_ZdlPvSt11align_val_t, 0) \
	X(_ZdlPvmSt11align_val_t, 0) X(_ZdlPvSt11align_val_tRKSt9nothrow_t, 0) \
	X(_ZdaPv, 0) X(_ZdaPvm, 0) X(_ZdaPvRKSt9nothrow_t, 0) X(_ZdaPvSt11align_val_t, 0) \
	X(_ZdaPvmSt11align_val_t, 0) X(_ZdaPvSt11align_val_tRKSt9nothrow_t, 0)
/* clang-format on */

#define NUMBER(name, form) OPERATOR##name,
enum {
	EACH_NEW(NUMBER) EACH_DELETE(NUMBER) OPERATORS
};

#define NAME(name, form) #name,
static const char *const names[] = { EACH_NEW(NAME) EACH_DELETE(NAME) };
static void *next[OPERATORS]; /* all NULL in a program that starts without C++ */
static bool has_looked;

/* A lookup that fails leaves a message, which the program must not find. */
static void forget_lookups(void)
{
	while (dlerror())
		continue;
}

void find_cxx_functions(void)
{
	if (has_looked)
		return;
	has_looked = true;
	int os_error = errno;
	for (size_t i = 0; i < OPERATORS && (!i || next[0]); i++)
		next[i] = dlsym(RTLD_NEXT, names[i]);
	forget_lookups();
	errno = os_error;
}

/* Only a library that was loaded later can call the handler for no memory, and throw. */
static void *fail_as_cxx_does(size_t number, size_t size, size_t second, size_t third,
			      unsigned form)
{
	static const char *const libraries[] = { "libstdc++.so.6", "libc++.so.1" };
	for (size_t i = 0; i < sizeof(libraries) / sizeof(*libraries); i++) {
		void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
		new_function *real = library ? (new_function *)dlsym(library, names[number]) : NULL;
		forget_lookups();
		if (real)
			return real(size, second, third);
	}
	if (!(form & NOTHROW))
		abort();
	return NULL;
}

__attribute__((noinline)) static void *new_without_next(size_t number, size_t size, size_t second,
							size_t third, unsigned form)
{
	find_cxx_functions();
	if (next[number])
		return ((new_function *)next[number])(size, second, third);
	void *block = NULL;
	if (!(form & ALIGNED))
		block = malloc(size ?: 1);
	else if (posix_memalign(&block, second > sizeof(void *) ? second : sizeof(void *),
				size ?: 1))
		block = NULL;
	return block ?: fail_as_cxx_does(number, size, second, third, form);
}

#define DEFINE_NEW(name, form)                                                                     \
	EXPORTED new_function name;                                                                \
	void *name(size_t size, size_t second, size_t third)                                       \
	{                                                                                          \
		new_function *real = (new_function *)next[OPERATOR##name];                         \
		begin_allocation();                                                                \
		return count_block(                                                                \
			real ? real(size, second, third)                                           \
			     : new_without_next(OPERATOR##name, size, second, third, form),        \
			size);                                                                     \
	}

#define DEFINE_DELETE(name, form)                                                                  \
	EXPORTED delete_function name;                                                             \
	void name(void *block, size_t second, size_t third)                                        \
	{                                                                                          \
		if (RARELY(!has_looked))                                                           \
			find_cxx_functions();                                                      \
		count_free(block);                                                                 \
		if (next[OPERATOR##name])                                                          \
			((delete_function *)next[OPERATOR##name])(block, second, third);           \
		else                                                                               \
			free(block);                                                               \
	}

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)
