/* Finds the machine code of a recorded function, the names that it calls, and its source lines. */
#pragma once

#include "query/replay/replay.h"
#include "symbols/disassembly.h"
#include "symbols/jit/source_table.h"
#include "symbols/kernel_code.h"
#include "symbols/source/lines.h"

extern const char REGENERATED_CODE[];

struct jit_dump_file {
	const char *path;
	int32_t pid;
	uint64_t ended_ns;
};

typedef VECTOR(struct jit_dump_file) jit_dump_files;

/* What a recording knows of a function, kept for after it is closed. */
struct code_origin {
	struct function_record function;
	enum object_kind kind;
	struct source_build build;
	const char *kernel_release;
	bool is_of_this_boot;
};

/* Its texts live in `arena`, as do those of the files that the second adds. */
struct code_origin code_origin_of(const struct replay *replay, uint32_t function,
				  struct arena *arena);
void list_jit_dumps(const struct replay *replay, struct arena *arena, jit_dump_files *dumps);

struct function_code {
	const struct code_origin *origin;
	struct machine_code code;
	byte_vector bytes;
	struct mapped_file file; /* the program or vmlinux, if it is open */
	uint64_t offset; /* in that */
	struct function_table table;
	struct source_lines *lines; /* NULL with no file */
	struct cfi *vdso;
	struct running_kernel kernel;
	source_frames frames;
	source_stretches stretches; /* of generated code, even if its bytes are gone */
};

/* Why it cannot, as a clause; or NULL. `code` needs function_code_close() either way. */
const char *function_code_open(struct function_code *code, const struct code_origin *origin,
			       const jit_dump_files *dumps, struct arena *arena);
void function_code_close(struct function_code *code);
/* Of a large program's symbols, it reads those that these lead to. */
void function_code_find_names(struct function_code *code, const instruction_vector *instructions);
/* After that, for a target: FUNCTION or FUNCTION+0xOFFSET, or NULL. */
const char *function_code_name(struct function_code *code, uint64_t address, struct arena *arena);
/* The innermost line of an instruction. Its text lasts as long as `code` and the origin. */
struct source_frame function_code_line(struct function_code *code, uint64_t address);
