#include "query/every_step.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "base/units.h"
#include "query/events.h"

enum {
	ROWS_MAX = 100000000,
};

static struct error *find_event(const struct replay *replay, const char *name, uint32_t *found)
{
	const struct description *description = replay_description(replay);
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(event, &description->events)
		vector_push(&names, event->name);
	TRY(events_find(&names, name, "", found));
	const char *why = event_unavailable(description, replay_status(replay), *found);
	return why ? error_usage("%s was not counted: %s", name, why) : NULL;
}

/* `equals` is the last in `text`, as an event's name may hold others. */
static struct error *parse_work(const char *text, const char *equals, const struct replay *replay,
				struct every_step *step)
{
	AUTO_FREE char *name = trimmed_copy(text, (size_t)(equals - text));
	TRY(find_event(replay, name, &step->event));
	struct error *error = parse_count(equals + 1, &step->size);
	if (!error || !(replay_description(replay)->events.items[step->event].flags & EVENT_CLOCK))
		return error;
	error_destroy(error);
	return parse_duration(equals + 1, 1, &step->size);
}

struct error *check_row_count(const struct every_step *step, uint64_t whole)
{
	if (whole / step->size <= ROWS_MAX)
		return NULL;
	return error_usage("that would make %s rows, over the limit of %s; make it larger",
			   format_count(whole / step->size).text, format_count(ROWS_MAX).text);
}

struct error *parse_every_step(const char *text, const struct replay *replay,
			       const struct filter *filter, struct every_step *step)
{
	const char *equals = strrchr(text, '=');
	uint64_t length_ns = replay_is_live(replay) ? INT64_MAX : replay_length_ns(replay);
	*step = (struct every_step){
		.by_work = equals,
		.from_ns = MIN(filter->from_ns, length_ns),
		.to_ns = MIN(filter->to_ns ?: length_ns, length_ns),
	};
	if (equals)
		TRY(parse_work(text, equals, replay, step));
	else
		TRY(error_append(parse_duration(text, 0, &step->size),
				 "; or, for rows by work, EVENT=COUNT"));
	if (!step->size)
		return error_usage("it must be above 0");
	const struct recording_status *recording_status = replay_status(replay);
	uint64_t whole = !equals ? step->to_ns - step->from_ns
			 : recording_status->ended
				 ? recording_status->summary.totals.items[step->event].count
				 : 0;
	return replay_is_live(replay) ? NULL : check_row_count(step, whole);
}
