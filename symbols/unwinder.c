#include "symbols/unwinder.h"

#include "base/files.h"
#include "symbols/elf/function_table.h"
#include "symbols/elf/mapped_file.h"
#include "symbols/generated_rules.h"
#include "symbols/missing_registers.h"
#include "symbols/unwind/arm64_leaf.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/go_rule.h"

enum {
	/* From here on, a stub for lazy binding has pushed its number. */
	X86_STUB_PUSHED = 11,
	START_BYTES_MAX = 1 << 12,
	/* Two thirds of a table of 12 MB. A long build hits millions of addresses. */
	ADDRESSES_MAX = (1 << 20) / 3 - 1,
};

void unwinder_init(struct unwinder *unwinder, struct namer *namer, const char *architecture)
{
	*unwinder = (struct unwinder){ machine_named(architecture), namer, .is_live = true };
	if (unwinder->machine)
		namer_keep_cfi(namer);
}

void unwinder_deinit(struct unwinder *unwinder)
{
	map_deinit(&unwinder->by_address);
	map_deinit(&unwinder->by_function);
	map_deinit(&unwinder->starts);
	map_deinit(&unwinder->locals);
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

/* Go marks the functions that it has in assembly code. */
static bool is_one_of(const struct function *function, const char *const *names)
{
	for (; function && function->name && *names; names++)
		if (*function->name == **names && starts_with(function->name, *names) &&
		    (!function->name[strlen(*names)] ||
		     !strcmp(function->name + strlen(*names), ".abi0")))
			return true;
	return false;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A return address that was planted, and not pushed by a call, is a function's first byte. */
static bool find_planted_rule(const struct unwinder *unwinder, struct code_address address,
			      struct rule *rule)
{
	address.offset++;
	const struct function *function = namer_peek_function(unwinder->namer, address);
	if (is_one_of(function, NAMES("__kernel_rt_sigreturn", "__restore_rt", "runtime.sigreturn",
				      "runtime.sigreturn__sigaction"))) {
		rule_at_signal_return(rule, unwinder->machine);
	} else if (is_one_of(function, NAMES("__start_context", "__startcontext")) &&
		   function->start == address.offset) {
		rule->kind = RULE_OUTERMOST;
		rule->has_no_call = true;
	}
	return rule->kind != RULE_NONE;
}

static void find_arm64_vdso_rule(const struct unwinder *unwinder, const struct cfi *cfi,
				 struct code_address address, struct rule *rule)
{
	const struct function *function = namer_peek_function(unwinder->namer, address);
	if (is_one_of(function, NAMES("__kernel_rt_sigreturn")))
		rule_at_signal_return(rule, unwinder->machine);
	if (!function || rule->kind != RULE_NONE)
		return;
	size_t size;
	const char *image = elf_rawfile(cfi->file.elf, &size);
	struct cursor code = cursor_over(image, size);
	cursor_bytes(&code, function->start);
	if (arm64_is_bare_leaf(cursor_slice(&code, function->size)))
		rule_after_push(rule, unwinder->machine, 0);
}

bool unwinder_read_code(const struct unwinder *unwinder, uint32_t id, uint64_t offset, void *code,
			size_t size)
{
	const struct code_object *object = namer_object(unwinder->namer, id);
	AUTO_FREE char *inside = xasprintf("/proc/%d/root%s", unwinder->pid, object->path);
	int fd = unwinder->is_live ? open_regular(inside, 0) : -1;
	CLEANUP(mapped_file_close) struct mapped_file file;
	return !mapped_file_adopt(&file, fd >= 0 ? fd : open_regular(object->path, 0),
				  &object->build_id) &&
	       read_all_at(file.fd, code, size, offset);
}

/* In a stripped C library, the functions that start a thread are those that end it, too. */
static bool is_unnamed_start(struct unwinder *unwinder, uint32_t id,
			     const struct function *function)
{
	const struct code_object *object = namer_object(unwinder->namer, id);
	if (!function || function->name || function->size > START_BYTES_MAX ||
	    !unwinder->machine->call_bytes ||
	    !(starts_with(file_name(object->path), "libc.so") ||
	      starts_with(file_name(object->path), "ld-musl-")))
		return false;
	const uint32_t *known = map_find(&unwinder->starts, id, function->start);
	if (known)
		return *known;
	uint8_t code[START_BYTES_MAX];
	bool is_start = unwinder_read_code(unwinder, id, function->start, code, function->size) &&
			x86_ends_thread(code, function->size);
	map_set(&unwinder->starts, id, function->start, is_start);
	return is_start;
}

/* glibc, musl and Bionic build these without frame pointers, and musl without tables. */
static void mark_start(struct unwinder *unwinder, struct code_address address, struct rule *rule)
{
	const struct function *function = namer_peek_function(unwinder->namer, address);
	rule->is_main = is_one_of(function, NAMES("main"));
	rule->is_start =
		is_one_of(function,
			  NAMES("start_thread", "__libc_start_call_main", "__libc_start_main",
				"libc_start_main_stage2", "__libc_init", "__start_thread", "_start",
				"_start_c", "_dl_start", "_dl_start_user", "clone", "__clone",
				"clone3", "__clone3", "runtime.clone", "make_fcontext")) ||
		is_unnamed_start(unwinder, address.object, function);
}

static void find_file_rule(struct unwinder *unwinder, struct code_address address,
			   struct rule *rule)
{
	const struct machine *machine = unwinder->machine;
	struct cfi *cfi = namer_cfi(unwinder->namer, address.object);
	if (!cfi || cfi->file.header.e_machine != machine->elf_machine ||
	    cfi->file.header.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	const struct code_object *object = namer_object(unwinder->namer, address.object);
	if (machine->elf_machine == EM_AARCH64 && object->kind == CODE_VDSO)
		find_arm64_vdso_rule(unwinder, cfi, address, rule);
	if (rule->kind != RULE_NONE || find_planted_rule(unwinder, address, rule))
		return;
	mark_start(unwinder, address, rule);
	if (cfi_find_rule(cfi, machine, address.offset, &unwinder->expressions, rule))
		return;
	if (is_in_stub(unwinder, address))
		rule_after_push(rule, machine, 0);
	else if (object->kind == CODE_FILE &&
		 cfi_add_debug_file(cfi, object->path, unwinder->is_live ? unwinder->pid : 0) &&
		 cfi_find_rule(cfi, machine, address.offset, &unwinder->expressions, rule))
		return;
	else if (cfi_is_entry_code(cfi, address.offset))
		rule->kind = RULE_OUTERMOST;
	else if (namer_holds_v8(unwinder->namer, address.object))
		find_builtin_rule(unwinder, address, rule);
	else
		rule->prologue = read_prologue(unwinder, address);
}

uint32_t unwinder_work_out(struct unwinder *unwinder, struct code_address address, uint64_t ip)
{
	if (unwinder->by_address.count == ADDRESSES_MAX)
		map_clear(&unwinder->by_address);
	if (unwinder->by_function.count == ADDRESSES_MAX)
		map_clear(&unwinder->by_function);
	/* Equal rules are stored once, so the padding must be equal too. */
	struct rule rule;
	memset(&rule, 0, sizeof(rule));
	unwinder->ip = ip;
	HOLD_NAMER(unwinder->namer);
	struct jit_file *file = namer_jit_file(unwinder->namer, address.object);
	bool lasts = !file || find_generated_rule(unwinder, file, address.offset, &rule);
	if (!file && address.object)
		find_file_rule(unwinder, address, &rule);
	uint32_t number = string_table_add_bytes(&unwinder->rules, &rule, rule_size(&rule));
	if (lasts)
		map_set(&unwinder->by_address, address.object, address.offset, number);
	return number;
}

const struct rule *unwinder_refine(struct unwinder *unwinder, const struct rule *rule,
				   const struct registers *registers,
				   const struct stack_copy *stack, struct rule *room)
{
	if (rule->opening == OPENS_AS_DESCRIBED)
		return rule;
	memset(room, 0, offsetof(struct rule, saved[2]));
	HOLD_NAMER(unwinder->namer);
	bool is_open =
		rule->opening == OPENS_AS_GO
			? rule_in_open_go_frame(room, rule, unwinder->machine, registers)
			: rule_in_open_generated_frame(room, rule, unwinder, registers, stack);
	return is_open ? room : rule;
}
