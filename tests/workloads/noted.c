/* Static probes with a semaphore, and functions with arguments: noted TEXT, or noted to be asked.
 */
#include <stdio.h>

#include "workload.h"

__attribute__((used, section(".probes"))) volatile unsigned short asked;
long total = 1L << 40;

#define PROBE(name, arguments, ...)                                                                \
	__asm__ volatile(                                                                          \
		"990: nop\n.pushsection .note.stapsdt, \"?\", %%note\n.balign 4\n"                 \
		".long 8, 992f - 991f, 3\n.asciz \"stapsdt\"\n991: .quad 990b, 0, asked\n"         \
		".asciz \"shop\", \"" #name "\", \"" arguments "\"\n"                              \
		"992: .balign 4\n.popsection" ::__VA_ARGS__)

#ifdef __x86_64__
#define IN_MEMORY "m"
#else
#define IN_MEMORY "r"
#endif

NAMED int weigh(double scale, const char *text, int number, char small, long a, long b, long c,
		short last)
{
	return -number - (scale + small + a + b + c + last > 1e9) - !text;
}

/* Order K takes K % 3 faults. The two places of order__done differ in the size of its argument. */
NAMED void order(int number, const char *text)
{
	volatile short held = (short)-number;
	if (asked)
		PROBE(order__start, "8@%0 -4@%1 -2@%2 -4@%3 8@%4", "r"(text), "r"(-number),
		      IN_MEMORY(held), "n"(-7), IN_MEMORY(total));
	take_faults((size_t)number % 3);
	if (asked && number % 2)
		PROBE(order__done, "-4@%0", "r"(-number));
	else if (asked)
		PROBE(order__done, "-8@%0", "r"((long)-number));
}

int main(int argc, char **argv)
{
	take_faults(1);
	for (int number = 0; argc > 1 && number < 30; number++) {
		order(number, number == 29 ? NULL : argv[1]);
		weigh(0.5, argv[1], number, -1, 2, 3, 4, -5);
	}
	while (argc == 1 && getchar() != EOF) {
		printf("%d\n", asked);
		fflush(stdout);
	}
	return 0;
}
