#include "query/relevance.h"

/* It counts the leaders' samples, and a member that samples itself does not depend on those. */
static bool rests_on_leader(const struct profile *profile)
{
	const struct profile_event *main = &profile->events.items[profile->main_event];
	if (main->is_weighed)
		return !profile->samples;
	return main->derived || main->kind == EVENT_KIND_DURATION ||
	       main->placed_by == main->leader || !profile->samples;
}

/* The legend says already that the rows of such a member may be far off. */
static bool only_sparse_members_are_misplaced(const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].is_misplaced &&
		    (i == profile->main_event || !is_sparse_member(profile, i)))
			return false;
	return true;
}

bool finding_bears_on(const struct finding *finding, const struct query *query,
		      const struct profile *profile, const struct conclusions *conclusions)
{
	const struct sort *sort = &query->sort;
	bool by_code = sort_is_by_code(sort) || filter_is_by_code(query->filter);
	bool by_function = filter_is_by_code(query->filter) ||
			   (by_code && sort_naming_field(sort) != FIELD_OBJECT);
	switch (finding->kind) {
	case FINDING_NO_SYMBOLS:
	case FINDING_REUSED_CODE:
	case FINDING_INTERPRETED:
		return by_function;
	case FINDING_SHORT_TASKS:
		return by_code && !profile->events.items[profile->main_event].is_weighed &&
		       !only_sparse_members_are_misplaced(profile);
	case FINDING_FEW_SAMPLES:
		return rests_on_leader(profile) && !conclusions->counts_its_samples;
	case FINDING_SHORT_TURNS:
	case FINDING_UNREAD_WAITS:
		return by_code;
	case FINDING_UNSURE_MAPPING:
		return sort->other_count || (query->filter && query->filter->conditions.count);
	case FINDING_CUT_STACKS:
		return view_has_stacks(&query->view) || filter_needs_stacks(query->filter);
	case FINDING_INEXACT_CALLS:
		return query->calls || sort_has(sort, FIELD_REGION) ||
		       (query->filter &&
			(query->filter->regions.count || query->filter->during.count ||
			 query->filter->slow.typed || query->filter->conditions.count));
	default:
		return true;
	}
}

char *finding_cause(const struct finding *finding)
{
	const char *message = finding->message, *end = message;
	while (*end && !(strchr(".;", *end) && end[1] == ' '))
		end++;
	return xstrndup(message, (size_t)(end - message));
}

char *finding_line(const struct finding *finding, bool is_brief, bool *may_advise)
{
	bool advises = *may_advise && finding->kind != FINDING_USER_ONLY &&
		       finding->kind != FINDING_COSTLY;
	*may_advise &= !advises;
	AUTO_FREE char *cause = finding_cause(finding);
	return xasprintf("%s: %s", finding->code, is_brief && !advises ? cause : finding->message);
}
