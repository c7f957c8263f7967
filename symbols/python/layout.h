/* Where each version of CPython keeps what a walk of its frames needs, on a 64-bit machine. */
#pragma once

#include "base/error.h"
#include "symbols/python/memory.h"

enum python_symbol {
	PYTHON_RUNTIME,
	PYTHON_VERSION, /* 0 before 3.11 */
	PYTHON_CODE_TYPE,
	PYTHON_TYPE_TYPE,
	PYTHON_SYMBOLS,
};

enum python_offset {
	RUNTIME_INTERPRETERS,
	INTERPRETER_NEXT,
	INTERPRETER_THREADS,
	THREAD_NEXT,
	THREAD_NATIVE_ID,
	THREAD_FRAME, /* before 3.13, to a _PyCFrame, which points at the frame */
	FRAME_PREVIOUS,
	FRAME_CODE,
	FRAME_INSTRUCTION,
	FRAME_OWNER,
	CODE_FILENAME,
	CODE_QUALNAME,
	CODE_LINE_TABLE,
	CODE_FIRST_LINE,
	CODE_BYTECODE,
	OBJECT_END, /* of the common header; the size of a bytes object comes next */
	OBJECT_TYPE,
	BYTES_DATA,
	STRING_STATE,
	STRING_LENGTH,
	STRING_ASCII_DATA,
	/* From 3.14, each thread of a free-threaded build may run its own copy of the bytecode. */
	FRAME_COPY_NUMBER,
	CODE_COPIES,
	/* Before 3.13. */
	C_FRAME_CURRENT,
	C_FRAME_PREVIOUS,
	FRAME_IS_ENTRY, /* in 3.11; later an entry is a frame of its own, on the C stack */
	PYTHON_OFFSETS,
};

struct python_layout {
	uint64_t symbols[PYTHON_SYMBOLS]; /* their addresses */
	uint32_t minor;
	uint32_t offsets[PYTHON_OFFSETS];
	bool is_free_threaded;
};

/*
 * Fills in all but `symbols`, unless this Python has yet to start or has just exited. The error
 * says why it will never be read.
 */
struct error *python_layout_read(struct python_layout *layout, struct remote_memory *memory,
				 bool *is_read) MUST_USE;
