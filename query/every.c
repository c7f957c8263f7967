#include "query/every.h"

#include "base/units.h"
#include "query/cursor.h"
#include "query/members.h"
#include "query/splitter.h"

#include <math.h>

enum {
	NOTABLE_TAIL_PARTS = 20,
	/* A row is late if a gap brings it over this part of a row's time from earlier ones. */
	NOTABLE_SPILL_PARTS = 10,
};

/* How much of the leader's count each function has. Function 0 is the gaps and tails. */
struct heat {
	u64_vector by_function;
	u32_vector touched;
};

/* One event's counts by row, for those that do not come in order of time. */
struct early_sums {
	struct spread spread;
	struct slice_sum next;
	bool has_next;
};

struct interval_span {
	uint64_t from_ns; /* as every time here, from the recording's start */
	VECTOR(struct interval_amount) amounts;
	struct heat heat;
	bool ran, late;
};

struct every {
	struct replay *replay;
	const struct description *description;
	const struct filter *filter;
	struct every_step step;
	uint32_t leader; /* of the step's event */
	uint32_t series; /* the event whose readouts measure that */
	struct work_splitter splitter;
	const struct interval_sink *sink;
	bool stopped; /* by the sink */
	struct interval_span row, total;
	uint64_t last_ns; /* of that series' last readout */
	struct histogram periods; /* of the leader's samples, in the step's unit */
	bool had_idle_row;
	bool met_unseen_heap, met_heap; /* see unseen.h */
	VECTOR(struct early_sums) early; /* by event; for rows by time */
	uint64_t rows;
};

static void span_init(struct interval_span *span, const struct every *every)
{
	span->from_ns = every->step.from_ns;
	vector_resize(&span->amounts, every->description->events.count);
}

static void span_deinit(struct interval_span *span)
{
	vector_deinit(&span->amounts);
	vector_deinit(&span->heat.by_function);
	vector_deinit(&span->heat.touched);
}

/* A part has no count of the kernel's, but it has its times. */
static struct interval_amount coverage_of(struct event_total total)
{
	total.known = true;
	return interval_amount_of(&total);
}

/* A recording tells how long a group ran in all, but not when. */
static void find_coverage(struct every *every)
{
	const struct recording_status *recording_status = replay_status(every->replay);
	for (uint32_t event = 0; event < every->description->events.count; event++) {
		struct interval_amount whole = { .coverage = 1 };
		bool is_known = recording_status->ended &&
				recording_status->summary.totals.items[event].known;
		if (event_unavailable(every->description, recording_status, event))
			whole.coverage = 0;
		else if (is_known || (recording_status->ended && every->description->is_part))
			whole = coverage_of(recording_status->summary.totals.items[event]);
		bool partial = whole.coverage != 0 && whole.coverage != 1;
		struct interval_amount part = { .coverage = partial ? NAN : whole.coverage,
						.throttled = whole.throttled,
						.is_sampled = true };
		part.is_sampled = !event_is_duration(every->description, event);
		part.is_signed = whole.is_signed =
			event_kind(&every->description->events.items[event]) == EVENT_KIND_SIGNED;
		whole.count = whole.running_ns = 0;
		whole.is_sampled = !is_known;
		every->row.amounts.items[event] = part;
		every->total.amounts.items[event] = filter_is_active(every->filter) ? part : whole;
	}
}

struct every *every_create(struct replay *replay, const struct filter *filter,
			   const struct every_step *step)
{
	AUTO_DESTROY(every) *every = xmalloc(sizeof(*every));
	*every = (struct every){ replay, replay_description(replay), filter, *step };
	every->leader = every->description->events.items[step->event].leader;
	every->last_ns = step->from_ns;
	every->splitter.size = step->size;
	span_init(&every->row, every);
	span_init(&every->total, every);
	find_coverage(every);
	return TAKE(every);
}

void every_destroy(struct every *every)
{
	if (!every)
		return;
	span_deinit(&every->row);
	span_deinit(&every->total);
	histogram_deinit(&every->periods);
	vector_for_each(early, &every->early)
		spread_deinit(&early->spread);
	vector_deinit(&every->early);
	free(every);
}

bool every_has_estimates(const struct every *every)
{
	vector_for_each(amount, &every->row.amounts)
		if (isnan(amount->coverage))
			return true;
	return false;
}

static void add_counts(const struct every *every, struct interval_span *span,
		       const struct row_ref *ref, const uint64_t *counts)
{
	bool is_sample = ref->row->kind == READOUT_SAMPLE && row_is_counted(ref->row);
	struct interval_amount *amounts = span->amounts.items + ref->first_event;
	uint64_t sampled = is_sample ? ref->measured : 0;
	for (uint32_t i = 0, width = ref->width; i < width; i++, sampled >>= 1) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a row has its counts */
		amounts[i].count += counts[i];
		amounts[i].samples += sampled & 1;
	}
	/* The resident size is read from outside, also while the target sleeps. */
	span->ran |= !amounts->is_signed || is_sample;
	if (ref->block->event != every->leader || !counts[0])
		return;
	uint32_t function = ref->row->location ? ref->location->function : 0;
	if (function >= span->heat.by_function.count)
		vector_resize(&span->heat.by_function, replay_function_count(every->replay));
	if (!span->heat.by_function.items[function])
		vector_push(&span->heat.touched, function);
	span->heat.by_function.items[function] += counts[0];
}

/* Leaves `heat` empty. Of functions that tie, the first to run wins. */
static uint32_t take_hottest(struct heat *heat)
{
	uint32_t hottest = 0;
	uint64_t most = 0;
	vector_for_each(function, &heat->touched) {
		if (heat->by_function.items[*function] > most) {
			most = heat->by_function.items[*function];
			hottest = *function;
		}
		heat->by_function.items[*function] = 0;
	}
	heat->touched.count = 0;
	return hottest;
}

static void hide_unseen_heap(const struct every *every, struct interval_span *span)
{
	const struct description *description = every->description;
	for (uint32_t i = 0; every->met_unseen_heap && i < description->events.count; i++)
		if (event_is_weighed(description, i) &&
		    !event_unavailable(description, replay_status(every->replay), i))
			span->amounts.items[i].coverage = every->met_heap;
}

static struct interval close_span(struct every *every, struct interval_span *span, uint64_t to_ns,
				  enum interval_state if_empty)
{
	hide_unseen_heap(every, span);
	struct interval interval = {
		.elapsed_ns = to_ns,
		.interval_ns = to_ns - span->from_ns,
		.state = span->late  ? STATE_LATE
			 : span->ran ? STATE_RAN
				     : if_empty,
		.amounts = span->amounts.items,
	};
	uint32_t function = take_hottest(&span->heat);
	if (function) {
		uint32_t object = replay_function(every->replay, function)->object;
		interval.symbol = replay_symbol(every->replay, function);
		interval.object = replay_object(every->replay, object)->path;
	}
	return interval;
}

/* The last row also takes what stands at its very end. */
static void add_early_sums(struct every *every, bool is_last)
{
	for (uint32_t event = 0; event < every->early.count; event++) {
		struct early_sums *early = &every->early.items[event];
		while (early->has_next && (early->next.slice <= every->rows || is_last)) {
			every->row.amounts.items[event].count += early->next.count;
			every->row.amounts.items[event].samples += early->next.readouts;
			every->row.ran |= !event_is_duration(every->description, event);
			early->has_next = spread_next(&early->spread, &early->next);
		}
	}
}

static void close_row(struct every *every, uint64_t to_ns, enum interval_state if_empty)
{
	struct interval_span *row = &every->row;
	add_early_sums(every, to_ns >= every->step.to_ns);
	every->rows++;
	struct interval interval = close_span(every, row, to_ns, if_empty);
	uint64_t start_ns = every->description->start_ns;
	if (!every->step.by_work &&
	    recording_status_off_ns(replay_status(every->replay), start_ns + row->from_ns,
				    start_ns + to_ns))
		interval.state = STATE_OFF;
	every->stopped = !every->sink->take_row(every->sink->context, &interval);
	every->had_idle_row |= interval.state == STATE_IDLE;
	vector_for_each(amount, &row->amounts)
		amount->count = amount->samples = 0;
	row->from_ns = to_ns;
	row->ran = row->late = false;
}

/* A row with no readout is idle, unless a later one shows work from `busy_from_ns` on. */
static void close_rows_until(struct every *every, uint64_t time_ns, uint64_t busy_from_ns)
{
	const struct every_step *step = &every->step;
	while (time_ns - every->row.from_ns >= step->size &&
	       step->to_ns - every->row.from_ns > step->size && !every->stopped) {
		uint64_t to_ns = every->row.from_ns + step->size;
		close_row(every, to_ns, to_ns > busy_from_ns ? STATE_LATE : STATE_IDLE);
	}
}

/* NULL if its group has no clock. */
static const uint64_t *clock_count(const struct every *every, const struct row_ref *ref)
{
	for (uint32_t i = 0; i < ref->width; i++)
		if (every->description->events.items[ref->first_event + i].flags & EVENT_CLOCK &&
		    ref->measured >> i & 1)
			return &ref->counts[i];
	return NULL;
}

static void add_by_time(struct every *every, const struct row_ref *ref, uint64_t time_ns)
{
	const uint64_t *clock_ns = clock_count(every, ref);
	uint64_t busy_from_ns = ref->row->kind == READOUT_GAP ? 0 : time_ns;
	/* What has no task is the sum of many streams, from any time. */
	if (clock_ns && (ref->origin->stream || ref->row->kind != READOUT_TAIL))
		busy_from_ns = subtract_or_zero(time_ns, *clock_ns);
	/* After a stall of the timer, one gap holds the work of this row and of earlier ones. */
	uint64_t notable_ns = every->step.size / NOTABLE_SPILL_PARTS;
	bool stalled = clock_ns && ref->row->kind == READOUT_GAP;
	uint64_t row_end_ns = every->row.from_ns + every->step.size;
	every->row.late |=
		stalled && time_ns >= row_end_ns && busy_from_ns + notable_ns < row_end_ns;
	close_rows_until(every, time_ns, busy_from_ns);
	every->row.late |= stalled && busy_from_ns + notable_ns < every->row.from_ns;
	add_counts(every, &every->row, ref, ref->counts);
	if (ref->block->event == every->leader && ref->row->kind == READOUT_SAMPLE)
		histogram_add(&every->periods, clock_ns ? *clock_ns : time_ns - every->last_ns);
}

/* A readout that straddles a boundary is shared out in proportion, and so is its time. */
static void add_by_work(struct every *every, const struct row_ref *ref, uint64_t time_ns)
{
	if (ref->block->event != every->series) {
		add_counts(every, &every->row, ref, ref->counts);
		return;
	}
	uint64_t rest[GROUP_EVENTS_MAX], part[GROUP_EVENTS_MAX];
	rest[0] = part[0] = 0;
	const uint64_t *counts = ref->counts;
	uint64_t work = row_ref_count(ref, every->step.event);
	if (ref->row->kind == READOUT_SAMPLE)
		histogram_add(&every->periods, work);
	for (; !every->stopped; counts = rest) {
		struct work_split split = split_work(&every->splitter, work);
		if (!split.ends_row)
			break;
		for (uint32_t i = 0; i < ref->width; i++) {
			part[i] = split_share(split, counts[i]);
			rest[i] = counts[i] - part[i];
		}
		add_counts(every, &every->row, ref, part);
		every->last_ns += split_share(split, time_ns - every->last_ns);
		close_row(every, every->last_ns, STATE_RAN);
		work -= split.part;
		if (!work)
			return;
	}
	add_counts(every, &every->row, ref, counts);
}

static void add_readout(struct every *every, const struct row_ref *ref)
{
	uint64_t time_ns = subtract_or_zero(ref->row->time_ns, every->description->start_ns);
	time_ns = MAX(MIN(time_ns, every->step.to_ns), MAX(every->last_ns, every->row.from_ns));
	if (row_ref_is_unseen(every->description, ref)) {
		every->met_unseen_heap = true;
		return;
	}
	add_counts(every, &every->total, ref, ref->counts);
	(every->step.by_work ? add_by_work : add_by_time)(every, ref, time_ns);
	every->met_heap |= event_is_weighed(every->description, ref->block->event);
	if (ref->block->event == every->series)
		every->last_ns = time_ns;
}

static void warn_of_fine_rows(const struct every *every, struct findings *findings)
{
	const struct event *event = &every->description->events.items[every->step.event];
	uint64_t period = histogram_quantile(&every->periods, 0.5);
	/* A timer runs a little late, and a period of 1 ms still serves rows of 1 ms. */
	if (period - period / 20 <= every->step.size)
		return;
	bool in_ns = !every->step.by_work || event->flags & EVENT_CLOCK;
	AUTO_FREE char *text = in_ns ? xstrdup(format_duration(period).text)
				     : xasprintf("%s %s", format_count(period).text, event->name);
	findings_add(findings, FINDING_FEW_SAMPLES,
		     "the rows are finer than the sampling period of %s, so %s. Make --every "
		     "larger, or record with a shorter period (-c)",
		     text,
		     every->step.by_work ? "one readout is shared out over several"
					 : "many hold no readout");
}

static void warn_of_untimed_counts(const struct every *every, const struct account *account,
				   struct findings *findings)
{
	const struct event *leader = &every->description->events.items[every->leader];
	const struct event_account *sums = &account->events.items[every->leader];
	if (sums->tail > sums->total / NOTABLE_TAIL_PARTS)
		findings_add(findings, FINDING_UNTIMED,
			     "%.1f%% of %s is in tails. They stand in the row where a task or the "
			     "recording ended, but may belong in earlier ones; use stat -I, or "
			     "record with a shorter period (-c)",
			     100 * (double)sums->tail / (double)sums->total, leader->name);
	if (every->had_idle_row && !event_is_steady(leader->name, leader->unit))
		findings_add(findings, FINDING_UNTIMED,
			     "only %s gives readouts here, so the target may have run in an idle "
			     "row; use stat -I, or record with a clock as the leader",
			     leader->name);
}

/* An incomplete recording has no total by which to tell beforehand. */
static struct error *check_work(const struct every *every, const struct row_ref *ref,
				uint64_t *work)
{
	if (!every->step.by_work || ref->block->event != every->series)
		return NULL;
	if (__builtin_add_overflow(*work, row_ref_count(ref, every->step.event), work))
		*work = UINT64_MAX;
	return error_prefix(check_row_count(&every->step, *work), "--every: ");
}

/* Of a live stream: rows with no readout must come too. */
static bool catch_up(void *context)
{
	struct every *every = context;
	uint64_t now_ns = MAX(replay_length_ns(every->replay), every->row.from_ns);
	if (!every->step.by_work)
		close_rows_until(every, now_ns, now_ns);
	return !every->stopped && every->sink->pause(every->sink->context);
}

/* A wait stands at its end, and a member's sample after the counts that it holds. */
static struct error *read_early_sums(struct every *every, struct readout_cursor *cursor)
{
	uint64_t from_ns = every->description->start_ns + every->step.from_ns;
	while (every->early.count < every->description->events.count)
		vector_push(&every->early,
			    (struct early_sums){ { { from_ns, every->step.size } } });
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			break;
		uint32_t event = ref.block->event;
		add_counts(every, &every->total, &ref, ref.counts);
		(ref.role == ROW_OF_WAIT ? spread_add_wait : spread_add)(
			&every->early.items[event].spread, 0, ref.row->time_ns,
			row_ref_count(&ref, event),
			ref.row->kind == READOUT_SAMPLE && row_is_counted(ref.row));
	}
	vector_for_each(early, &every->early) {
		spread_finish(&early->spread);
		early->has_next = spread_next(&early->spread, &early->next);
	}
	return NULL;
}

struct error *every_sum(struct every *every, const struct interval_sink *sink,
			struct interval *total, struct findings *findings)
{
	every->sink = sink;
	bool was_live = replay_is_live(every->replay);
	bool reads_ahead = !every->step.by_work && !was_live;
	/* Whichever reading has to go through all blocks anyway takes the account. */
	bool early_account = false;
	for (uint32_t i = 0; reads_ahead && i < every->description->events.count; i++)
		early_account |= is_sampling_member(every->description, i);
	early_account = early_account && (filter_is_by_task(every->filter) ||
					  filter_sets_members_apart(every->replay, every->filter));
	AUTO_DESTROY(readout_cursor) *early = readout_cursor_create(
		every->replay,
		&(struct cursor_request){ every->filter, ROW_OF_MEMBER | ROW_OF_WAIT,
					  .unordered = true, every->step.size, early_account });
	if (reads_ahead)
		TRY(read_early_sums(every, early));
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		every->replay,
		&(struct cursor_request){ every->filter,
					  reads_ahead ? ROW_OF_LEADER : ROWS_WITH_COUNTS,
					  .takes_account = !early_account, catch_up, every });
	every->series = readout_cursor_series(cursor, every->step.event);
	for (uint32_t i = 0; i < every->description->events.count; i++)
		every->row.amounts.items[i].is_apart = every->total.amounts.items[i].is_apart =
			readout_cursor_series(cursor, i) == i;
	uint64_t work = 0;
	for (struct row_ref ref; !every->stopped; add_readout(every, &ref)) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			break;
		TRY(check_work(every, &ref, &work));
	}
	if (was_live)
		every->step.to_ns = MAX(MIN(every->step.to_ns, replay_length_ns(every->replay)),
					every->row.from_ns);
	uint64_t end_ns = every->step.to_ns;
	if (!every->step.by_work)
		close_rows_until(every, end_ns, end_ns);
	vector_for_each(amount, &every->row.amounts)
		every->row.ran |= every->step.by_work && amount->count;
	if (!every->step.by_work || every->row.ran || !every->total.ran)
		close_row(every, end_ns, STATE_IDLE);
	const struct account *account = readout_cursor_account(early_account ? early : cursor);
	findings_add_all(findings, &account->findings);
	warn_of_fine_rows(every, findings);
	warn_of_untimed_counts(every, account, findings);
	*total = close_span(every, &every->total, end_ns, STATE_IDLE);
	uint64_t start_ns = every->description->start_ns;
	total->interval_ns -= recording_status_off_ns(
		replay_status(every->replay), start_ns + every->total.from_ns, start_ns + end_ns);
	return NULL;
}
