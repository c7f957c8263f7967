/* The first byte chooses how to read the rest. The instructions must cover it, each byte once. */
#include "symbols/disassembly.h"
#include "tests/fuzz/target.h"

#include <elf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR instruction_vector instructions = { 0 };
	struct machine_code code = { *data & 1 ? EM_AARCH64 : EM_X86_64, data + 1, size - 1 };
	AUTO_VECTOR u64_vector ran = { 0 };
	vector_push(&ran, *data >> 2);
	require_success(*data & 2 ? disassemble_function(&code, &ran, &arena, &instructions)
				  : disassemble(&code, &arena, &instructions));
	uint64_t end = 0;
	vector_for_each(instruction, &instructions) {
		REQUIRE(instruction->address == end && instruction->size && instruction->text);
		end += instruction->size;
	}
	REQUIRE(end == size - 1);
	return 0;
}
