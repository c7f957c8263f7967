#include "query/schedule.h"

#include "base/files.h"
#include "format/schema.h"
#include "query/replay/own_code.h"
#include "query/replay/path_rows.h"
#include "query/replay/walk.h"
#include "query/scan.h"

enum {
	/* The C library's function that was called is no further from the kernel than this. */
	PURPOSE_FRAMES = 8,
	/* How far a search for a neighbouring sample goes. */
	NEAR_ROWS = 8,
};

struct known_stack {
	uint32_t location;
	enum wait_purpose purpose;
	uint64_t hash;
};

struct schedule_reader {
	struct schedule *schedule;
	struct replay *replay;
	bool with_functions;
	uint32_t waker_field, holder_field, lock_field;
	VECTOR(struct journal_entry) changes; /* forks and exits */
	struct block block;
	uint32_t block_index;
	u32_vector thread_by_origin, lock_by_text;
	byte_vector purpose_by_function, own_by_function; /* both are 0 until known */
	VECTOR(struct known_stack) stack_by_caller;
	uint64_t samples, sampled_ns;
};

static void schedule_reader_deinit(struct schedule_reader *reader)
{
	vector_deinit(&reader->changes);
	vector_deinit(&reader->stack_by_caller);
	block_deinit(&reader->block);
	vector_deinit(&reader->thread_by_origin);
	vector_deinit(&reader->lock_by_text);
	vector_deinit(&reader->purpose_by_function);
	vector_deinit(&reader->own_by_function);
}

void schedule_deinit(struct schedule *schedule)
{
	vector_for_each(thread, &schedule->threads) {
		vector_deinit(&thread->later);
		vector_deinit(&thread->waits);
		vector_deinit(&thread->readouts);
	}
	vector_deinit(&schedule->threads);
	map_deinit(&schedule->first_by_tid);
	map_deinit(&schedule->lock_by_name);
	string_table_deinit(&schedule->lock_names);
}

static struct thread *life_at(const struct schedule *schedule, uint32_t first, uint64_t time_ns)
{
	struct thread *all = schedule->threads.items, *thread = &all[first];
	size_t born = 0;
	for (size_t end = thread->later.count; born < end;) {
		size_t middle = born + (end - born) / 2;
		if (all[thread->later.items[middle]].birth_ns <= time_ns)
			born = middle + 1;
		else
			end = middle;
	}
	return born ? &all[thread->later.items[born - 1]] : thread;
}

struct thread *schedule_find(const struct schedule *schedule, int32_t tid, uint64_t time_ns)
{
	const uint32_t *first = map_find(&schedule->first_by_tid, (uint32_t)tid, 0);
	return first ? life_at(schedule, *first, time_ns) : NULL;
}

static uint32_t add_thread(struct schedule *schedule, int32_t pid, int32_t tid)
{
	vector_push(
		&schedule->threads,
		(struct thread){ { 0, pid, tid, UNKNOWN_ID }, NO_THREAD, .first_ns = UINT64_MAX });
	return (uint32_t)schedule->threads.count - 1;
}

static uint32_t first_life(struct schedule *schedule, int32_t pid, int32_t tid)
{
	uint32_t first = *map_insert(&schedule->first_by_tid, (uint32_t)tid, 0,
				     (uint32_t)schedule->threads.count);
	return first == schedule->threads.count ? add_thread(schedule, pid, tid) : first;
}

static uint32_t latest_life(struct schedule *schedule, int32_t pid, int32_t tid)
{
	uint32_t first = first_life(schedule, pid, tid);
	return (uint32_t)(life_at(schedule, first, UINT64_MAX) - schedule->threads.items);
}

static struct error *keep_change(void *context, const struct journal_entry *entry)
{
	if ((entry->type == JOURNAL_FORK || entry->type == JOURNAL_EXIT) && entry->tid > 0)
		vector_push(&((struct schedule_reader *)context)->changes, *entry);
	return NULL;
}

static int compare_changes(const void *left, const void *right)
{
	const struct journal_entry *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->type, b->type);
}

static void add_change(struct schedule *schedule, const struct journal_entry *entry)
{
	size_t known = schedule->threads.count;
	uint32_t index = latest_life(schedule, entry->pid, entry->tid);
	if (entry->type == JOURNAL_EXIT) {
		schedule->threads.items[index].exit_ns = entry->time_ns;
		return;
	}
	if (index < known) {
		uint32_t first = first_life(schedule, entry->pid, entry->tid);
		index = add_thread(schedule, entry->pid, entry->tid);
		vector_push(&schedule->threads.items[first].later, index);
	}
	uint32_t parent = latest_life(schedule, entry->parent.pid, entry->parent.tid);
	struct thread *thread = &schedule->threads.items[index];
	thread->parent = parent;
	thread->birth_ns = thread->first_ns = entry->time_ns;
}

static enum wait_purpose purpose_of_name(const char *name)
{
	static const char *const names[WAIT_PURPOSES][8] = {
		[WAITS_FOR_TIME] = { "nanosleep", "clock_nanosleep" },
		[WAITS_FOR_MUTEX] = { "pthread_mutex_lock", "pthread_mutex_timedlock",
				      "pthread_mutex_clocklock", "pthread_mutex_cond_lock" },
		[WAITS_FOR_THREAD] = { "pthread_join", "pthread_clockjoin_ex",
				       "pthread_timedjoin_np", "thrd_join", "ZNSt6thread4joinEv" },
		[WAITS_FOR_CHILD] = { "wait", "wait3", "wait4", "waitpid", "waitid" },
		[WAITS_FOR_SIGNAL] = { "sigsuspend", "pselect", "pselect32" },
	};
	/* The C library has several names for each. */
	name += strspn(name, "_");
	name += starts_with(name, "GI_") ? strlen("GI") : 0;
	name += strspn(name, "_");
	size_t length = strcspn(name, "@.");
	for (enum wait_purpose purpose = 0; purpose < WAIT_PURPOSES; purpose++)
		for (const char *const *known = names[purpose]; *known; known++)
			if (strlen(*known) == length && !strncmp(name, *known, length))
				return purpose;
	return WAITS_FOR_ANYTHING;
}

static bool is_in_kernel(const struct replay *replay, const struct location *location)
{
	return replay_object(replay, location->object)->kind == OBJECT_KERNEL;
}

static enum wait_purpose purpose_of(struct schedule_reader *reader, const struct row *row)
{
	const struct block *block = &reader->block;
	struct frame frame = { row->location, row->caller };
	for (int depth = 0; frame.location && depth < PURPOSE_FRAMES;
	     frame = block->frames.items[frame.caller]) {
		const struct location *location = &block->locations.items[frame.location];
		if (is_in_kernel(reader->replay, location))
			continue;
		uint8_t *known = &reader->purpose_by_function.items[location->function];
		if (!*known)
			*known = 1 +
				 purpose_of_name(
					 replay_function(reader->replay, location->function)->name
						 ?: "");
		if (*known > 1 + WAITS_FOR_ANYTHING)
			return *known - 1;
		depth++;
	}
	return WAITS_FOR_ANYTHING;
}

/* A thread that switches often does so in few places. */
static struct known_stack study_stack(struct schedule_reader *reader, const struct row *row)
{
	const struct block *block = &reader->block;
	struct known_stack *known = &reader->stack_by_caller.items[row->caller];
	if (known->location == row->location)
		return *known;
	*known = (struct known_stack){ row->location, purpose_of(reader, row) };
	for (struct frame frame = { row->location, row->caller }; frame.location;
	     frame = block->frames.items[frame.caller])
		known->hash = hash_pair(known->hash, block->locations.items[frame.location].ip);
	return *known;
}

uint32_t own_function(struct replay *replay, const struct block *block, const struct row *row,
		      byte_vector *cache)
{
	vector_resize(cache, replay_function_count(replay));
	for (struct frame frame = { row->location, row->caller }; frame.location;
	     frame = block->frames.items[frame.caller]) {
		uint32_t function = block->locations.items[frame.location].function;
		uint32_t object = replay_function(replay, function)->object;
		if (!cache->items[function])
			cache->items[function] = 1 + is_own_code(replay_symbol(replay, function),
								 replay_object(replay, object));
		if (cache->items[function] > 1)
			return function;
	}
	return block->locations.items[row->location].function;
}

static uint32_t function_of(struct schedule_reader *reader, const struct row *row)
{
	return reader->with_functions
		       ? own_function(reader->replay, &reader->block, row, &reader->own_by_function)
		       : 0;
}

static int32_t id_in(const struct schedule_reader *reader, const struct row *row, uint32_t field)
{
	if (field == NOT_DECLARED)
		return 0;
	struct value value = block_value(&reader->block, row, field, FIELD_TYPE_ID);
	return value_is_known(value) ? (int32_t)value.number : 0;
}

static uint32_t lock_of(struct schedule_reader *reader, const struct row *row, int32_t pid)
{
	if (reader->lock_field == NOT_DECLARED)
		return 0;
	struct schedule *schedule = reader->schedule;
	struct value name = block_value(&reader->block, row, reader->lock_field, FIELD_TYPE_TEXT);
	if (!value_is_known(name))
		return 0;
	uint32_t *number =
		&reader->lock_by_text.items[(const uint8_t *)name.text - reader->block.text.items];
	*number = *number ?: 1 + string_table_add(&schedule->lock_names, name.text);
	return *map_insert(&schedule->lock_by_name, *number - 1, (uint32_t)pid,
			   (uint32_t)schedule->lock_by_name.count + 1);
}

static void add_wait(struct schedule_reader *reader, struct thread *thread, const struct row *row,
		     uint64_t length_ns, bool is_blocked)
{
	struct thread_wait wait = { subtract_or_zero(row->time_ns, length_ns),
				    row->time_ns,
				    reader->block_index,
				    .function = function_of(reader, row),
				    .row = (uint16_t)(row - reader->block.rows.items),
				    .is_blocked = is_blocked,
				    .is_lost = row->cause == GAP_LOST,
				    .goes_on = row->clipped & WAIT_GOES_ON,
				    .has_stack = row->location != 0 };
	if (is_blocked) {
		wait.waker = id_in(reader, row, reader->waker_field);
		wait.holder = id_in(reader, row, reader->holder_field);
		wait.lock = lock_of(reader, row, thread->origin.pid);
		struct known_stack stack = study_stack(reader, row);
		wait.purpose = stack.purpose;
		thread->has_many_places |=
			thread->place && stack.hash && thread->place != stack.hash;
		thread->place = stack.hash ?: thread->place;
		thread->blocked_ns += length_ns;
	}
	vector_push(&thread->waits, wait);
}

static void add_readout(struct schedule_reader *reader, struct thread *thread,
			const struct row *row, uint64_t count_ns)
{
	bool is_sample = row->kind == READOUT_SAMPLE;
	vector_push(&thread->readouts,
		    (struct thread_readout){
			    row->time_ns, count_ns, reader->block_index, function_of(reader, row),
			    (uint16_t)(row - reader->block.rows.items), is_sample });
	thread->running_ns += count_ns;
	reader->samples += is_sample;
	reader->sampled_ns += is_sample ? count_ns : 0;
	if (is_sample &&
	    !is_in_kernel(reader->replay, &reader->block.locations.items[row->location]))
		thread->last_user_ns = MAX(thread->last_user_ns, row->time_ns);
}

static void add_rows(struct schedule_reader *reader, uint32_t column)
{
	const struct block *block = &reader->block;
	const struct event *event = &replay_description(reader->replay)->events.items[block->event];
	bool is_blocked = !strcmp(event->name, "blocked-time");
	reader->thread_by_origin.count = reader->lock_by_text.count = 0;
	reader->stack_by_caller.count = 0;
	vector_resize(&reader->stack_by_caller, block->frames.count);
	vector_resize(&reader->lock_by_text, block->text.count);
	vector_for_each(origin, &block->origins)
		vector_push(&reader->thread_by_origin,
			    origin->tid > 0 ? first_life(reader->schedule, origin->pid, origin->tid)
					    : NO_THREAD);
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		uint32_t first = reader->thread_by_origin.items[row->origin];
		uint64_t count_ns = block_counts(block, i)[column];
		if (first == NO_THREAD || !count_ns)
			continue;
		struct thread *thread = life_at(reader->schedule, first, row->time_ns);
		thread->origin = block->origins.items[row->origin];
		if (!thread->birth_ns)
			thread->first_ns =
				MIN(thread->first_ns, subtract_or_zero(row->time_ns, count_ns));
		if (event->flags & EVENT_WAITS)
			add_wait(reader, thread, row, count_ns, is_blocked);
		else
			add_readout(reader, thread, row, count_ns);
	}
}

static uint32_t find_clock(const struct description *description)
{
	for (uint32_t i = 0; i < description->events.count; i++)
		if (description->events.items[i].flags & EVENT_CLOCK)
			return i;
	return NOT_DECLARED;
}

static struct error *read_blocks(struct schedule_reader *reader)
{
	const struct description *description = replay_description(reader->replay);
	uint32_t clock = find_clock(description);
	AUTO_DESTROY(block_reader) *blocks = block_reader_create(reader->replay, NULL);
	uint32_t sampler = clock == NOT_DECLARED ? clock : event_placed_by(description, clock);
	AUTO_VECTOR u32_vector wanted = { 0 };
	for (uint32_t i = 0; i < replay_block_count(reader->replay); i++) {
		uint32_t event = replay_block_info(reader->replay, i)->event;
		if ((event == sampler || event_is_duration(description, event)) &&
		    !is_path_event(reader->replay, event))
			vector_push(&wanted, i);
	}
	AUTO_DESTROY(read_ahead) *ahead =
		threads_worth_using(wanted.count) > 1
			? read_ahead_create(reader->replay, NULL, &wanted, NULL, NULL)
			: NULL;
	vector_for_each(index, &wanted) {
		reader->block_index = *index;
		TRY(scan_load(reader->replay, blocks, ahead, *index, NULL, &reader->block));
		add_rows(reader, reader->block.event == sampler ? clock - sampler : 0);
	}
	return NULL;
}

static int compare_waits(const void *left, const void *right)
{
	const struct thread_wait *a = left, *b = right;
	return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->to_ns, b->to_ns);
}

/* Each of the two events comes in order of time, so merging them is nearly always enough. */
static void sort_waits(struct thread *thread)
{
	const struct thread_wait *all = thread->waits.items;
	size_t count = thread->waits.count, next[2] = { 0 };
	typeof(thread->waits) merged = { 0 };
	vector_resize(&merged, count);
	bool is_sorted = true;
	for (size_t at = 0; at < count; at++) {
		for (int blocked = 0; blocked < 2; blocked++)
			while (next[blocked] < count && all[next[blocked]].is_blocked != blocked)
				next[blocked]++;
		bool blocked = next[0] == count ||
			       (next[1] < count && all[next[1]].from_ns < all[next[0]].from_ns);
		merged.items[at] = all[next[blocked]++];
		is_sorted &= !at || merged.items[at - 1].from_ns <= merged.items[at].from_ns;
	}
	vector_deinit(&thread->waits);
	thread->waits = merged;
	if (!is_sorted)
		vector_sort(&thread->waits, compare_waits);
}

static int compare_readouts(const void *left, const void *right)
{
	const struct thread_readout *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->block, b->block) ?: a->row - b->row;
}

static void sort_readouts(struct thread *thread)
{
	for (size_t i = 1; i < thread->readouts.count; i++)
		if (thread->readouts.items[i].time_ns < thread->readouts.items[i - 1].time_ns)
			vector_sort(&thread->readouts, compare_readouts);
}

struct error *schedule_read(struct schedule *schedule, struct replay *replay, bool with_functions)
{
	const struct description *description = replay_description(replay);
	CLEANUP(schedule_reader_deinit)
	struct schedule_reader reader = { schedule,
					  replay,
					  with_functions,
					  description_find_field(description, waker_field.name),
					  description_find_field(description, holder_field.name),
					  description_find_field(description, lock_field.name) };
	vector_resize(&reader.purpose_by_function, replay_function_count(replay));
	TRY(replay_walk(replay, &(struct walker){ .context = &reader, .journal = keep_change }));
	vector_sort(&reader.changes, compare_changes);
	vector_for_each(change, &reader.changes)
		add_change(schedule, change);
	TRY(read_blocks(&reader));
	vector_for_each(thread, &schedule->threads) {
		sort_waits(thread);
		sort_readouts(thread);
	}
	schedule->period_ns = reader.samples ? reader.sampled_ns / reader.samples : 0;
	return NULL;
}

size_t waits_before(const struct thread *thread, uint64_t time_ns)
{
	size_t low = 0;
	for (size_t high = thread->waits.count; low < high;)
		if (thread->waits.items[(low + high) / 2].from_ns < time_ns)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low;
}

size_t readouts_until(const struct thread *thread, uint64_t time_ns)
{
	size_t low = 0;
	for (size_t high = thread->readouts.count; low < high;)
		if (thread->readouts.items[(low + high) / 2].time_ns <= time_ns)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low;
}

/* The nearest sample before the wait, or else after it, with no sleep between them. Or NULL. */
static const struct thread_readout *sample_near(const struct thread *thread,
						const struct thread_wait *wait)
{
	const struct thread_wait *before = wait, *after = wait;
	while (before > thread->waits.items && !before->is_blocked && wait - before < NEAR_ROWS)
		before--;
	while (after < vector_last(&thread->waits) && !after->is_blocked &&
	       after - wait < NEAR_ROWS)
		after++;
	uint64_t from_ns = before->is_blocked || wait - before == NEAR_ROWS ? before->to_ns : 0;
	uint64_t to_ns =
		after->is_blocked || after - wait == NEAR_ROWS ? after->from_ns : UINT64_MAX;
	const struct thread_readout *all = thread->readouts.items;
	size_t count = readouts_until(thread, wait->from_ns);
	for (size_t i = count;
	     i-- > subtract_or_zero(count, NEAR_ROWS) && all[i].time_ns > from_ns;)
		if (all[i].is_sample)
			return &all[i];
	for (size_t i = count;
	     i < MIN(count + NEAR_ROWS, thread->readouts.count) && all[i].time_ns <= to_ns; i++)
		if (all[i].is_sample)
			return &all[i];
	return NULL;
}

const struct thread_readout *sample_for_wait(const struct thread *thread,
					     const struct thread_wait *wait)
{
	if (wait->has_stack || wait->is_blocked || wait->is_lost)
		return NULL;
	bool was_preempted = wait->from_ns > thread->birth_ns &&
			     (wait == thread->waits.items || wait[-1].to_ns < wait->from_ns);
	return was_preempted ? sample_near(thread, wait) : NULL;
}
