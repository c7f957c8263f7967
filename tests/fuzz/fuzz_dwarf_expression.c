/* An expression of call frame information: a byte and two varints for each operation. */
#include "base/vector.h"
#include "symbols/unwind/expression.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_VECTOR VECTOR(Dwarf_Op) operations = { 0 };
	for (struct cursor input = cursor_over(data, size); cursor_left(&input);) {
		Dwarf_Op operation = { cursor_u8(&input) };
		operation.number = cursor_varint(&input);
		operation.number2 = cursor_varint(&input);
		vector_push(&operations, operation);
	}
	const struct registers registers = { .known = UINT64_MAX };
	const struct stack_copy stack = { data, 8, size };
	uint64_t result;
	expression_evaluate((struct expression){ operations.items, operations.count }, &registers,
			    &stack, stack.address, &result);
	return 0;
}
