#include "record/session/extra_clock.h"

#include <math.h>
#include <sys/ioctl.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "record/events/periods.h"
#include "record/events/sources.h"

enum {
	/* It is on while the mean task lives for fewer of the leader's periods. */
	SHORT_LIFE_PERIODS = 7,
	/* The few tasks that start a program or a build are no reason. */
	BIRTHS_MIN = 8,
	MEMORY_PERIODS = 32,
	/* This bounds the cost for each task that is born, however long others run. */
	SAMPLES_PER_LIFE = 12,
	/* A sample takes up to 20 us in a virtual machine. */
	PERIOD_MIN_NS = CLOCK_PERIOD_NS / 7,
	/* Reading the counters of many tasks may take at most one such part of the time. */
	READING_PARTS = 50,
};

/* Its multiples fill the range from 0 to 1 evenly. */
static const double GOLDEN_SECTION = 0.6180339887498949;

bool wants_extra_clock(const struct plan *plan, uint32_t leader)
{
	const struct event_spec *event = &plan->list.events.items[leader];
	/* A clock's samples place only what passes with time. */
	bool is_time =
		is_clock(event) || (event->attr.type == PERF_TYPE_HARDWARE &&
				    (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES);
	return !leader && is_time && !event->period_given && !event->period_lengthened &&
	       plan->purpose == PURPOSE_PROFILE && plan->attach_mode == ATTACH_INHERITED &&
	       plan->group_reads && !plan->markers.events.count &&
	       event_list_group_end(&plan->list, leader) + 2 <= GROUP_EVENTS_MAX;
}

static uint64_t least_period_ns(void)
{
	return MAX(shortest_safe_period_ns(), (uint64_t)PERIOD_MIN_NS);
}

struct perf_event_attr extra_clock_attributes(struct perf_event_attr leader)
{
	leader.type = PERF_TYPE_SOFTWARE;
	leader.config = PERF_COUNT_SW_TASK_CLOCK;
	leader.precise_ip = leader.pinned = leader.exclusive = 0;
	leader.disabled = true;
	leader.sample_period = least_period_ns();
	leader.sample_type |= PERF_SAMPLE_PERIOD;
	return leader;
}

static void tell_each(const struct open_events *events, unsigned long request, uint64_t *argument)
{
	vector_for_each(point, &events->points)
		vector_for_each(group, &point->groups)
			vector_for_each(member, &group->members)
				if (member->role == COUNTER_EXTRA_CLOCK)
					ioctl(member->fd, request, argument);
}

/* False if the counters cannot be read, which the session reports when it ends. */
static bool learn(struct extra_clock *clock, const struct open_events *events, uint64_t births,
		  double memory_ns)
{
	size_t count = events->open_context.plan->list.events.count;
	AUTO_FREE struct event_total *totals = xcalloc(count, sizeof(*totals));
	AUTO_DESTROY(error) *error = open_events_read(events, ANY_CPU, totals);
	if (error)
		return false;
	double used_ns = (double)subtract_or_zero(totals->running_ns, clock->cpu_ns_seen);
	double kept = exp(-used_ns / memory_ns);
	/* What is new is taken to be spread evenly over that time, and has faded as much. */
	double fresh = used_ns > 0 ? memory_ns * (1 - kept) / used_ns : 1;
	clock->cpu_ns = clock->cpu_ns * kept + used_ns * fresh;
	clock->births = clock->births * kept + (double)(births - clock->births_seen) * fresh;
	clock->cpu_ns_seen = totals->running_ns;
	clock->births_seen = births;
	return true;
}

void extra_clock_steer(struct extra_clock *clock, const struct open_events *events, bool has_room,
		       uint64_t now_ns)
{
	const struct plan *plan = events->open_context.plan;
	if (now_ns < clock->next_look_ns || !wants_extra_clock(plan, 0))
		return;
	uint64_t births = 0;
	vector_for_each(channel, &events->open_context.channels)
		births += (*channel)->births;
	if (!clock->is_on && !clock->was_on &&
	    (births == clock->births_seen || births < BIRTHS_MIN))
		return;
	/* The default period of cycles takes about as long as that of a clock. */
	double period_ns = plan->list.samples_sparingly ? SPARING_CLOCK_PERIOD_NS : CLOCK_PERIOD_NS;
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (!learn(clock, events, births, MEMORY_PERIODS * period_ns))
		return;
	double life_ns = clock->cpu_ns / clock->births;
	bool on = has_room && life_ns < SHORT_LIFE_PERIODS * period_ns;
	/* A task that was being born may have missed the first telling. */
	if (on != clock->is_on || on != clock->was_on)
		tell_each(events, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
	clock->was_on = clock->is_on;
	clock->is_on = on;
	/*
	 * Tasks that are born from now on get this period. It varies, so that like tasks are not
	 * sampled at the same points. A thread that was attached to would get it too, while its
	 * samples went on stating the old one.
	 */
	if (on && plan->target->kind == TARGET_COMMAND) {
		double step = fmod((double)++clock->looks * GOLDEN_SECTION, 1);
		double least_ns =
			fmax(life_ns / SAMPLES_PER_LIFE / M_SQRT2, (double)least_period_ns());
		tell_each(events, PERF_EVENT_IOC_PERIOD,
			  &(uint64_t){ (uint64_t)(least_ns * exp2(step)) });
	}
	clock->next_look_ns =
		now_ns + READING_PARTS * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}
