/* Takes its page faults under 1,200 small frames. */
#include "workload.h"

NAMED void touch(void)
{
	take_faults(400);
}

NAMED void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		touch();
	__asm__ volatile(""); /* no tail call */
}

int main(void)
{
	descend(1200);
	return 0;
}
