#include "query/critical_path.h"
#include "query/replay/call_selection.h"

#include "base/clock.h"
#include "base/units.h"
#include "format/schema.h"
#include "query/background.h"
#include "query/path_samples.h"
#include "query/wakers.h"

enum {
	/* Records that contradict each other could lead round in a circle. */
	INSTANT_STEPS_MAX = 256,
	/* A lock is in constant demand if its holder had waited for it within so many such waits.
	 */
	CONVOY_WAITS = 16,
	CONVOY_SEARCH_MAX = 64,
	PIECES_MAX = 1024,
	/* Each of many calls may wait for one long chain, so together they could fill the memory.
	 */
	STRETCHES_SPARE = 1 << 23,
	STRETCHES_PER_ROW = 16,
	/* A thread that its process's exit kills is gone within this, even on a busy machine. */
	DYING_NS = 100 * NS_PER_MS,
	/* A thread's first readout comes within this of its start. */
	STARTUP_NS = 20 * NS_PER_MS,
	/* Each is a divisor of the elapsed time, but the last, which is of a thread's sleep. */
	DELAY_PARTS = 1000,
	NOTABLE_PARTS = 100,
	DOUBTFUL_PARTS = 10,
	IDLE_PARTS = 200,
};

/* Where the walk goes on once it has come back to a time. */
struct resumption {
	struct thread *thread;
	uint64_t time_ns;
};

struct thread_on_path {
	size_t waits_before; /* at its last visit */
	uint64_t blocked_ns;
	bool is_killed; /* by the exit of its process's first thread */
};

struct tracer {
	struct replay *replay;
	struct schedule schedule;
	struct wakers wakers;
	struct path_builder builder;
	VECTOR(struct thread_on_path) visits; /* by thread */
	uint64_t from_ns, to_ns; /* the recording's */
	/* The walk at hand. */
	struct thread *thread;
	uint64_t time_ns;
	uint32_t region;
	VECTOR(struct resumption) resumptions; /* the latest is last */
	span_sets chosen; /* the calls to explain lie in these; they are not owned */
};

static void tracer_deinit(struct tracer *tracer)
{
	path_builder_deinit(&tracer->builder);
	wakers_deinit(&tracer->wakers);
	schedule_deinit(&tracer->schedule);
	vector_deinit(&tracer->visits);
	vector_deinit(&tracer->resumptions);
}

static struct thread_on_path *visits_of(const struct tracer *tracer, const struct thread *thread)
{
	return &tracer->visits.items[thread - tracer->schedule.threads.items];
}

static struct thread *first_of_process(const struct tracer *tracer, const struct thread *thread)
{
	return schedule_find(&tracer->schedule, thread->origin.pid, thread->exit_ns);
}

static bool is_killed(const struct tracer *tracer, const struct thread *thread)
{
	const struct thread *main = first_of_process(tracer, thread);
	if (!main || !main->exit_ns || thread->exit_ns <= main->exit_ns ||
	    thread->last_user_ns > main->exit_ns)
		return false;
	for (size_t i = thread->waits.count;
	     i-- > 0 && thread->waits.items[i].to_ns > main->exit_ns + DYING_NS;)
		if (thread->waits.items[i].is_blocked)
			return false;
	return true;
}

static uint64_t walk_limit(const struct tracer *tracer)
{
	return vector_last(&tracer->resumptions)->time_ns;
}

static void resume_at(struct tracer *tracer, struct thread *thread, uint64_t time_ns)
{
	if (time_ns > walk_limit(tracer))
		vector_push(&tracer->resumptions, (struct resumption){ thread, time_ns });
}

/* Moves the walk back, and gives the stretch that it passed. */
static struct path_span go_back(struct tracer *tracer, uint64_t time_ns)
{
	struct path_span stretch = { MAX(time_ns, walk_limit(tracer)), tracer->time_ns,
				     tracer->region };
	tracer->time_ns = stretch.from_ns;
	return stretch;
}

/* A thread that was killed is the last to exit, but what it did before held nothing up. */
static void go_to(struct tracer *tracer, struct thread *thread)
{
	struct thread *main =
		visits_of(tracer, thread)->is_killed ? first_of_process(tracer, thread) : NULL;
	tracer->thread = main && tracer->time_ns >= main->exit_ns ? main : thread;
}

static void note_delay(struct tracer *tracer, const struct thread_wait *wait)
{
	struct map *delays = &tracer->builder.path->delays;
	uint32_t tid = (uint32_t)tracer->thread->origin.tid;
	if (wait->to_ns - wait->from_ns < (tracer->to_ns - tracer->from_ns) / DELAY_PARTS)
		return;
	map_insert(delays, tid, wait->from_ns, 0);
	map_insert(delays, ~(uint64_t)tid, wait->to_ns, 0);
}

static void pass_wait(struct tracer *tracer, const struct thread_wait *wait)
{
	const struct thread *thread = tracer->thread;
	struct path_span stretch = go_back(tracer, wait->from_ns);
	uint64_t length_ns = stretch.to_ns - stretch.from_ns;
	path_add_wait(&tracer->builder, thread, wait, stretch);
	note_delay(tracer, wait);
	if (wait->is_blocked)
		visits_of(tracer, thread)->blocked_ns += length_ns;
	/* The pieces of a wait that snapshots cut end as its last one does. */
	for (int i = 0; i < PIECES_MAX && wait->goes_on && wait < vector_last(&thread->waits); i++)
		wait++;
	if (wait->is_lost || (wait->is_blocked && wait->purpose != WAITS_FOR_TIME &&
			      !wake_up_was_seen(thread, wait)))
		tracer->builder.path->unfollowed_ns += length_ns;
}

static bool is_in_convoy(const struct thread *holder, const struct thread_wait *wait,
			 uint64_t from_ns)
{
	uint64_t since_ns = subtract_or_zero(from_ns, CONVOY_WAITS * (wait->to_ns - from_ns));
	size_t count = waits_before(holder, wait->to_ns);
	for (size_t i = count; i-- > subtract_or_zero(count, CONVOY_SEARCH_MAX) &&
			       holder->waits.items[i].to_ns >= since_ns;)
		if (may_be_for_one_lock(&holder->waits.items[i], wait) &&
		    holder->waits.items[i].to_ns <= wait->to_ns)
			return true;
	return false;
}

/*
 * A thread that only happened to hold a mutex delayed the waiter for as long as that waited, and
 * its earlier work delayed nobody. In a convoy, each holder was delayed by the one before.
 * A background thread that is told to stop likewise delays only the wait for its end.
 */
static void follow_wait(struct tracer *tracer, const struct thread_wait *wait,
			struct wake_up wake_up)
{
	struct thread *thread = tracer->thread;
	if (wait_is_for_mutex(wait)) {
		uint64_t from_ns = start_of_waiting(thread, wait);
		note_delay(tracer, wait);
		if (!is_in_convoy(wake_up.waker, wait, from_ns))
			resume_at(tracer, thread, from_ns);
	} else if (stops_background_thread(thread, wait, wake_up)) {
		note_delay(tracer, wait);
		resume_at(tracer, thread, start_of_waiting(thread, wait));
	}
	path_add_wait(&tracer->builder, thread, wait,
		      go_back(tracer, MIN(wake_up.time_ns, tracer->time_ns)));
	go_to(tracer, wake_up.waker);
}

/* The last that began before the walk's time, or NULL. It is usually near the one before. */
static const struct thread_wait *wait_at_hand(const struct tracer *tracer)
{
	const struct thread *thread = tracer->thread;
	const struct thread_wait *all = thread->waits.items;
	size_t *count = &visits_of(tracer, thread)->waits_before;
	for (int i = 0; i < 4 && *count && all[*count - 1].from_ns >= tracer->time_ns; i++)
		--*count;
	if ((*count && all[*count - 1].from_ns >= tracer->time_ns) ||
	    (*count < thread->waits.count && all[*count].from_ns < tracer->time_ns))
		*count = waits_before(thread, tracer->time_ns);
	return *count ? &all[*count - 1] : NULL;
}

static void pass_start(struct tracer *tracer, bool may_leave)
{
	const struct thread *thread = tracer->thread;
	if (thread->parent != NO_THREAD && may_leave) {
		go_to(tracer, &tracer->schedule.threads.items[thread->parent]);
		return;
	}
	bool is_startup = !thread->birth_ns && tracer->time_ns - walk_limit(tracer) <= STARTUP_NS;
	path_add_codeless(&tracer->builder, thread, is_startup ? CODELESS_OUTSIDE : CODELESS_LOST,
			  go_back(tracer, 0));
}

static void take_step(struct tracer *tracer, bool may_leave)
{
	const struct thread *thread = tracer->thread;
	if (tracer->time_ns <= thread->first_ns) {
		pass_start(tracer, may_leave);
		return;
	}
	const struct thread_wait *wait = wait_at_hand(tracer);
	uint64_t ran_from_ns = MAX(wait ? wait->to_ns : 0, thread->first_ns);
	/* No switch is recorded after an exit, though the thread may yet wait long for a CPU. */
	if (thread->exit_ns >= ran_from_ns && thread->exit_ns &&
	    thread->exit_ns < tracer->time_ns) {
		path_add_codeless(&tracer->builder, thread, CODELESS_OUTSIDE,
				  go_back(tracer, thread->exit_ns));
		return;
	}
	if (!wait || wait->to_ns < tracer->time_ns) {
		path_add_run(&tracer->builder, thread, go_back(tracer, ran_from_ns));
		return;
	}
	struct wake_up wake_up = { 0 };
	if (wait->is_blocked && may_leave)
		wake_up = find_wake_up(&tracer->wakers, thread, wait);
	if (wake_up.waker)
		follow_wait(tracer, wait, wake_up);
	else
		pass_wait(tracer, wait);
}

/* From the thread at hand. The stretch has no time in which counting was off. */
static void walk(struct tracer *tracer, uint64_t from_ns, uint64_t to_ns)
{
	tracer->time_ns = to_ns;
	tracer->resumptions.count = 0;
	vector_push(&tracer->resumptions, (struct resumption){ NULL, from_ns });
	go_to(tracer, tracer->thread);
	for (size_t instant_steps = 0; tracer->time_ns > from_ns;) {
		uint64_t before_ns = tracer->time_ns;
		if (before_ns <= walk_limit(tracer))
			tracer->thread =
				tracer->resumptions.items[--tracer->resumptions.count].thread;
		else
			take_step(tracer, instant_steps < INSTANT_STEPS_MAX);
		instant_steps = tracer->time_ns == before_ns ? instant_steps + 1 : 0;
	}
}

/* The thread with whose exit the command ended, or NULL. */
static struct thread *find_last_thread(const struct tracer *tracer)
{
	const struct thread *main = NULL;
	vector_for_each(thread, &tracer->schedule.threads)
		if (!thread->birth_ns && thread->origin.tid == thread->origin.pid &&
		    (!main || thread->first_ns < main->first_ns))
			main = thread;
	/* Any other target has no end of its own, unless it is gone when the recording ends. */
	bool is_command = !*replay_description(tracer->replay)->target;
	struct thread *last = NULL;
	vector_for_each(thread, &tracer->schedule.threads) {
		if (is_command && main && thread->origin.pid != main->origin.pid)
			continue;
		if (!thread->exit_ns && (thread == main || !is_command) &&
		    (thread->waits.count || thread->readouts.count))
			return NULL;
		if (thread->exit_ns > (last ? last->exit_ns : 0))
			last = thread;
	}
	return last;
}

static struct thread *find_busiest_thread(const struct tracer *tracer)
{
	struct thread *busiest = NULL;
	vector_for_each(thread, &tracer->schedule.threads)
		if (!busiest || thread->running_ns > busiest->running_ns)
			busiest = thread;
	return busiest;
}

static void walk_while_counting(struct tracer *tracer, uint64_t from_ns, uint64_t to_ns,
				const struct thread *last)
{
	if (from_ns >= to_ns)
		return;
	uint64_t exit_ns = last ? MAX(last->exit_ns ?: UINT64_MAX, from_ns) : from_ns;
	if (exit_ns < to_ns)
		path_add_codeless(&tracer->builder, NULL, CODELESS_OUTSIDE,
				  (struct path_span){ exit_ns, to_ns });
	if (last)
		walk(tracer, from_ns, MIN(exit_ns, to_ns));
}

static void walk_whole_run(struct tracer *tracer)
{
	struct thread *last = find_last_thread(tracer);
	if (!last && (last = find_busiest_thread(tracer)))
		tracer->builder.path->busiest_tid = last->origin.tid;
	tracer->thread = last;
	const struct recording_status *status = replay_status(tracer->replay);
	uint64_t to_ns = tracer->to_ns;
	for (size_t i = status->off_spans.count; i-- > 0;) {
		const struct off_span *off = &status->off_spans.items[i];
		walk_while_counting(tracer, MAX(off->to_ns, tracer->from_ns), to_ns, last);
		to_ns = MIN(to_ns, off->from_ns);
	}
	walk_while_counting(tracer, tracer->from_ns, to_ns, last);
}

/* Only the choice of regions. --where can make that too. */
static struct filter filter_of_regions(const struct filter *filter, condition_vector *conditions)
{
	vector_for_each(condition, &filter->conditions)
		if (!condition->problem && field_named(NULL, condition->field) == FIELD_REGION &&
		    condition->relation & RELATION_EQUAL)
			vector_push(conditions, *condition);
	return (struct filter){ .regions = filter->regions, .conditions = *conditions };
}

static bool is_chosen(const struct tracer *tracer, int32_t tid, uint64_t time_ns)
{
	return stretch_around(&tracer->chosen, tid, time_ns).is_selected;
}

static uint64_t count_rows(const struct schedule *schedule)
{
	uint64_t rows = 0;
	vector_for_each(thread, &schedule->threads)
		rows += thread->waits.count + thread->readouts.count;
	return rows;
}

/* For each thread, where the call that was walked last began. */
struct walked_calls {
	struct map place_by_tid;
	u64_vector from_ns;
};

static void walked_calls_deinit(struct walked_calls *walked)
{
	map_deinit(&walked->place_by_tid);
	vector_deinit(&walked->from_ns);
}

static uint64_t *walked_from_ns(struct walked_calls *walked, int32_t tid)
{
	uint32_t place = *map_insert(&walked->place_by_tid, (uint32_t)tid, 0,
				     (uint32_t)walked->from_ns.count);
	if (place == walked->from_ns.count)
		vector_push(&walked->from_ns, UINT64_MAX);
	return &walked->from_ns.items[place];
}

/* The last to end comes first, and explains any time that another call shares with it. */
static struct error *walk_calls(struct tracer *tracer, const struct filter *regions)
{
	struct filter filter = filter_settle(regions, tracer->replay);
	AUTO_DESTROY(block_reader) *reader = block_reader_create(tracer->replay, &filter);
	CLEANUP(block_deinit) struct block block = { 0 };
	CLEANUP(walked_calls_deinit) struct walked_calls walked = { 0 };
	uint64_t allowed = STRETCHES_SPARE + STRETCHES_PER_ROW * count_rows(&tracer->schedule);
	for (size_t index = replay_call_block_count(tracer->replay); index-- > 0;) {
		TRY(block_reader_read_calls(reader, index, &block));
		for (size_t i = block.rows.count; i-- > 0;) {
			const struct row *row = &block.rows.items[i];
			struct origin origin = block.origins.items[row->origin];
			tracer->region = origin.region;
			uint64_t *walked_ns = walked_from_ns(&walked, origin.tid);
			uint64_t to_ns = MIN(row->time_ns, *walked_ns);
			uint64_t from_ns = subtract_or_zero(
				row->time_ns, block_counts(&block, i)[block.width - 1]);
			if (row->kind == READOUT_GAP || from_ns >= to_ns ||
			    !is_chosen(tracer, origin.tid, to_ns - 1))
				continue;
			allowed += STRETCHES_PER_ROW;
			tracer->builder.path->is_too_long = tracer->builder.stretches > allowed;
			if (tracer->builder.path->is_too_long)
				return NULL;
			*walked_ns = from_ns;
			tracer->thread = schedule_find(&tracer->schedule, origin.tid, row->time_ns);
			if (tracer->thread)
				walk(tracer, from_ns, to_ns);
			else
				path_add_codeless(
					&tracer->builder, NULL, CODELESS_OUTSIDE,
					(struct path_span){ from_ns, to_ns, tracer->region });
		}
	}
	return NULL;
}

/* It sleeps for nearly the whole run, and neither for a mutex nor in anyone's way. */
static bool only_idles(const struct tracer *tracer, const struct thread *thread)
{
	uint64_t elapsed_ns = tracer->to_ns - tracer->from_ns,
		 little_ns = thread->blocked_ns / IDLE_PARTS;
	if (thread->later.count || thread->blocked_ns <= elapsed_ns / 2 ||
	    thread->running_ns > little_ns || visits_of(tracer, thread)->blocked_ns > little_ns ||
	    (thread->exit_ns && thread->exit_ns + elapsed_ns / 10 < tracer->to_ns) ||
	    schedule_find(&tracer->schedule, thread->origin.tid, 0) != thread)
		return false;
	uint64_t doubtful_ns = 0;
	vector_for_each(wait, &thread->waits)
		if (wait_is_for_mutex(wait) || wait->is_lost)
			doubtful_ns += wait->to_ns - wait->from_ns;
	const struct critical_path *path = tracer->builder.path;
	bool is_cleared = !path->busiest_tid && path->unfollowed_ns <= elapsed_ns / DOUBTFUL_PARTS;
	/* Unless the path clears it, it must sleep in one place and never finish its work. */
	return doubtful_ns <= little_ns &&
	       (is_cleared || (!thread->has_many_places &&
			       (!thread->exit_ns || visits_of(tracer, thread)->is_killed)));
}

static struct error *trace(struct replay *replay, const struct filter *regions, span_sets chosen,
			   struct critical_path *path)
{
	const struct recording_status *status = replay_status(replay);
	CLEANUP(tracer_deinit)
	struct tracer tracer = { replay, .from_ns = replay_description(replay)->start_ns,
				 .chosen = chosen };
	tracer.to_ns =
		MAX(status->ended ? status->summary.end_ns : replay_end_ns(replay), tracer.from_ns);
	TRY(schedule_read(&tracer.schedule, replay, false));
	wakers_init(&tracer.wakers, &tracer.schedule);
	tracer.builder = (struct path_builder){ path, &tracer.schedule,
						!status->ended || status->damaged_places ||
							status->lost[LOST_SWITCHES].stretches };
	path_builder_init(&tracer.builder, replay_block_count(replay));
	vector_for_each(thread, &tracer.schedule.threads)
		vector_push(&tracer.visits,
			    (struct thread_on_path){ .is_killed = is_killed(&tracer, thread) });
	if (filter_is_by_origin(regions) || chosen.count) {
		TRY(walk_calls(&tracer, regions));
	} else {
		walk_whole_run(&tracer);
		vector_for_each(thread, &tracer.schedule.threads)
			if (only_idles(&tracer, thread))
				map_insert(&path->idle_tids, (uint32_t)thread->origin.tid, 0, 0);
	}
	path_builder_finish(&tracer.builder);
	return NULL;
}

/* NULL if nothing needs saying. */
static char *describe_limits(const struct critical_path *path)
{
	AUTO_FREE char *unfollowed = NULL;
	if (path->unfollowed_ns > path->total_ns / NOTABLE_PARTS)
		unfollowed = xasprintf("%s of the critical path, %.0f%%, is in waits that could "
				       "not be followed to a "
				       "waker. Only root, outside a container, is told of "
				       "wake-ups, and lost records "
				       "hide them too",
				       format_duration(path->unfollowed_ns).text,
				       100 * (double)path->unfollowed_ns / (double)path->total_ns);
	if (!path->busiest_tid)
		return TAKE(unfollowed);
	return xasprintf(
		"%s%s recording has no exit to begin at, so the path is that of its busiest "
		"thread, %d; --region explains requests",
		unfollowed ?: "", unfollowed ? ". The" : "the", path->busiest_tid);
}

struct error *critical_path_prepare(struct replay *replay, const struct filter *filter,
				    enum path_use use)
{
	const struct description *description = replay_description(replay);
	filter = filter ?: &(struct filter){ 0 };
	if (replay_critical_path(replay) || (!use && !filter->critical_path))
		return NULL;
	if (!description_has_waits(description) || replay_is_live(replay))
		return filter->critical_path
			       ? error_failure(
					 "%s has no waits, so it has no critical path; record "
					 "with --off-cpu",
					 replay_path(replay))
			       : NULL;
	AUTO_VECTOR condition_vector conditions = { 0 };
	struct filter regions = filter_of_regions(filter, &conditions);
	TRY(replay_check_filter(replay, &regions));
	AUTO_DESTROY(critical_path) *traced = xcalloc(1, sizeof(*traced));
	const struct call_selection *selection = call_selection_for(replay, filter);
	TRY(trace(replay, &regions, selection ? selection->choosing_paths : (span_sets){ 0 },
		  traced));
	if (traced->is_too_long)
		return filter->critical_path
			       ? error_failure(
					 "so many calls wait for the same threads that their "
					 "critical paths are past the limit; choose fewer, as "
					 "with --slower-than p99")
			       : NULL;
	const struct critical_path *path = traced;
	replay_keep_path(replay, TAKE(traced));
	if (use == PATH_FOR_SUMMARY && !filter_is_active(filter))
		replay_set_idle_aside(replay);
	bool is_welcome = use == PATH_FOR_SUMMARY && !path->busiest_tid &&
			  !filter_is_by_code(filter) &&
			  (!filter_is_by_task(filter) || filter_is_by_origin(&regions));
	AUTO_FREE char *limits = describe_limits(path);
	if (filter->critical_path || is_welcome)
		replay_add_path_event(replay, limits);
	return NULL;
}
