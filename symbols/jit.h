/* Names for the generated code of all processes. All zeros is an empty set. */
#pragma once

#include "symbols/jit/requests.h"
#include "symbols/objects.h"

struct jit_process {
	uint32_t object;
	struct jit_file *file; /* one of its owners */
	struct jit_hits hits;
	struct jit_requests requests;
	uint64_t next_look_ns, look_pause_ns; /* at its maps, for code that was moved */
	bool is_over;
	uint64_t gone_ns; /* when the process was first seen to be gone, or 0 */
};

struct jit {
	VECTOR(struct jit_process) processes;
	struct map by_object;
	struct map runtime_by_object;
	struct jit_commons commons;
	struct jit_policy policy; /* set it before the first process */
	bool ends_part; /* set it for the next report to wait for the names that are missing */
};

void jit_deinit(struct jit *jit);

/*
 * As early as can be, while /proc still describes it. See jit_writer_init() for `seen_ns`.
 * `is_old` unless its exec was seen.
 */
void jit_add(struct jit *jit, uint32_t object, int32_t pid, uint64_t seen_ns,
	     struct jit_heritage heritage, bool is_old);
/* NULL once it is done with. The pointer holds until jit_add() or jit_report(). */
struct jit_process *jit_find(const struct jit *jit, uint32_t object);
/* Its pid now runs another program. */
void jit_end(struct jit *jit, uint32_t object);

/* The runtime whose own code is in that object, if any. */
enum runtime jit_runtime_in(struct jit *jit, struct objects *objects, uint32_t object);

/* Its process has mapped that one. */
void jit_set_runtime(struct jit *jit, uint32_t object, enum runtime runtime);
/* Its process has mapped memory for generated code. */
void jit_map(struct jit *jit, uint32_t object, const struct mapping *mapping);

/* For an address in no known mapping: whether generated code lies there, and in what. */
bool jit_find_moved(struct jit *jit, uint32_t object, uint64_t address, uint64_t time_ns,
		    struct mapping *found);

/* See jit_hits_note(). */
bool jit_note_hit(struct jit *jit, uint32_t object, struct jit_hit hit);
/* See namer_name_generated(). No hit before `now_ns` is still to come. */
void jit_report(struct jit *jit, struct objects *objects, uint64_t now_ns, bool last,
		struct generated_code *code);
