#include "record/session/threads.h"

#include <stdio.h>

void thread_list_deinit(struct thread_list *list)
{
	vector_for_each(thread, &list->threads)
		free(thread->totals);
	vector_deinit(&list->threads);
	map_deinit(&list->by_ring);
}

static bool is_thread(const struct site *site)
{
	return site->pid != UNKNOWN_ID;
}

/* The site's thread, with its id and name brought up to date. */
static struct counted_thread *thread_of(struct thread_list *list, const struct rig *rig,
					const struct site *site)
{
	uint32_t ring = site->samples->number;
	uint32_t place = *map_insert(&list->by_ring, ring, 0, (uint32_t)list->threads.count);
	if (place == list->threads.count) {
		size_t events = rig->wiring.plan->list.events.count;
		struct event_total *totals = xcalloc(2 * events, sizeof(*totals));
		vector_push(&list->threads, (struct counted_thread){ .ring = ring,
								     .totals = totals,
								     .taken = totals + events });
	}
	struct counted_thread *thread = &list->threads.items[place];
	thread->tid = site->place.task;
	AUTO_FREE char *name = task_name(thread->tid);
	if (name)
		snprintf(thread->comm, sizeof(thread->comm), "%s", name);
	return thread;
}

static struct error *read_thread(struct thread_list *list, const struct rig *rig,
				 const struct site *site, bool ended)
{
	const struct plan *plan = rig->wiring.plan;
	struct counted_thread *thread = thread_of(list, rig, site);
	thread->ended = ended;
	memset(thread->totals, 0, plan->list.events.count * sizeof(*thread->totals));
	return site_read(site, plan, thread->totals);
}

struct error *thread_list_read(struct thread_list *list, const struct rig *rig)
{
	vector_for_each(site, &rig->sites)
		if (is_thread(site))
			TRY(read_thread(list, rig, site, false));
	return NULL;
}

struct error *thread_list_end(struct thread_list *list, const struct rig *rig,
			      const struct channel *samples)
{
	vector_for_each(site, &rig->sites)
		if (is_thread(site) && site->samples == samples)
			return read_thread(list, rig, site, true);
	return NULL;
}

void thread_list_keep_name(struct thread_list *list, const struct rig *rig, int32_t tid)
{
	vector_for_each(site, &rig->sites)
		if (is_thread(site) && site->place.task == tid)
			thread_of(list, rig, site);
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
