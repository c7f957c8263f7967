/* The runtimes that generate code. They are known by their own code, whatever starts them. */
#pragma once

#include "symbols/elf/function_table.h"

/* Where one embeds another, the later one counts. */
enum runtime {
	RUNTIME_UNKNOWN,
	RUNTIME_PYTHON,
	RUNTIME_NODE,
	RUNTIME_JVM,
	RUNTIME_COUNT,
};

/* What --runtimes puts into the environment of a command. */
struct runtime_flags {
	const char *variable;
	const char *frames; /* for whole stacks */
	const char *foe; /* a flag that those do not go with, or NULL */
	const char *map; /* for names */
	const char *words[2]; /* by which a user asks for names; `map` has one of them, once */
};

/* False for a system's library of another name, whose functions then need not be read. */
bool may_hold_runtime(const char *path);
enum runtime runtime_among(const struct function_table *table);
/* NULL if it takes none. */
const struct runtime_flags *runtime_flags(enum runtime runtime);
/* How many of those words the text has. */
size_t count_map_flags(const struct runtime_flags *flags, const char *text);
/* How to make it list the code that it generates. */
const char *runtime_hint(enum runtime runtime);
/* Whether CPython runs bytecode in that function. */
bool interprets_python(const char *name);

#define PYTHON_PREFIX "py::"
