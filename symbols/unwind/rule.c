#include "symbols/unwind/rule.h"

#include <dwarf.h>

enum {
	/* In the kernel's signal frame: siginfo_t, the head of ucontext_t, the fault's address. */
	ARM64_SIGNAL_REGISTERS = 128 + 176 + 8,
	X86_SIGNAL_REGISTERS = 40, /* the head of ucontext_t */
	WORD = sizeof(uint64_t),
};

static struct expression keep(struct string_table *expressions, const Dwarf_Op *operations,
			      size_t count)
{
	/* Field by field, so that equal expressions have equal bytes. */
	AUTO_FREE Dwarf_Op *plain = xcalloc(count, sizeof(*plain));
	for (size_t i = 0; i < count; i++) {
		plain[i].atom = operations[i].atom;
		plain[i].number = operations[i].number;
		plain[i].number2 = operations[i].number2;
	}
	uint32_t number = string_table_add_bytes(expressions, plain, count * sizeof(*plain));
	return (struct expression){ (const void *)string_table_get(expressions, number), count };
}

static struct saved_register *save(struct rule *rule, unsigned number, int32_t offset)
{
	struct saved_register *saved = &rule->saved[rule->saved_count++];
	saved->number = (uint8_t)number;
	saved->offset = offset;
	return saved;
}

static const struct saved_register *find_saved(const struct rule *rule, unsigned number)
{
	for (uint32_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i];
	return NULL;
}

static void read_saved(struct rule *rule, unsigned number, const Dwarf_Op *operations, size_t count,
		       struct string_table *expressions)
{
	if (operations->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst))) {
		save(rule, number, count == 2 ? (int32_t)operations[1].number : 0);
		return;
	}
	struct saved_register *saved = save(rule, number, 0);
	uint8_t last = operations[count - 1].atom;
	saved->expression = keep(expressions, operations, count);
	saved->is_value = last == DW_OP_stack_value || last == DW_OP_regx;
}

static bool links_frames(const struct rule *rule, const struct machine *machine)
{
	const struct saved_register *fp = find_saved(rule, machine->fp);
	const struct saved_register *link = find_saved(rule, rule->link);
	if (!fp || !link || rule->kind != RULE_CALLED)
		return false;
	/* A frame that realigns the stack says only that the old pointer is where the new points.
	 */
	if (fp->expression.count) {
		const Dwarf_Op *last = &fp->expression.operations[fp->expression.count - 1];
		return last->atom == DW_OP_breg0 + machine->fp && !last->number;
	}
	/* On arm64 the CFA is often given by the stack pointer all the same. */
	return (int64_t)link->offset - fp->offset == WORD &&
	       (rule->cfa_register == machine->fp || !machine->call_bytes);
}

void rule_from_frame(struct rule *rule, const struct machine *machine, Dwarf_Frame *frame,
		     struct string_table *expressions)
{
	bool is_signal;
	int link = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *operations, room[3];
	size_t count;
	if (link < 0 || link >= machine->register_count ||
	    !CHECK_MEMORY(!dwarf_frame_cfa(frame, &operations, &count)) || !count)
		return;
	rule->kind = is_signal ? RULE_SIGNAL : RULE_CALLED;
	rule->link = (uint8_t)link;
	if (count == 1 && operations->atom == DW_OP_bregx && operations->number < REGISTERS_MAX) {
		rule->cfa_register = (uint8_t)operations->number;
		rule->cfa_offset = (int32_t)operations->number2;
	} else {
		rule->cfa_expression = keep(expressions, operations, count);
	}
	for (int number = 0; number < machine->register_count; number++) {
		if (!CHECK_MEMORY(
			    !dwarf_frame_register(frame, number, room, &operations, &count))) {
			rule->kind = RULE_NONE;
			return;
		}
		/* libdw calls an untouched rbx undefined too, so only this column is believed. */
		if (!count && operations && number == link)
			rule->kind = RULE_OUTERMOST;
		bool is_cfa = count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
			      operations[1].atom == DW_OP_stack_value;
		/* gcc leaves a realigned frame's rule for it standing at the return. */
		bool is_restored = number == machine->fp && !is_signal &&
				   !rule->cfa_expression.count &&
				   rule->cfa_register == machine->sp &&
				   rule->cfa_offset == machine->call_bytes;
		if (count && !is_restored && !(number == machine->sp && is_cfa))
			read_saved(rule, (unsigned)number, operations, count, expressions);
	}
	rule->links_frames = links_frames(rule, machine);
	rule->has_no_call = is_signal;
	rule->spares_frame_pointer = is_signal || !find_saved(rule, machine->fp);
}

void rule_after_push(struct rule *rule, const struct machine *machine, int32_t bytes)
{
	rule->kind = RULE_CALLED;
	rule->link = machine->link;
	rule->cfa_register = machine->sp;
	rule->cfa_offset = machine->call_bytes + bytes;
	rule->spares_frame_pointer = true;
	if (machine->call_bytes)
		save(rule, machine->link, -machine->call_bytes);
}

void rule_by_frame_pointer(struct rule *rule, const struct machine *machine)
{
	rule->kind = RULE_CALLED;
	rule->link = machine->link;
	rule->cfa_register = machine->fp;
	rule->cfa_offset = 2 * WORD;
	rule->links_frames = true;
	save(rule, machine->fp, -2 * WORD);
	save(rule, machine->link, -WORD);
}

void rule_in_open_frame(struct rule *rule, const struct machine *machine, struct open_frame frame)
{
	rule_after_push(rule, machine, frame.pushed_bytes);
	rule->spares_frame_pointer = !frame.has_moved_pointer;
	if (frame.has_moved_pointer)
		save(rule, machine->fp, -2 * WORD);
}

void rule_by_chain(struct rule *rule, bool has_frame)
{
	rule->kind = RULE_CHAINED;
	rule->links_frames = has_frame;
	rule->spares_frame_pointer = !has_frame;
}

void rule_at_signal_return(struct rule *rule, const struct machine *machine)
{
	/* By DWARF number, the place of each register in mcontext_t. */
	static const uint8_t x86_places[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0,
					      1,  2,  3,  4,  5, 6, 7,	16 };
	rule->kind = RULE_SIGNAL;
	rule->link = machine->pc;
	rule->cfa_register = machine->sp;
	rule->cfa_offset = machine->call_bytes ? X86_SIGNAL_REGISTERS : ARM64_SIGNAL_REGISTERS;
	rule->has_no_call = rule->spares_frame_pointer = true;
	for (unsigned number = 0; number < machine->register_count; number++)
		save(rule, number,
		     (int32_t)((machine->call_bytes ? x86_places[number] : number) * WORD));
}

bool rule_owns_frame_pointer(const struct rule *rule, const struct machine *machine,
			     const struct registers *registers)
{
	if (!rule->links_frames || !register_is_known(registers, machine->fp))
		return false;
	const struct saved_register *fp = find_saved(rule, machine->fp);
	/* A realigned frame whose address is in another register may have been left already. */
	if (fp && fp->expression.count)
		return rule->cfa_expression.count;
	return !fp || registers->values[machine->fp] ==
			      registers->values[rule->cfa_register] +
				      (uint64_t)((int64_t)rule->cfa_offset + fp->offset);
}

static bool find_cfa(const struct rule *rule, const struct stack_copy *stack,
		     const struct registers *registers, uint64_t *cfa)
{
	if (rule->cfa_expression.count)
		return expression_evaluate(rule->cfa_expression, registers, stack, 0, cfa);
	*cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	return register_is_known(registers, rule->cfa_register);
}

static bool restore(const struct saved_register *saved, const struct machine *machine,
		    const struct stack_copy *stack, const struct registers *registers, uint64_t cfa,
		    uint64_t *value)
{
	*value = cfa + (uint64_t)saved->offset;
	if (saved->expression.count &&
	    !expression_evaluate(saved->expression, registers, stack, cfa, value))
		return false;
	if (saved->is_value)
		return true;
	if (*value >= registers->values[machine->sp] || saved->number == machine->pc)
		return stack_copy_load(stack, *value, value);
	/* Compilers do not say when an epilogue has popped a register. */
	*value = registers->values[saved->number];
	return register_is_known(registers, saved->number);
}

bool rule_apply(const struct rule *rule, const struct machine *machine,
		const struct stack_copy *stack, struct registers *registers)
{
	uint64_t cfa, restored[REGISTERS_MAX], sp = registers->values[machine->sp];
	if ((rule->kind != RULE_CALLED && rule->kind != RULE_SIGNAL) ||
	    !find_cfa(rule, stack, registers, &cfa))
		return false;
	uint64_t kept = machine->preserved | register_bit(rule->link);
	uint64_t known = registers->known & kept & ~register_bit(machine->pc);
	known |= register_bit(machine->sp);
	for (uint32_t i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];
		if (restore(saved, machine, stack, registers, cfa, &restored[i]))
			known |= register_bit(saved->number);
		else
			known &= ~register_bit(saved->number);
	}
	if (!(known & register_bit(rule->link)) || !(known & register_bit(machine->sp)))
		return false;
	registers->values[machine->sp] = cfa;
	for (uint32_t i = 0; i < rule->saved_count; i++)
		registers->values[rule->saved[i].number] = restored[i];
	registers->values[machine->pc] = registers->values[rule->link] & machine->address_mask;
	/* The call overwrote the link register, so the caller must have its own return saved. */
	registers->known = (known & ~register_bit(rule->link)) | register_bit(machine->pc);
	return rule->kind == RULE_SIGNAL || registers->values[machine->sp] >= sp;
}

struct plain_rule rule_as_plain(const struct rule *rule, const struct machine *machine)
{
	if (rule->kind == RULE_OUTERMOST)
		return (struct plain_rule){ PLAIN_OUTERMOST };
	const struct saved_register *link = find_saved(rule, rule->link);
	const struct saved_register *fp = find_saved(rule, machine->fp);
	bool by_fp = rule->cfa_register == machine->fp;
	if (rule->kind != RULE_CALLED || rule->skips_caller || rule->has_no_call ||
	    rule->cfa_expression.count || (!by_fp && rule->cfa_register != machine->sp) ||
	    find_saved(rule, machine->sp) || !link || link->expression.count ||
	    (fp && (fp->expression.count || !fp->offset)))
		return (struct plain_rule){ PLAIN_NOT };
	return (struct plain_rule){ by_fp ? PLAIN_BY_FP : PLAIN_BY_SP, rule->cfa_offset,
				    link->offset, fp ? fp->offset : 0 };
}
