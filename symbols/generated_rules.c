#include "symbols/generated_rules.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "symbols/jit/map_file.h"
#include "symbols/jit/trampolines.h"
#include "symbols/unwind/cfi.h"

#include <sys/uio.h>

enum {
	X86_OPENING_BYTES = 8,
	BUILTIN_BYTES_MAX = 1 << 16,
	JVM_FRAME_ALIGNMENT = 16,
};

/* False for a process that is gone, is of the past, or may not be traced. */
static bool read_code(const struct unwinder *unwinder, uint64_t address, void *code, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's */
	struct iovec ours = { code, size }, theirs = { (void *)(uintptr_t)address, size };
	return unwinder->is_live &&
	       process_vm_readv(unwinder->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* Under -X perf_jit, Python holds back the newest part of its list, often until it exits. */
static bool find_unlisted_trampoline(const struct unwinder *unwinder, uint64_t address,
				     struct rule *rule)
{
	uint8_t code[TRAMPOLINE_BYTES_MAX];
	for (uint64_t offset = address % TRAMPOLINE_ALIGNMENT; offset < sizeof(code);
	     offset += TRAMPOLINE_ALIGNMENT) {
		uint32_t size = read_code(unwinder, address - offset, code, sizeof(code))
					? trampoline_size(unwinder->machine, code)
					: 0;
		if (offset < size) {
			find_trampoline_rule(unwinder->machine, size, offset, rule);
			return true;
		}
	}
	return false;
}

/* On arm64 a frame record may lie anywhere in its frame, and so gives no caller's stack. */
static void find_framed_rule(const struct unwinder *unwinder, uint64_t address,
			     enum rule_opening otherwise, struct rule *rule)
{
	if (!unwinder->machine->call_bytes) {
		rule_by_chain(rule, true);
		return;
	}
	rule_by_frame_pointer(rule, unwinder->machine);
	uint8_t code[X86_BYTES_BEFORE + X86_BYTES_AFTER];
	bool is_open = read_code(unwinder, address - X86_BYTES_BEFORE, code, sizeof(code)) &&
		       x86_is_in_open_frame(code + X86_BYTES_BEFORE, &rule->open);
	rule->opening = is_open ? OPENS_HERE : otherwise;
}

static void find_listed_rule(struct unwinder *unwinder, const struct jit_line *line,
			     uint64_t address, struct rule *rule)
{
	if (starts_with(line->name, PYTHON_PREFIX))
		find_trampoline_rule(unwinder->machine, line->size, address - line->start, rule);
	if (rule->kind == RULE_NONE && line->tables)
		rule_from_lone_table(rule, unwinder->machine, line->tables->frames,
				     address - line->start, &unwinder->expressions);
	uint8_t code[X86_OPENING_BYTES];
	if (rule->kind == RULE_NONE && unwinder->machine->call_bytes &&
	    read_code(unwinder, line->start, code, sizeof(code)) &&
	    x86_find_prologue(code, sizeof(code)))
		find_framed_rule(unwinder, address, OPENS_AS_DESCRIBED, rule);
}

bool find_generated_rule(struct unwinder *unwinder, struct jit_file *file, uint64_t address,
			 struct rule *rule)
{
	struct jit_writer *writer = &file->writer;
	if (writer->runtime == RUNTIME_NODE) {
		find_framed_rule(unwinder, address, OPENS_AS_DESCRIBED, rule);
		return true;
	}
	/* Without a live process to ask, a JVM's frame pointers are taken on trust. */
	if (writer->runtime == RUNTIME_JVM && writer->start_ticks) {
		bool is_known = jit_writer_learn_flags(writer, unwinder->now_ns);
		if (writer->keeps_frame_pointers)
			find_framed_rule(unwinder, address, OPENS_IF_UNALIGNED, rule);
		else
			rule->kind = RULE_DEAD_END;
		return is_known;
	}
	struct jit_line found;
	const struct jit_line *line = &found;
	if (!jit_file_find(file, address, unwinder->now_ns, &found))
		return writer->runtime == RUNTIME_PYTHON &&
		       find_unlisted_trampoline(unwinder, address, rule);
	/* Other code may take this place, so the rule is kept for the function, not the address. */
	const uint32_t *known = map_find(&unwinder->by_function, line->since_ns, address);
	if (known && line->since_ns) {
		const struct rule *kept = (const void *)string_table_get(&unwinder->rules, *known);
		memcpy(rule, kept, rule_size(kept));
		return false;
	}
	find_listed_rule(unwinder, line, address, rule);
	map_set(&unwinder->by_function, line->since_ns, address,
		string_table_add_bytes(&unwinder->rules, rule, rule_size(rule)));
	return starts_with(line->name, PYTHON_PREFIX);
}

void find_builtin_rule(struct unwinder *unwinder, struct code_address address, struct rule *rule)
{
	find_framed_rule(unwinder, unwinder->ip, OPENS_IN_DOUBT, rule);
	const struct function *function = namer_peek_function(unwinder->namer, address);
	if (rule->opening != OPENS_IN_DOUBT || !function ||
	    address.offset - function->start > BUILTIN_BYTES_MAX)
		return;
	size_t size = address.offset - function->start;
	AUTO_FREE uint8_t *code = xmalloc(size + 1);
	if (read_code(unwinder, unwinder->ip - size, code, size) && !x86_find_prologue(code, size))
		rule->opening = OPENS_HERE;
}

bool rule_in_open_generated_frame(struct rule *open, const struct rule *rule,
				  struct unwinder *unwinder, const struct registers *registers,
				  const struct stack_copy *stack)
{
	uint64_t sp = registers->values[unwinder->machine->sp], caller;
	if (rule->opening == OPENS_IF_UNALIGNED && sp % JVM_FRAME_ALIGNMENT == 0)
		return false;
	/* The stack must agree: the code may have changed, and bytes may only look like a prologue.
	 */
	if (!stack_copy_load(stack, sp + (uint64_t)rule->open.pushed_bytes, &caller) ||
	    !namer_locate_user(unwinder->namer, unwinder->pid, caller).object)
		return false;
	if (rule->opening == OPENS_IN_DOUBT) {
		rule_by_frame_pointer(open, unwinder->machine);
		open->skips_caller = true;
	} else {
		rule_in_open_frame(open, unwinder->machine, rule->open);
	}
	return true;
}
