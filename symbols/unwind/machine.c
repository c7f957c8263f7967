#include "symbols/unwind/machine.h"

#include "base/cursor.h"

#include <elf.h>

static const struct machine X86_64 = {
	.elf_machine = EM_X86_64,
	.register_count = 17,
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.link = 16,
	.call_bytes = 8,
	.preserved = 0xf048, /* rbx, rbp, r12 to r15 */
	.address_mask = UINT64_MAX,
	/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
	.kernel_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
};

static const struct machine ARM64 = {
	.elf_machine = EM_AARCH64,
	.register_count = 33,
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.link = 30,
	.preserved = 0x3ff80000, /* x19 to x29 */
	.address_mask = (UINT64_C(1) << 48) - 1,
	.kernel_numbers = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10, 11, 12, 13, 14, 15, 16,
			    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
};

const struct machine *machine_named(const char *architecture)
{
	if (!strcmp(architecture, "x86_64"))
		return &X86_64;
	return !strcmp(architecture, "aarch64") || !strcmp(architecture, "arm64") ? &ARM64 : NULL;
}

uint64_t machine_sample_mask(const struct machine *machine, bool all)
{
	uint64_t mask = 0;
	for (unsigned i = 0; i < machine->register_count; i++)
		if (all || i == machine->pc || i == machine->sp || i == machine->fp ||
		    i == machine->link)
			mask |= register_bit(machine->kernel_numbers[i]);
	return mask;
}

void machine_load_registers(const struct machine *machine, const uint8_t *words, uint64_t mask,
			    struct registers *registers)
{
	uint64_t by_kernel_number[64];
	for (uint64_t left = mask; left; left &= left - 1, words += sizeof(uint64_t))
		by_kernel_number[__builtin_ctzll(left)] = load_u64(words);
	*registers = (struct registers){ 0 };
	for (unsigned i = 0; i < machine->register_count; i++) {
		if (!(mask & register_bit(machine->kernel_numbers[i])))
			continue;
		registers->values[i] = by_kernel_number[machine->kernel_numbers[i]];
		registers->known |= register_bit(i);
	}
}
