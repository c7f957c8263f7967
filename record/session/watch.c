#include "record/session/watch.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "base/arithmetic.h"
#include "base/clock.h"

enum {
	/* Maps come in bursts, and waking for each would slow the workload. */
	SIDE_BAND_REST_NS = 2 * NS_PER_MS,
};

enum {
	SIGNALS,
	CONTROL,
	TIMER,
	FIRST_RING,
};

struct error *watch_init(struct watch *watch)
{
	*watch = (struct watch){ timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) };
	return watch->timer_fd < 0 ? error_from_errno(errno, "cannot make a timer") : NULL;
}

void watch_deinit(struct watch *watch)
{
	close_indirect(&watch->timer_fd);
	vector_deinit(&watch->polled);
	vector_deinit(&watch->ended);
}

/* A timeout of poll() is relative and has slack, where this is absolute and has none. */
static void set_timer(struct watch *watch, uint64_t time_ns)
{
	time_ns = MAX(time_ns, UINT64_C(1)); /* 0 is a timer that is not set */
	struct itimerspec setting = { .it_value = ns_to_timespec(time_ns) };
	if (time_ns != watch->timer_ns)
		timerfd_settime(watch->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
	watch->timer_ns = time_ns;
}

static void add_descriptor(struct watch *watch, int fd)
{
	vector_push(&watch->polled, (struct pollfd){ fd, POLLIN });
}

bool watch_sleep(struct watch *watch, const struct open_events *open_events, int signal_fd,
		 int control_fd, uint64_t until_ns)
{
	bool resting = monotonic_ns() < watch->side_band_rests_until_ns;
	set_timer(watch, resting ? MIN(until_ns, watch->side_band_rests_until_ns) : until_ns);
	watch->polled.count = watch->ended.count = 0;
	watch->has_records = false;
	add_descriptor(watch, signal_fd);
	add_descriptor(watch, control_fd);
	add_descriptor(watch, watch->timer_fd);
	vector_for_each(channel, &open_events->open_context.channels)
		add_descriptor(watch, resting && (*channel)->carries == LOST_MAPS_AND_TASKS
					      ? NO_FD
					      : (*channel)->ring.fd);
	if (poll(watch->polled.items, watch->polled.count, -1) < 0)
		return false;
	for (size_t i = 0; i < open_events->open_context.channels.count; i++) {
		const struct channel *channel = open_events->open_context.channels.items[i];
		short events = watch->polled.items[FIRST_RING + i].revents;
		watch->has_records |= events != 0;
		if (events & POLLHUP)
			vector_push(&watch->ended, channel);
		if (events && channel->carries == LOST_MAPS_AND_TASKS)
			watch->side_band_rests_until_ns = monotonic_ns() + SIDE_BAND_REST_NS;
	}
	return watch->polled.items[SIGNALS].revents || watch->polled.items[CONTROL].revents;
}
