/*
 * A program or a library whose function HOT takes FAULTS page faults, from two instructions.
 * As a program it first runs the shell command that it is given, if any.
 */
#include "workload.h"

#ifndef LINGER_MS
#define LINGER_MS 0
#endif
#ifndef HOT
#define HOT hot
#endif

enum {
	FAULTS = 2000
};

void enter(void);

/* Of no size, and at the same address as the code after it. */
__asm__(".text\n.globl marker\n.type marker, %function\nmarker:");

NAMED void HOT(void)
{
	take_faults(FAULTS / 2);
	take_faults(FAULTS / 2);
}

void enter(void)
{
	HOT();
	/* Long enough for a recorder on a busy machine to open the file. */
	usleep(LINGER_MS * 1000);
}

int main(int count, char **arguments)
{
	/* NOLINTNEXTLINE(cert-env33-c): the test supplies the command */
	if (count > 1 && system(arguments[1]))
		return 1;
	enter();
	return 0;
}
