#include "record/session/cost_trial.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "record/kernel/ring.h"
#include "record/session/attributes.h"

enum {
	ROUNDS = 15, /* of which the median counts */
	STEPS = 16, /* in a round */
	TIMER_NS = 250000,
	RING_BYTES = 512 << 10,
};

static const struct place own_thread = { OWN_TASK, ANY_CPU };

/* Events on this thread. They write to a ring, if the limit on locked memory leaves room. */
struct trial_events {
	struct ring ring;
	VECTOR(int) fds, leaders;
	byte_vector drained;
};

static void trial_events_init(struct trial_events *events)
{
	*events = (struct trial_events){ 0 };
	struct perf_event_attr owner = ring_owner_attributes(RING_BYTES);
	uint64_t pages = RING_BYTES / (uint64_t)getpagesize();
	for (; pages && !ring_init(&events->ring, &owner, own_thread, pages); pages /= 2)
		ring_deinit(&events->ring);
}

static void trial_events_deinit(struct trial_events *events)
{
	vector_for_each(fd, &events->fds)
		close(*fd);
	ring_deinit(&events->ring);
	vector_deinit(&events->fds);
	vector_deinit(&events->leaders);
	vector_deinit(&events->drained);
}

/* Returns the group's descriptor, which is NO_FD until one of its events opens. */
static int add_event(struct trial_events *events, struct perf_event_attr attr, int group_fd)
{
	attr.inherit = attr.inherit_stat = false;
	attr.disabled = group_fd == NO_FD;
	int fd = open_event(&attr, own_thread, group_fd);
	if (fd < 0)
		return group_fd;
	vector_push(&events->fds, fd);
	ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->ring.fd);
	if (group_fd != NO_FD)
		return group_fd;
	vector_push(&events->leaders, fd);
	return fd;
}

/* A software event whose samples hold what those of the plan's first event do. */
static void add_sampler(struct trial_events *events, const struct plan *plan, uint64_t config,
			uint64_t period)
{
	struct perf_event_attr attr = event_attributes(plan, 0, NULL);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = config;
	attr.config1 = attr.config2 = attr.bp_type = attr.freq = attr.precise_ip = 0;
	attr.exclude_user = false;
	attr.sample_period = period;
	add_event(events, attr, NO_FD);
}

static void enable(struct trial_events *events, bool on)
{
	vector_for_each(fd, &events->leaders)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	events->drained.count = 0;
	if (events->ring.control)
		ring_drain(&events->ring, 0, &events->drained);
}

static int compare_ns(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* How much more `measure` gives with the events on than off. */
static uint64_t added_ns(struct trial_events *events, uint64_t (*measure)(void *context),
			 void *context)
{
	uint64_t added[ROUNDS];
	for (size_t round = 0; round < ROUNDS; round++) {
		uint64_t off_ns = measure(context);
		enable(events, true);
		added[round] = subtract_or_zero(measure(context), off_ns);
		enable(events, false);
	}
	qsort(added, ROUNDS, sizeof(*added), compare_ns);
	return added[ROUNDS / 2];
}

/* An interrupt shows as a jump between two readings of the clock. */
static uint64_t longest_jump_ns(void *context)
{
	(void)context;
	uint64_t longest_ns = 0, last_ns = monotonic_ns();
	for (uint64_t end_ns = last_ns + TIMER_NS + TIMER_NS / 4; last_ns < end_ns;) {
		uint64_t now_ns = monotonic_ns();
		longest_ns = MAX(longest_ns, now_ns - last_ns);
		last_ns = now_ns;
	}
	return longest_ns;
}

uint64_t try_interrupt_ns(const struct plan *plan)
{
	CLEANUP(trial_events_deinit) struct trial_events events;
	trial_events_init(&events);
	add_sampler(&events, plan, PERF_COUNT_SW_TASK_CLOCK, TIMER_NS);
	return added_ns(&events, longest_jump_ns, NULL);
}

static uint64_t page_fault_ns(void *context)
{
	(void)context;
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, STEPS * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return 0;
	uint64_t began_ns = monotonic_ns();
	for (size_t i = 0; i < STEPS; i++)
		(void)((volatile char *)memory)[i * page];
	uint64_t spent_ns = monotonic_ns() - began_ns;
	munmap(memory, STEPS * page);
	return spent_ns / STEPS;
}

uint64_t try_hit_ns(const struct plan *plan)
{
	CLEANUP(trial_events_deinit) struct trial_events events;
	trial_events_init(&events);
	add_sampler(&events, plan, PERF_COUNT_SW_PAGE_FAULTS, 1);
	return added_ns(&events, page_fault_ns, NULL);
}

/* Two threads on one CPU wake each other, so each round trip switches this one out and in. */
struct ping_pong {
	sem_t ping, pong;
	atomic_bool is_over;
};

static void *answer_pings(void *context)
{
	struct ping_pong *game = context;
	while (!game->is_over)
		if (!sem_wait(&game->ping))
			sem_post(&game->pong);
	return NULL;
}

/* About half of a switch's cost falls on the task at its other side, which is not counted here. */
static uint64_t round_trip_ns(void *context)
{
	struct ping_pong *game = context;
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < STEPS; i++) {
		sem_post(&game->ping);
		sem_wait(&game->pong);
	}
	return (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / STEPS;
}

/* The counters of a whole CPU run on through a switch, so only their cut costs there. */
static void add_switched_events(struct trial_events *events, const struct plan *plan, int32_t cpu)
{
	int group_fd = NO_FD;
	for (uint32_t i = 0; plan->attach_mode != ATTACH_PER_CPU && i < plan->list.events.count;
	     i++) {
		const struct event_spec *event = &plan->list.events.items[i];
		group_fd = event->leader == i ? NO_FD : group_fd;
		if (!event->unavailable && !event->is_wait && !event->is_of_heap && !event->probe)
			group_fd = add_event(events,
					     event_attributes(plan, i, plan_kind_of_cpu(plan, cpu)),
					     group_fd);
	}
	if (cuts_at_switches(plan))
		add_event(events, switches_attributes(plan), NO_FD);
	if (plan->off_cpu)
		add_event(events, wait_attributes(plan), NO_FD);
	if (plan->off_cpu && plan->waking_id)
		add_event(events, waking_attributes(plan), NO_FD);
}

uint64_t try_switch_ns(const struct plan *plan)
{
	cpu_set_t allowed, only;
	int cpu = sched_getcpu();
	CPU_ZERO(&only);
	CPU_SET((size_t)cpu, &only);
	CLEANUP(trial_events_deinit) struct trial_events events;
	trial_events_init(&events);
	add_switched_events(&events, plan, cpu);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) ||
	    sched_setaffinity(0, sizeof(only), &only))
		return 0;
	struct ping_pong game = { .is_over = false };
	sem_init(&game.ping, 0, 0);
	sem_init(&game.pong, 0, 0);
	uint64_t each_ns = 0;
	pthread_t partner;
	if (!pthread_create(&partner, NULL, answer_pings, &game)) {
		each_ns = added_ns(&events, round_trip_ns, &game);
		game.is_over = true;
		sem_post(&game.ping);
		pthread_join(partner, NULL);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
	return each_ns;
}
