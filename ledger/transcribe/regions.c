#include "ledger/transcribe/regions.h"

#include "base/arithmetic.h"
#include "base/units.h"
#include "format/schema.h"

enum {
	OPEN_CALLS_MAX = 1 << 14,
	/* The frames of a constructor and a destructor differ by no more. */
	NEAR_BYTES = 128,
};

struct open_call {
	struct call *begun; /* with the time and the thread's counts as they were then */
	uint64_t key; /* of its kind and name */
	uint64_t sp, site, breaks;
	uint32_t name; /* of a region */
	enum gap_cause doubt;
	bool is_function, may_restart, was_entered_again;
	/* The thread has been seen above its frame: it is over, or that of a coroutine. */
	bool is_left;
};

struct marked_thread {
	struct origin origin; /* with the region that it is in */
	struct thread_counts counts;
	VECTOR(struct open_call) open;
	struct map owed_ends; /* by key: calls that were given up, and may yet end */
	uint64_t hits, calls; /* markers that were seen, and calls that were handed out */
	uint64_t idle_hits; /* those that neither began nor ended a call */
	uint32_t kind; /* of its last boundary */
	bool lost_some; /* so an end with no beginning may be of a call that was handed out */
};

static void thread_deinit(struct marked_thread *thread)
{
	vector_for_each(open, &thread->open)
		free(open->begun);
	vector_deinit(&thread->open);
	map_deinit(&thread->owed_ends);
	thread_counts_deinit(&thread->counts);
}

void regions_deinit(struct regions *regions)
{
	vector_for_each(thread, &regions->threads)
		thread_deinit(thread);
	vector_deinit(&regions->threads);
	call_queue_deinit(&regions->queue);
	string_table_deinit(&regions->names);
	map_deinit(&regions->by_name_and_parent);
	map_deinit(&regions->by_tid);
	map_deinit(&regions->interleaving);
}

static struct marked_thread *find_thread(const struct regions *regions, int32_t tid)
{
	const uint32_t *index = map_find(&regions->by_tid, (uint32_t)tid, 0);
	return index ? &regions->threads.items[*index] : NULL;
}

uint32_t regions_current(const struct regions *regions, int32_t tid)
{
	const struct marked_thread *thread = find_thread(regions, tid);
	return thread ? thread->origin.region : 0;
}

static uint64_t key_of(const struct call_boundary *boundary)
{
	uint64_t key = boundary->kind;
	for (const char *at = boundary->name; *at; at++)
		key = (key ^ (uint8_t)*at) * 0x100000001b3 + (key >> 47);
	return key;
}

static uint32_t number_of(struct regions *regions, const char *name)
{
	if (regions->names.strings.count < REGION_NAMES_MAX)
		return string_table_add(&regions->names, name);
	const uint32_t *number = string_table_find(&regions->names, name);
	regions->has_many_names |= !number;
	return number ? *number : string_table_add(&regions->names, "[other]");
}

static uint32_t region_of(struct regions *regions, uint32_t name, uint32_t parent)
{
	struct map *known = &regions->by_name_and_parent;
	/* What is left of the numbers is for names with no parent. */
	if (known->count >= REGIONS_MAX - REGION_NAMES_MAX - 1 && !map_find(known, name, parent))
		parent = 0;
	uint32_t fresh = (uint32_t)known->count + 1,
		 region = *map_insert(known, name, parent, fresh);
	if (region == fresh)
		regions->name(regions->queue.context,
			      &(struct region_record){ region, parent,
						       string_table_get(&regions->names, name) });
	return region;
}

/* The innermost call before `depth` that has this key, and that the thread is still in. */
static struct open_call *enclosing_namesake(const struct marked_thread *thread, size_t depth,
					    uint64_t key)
{
	while (depth--)
		if (thread->open.items[depth].key == key && !thread->open.items[depth].is_left)
			return &thread->open.items[depth];
	return NULL;
}

/* Nests the calls from `depth` on in those before them, and finds the thread's region. */
static void nest_from(struct regions *regions, struct marked_thread *thread, size_t depth)
{
	uint32_t region = 0;
	for (size_t at = depth; at-- && !region;)
		if (!thread->open.items[at].is_left)
			region = thread->open.items[at].begun->origin.region;
	for (size_t at = depth; at < thread->open.count; at++) {
		struct open_call *open = &thread->open.items[at];
		if (open->is_left)
			continue;
		/* A recursive call is in the region of the outer one, so that regions do not
		 * multiply. */
		const struct open_call *outer = enclosing_namesake(thread, at, open->key);
		if (open->begun->kind == regions->region_kind)
			region = outer ? outer->begun->origin.region
				       : region_of(regions, open->name, region);
		open->begun->origin.region = region;
	}
	thread->origin.region = region;
}

static void hand_out(struct regions *regions, struct marked_thread *thread, struct call *call,
		     uint64_t doubt)
{
	uint32_t region = call->origin.region;
	call->origin = thread->origin;
	call->origin.region = region;
	regions->name_task(regions->queue.context, &call->origin);
	thread->calls++;
	call_queue_add(&regions->queue, call, doubt);
}

static void remove_call(struct regions *regions, struct marked_thread *thread, size_t at)
{
	struct open_call *open = &thread->open.items[at];
	free(open->begun);
	memmove(open, open + 1, (--thread->open.count - at) * sizeof(*open));
	nest_from(regions, thread, at);
}

static void abandon(struct regions *regions, struct marked_thread *thread, size_t at,
		    uint64_t time_ns, enum gap_cause cause)
{
	struct call *call = thread->open.items[at].begun;
	call->end_ns = time_ns;
	call_set_apart(call, cause);
	hand_out(regions, thread, call, 0);
	remove_call(regions, thread, at);
}

/* Samples stay in a region until its call is given up, so findings say for how long that was. */
static void count_unpaired(struct regions *regions, const struct open_call *open, uint64_t time_ns,
			   bool is_stale)
{
	if (open->begun->kind != regions->region_kind)
		return;
	++*(is_stale ? &regions->stale_calls : &regions->unended_calls);
	*(is_stale ? &regions->stale_ns : &regions->unended_ns) +=
		subtract_or_zero(time_ns, open->begun->end_ns);
}

static void abandon_all(struct regions *regions, struct marked_thread *thread, uint64_t time_ns,
			enum gap_cause cause)
{
	while (thread->open.count) {
		const struct open_call *open = vector_last(&thread->open);
		if (cause == GAP_UNPAIRED)
			count_unpaired(regions, open, time_ns,
				       open->is_left || open->was_entered_again);
		abandon(regions, thread, thread->open.count - 1, time_ns, cause);
	}
	map_clear(&thread->owed_ends);
}

/* The call has ended unseen some time ago, or else it overlaps a namesake beyond telling apart. */
static void give_up(struct regions *regions, struct marked_thread *thread, size_t at,
		    uint64_t time_ns)
{
	const struct open_call *open = &thread->open.items[at];
	count_unpaired(regions, open, time_ns, true);
	if (open->sp && !open->is_function)
		++*map_insert(&thread->owed_ends, open->key, 0, 0);
	abandon(regions, thread, at, time_ns, GAP_UNPAIRED);
}

/* A call whose beginning is not known. */
static void hand_out_stray(struct regions *regions, struct marked_thread *thread,
			   const struct call_boundary *boundary, uint64_t time_ns,
			   enum gap_cause cause)
{
	struct call call = { thread->origin, time_ns, .kind = boundary->kind,
			     .values = boundary->values };
	if (call.kind == regions->region_kind)
		call.origin.region = region_of(regions, number_of(regions, boundary->name),
					       thread->origin.region);
	call_set_apart(&call, cause);
	hand_out(regions, thread, &call, 0);
}

static bool is_of_function(const struct call_boundary *boundary)
{
	return boundary->type >= BOUNDARY_ENTRY;
}

/* Functions in deeper frames have been left, and so have namesakes; with `all`, any call has. */
static void leave_deeper(struct regions *regions, struct marked_thread *thread,
			 const struct call_boundary *boundary, uint64_t key, size_t from, bool all)
{
	size_t first = thread->open.count;
	for (size_t at = thread->open.count; at-- > from && !boundary->is_in_goroutine;) {
		struct open_call *open = &thread->open.items[at];
		if (open->is_left || !open->sp)
			continue;
		if (open->sp >= boundary->sp && (open->is_function || open->key == key))
			break;
		if (open->sp < boundary->sp && (all || open->is_function || open->key == key)) {
			open->is_left = true;
			first = at;
		}
	}
	if (first < thread->open.count)
		nest_from(regions, thread, first);
}

/* The innermost call of that name and in that frame, or NULL. */
static struct open_call *find_in_frame(const struct marked_thread *thread,
				       const struct call_boundary *boundary, uint64_t key,
				       bool by_site)
{
	for (size_t at = thread->open.count; at--;) {
		struct open_call *open = &thread->open.items[at];
		if (open->key == key && open->sp == boundary->sp &&
		    (!by_site || open->site == boundary->site))
			return open;
	}
	return NULL;
}

/* A goroutine or a coroutine can go on in another thread, whose counters are not comparable. */
static struct open_call *find_elsewhere(const struct regions *regions,
					struct marked_thread **thread,
					const struct call_boundary *boundary, uint64_t key)
{
	vector_for_each(other, &regions->threads) {
		struct open_call *open =
			other != *thread && other->origin.pid == (*thread)->origin.pid &&
					boundary->sp
				? find_in_frame(other, boundary, key, false)
				: NULL;
		if (open) {
			*thread = other;
			return open;
		}
	}
	return NULL;
}

static void begin(struct regions *regions, struct marked_thread *thread,
		  const struct call_boundary *boundary, uint64_t time_ns)
{
	uint64_t key = key_of(boundary);
	struct marked_thread *other = thread;
	struct open_call *earlier =
		boundary->is_in_goroutine
			? find_elsewhere(regions, &other, boundary, key)
			: find_in_frame(thread, boundary, key, !is_of_function(boundary));
	if (earlier && earlier->may_restart && earlier->site == boundary->site) {
		earlier->may_restart = false;
		thread->idle_hits++;
		return;
	}
	if (earlier && other != thread)
		earlier->doubt = GAP_UNPAIRED;
	else if (earlier)
		give_up(regions, thread, (size_t)(earlier - thread->open.items), time_ns);
	if (thread->open.count == OPEN_CALLS_MAX)
		abandon_all(regions, thread, time_ns, GAP_UNPAIRED);
	leave_deeper(regions, thread, boundary, key, 0, false);
	struct open_call *outer = enclosing_namesake(thread, thread->open.count, key);
	if (outer)
		outer->was_entered_again = true;
	struct call begun = { .end_ns = time_ns,
			      .counts = thread->counts.totals.items,
			      .kind = boundary->kind,
			      .values = boundary->values,
			      .stack = boundary->stack };
	bool is_region = boundary->kind == regions->region_kind;
	vector_push(&thread->open,
		    (struct open_call){ call_copy(&begun, regions->width), key, boundary->sp,
					boundary->site, thread->counts.breaks,
					is_region ? number_of(regions, boundary->name) : 0,
					.is_function = is_of_function(boundary) });
	nest_from(regions, thread, thread->open.count - 1);
}

/* Where both ends give a field, the later value holds. */
static struct field_values join_values(struct field_values first, struct field_values last,
				       struct field_value *room)
{
	size_t count = 0;
	for (; count < last.count; count++)
		room[count] = last.items[count];
	for (size_t i = 0; i < first.count && count < ROW_FIELDS_MAX; i++) {
		size_t at = 0;
		while (at < last.count && room[at].field != first.items[i].field)
			at++;
		if (at == last.count)
			room[count++] = first.items[i];
	}
	return (struct field_values){ room, count };
}

static uint64_t doubt_of(const struct marked_thread *thread, uint64_t key)
{
	return hash_pair(key, (uint32_t)thread->origin.tid) | 1;
}

static void finish(struct regions *regions, struct marked_thread *thread, size_t at,
		   const struct call_boundary *boundary, uint64_t time_ns)
{
	const struct open_call *open = &thread->open.items[at];
	struct call call = *open->begun;
	uint64_t counts[GROUP_EVENTS_MAX];
	for (uint32_t i = 0; i < regions->width; i++)
		counts[i] = thread->counts.totals.items[i] - call.counts[i];
	counts[regions->width] = subtract_or_zero(time_ns, call.end_ns);
	struct field_value room[ROW_FIELDS_MAX];
	call.end_ns = time_ns;
	call.counts = counts;
	call.values = join_values(call.values, boundary->values, room);
	call.is_recursive = enclosing_namesake(thread, at, open->key);
	/* This end may be that of a call which was given up. A later end too many would show it. */
	bool is_contested = map_find(&thread->owed_ends, open->key, 0);
	if (open->doubt || open->breaks != thread->counts.breaks)
		call_set_apart(&call, open->doubt ?: GAP_UNCOUNTED);
	else if (is_contested && map_find(&regions->interleaving, open->key, 0))
		call_set_apart(&call, GAP_UNPAIRED);
	regions->resumed_calls += open->is_left;
	if (call.kind == regions->region_kind && !call.is_recursive)
		regions->ended_ns += counts[regions->width];
	hand_out(regions, thread, &call,
		 is_contested && !call.cause ? doubt_of(thread, open->key) : 0);
	leave_deeper(regions, thread, boundary, open->key, at + 1, true);
	remove_call(regions, thread, at);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* For an end in another frame than any beginning. Where several could be its own, none is. */
static struct open_call *find_nearby(struct regions *regions, struct marked_thread *thread,
				     const struct call_boundary *boundary, uint64_t key,
				     uint64_t time_ns)
{
	struct open_call *innermost = NULL;
	bool is_certain = true;
	for (size_t at = thread->open.count; at-- && is_certain;) {
		struct open_call *open = &thread->open.items[at];
		if (open->key != key)
			continue;
		is_certain = !innermost ||
			     distance(innermost->sp, boundary->sp) <
				     MIN(distance(open->sp, boundary->sp), (uint64_t)NEAR_BYTES);
		innermost = innermost ?: open;
	}
	for (size_t at = thread->open.count; at-- && !is_certain;)
		if (thread->open.items[at].key == key)
			give_up(regions, thread, at, time_ns);
	return is_certain ? innermost : NULL;
}

/* False unless the end is that of a call which was given up. */
static bool settle_owed_end(struct regions *regions, struct marked_thread *thread, uint64_t key)
{
	uint32_t *owed = map_find(&thread->owed_ends, key, 0);
	if (!owed)
		return false;
	if (!--*owed)
		map_remove(&thread->owed_ends, key, 0);
	regions->stale_calls -= regions->stale_calls > 0;
	if (!map_find(&regions->interleaving, key, 0))
		vector_for_each(other, &regions->threads)
			call_queue_reject(&regions->queue, doubt_of(other, key));
	map_set(&regions->interleaving, key, 0, 0);
	return true;
}

static void take_stray_end(struct regions *regions, struct marked_thread *thread,
			   const struct call_boundary *boundary, uint64_t time_ns)
{
	if (!thread->lost_some) {
		hand_out_stray(regions, thread, boundary, time_ns, GAP_UNPAIRED);
		return;
	}
	/* Its beginning may have been lost on another CPU, with the ends of the open calls. */
	vector_for_each(open, &thread->open)
		open->doubt = open->doubt ?: GAP_LOST;
}

static void end(struct regions *regions, struct marked_thread *thread,
		const struct call_boundary *boundary, uint64_t time_ns)
{
	uint64_t key = key_of(boundary);
	struct marked_thread *owner = thread;
	bool may_be_foreign = boundary->type == BOUNDARY_TAIL_RETURN;
	struct open_call *open = find_in_frame(thread, boundary, key, may_be_foreign);
	if (!open && may_be_foreign) {
		thread->idle_hits++;
		return;
	}
	/* The very frame in another thread is surer than a distant one in this. */
	const struct open_call *own = enclosing_namesake(thread, thread->open.count, key);
	if (!open && (!own || distance(own->sp, boundary->sp) >= NEAR_BYTES))
		open = find_elsewhere(regions, &owner, boundary, key);
	if (!open && !is_of_function(boundary))
		open = find_nearby(regions, thread, boundary, key, time_ns);
	open = open ?: find_elsewhere(regions, &owner, boundary, key);
	if (open && owner == thread && boundary->type != BOUNDARY_JUMP_OUT)
		finish(regions, thread, (size_t)(open - thread->open.items), boundary, time_ns);
	else if (open)
		abandon(regions, owner, (size_t)(open - owner->open.items), time_ns, GAP_UNPAIRED);
	else if (boundary->type == BOUNDARY_JUMP_OUT)
		thread->idle_hits++;
	else if (!settle_owed_end(regions, thread, key))
		take_stray_end(regions, thread, boundary, time_ns);
}

void regions_cross(struct regions *regions, const struct reading *reading,
		   const struct call_boundary *boundary)
{
	struct marked_thread *thread = find_thread(regions, reading->tid);
	thread->kind = boundary->kind;
	if (boundary->type == BOUNDARY_BEGIN || boundary->type == BOUNDARY_ENTRY) {
		begin(regions, thread, boundary, reading->time_ns);
	} else if (boundary->type == BOUNDARY_RESTART) {
		struct open_call *open = find_in_frame(thread, boundary, key_of(boundary), true);
		if (open)
			open->may_restart = true;
		thread->idle_hits++;
	} else if (boundary->type == BOUNDARY_NONE) {
		thread->idle_hits++;
	} else {
		end(regions, thread, boundary, reading->time_ns);
	}
}

static void remove_thread(struct regions *regions, struct marked_thread *thread)
{
	int32_t tid = thread->origin.tid;
	thread_deinit(thread);
	*thread = regions->threads.items[--regions->threads.count];
	map_set(&regions->by_tid, (uint32_t)thread->origin.tid, 0,
		(uint32_t)(thread - regions->threads.items));
	map_remove(&regions->by_tid, (uint32_t)tid, 0);
}

/* The kernel counts every marker, even one that the ring has no room for. */
static void hand_out_lost(struct regions *regions, struct marked_thread *thread, uint64_t time_ns)
{
	uint64_t idle =
		thread->hits ? proportion(thread->counts.hits, thread->idle_hits, thread->hits) : 0;
	uint32_t kind = regions->region_kind == NOT_DECLARED ? thread->kind : regions->region_kind;
	while (thread->lost_some && thread->calls < subtract_or_zero(thread->counts.hits, idle) / 2)
		hand_out_stray(regions, thread,
			       &(struct call_boundary){ .kind = kind, "[unknown]" }, time_ns,
			       GAP_LOST);
}

bool regions_read(struct regions *regions, const struct thread_reading *read)
{
	const struct reading *reading = read->reading;
	uint32_t index = *map_insert(&regions->by_tid, (uint32_t)reading->tid, 0,
				     (uint32_t)regions->threads.count);
	vector_resize(&regions->threads, regions->by_tid.count);
	struct marked_thread *thread = &regions->threads.items[index];
	thread->origin = (struct origin){ 0, reading->pid, reading->tid, reading->cpu,
					  .region = thread->origin.region };
	thread->hits += read->occasion == READ_AT_MARKER;
	uint64_t breaks = thread->counts.breaks;
	bool is_whole = thread_counts_advance(&thread->counts, regions->width, read);
	if (!is_whole) {
		abandon_all(regions, thread, reading->time_ns, GAP_LOST);
		thread->lost_some = true;
	}
	if (read->occasion != READ_AT_EXIT)
		return is_whole && (!breaks || breaks == thread->counts.breaks);
	abandon_all(regions, thread, reading->time_ns, GAP_UNPAIRED);
	thread_counts_drop_current(&thread->counts, regions->width);
	if (!thread->counts.copies.count)
		regions_forget(regions, reading->tid, reading->time_ns);
	return is_whole;
}

void regions_forget(struct regions *regions, int32_t tid, uint64_t time_ns)
{
	struct marked_thread *thread = find_thread(regions, tid);
	if (!thread)
		return;
	abandon_all(regions, thread, time_ns, GAP_UNPAIRED);
	hand_out_lost(regions, thread, time_ns);
	remove_thread(regions, thread);
}

void regions_finish(struct regions *regions, uint64_t time_ns)
{
	while (regions->threads.count)
		regions_forget(regions, regions->threads.items->origin.tid, time_ns);
}

void regions_abandon(struct regions *regions, int32_t pid, uint64_t time_ns, enum gap_cause cause)
{
	vector_for_each(thread, &regions->threads) {
		if (pid != UNKNOWN_ID && thread->origin.pid != pid)
			continue;
		/* The system call that is the exec goes on. */
		bool goes_on = thread->origin.tid == pid && thread->open.count &&
			       vector_last(&thread->open)->begun->kind != regions->region_kind;
		struct open_call exec = goes_on ? thread->open.items[--thread->open.count]
						: (struct open_call){ 0 };
		abandon_all(regions, thread, time_ns, cause);
		if (goes_on)
			vector_push(&thread->open, exec);
	}
}

void regions_throttle(struct regions *regions, int32_t tid)
{
	struct marked_thread *thread = find_thread(regions, tid);
	for (size_t at = 0; thread && at < thread->open.count; at++)
		thread->open.items[at].doubt = GAP_THROTTLED;
}

uint64_t regions_first_open(const struct regions *regions, uint32_t kind, uint64_t from_ns)
{
	uint64_t first_ns = UINT64_MAX;
	vector_for_each(thread, &regions->threads)
		vector_for_each(open, &thread->open)
			if (open->begun->kind == kind && open->begun->end_ns >= from_ns)
				first_ns = MIN(first_ns, open->begun->end_ns);
	return first_ns;
}

char *regions_describe_open(const struct regions *regions, uint64_t time_ns)
{
	const struct open_call *oldest = NULL;
	size_t count = 0;
	int32_t tid = 0;
	vector_for_each(thread, &regions->threads)
		vector_for_each(open, &thread->open) {
			if (open->is_left || open->begun->kind != regions->region_kind)
				continue;
			count++;
			if (!oldest || open->begun->end_ns < oldest->begun->end_ns) {
				oldest = open;
				tid = thread->origin.tid;
			}
		}
	if (!oldest)
		return NULL;
	return xasprintf("%zu call%s not ended when this file did, the oldest being %s in thread "
			 "%d, after %s. A call is in the file in which it ends",
			 count, count == 1 ? " had" : "s had",
			 string_table_get(&regions->names, oldest->name), tid,
			 format_duration(subtract_or_zero(time_ns, oldest->begun->end_ns)).text);
}
