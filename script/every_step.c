#include "script/every_step.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "base/units.h"

enum {
	ROWS_MAX = 100000000,
};

static struct error *find_event(const struct replay *replay, const char *name, uint32_t *found)
{
	const struct description *description = replay_description(replay);
	for (*found = 0; *found < description->events.count; ++*found) {
		if (!same_spelling(name, description->events.items[*found].name))
			continue;
		const char *why = event_unavailable(description, replay_condition(replay), *found);
		return why ? error_usage("%s was not counted: %s", name, why) : NULL;
	}
	struct error *error = error_usage("'%s' was not recorded; choose from", name);
	vector_for_each(event, &description->events)
		error = error_append(error, "%s %s", event == description->events.items ? "" : ",",
				     event->name);
	return error;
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
	uint64_t length_ns =
		subtract_or_zero(replay_end_ns(replay), replay_description(replay)->start_ns);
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
	const struct condition *condition = replay_condition(replay);
	uint64_t whole = !equals	    ? step->to_ns - step->from_ns
			 : condition->ended ? condition->summary.totals.items[step->event].count
					    : 0;
	return check_row_count(step, whole);
}
