#include "query/answer.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/units.h"
#include "format/schema.h"
#include "query/absent.h"
#include "query/calls.h"
#include "query/events.h"
#include "query/lineless.h"
#include "query/longest_waits.h"
#include "query/replay/truncated_stacks.h"
#include "query/sampling_error.h"
#include "query/unseen.h"

enum {
	/* Beyond one stack in this many, cut ones are worth a finding. */
	CUT_STACKS_PARTS = 5,
};

void answer_init(struct answer *answer, const struct query *query, struct profile *profile)
{
	const struct filter *filter = query->filter;
	*answer = (struct answer){ query, profile };
	string_table_add(&answer->paths, "");
	profile->sort = query->sort;
	profile->view = query->view;
	profile->view.annotated = profile_keep(profile, query->view.annotated);
	profile->view.root = profile_keep(profile, query->view.root);
	profile->complete = profile->follows_leaders = true;
	profile->filtered = filter_is_active(filter);
	profile->hides_system_code = filter && filter->own_code;
	profile->cut_in_time = sort_has(&query->sort, FIELD_TIME);
}

void answer_deinit(struct answer *answer)
{
	vector_deinit(&answer->places);
	string_table_deinit(&answer->tasks);
	string_table_deinit(&answer->codes);
	string_table_deinit(&answer->paths);
	vector_deinit(&answer->leaves);
	vector_deinit(&answer->first_leaf_by_task);
	vector_deinit(&answer->first_leaf_by_path);
	map_deinit(&answer->leaf_by_key);
	vector_deinit(&answer->amounts);
	map_deinit(&answer->row_by_key);
	vector_deinit(&answer->recent_by_code);
	free(answer->blended_by_code);
	vector_deinit(&answer->functions_met);
	twins_deinit(&answer->twins);
	remarks_deinit(&answer->remarks);
	blends_deinit(&answer->blends);
}

static bool hides_arguments(const struct query *query)
{
	for (size_t i = 0; i < query->sort.other_count; i++)
		if (same_spelling(query->sort.others[i].name, cmdline_field.name))
			return false;
	return query->is_for_sharing;
}

char *query_subject(const struct query *query, const char *subject)
{
	const char *space = *subject == '\'' ? strstr(subject, "' ") : strchr(subject, ' ');
	if (!space || *subject == '-' || !hides_arguments(query))
		return xstrdup(subject);
	return xasprintf("%.*s ...", (int)(space - subject) + (*space != ' '), subject);
}

/* Advice may end in a command to record again with. */
static void hide_advised_commands(struct findings *findings)
{
	vector_for_each(finding, &findings->list) {
		const char *advice = strstr(finding->message, "leadsamp record");
		const char *command = advice ? strstr(advice, " -- ") : NULL;
		if (command)
			finding->message =
				arena_printf(&findings->arena, "%.*s -- COMMAND",
					     (int)(command - finding->message), finding->message);
	}
}

static void find_overlap(struct profile *profile)
{
	const struct profile_source *last = vector_last(&profile->sources);
	for (const struct profile_source *other = profile->sources.items;
	     other < last && !findings_have(&profile->findings, FINDING_OVERLAP); other++) {
		uint64_t from_ns = MAX(other->start_unix_ns, last->start_unix_ns);
		uint64_t to_ns = MIN(other->start_unix_ns + other->duration_ns,
				     last->start_unix_ns + last->duration_ns);
		if (other->run_unix_ns && other->run_unix_ns == last->run_unix_ns &&
		    from_ns < to_ns)
			findings_add(&profile->findings, FINDING_OVERLAP,
				     "%s and %s hold the same %s of one run, which is thus counted "
				     "twice; read one of them at a time",
				     other->path, last->path,
				     format_duration(to_ns - from_ns).text);
	}
}

/* The target's flags, after the program that was attached to if that is known. */
static char *name_target(const struct replay *replay)
{
	const struct description *description = replay_description(replay);
	const struct process_index *index = replay_processes(replay);
	bool is_of_tasks =
		starts_with(description->target, "-p ") || starts_with(description->target, "-t ");
	struct value cmdline =
		is_of_tasks && index->list.count
			? process_index_value(
				  index, index->list.items->record.id,
				  description_find_field(description, cmdline_field.name),
				  cmdline_field.type)
			: NULL_VALUE;
	if (!value_is_known(cmdline) || !*cmdline.text)
		return xstrdup(description->target);
	/* Its arguments may be secret, so they stay out. */
	AUTO_FREE char *program = xstrndup(cmdline.text, strcspn(cmdline.text, " :"));
	return xasprintf("%s (%s)", file_name(program), description->target);
}

struct error *answer_meet(struct answer *answer, const struct replay *replay)
{
	struct profile *profile = answer->profile;
	const struct description *description = replay_description(replay);
	const struct recording_status *recording_status = replay_status(replay);
	AUTO_FREE char *subject = *description->target
					  ? name_target(replay)
					  : query_subject(answer->query, description->command);
	vector_push(&profile->sources,
		    (struct profile_source){
			    .path = profile_keep(profile, replay_path(replay)),
			    .subject = profile_keep(profile, subject),
			    .duration_ns = recording_status->ended
						   ? recording_status->summary.wall_ns
						   : replay_length_ns(replay),
			    .length_ns = replay_length_ns(replay),
			    .start_unix_ns = description->start_unix_ns,
			    .run_unix_ns = description->start_unix_ns - description->part_from_ns,
		    });
	find_overlap(profile);
	const struct filter *filter = answer->query->filter;
	TRY(replay_check_filter(replay, filter));
	TRY(sort_meet(&profile->sort, replay, filter ? filter->calls : NULL));
	if (profile->sources.count == 1)
		TRY(events_adopt(profile, description, answer->query));
	TRY(events_match(profile, replay, &answer->places));
	return events_match_metrics(profile, replay, answer->query);
}

static void find_view_limits(const struct answer *answer, const struct source *source,
			     struct findings *findings)
{
	const struct profile *profile = answer->profile;
	const struct event_account *first = source->account->events.items;
	if ((view_has_stacks(&profile->view) || filter_needs_stacks(source->filter)) &&
	    source->account->description->call_graph == CALL_GRAPH_NONE)
		findings_add(findings, FINDING_NO_STACKS,
			     "no callers were recorded, so each function has only its own counts; "
			     "record with -g");
	if ((answer->query->warns_of_truncated_stacks || filter_needs_stacks(source->filter)) &&
	    first->truncated_stacks > first->samples / CUT_STACKS_PARTS &&
	    !findings_have(findings, FINDING_CUT_STACKS))
		findings_add(findings, FINDING_CUT_STACKS,
			     "%.1f%% of the stacks lack their outer callers, so the counts with "
			     "callees, "
			     "and those of --own-code, are too low; %s",
			     100 * (double)first->truncated_stacks / (double)first->samples,
			     advice_for_truncated_stacks(source->account->description));
	if (profile->view.inlined || sort_has(&profile->sort, FIELD_SRCLINE))
		find_lineless(profile, source, findings);
	find_unmatched_patterns(source, findings);
}

struct error *answer_add(struct answer *answer, const struct sums *sums,
			 const struct filter *filter, bool has_all_tasks)
{
	struct profile *profile = answer->profile;
	struct source source = { sums->replay,	       &sums->account,		filter,
				 answer->places.items, sums->group_by.slice_ns, sums };
	for (size_t i = 0; i < profile->sort.count; i++)
		source.sorted[i] =
			sort_field_in(&profile->sort, profile->sort.fields[i], sums->replay);
	if (answer->query->examine)
		TRY(answer->query->examine(answer->query->context, &source));
	TRY(leaves_add(answer, &source, has_all_tasks));
	if (answer->query->calls)
		TRY(calls_add(answer->query->calls, profile, &source));
	if (answer->query->lists_waits)
		TRY(longest_waits_add(profile, &source, answer->query->waits_wanted));
	const struct critical_path *path = replay_critical_path(source.replay);
	for (enum path_state state = 0; path && state < PATH_STATES; state++)
		profile->path_ns_by_state[state] += path->ns_by_state[state];
	profile->idle_threads += path && path->sets_idle_aside ? path->idle_tids.count : 0;
	events_add_account(profile, source.account, source.places);
	profile->complete &= source.account->complete;
	profile->cut_in_time |= filter->from_ns || filter->to_ns;
	profile->follows_leaders &= sums->follows_leaders;
	for (size_t i = 0; i < sums->fits.count; i++) {
		profile->events.items[source.places[i]].mismatch += sums->fits.items[i].mismatch;
		profile->members_overrun |= sums->fits.items[i].overrun != 0;
	}
	vector_for_each(name, &sums->sites.functions_met)
		vector_push(&answer->functions_met, profile_keep(profile, *name));

	CLEANUP(findings_deinit) struct findings findings = { 0 };
	findings_add_all(&findings, &source.account->findings);
	find_view_limits(answer, &source, &findings);
	remarks_add(&answer->remarks, replay_path(sums->replay), &findings);
	return NULL;
}

static void add_to_ledger(struct profile_event *event, const struct leaf *leaf, uint64_t count)
{
	*(leaf->kind == READOUT_SAMPLE ? &event->sampled
	  : leaf->kind == READOUT_GAP  ? &event->gap
				       : &event->tail) += count;
	if (leaf->kind == READOUT_GAP)
		event->gap_by_cause[leaf->cause] += count;
}

/* Settles the leaves' amounts, and sums them. `unfiltered` also gets those that are left out. */
static void sum_leaves(struct answer *answer, struct amount *unfiltered)
{
	struct profile *profile = answer->profile;
	size_t events = profile->events.count;
	vector_resize(&profile->amounts, events);
	vector_for_each(leaf, &answer->leaves) {
		struct amount *amounts =
			leaf_amounts(answer, (size_t)(leaf - answer->leaves.items));
		/* A derived event comes after its parts. */
		for (size_t i = 0; i < events; i++) {
			struct profile_event *event = &profile->events.items[i];
			/* Some recordings may have counted it, but a part must not pass for the
			 * sum. */
			if (event->unavailable)
				amounts[i] = (struct amount){ 0 };
			/* A wait is no sample, so thread-time has the samples of the clock. */
			if (event->part_of)
				amount_add(&amounts[event->part_of],
					   &(struct amount){ amounts[i].count,
							     event->kind == EVENT_KIND_DURATION
								     ? 0
								     : amounts[i].samples,
							     { amounts[i].estimate } });
			amount_add(&unfiltered[i], &amounts[i]);
			if (leaf->frame == FRAME_LEFT_OUT)
				amounts[i] = (struct amount){ 0 };
			amount_add(&profile->amounts.items[i], &amounts[i]);
			add_to_ledger(event, leaf, amounts[i].count);
		}
		profile->total.has_tail |= leaf->has_tail && leaf->frame != FRAME_LEFT_OUT;
	}
	profile->total.amounts = profile->amounts.items;
}

static bool has_named_function(const struct profile *profile)
{
	if (profile->view.root)
		return profile->branches.count;
	vector_for_each(row, &profile->rows)
		if (row->key->object)
			return true;
	return !profile->view.annotated;
}

/* Filters by time or task that leave nothing have a finding from the ledger. */
static void find_emptiness(struct profile *profile, const struct amount *unfiltered)
{
	bool had_counts = false;
	for (size_t i = 0; i < profile->events.count; i++) {
		if (profile->total.amounts[i].count)
			return;
		had_counts |= unfiltered[i].count != 0;
	}
	if (had_counts && !findings_have(&profile->findings, FINDING_NO_MATCH))
		findings_add(&profile->findings, FINDING_NO_MATCH,
			     "no function passes the filters; widen them");
}

struct error *answer_finish(struct answer *answer)
{
	struct profile *profile = answer->profile;
	const struct filter *filter = answer->query->filter;
	unseen_mark(answer);
	TRY(events_settle_main(profile, answer->query->event != NULL));
	profile->lacks_code = filter_is_by_code(filter);
	profile->keeps_tasks_whole = filter_keeps_tasks_whole(filter);
	if (sort_is_by_task(&profile->sort) || filter_is_by_task(filter))
		profile->follows_leaders &= !profile->members_overrun;
	AUTO_FREE struct amount *unfiltered = xcalloc(profile->events.count, sizeof(*unfiltered));
	sum_leaves(answer, unfiltered);
	events_finish(profile);
	profile->samples = profile->total.amounts[profile->main_event].samples;

	/* Short recordings may add up to enough, unless each has rows of its own. */
	bool enough = profile->leader_samples >= ENOUGH_SAMPLES &&
		      !sort_has(&profile->sort, FIELD_FILE) && profile->sources.count > 1;
	remarks_say(&answer->remarks, profile->sources.count > 1, enough, &profile->findings);
	find_emptiness(profile, unfiltered);
	/* One more, for [other]. */
	answer->blended_by_code = xcalloc(answer->codes.strings.count + 1, sizeof(bool));
	blends_finish(&answer->blends, profile, unfiltered, answer->blended_by_code);

	if (hides_arguments(answer->query))
		hide_advised_commands(&profile->findings);
	if (answer->query->calls)
		calls_finish(answer->query->calls, profile);
	map_deinit(&answer->leaf_by_key);
	if (answer->query->visit)
		memset(vector_extend(&profile->row_by_leaf, answer->leaves.count), 0xff,
		       answer->leaves.count * sizeof(uint32_t));
	TRY(profile->view.tree ? tree_make(answer) : rows_make(answer));
	profile->total.inclusive = view_has_stacks(&profile->view) ? profile->total.amounts : NULL;
	return has_named_function(profile) || answer->query->allows_absent_root
		       ? NULL
		       : refuse_absent_function(&profile->view, &answer->functions_met);
}
