/* Gathers readouts into blocks, and writes each after the names of the code that it hit. */
#pragma once

#include "format/block_builder.h"
#include "format/writer.h"
#include "ledger/account/account.h"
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
struct desk {
	VECTOR(struct block_builder) builders; /* by event */
	struct packer packer;
};

void desk_init(struct desk *desk, const struct description *description);
void desk_deinit(struct desk *desk);

struct binder {
	struct writer *writer; /* not owned, nor is the namer */
	struct namer *namer;
	bool keeps_no_account;
	struct account account; /* of the blocks that were written */
	struct code_tally code;
	struct desk desk;
	struct block_builder calls;
	VECTOR(const char *) problems; /* as written, for each object that was */
};

void binder_init(struct binder *binder, const struct description *description,
		 struct writer *writer, struct namer *namer);
void binder_deinit(struct binder *binder);

/* Object 0 is where no map held an address. */
struct object_record binder_object(const struct binder *binder, uint32_t id);

/* Many threads may call these two at once, each with a desk of its own. */
struct error *binder_add(struct binder *binder, struct desk *desk, const struct readout *readout,
			 const struct stack *stack) MUST_USE;
struct error *binder_clear_desk(struct binder *binder, struct desk *desk) MUST_USE;

struct error *binder_add_call(struct binder *binder, const struct call *call) MUST_USE;
/* Writes the names and the journal; with binder_flush(), the readouts too. */
struct error *binder_flush_journal(struct binder *binder) MUST_USE;
struct error *binder_flush(struct binder *binder, bool last) MUST_USE;
