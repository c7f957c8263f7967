/* A loop of a known number of instructions. */
#pragma once

#include "workload.h"

/* Two instructions a turn, whatever the compiler. */
INLINED void retire(uint64_t instructions)
{
	uint64_t turns = instructions / 2;
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__riscv)
	__asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(turns));
#else
#error "there is no counted loop for this architecture"
#endif
}
