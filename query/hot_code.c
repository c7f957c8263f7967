#include "query/hot_code.h"

#include "base/clock.h"
#include "base/guest_names.h"
#include "query/answer.h"
#include "query/recorded_program.h"
#include "query/replay/own_code.h"

enum {
	NO_FUNCTION = UINT32_MAX,
	/* The standard error of a share of so many is at most 0.4 points. */
	STACKS_WANTED = 1 << 14,
};

void hot_code_deinit(struct hot_code *hot)
{
	vector_deinit(&hot->functions);
	vector_deinit(&hot->links);
	map_deinit(&hot->function_by_name);
	map_deinit(&hot->link_by_key);
	vector_deinit(&hot->programs);
	map_deinit(&hot->program_by_path);
	map_deinit(&hot->objects_met);
	vector_deinit(&hot->sites);
}

bool hot_code_suits(const struct sort *sort)
{
	return sort_has(sort, FIELD_SYMBOL) && sort_has(sort, FIELD_OBJECT) &&
	       !sort_has(sort, FIELD_SRCLINE) && !sort_has(sort, FIELD_ADDRESS);
}

uint32_t hot_code_stride(const struct replay *replay)
{
	const struct event *first = replay_description(replay)->events.items;
	const struct summary *summary = &replay_status(replay)->summary;
	if (!summary->totals.count || !first->period ||
	    replay_description(replay)->call_graph == CALL_GRAPH_NONE)
		return 0;
	const struct event_total *total = summary->totals.items;
	uint64_t samples = first->flags & EVENT_FREQUENCY
				   ? total->running_ns / MAX(NS_PER_S / first->period, 1)
				   : total->count / first->period;
	uint64_t stride = MIN(samples / STACKS_WANTED, (uint64_t)UINT16_MAX);
	return stride > 1 ? (uint32_t)stride : 0;
}

static void scale(const struct hot_code *hot, uint64_t *count)
{
	*count = proportion(hot->sampled[HOT_WORK], *count, hot->walked[HOT_WORK]);
}

void hot_code_settle(struct hot_code *hot)
{
	if (!hot->is_estimate || !hot->walked[HOT_WORK])
		return;
	scale(hot, &hot->in_system_callees[HOT_WORK]);
	vector_for_each(function, &hot->functions) {
		scale(hot, &function->charged[HOT_WORK].count);
		scale(hot, &function->inclusive[HOT_WORK]);
	}
	vector_for_each(link, &hot->links)
		if (link->measure == HOT_WORK) {
			scale(hot, &link->amount.count);
			scale(hot, &link->indirect);
		}
	hot->walked[HOT_WORK] = hot->sampled[HOT_WORK];
}

/* A sum such as thread-time is told by its parts, since running and waiting have other cures. */
static void choose_events(struct hot_code *hot, const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		uint32_t *chosen =
			&hot->events[event->kind == EVENT_KIND_DURATION ? HOT_WAITS : HOT_WORK];
		bool is_part = event->part_of && event->part_of == profile->main_event;
		if (!*chosen && !event->derived && (i == profile->main_event || is_part))
			*chosen = i + 1;
	}
	/* Waits that held nothing up are of no interest. */
	if (hot->events[HOT_WAITS] && profile->events.items[profile->main_event].derived)
		hot->events[HOT_WAITS] = profile_path_event(profile)
						 ? profile_path_event(profile) + 1
						 : hot->events[HOT_WAITS];
}

static void meet_source(struct hot_code *hot, const struct profile *profile,
			const struct source *source)
{
	if (!hot->sources)
		choose_events(hot, profile);
	hot->sources = profile->sources.count;
	hot->has_stacks |= source->account->description->call_graph != CALL_GRAPH_NONE;
	hot->sites.count = 0;
	vector_resize(&hot->sites, sites_count(&source->sums->sites));
}

/* `path` is the profile's text. */
static void meet_program(struct hot_code *hot, const struct replay *replay, uint32_t object,
			 const char *path)
{
	if (map_find(&hot->objects_met, object, hot->sources))
		return;
	map_set(&hot->objects_met, object, hot->sources, true);
	struct source_build build = replay_build(replay, object);
	build.path = path;
	uint32_t index = *map_insert(&hot->program_by_path, (uintptr_t)path, 0,
				     (uint32_t)hot->programs.count);
	if (index == hot->programs.count)
		vector_push(&hot->programs, build);
	else if (!same_build_id(&hot->programs.items[index].id, &build.id))
		hot->programs.items[index].path = NULL;
}

bool hot_code_can_list(const struct hot_code *hot, const struct hot_function *function)
{
	const uint32_t *index = map_find(&hot->program_by_path, (uintptr_t)function->object, 0);
	/* A JIT, or two runs of Python, may have put different code of one name in one place. */
	if (!index)
		return function->has_recorded_lines && hot->sources == 1 &&
		       guest_name_of(function->symbol).kind == GUEST_PYTHON;
	const struct source_build *build = &hot->programs.items[*index];
	return build->path && recorded_program_has(build, function->start, function->size);
}

static struct hot_site name_site(struct answer *answer, const struct source *source,
				 uint32_t number)
{
	struct hot_code *hot = answer->query->hot_code;
	struct code_site site = sites_get(&source->sums->sites, number);
	if (!answer->profile->view.inlined)
		site = (struct code_site){ site.function };
	const struct function_record *record = replay_function(source->replay, site.function);
	const struct object_record *object = replay_object(source->replay, record->object);
	const char *symbol = site.inlined ?: replay_symbol(source->replay, site.function);
	struct hot_function function = { profile_keep(answer->profile, symbol),
					 profile_keep(answer->profile, object->path),
					 is_own_code(symbol, object),
					 record->unnamed && !site.inlined,
					 record->source_size,
					 record->start,
					 record->size };
	if (object->kind == OBJECT_FILE)
		meet_program(hot, source->replay, record->object, function.object);
	uint64_t twin =
		site.inlined ? 0 : twins_place(&answer->twins, source->replay, site.function);
	/* node has a name for each way in which it compiled one function. */
	AUTO_FREE char *untiered = without_tier(symbol);
	uint32_t index = *map_insert(
		&hot->function_by_name, (uintptr_t)profile_keep(answer->profile, untiered),
		(uintptr_t)function.object ^ twin << 48, (uint32_t)hot->functions.count);
	if (index == hot->functions.count)
		vector_push(&hot->functions, function);
	return (struct hot_site){ index, site.outer, true,
				  filter_judge_frame(source->filter, symbol, object) &
					  FRAME_HIDDEN };
}

/* What a walk outwards through one stack has met. */
struct stack_walk {
	struct answer *answer;
	const struct source *source;
	enum hot_measure measure;
	uint64_t count;
	uint32_t innermost, owner, callee, caller;
	bool is_indirect;
};

static void meet_frame(struct hot_code *hot, struct stack_walk *walk, const struct hot_site *site)
{
	struct hot_function *function = &hot->functions.items[site->function];
	bool is_own = function->is_own && !site->is_hidden;
	if (is_own && function->last_stack != hot->stacks) {
		function->last_stack = hot->stacks;
		function->inclusive[walk->measure] += walk->count;
	}
	if (walk->innermost == NO_FUNCTION && !site->is_hidden)
		walk->innermost = site->function;
	if (walk->owner == NO_FUNCTION) {
		*(is_own ? &walk->owner : &walk->callee) = site->function;
	} else if (walk->caller == NO_FUNCTION && site->function != walk->owner) {
		if (is_own && !function->is_unnamed)
			walk->caller = site->function;
		else
			walk->is_indirect = true;
	}
}

static void walk_site(struct hot_code *hot, struct stack_walk *walk, uint32_t number)
{
	while (number && number != SITE_CUT) {
		struct hot_site *site = &hot->sites.items[number];
		if (!site->is_known)
			*site = name_site(walk->answer, walk->source, number);
		meet_frame(hot, walk, site);
		number = site->outer;
	}
}

static void add_amount(struct hot_amount *sum, struct hot_amount more)
{
	sum->count += more.count;
	sum->samples += more.samples;
}

static void add_link(struct hot_code *hot, struct hot_link link)
{
	uint32_t index = *map_insert(&hot->link_by_key, (uint64_t)link.function << 32 | link.other,
				     link.measure << 8 | link.relation, (uint32_t)hot->links.count);
	if (index == hot->links.count) {
		vector_push(&hot->links, link);
		return;
	}
	add_amount(&hot->links.items[index].amount, link.amount);
	hot->links.items[index].indirect += link.indirect;
}

void hot_code_add(struct answer *answer, const struct source *source, const struct tally *tally,
		  const struct bucket *bucket, uint32_t event, struct hot_amount amount)
{
	struct hot_code *hot = answer->query->hot_code;
	if (hot->sources != answer->profile->sources.count)
		meet_source(hot, answer->profile, source);
	enum hot_measure measure = hot->events[HOT_WAITS] == event + 1 ? HOT_WAITS : HOT_WORK;
	if (hot->events[measure] != event + 1)
		return;
	struct code_site code = sites_get(&source->sums->sites, bucket->site);
	if (bucket->site && is_idle_function(source->replay, code.function)) {
		hot->idle += amount.count;
		return;
	}
	hot->totals[measure] += amount.count;
	if (!bucket->site)
		return;
	hot->sampled[measure] += amount.count;
	if (bucket->callers == STACK_LEFT_OUT)
		return;
	uint32_t stride = source->sums->group_by.stack_stride;
	if (stride && !bucket->event) {
		amount.count *= stride;
		hot->is_estimate = true;
	}
	hot->walked[measure] += amount.count;
	hot->stacks++;
	struct stack_walk walk = { answer, source, measure, amount.count };
	walk.innermost = walk.owner = walk.callee = walk.caller = NO_FUNCTION;
	walk_site(hot, &walk, bucket->site);
	struct path callers = path_at(&tally->stacks, bucket->callers);
	for (size_t i = callers.count; i-- > 0;)
		walk_site(hot, &walk, callers.items[i]);

	uint32_t charged = walk.owner != NO_FUNCTION ? walk.owner : walk.innermost;
	if (charged != NO_FUNCTION)
		add_amount(&hot->functions.items[charged].charged[measure], amount);
	if (walk.owner != NO_FUNCTION && walk.callee != NO_FUNCTION) {
		hot->in_system_callees[measure] += amount.count;
		add_link(hot, (struct hot_link){ walk.owner, walk.callee, measure,
						 HOT_SYSTEM_CALLEE, amount });
	}
	if (walk.caller != NO_FUNCTION)
		add_link(hot, (struct hot_link){ walk.owner, walk.caller, measure, HOT_CALLER,
						 amount, walk.is_indirect ? amount.count : 0 });
}
