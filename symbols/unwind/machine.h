/* The registers of the machines whose stacks can be unwound. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	REGISTERS_MAX = 33
};

/* Registers go by their DWARF numbers, unless the kernel's are meant. */
struct machine {
	uint16_t elf_machine;
	uint8_t register_count;
	uint8_t pc, sp, fp;
	uint8_t link; /* the column of the return address */
	uint8_t call_bytes; /* what a call pushes */
	uint64_t preserved; /* a bit for each register that a call leaves as it was */
	uint64_t address_mask; /* a return address may carry a signature in its other bits */
	uint8_t kernel_numbers[REGISTERS_MAX];
};

struct registers {
	uint64_t values[REGISTERS_MAX];
	uint64_t known; /* a bit for each */
};

static inline uint64_t register_bit(unsigned number)
{
	return UINT64_C(1) << number;
}

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
	return number < REGISTERS_MAX && (registers->known & register_bit((unsigned)number));
}

/* By the name that uname gives; NULL for any other. */
const struct machine *machine_named(const char *architecture);

/* As sample_regs_user: all that a rule may use, or only those that link frames. */
uint64_t machine_sample_mask(const struct machine *machine, bool all);
/* `words` has a value for each bit of the kernel's `mask`. */
void machine_load_registers(const struct machine *machine, const uint8_t *words, uint64_t mask,
			    struct registers *registers);
