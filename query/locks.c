#include "query/locks.h"

#include "format/schema.h"
#include "query/cursor.h"
#include "query/hand_overs.h"
#include "query/wakers.h"

enum {
	/* Of a waker's waits, and of its samples. Many idle waiters may have one busy waker. */
	ROWS_PER_WAIT_MAX = 4096,
};

/* A snapshot or a filter can cut one wait into several rows. */
struct last_wait {
	const struct thread_wait *wait;
	uint64_t length_ns;
};

struct lock_reader {
	struct lock_table *locks;
	struct replay *replay;
	struct schedule schedule;
	struct wakers wakers;
	hand_over_vector hand_overs;
	byte_vector own_by_function;
	VECTOR(struct last_wait) last_waits; /* by thread of the schedule */
};

static void lock_reader_deinit(struct lock_reader *reader)
{
	wakers_deinit(&reader->wakers);
	vector_deinit(&reader->hand_overs);
	schedule_deinit(&reader->schedule);
	vector_deinit(&reader->own_by_function);
	vector_deinit(&reader->last_waits);
}

void lock_table_deinit(struct lock_table *locks)
{
	vector_for_each(lock, &locks->rows) {
		for (enum lock_list list = 0; list < LOCK_LISTS; list++)
			vector_deinit(&lock->lists[list]);
		vector_deinit(&lock->explained);
	}
	vector_deinit(&locks->rows);
	map_deinit(&locks->row_by_name);
	map_deinit(&locks->share_by_name);
}

uint64_t lock_list_whole_ns(const struct lock_row *lock, enum lock_list list)
{
	uint64_t sum_ns = 0;
	vector_for_each(share, &lock->lists[list])
		sum_ns += share->ns;
	/* Somebody held a mutex throughout its longest wait. */
	return MAX(sum_ns, lock->is_mutex ? lock->longest_ns : 0);
}

static void add_share(struct lock_table *locks, struct lock_row *lock, enum lock_list list,
		      struct lock_share share)
{
	if (!share.ns)
		return;
	share.name = profile_keep(locks->profile, share.name);
	uint32_t index = *map_insert(&locks->share_by_name,
				     (uint64_t)(lock - locks->rows.items) * LOCK_LISTS + list,
				     share.tid ? (uint32_t)share.tid : (uintptr_t)share.name,
				     (uint32_t)lock->lists[list].count);
	if (index == lock->lists[list].count)
		vector_push(&lock->lists[list], share);
	else
		lock->lists[list].items[index].ns += share.ns;
}

static void add_function(struct lock_reader *reader, struct lock_row *lock, enum lock_list list,
			 uint32_t function, uint64_t ns)
{
	add_share(reader->locks, lock, list,
		  (struct lock_share){ replay_symbol(reader->replay, function), .ns = ns });
}

/* False if the holder took the lock only in the course of that time. */
static bool add_holding(struct lock_reader *reader, struct lock_row *lock,
			const struct thread *holder, const struct thread_wait *wait,
			uint64_t from_ns, uint64_t to_ns)
{
	size_t end = waits_before(holder, to_ns);
	size_t most = lock->is_mutex ? SIZE_MAX : ROWS_PER_WAIT_MAX;
	bool is_whole = true;
	for (size_t i = end;
	     i-- > subtract_or_zero(end, most) && holder->waits.items[i].to_ns > from_ns;) {
		const struct thread_wait *own = &holder->waits.items[i];
		/* Until then it was waiting for the lock itself, and then for a CPU to take it. */
		bool is_woken = i && !own->is_blocked && own[-1].to_ns == own->from_ns;
		if (may_be_for_one_lock(own - is_woken, wait)) {
			from_ns = MAX(from_ns, own->to_ns);
			is_whole = false;
			break;
		}
		const struct thread_readout *sample = sample_for_wait(holder, own);
		add_function(reader, lock, LOCK_HELD_IN, sample ? sample->function : own->function,
			     subtract_or_zero(MIN(own->to_ns, to_ns), MAX(own->from_ns, from_ns)));
	}
	end = readouts_until(holder, to_ns);
	for (size_t i = end;
	     i-- > subtract_or_zero(end, most) && holder->readouts.items[i].time_ns > from_ns;)
		add_function(reader, lock, LOCK_HELD_IN, holder->readouts.items[i].function,
			     holder->readouts.items[i].count_ns);
	add_share(reader->locks, lock, LOCK_HOLDERS,
		  (struct lock_share){ *holder->origin.comm ? holder->origin.comm : NULL,
				       holder->origin.tid, subtract_or_zero(to_ns, from_ns) });
	return is_whole;
}

static uint64_t end_of_explained(const struct lock_row *lock)
{
	return lock->explained.count ? vector_last(&lock->explained)->to_ns : 0;
}

/* A wait for an unknown mutex may have been for this one, whose holder then changed. */
static uint64_t explained_until(const struct lock_table *locks, const struct lock_row *lock)
{
	const uint32_t *unknown = map_find(&locks->row_by_name, 0, (uint32_t)lock->pid);
	return MAX(end_of_explained(lock),
		   unknown && lock->is_mutex ? end_of_explained(&locks->rows.items[*unknown]) : 0);
}

static void add_holder(struct lock_reader *reader, struct lock_row *lock,
		       const struct thread *thread, const struct thread_wait *wait,
		       const struct row_ref *ref)
{
	uint64_t to_ns = ref->row->time_ns;
	struct wake_up wake_up = find_wake_up(&reader->wakers, thread, wait);
	/* A wait that timed out, or never ended, has a holder all the same. */
	if (wake_up.waker)
		to_ns = MIN(to_ns, wake_up.time_ns);
	else
		wake_up.waker = schedule_find(&reader->schedule, wait->holder, to_ns);
	if (!wake_up.waker)
		return;
	uint64_t from_ns = subtract_or_zero(ref->row->time_ns, *ref->counts);
	/* Earlier time was another holder's. With no waker, `holder` had it from the start. */
	if (wait->waker && wait->lock && wait_is_for_mutex(wait))
		from_ns = MAX(from_ns, last_hand_over_ns(&reader->hand_overs, thread, wait));
	else if (wait->waker || wait->holder != wake_up.waker->origin.tid)
		from_ns = MAX(from_ns, explained_until(reader->locks, lock));
	if (from_ns >= to_ns)
		return;
	/* Shorter waits that ended meanwhile have explained parts of this one. */
	struct call_span whole = { 0, from_ns, MAX(to_ns, end_of_explained(lock)) };
	bool holds = true;
	for (; end_of_explained(lock) > from_ns; lock->explained.count--) {
		const struct call_span *done = vector_last(&lock->explained);
		if (holds && done->to_ns < to_ns)
			holds = add_holding(reader, lock, wake_up.waker, wait, done->to_ns, to_ns);
		to_ns = MIN(to_ns, done->from_ns);
	}
	if (holds && from_ns < to_ns)
		add_holding(reader, lock, wake_up.waker, wait, from_ns, to_ns);
	whole.from_ns = MIN(from_ns, to_ns);
	vector_push(&lock->explained, whole);
}

static void count_wait(struct last_wait *last, struct lock_row *lock,
		       const struct thread_wait *wait, const struct row_ref *ref)
{
	bool continues = last->wait && last->wait + 1 == wait && last->wait->goes_on;
	lock->waits += !continues && last->wait != wait;
	lock->blocked_ns += *ref->counts;
	bool is_uncut = *ref->counts == wait->to_ns - wait->from_ns;
	*last = (struct last_wait){ wait,
				    *ref->counts + (continues && is_uncut ? last->length_ns : 0) };
	if (ref->row->clipped & WAIT_IS_JOINED)
		last->length_ns = 0;
	lock->longest_ns = MAX(lock->longest_ns, last->length_ns);
}

static void add_wait(struct lock_reader *reader, struct value lock_name, const struct row_ref *ref)
{
	uint64_t to_ns = ref->row->time_ns;
	const struct thread *thread = schedule_find(&reader->schedule, ref->origin->tid, to_ns);
	size_t count = thread && *ref->counts ? waits_before(thread, to_ns) : 0;
	const struct thread_wait *wait = count ? &thread->waits.items[count - 1] : NULL;
	if (!wait || !(wait->lock || wait_is_for_mutex(wait)))
		return;
	struct lock_table *locks = reader->locks;
	const char *name =
		value_is_known(lock_name) ? profile_keep(locks->profile, lock_name.text) : NULL;
	uint32_t index = *map_insert(&locks->row_by_name, (uintptr_t)name,
				     (uint32_t)ref->origin->pid, (uint32_t)locks->rows.count);
	if (index == locks->rows.count)
		vector_push(&locks->rows, (struct lock_row){ name, ref->origin->pid });
	struct lock_row *lock = &locks->rows.items[index];
	lock->is_mutex |= wait_is_for_mutex(wait);
	count_wait(&reader->last_waits.items[thread - reader->schedule.threads.items], lock, wait,
		   ref);
	add_function(reader, lock, LOCK_WAITED_IN,
		     own_function(reader->replay, ref->block, ref->row, &reader->own_by_function),
		     *ref->counts);
	add_holder(reader, lock, thread, wait, ref);
}

static struct error *add_recording(void *locks, const struct source *source)
{
	const struct description *description = replay_description(source->replay);
	uint32_t field = description_find_field(description, lock_field.name);
	if (field == NOT_DECLARED || !description_has_waits(description))
		return error_failure(
			"%s does not say which locks were waited for; record %s--off-cpu",
			replay_path(source->replay),
			description_has_waits(description) ? "again with " : "with ");
	CLEANUP(lock_reader_deinit) struct lock_reader reader = { locks, source->replay };
	TRY(schedule_read(&reader.schedule, source->replay, true));
	wakers_init(&reader.wakers, &reader.schedule);
	find_hand_overs(&reader.schedule, &reader.hand_overs);
	vector_for_each(lock, &reader.locks->rows)
		lock->explained.count = 0;
	vector_resize(&reader.last_waits, reader.schedule.threads.count);
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		source->replay,
		&(struct cursor_request){ source->filter, ROW_OF_WAIT, .skips_path = true });
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		if (!strcmp(description->events.items[ref.block->event].name, "blocked-time"))
			add_wait(&reader, block_value(ref.block, ref.row, field, FIELD_TYPE_TEXT),
				 &ref);
	}
}

void lock_table_prepare(struct lock_table *locks, struct query *query, struct profile *profile)
{
	locks->profile = profile;
	query->examine = add_recording;
	query->context = locks;
}

static int compare_shares(const void *left, const void *right)
{
	const struct lock_share *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->tid, b->tid) ?: strcmp(a->name ?: "", b->name ?: "");
}

static int compare_locks(const void *left, const void *right)
{
	const struct lock_row *a = left, *b = right;
	return COMPARE(b->is_mutex, a->is_mutex) ?: COMPARE(!a->name, !b->name) ?: COMPARE(b->blocked_ns, a->blocked_ns) ?: strcmp(a->name ?: "", b->name ?: "") ?: COMPARE(a->pid, b->pid);
}

void lock_table_finish(struct lock_table *locks)
{
	vector_for_each(lock, &locks->rows)
		for (enum lock_list list = 0; list < LOCK_LISTS; list++)
			vector_sort(&lock->lists[list], compare_shares);
	vector_sort(&locks->rows, compare_locks);
}
