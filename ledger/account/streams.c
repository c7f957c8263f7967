#include "ledger/account/streams.h"

static void stream_destroy(struct stream *stream)
{
	if (stream && stream->carry) {
		carry_deinit(stream->carry);
		free(stream->carry);
	}
	free(stream);
}

void streams_deinit(struct streams *streams)
{
	vector_for_each(stream, &streams->slots)
		stream_destroy(*stream);
	vector_deinit(&streams->slots);
	vector_deinit(&streams->free_slots);
	map_deinit(&streams->by_kernel_id);
	map_deinit(&streams->by_task);
	map_deinit(&streams->lanes);
	map_deinit(&streams->threads_by_process);
}

static uint64_t lane_of(uint32_t instance, uint32_t event)
{
	return (uint64_t)instance << 32 | event;
}

static struct stream *find_in(const struct streams *streams, const struct map *map, uint64_t first,
			      uint64_t second)
{
	const uint32_t *slot = map_find(map, first, second);
	return slot ? streams->slots.items[*slot] : NULL;
}

static struct stream *find_by_task(const struct streams *streams, uint64_t lane, int32_t tid)
{
	return find_in(streams, &streams->by_task, lane, (uint32_t)tid);
}

static void leave_task(struct streams *streams, const struct stream *stream)
{
	map_remove(&streams->by_task, lane_of(stream->instance, stream->event),
		   (uint32_t)stream->tid);
	if (stream->tid != stream->pid &&
	    !--*map_insert(&streams->threads_by_process, (uint32_t)stream->pid, 0, 1))
		map_remove(&streams->threads_by_process, (uint32_t)stream->pid, 0);
}

void streams_remove(struct streams *streams, struct stream *stream)
{
	leave_task(streams, stream);
	if (stream->kernel_id)
		map_remove(&streams->by_kernel_id, stream->kernel_id, stream->event);
	streams->slots.items[stream->slot] = NULL;
	vector_push(&streams->free_slots, stream->slot);
	stream_destroy(stream);
}

static void join_task(struct streams *streams, struct stream *stream, int32_t pid, int32_t tid)
{
	uint64_t lane = lane_of(stream->instance, stream->event);
	/* The id has been reused, and the end of the task that had it was not seen. */
	struct stream *earlier = find_by_task(streams, lane, tid);
	if (earlier)
		streams_remove(streams, earlier);
	stream->pid = pid;
	stream->tid = tid;
	map_set(&streams->by_task, lane, (uint32_t)tid, stream->slot);
	if (tid != pid)
		++*map_insert(&streams->threads_by_process, (uint32_t)pid, 0, 0);
}

static struct stream *add_stream(struct streams *streams, uint32_t instance, uint32_t event,
				 uint32_t width)
{
	AUTO_FREE struct stream *stream =
		xcalloc(1, sizeof(*stream) + width * sizeof(*stream->values));
	stream->number = ++streams->numbered;
	stream->event = event;
	stream->instance = instance;
	if (!streams->free_slots.count) {
		vector_push(&streams->free_slots, (uint32_t)streams->slots.count);
		vector_push(&streams->slots, NULL);
	}
	stream->slot = streams->free_slots.items[--streams->free_slots.count];
	streams->slots.items[stream->slot] = stream;
	return TAKE(stream);
}

static void set_kernel_id(struct streams *streams, struct stream *stream, uint64_t kernel_id)
{
	stream->kernel_id = kernel_id;
	if (kernel_id)
		map_set(&streams->by_kernel_id, kernel_id, stream->event, stream->slot);
}

/* The task's stream, if it began with a reading that had no kernel id. */
static struct stream *adopt(struct streams *streams, uint64_t lane, int32_t tid, uint64_t kernel_id)
{
	struct stream *stream = find_by_task(streams, lane, tid);
	if (!stream || stream->kernel_id)
		return NULL;
	set_kernel_id(streams, stream, kernel_id);
	return stream;
}

/* Thread ids are reused, and change at exec; the kernel's stream id does neither. */
static struct stream *find_by_reading(const struct streams *streams, const struct reading *reading,
				      uint32_t event)
{
	if (reading->inherited && reading->stream_id)
		return find_in(streams, &streams->by_kernel_id, reading->stream_id, event);
	return find_by_task(streams, lane_of(reading->instance, event),
			    reading->inherited ? reading->tid : UNKNOWN_ID);
}

struct stream *streams_find(const struct streams *streams, const struct reading *reading,
			    uint32_t event)
{
	struct stream *stream = find_by_reading(streams, reading, event);
	return stream && (!reading->inherited || stream->tid == reading->tid) ? stream : NULL;
}

struct stream *streams_get(struct streams *streams, const struct reading *reading, uint32_t event,
			   uint32_t width)
{
	uint64_t lane = lane_of(reading->instance, event);
	uint64_t kernel_id = reading->inherited ? reading->stream_id : 0;
	int32_t pid = reading->inherited ? reading->pid : UNKNOWN_ID;
	int32_t tid = reading->inherited ? reading->tid : UNKNOWN_ID;
	struct stream *stream = find_by_reading(streams, reading, event);
	if (!stream && kernel_id)
		stream = adopt(streams, lane, tid, kernel_id);
	if (stream && stream->tid == tid)
		return stream;
	if (stream) {
		leave_task(streams, stream);
		/* Where samples read no values, two tasks trade their counters at a switch. */
		struct stream *traded = reading->values ? NULL : find_by_task(streams, lane, tid);
		if (traded) {
			leave_task(streams, traded);
			join_task(streams, traded, stream->pid, stream->tid);
		}
	} else {
		stream = add_stream(streams, reading->instance, event, width);
		set_kernel_id(streams, stream, kernel_id);
		if (reading->inherited)
			map_set(&streams->lanes, lane, 0, 0);
	}
	join_task(streams, stream, pid, tid);
	return stream;
}

void streams_remove_task(struct streams *streams, int32_t tid,
			 void (*visit)(void *context, const struct stream *stream), void *context)
{
	map_for_each(lane, &streams->lanes) {
		struct stream *stream = find_by_task(streams, lane->first, tid);
		if (!stream)
			continue;
		visit(context, stream);
		streams_remove(streams, stream);
	}
}

void streams_follow_exec(struct streams *streams, int32_t pid)
{
	if (!map_find(&streams->threads_by_process, (uint32_t)pid, 0))
		return;
	/* Every other thread has exited by now, and its streams are gone. */
	vector_for_each(slot, &streams->slots) {
		struct stream *stream = *slot;
		if (!stream || stream->pid != pid || stream->tid == pid ||
		    find_by_task(streams, lane_of(stream->instance, stream->event), pid))
			continue;
		leave_task(streams, stream);
		join_task(streams, stream, pid, pid);
	}
}
