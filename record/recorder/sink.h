/* A transcriber as the sink of a session. */
#pragma once

#include "ledger/transcribe/transcriber.h"
#include "record/drain/sink.h"

/* Its context is that pointer, and it has no `cut`. */
struct sink sink_for(struct transcriber **transcriber);
