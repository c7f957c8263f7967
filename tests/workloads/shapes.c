/* Functions of many shapes. Each is called 100 times, and their results are printed. */
#include <stdio.h>

#include "workload.h"

#define SHAPE __attribute__((noipa))

static volatile long sink;

SHAPE long finish(long n)
{
	take_faults(2);
	return n * 7;
}

SHAPE long tail_call(long n)
{
	take_faults(1);
	return finish(n + 1);
}

SHAPE long tail_call_into_libc(long n)
{
	sink = n;
	return sysconf(_SC_PAGESIZE);
}

static long (*volatile chosen)(long) = finish;

SHAPE long tail_call_by_pointer(long n)
{
	take_faults(1);
	return chosen(n);
}

SHAPE long cases(long n)
{
	switch (n % 7) {
	case 0:
		return n + sink;
	case 1:
		return n * sink;
	case 2:
		return n ^ sink;
	case 3:
		return sink - n;
	case 4:
		return n << (sink & 3);
	case 5:
		return n | sink;
	}
	return 0;
}

__attribute__((cold, noipa)) static void complain(void)
{
	sink++;
}

SHAPE long with_cold_part(long n)
{
	if (n % 10)
		return n;
	complain();
	return sink;
}

#ifdef __x86_64__
#define ASSEMBLY(name, code)                                                                       \
	long name(long);                                                                           \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name                      \
		":\n.cfi_startproc\n" code "\n.cfi_endproc\n.size " #name ", . - " #name)

/* In each table, 0xc3 would be a return. */
ASSEMBLY(table_after_return, "and $3, %edi; lea 1f(%rip), %rax; movzbl (%rax,%rdi), %eax; ret\n"
			     "1: .byte 0x50, 0x51, 0xc3, 0x52");
ASSEMBLY(table_in_between, "and $3, %edi; jmp 2f\n1: .byte 0x90, 0xc3, 0xc3, 0xb8\n"
			   "2: lea 1b(%rip), %rax; movzbl (%rax,%rdi), %eax; ret");
ASSEMBLY(table_after_abort, "test %edi, %edi; js 2f; and $3, %edi; lea 1f(%rip), %rax\n"
			    "movzbl (%rax,%rdi), %eax; ret\n"
			    "2: call abort@PLT\n1: .byte 0xc3, 0xc3, 0xc3, 0xc3");
ASSEMBLY(loop_from_start, "shr $1, %rdi; cmp $3, %rdi; ja loop_from_start; mov %rdi, %rax; ret");
/* The opcode of its first instruction is also that of a jump. */
ASSEMBLY(vector_first, "vpbroadcastb %xmm0, %xmm1; nop; vmovq %xmm1, %rax; ret");

SHAPE static long call_vector_first(long n)
{
	if (!__builtin_cpu_supports("avx2"))
		return 0;
	__asm__ volatile("vmovq %0, %%xmm0" ::"r"(n) : "xmm0");
	return vector_first(n);
}
#endif

#define PRINT(function)                                                                            \
	do {                                                                                       \
		unsigned long sum = 0;                                                             \
		for (long n = 0; n < 100; n++)                                                     \
			sum = sum * 31 + (unsigned long)function(n);                               \
		printf(#function " %lu\n", sum);                                                   \
	} while (0)

int main(void)
{
	PRINT(finish);
	PRINT(tail_call);
	PRINT(tail_call_into_libc);
	PRINT(tail_call_by_pointer);
	PRINT(cases);
	PRINT(with_cold_part);
#ifdef __x86_64__
	PRINT(table_after_return);
	PRINT(table_in_between);
	PRINT(table_after_abort);
	PRINT(loop_from_start);
	PRINT(call_vector_first);
#endif
	return 0;
}
