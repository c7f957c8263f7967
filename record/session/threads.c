#include "record/session/threads.h"

#include <stdio.h>

void thread_list_deinit(struct thread_list *list)
{
	vector_for_each(thread, &list->threads)
		free(thread->totals);
	vector_deinit(&list->threads);
	map_deinit(&list->by_ring);
	map_deinit(&list->count_by_tid);
}

static bool is_thread(const struct attach_point *point)
{
	return point->pid != UNKNOWN_ID;
}

/* The attach point's thread, with its id and name brought up to date. */
static struct counted_thread *thread_of(struct thread_list *list,
					const struct open_events *open_events,
					const struct attach_point *point)
{
	uint32_t ring = point->samples->number;
	uint32_t place = *map_insert(&list->by_ring, ring, 0, (uint32_t)list->threads.count);
	if (place == list->threads.count) {
		size_t events = open_events->open_context.plan->list.events.count;
		struct event_total *totals = xcalloc(2 * events, sizeof(*totals));
		vector_push(&list->threads, (struct counted_thread){ .ring = ring,
								     .totals = totals,
								     .taken = totals + events });
	}
	struct counted_thread *thread = &list->threads.items[place];
	if (thread->tid != point->place.task)
		thread->namesakes =
			(*map_insert(&list->count_by_tid, (uint32_t)point->place.task, 0, 0))++;
	thread->tid = point->place.task;
	thread->former_tid = point->former_tid;
	AUTO_FREE char *name = task_name(thread->tid);
	if (name)
		snprintf(thread->comm, sizeof(thread->comm), "%s", name);
	return thread;
}

static struct error *read_thread(struct thread_list *list, const struct open_events *open_events,
				 const struct attach_point *point, bool ended)
{
	const struct plan *plan = open_events->open_context.plan;
	struct counted_thread *thread = thread_of(list, open_events, point);
	thread->ended = ended;
	memset(thread->totals, 0, plan->list.events.count * sizeof(*thread->totals));
	return attach_point_read(point, plan, thread->totals);
}

struct error *thread_list_read(struct thread_list *list, const struct open_events *open_events)
{
	vector_for_each(point, &open_events->points)
		if (is_thread(point))
			TRY(read_thread(list, open_events, point, false));
	return NULL;
}

struct error *thread_list_end(struct thread_list *list, const struct open_events *open_events,
			      const struct channel *samples)
{
	vector_for_each(point, &open_events->points)
		if (is_thread(point) && point->samples == samples)
			return read_thread(list, open_events, point, true);
	return NULL;
}

void thread_list_keep_name(struct thread_list *list, const struct open_events *open_events,
			   int32_t tid)
{
	vector_for_each(point, &open_events->points)
		if (is_thread(point) && point->place.task == tid)
			thread_of(list, open_events, point);
}

void thread_list_forget_ended(struct thread_list *list)
{
	size_t kept = 0;
	vector_for_each(thread, &list->threads) {
		if (thread->ended) {
			map_remove(&list->by_ring, thread->ring, 0);
			free(thread->totals);
			continue;
		}
		map_set(&list->by_ring, thread->ring, 0, (uint32_t)kept);
		list->threads.items[kept++] = *thread;
	}
	list->threads.count = kept;
}
