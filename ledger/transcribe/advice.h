/* What a recording lacks in names and callers, said while the user can still record again. */
#pragma once

#include "ledger/transcribe/block_writer.h"
#include "ledger/transcribe/stacks.h"

/* Those that only the recorder can know, for the recording to store. After the last flush. */
void advise_on_code(const struct block_writer *block_writer, const struct stack_walker *walker,
		    struct findings *notes);
/* Those that a reader works out again, as it may have more names. After account_finish(). */
void advise_on_names(struct block_writer *block_writer,
		     const struct recording_status *recording_status);
