/* The DWARF of one build of a program, wherever it is kept. */
#pragma once

#include "base/error.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/go_table.h"
#include "symbols/source/line_index.h"
#include "symbols/source/lines.h"
#include "symbols/source/split_units.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct dwarf_files {
	struct debug_file program; /* its segments turn offsets into addresses */
	struct debug_file separate;
	struct debug_file common; /* what dwz moved out of several files */
	const struct elf_file *holder; /* of `dwarf` */
	struct split_file package; /* its .dwp file, if that is open */
	char *package_path; /* until it is first needed */
	Dwarf *dwarf, *common_dwarf;
	struct line_index index; /* if it has units, it stands in for `dwarf` */
	struct go_table go; /* Go's own table, which is asked before `dwarf` */
	bool lacks_go_calls; /* the inlined ones */
	char *path; /* of the file that holds `dwarf`, with no links in it; or NULL */
	time_t built;
	int32_t pid; /* as in source_build */
	bool asks_no_server;
};

/* The error is a clause about "it". Afterwards no descriptor is held. */
struct error *dwarf_files_open(struct dwarf_files *files, const struct source_build *build)
	MUST_USE;
/* The same, but it fills only `index` if that can tell every line. */
struct error *dwarf_files_open_for_lines(struct dwarf_files *files,
					 const struct source_build *build) MUST_USE;
/* Opens the unit that a skeleton stands for, from a .dwo or .dwp file. False if none has it. */
bool dwarf_files_split_unit(struct dwarf_files *files, Dwarf_Die *skeleton,
			    struct split_unit *unit);
/* Also after a failed open. */
void dwarf_files_close(struct dwarf_files *files);

/* The entry's type, without its typedefs and qualifiers. */
static inline bool find_type(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}
