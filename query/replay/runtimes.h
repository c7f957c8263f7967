/* The code that programs run but that their authors did not write, as a table. */
#pragma once

#include <stddef.h>

/* Each member is NULL, or patterns between bars, in which a star stands for any text. */
struct runtime {
	/* The file names of the objects that are the runtime. */
	const char *objects;
	/*
	 * For an interpreter: the functions that it runs. Until a recording names one, `objects`
	 * are the program itself.
	 */
	const char *guests;
	/* Its functions within other objects, demangled. */
	const char *functions;
	/*
	 * `functions` holds only in an object that has one of these, as stored, since a program in
	 * another language may use the same names. NULL stands for every object.
	 */
	const char *signs;
	/* Exceptions to `functions`. */
	const char *own_functions;
	/* If those only wrap code of the program that was inlined into them: what that code is. */
	const char *wrapped;
};

/* At most 32. */
extern const struct runtime runtimes[];
extern const size_t runtime_count;

/* The paths of a distribution's shared libraries. A program's plugins lie in folders of its own. */
extern const char system_libraries[];
/* The paths of a distribution's programs. */
extern const char system_programs[];
