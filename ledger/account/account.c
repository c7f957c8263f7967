#include "ledger/account/account.h"

#include "base/arithmetic.h"
#include "base/map.h"
#include "ledger/account/diagnosis.h"

#include <math.h>

enum {
	BLAME_DIVISOR = 10,
	NOTABLE_WALL_NS = 200000000,
	WAITING_CPU_PARTS = 4,
	/* Ten million cycles of a slow core, in nanoseconds or in any other counter's counts. */
	AMPLE_WORK = 10000000,
};

/* A group and the clock outside it start and stop microseconds apart. */
static const double FULL_COVERAGE = 0.995;

void recording_status_deinit(struct recording_status *recording_status)
{
	vector_deinit(&recording_status->summary.totals);
	vector_deinit(&recording_status->so_far.totals);
	vector_deinit(&recording_status->throttles_by_event);
	vector_deinit(&recording_status->off_spans);
	findings_deinit(&recording_status->notes);
}

static void add_throttle(struct recording_status *recording_status, uint32_t event)
{
	recording_status->throttles++;
	if (event >= EVENTS_MAX)
		return;
	if (event >= recording_status->throttles_by_event.count)
		vector_resize(&recording_status->throttles_by_event, (size_t)event + 1);
	recording_status->throttles_by_event.items[event]++;
}

/* A leader is charged with a member's throttle when the sample that tripped it is dropped. */
static bool blames(const struct recording_status *recording_status, uint32_t event)
{
	uint64_t most = 0;
	vector_for_each(count, &recording_status->throttles_by_event)
		most = MAX(most, *count);
	return event < recording_status->throttles_by_event.count &&
	       recording_status->throttles_by_event.items[event] > most / BLAME_DIVISOR;
}

/* A long one comes in pieces, one for each round of writing. */
static void add_off_span(struct recording_status *recording_status, struct off_span span)
{
	struct off_span *last = recording_status->off_spans.count
					? vector_last(&recording_status->off_spans)
					: NULL;
	if (last && span.from_ns <= last->to_ns)
		last->to_ns = MAX(last->to_ns, span.to_ns);
	else
		vector_push(&recording_status->off_spans, span);
}

uint64_t recording_status_off_ns(const struct recording_status *recording_status, uint64_t from_ns,
				 uint64_t to_ns)
{
	const struct off_span *spans = recording_status->off_spans.items;
	size_t first = 0, end = recording_status->off_spans.count;
	for (size_t high = end; first < high;)
		if (spans[(first + high) / 2].to_ns <= from_ns)
			first = (first + high) / 2 + 1;
		else
			high = (first + high) / 2;
	uint64_t off_ns = 0;
	for (size_t i = first; i < end && spans[i].from_ns < to_ns; i++)
		off_ns += subtract_or_zero(MIN(spans[i].to_ns, to_ns),
					   MAX(spans[i].from_ns, from_ns));
	return off_ns;
}

void recording_status_add(struct recording_status *recording_status,
			  const struct journal_entry *entry)
{
	if (entry->type == JOURNAL_THROTTLE)
		add_throttle(recording_status, entry->event);
	if (entry->type == JOURNAL_NOTE)
		findings_add_coded(&recording_status->notes, entry->note.code, "%s",
				   entry->note.message);
	if (entry->type == JOURNAL_OFF)
		add_off_span(recording_status,
			     (struct off_span){ entry->off_since_ns, entry->time_ns });
	if (entry->type != JOURNAL_LOST)
		return;
	struct loss *loss = &recording_status->lost[entry->lost.what];
	uint64_t since_ns = entry->lost.since_ns;
	loss->from_ns = loss->stretches++ ? MIN(loss->from_ns, since_ns) : since_ns;
	loss->to_ns = MAX(loss->to_ns, entry->time_ns);
	loss->records += entry->lost.count;
}

void account_init(struct account *account, const struct description *description)
{
	*account = (struct account){ .description = description };
	vector_resize(&account->events, description->events.count);
}

void account_deinit(struct account *account)
{
	vector_for_each(event, &account->events) {
		histogram_deinit(&event->periods);
		stream_sums_deinit(&event->streams);
	}
	vector_deinit(&account->events);
	vector_deinit(&account->unnamed_by_object);
	findings_deinit(&account->findings);
}

static void add_unsampled(struct event_account *event, const struct block *block,
			  const struct row *row, uint64_t count)
{
	if (row->kind == READOUT_GAP) {
		event->gap += count;
		event->gap_by_cause[row->cause] += count;
		return;
	}
	event->tail += count;
	if (block->origins.items[row->origin].stream)
		event->longest_tail = MAX(event->longest_tail, count);
	else
		event->taskless_tail += count;
}

static void add_column(struct event_account *event, const struct block *block, uint32_t column)
{
	/* Locals keep what nearly every row adds to in registers. */
	uint64_t total = event->total, sampled = 0, samples = 0, truncated = 0;
	bool wrapped = false;
	const size_t width = block->width;
	for (size_t i = 0, rows = block->rows.count; i < rows; i++) {
		const struct row *row = &block->rows.items[i];
		uint64_t count = block->counts.items[i * width + column];
		wrapped |= __builtin_add_overflow(total, count, &total);
		if (row->kind == READOUT_SAMPLE) {
			samples++;
			truncated += row->truncated;
		}
		if (row_booked_as(row) == READOUT_SAMPLE)
			sampled += count;
		else
			add_unsampled(event, block, row, count);
	}
	event->total = total;
	event->wrapped |= wrapped;
	event->sampled += sampled;
	event->samples += samples;
	event->truncated_stacks += truncated;
}

static uint64_t sum_column(const struct block *block, uint32_t column)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < block->rows.count; i++)
		sum += block_counts(block, i)[column];
	return sum;
}

/* On whole CPUs a period runs on through the tails that task switches cut out of it. */
static void add_periods(struct account *account, const struct block *block)
{
	bool whole_cpus = account->description->on_whole_cpus;
	CLEANUP(map_deinit) struct map index_by_stream = { 0 };
	AUTO_VECTOR u64_vector tails = { 0 };
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		uint64_t period = *block_counts(block, i);
		if (whole_cpus) {
			uint32_t index = *map_insert(&index_by_stream,
						     block->origins.items[row->origin].stream, 0,
						     (uint32_t)tails.count);
			while (index >= tails.count)
				vector_push(&tails, 0);
			period += tails.items[index];
			tails.items[index] = row->kind == READOUT_TAIL ? period : 0;
		}
		if (row->kind == READOUT_SAMPLE)
			histogram_add(&account->events.items[block->event].periods, period);
	}
}

static void add_busy(struct account *account, const struct block *block)
{
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		if (block->origins.items[row->origin].pid <= 0)
			continue;
		account->busy += *block_counts(block, i);
		if (row_booked_as(row) == READOUT_TAIL)
			account->busy_tail += *block_counts(block, i);
	}
}

void account_add_block(struct account *account, const struct block *block)
{
	if (!block->event && account->description->on_whole_cpus)
		add_busy(account, block);
	/* With regions, a sample weighs what its own region counted, which is no period. */
	bool has_counter = event_has_counter(&account->description->events.items[block->event]);
	if (has_counter && !account->description->call_kinds.count)
		add_periods(account, block);
	if (has_counter && !account->description->on_whole_cpus && !account->forgets_streams)
		stream_sums_add_block(&account->events.items[block->event].streams, block);
	lockstep_add_block(&account->events.items[block->event].lockstep, account->description,
			   block);
	for (uint32_t column = 0; column < block->width; column++) {
		struct event_account *event = &account->events.items[block->event + column];
		if (event_placed_by(account->description, block->event + column) == block->event)
			add_column(event, block, column);
		else
			event->read_with_leader += sum_column(block, column);
	}
}

void account_add_unnamed(struct account *account, uint32_t object, uint64_t count)
{
	if (object >= account->unnamed_by_object.count)
		vector_resize(&account->unnamed_by_object, (size_t)object + 1);
	account->unnamed_by_object.items[object] += count;
}

void account_merge(struct account *account, const struct account *other)
{
	for (size_t i = 0; i < account->events.count; i++) {
		struct event_account *event = &account->events.items[i];
		const struct event_account *more = &other->events.items[i];
		event->samples += more->samples;
		event->truncated_stacks += more->truncated_stacks;
		event->wrapped |= more->wrapped |
				  __builtin_add_overflow(event->total, more->total, &event->total);
		event->sampled += more->sampled;
		event->gap += more->gap;
		event->tail += more->tail;
		for (int cause = 0; cause < GAP_CAUSES; cause++)
			event->gap_by_cause[cause] += more->gap_by_cause[cause];
		event->longest_tail = MAX(event->longest_tail, more->longest_tail);
		event->taskless_tail += more->taskless_tail;
		event->read_with_leader += more->read_with_leader;
		if (!account->forgets_streams)
			stream_sums_merge(&event->streams, &more->streams);
		lockstep_merge(&event->lockstep, &more->lockstep);
		histogram_merge(&event->periods, &more->periods);
	}
	account->busy += other->busy;
	account->busy_tail += other->busy_tail;
	for (uint32_t object = 0; object < other->unnamed_by_object.count; object++)
		account_add_unnamed(account, object, other->unnamed_by_object.items[object]);
}

bool run_mostly_waited(const struct description *description, const struct summary *summary,
		       uint64_t *cpu_ns)
{
	*cpu_ns = 0;
	vector_for_each(total, &summary->totals)
		*cpu_ns = MAX(*cpu_ns, MAX(total->running_ns, total->expected_ns));
	return !description_has_waits(description) && !description->is_part &&
	       !description->on_whole_cpus && summary->wall_ns >= NOTABLE_WALL_NS &&
	       *cpu_ns < summary->wall_ns / WAITING_CPU_PARTS;
}

double total_coverage(const struct event_total *total)
{
	if (!total->expected_ns)
		return total->known && !total->throttled_ns ? 1 : NAN;
	double expected = (double)total->expected_ns;
	double running = (double)total->running_ns / expected;
	if (running >= FULL_COVERAGE)
		running = 1;
	return fmax(running - (double)total->throttled_ns / expected, 0);
}

bool total_was_throttled(const struct event_total *total)
{
	return total->throttled_ns &&
	       (double)total->throttled_ns >= (1 - FULL_COVERAGE) * (double)total->expected_ns;
}

static const struct summary *latest_summary(const struct recording_status *recording_status)
{
	return recording_status->ended ? &recording_status->summary : &recording_status->so_far;
}

bool counter_is_stuck(const struct description *description, const struct event_total *totals,
		      uint32_t event)
{
	const struct event *events = description->events.items;
	const struct event_total *total = &totals[event];
	if (!(events[event].flags & EVENT_OF_CORE) || !(total->known || total->of_stretch) ||
	    total->count || total->running_ns < AMPLE_WORK)
		return false;
	/* A part's times are those of the whole run, and a CPU's run on while it idles. */
	if (!description->is_part &&
	    !(description->on_whole_cpus && events[event].flags & EVENT_USER_ONLY))
		return true;
	for (size_t other = 0; other < description->events.count; other++)
		if (events[other].flags & EVENT_OF_CORE && totals[other].count >= AMPLE_WORK)
			return true;
	return false;
}

const char *event_unavailable(const struct description *description,
			      const struct recording_status *recording_status, uint32_t event)
{
	const struct summary *summary = latest_summary(recording_status);
	if (description->events.items[event].unavailable || !summary->totals.count)
		return description->events.items[event].unavailable;
	if (counter_is_stuck(description, summary->totals.items, event))
		return "it stayed at exactly 0 through millions of cycles. Either it never "
		       "happened, "
		       "or it does not count here, as when a virtual machine's host filters it; "
		       "try it on work that is sure to cause it";
	const struct event_total *total = &summary->totals.items[event];
	if (recording_status->ended && (total->known || description->is_part) && !total->count &&
	    total->expected_ns && !total->running_ns)
		return "its group never got onto the CPU's counters, because others held them; "
		       "record fewer events, or free one with 'sysctl kernel.nmi_watchdog=0'";
	return NULL;
}

static void settle(struct account *account, const struct recording_status *recording_status,
		   bool filtered)
{
	const struct summary *summary = latest_summary(recording_status);
	account->complete = recording_status->ended && !recording_status->damaged_places;
	for (uint32_t i = 0; i < account->events.count; i++) {
		struct event_account *event = &account->events.items[i];
		event->wrapped &=
			event_kind(&account->description->events.items[i]) != EVENT_KIND_SIGNED;
		event->unavailable = event->wrapped ? SUM_IS_TOO_LARGE
						    : event_unavailable(account->description,
									recording_status, i);
		event->coverage = NAN;
		event->overflowed_too_often = blames(recording_status, i);
		if (!summary->totals.count)
			continue;
		const struct event_total *total = &summary->totals.items[i];
		event->total_from_kernel = recording_status->ended && total->known && !filtered &&
					   total->count == event->total;
		event->coverage = event->unavailable ? 0 : total_coverage(total);
		event->throttled = total_was_throttled(total);
		event->throttled_unmeasurably =
			event->throttled && total->running_ns && isnan(event->coverage);
	}
}

void account_finish(struct account *account, const struct recording_status *recording_status,
		    bool filtered)
{
	settle(account, recording_status, filtered);
	diagnose_causes(account, recording_status);
	diagnose_amount(account, recording_status, filtered);
}

void recording_status_diagnose(const struct description *description,
			       const struct recording_status *recording_status,
			       struct findings *findings)
{
	CLEANUP(account_deinit) struct account unread;
	account_init(&unread, description);
	settle(&unread, recording_status, false);
	diagnose_causes(&unread, recording_status);
	findings_add_all(findings, &unread.findings);
}

double account_estimate(const struct event_account *event, uint64_t count)
{
	bool scales = coverage_gives_estimate(event->coverage) && !event->throttled;
	return scales ? (double)count / event->coverage : NAN;
}
