/* Ten stages of 100 items. `stages N` slows stage N, from 0, in a function that no other calls. */
#include "workload.h"

enum {
	STAGES = 10,
	ITEMS = 100,
	ITEM_NS = 100000,
	SLOWDOWN_NS = 300000,
};

/* In CPU time, which a busy machine does not stretch. */
INLINED void spin_for_ns(uint64_t ns)
{
	for (uint64_t end = thread_cpu_ns() + ns; thread_cpu_ns() < end;)
		spin(20000);
}

NAMED void rehash(void)
{
	spin_for_ns(SLOWDOWN_NS);
}

NAMED void handle_item(void)
{
	spin_for_ns(ITEM_NS);
	/* A tracepoint can count this call. */
	getppid();
}

int main(int argc, char **argv)
{
	int slow_stage = argc > 1 ? (int)strtol(argv[1], NULL, 10) : -1;
	for (int item = 0; item < STAGES * ITEMS; item++) {
		if (item / ITEMS == slow_stage)
			rehash();
		handle_item();
	}
	return 0;
}
