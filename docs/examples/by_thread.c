/*
 * Prints the first event's count in each thread of a recording.
 *
 *     cc by_thread.c $(pkg-config --cflags --libs leadsamp) -o by_thread
 *     ./by_thread leadsamp.data
 */
#include <inttypes.h>
#include <leadsamp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	TID_LIMIT = 1 << 22, /* the kernel's */
};

static uint64_t by_tid[TID_LIMIT];

static int fail(char *message)
{
	fprintf(stderr, "%s\n", message ? message : "out of memory");
	free(message);
	return 1;
}

static void print_sums(const struct leadsamp_recording *recording, uint64_t taskless)
{
	for (int tid = 0; tid < TID_LIMIT; tid++)
		if (by_tid[tid])
			printf("%d\t%" PRIu64 "\n", tid, by_tid[tid]);
	printf("no task\t%" PRIu64 "\n", taskless);
	printf("total\t%" PRIu64 "\n", leadsamp_get_event(recording, 0)->total);

	const struct leadsamp_finding *finding;
	for (size_t i = 0; (finding = leadsamp_get_finding(recording, i)); i++)
		fprintf(stderr, "finding: %s\n", finding->code);
}

int main(int argc, char **argv)
{
	char *error;
	struct leadsamp_recording *recording =
		leadsamp_open(argc > 1 ? argv[1] : "leadsamp.data", 0, &error);
	if (!recording)
		return fail(error);

	const struct leadsamp_readout *readout;
	uint64_t taskless = 0;
	int more;
	while ((more = leadsamp_next(recording, &readout, &error)) > 0) {
		if (readout->tid >= 0 && readout->tid < TID_LIMIT)
			by_tid[readout->tid] += readout->counts[0];
		else
			taskless += readout->counts[0];
	}
	if (!more)
		print_sums(recording, taskless);
	leadsamp_close(recording);
	return more ? fail(error) : 0;
}
