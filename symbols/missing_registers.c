#include "symbols/missing_registers.h"

#include "base/arithmetic.h"
#include "symbols/elf/function_table.h"

enum {
	PROLOGUE_BYTES_MAX = 96,
	FRAME_RECORD_BYTES = 16,
	UNKNOWN_SIZE = UINT32_MAX,
};

static uint32_t locals_bytes(struct unwinder *unwinder, uint32_t object,
			     const struct function *function)
{
	const uint32_t *known = map_find(&unwinder->locals, object, function->start);
	if (known)
		return *known;
	uint8_t code[PROLOGUE_BYTES_MAX];
	size_t size = MIN(function->size, sizeof(code));
	uint32_t bytes;
	if (!unwinder_read_code(unwinder, object, function->start, code, size) ||
	    !x86_find_locals(code, size, &bytes))
		bytes = UNKNOWN_SIZE;
	map_set(&unwinder->locals, object, function->start, bytes);
	return bytes;
}

enum prologue read_prologue(struct unwinder *unwinder, struct code_address address)
{
	const struct function *function = namer_peek_function(unwinder->namer, address);
	if (!function || !unwinder->machine->call_bytes)
		return PROLOGUE_UNSEEN;
	return locals_bytes(unwinder, address.object, function) == UNKNOWN_SIZE
		       ? PROLOGUE_LACKS_FRAME_POINTER
		       : PROLOGUE_SETS_FRAME_POINTER;
}

bool recover_frame_pointer(struct unwinder *unwinder, struct code_address address,
			   const struct rule *rule, struct registers *registers)
{
	const struct machine *machine = unwinder->machine;
	if (!machine->call_bytes || !rule->links_frames ||
	    register_is_known(registers, machine->fp))
		return false;
	const struct function *function = namer_peek_function(unwinder->namer, address);
	uint32_t locals =
		function ? locals_bytes(unwinder, address.object, function) : UNKNOWN_SIZE;
	int32_t lowest = -FRAME_RECORD_BYTES;
	for (uint32_t i = 0; i < rule->saved_count; i++)
		lowest = MIN(lowest, rule->saved[i].offset);
	if (locals == UNKNOWN_SIZE)
		return false;
	uint64_t fp =
		registers->values[machine->sp] + locals + (uint64_t)(-FRAME_RECORD_BYTES - lowest);
	/* A record is aligned to its size, for which clang may push one more word. */
	registers->values[machine->fp] = fp + fp % FRAME_RECORD_BYTES;
	registers->known |= register_bit(machine->fp);
	return true;
}

/* GCC puts a function's frame record at the bottom of its frame. */
bool skip_leaf_and_caller(const struct machine *machine, const struct rule *rule,
			  const struct stack_copy *stack, struct registers *registers)
{
	uint64_t record = registers->values[machine->sp] + (uint64_t)rule->cfa_offset, fp, pc;
	if (machine->call_bytes || rule->kind != RULE_CALLED || rule->cfa_register != machine->sp ||
	    register_is_known(registers, machine->link) || !stack_copy_load(stack, record, &fp) ||
	    !stack_copy_load(stack, record + sizeof(fp), &pc) || fp <= record)
		return false;
	registers->values[machine->sp] = registers->values[machine->fp] = fp;
	registers->values[machine->pc] = pc & machine->address_mask;
	registers->known |= register_bit(machine->fp);
	return true;
}
