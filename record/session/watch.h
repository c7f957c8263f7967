/* Sleeps until a ring needs draining, a signal comes or a time is reached. */
#pragma once

#include <poll.h>

#include "record/session/open_events.h"

struct watch {
	int timer_fd;
	uint64_t timer_ns; /* what it is set to */
	uint64_t side_band_rests_until_ns;
	VECTOR(struct pollfd) polled;
	bool has_records; /* some ring ended the last sleep */
	/* The rings of threads that ended in the last sleep. */
	VECTOR(const struct channel *) ended;
};

struct error *watch_init(struct watch *watch) MUST_USE;
void watch_deinit(struct watch *watch);

/* True if one of the two descriptors is readable. */
bool watch_sleep(struct watch *watch, const struct open_events *open_events, int signal_fd,
		 int control_fd, uint64_t until_ns);
