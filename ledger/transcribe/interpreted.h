/*
 * An interpreter's frames, as the recorder read them while their thread could not change them.
 * Each list is fed before the samples that it is for, and is spliced into their native stacks.
 */
#pragma once

#include "ledger/account/findings.h"
#include "ledger/transcribe/block_writer.h"
#include "ledger/transcribe/counters.h"
#include "ledger/transcribe/stacks.h"
#include "symbols/python/frames.h"

/* The bytes of a RECORD_FRAMES, whose time is the earliest of a sample that they hold for. */
struct frames_header {
	uint64_t until_ns;
	uint64_t pc, sp; /* where the thread was stopped; 0 if it had yet to leave the kernel */
	uint64_t is_for_wait;
	struct python_frame frames[];
};

/* Those of a RECORD_FUNCTION are these, its name with a NUL, and its jit/source_table.h. */
struct function_header {
	uint64_t start, size;
};

/* Below every Python function. The recorder's own stops are shown as waits in it. */
#define STOP_FUNCTION "[stopped for its frames]"
enum {
	STOP_ADDRESS = 1,
};

/* All zeros is a new one. */
struct interpreted {
	uint32_t object;
	VECTOR(byte_vector) lists; /* the latest of each thread */
	u32_vector vacant;
	struct map by_thread;
	uint64_t samples, missed; /* of threads that were to be stopped */
	uint64_t stops, stopped_ns; /* at samples in user code, until the recorder came to them */
	VECTOR(struct location) spliced;
};

void interpreted_deinit(struct interpreted *interpreted);

struct error *interpreted_add_function(struct interpreted *interpreted,
				       struct block_writer *block_writer,
				       const struct kernel_record *record) MUST_USE;
void interpreted_add_frames(struct interpreted *interpreted, const struct kernel_record *record);
void interpreted_end_thread(struct interpreted *interpreted, int32_t tid);

/*
 * `native` is what `walker` has just found for the sample, or its outer part. The result holds
 * until the next call, and is `native` if no frames were read for that sample.
 */
struct stack interpreted_splice(struct interpreted *interpreted, const struct stack_walker *walker,
				const struct kernel_record *record, struct stack native);
struct stack interpreted_stop(struct interpreted *interpreted);
void interpreted_remark(const struct interpreted *interpreted, const struct summary *summary,
			struct findings *findings);
