/* Gives the sums of one recording their names, applies the filters, and adds them to the leaves. */
#include "base/arithmetic.h"
#include "query/answer.h"
#include "query/events.h"
#include "query/hot_code.h"
#include "query/replay/names.h"
#include "query/replay/own_code.h"
#include "query/replay/pattern.h"
#include "query/replay/stack_filter.h"
#include "query/table_limit.h"
#include "query/unseen.h"

#include <math.h>

enum {
	NO_TASK = UINT32_MAX,
	BUCKETS_AT_ONCE = 32,
	CACHE_LINE_BYTES = 64,
};

/* What the query makes of a site. */
struct judged {
	uint32_t frame;
	uint32_t outer;
	uint8_t verdicts; /* enum frame_verdict */
	bool is_known;
};

/* And of a stack of callers. */
struct judged_callers {
	struct filtered_stack stack;
	uint32_t path;
	bool is_known, has_path;
};

/* What the counts in the readouts of one event stand for. */
struct event_series {
	bool leads, is_weighed;
	uint32_t count;
	struct placed_event events[GROUP_EVENTS_MAX];
	uint64_t fixed_factors[GROUP_EVENTS_MAX];
};

struct grouping {
	struct answer *answer;
	const struct source *source;
	bool by_code, needs_callers;
	uint32_t marks[READOUT_TAIL + 1]; /* the frames of readouts with no code */
	struct judged cut;
	struct filtered_stack no_frames; /* it shows [hidden] */
	VECTOR(struct judged) by_site;
	struct event_series **series_by_event;
	struct arena arena;
	struct map unseen_processes;
	/* For the tally at hand. */
	const struct tally *tally;
	u32_vector tasks, frames;
	VECTOR(struct judged_callers) by_stack;
	bool *is_minor; /* find_minor_values() */
	uint32_t other_task; /* where those go */
};

static void grouping_deinit(struct grouping *grouping)
{
	vector_deinit(&grouping->by_site);
	arena_deinit(&grouping->arena);
	map_deinit(&grouping->unseen_processes);
	vector_deinit(&grouping->tasks);
	vector_deinit(&grouping->frames);
	vector_deinit(&grouping->by_stack);
	free(grouping->is_minor);
}

static struct row_key key_of_site(struct profile *profile, const struct subject *subject)
{
	struct row_key key = row_key_unknown();
	for (size_t i = 0; i < profile->sort.count; i++)
		if (field_is_code(profile->sort.fields[i]))
			row_key_set(&key, profile->sort.fields[i],
				    field_value(subject, profile->sort.fields[i]));
	row_key_keep(&key, &profile->text);
	return key;
}

uint32_t answer_mark(struct answer *answer, const char *name, struct row_key key)
{
	const struct sort *sort = &answer->profile->sort;
	const char **text = &key.values[sort_naming_field(sort)].text;
	if (!sort_is_by_code(sort))
		key = row_key_unknown();
	else if (!*text)
		*text = profile_keep(answer->profile, name);
	return string_table_add_bytes(&answer->codes, &key, sizeof(key));
}

static uint32_t answer_code_of_kind(struct answer *answer, enum readout_kind kind)
{
	static const char *const names[] = { "[unknown]", "[gap]", "[tail]" };
	struct row_key key = row_key_unknown();
	key.kind = kind;
	return answer_mark(answer, names[kind], key);
}

static struct judged judge(const struct grouping *grouping, uint32_t code, const char *symbol,
			   const struct object_record *object)
{
	const char *root = grouping->answer->profile->view.root;
	unsigned verdicts = filter_judge_frame(grouping->source->filter, symbol, object);
	bool is_root = root && symbol && names_frame(root, symbol, object);
	return (struct judged){ code << FRAME_CODE_SHIFT | (is_root ? FRAME_IS_ROOT : 0), 0,
				(uint8_t)verdicts, true };
}

static struct judged name_site(struct grouping *grouping, struct code_site site)
{
	struct answer *answer = grouping->answer;
	struct profile *profile = answer->profile;
	struct replay *replay = grouping->source->replay;
	uint32_t number = site_function(site);
	if (!number)
		return judge(grouping, answer_mark(answer, NAME_OF_OTHER, row_key_unknown()), NULL,
			     NULL);
	const struct function_record *function = replay_function(replay, number);
	const struct object_record *object = replay_object(replay, function->object);
	const char *symbol = site.inlined ?: replay_symbol(replay, number);
	if (!site.function)
		return judge(grouping, answer_mark(answer, NAME_OF_OTHER, row_key_unknown()),
			     symbol, object);
	struct row_key key = key_of_site(
		profile, &(struct subject){ replay, &site, .scratch = &grouping->arena });
	key.offset = key.address ? site.offset : 0;
	if (key.symbol && key.object && !site.inlined) {
		key.twin = (uint16_t)twins_place(&answer->twins, replay, site.function);
		profile_note_start(profile, &key, function->start);
	}
	key.is_kernel = key.object && object->kind == OBJECT_KERNEL;
	key.is_unnamed = key.symbol && !site.inlined && function->unnamed;
	if (key.srcline)
		map_set(&profile->built_by_srcline, (uintptr_t)key.srcline, 0, site.built);
	if (key.srcline && site.start_line)
		map_set(&profile->start_line_by_code, (uintptr_t)key.symbol, (uintptr_t)key.srcline,
			site.start_line);
	if (profile->view.tree && !answer->query->shows_every_frame && key.symbol &&
	    !is_own_code(symbol, object))
		map_set(&profile->system_code, (uintptr_t)key.symbol, (uintptr_t)key.object, true);
	if (profile->view.root)
		vector_push(&answer->functions_met, profile_keep(profile, symbol));
	return judge(grouping, answer_mark(answer, "[unknown]", key), symbol, object);
}

static inline const struct judged *judge_site(struct grouping *grouping, uint32_t number)
{
	struct judged *judged =
		number == SITE_CUT ? &grouping->cut : &grouping->by_site.items[number];
	if (judged->is_known)
		return judged;
	struct code_site site = sites_get(&grouping->source->sums->sites, number);
	/* The sums may be finer than the query. */
	if (!grouping->answer->profile->view.inlined) {
		site.inlined = NULL;
		site.outer = 0;
	}
	*judged = name_site(grouping, site);
	judged->outer = site.outer;
	return judged;
}

/* Adds the site's frames to the stack, and those that are not hidden to `frames`. */
static struct filtered_stack add_frames(struct grouping *grouping, struct filtered_stack stack,
					uint32_t site)
{
	const struct judged *judged = judge_site(grouping, site);
	if (judged->outer)
		stack = add_frames(grouping, stack, judged->outer);
	if (!(judged->verdicts & FRAME_HIDDEN))
		vector_push(&grouping->frames, judged->frame);
	/* What stands for missing callers is no code, and so takes no counts of hidden callees. */
	return site == SITE_CUT ? stack : stack_add_frame(stack, judged->frame, judged->verdicts);
}

static struct filtered_stack begin_frames(struct grouping *grouping, uint32_t callers)
{
	struct path sites = path_at(&grouping->tally->stacks, callers);
	struct filtered_stack stack = grouping->no_frames;
	u32_vector *frames = &grouping->frames;
	const struct judged *by_site = grouping->by_site.items;
	frames->count = 0;
	for (size_t i = 0; i < sites.count;) {
		/* A run of sites that are known, and each one frame that shows, needs no checks. */
		size_t room = sites.count - i;
		uint32_t *next = vector_extend(frames, room), *end = next + room;
		for (; next < end && sites.items[i] != SITE_CUT; i++) {
			const struct judged *site = &by_site[sites.items[i]];
			if (!site->is_known || site->outer || site->verdicts & FRAME_HIDDEN)
				break;
			stack = stack_add_frame(stack, *next++ = site->frame, site->verdicts);
		}
		frames->count -= (size_t)(end - next);
		if (i < sites.count)
			stack = add_frames(grouping, stack, sites.items[i++]);
	}
	return stack;
}

/* A view with a root shows no stack that lacks it, so those need not be kept. */
static bool is_in_view(const struct grouping *grouping, uint32_t innermost)
{
	if (!grouping->answer->profile->view.root)
		return true;
	vector_for_each(frame, &grouping->frames)
		innermost |= *frame;
	return innermost & FRAME_IS_ROOT;
}

static uint32_t keep_frames(struct grouping *grouping)
{
	if (!view_has_stacks(&grouping->answer->profile->view) || !grouping->frames.count)
		return 0;
	return string_table_add_bytes(&grouping->answer->paths, grouping->frames.items,
				      grouping->frames.count * sizeof(uint32_t));
}

/* `path` gets the callers of the frame that it shows. */
static struct filtered_stack filter_stack(struct grouping *grouping, const struct bucket *bucket,
					  uint32_t *path)
{
	const struct judged *site = judge_site(grouping, bucket->site);
	uint32_t number = grouping->needs_callers ? bucket->callers : 0;
	if (site->outer || site->verdicts & FRAME_HIDDEN) {
		struct filtered_stack stack =
			add_frames(grouping, begin_frames(grouping, number), bucket->site);
		u32_vector *frames = &grouping->frames;
		frames->count -= frames->count && *vector_last(frames) != grouping->cut.frame;
		*path = is_in_view(grouping, stack.shown) ? keep_frames(grouping) : 0;
		return stack;
	}
	struct judged_callers *callers = &grouping->by_stack.items[number];
	if (!callers->is_known || (!callers->has_path && site->frame & FRAME_IS_ROOT)) {
		callers->stack = begin_frames(grouping, number);
		callers->has_path = is_in_view(grouping, site->frame);
		callers->path = callers->has_path ? keep_frames(grouping) : 0;
		callers->is_known = true;
	}
	*path = callers->path;
	return stack_add_frame(callers->stack, site->frame, site->verdicts);
}

static uint64_t start_of_key(const struct leaf *leaf)
{
	return (uint64_t)leaf->task << 32 | leaf->frame;
}

static uint64_t rest_of_key(const struct leaf *leaf)
{
	return (uint64_t)leaf->callers << 32 | (uint32_t)leaf->kind << 8 | leaf->cause;
}

/* The next number if it is new. */
static uint32_t number_leaf(struct answer *answer, struct leaf wanted)
{
	u32_vector *firsts =
		wanted.callers ? &answer->first_leaf_by_path : &answer->first_leaf_by_task;
	uint32_t place = wanted.callers ?: wanted.task;
	if (place >= firsts->count)
		vector_resize(firsts, (size_t)place + 1);
	uint32_t *first = &firsts->items[place];
	uint32_t fresh = (uint32_t)answer->leaves.count;
	if (!*first) {
		*first = fresh + 1;
		return fresh;
	}
	const struct leaf *known = &answer->leaves.items[*first - 1];
	if (known->task == wanted.task && known->frame == wanted.frame &&
	    rest_of_key(known) == rest_of_key(&wanted))
		return *first - 1;
	return *map_insert(&answer->leaf_by_key, start_of_key(&wanted), rest_of_key(&wanted),
			   fresh);
}

static uint32_t answer_leaf(struct answer *answer, struct leaf wanted)
{
	uint32_t leaf = number_leaf(answer, wanted);
	if (leaf == answer->leaves.count) {
		vector_push(&answer->leaves, wanted);
		vector_resize(&answer->amounts,
			      answer->leaves.count * answer->profile->events.count);
	}
	return leaf;
}

static struct leaf leaf_for(struct grouping *grouping, const struct bucket *bucket, uint32_t task)
{
	struct leaf leaf = { task, 0, FRAME_LEFT_OUT, bucket->kind, bucket->cause };
	struct filtered_stack stack = grouping->no_frames;
	stack.shown = grouping->marks[bucket->kind];
	if (bucket->site && grouping->by_code)
		stack = filter_stack(grouping, bucket, &leaf.callers);
	if (stack_passes(grouping->source->filter, stack))
		leaf.frame = stack.shown;
	else
		leaf.callers = 0;
	return leaf;
}

static uint32_t leaf_of(struct grouping *grouping, const struct bucket *bucket, uint32_t task)
{
	return answer_leaf(grouping->answer, leaf_for(grouping, bucket, task));
}

static const struct event_series *series_of(struct grouping *grouping, uint32_t event)
{
	struct event_series *series = grouping->series_by_event[event];
	if (series)
		return series;
	const struct account *account = grouping->source->account;
	series = grouping->series_by_event[event] = arena_alloc(&grouping->arena, sizeof(*series));
	series->leads = event_leads(account->description, event);
	series->is_weighed = event_is_weighed(account->description, event);
	for (uint32_t i = 0; i < readout_width(account->description, event); i++) {
		if (event_placed_by(account->description, event + i) != event)
			continue;
		double factor = estimate_factor(&account->events.items[event + i]);
		series->fixed_factors[series->count] =
			(uint64_t)ldexp(factor, ESTIMATE_FRACTION_BITS);
		series->events[series->count++] =
			(struct placed_event){ factor, grouping->source->places[event + i], i };
	}
	return series;
}

/* All of the bucket or, of waits, its part in one slice. */
static void add_bucket(struct grouping *grouping, const struct bucket *bucket, uint32_t leaf,
		       struct placed_sum sum)
{
	struct answer *answer = grouping->answer;
	struct profile *profile = answer->profile;
	const struct event_series *series = series_of(grouping, bucket->event);
	const struct task_slice *whose = tally_task(grouping->tally, bucket->task);
	uint64_t samples = bucket->kind == READOUT_SAMPLE ? sum.readouts : 0;
	answer->leaves.items[leaf].has_tail |= series->leads && whose->has_task && bucket->has_tail;
	answer->leaves.items[leaf].is_unseen |=
		series->is_weighed && bucket->cause == GAP_UNCOUNTED;
	answer->leaves.items[leaf].has_seen_program |=
		!map_find(&grouping->unseen_processes, whose->origin.process, 0);
	struct amount *amounts = leaf_amounts(answer, leaf);
	bool left_out = answer->leaves.items[leaf].frame == FRAME_LEFT_OUT;

	for (uint32_t i = 0; i < series->count; i++) {
		uint32_t index = series->events[i].event;
		uint64_t count = sum.counts[series->events[i].column];
		struct amount amount = { count,
					 samples,
					 { (unsigned __int128)count * series->fixed_factors[i] } };
		if (series->is_weighed)
			amount.variance = bucket_variance(grouping->tally, bucket);
		amount_add(&amounts[index], &amount);
		profile->events.items[index].taskless += whose->has_task ? 0 : count;
		if (answer->query->hot_code && !left_out)
			hot_code_add(answer, grouping->source, grouping->tally, bucket, index,
				     (struct hot_amount){ count, samples });
	}
	if (series->leads && !left_out && profile->events.items[series->events->event].has_counter)
		profile->leader_samples += samples;
	if (answer->query->visit)
		answer->query->visit(
			answer->query->context, grouping->source,
			&(struct placed_sum){ &whose->origin, sum.slice, bucket->event, leaf,
					      bucket->kind, bucket->cause, whose->has_task,
					      left_out, sum.readouts, sum.counts, series->events,
					      series->count, grouping->tally, bucket->values });
}

struct row_key key_of_task(const struct sort *sort, const struct source *source,
			   const struct tally *tally, uint32_t task, uint32_t entry)
{
	const struct group_by *group_by = &source->sums->group_by;
	const struct task_slice *slice = tally_task(tally, task);
	struct subject subject = { source->replay, NULL, &slice->origin,
				   source->filter->from_ns + slice->slice * source->slice_ns };
	struct value values[ARRAY_SIZE(group_by->of_rows)];
	if (entry)
		tally_values(tally, entry, values);
	struct row_key key = row_key_unknown();
	for (size_t i = 0; i < sort->count; i++) {
		enum field field = source->sorted[i];
		size_t place = group_by_place(group_by, field);
		if (entry && place < group_by->of_rows_count)
			row_key_set(&key, sort->fields[i], values[place]);
		else if (field == FIELD_TIME ||
			 field_is_of_origin(replay_description(source->replay), field))
			row_key_set(&key, sort->fields[i], field_value(&subject, field));
	}
	return key;
}

static uint32_t keep_task(struct answer *answer, struct row_key key)
{
	row_key_keep(&key, &answer->profile->text);
	return string_table_add_bytes(&answer->tasks, &key, sizeof(key));
}

static uint32_t name_task(struct grouping *grouping, uint32_t task, uint32_t entry)
{
	return keep_task(grouping->answer,
			 key_of_task(&grouping->answer->profile->sort, grouping->source,
				     grouping->tally, task, entry));
}

/* Sums that are kept were read with the conditions, but not with their shorthands. */
static void choose_tasks(struct grouping *grouping, bool has_all_tasks)
{
	struct filter shorthands = *grouping->source->filter;
	shorthands.conditions = (condition_vector){ 0 };
	shorthands = filter_settle(&shorthands, grouping->source->replay);
	bool has_values = grouping->source->sums->group_by.of_rows_count;
	for (uint32_t i = 0; i < grouping->tally->tasks.strings.count; i++) {
		bool passes =
			!has_all_tasks ||
			filter_accepts_origin(&shorthands, &tally_task(grouping->tally, i)->origin);
		vector_push(&grouping->tasks, !passes	   ? NO_TASK
					      : has_values ? 0
							   : name_task(grouping, i, 0));
	}
}

static uint32_t task_of(struct grouping *grouping, const struct bucket *bucket)
{
	uint32_t task = grouping->tasks.items[bucket->task];
	if (task == NO_TASK || !bucket->values)
		return task;
	return grouping->is_minor && grouping->is_minor[bucket->values]
		       ? grouping->other_task
		       : name_task(grouping, bucket->task, bucket->values);
}

static void add_whole_bucket(struct grouping *grouping, const struct bucket *bucket, uint32_t leaf)
{
	const struct tally *tally = grouping->tally;
	add_bucket(grouping, bucket, leaf,
		   (struct placed_sum){ .slice = tally_task(tally, bucket->task)->slice,
					.readouts = bucket_readouts(tally, bucket),
					.counts = bucket_counts(tally, bucket) });
}

static bool is_spread(const struct grouping *grouping, const struct bucket *bucket)
{
	const struct answer *answer = grouping->answer;
	return event_is_duration(grouping->source->account->description, bucket->event) &&
	       (answer->query->visit || sort_has(&answer->profile->sort, FIELD_TIME));
}

/* With many stacks, each step misses the cache, so it is taken for several buckets at a time. */
static void add_whole_buckets(struct grouping *grouping, const struct bucket *first, size_t count)
{
	struct answer *answer = grouping->answer;
	struct {
		const struct bucket *bucket;
		struct leaf wanted;
		uint32_t leaf;
	} batch[BUCKETS_AT_ONCE], *end = batch;
	for (size_t i = 0; grouping->needs_callers && i < count; i++)
		if (first[i].callers < grouping->by_stack.count)
			__builtin_prefetch(&grouping->by_stack.items[first[i].callers]);
	for (const struct bucket *bucket = first; bucket < first + count; bucket++) {
		if (grouping->tasks.items[bucket->task] == NO_TASK || is_spread(grouping, bucket))
			continue;
		end->bucket = bucket;
		end->wanted = leaf_for(grouping, bucket, task_of(grouping, bucket));
		map_prefetch(&answer->leaf_by_key, start_of_key(&end->wanted),
			     rest_of_key(&end->wanted));
		end++;
	}
	size_t amounts_bytes = answer->profile->events.count * sizeof(struct amount);
	for (typeof(end) at = batch; at < end; at++) {
		at->leaf = answer_leaf(answer, at->wanted);
		__builtin_prefetch(&answer->leaves.items[at->leaf]);
		for (size_t line = 0; line < MIN(amounts_bytes, (size_t)4 * CACHE_LINE_BYTES);
		     line += CACHE_LINE_BYTES)
			__builtin_prefetch((const char *)leaf_amounts(answer, at->leaf) + line);
	}
	for (typeof(end) at = batch; at < end; at++)
		add_whole_bucket(grouping, at->bucket, at->leaf);
}

/* Waits that make the same rows are joined before they are spread, so the work is that of the rows.
 */
static void join_waits(struct grouping *grouping, struct spread *joined)
{
	const struct tally *tally = grouping->tally;
	CLEANUP(map_deinit) struct map first_by_leaf = { 0 };
	AUTO_VECTOR u32_vector into = { 0 };
	vector_for_each(bucket, &tally->buckets) {
		uint32_t task = grouping->tasks.items[bucket->task], first = (uint32_t)into.count;
		if (task == NO_TASK || !is_spread(grouping, bucket))
			first = UINT32_MAX;
		else if (!grouping->answer->query->visit)
			first = *map_insert(&first_by_leaf,
					    leaf_of(grouping, bucket, task_of(grouping, bucket)),
					    bucket->event << 1 |
						    tally_task(tally, bucket->task)->has_task,
					    first);
		vector_push(&into, first);
	}
	spread_merge(joined, &tally->waits, into.items, into.count);
}

static struct error *add_waits(struct grouping *grouping)
{
	struct answer *answer = grouping->answer;
	const struct tally *tally = grouping->tally;
	size_t events = answer->profile->events.count;
	CLEANUP(spread_deinit) struct spread joined = { tally->waits.slices };
	join_waits(grouping, &joined);
	uint64_t sums = spread_finish(&joined);
	bool by_time = sort_has(&answer->profile->sort, FIELD_TIME);
	if (by_time)
		TRY(check_table_size(sums, events));
	uint32_t series = UINT32_MAX, task_of_series = 0;
	for (struct slice_sum sum; spread_next(&joined, &sum);) {
		const struct bucket *bucket = &tally->buckets.items[sum.series];
		if (sum.series != series)
			task_of_series = task_of(grouping, bucket);
		series = sum.series;
		uint32_t task = task_of_series;
		if (by_time && task != grouping->other_task) {
			struct row_key key = *key_at(&answer->tasks, task);
			key.time_ns += (int64_t)(sum.slice * grouping->source->slice_ns);
			task = string_table_add_bytes(&answer->tasks, &key, sizeof(key));
		}
		add_bucket(grouping, bucket, leaf_of(grouping, bucket, task),
			   (struct placed_sum){ .slice = sum.slice,
						.readouts = sum.readouts,
						.counts = &sum.count });
	}
	return check_table_size(answer->leaves.count, events);
}

static struct error *add_tally(struct grouping *grouping, const struct tally *tally,
			       bool has_all_tasks)
{
	struct answer *answer = grouping->answer;
	size_t events = answer->profile->events.count;
	grouping->tally = tally;
	grouping->tasks.count = grouping->by_stack.count = 0;
	vector_resize(&grouping->by_stack, tally->stacks.strings.count);
	choose_tasks(grouping, has_all_tasks);
	TRY(check_table_size(answer->tasks.strings.count, events));
	free(TAKE(grouping->is_minor));
	grouping->is_minor = find_minor_values(answer, grouping->source, tally);
	struct row_key other = row_key_unknown();
	other.is_other = true;
	grouping->other_task = grouping->is_minor ? keep_task(answer, other) : NO_TASK;
	for (size_t first = 0; first < tally->buckets.count; first += BUCKETS_AT_ONCE) {
		add_whole_buckets(grouping, tally->buckets.items + first,
				  MIN(tally->buckets.count - first, (size_t)BUCKETS_AT_ONCE));
		if (!table_is_within_limit(answer->leaves.count, events))
			return check_table_size(answer->leaves.count, events);
	}
	return tally->waits.changes.count ? add_waits(grouping) : NULL;
}

struct error *leaves_add(struct answer *answer, const struct source *source, bool has_all_tasks)
{
	struct profile *profile = answer->profile;
	const struct sums *sums = source->sums;
	CLEANUP(grouping_deinit)
	struct grouping grouping = {
		answer,
		source,
		.by_code = sort_is_by_code(&profile->sort) || filter_is_by_code(source->filter),
		.needs_callers =
			view_has_stacks(&profile->view) || filter_needs_stacks(source->filter),
	};
	if (sort_has(&profile->sort, FIELD_SYMBOL) && sort_has(&profile->sort, FIELD_OBJECT))
		twins_meet(&answer->twins, source->replay);
	for (enum readout_kind kind = 0; kind < ARRAY_SIZE(grouping.marks); kind++)
		grouping.marks[kind] = answer_code_of_kind(answer, kind) << FRAME_CODE_SHIFT;
	struct row_key key = row_key_unknown();
	grouping.no_frames = stack_begin(source->filter, answer_mark(answer, NAME_OF_HIDDEN, key)
								 << FRAME_CODE_SHIFT);
	key.is_truncated = true;
	grouping.cut = judge(&grouping, answer_mark(answer, NAME_OF_TRUNCATED, key), NULL, NULL);
	unseen_find_processes(sums, &grouping.unseen_processes);
	vector_resize(&grouping.by_site, sites_count(&sums->sites));
	grouping.series_by_event =
		arena_alloc(&grouping.arena, profile->events.count * sizeof(void *));

	for (size_t i = 0; i < SCAN_THREADS_MAX; i++) {
		TRY(add_tally(&grouping, &sums->tallies[i], has_all_tasks));
		const struct blend_tally *blends = &sums->blend_tallies[i];
		vector_for_each(bucket, &blends->buckets)
			if (sort_is_by_code(&profile->sort))
				blends_add(&answer->blends, profile, source, blends, bucket,
					   frame_code(judge_site(&grouping, bucket->site)->frame));
	}
	return NULL;
}
