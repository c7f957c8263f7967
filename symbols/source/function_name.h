/* The name of an inlined function, which no symbol table holds. */
#pragma once

#include <elfutils/libdw.h>

/* The entry that all the inlined copies of a function lead back to. */
Dwarf_Die function_declaration(Dwarf_Die *call);
/*
 * As its symbol would read, demangled; but gcc's local C++ functions lack their parameters here.
 * `language` is a DW_LANG. The caller frees it.
 */
char *function_name(Dwarf_Die *call, int language);
