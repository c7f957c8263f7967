#include "ledger/account/ledger.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "ledger/account/streams.h"

enum {
	/* A slow timer's period is the median of so many deltas, which a few stalls do not move. */
	RECENT_PERIODS = 15,
	/* A leader's throttle ends at the next tick; any longer, and the task was not running. */
	THROTTLE_MAX_NS = 10 * NS_PER_MS,
	/*
	 * Code runs faster while it is not sampled, so a throttle hides more of the counts than of
	 * the time. Up to this share of the time, the two differ by a few points at most.
	 */
	MEASURABLE_THROTTLE_PERCENT = 3,
};

/* The readouts of one sampling event. */
struct ledger_series {
	const struct event *event;
	uint32_t width;
	uint64_t *sums; /* of all its readouts */
	uint64_t open_ends; /* streams that had samples, and whose last values never came */
	uint64_t throttled_ns, paused_ns; /* at most: by itself, and with its group for a member */
	bool is_member; /* it does not head the kernel's group, though it may be a leader */
	bool ends_throttled;
	uint64_t recent[RECENT_PERIODS], recent_count, median; /* of a clock's deltas */
};

struct ledger {
	readout_sink *sink;
	void *context;
	VECTOR(struct ledger_series) series; /* by event */
	struct ledger *trunk; /* whose streams and losses it uses: itself, unless it is a branch */
	struct streams streams;
	u64_vector losses; /* by ring */
	bool samples_were_lost;
	uint64_t forgotten_tasks;
	struct carry *holder; /* at a marker: it takes what would be a tail */
	uint64_t leaving_ns; /* when the streams that are being left open ended */
};

struct ledger *ledger_create(const struct description *description, readout_sink *sink,
			     void *context)
{
	AUTO_DESTROY(ledger) *ledger = xcalloc(1, sizeof(*ledger));
	ledger->trunk = ledger;
	ledger->sink = sink;
	ledger->context = context;
	vector_resize(&ledger->series, description->events.count);
	for (uint32_t event = 0; event < description->events.count; event++) {
		struct ledger_series *series = &ledger->series.items[event];
		series->event = &description->events.items[event];
		series->width = readout_width(description, event);
		series->is_member = !event_leads(description, event);
		series->sums = xcalloc(series->width, sizeof(*series->sums));
	}
	return TAKE(ledger);
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	vector_for_each(series, &ledger->series)
		free(series->sums);
	vector_deinit(&ledger->series);
	streams_deinit(&ledger->streams);
	vector_deinit(&ledger->losses);
	free(ledger);
}

/* By counting, which has no branch to mispredict: a busy machine asks for this very often. */
static uint64_t median_of(const uint64_t periods[RECENT_PERIODS])
{
	uint64_t median = 0;
	for (size_t i = 0; i < RECENT_PERIODS; i++) {
		size_t smaller = 0;
		for (size_t other = 0; other < RECENT_PERIODS; other++)
			smaller += periods[other] < periods[i];
		uint64_t candidate = smaller <= RECENT_PERIODS / 2 ? periods[i] : 0;
		median = MAX(median, candidate);
	}
	return median;
}

static void note_clock_delta(struct ledger_series *series, uint64_t delta_ns)
{
	series->recent[series->recent_count++ % RECENT_PERIODS] = delta_ns;
	if (series->recent_count % RECENT_PERIODS == 0)
		series->median = 0;
}

/* What a sample of this stream should weigh; 0 if that is not known. */
static uint64_t asked_period(const struct ledger_series *series, const struct stream *stream)
{
	uint64_t period =
		stream && stream->period ? stream->period : event_fixed_period(series->event);
	if (period && series->event->flags & EVENT_CLOCK)
		period = MAX(period, (uint64_t)TIMER_PERIOD_MIN_NS);
	return period;
}

/* Why a clock misses ticks. One that keeps to one mode drops those that land in the other. */
static enum gap_cause cause_of_missed_ticks(const struct ledger_series *series)
{
	if (series->event->flags & EVENT_USER_ONLY)
		return GAP_KERNEL;
	return series->event->flags & EVENT_KERNEL_ONLY ? GAP_USER : GAP_STALLED;
}

static bool keeps_to_one_mode(const struct ledger_series *series)
{
	return cause_of_missed_ticks(series) != GAP_STALLED;
}

/* The same as asked_period(), unless the timer is slow throughout. */
static uint64_t achieved_period(struct ledger_series *series, const struct stream *stream)
{
	uint64_t asked = asked_period(series, stream);
	/* A program that lives in system calls makes most user-only deltas long, timer or no. */
	if (!asked || series->recent_count < RECENT_PERIODS || keeps_to_one_mode(series))
		return asked;
	if (!series->median)
		series->median = median_of(series->recent);
	return MAX(asked, series->median);
}

static void emit(struct ledger *ledger, struct readout readout)
{
	struct ledger_series *series = &ledger->series.items[readout.event];
	if (ledger->holder && readout.kind == READOUT_TAIL) {
		carry_hold(ledger->holder, readout.origin.region, readout.counts, series->width);
		return;
	}
	uint64_t any = 0;
	for (uint32_t i = 0; i < series->width; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the caller's width */
		uint64_t count = readout.counts[i];
		series->sums[i] += count;
		any |= count;
	}
	if (any || readout.kind == READOUT_SAMPLE || series->event->flags & EVENT_WAITS)
		ledger->sink(ledger->context, &readout);
}

void ledger_add(struct ledger *ledger, struct readout readout)
{
	emit(ledger, readout);
}

static void emit_gap(struct ledger *ledger, struct readout readout, enum gap_cause cause)
{
	readout.kind = READOUT_GAP;
	readout.cause = cause;
	emit(ledger, readout);
}

/* `kept` of a clock's delta stays what it is, with that share of every member; the rest is gap. */
static void emit_split(struct ledger *ledger, struct readout readout, uint64_t kept)
{
	const struct ledger_series *series = &ledger->series.items[readout.event];
	uint64_t share[GROUP_EVENTS_MAX], rest[GROUP_EVENTS_MAX];
	share[0] = rest[0] = 0;
	for (uint32_t i = 0; i < series->width; i++) {
		share[i] = proportion(readout.counts[i], kept, readout.counts[0]);
		rest[i] = readout.counts[i] - share[i];
	}
	readout.counts = rest;
	emit_gap(ledger, readout, cause_of_missed_ticks(series));
	readout.counts = share;
	emit(ledger, readout);
}

/* A clock runs on through a pause of its group, while its timer and the members stand still. */
static void emit_paused_clock(struct ledger *ledger, struct readout readout, uint64_t period)
{
	uint64_t kept[GROUP_EVENTS_MAX], paused[GROUP_EVENTS_MAX] = { readout.counts[0] - period };
	memcpy(kept, readout.counts, ledger->series.items[readout.event].width * sizeof(*kept));
	kept[0] = period;
	readout.counts = paused;
	emit_gap(ledger, readout, GAP_THROTTLED);
	readout.counts = kept;
	emit(ledger, readout);
}

/* Half a period of slack for jitter and skid: beyond it, an overflow went by without a sample. */
static bool spans_an_overflow(uint64_t delta, uint64_t period)
{
	return !period || delta - delta / 3 > period;
}

static uint64_t losses_of(const struct ledger *ledger, uint32_t ring)
{
	const u64_vector *losses = &ledger->trunk->losses;
	return ring < losses->count ? losses->items[ring] : 0;
}

static struct readout readout_of(const struct reading *reading, const struct stream *stream,
				 enum readout_kind kind, const uint64_t *counts)
{
	return (struct readout){
		.kind = kind,
		.event = stream->event,
		.time_ns = reading->time_ns,
		.origin = { stream->number, reading->pid, reading->tid, reading->cpu,
			    .region = reading->region },
		.counts = counts,
	};
}

static bool is_stopped_alone(const struct stream *stream)
{
	return stream->throttled_since_ns && !stream->paused;
}

static void end_throttle(struct ledger_series *series, const struct stream *stream,
			 uint64_t time_ns)
{
	if (!stream->throttled_since_ns)
		return;
	uint64_t span_ns = subtract_or_zero(time_ns, stream->throttled_since_ns);
	/* On Linux 6.12 the tick passes members over: one waits until its task is scheduled again.
	 */
	if (!series->is_member)
		span_ns = MIN(span_ns, (uint64_t)THROTTLE_MAX_NS);
	*(stream->paused ? &series->paused_ns : &series->throttled_ns) += span_ns;
}

/* Of a clock's delta, the part under an extra clock should be no more than that one's period. */
static uint64_t expect_of_delta(struct stream *stream, const struct reading *reading,
				uint64_t delta_ns, uint64_t period)
{
	uint64_t extra_ns = subtract_or_zero(reading->extra_ns, stream->extra_ns);
	stream->extra_ns += extra_ns;
	stream->extra_period_ns = reading->extra_period_ns ?: stream->extra_period_ns;
	if (!extra_ns || !stream->extra_period_ns)
		return period;
	return MIN(period, subtract_or_zero(delta_ns, extra_ns) + stream->extra_period_ns);
}

static void advance(struct ledger *ledger, struct stream *stream, const struct reading *reading,
		    enum readout_kind kind)
{
	struct ledger_series *series = &ledger->series.items[stream->event];
	const uint64_t *values = reading->values + (stream->event - reading->event);
	uint64_t deltas[GROUP_EVENTS_MAX];
	deltas[0] = 0;
	for (uint32_t i = 0; i < series->width; i++) {
		/* An NMI can put a later reading first in the ring. */
		deltas[i] = subtract_or_zero(values[i], stream->values[i]);
		stream->values[i] += deltas[i];
	}
	struct readout readout = readout_of(reading, stream, kind, deltas);
	bool after_loss = stream->losses_seen != losses_of(ledger, reading->ring);
	/* The sample that trips a throttle follows its THROTTLE record, and is sound. */
	bool throttled =
		stream->was_throttled || (kind == READOUT_TAIL && is_stopped_alone(stream));
	stream->losses_seen = losses_of(ledger, reading->ring);
	bool paused = stream->was_paused || stream->paused;
	stream->was_throttled = stream->was_paused = false;

	bool clock = series->event->flags & EVENT_CLOCK;
	uint64_t period = asked_period(series, stream);
	if (clock && !paused && spans_an_overflow(deltas[0], period))
		period = achieved_period(series, stream);
	/* One dropped tick gives twice the period. That of an extra clock is too short to matter.
	 */
	bool stalled = deltas[0] / 2 > period;
	if (clock)
		period = expect_of_delta(stream, reading, deltas[0], period);
	bool too_long = spans_an_overflow(deltas[0], period);
	bool ticks_missed = keeps_to_one_mode(series) ? too_long : stalled;
	uint64_t elapsed = deltas[0];
	if (stream->carry) {
		carry_take(stream->carry, reading->region, deltas, series->width);
		period = elapsed ? proportion(deltas[0], MIN(period, elapsed), elapsed) : 0;
	}
	if (throttled) {
		emit_gap(ledger, readout, GAP_THROTTLED);
	} else if (after_loss && too_long) {
		ledger->samples_were_lost = true;
		emit_gap(ledger, readout, GAP_LOST);
	} else if (clock && period && paused && too_long) {
		emit_paused_clock(ledger, readout, period);
	} else if (clock && period && ticks_missed) {
		emit_split(ledger, readout, period);
	} else {
		emit(ledger, readout);
	}
	if (clock && kind == READOUT_SAMPLE && !throttled && !paused && !after_loss &&
	    ledger->trunk == ledger)
		note_clock_delta(series, elapsed);
}

static struct stream *stream_of(struct ledger *ledger, const struct reading *reading,
				uint32_t event)
{
	return streams_get(&ledger->trunk->streams, reading, event,
			   ledger->series.items[event].width);
}

/* Branches judge by the trunk's recent periods alone, so their number makes no difference. */
void ledger_branch(struct ledger *branch, struct ledger *trunk)
{
	branch->trunk = trunk;
	for (size_t event = 0; event < trunk->series.count; event++) {
		uint64_t *sums = branch->series.items[event].sums;
		branch->series.items[event] = trunk->series.items[event];
		branch->series.items[event].sums = sums;
	}
}

bool ledger_has_streams(const struct ledger *branch, const struct reading *reading,
			bool is_switch_read)
{
	const struct ledger_series *series = &branch->series.items[reading->event];
	for (uint32_t i = 0; i < (is_switch_read ? series->width : 1); i++)
		if (series[i].event->flags & EVENT_SAMPLES &&
		    !streams_find(&branch->trunk->streams, reading, reading->event + i))
			return false;
	return true;
}

void ledger_merge(struct ledger *trunk, struct ledger *branch)
{
	trunk->samples_were_lost |= branch->samples_were_lost;
	for (size_t event = 0; event < trunk->series.count; event++)
		for (uint32_t i = 0; i < trunk->series.items[event].width; i++) {
			trunk->series.items[event].sums[i] += branch->series.items[event].sums[i];
			branch->series.items[event].sums[i] = 0;
		}
}

void ledger_sample(struct ledger *ledger, const struct reading *reading)
{
	struct stream *stream = stream_of(ledger, reading, reading->event);
	if (!reading->period_is_next || !stream->period)
		stream->period = reading->period;
	advance(ledger, stream, reading, READOUT_SAMPLE);
	stream->period = reading->period;
}

void ledger_weighted_sample(struct ledger *ledger, const struct reading *reading)
{
	struct stream *stream = stream_of(ledger, reading, reading->event);
	uint64_t counts[GROUP_EVENTS_MAX];
	memset(counts, 0, ledger->series.items[reading->event].width * sizeof(*counts));
	/* The kernel starts at a period of 1. Any more could add up to over the total. */
	counts[0] = reading->period_is_next ? stream->period ?: 1 : reading->period;
	stream->period = reading->period;
	emit(ledger, readout_of(reading, stream, READOUT_SAMPLE, counts));
}

void ledger_leave_region(struct ledger *ledger, const struct reading *reading)
{
	for (uint32_t column = 0; column < ledger->series.items[reading->event].width; column++) {
		const struct ledger_series *series = &ledger->series.items[reading->event + column];
		if (!(series->event->flags & EVENT_SAMPLES))
			continue;
		struct stream *stream = stream_of(ledger, reading, reading->event + column);
		uint64_t deltas[GROUP_EVENTS_MAX];
		deltas[0] = 0;
		for (uint32_t i = 0; i < series->width; i++)
			deltas[i] =
				subtract_or_zero(reading->values[column + i], stream->values[i]);
		stream->carry = stream->carry ?: xcalloc(1, sizeof(*stream->carry));
		/* No later sample stands for a stretch in which one was lost or skipped. */
		uint64_t period = asked_period(series, stream);
		if (stream->was_throttled || is_stopped_alone(stream) ||
		    (period && spans_an_overflow(deltas[0], period))) {
			ledger->holder = stream->carry;
			advance(ledger, stream, reading, READOUT_TAIL);
			ledger->holder = NULL;
		} else {
			carry_set_aside(stream->carry, reading->region, deltas, series->width);
		}
	}
}

static void write_carried(struct ledger *ledger, const struct stream *stream,
			  struct reading reading)
{
	map_for_each(held, &stream->carry->by_region) {
		reading.region = (uint32_t)held->first;
		emit(ledger, readout_of(&reading, stream, READOUT_TAIL,
					stream->carry->held.items + held->value));
	}
}

static void write_tails(struct ledger *ledger, const struct reading *reading, bool last)
{
	/* The record's stream id is that of the helper which wrote it. */
	struct reading by_task = *reading;
	by_task.stream_id = 0;
	uint32_t end = reading->event + ledger->series.items[reading->event].width;
	for (uint32_t event = reading->event; event < end; event++) {
		if (!(ledger->series.items[event].event->flags & EVENT_SAMPLES))
			continue;
		struct stream *stream = stream_of(ledger, &by_task, event);
		advance(ledger, stream, reading, READOUT_TAIL);
		if (!last)
			continue;
		if (stream->carry)
			write_carried(ledger, stream, *reading);
		end_throttle(&ledger->series.items[event], stream, reading->time_ns);
		streams_remove(&ledger->streams, stream);
	}
}

void ledger_switch_read(struct ledger *ledger, const struct reading *reading)
{
	write_tails(ledger, reading, false);
}

void ledger_exit(struct ledger *ledger, const struct reading *reading)
{
	write_tails(ledger, reading, true);
}

void ledger_exec(struct ledger *ledger, int32_t pid)
{
	streams_follow_exec(&ledger->streams, pid);
}

static void leave_open(void *context, const struct stream *stream)
{
	struct ledger *ledger = context;
	if (stream->carry)
		write_carried(ledger, stream,
			      (struct reading){ .time_ns = ledger->leaving_ns,
						.pid = stream->pid,
						.tid = stream->tid,
						.cpu = UNKNOWN_ID });
	struct ledger_series *series = &ledger->series.items[stream->event];
	end_throttle(series, stream, ledger->leaving_ns);
	series->open_ends++;
	series->ends_throttled |= stream->was_throttled || is_stopped_alone(stream);
}

void ledger_forget(struct ledger *ledger, int32_t tid, uint64_t time_ns)
{
	ledger->leaving_ns = time_ns;
	ledger->forgotten_tasks++;
	streams_remove_task(&ledger->streams, tid, leave_open, ledger);
}

void ledger_loss(struct ledger *ledger, uint32_t ring, bool certain)
{
	if (ring >= ledger->losses.count)
		vector_resize(&ledger->losses, (size_t)ring + 1);
	ledger->losses.items[ring]++;
	ledger->samples_were_lost |= certain;
}

void ledger_throttle(struct ledger *ledger, const struct reading *reading, bool throttled)
{
	struct stream *stream = stream_of(ledger, reading, reading->event);
	ledger->series.items[reading->event].is_member |= reading->of_sibling;
	end_throttle(&ledger->series.items[reading->event], stream, reading->time_ns);
	stream->was_throttled |= !throttled && !stream->paused;
	stream->was_paused |= stream->paused;
	stream->throttled_since_ns = throttled ? reading->time_ns : 0;
	stream->paused = false;
}

void ledger_pause(struct ledger *ledger, const struct reading *reading)
{
	ledger_throttle(ledger, reading, true);
	stream_of(ledger, reading, reading->event)->paused = true;
}

/* What no readout has claimed: the ends of the streams left open, and any gaps in them. */
static void write_remainder(struct ledger *ledger, uint32_t event, const struct summary *summary)
{
	struct ledger_series *series = &ledger->series.items[event];
	uint64_t counts[GROUP_EVENTS_MAX] = { 0 };
	for (uint32_t i = 0; i < series->width; i++) {
		const struct event_total *total = &summary->totals.items[event + i];
		counts[i] = total->known ? total->count - series->sums[i] : 0;
	}
	struct readout readout = {
		.kind = READOUT_TAIL,
		.event = event,
		.time_ns = summary->end_ns,
		.origin = { 0, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID },
		.counts = counts,
	};
	/* Each open end holds less than a period, as does each task too short for a sample. */
	uint64_t ends = MAX(series->open_ends + ledger->forgotten_tasks, UINT64_C(1));
	uint64_t period = achieved_period(series, NULL);
	bool too_long = spans_an_overflow(counts[0] / ends, period);
	bool drops_ticks = series->event->flags & EVENT_CLOCK && keeps_to_one_mode(series);
	if (too_long && ledger->samples_were_lost)
		emit_gap(ledger, readout, GAP_LOST);
	else if (series->ends_throttled || (too_long && series->throttled_ns))
		emit_gap(ledger, readout, GAP_THROTTLED);
	else if (too_long && period && drops_ticks)
		emit_split(ledger, readout, ends * period);
	else
		emit(ledger, readout);
}

void ledger_list_unclaimed(const struct ledger *ledger, const struct summary *so_far,
			   u64_vector *unclaimed)
{
	for (size_t event = 0; event < ledger->series.count; event++)
		for (uint32_t i = 0; i < ledger->series.items[event].width; i++)
			vector_push(unclaimed,
				    subtract_or_zero(so_far->totals.items[event + i].count,
						     ledger->series.items[event].sums[i]));
}

void ledger_write_off(struct ledger *ledger, const struct summary *summary,
		      const uint64_t *unclaimed)
{
	AUTO_VECTOR u64_vector now = { 0 };
	ledger_list_unclaimed(ledger, summary, &now);
	size_t at = 0;
	vector_for_each(series, &ledger->series)
		for (uint32_t i = 0; i < series->width; i++, at++)
			series->sums[i] += MIN(unclaimed[at], now.items[at]);
}

/* While its leader is throttled, a member stops or counts on, depending on the kernel. */
static void settle_throttles(const struct ledger *ledger, uint32_t event, struct event_total *total)
{
	const struct ledger_series *own = &ledger->series.items[event];
	const struct ledger_series *leader = &ledger->series.items[own->event->leader];
	uint64_t bound_ns = leader->throttled_ns + leader->paused_ns;
	if (own != leader)
		bound_ns += own->throttled_ns;
	total->throttled_ns = MAX(total->throttled_ns, bound_ns);
	if (total->throttled_ns > total->expected_ns / 100 * MEASURABLE_THROTTLE_PERCENT)
		total->expected_ns = 0;
}

void ledger_settle_throttles(const struct ledger *ledger, struct summary *summary)
{
	for (uint32_t event = 0; event < ledger->series.count; event++)
		settle_throttles(ledger, event, &summary->totals.items[event]);
}

void ledger_complete_totals(const struct ledger *ledger, struct summary *summary)
{
	for (uint32_t event = 0; event < ledger->series.count; event++) {
		const struct ledger_series *series = &ledger->series.items[event];
		if (series->event->flags & EVENT_WAITS)
			summary->totals.items[event] =
				(struct event_total){ true, series->sums[0] };
	}
	ledger_settle_throttles(ledger, summary);
}

bool ledger_finish(struct ledger *ledger, struct summary *summary)
{
	ledger->leaving_ns = summary->end_ns;
	vector_for_each(stream, &ledger->streams.slots)
		if (*stream)
			leave_open(ledger, *stream);
	ledger_complete_totals(ledger, summary);
	size_t events = ledger->series.count;
	struct event_total *totals = summary->totals.items;
	bool sound = true;
	for (uint32_t event = 0; event < events; event++) {
		const struct ledger_series *series = &ledger->series.items[event];
		for (uint32_t i = 0; i < series->width; i++) {
			struct event_total *total = &totals[event + i];
			if (total->known && total->count < series->sums[i])
				sound = total->known = false;
		}
	}
	for (uint32_t event = 0; event < events; event++)
		if (ledger->series.items[event].event->flags & EVENT_SAMPLES &&
		    event_has_counter(ledger->series.items[event].event))
			write_remainder(ledger, event, summary);
	return sound;
}
