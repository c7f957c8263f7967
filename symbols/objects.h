/* The objects that hold code, each with its functions. All zeros is an empty set. */
#pragma once

#include "base/string_table.h"
#include "symbols/elf/function_table.h"
#include "symbols/elf/mapped_file.h"
#include "symbols/namer.h"

struct object {
	struct code_object shown;
	struct function_table table;
	struct function_table variables; /* see elf_variables.h; read with `table` */
	struct cfi *cfi; /* or NULL; it is read with `table` */
	bool unread; /* `table` is still to be filled */

	/* For a file. */
	const char *place; /* where it was found, if not at its path; or NULL */
	uint64_t code_end; /* what is mapped from beyond this offset is not its own code */
	uint64_t member_start; /* where it lies in the file that was mapped */
	int fd; /* held while it is unread, or -1 */
	int32_t pid; /* the first to map it, whose root may hold its debug file */
	uint64_t checked_ns; /* when it was last seen unchanged */
	bool is_released; /* its table and CFI were freed, and a new map reads them again */
	uint64_t idle_ns; /* since when no live process is known to map it; 0 while one may */
};

enum {
	/* So that the tools of a build or a script are read only once. */
	IDLE_OBJECTS_MAX = 64,
};

struct objects {
	VECTOR(struct object) all;
	struct string_table paths;
	struct map by_identity; /* a path and a proof, to the latest such object */
	struct string_table proofs; /* build ids, inodes and versions of files */
	u32_vector loaded; /* the files whose tables are held, and could be read again */
	size_t held_files;
	bool keep_cfi, keep_variables;
	uint32_t vdso, foreign_vdso;
	uint64_t ended_unix_ns; /* see namer_look_back(); 0 while the workload runs */
	bool ran_here; /* such a workload is known to have run on this machine */
};

void objects_deinit(struct objects *objects);

/* Ids start at 1. The pointer holds until an object is added. */
static inline struct object *objects_get(const struct objects *objects, uint32_t id)
{
	return &objects->all.items[id - 1];
}

/* With no functions. */
uint32_t objects_add(struct objects *objects, enum code_kind kind, const char *path);
/* The object that is mapped there, which may be new; 0 for anonymous memory. */
uint32_t objects_identify(struct objects *objects, const struct mapping *mapping);
/* Reads them if need be. */
struct function_table *objects_functions(struct objects *objects, uint32_t id);
/* Of the idle ones beyond the latest IDLE_OBJECTS_MAX, releases those idle before that time. */
void objects_release_idle(struct objects *objects, uint64_t before_ns);
