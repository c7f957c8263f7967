/* nested [MS]: main calls outer, and that inner, which takes 200 page faults. Threads then come and
 * go for MS milliseconds, and it prints "finished". */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>

NAMED void inner(void)
{
	take_faults(200);
}

NAMED void outer(void)
{
	inner();
	__asm__ volatile("");
}

static void *work(void *unused)
{
	spin_for_ms(1);
	return unused;
}

int main(int argc, char **argv)
{
	outer();
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	return puts("finished") < 0;
}
