/* summed FILE: prints the number of rows of leadsamp_report() by source line, or exits with 1. */
#include <inttypes.h>
#include <leadsamp.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct leadsamp_options options = { sizeof(options),
					    .sort = (const char *[]){ "symbol", "srcline", NULL } };
	struct ArrowArrayStream stream;
	if (leadsamp_report(argv[argc - 1], &options, &stream, NULL))
		return 1;
	struct ArrowArray batch;
	int failed = stream.get_next(&stream, &batch);
	if (!failed) {
		printf("%" PRId64 "\n", batch.length);
		batch.release(&batch);
	}
	stream.release(&stream);
	return failed != 0;
}
