#include "record/events/periods.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/units.h"
#include "record/events/sources.h"
#include "record/events/user_probe.h"

#include <inttypes.h>

enum {
	/*
	 * Any fixed count of faults or calls is that of some loop, so the kernel varies the period
	 * to give this many samples a second. It starts at 1, and stays there for a rare event.
	 */
	SOFTWARE_HZ = 3000,
	SPARING_SOFTWARE_HZ = 1000,
	/* What a busy CPU gives while each is sampled. */
	FAULTS_PER_S = 500000,
	OTHER_HITS_PER_S = 20000,
	INTERRUPTS_PER_S_MAX = 100000,
	/*
	 * In ten-thousandths. Of the factors up to 1.12, it spreads the samples of the periods
	 * below most evenly over loops of a round number of counts, or of a power of two.
	 */
	HARDWARE_STRETCH = 10953,
	SPARING_HARDWARE_STRETCH = 28369, /* the same among those from 2.8 to 3.4 */
	/* The limit falls by itself whenever the kernel finds its interrupts slow. */
	LIMIT_HEADROOM = 4,
	/* A maker's period is meant to give no more. */
	VENDOR_HZ_MAX = 10000,
	WORDS_MAX = 12, /* with the NULL after them */
};

/* How fast a kind of event can count on one CPU, and a period that makes that 4 kHz at most. */
struct pace {
	const char *words[WORDS_MAX]; /* one of them is in its name */
	uint64_t most_per_s, period;
};

static const struct pace clock_pace = { { NULL }, NS_PER_S, CLOCK_PERIOD_NS };

/*
 * For a core at 5 GHz; the first match holds. `cache-misses` means refills of the first level on
 * Arm and misses of the second on Zen, so it is far more frequent there than on Intel.
 */
static const struct pace paces[] = {
	{ { "slot", "topdown" }, 40000000000, 10000000 },
	{ { "cyc", "clk", "stall", "pending", "active" }, 5000000000, 2000000 },
	{ { "branch-miss", "branch-load-miss", "misp", "mis_pred" }, 250000000, 62500 },
	{ { "miss", "refill", "walk", "replacement", "llc", "cache-references", "l2_", "l2d_",
	    "l3_", "l3d_" },
	  500000000,
	  125000 },
	{ { "branch", "br_" }, 5000000000, 1250000 },
	/* Instructions, micro-operations, loads, and codes that could be any of them. */
	{ { NULL }, 20000000000, 5000000 },
};

static const struct pace *pace_by_words(const char *name)
{
	const struct pace *pace = paces;
	for (; *pace->words; pace++)
		for (const char *const *word = pace->words; *word; word++)
			if (strcasestr(name, *word))
				return pace;
	return pace;
}

static const struct pace *pace_of(const char *spelling)
{
	/* What the user calls it says nothing of what it counts. */
	const char *end = strstr(spelling, "name=") ?: spelling + strlen(spelling);
	AUTO_FREE char *name = xstrndup(spelling, (size_t)(end - spelling));
	return pace_by_words(name);
}

static const struct pace *pace_of_event(const struct event_spec *event)
{
	if (is_clock(event))
		return &clock_pace;
	/* A generic event has many spellings, but one name. */
	if (!strstr(event->spelling, "name="))
		return pace_by_words(event->name);
	return event->from_metric_set ? pace_by_words(event->spelling) : pace_of(event->spelling);
}

static uint64_t sample_rate_limit(void)
{
	AUTO_FREE char *text = read_text_file("/proc/sys/kernel/perf_event_max_sample_rate");
	return (text ? strtoull(text, NULL, 10) : 0) ?: NS_PER_S;
}

/* A prime period visits every step of a short loop. */
static uint64_t next_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0) {
			number++;
			divisor = 1;
		}
	return number;
}

static uint64_t period_under(const struct pace *pace, uint64_t limit_hz)
{
	/* By doubling, so that runs still compare after the limit has slipped a little. */
	uint64_t period = pace->period;
	while (pace->most_per_s * LIMIT_HEADROOM / period > limit_hz)
		period *= 2;
	/* A period near a round number sees the same few points of a longer loop for seconds. */
	return next_prime(pace == &clock_pace ? period : period * HARDWARE_STRETCH / 10000);
}

static uint64_t sparing_period(const struct pace *pace)
{
	return pace == &clock_pace ? SPARING_CLOCK_PERIOD_NS
				   : next_prime(pace->period * SPARING_HARDWARE_STRETCH / 10000);
}

uint64_t safe_period(const char *spelling, bool clock)
{
	return period_under(clock ? &clock_pace : pace_of(spelling), sample_rate_limit());
}

uint64_t shortest_safe_period_ns(void)
{
	return (uint64_t)NS_PER_S * LIMIT_HEADROOM / sample_rate_limit();
}

static bool counts_faults(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

uint64_t dense_sample_hz(const struct event_spec *event)
{
	const struct perf_event_attr *attr = &event->attr;
	if (!event->samples || event->unavailable || !attr->sample_period ||
	    (!event->period_given && (attr->freq || attr->sample_period > 1)))
		return 0;
	if (attr->freq)
		return attr->sample_freq;
	if (!event->hardware && !is_clock(event))
		return (counts_faults(attr) ? FAULTS_PER_S : OTHER_HITS_PER_S) /
		       attr->sample_period;
	return MIN(pace_of_event(event)->most_per_s / attr->sample_period,
		   (uint64_t)INTERRUPTS_PER_S_MAX);
}

static void set_default_period(struct event_spec *event, bool leads, bool sparing)
{
	/* Each hit has fields of its own, which no other hit can stand for. */
	if ((event->format && leads) || (event->probe && event->probe->field_count)) {
		event->attr.sample_period = 1;
		return;
	}
	if (!event->hardware && !is_clock(event)) {
		event->attr.freq = true;
		uint64_t hertz = sparing ? SPARING_SOFTWARE_HZ : SOFTWARE_HZ;
		event->attr.sample_freq = MIN(hertz, sample_rate_limit() / LIMIT_HEADROOM ?: 1);
		return;
	}
	uint64_t advised = event->vendor_period;
	const struct pace vendor_pace = { { NULL }, advised * VENDOR_HZ_MAX, advised };
	const struct pace *pace = advised ? &vendor_pace : pace_of_event(event);
	uint64_t period = period_under(pace, sample_rate_limit());
	uint64_t least = sparing ? sparing_period(pace) : 0;
	event->attr.sample_period = MAX(period, least);
	event->period_lengthened = period >= 2 * pace->period && period > least;
}

struct error *parse_period(const char *text, struct event_spec *event)
{
	uint64_t period;
	AUTO_DESTROY(error) *not_a_count = parse_count(text, &period);
	if (not_a_count) {
		AUTO_DESTROY(error) *not_a_duration = parse_duration(text, 1, &period);
		if (not_a_duration)
			return TAKE(not_a_count);
		if (!is_clock(event))
			return error_usage(
				"'%s' is a duration, but %s is not a clock; give a count", text,
				event->name);
	}
	if (!period)
		return error_usage("a period must be above 0");
	event->period_given = true;
	event->attr.freq = false;
	event->attr.sample_period = period;
	return NULL;
}

struct error *parse_frequency(const char *text, struct event_spec *event)
{
	AUTO_FREE char *number = trimmed_copy(text, strlen(text));
	char *unit = strcasestr(number, "hz");
	if (unit && unit != number && !unit[2])
		*unit = '\0';
	uint64_t limit = sample_rate_limit(), hertz = limit;
	if (strcasecmp(number, "max") != 0)
		TRY(parse_count(number, &hertz));
	if (!hertz)
		return error_usage("a frequency must be above 0");
	if (hertz > limit)
		return error_usage("%" PRIu64
				   " Hz is above kernel.perf_event_max_sample_rate, which is "
				   "%" PRIu64 "; ask for less, or raise it with sysctl",
				   hertz, limit);
	event->period_given = true;
	/* The kernel does the same for a clock, but would not say what period it chose. */
	event->attr.freq = !is_clock(event);
	event->attr.sample_period = is_clock(event) ? NS_PER_S / hertz : hertz;
	return NULL;
}

/* As in perf, the next event samples for `slots`. Here it also becomes the leader. */
static void relieve_slots(struct event_list *list, uint32_t index)
{
	struct event_spec *events = list->events.items, event = events[index];
	uint32_t end = event_list_group_end(list, event.leader), other = index;
	if (!is_slots(event.spelling) && !is_share_of_slots(event.spelling))
		return;
	if (event.leader != index) {
		events[index].samples &= !is_slots(event.spelling);
		return;
	}
	while (other < end &&
	       (is_slots(events[other].spelling) || is_share_of_slots(events[other].spelling)))
		other++;
	if (other == end)
		return;
	events[index] = events[other];
	events[index].samples = true;
	events[other] = event;
	events[other].samples = false;
}

/* Other software events overflow once for each hit, which the kernel never throttles. */
static bool may_be_stopped(const struct event_spec *event)
{
	if (event->hardware)
		return true;
	if (!event->samples)
		return false;
	return is_clock(event) ? event->attr.sample_period < shortest_safe_period_ns()
			       : starts_with(event->name, "sched:sched_stat_");
}

/*
 * After a burst, the kernel's frequency mode guesses a far too long period. Only the tick corrects
 * that, and only for the head of a group, so a member's period would stay and keep step with loops.
 * Faults can take the head's place from a clock. Any other member samples through a copy outside
 * the group. Neither is safe where the group may be throttled or multiplexed: the tick ends only a
 * head's throttle, and a copy would count on while the group stood still.
 */
void mark_tick_needs(struct event_list *list, uint32_t leader)
{
	struct event_spec *first = list->events.items + leader;
	struct event_spec *end = list->events.items + event_list_group_end(list, leader);
	bool always_runs = true;
	for (const struct event_spec *event = first; event < end; event++)
		always_runs &= !may_be_stopped(event);
	for (struct event_spec *event = first + 1; event < end; event++) {
		/* A copy of a watchpoint would take one of the CPU's few registers. */
		event->needs_tick = always_runs && event->samples && event->attr.freq &&
				    event->attr.type != PERF_TYPE_BREAKPOINT;
		event->may_head =
			event->needs_tick && is_clock(first) && counts_faults(&event->attr);
	}
}

struct error *event_list_set_periods(struct event_list *list, const char *count,
				     const char *frequency)
{
	if (count && frequency)
		return error_usage("-c and -F both set the period; give one of them");
	for (uint32_t index = 0; index < list->events.count; index++) {
		struct event_spec *event = &list->events.items[index];
		relieve_slots(list, index);
		if (!event->samples || event->attr.sample_period)
			continue;
		set_default_period(event, event->leader == index, list->samples_sparingly);
		if (event->leader == index && count)
			TRY(error_prefix(parse_period(count, event), "-c: "));
		if (event->leader == index && frequency)
			TRY(error_prefix(parse_frequency(frequency, event), "-F: "));
	}
	return NULL;
}
