/*
 * Libraries that few commands need are loaded at their first use. Linked, their tables would take
 * the loader two thirds of the start of every command.
 */
#pragma once

#include <dlfcn.h>

/* That function of a library from dlopen(), with the type that its header gives it. */
#define FUNCTION_OF(library, name) ((__typeof__(&(name)))dlsym(library, #name))
