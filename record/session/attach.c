#include "record/session/attach.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/arithmetic.h"

enum {
	ATTEMPTS = 8,
	SPARE_DESCRIPTORS = 64,
};

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void list_target_threads(struct target *target, id_vector *tids)
{
	target_take_in_children(target);
	vector_append(tids, target->tids.items, target->tids.count);
	vector_for_each(pid, &target->pids)
		list_threads(*pid, tids);
	vector_sort(tids, compare_ids);
}

static bool has_new_thread(struct target *target, const id_vector *before)
{
	AUTO_VECTOR id_vector tids = { 0 };
	list_target_threads(target, &tids);
	vector_for_each(tid, &tids)
		if (!before->count ||
		    !bsearch(tid, before->items, before->count, sizeof(*tid), compare_ids))
			return true;
	return false;
}

/* A task that starts while a group is opened inherits a part of it, and then no read succeeds. */
static bool is_readable(const struct open_events *open_events)
{
	AUTO_FREE struct event_total *totals = xcalloc(open_events->ended.count, sizeof(*totals));
	AUTO_DESTROY(error) *error = open_events_read(open_events, ANY_CPU, totals);
	return !error;
}

/* A thread that is followed has one set of counters and a ring, and only its maps go by CPU. */
static struct error *offer_per_thread(struct error *error, const struct plan *plan, size_t threads)
{
	if (!error || error->os_error != EMFILE || plan->attach_mode != ATTACH_INHERITED ||
	    plan->totals_by_cpu)
		return error;
	size_t cpus = plan->purpose == PURPOSE_PROFILE ? plan->target->online_cpus.count : 0;
	size_t needed = threads * (plan->list.events.count + 1 + cpus) + cpus + SPARE_DESCRIPTORS;
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	if (needed > limit.rlim_cur)
		return error;
	return error_append(error, ". Or add --per-thread, which needs about %zu", needed);
}

/*
 * A thread that starts meanwhile may or may not have inherited the counters. Opening its own could
 * count it twice, so all is opened again.
 */
static struct error *open_inherited(struct open_events *open_events, struct target *target,
				    struct findings *notes)
{
	for (int attempt = 1;; attempt++) {
		AUTO_VECTOR id_vector tids = { 0 };
		list_target_threads(target, &tids);
		TRY(offer_per_thread(open_events_open(open_events, &tids),
				     open_events->open_context.plan, tids.count));
		bool settled = open_events->open_context.plan->attach_mode == ATTACH_PER_THREAD ||
			       !has_new_thread(target, &tids);
		if (!settled && attempt < ATTEMPTS)
			continue;
		if (is_readable(open_events)) {
			if (!settled)
				findings_add(notes, FINDING_MISSED_TASKS,
					     "the target started threads while the counters were "
					     "opened, and those may be left out of every count; "
					     "--per-thread misses none");
			return NULL;
		}
		if (attempt >= ATTEMPTS)
			return error_failure(
				"cannot attach, as the target starts tasks faster than "
				"counters can be opened; try --per-thread");
	}
}

/* Until all are followed, one that is not may start another. */
static struct error *follow_processes(struct follower *follower, struct target *target)
{
	size_t followed = 0;
	for (int attempt = 0; attempt < ATTEMPTS && followed < target->pids.count; attempt++) {
		for (; followed < target->pids.count; followed++)
			TRY(follower_add_process(follower, target->pids.items[followed]));
		target_take_in_children(target);
	}
	return NULL;
}

struct error *attach_to_tasks(struct follower *follower, struct target *target,
			      struct findings *notes)
{
	TRY(open_inherited(follower->open_events, target, notes));
	if (follower->open_events->open_context.plan->attach_mode != ATTACH_PER_THREAD)
		return NULL;
	TRY(follow_processes(follower, target));
	vector_for_each(tid, &target->tids)
		TRY(follower_add_thread(follower, task_status(*tid, "Tgid"), *tid));
	return NULL;
}
