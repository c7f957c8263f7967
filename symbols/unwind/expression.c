#include "symbols/unwind/expression.h"

#include <dwarf.h>

struct operands {
	uint64_t values[16];
	size_t count;
	bool failed;
};

static void push(struct operands *operands, uint64_t value)
{
	if (operands->count == ARRAY_SIZE(operands->values))
		operands->failed = true;
	else
		operands->values[operands->count++] = value;
}

static uint64_t pop(struct operands *operands)
{
	operands->failed |= !operands->count;
	return operands->count ? operands->values[--operands->count] : 0;
}

static void push_register(struct operands *operands, const struct registers *registers,
			  uint64_t number, uint64_t offset)
{
	if (register_is_known(registers, number))
		push(operands, registers->values[number] + offset);
	else
		operands->failed = true;
}

static void combine(struct operands *operands, uint8_t atom)
{
	uint64_t right = pop(operands), left = pop(operands);
	if (atom == DW_OP_plus)
		push(operands, left + right);
	else if (atom == DW_OP_minus)
		push(operands, left - right);
	else if (atom == DW_OP_mul)
		push(operands, left * right);
	else if (atom == DW_OP_and)
		push(operands, left & right);
	else if (atom == DW_OP_shl && right < 64)
		push(operands, left << right);
	else if (atom == DW_OP_ge)
		push(operands, (int64_t)left >= (int64_t)right);
	else
		operands->failed = true;
}

bool expression_evaluate(struct expression expression, const struct registers *registers,
			 const struct stack_copy *stack, uint64_t cfa, uint64_t *result)
{
	struct operands operands = { 0 };
	for (size_t i = 0; i < expression.count && !operands.failed; i++) {
		const Dwarf_Op *operation = &expression.operations[i];
		uint64_t loaded = 0;
		switch (operation->atom) {
		case DW_OP_lit0 ... DW_OP_lit31:
			push(&operands, operation->atom - DW_OP_lit0);
			break;
		case DW_OP_const1u ... DW_OP_consts:
			push(&operands, operation->number);
			break;
		case DW_OP_breg0 ... DW_OP_breg31:
			push_register(&operands, registers, operation->atom - DW_OP_breg0,
				      operation->number);
			break;
		case DW_OP_regx:
			push_register(&operands, registers, operation->number, 0);
			break;
		case DW_OP_bregx:
			push_register(&operands, registers, operation->number, operation->number2);
			break;
		case DW_OP_call_frame_cfa:
			push(&operands, cfa);
			break;
		case DW_OP_plus_uconst:
			push(&operands, pop(&operands) + operation->number);
			break;
		case DW_OP_deref:
			operands.failed |= !stack_copy_load(stack, pop(&operands), &loaded);
			push(&operands, loaded);
			break;
		case DW_OP_drop:
			pop(&operands);
			break;
		case DW_OP_stack_value:
			break;
		default:
			combine(&operands, operation->atom);
		}
	}
	*result = pop(&operands);
	return !operands.failed;
}
