/* Machine code of x86-64 and arm64 as instructions, on any host. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "symbols/machine_code/instruction.h"

struct machine_code {
	uint16_t elf_machine;
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

/* Adds one after the other. They cover every byte once, and their text lives in `arena`. */
struct error *disassemble(const struct machine_code *code, struct arena *arena,
			  instruction_vector *instructions) MUST_USE;
/*
 * The same for a function, which may hold data. An instruction begins wherever control can be
 * followed to from its start, or from the offsets at which it `ran`. One that the next begins
 * within is cut short.
 */
struct error *disassemble_function(const struct machine_code *code, const u64_vector *ran,
				   struct arena *arena, instruction_vector *instructions) MUST_USE;
