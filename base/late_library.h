/*
 * Libraries that few commands need are loaded at their first use. Linked, their tables would take
 * the loader two thirds of the start of every command.
 */
#pragma once

#include "base/alloc.h"

#include <dlfcn.h>
#include <errno.h>

/* NULL if it is not installed. Lack of memory must not pass for that. */
static inline void *late_library(const char *name)
{
	errno = 0;
	void *library = dlopen(name, RTLD_NOW);
	if (!library && errno == ENOMEM)
		out_of_memory();
	return library;
}

/* That function of such a library, with the type that its header gives it. */
#define FUNCTION_OF(library, name) ((__typeof__(&(name)))dlsym(library, #name))
