/* Gathers readouts into blocks, and writes each after the names of the code that it hit. */
#pragma once

#include "format/block_builder.h"
#include "format/writer.h"
#include "ledger/account.h"
#include "symbols/namer.h"

struct binder {
	struct writer *writer; /* not owned, nor is the namer */
	struct namer *namer;
	bool keeps_no_account;
	struct account account; /* of the blocks that were written */
	VECTOR(struct block_builder) builders; /* by event */
	VECTOR(const char *) problems; /* as written, for each object that was */
};

void binder_init(struct binder *binder, const struct description *description,
		 struct writer *writer, struct namer *namer);
void binder_deinit(struct binder *binder);

struct error *binder_add(struct binder *binder, const struct readout *readout,
			 const struct stack *stack) MUST_USE;
/* Writes the names and the journal; with binder_flush(), the readouts too. */
struct error *binder_flush_journal(struct binder *binder) MUST_USE;
struct error *binder_flush(struct binder *binder, bool last) MUST_USE;
