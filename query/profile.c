#include "query/profile.h"

#include "query/replay/names.h"

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->sources);
	vector_deinit(&profile->events);
	metrics_deinit(&profile->metrics);
	vector_deinit(&profile->rows);
	vector_deinit(&profile->longest_waits);
	vector_deinit(&profile->branches);
	findings_deinit(&profile->findings);
	map_deinit(&profile->start_by_twin);
	map_deinit(&profile->system_code);
	vector_deinit(&profile->row_by_leaf);
	vector_deinit(&profile->amounts);
	vector_deinit(&profile->inclusive);
	vector_deinit(&profile->calls);
	map_deinit(&profile->built_by_srcline);
	map_deinit(&profile->start_line_by_code);
	string_table_deinit(&profile->text);
	string_table_deinit(&profile->keys);
}

const struct profile_row *profile_next_row(const struct profile *profile, struct row_cursor *cursor)
{
	const size_t rows_ahead = 8;
	if (!profile->view.tree && cursor->index + rows_ahead < profile->rows.count)
		row_prefetch(&profile->rows.items[cursor->index + rows_ahead]);
	if (!profile->view.tree)
		return cursor->index < profile->rows.count ? &profile->rows.items[cursor->index++]
							   : NULL;
	if (cursor->index == profile->branches.count)
		return NULL;
	const struct branch *branch = &profile->branches.items[cursor->index];
	uint32_t step = cursor->step++;
	if (cursor->step == branch->length) {
		*cursor = (struct row_cursor){ cursor->index + 1 };
		return &branch->last;
	}
	cursor->row = (struct profile_row){
		.key = profile->rows.items[profile->calls.items[branch->first_call + step]].key,
		.amounts = profile->inclusive.items, /* a tree's first are zeros */
		.inclusive = branch->last.inclusive,
		.depth = branch->last.depth - (branch->length - cursor->step),
		.is_unseen = branch->last.is_unseen,
	};
	return &cursor->row;
}

static uint64_t twin_key(const struct row_key *key, uint64_t twin)
{
	return (uintptr_t)key->object ^ twin << 48;
}

void profile_note_start(struct profile *profile, const struct row_key *key, uint64_t start)
{
	map_set(&profile->start_by_twin, (uintptr_t)key->symbol, twin_key(key, key->twin),
		(uint32_t)start);
	profile->has_twins |= key->twin;
}

uint64_t row_twin_start(const struct profile *profile, const struct row_key *key)
{
	if (!profile->has_twins || !map_find(&profile->start_by_twin, (uintptr_t)key->symbol,
					     twin_key(key, key->twin ?: 1)))
		return 0;
	const uint32_t *start =
		map_find(&profile->start_by_twin, (uintptr_t)key->symbol, twin_key(key, key->twin));
	return start ? *start : 0;
}

bool row_is_idle(const struct profile *profile, const struct row_key *key)
{
	return profile->idle_threads && key->symbol && !strcmp(key->symbol, NAME_OF_IDLE);
}

uint32_t profile_path_event(const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].kind == EVENT_KIND_DURATION &&
		    !strcmp(profile->events.items[i].name, CRITICAL_TIME))
			return i;
	return 0;
}

uint64_t profile_path_ns(const struct profile *profile)
{
	uint64_t ns = 0;
	for (enum path_state state = 0; state < PATH_STATES; state++)
		ns += profile->path_ns_by_state[state];
	return ns;
}

bool amounts_hold_any(const struct profile *profile, const struct amount *amounts)
{
	for (size_t event = 0; event < profile->events.count; event++)
		if (amounts[event].count || amounts[event].samples)
			return true;
	return false;
}

uint64_t profile_duration_ns(const struct profile *profile)
{
	uint64_t duration_ns = 0;
	vector_for_each(source, &profile->sources)
		duration_ns += source->duration_ns;
	return duration_ns;
}

const char *profile_subject(const struct profile *profile)
{
	const char *subject = profile->sources.items[0].subject;
	vector_for_each(source, &profile->sources)
		if (source->subject != subject)
			return NULL;
	return *subject ? subject : NULL;
}
