/* Each thread's life, from a recording with waits: its birth, its waits, its samples, its exit. */
#pragma once

#include "base/string_table.h"
#include "query/replay/replay.h"

enum {
	NO_THREAD = UINT32_MAX,
};

/* What a wait's stack says that it is for. */
enum wait_purpose {
	WAITS_FOR_ANYTHING,
	WAITS_FOR_TIME,
	WAITS_FOR_MUTEX,
	WAITS_FOR_THREAD,
	WAITS_FOR_CHILD,
	WAITS_FOR_SIGNAL,
	WAIT_PURPOSES,
};

struct thread_wait {
	uint64_t from_ns, to_ns;
	uint32_t block;
	int32_t waker, holder; /* thread ids, or 0 */
	uint32_t lock; /* from 1, and differs between processes; or 0 */
	uint32_t function; /* see schedule_read() */
	uint16_t row;
	uint8_t purpose;
	bool is_blocked : 1, is_lost : 1, has_stack : 1;
	bool goes_on : 1; /* a snapshot cut it, or the end of the recording */
};

/* A readout of the CPU's clock. */
struct thread_readout {
	uint64_t time_ns, count_ns;
	uint32_t block, function;
	uint16_t row;
	bool is_sample;
};

/* An id that the kernel gives out again makes another one. */
struct thread {
	struct origin origin; /* its latest */
	uint32_t parent; /* or NO_THREAD */
	u32_vector later; /* of the first with its id: the others, in order of birth */
	uint64_t birth_ns, exit_ns; /* 0 where it was not seen */
	uint64_t first_ns; /* when it is first known to have been there */
	uint64_t last_user_ns; /* of a sample outside the kernel */
	uint64_t running_ns, blocked_ns;
	uint64_t place; /* a hash of the stack that it last slept in, or 0 */
	bool has_many_places;
	VECTOR(struct thread_wait) waits; /* both are in order of time */
	VECTOR(struct thread_readout) readouts;
};

/* All zeros is an empty one. */
struct schedule {
	VECTOR(struct thread) threads;
	struct map first_by_tid;
	struct map lock_by_name; /* by the name's number and the process */
	struct string_table lock_names;
	uint64_t period_ns; /* of the clock's samples, on average */
};

void schedule_deinit(struct schedule *schedule);
/* `with_functions`: each row gets its function as own_function() gives it. */
struct error *schedule_read(struct schedule *schedule, struct replay *replay, bool with_functions)
	MUST_USE;

/* The one that had the id then, or NULL. */
struct thread *schedule_find(const struct schedule *schedule, int32_t tid, uint64_t time_ns);
/* How many of its waits began before that time, and how many of its readouts came by then. */
size_t waits_before(const struct thread *thread, uint64_t time_ns);
size_t readouts_until(const struct thread *thread, uint64_t time_ns);

/*
 * An ordinary user gets no stack where a thread is preempted. For such a wait, this is the nearest
 * sample of the code that it interrupted; else NULL.
 */
const struct thread_readout *sample_for_wait(const struct thread *thread,
					     const struct thread_wait *wait);

/* The innermost function of the program's own, or else the innermost; 0 with no stack. */
uint32_t own_function(struct replay *replay, const struct block *block, const struct row *row,
		      byte_vector *cache);
