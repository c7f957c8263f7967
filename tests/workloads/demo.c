/* For `make demo`: two threads, which compute, take page faults and sleep. */
#include "workload.h"

#include <pthread.h>

NAMED void compute(void)
{
	spin_for_ms(300);
}

NAMED void touch_memory(void)
{
	take_faults(50000);
}

NAMED void *nap_often(void *unused)
{
	for (int nap = 0; nap < 500; nap++) {
		spin(500000);
		usleep(100);
	}
	return unused;
}

int main(void)
{
	pthread_t napper;
	if (pthread_create(&napper, NULL, nap_often, NULL))
		return 1;
	compute();
	touch_memory();
	return pthread_join(napper, NULL);
}
