#include "record/session/runnable.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"

enum {
	LOOK_NS_MIN = 40 * NS_PER_MS,
	/* A look stands for this part of the time so far. */
	LOOK_PARTS = 10,
	/* A look must not keep the recorder from its rings, or `stat` from its next row. */
	LOOK_LENGTH_NS_MAX = 2 * NS_PER_MS,
	MARGIN_NS = 300 * NS_PER_US,
};

static void add_children(int32_t pid, int32_t tid, id_vector *pids)
{
	AUTO_FREE char *list = read_text_file("/proc/%d/task/%d/children", pid, tid);
	long child;
	for (char *at = list; at && (child = strtol(at, &at, 10)) > 0;)
		vector_push(pids, (int32_t)child);
}

static bool any_is_runnable(id_vector *pids, bool with_children, uint64_t end_ns)
{
	for (size_t i = 0; i < pids->count; i++) {
		AUTO_VECTOR id_vector tids = { 0 };
		list_threads(pids->items[i], &tids);
		vector_for_each(tid, &tids) {
			if (monotonic_ns() > end_ns)
				return false;
			if (thread_state(pids->items[i], *tid).letter == 'R')
				return true;
			if (with_children)
				add_children(pids->items[i], *tid, pids);
		}
	}
	return false;
}

static bool target_is_runnable(const struct target *target, int32_t command, uint64_t end_ns)
{
	vector_for_each(tid, &target->tids)
		if (thread_state(*tid, *tid).letter == 'R')
			return true;
	AUTO_VECTOR id_vector pids = { 0 };
	vector_append(&pids, target->pids.items, target->pids.count);
	if (target->kind == TARGET_COMMAND)
		vector_push(&pids, command);
	return any_is_runnable(&pids, target_has_heirs(target), end_ns);
}

void runnable_time_look(struct runnable_time *time, const struct target *target, int32_t command,
			uint64_t until_ns)
{
	uint64_t now_ns = monotonic_ns();
	time->last_look_ns = time->last_look_ns ?: now_ns;
	uint64_t since_ns = now_ns - time->last_look_ns;
	if (target->kind == TARGET_CPUS || until_ns < now_ns + UINT64_C(2) * MARGIN_NS ||
	    since_ns < MAX((uint64_t)LOOK_NS_MIN, time->seen_ns / LOOK_PARTS))
		return;
	time->last_look_ns = now_ns;
	time->seen_ns += since_ns;
	if (target_is_runnable(target, command,
			       MIN(now_ns + LOOK_LENGTH_NS_MAX, until_ns - MARGIN_NS)))
		time->runnable_ns += since_ns;
}

bool runnable_time_prevails(const struct runnable_time *time)
{
	return time->runnable_ns > time->seen_ns / 2;
}
