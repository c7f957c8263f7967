/*
 * Cuts one run at equal amounts of work. One series of readouts measures the work. All counts are
 * held until its next readout, and then shared out over the work that this one covers.
 */
#include "base/arithmetic.h"
#include "base/units.h"
#include "query/replay/timeline.h"
#include "report/compare/builder.h"

#include <math.h>

struct held {
	uint32_t code, event;
	double count;
};

struct cutter {
	struct comparison_builder *builder;
	struct run_set *set;
	const struct open_run *open;
	size_t events, intervals;
	uint32_t work_series, work_column;
	double step, position; /* in work */
	uint64_t time_ns;
	VECTOR(struct held) held;
	u32_vector held_by_slot; /* by code and event: an index in `held`, plus 1 */
	double *held_sums; /* by event */
	struct measurement *pieces; /* by interval and event */
	double *boundary_errors; /* by the interval that follows */
	VECTOR(double) stream_positions; /* where each was last read */
	struct map stream_by_id;
};

static void cutter_deinit(struct cutter *cutter)
{
	vector_deinit(&cutter->held);
	vector_deinit(&cutter->held_by_slot);
	free(cutter->held_sums);
	free(cutter->pieces);
	free(cutter->boundary_errors);
	vector_deinit(&cutter->stream_positions);
	map_deinit(&cutter->stream_by_id);
}

/* The work event's own readouts if they are exact or the more frequent, else its leader's. */
static void choose_work_series(struct cutter *cutter)
{
	const struct account *account = cutter->open->account;
	uint32_t index = 0;
	while (cutter->open->places[index] != cutter->builder->work_event)
		index++;
	const struct event *event = &account->description->events.items[index];
	bool own = event->flags & EVENT_SAMPLES &&
		   (event_fixed_period(event) == 1 ||
		    account->events.items[index].samples >
			    account->events.items[event->leader].samples);
	cutter->work_series = own ? index : event->leader;
	cutter->work_column = index - cutter->work_series;
}

static void hold(struct cutter *cutter, uint32_t code, uint32_t event, double count)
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
	const struct block *block = ref->block;
	for (uint32_t column = 0; column < block->width; column++) {
		uint32_t index = block->event + column, place = open->places[index];
		if (!ref->counts[column] || place == NO_EVENT ||
		    place == cutter->builder->work_event ||
		    event_placed_by(open->account->description, index) != block->event)
			continue;
		hold(cutter,
		     inventory_code_at(&cutter->builder->inventory, open->replay, ref->row->kind,
				       ref->location->function),
		     place, open->run->events[place].factor * (double)ref->counts[column]);
	}
}

static void give_held(struct cutter *cutter, uint32_t interval, double share)
{
	struct run_set *set = cutter->set;
	for (size_t event = 0; event < cutter->events; event++)
		cutter->pieces[interval * cutter->events + event].value +=
			share * cutter->held_sums[event];
	vector_for_each(held, &cutter->held) {
		uint32_t index = *map_insert(&set->interval_sum_by_key,
					     (uint64_t)interval << 32 | held->event, held->code,
					     (uint32_t)set->interval_sums.count);
		if (index == set->interval_sums.count)
			vector_push(&set->interval_sums,
				    (struct interval_sum){ interval, held->event, held->code });
		set->interval_sums.items[index].count += share * held->count;
	}
}

static uint32_t interval_at(const struct cutter *cutter, double position)
{
	return (uint32_t)fmin(floor(position / cutter->step), (double)cutter->intervals - 1);
}

/* What is held built up since `since`, so it may belong on either side of each boundary after. */
static void note_doubt(struct cutter *cutter, double since, double work)
{
	for (size_t after = interval_at(cutter, since) + 1;
	     after < cutter->intervals && (double)after * cutter->step < cutter->position + work;
	     after++) {
		cutter->boundary_errors[after] += work;
		for (size_t event = 0; event < cutter->events; event++) {
			double half = cutter->held_sums[event] / 2;
			cutter->pieces[(after - 1) * cutter->events + event].sampling_variance +=
				half * half;
			cutter->pieces[after * cutter->events + event].sampling_variance +=
				half * half;
		}
	}
}

static void advance(struct cutter *cutter, uint64_t time_ns, double since, double work)
{
	cutter->held_sums[cutter->builder->work_event] = work;
	cutter->held_sums[cutter->builder->wall_event] =
		(double)subtract_or_zero(time_ns, cutter->time_ns);
	cutter->time_ns = MAX(cutter->time_ns, time_ns);
	note_doubt(cutter, since, work);
	double from = cutter->position, end = from + work;
	uint32_t interval = interval_at(cutter, from);
	for (; interval + 1 < cutter->intervals && (interval + 1) * cutter->step < end;
	     interval++) {
		give_held(cutter, interval, ((interval + 1) * cutter->step - from) / work);
		from = (interval + 1) * cutter->step;
	}
	give_held(cutter, interval, from == cutter->position ? 1 : (end - from) / work);
	cutter->position = end;
	vector_for_each(held, &cutter->held)
		cutter->held_by_slot.items[held->code * cutter->events + held->event] = 0;
	cutter->held.count = 0;
	memset(cutter->held_sums, 0, cutter->events * sizeof(double));
}

static void take_work_readout(struct cutter *cutter, const struct row_ref *ref)
{
	uint32_t stream = *map_insert(&cutter->stream_by_id, ref->origin->stream, 0,
				      (uint32_t)cutter->stream_positions.count);
	/* The readout with no task holds the ends of streams from anywhere in the run. */
	if (stream == cutter->stream_positions.count)
		vector_push(&cutter->stream_positions, ref->origin->stream ? cutter->position : 0);
	double factor = cutter->open->run->events[cutter->builder->work_event].factor;
	advance(cutter, ref->row->time_ns, cutter->stream_positions.items[stream],
		factor * (double)ref->counts[cutter->work_column]);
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
	cutter.step = (double)comparison->work_step;
	cutter.time_ns = open->account->description->start_ns;
	uint64_t end_ns = cutter.time_ns + replay_status(open->replay)->summary.wall_ns;
	cutter.held_sums = xcalloc(cutter.events, sizeof(double));
	cutter.pieces = xcalloc(cutter.intervals * cutter.events, sizeof(struct measurement));
	cutter.boundary_errors = xcalloc(cutter.intervals, sizeof(double));
	choose_work_series(&cutter);

	AUTO_DESTROY(timeline) *timeline =
		timeline_create(open->replay, builder->request->query.filter, true);
	for (struct row_ref ref;;) {
		TRY(timeline_next(timeline, &ref));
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
