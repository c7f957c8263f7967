#include "record/stat/counting.h"

#include <errno.h>
#include <time.h>

#include "base/files.h"

enum {
	CTIME_BYTES = 26,
};

struct error *counting_open_destination(struct counting *counting, const char *path)
{
	struct destination *destination = &counting->destination;
	if (path && !strcmp(path, "-"))
		return destination_open(destination, path, false);
	int fd = STDERR_FILENO;
	if (path) {
		counting->new_file = access(path, F_OK) ? path : NULL;
		TRY(open_result_file(path, MODE_FOR_ALL, &fd));
	}
	destination->owns_fd = path;
	output_init(&destination->output, fd, path ?: "standard error");
	destination_inspect(destination);
	return NULL;
}

struct error *counting_close_destination(struct counting *counting)
{
	if (!counting->started) {
		counting->destination.output.buffer.count = 0;
		if (counting->new_file)
			unlink(counting->new_file);
	}
	return destination_close(&counting->destination);
}

struct error *counting_start(struct counting *counting, const struct sink *sink)
{
	struct output *output = &counting->destination.output;
	TRY(session_start(counting->session, sink));
	counting->started = true;
	if (!counting->destination.owns_fd)
		return NULL;
	/* The command runs by now, so a failure waits for the end. EINVAL is a pipe or a device. */
	if (ftruncate(output->fd, 0) < 0 && errno != EINVAL)
		output->os_error = errno;
	/* Scripts for perf skip these two lines of a file. */
	if (counting->layout.format == INTERVALS_PERF)
		output_printf(output, "# started on %s\n",
			      ctime_r(&(time_t){ time(NULL) }, (char[CTIME_BYTES]){ 0 }));
	return NULL;
}

struct interval_amount counted_amount(const struct description *description,
				      const struct event_total *so_far,
				      const struct event_total *row, uint32_t event)
{
	struct interval_amount amount = interval_amount_of(&row[event]);
	amount.is_signed = event_kind(&description->events.items[event]) == EVENT_KIND_SIGNED;
	if (!amount.count && counter_is_stuck(description, so_far, event))
		amount.coverage = 0;
	return amount;
}
