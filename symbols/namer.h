/*
 * Follows the address spaces of a workload, and names the code in them. It is told of maps, forks
 * and execs in time order, and answers for the moment that it has reached. One thread at a time:
 * where several share it, each holds it with HOLD_NAMER() until the end of a scope.
 */
#pragma once

#include "symbols/elf/mapping.h"
#include "symbols/jit/generated.h"
#include "symbols/space.h"

enum code_kind {
	CODE_FILE, /* offsets are those in the file */
	CODE_KERNEL, /* the kernel or a module; offsets are addresses */
	CODE_VDSO, /* offsets are those in its image */
	CODE_ANONYMOUS, /* one process's generated code; offsets are addresses */
	CODE_INTERPRETED, /* an interpreter's functions, which the recorder names; offsets are made
			     up */
};

enum {
	KERNEL_PID = 0, /* for namer_stamp() */
};

struct code_object {
	enum code_kind kind;
	const char *path; /* or [kernel], [MODULE], [vdso], [anon] */
	struct build_id build_id;
	const char *problem; /* why it has no names, or NULL; known after namer_function() */
};

struct code_address {
	uint32_t object; /* from 1; 0 if no map holds the address */
	uint64_t offset;
};

struct namer *namer_create(void);
void namer_destroy(struct namer *namer);

struct namer *namer_lock(struct namer *namer);
void namer_unlock(struct namer **namer);
#define HOLD_NAMER(held)                                                                           \
	CLEANUP(namer_unlock) __attribute__((unused)) struct namer *held_ = namer_lock(held)

/*
 * Before anything else, for a workload that was over by that time and may have run elsewhere.
 * Nothing is then taken from the processes of this machine, or unproven from its kernel.
 */
void namer_look_back(struct namer *namer, uint64_t ended_unix_ns, bool ran_here);
/* For such a workload: where its kernel or a module lay. */
void namer_map_kernel(struct namer *namer, const struct mapping *mapping);

/* Opens the file while it is still the one that was mapped. Returns its object. */
uint32_t namer_map(struct namer *namer, const struct mapping *mapping);
/* Whether all processes together have more maps than that. It may notice a little late. */
bool namer_exceeds(struct namer *namer, size_t maps_max);
/* A task began: a thread of `pid` if that equals `parent_pid`, else a copy of the parent. */
void namer_fork(struct namer *namer, int32_t pid, int32_t parent_pid);
void namer_exec(struct namer *namer, int32_t pid);
/* A task of `pid` ended. Its process may live on, even if this was its first thread. */
void namer_exit(struct namer *namer, int32_t pid);
/* Map or task records were lost, so what is known of any process may be stale. */
void namer_records_lost(struct namer *namer, uint64_t time_ns);

/* Frees the names and CFI of files that ended processes left. Every block must be named by now. */
void namer_release_idle(struct namer *namer);

/* Before each sample's frames. */
void namer_reach_time(struct namer *namer, uint64_t time_ns);
/* For every frame of every sample. */
struct code_address namer_locate_user(struct namer *namer, int32_t pid, uint64_t address);
/* The addresses that go as the one just located does, while the stamp stays. It may be empty. */
struct mapped_range namer_last_range(const struct namer *namer);
struct code_address namer_locate_kernel(struct namer *namer, uint64_t address);
/* As namer_last_range(), for the kernel's address just located and the stamp of KERNEL_PID. */
struct mapped_range namer_kernel_range(const struct namer *namer, uint64_t address,
				       struct code_address found);
/* Addresses that are the running kernel's own for good. More of them are known as time goes on. */
struct mapped_range namer_kernel_text(const struct namer *namer);
/*
 * An even number of that process alone, which changes when any of its addresses that was located
 * may go elsewhere. It needs no lock, as only what the namer is told changes it.
 */
uint64_t namer_stamp(const struct namer *namer, int32_t pid);

uint32_t namer_add_interpreted(struct namer *namer, const char *path);
/* Objects are numbered 1 to the count. The pointer holds until the next call that is not const. */
uint32_t namer_object_count(const struct namer *namer);
const struct code_object *namer_object(const struct namer *namer, uint32_t object);

/* The function at the address, or one with no `name`. */
struct code_function namer_function(struct namer *namer, struct code_address address);
/*
 * namer_function() never names generated code; this does, as the JIT maps give it.
 * Each hit so far must have been noted in namer_jit(). `last` if no more will be.
 */
void namer_name_generated(struct namer *namer, bool last, struct generated_code *code);
struct jit *namer_jit(struct namer *namer);
/* Whether V8's own code is in that object. */
bool namer_holds_v8(struct namer *namer, uint32_t object);
/* What is known of the process that generated an object's code, or NULL. */
struct jit_file *namer_jit_file(struct namer *namer, uint32_t object);
const struct function_table *namer_functions(struct namer *namer, uint32_t object);
/* As the table has it, or NULL. The pointer holds until the next call. */
const struct function *namer_peek_function(struct namer *namer, struct code_address address);

/* From now on, a file's variables are read with its functions. */
void namer_keep_variables(struct namer *namer);
/* The one at that address, or NULL. `place` becomes the address in the terms of its `start`. */
const struct function *namer_variable(struct namer *namer, int32_t pid, uint64_t address,
				      struct code_address *place);

/* From now on, a file's call frame information is read with its names. */
void namer_keep_cfi(struct namer *namer);
/* NULL if the object has none. */
struct cfi *namer_cfi(struct namer *namer, uint32_t object);
