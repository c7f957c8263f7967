/*
 * Gives the time for which threads ran on the critical path to functions. Only samples that fell
 * on the path count: the next one after a short critical section is nearly always in other code.
 */
#pragma once

#include "query/replay/path_rows.h"
#include "query/schedule.h"

/* The caller sets the first three, and the rest starts as zeros. */
struct path_builder {
	struct critical_path *path;
	const struct schedule *schedule;
	bool has_losses; /* time with no readout may then have been a wait */
	VECTOR(struct run_pool) pools; /* by thread, and one more */
	uint64_t stretches; /* the pieces and runs so far, which measure its time and memory */
};

struct path_span {
	uint64_t from_ns, to_ns;
	uint32_t region; /* as in a path_piece */
};

void path_builder_init(struct path_builder *builder, size_t stored_blocks);
void path_builder_deinit(struct path_builder *builder);

void path_add_run(struct path_builder *builder, const struct thread *thread,
		  struct path_span stretch);
void path_add_wait(struct path_builder *builder, const struct thread *thread,
		   const struct thread_wait *wait, struct path_span stretch);

/* Time that no stored row stands for. */
enum codeless_time {
	CODELESS_RUNNING,
	CODELESS_OUTSIDE, /* before a thread's first record or after its exit, in any state */
	CODELESS_LOST,
	CODELESS_KINDS,
};

/* `thread` may be NULL. */
void path_add_codeless(struct path_builder *builder, const struct thread *thread,
		       enum codeless_time kind, struct path_span stretch);
void path_builder_finish(struct path_builder *builder);
