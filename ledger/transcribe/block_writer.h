/* Gathers readouts into blocks, and writes each after the names of the code that it hit. */
#pragma once

#include "format/block_builder.h"
#include "format/writer.h"
#include "ledger/account/account.h"
#include "ledger/transcribe/met_functions.h"
#include "ledger/transcribe/regions.h"
#include "symbols/namer.h"

/* Of the first event. */
struct code_tally {
	uint64_t sampled;
	uint64_t interpreted; /* in Python's interpreter */
	uint64_t doubted; /* see struct generated_counts */
	bool names_python; /* some Python function was named */
};

/* Where one thread gathers its blocks. */
struct thread_blocks {
	VECTOR(struct block_builder) builders; /* by event */
	struct packer packer;
};

void thread_blocks_init(struct thread_blocks *thread_blocks, const struct description *description);
void thread_blocks_deinit(struct thread_blocks *thread_blocks);

struct stored_object {
	const char *problem; /* as it was written */
	struct met_functions functions;
	bool has_nested; /* its nested functions are written */
};

struct full_block {
	struct block block;
	uint32_t kind; /* of its calls; NOT_DECLARED for readouts */
};

/* Readers match a member's samples with its leader's readouts in the order of the file. */
struct block_order {
	bool matters, is_being_written;
};

struct block_writer {
	struct writer *writer; /* not owned, nor is the namer */
	struct namer *namer;
	bool keeps_no_account;
	struct account account; /* of the blocks that were written */
	struct code_tally code;
	struct thread_blocks thread_blocks;
	VECTOR(struct block_builder) calls; /* by their kind */
	/* While this is set, a full block is left for another thread to write. */
	bool sets_aside;
	VECTOR(struct full_block) aside; /* under the namer's lock, as are the spare ones */
	VECTOR(struct block) spare;
	VECTOR(struct block_order) orders; /* by event */
	bool keeps_order; /* for any of them */
	VECTOR(struct stored_object) objects; /* from number 1 on */
};

void block_writer_init(struct block_writer *block_writer, const struct description *description,
		       struct writer *writer, struct namer *namer);
void block_writer_deinit(struct block_writer *block_writer);

/* Object 0 is where no map held an address. */
struct object_record block_writer_object(const struct block_writer *block_writer, uint32_t id);

/* Many threads may call these at once, each with blocks of its own. */
struct error *block_writer_add(struct block_writer *block_writer,
			       struct thread_blocks *thread_blocks, const struct readout *readout,
			       const struct stack *stack) MUST_USE;
struct error *block_writer_write_aside(struct block_writer *block_writer,
				       struct thread_blocks *thread_blocks) MUST_USE;
/* Its own, and those that were set aside. */
struct error *block_writer_flush_thread(struct block_writer *block_writer,
					struct thread_blocks *thread_blocks) MUST_USE;

/* One of CODE_INTERPRETED, before its first readout. */
struct error *block_writer_add_function(struct block_writer *block_writer,
					const struct function_record *function) MUST_USE;
/* The first thread's blocks, full or not. */
void block_writer_set_all_aside(struct block_writer *block_writer);
struct error *block_writer_add_call(struct block_writer *block_writer, const struct call *call)
	MUST_USE;
/* Writes the names and the journal; with block_writer_flush(), the readouts too. */
struct error *block_writer_flush_journal(struct block_writer *block_writer) MUST_USE;
struct error *block_writer_flush(struct block_writer *block_writer, bool last) MUST_USE;
