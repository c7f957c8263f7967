#include "query/sampling_error.h"

#include "format/schema.h"

#include <math.h>

static const double STANDARD_ERRORS = 2;

bool filter_keeps_tasks_whole(const struct filter *filter)
{
	struct filter rest = filter ? *filter : (struct filter){ 0 };
	rest.pids = rest.tids = (id_ranges){ 0 };
	rest.comms = (string_vector){ 0 };
	return !filter_is_active(&rest);
}

static bool sort_keeps_tasks_whole(const struct sort *sort)
{
	for (size_t i = 0; i < sort->count; i++) {
		enum field field = sort->fields[i];
		const char *name = sort_field_name(sort, field);
		if (field != FIELD_PID && field != FIELD_TID && field != FIELD_COMM &&
		    field != FIELD_FILE && strcmp(name, ppid_field.name) != 0 &&
		    strcmp(name, cmdline_field.name) != 0)
			return false;
	}
	return true;
}

/* The recorder knows each thread's count of a counter, but not of a signed quantity. */
static bool is_exact(const struct profile *profile, const struct row_key *key, uint32_t event)
{
	return profile->events.items[event].kind != EVENT_KIND_SIGNED &&
	       profile->keeps_tasks_whole && (!key || sort_keeps_tasks_whole(&profile->sort));
}

/*
 * A sample stands for no more than its thread allocated. In a short thread that may be just itself,
 * so it has no variance, though other threads' blocks from the same code went unsampled.
 */
static bool may_lack_blocks(const struct profile *profile, const struct profile_row *row,
			    uint32_t index)
{
	const struct profile_event *events = profile->events.items;
	if (!row->amounts[index].samples)
		return false;
	for (size_t i = 0; i < profile->events.count; i++)
		if (events[i].is_weighed && row->amounts[i].variance)
			return true;
	return events[index].tail > events[index].sampled;
}

double row_error(const struct profile *profile, const struct profile_row *row, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	const struct amount *amount = &row->amounts[index];
	if (!event->is_weighed || event->unavailable || row->is_unseen)
		return NAN;
	if (is_exact(profile, row->key, index))
		return 0;
	double error = STANDARD_ERRORS * sqrt(variance_as_real(amount->variance));
	/* Some of what is in [tail] was the row's. */
	if (event->sampled && event->kind != EVENT_KIND_SIGNED && row->key &&
	    (error > 0 || may_lack_blocks(profile, row, index)))
		error += (double)amount->count * (double)event->tail / (double)event->sampled;
	return ceil(error);
}
