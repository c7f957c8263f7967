/* Reads the Python frames of a thread, which must not run Python code meanwhile. */
#pragma once

#include "symbols/python/functions.h"

enum {
	PYTHON_FRAMES_MAX = 1024,
};

struct python_frame {
	uint64_t address; /* within a struct python_function */
	/* A place on the C stack, inside the frame of the interpreter that runs it; 0 if unknown.
	 */
	uint64_t stack_address;
};

/* All zeros, apart from the layout, is a new one. */
struct python_process {
	struct python_layout layout;
	struct map known_code;
};

struct python_thread {
	int32_t id; /* as its own process knows it */
	uint64_t state; /* its PyThreadState, when it last had frames; or 0 */
	u64_vector used_memory;
};

/* One serves all processes. All zeros is a new one. */
struct python_reader {
	struct remote_memory memory;
	struct python_functions functions;
	VECTOR(struct python_frame) frames; /* innermost first */
};

void python_reader_deinit(struct python_reader *reader);

/* Fills `frames`, with none if the thread runs no Python code. False if they make no sense. */
bool python_read_frames(struct python_reader *reader, struct python_process *process,
			struct python_thread *thread, int32_t tid) MUST_USE;
