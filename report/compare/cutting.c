/*
 * Cuts one run at equal amounts of work. One series of readouts measures the work. All counts are
 * held until its next readout, and then shared out over the work that this one covers.
 */
#include "base/arithmetic.h"
#include "base/units.h"
#include "query/cursor.h"
#include "query/splitter.h"
#include "report/compare/builder.h"

#include <math.h>

struct held {
	uint32_t code, event;
	uint64_t count;
};

struct cutter {
	struct comparison_builder *builder;
	struct run_set *set;
	const struct open_run *open;
	size_t events, intervals;
	uint32_t work_event, work_series; /* in the recording */
	struct work_splitter splitter;
	uint64_t counted, position; /* the work so far, as counted and as estimated */
	uint64_t time_ns;
	VECTOR(struct held) held;
	u32_vector held_by_slot; /* by code and event: an index in `held`, plus 1 */
	uint64_t *held_sums; /* by event */
	uint64_t *seen; /* the same, while they are shared out */
	struct measurement *pieces; /* by interval and event */
	double *boundary_errors; /* by the interval that follows */
	u64_vector stream_positions; /* where each was last read */
	struct map stream_by_id;
};

static void cutter_deinit(struct cutter *cutter)
{
	vector_deinit(&cutter->held);
	vector_deinit(&cutter->held_by_slot);
	free(cutter->held_sums);
	free(cutter->seen);
	free(cutter->pieces);
	free(cutter->boundary_errors);
	vector_deinit(&cutter->stream_positions);
	map_deinit(&cutter->stream_by_id);
}

/* Whether the work event's own readouts measure it better: they are exact, or the more frequent. */
static bool measures_own_work(const struct account *account, uint32_t index)
{
	const struct event *event = &account->description->events.items[index];
	return event_fixed_period(event) == 1 ||
	       account->events.items[index].samples > account->events.items[event->leader].samples;
}

static double estimate(const struct cutter *cutter, size_t event, uint64_t count)
{
	return event == cutter->builder->work_event
		       ? (double)count
		       : cutter->open->run->events[event].factor * (double)count;
}

static void hold(struct cutter *cutter, uint32_t code, uint32_t event, uint64_t count)
{
	size_t slot = code * cutter->events + event;
	if (slot >= cutter->held_by_slot.count)
		vector_resize(&cutter->held_by_slot, slot + 1);
	uint32_t *index = &cutter->held_by_slot.items[slot];
	if (!*index) {
		vector_push(&cutter->held, (struct held){ code, event });
		*index = (uint32_t)cutter->held.count;
	}
	cutter->held.items[*index - 1].count += count;
	cutter->held_sums[event] += count;
}

static void hold_readout(struct cutter *cutter, const struct row_ref *ref)
{
	const struct open_run *open = cutter->open;
	for (uint32_t column = 0; column < ref->width; column++) {
		uint32_t place = open->places[ref->first_event + column];
		if (!ref->counts[column] || place == NO_EVENT ||
		    place == cutter->builder->work_event ||
		    cutter->builder->comparison->events.items[place].is_level)
			continue;
		hold(cutter,
		     inventory_code_at(&cutter->builder->inventory, open->replay,
				       row_booked_as(ref->row), ref->location->function),
		     place, ref->counts[column]);
	}
}

/* Running sums are rounded, not the shares, so that the shares of the code add up. */
static void give_held(struct cutter *cutter, struct work_split split)
{
	struct run_set *set = cutter->set;
	uint32_t interval = (uint32_t)MIN(split.row, cutter->intervals - 1);
	for (size_t event = 0; event < cutter->events; event++) {
		uint64_t share = split_share(split, cutter->held_sums[event]);
		cutter->pieces[interval * cutter->events + event].value +=
			estimate(cutter, event, share);
		cutter->held_sums[event] -= share;
		cutter->seen[event] = 0;
	}
	vector_for_each(held, &cutter->held) {
		uint64_t *seen = &cutter->seen[held->event];
		uint64_t share =
			split_share(split, *seen + held->count) - split_share(split, *seen);
		*seen += held->count;
		held->count -= share;
		uint32_t index = *map_insert(&set->interval_sum_by_key,
					     (uint64_t)interval << 32 | held->event, held->code,
					     (uint32_t)set->interval_sums.count);
		if (index == set->interval_sums.count)
			vector_push(&set->interval_sums,
				    (struct interval_sum){ interval, held->event, held->code });
		set->interval_sums.items[index].count += estimate(cutter, held->event, share);
	}
}

/* What is held built up since `since`, so it may belong on either side of each boundary after. */
static void note_doubt(struct cutter *cutter, uint64_t since, uint64_t work)
{
	uint64_t step = cutter->splitter.size;
	for (size_t after = since / step + 1;
	     after < cutter->intervals && after * step < cutter->position + work; after++) {
		cutter->boundary_errors[after] += (double)work;
		for (size_t event = 0; event < cutter->events; event++) {
			double half = estimate(cutter, event, cutter->held_sums[event]) / 2;
			cutter->pieces[(after - 1) * cutter->events + event].sampling_variance +=
				half * half;
			cutter->pieces[after * cutter->events + event].sampling_variance +=
				half * half;
		}
	}
}

static void advance(struct cutter *cutter, uint64_t time_ns, uint64_t since, uint64_t work)
{
	uint64_t *rest = &cutter->held_sums[cutter->builder->work_event];
	*rest = work;
	cutter->held_sums[cutter->builder->wall_event] = subtract_or_zero(time_ns, cutter->time_ns);
	cutter->time_ns = MAX(cutter->time_ns, time_ns);
	note_doubt(cutter, since, work);
	do
		give_held(cutter, split_work(&cutter->splitter, *rest));
	while (*rest);
	cutter->position += work;
	vector_for_each(held, &cutter->held)
		cutter->held_by_slot.items[held->code * cutter->events + held->event] = 0;
	cutter->held.count = 0;
}

static void take_work_readout(struct cutter *cutter, const struct row_ref *ref)
{
	uint32_t stream = *map_insert(&cutter->stream_by_id, ref->origin->stream, 0,
				      (uint32_t)cutter->stream_positions.count);
	/* The readout with no task holds the ends of streams from anywhere in the run. */
	if (stream == cutter->stream_positions.count)
		vector_push(&cutter->stream_positions, ref->origin->stream ? cutter->position : 0);
	double factor = cutter->open->run->events[cutter->builder->work_event].factor;
	cutter->counted += row_ref_count(ref, cutter->work_event);
	uint64_t position =
		factor == 1 ? cutter->counted
			    : (uint64_t)fmin(round(factor * (double)cutter->counted), 0x1p63);
	advance(cutter, ref->row->time_ns, cutter->stream_positions.items[stream],
		subtract_or_zero(position, cutter->position));
	cutter->stream_positions.items[stream] = cutter->position;
}

static void add_to_set(struct cutter *cutter)
{
	struct run_set *set = cutter->set;
	cutter->open->run->pieces = TAKE(cutter->pieces);
	cutter->open->run->intervals = cutter->intervals;
	for (size_t i = 0; i < cutter->intervals; i++)
		set->boundary_error = fmax(set->boundary_error, cutter->boundary_errors[i]);
}

struct error *cut_run(struct comparison_builder *builder, struct run_set *set,
		      const struct open_run *open)
{
	const struct comparison *comparison = builder->comparison;
	double work = open->run->events[builder->work_event].total;
	double steps = work / (double)comparison->work_step;
	if (steps > INTERVALS_MAX)
		return error_usage("--every would cut %s into %.0f intervals, and the most is %d; "
				   "that run needs %s=%.0f or more",
				   open->run->path, ceil(steps), INTERVALS_MAX,
				   comparison->work->name, ceil(1.25 * work / INTERVALS_MAX));
	CLEANUP(cutter_deinit)
	struct cutter cutter = { builder, set, open, comparison->events.count, (size_t)steps + 1 };
	cutter.splitter.size = comparison->work_step;
	cutter.time_ns = open->account->description->start_ns;
	uint64_t end_ns = cutter.time_ns + replay_status(open->replay)->summary.wall_ns;
	cutter.held_sums = xcalloc(cutter.events, sizeof(uint64_t));
	cutter.seen = xcalloc(cutter.events, sizeof(uint64_t));
	cutter.pieces = xcalloc(cutter.intervals * cutter.events, sizeof(struct measurement));
	cutter.boundary_errors = xcalloc(cutter.intervals, sizeof(double));
	while (open->places[cutter.work_event] != builder->work_event)
		cutter.work_event++;

	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		open->replay,
		&(struct cursor_request){
			builder->request->query.filter, ROWS_WITH_COUNTS, .by_code = true,
			measures_own_work(open->account, cutter.work_event) ? 0
									    : cutter.work_event });
	cutter.work_series = readout_cursor_series(cursor, cutter.work_event);
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			break;
		hold_readout(&cutter, &ref);
		if (ref.block->event == cutter.work_series)
			take_work_readout(&cutter, &ref);
	}
	advance(&cutter, end_ns, cutter.position, 0);
	add_to_set(&cutter);
	return NULL;
}
