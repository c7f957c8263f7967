#include "symbols/unwind/unwinder.h"

#include "symbols/function_table.h"
#include "symbols/unwind/cfi.h"

enum {
	/* From here on, a stub for lazy binding has pushed its number. */
	X86_STUB_PUSHED = 11,
};

void unwinder_init(struct unwinder *unwinder, struct namer *namer, const char *architecture)
{
	*unwinder = (struct unwinder){ machine_named(architecture), namer };
	if (unwinder->machine)
		namer_keep_cfi(namer);
}

void unwinder_deinit(struct unwinder *unwinder)
{
	map_deinit(&unwinder->by_address);
	string_table_deinit(&unwinder->rules);
	string_table_deinit(&unwinder->expressions);
}

static bool is_in_stub(const struct unwinder *unwinder, struct code_address address)
{
	const struct function *function = namer_peek_function(unwinder->namer, address);
	const char *suffix = function && function->name ? strrchr(function->name, '@') : NULL;
	return suffix && !strcmp(suffix, "@plt") &&
	       (!unwinder->machine->call_bytes ||
		address.offset - function->start < X86_STUB_PUSHED);
}

/* A handler returns to its first byte, and the rule is looked up for the byte before. */
static bool is_arm64_signal_return(const struct unwinder *unwinder, struct code_address address)
{
	if (namer_object(unwinder->namer, address.object)->kind != CODE_VDSO)
		return false;
	address.offset++;
	const struct function *function = namer_peek_function(unwinder->namer, address);
	return function && function->name && !strcmp(function->name, "__kernel_rt_sigreturn");
}

static void find_rule(struct unwinder *unwinder, struct code_address address, struct rule *rule)
{
	const struct machine *machine = unwinder->machine;
	const struct cfi *cfi = address.object ? namer_cfi(unwinder->namer, address.object) : NULL;
	if (!cfi || cfi->file.header.e_machine != machine->elf_machine ||
	    cfi->file.header.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	AUTO_FREE Dwarf_Frame *frame = cfi_frame_at(cfi, address.offset);
	if (is_arm64_signal_return(unwinder, address))
		rule_at_arm64_signal_return(rule, machine);
	else if (frame)
		rule_from_frame(rule, machine, frame, &unwinder->expressions);
	else if (is_in_stub(unwinder, address))
		rule_at_entry(rule, machine);
	else if (cfi_is_entry_code(cfi, address.offset))
		rule->kind = RULE_OUTERMOST;
}

uint32_t unwinder_work_out(struct unwinder *unwinder, struct code_address address)
{
	/* Equal rules are stored once, so the padding must be equal too. */
	struct rule rule;
	memset(&rule, 0, sizeof(rule));
	find_rule(unwinder, address, &rule);
	size_t size = offsetof(struct rule, saved) + rule.saved_count * sizeof(*rule.saved);
	uint32_t number = string_table_add_bytes(&unwinder->rules, &rule, size);
	map_set(&unwinder->by_address, address.object, address.offset, number);
	return number;
}
