/* Requests of 1 ms, of which one in 200 is slow: spikes MODE REQUESTS MILLISECONDS. */
#include <string.h>

#include "../../include/leadsamp_region.h"
#include "workload.h"

NAMED void serve(void)
{
	spin_for_ms(1);
}

NAMED void rebuild_index(uint64_t ms)
{
	spin_for_ms(ms);
}

NAMED void flush_log(uint64_t ms)
{
	usleep((useconds_t)(ms * 1000));
	spin(1);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	for (long request = 0; request < atol(argv[2]); request++) {
		LEADSAMP_BEGIN("request");
		serve();
		if (request % 200 == 100 || !strcmp(argv[1], "always"))
			(strcmp(argv[1], "work") ? flush_log
						 : rebuild_index)(strtoul(argv[3], NULL, 10));
		LEADSAMP_END("request");
	}
	return 0;
}
