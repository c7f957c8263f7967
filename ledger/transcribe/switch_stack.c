#include "ledger/transcribe/switch_stack.h"

#include <elf.h>

#include "base/arithmetic.h"
#include "ledger/transcribe/locks.h"
#include "symbols/elf/function_table.h"

enum {
	MUTEX_FRAMES = 4, /* from glibc's system call to the function that was called */
};

static const char *name_at(struct namer *namer, const struct location *location)
{
	const struct function *function = namer_peek_function(
		namer, (struct code_address){ location->object, location->offset });
	return function && function->name ? function->name : "";
}

/* How many frames lead up to the last whose name has that part, with it; 0 if none has. */
static uint32_t frames_through(struct namer *namer, const struct location *locations,
			       uint32_t depth, const char *part)
{
	HOLD_NAMER(namer);
	while (depth && !strstr(name_at(namer, &locations[depth - 1]), part))
		depth--;
	return depth;
}

/* The registers still hold the call's arguments, and only the kernel's frames tell the call. */
static void find_futex(const struct unwinder *unwinder, const struct kernel_sample *sample,
		       struct switch_stack *found)
{
	static const uint8_t on_x86[] = { 5, 4, 1 }, on_arm64[] = { 0, 1, 2 };
	if (!unwinder->machine || !sample->registers ||
	    sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	const uint8_t *arguments = unwinder->machine->elf_machine == EM_X86_64 ? on_x86 : on_arm64;
	struct registers registers;
	machine_load_registers(unwinder->machine, sample->registers, sample->register_mask,
			       &registers);
	const struct location *frames = found->stack.locations;
	uint32_t entry =
		register_is_known(&registers, arguments[0]) &&
				futex_op_waits(registers.values[arguments[1]])
			? frames_through(unwinder->namer, frames, found->kernel_depth, "sys_futex")
			: 0;
	/* Calls such as futex_waitv have other arguments. */
	if (!entry || frames_through(unwinder->namer, frames, entry, "sys_futex_"))
		return;
	found->futex = registers.values[arguments[0]];
	found->op = registers.values[arguments[1]];
	found->expected = (int32_t)registers.values[arguments[2]];
	uint32_t depth = MIN(found->stack.depth - found->kernel_depth, (uint32_t)MUTEX_FRAMES);
	found->is_mutex = frames_through(unwinder->namer, frames + found->kernel_depth, depth,
					 "pthread_mutex_");
}

struct switch_stack locate_switch(struct stack_walker *walker, const struct kernel_layout *layout,
				  const struct kernel_record *record, bool keeps_kernel)
{
	struct switch_stack found = { locate_stack(walker, layout, record),
				      .is_read_from_outside = record->sample.asleep_since_ns };
	while (found.kernel_depth < found.stack.depth &&
	       (int64_t)found.stack.locations[found.kernel_depth].ip < 0)
		found.kernel_depth++;
	if (!keeps_kernel && found.kernel_depth)
		find_futex(&walker->unwinder, &record->sample, &found);
	uint32_t dropped = keeps_kernel
				   ? frames_through(walker->unwinder.namer, found.stack.locations,
						    found.kernel_depth, "schedule")
				   : 0;
	dropped = dropped ?: found.kernel_depth;
	found.stack.locations += dropped;
	found.stack.depth -= dropped;
	found.kernel_depth -= dropped;
	return found;
}
