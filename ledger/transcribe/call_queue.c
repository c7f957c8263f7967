#include "ledger/transcribe/call_queue.h"

enum {
	WAITING_CALLS_MAX = 1 << 14,
};

static const void *append(char **room, const void *bytes, size_t size)
{
	const void *start = *room;
	if (size)
		*room = mempcpy(*room, bytes, size);
	return start;
}

static size_t text_bytes(const struct field_value *field)
{
	return field->value.type == VALUE_TEXT && field->value.text ? strlen(field->value.text) + 1
								    : 0;
}

struct call *call_copy(const struct call *call, uint32_t count_width)
{
	size_t counts = count_width * sizeof(*call->counts),
	       values = call->values.count * sizeof(*call->values.items),
	       stack = call->stack.depth * sizeof(*call->stack.locations), texts = 0;
	for (size_t i = 0; i < call->values.count; i++)
		texts += text_bytes(&call->values.items[i]);
	struct call *copy = xmalloc(sizeof(*copy) + counts + stack + values + texts);
	*copy = *call;
	char *room = (char *)(copy + 1);
	copy->counts = append(&room, call->counts, counts);
	copy->stack.locations = append(&room, call->stack.locations, stack);
	struct field_value *fields = (void *)room;
	copy->values.items = append(&room, call->values.items, values);
	for (size_t i = 0; i < call->values.count; i++)
		if (text_bytes(&fields[i]))
			fields[i].value.text =
				append(&room, fields[i].value.text, text_bytes(&fields[i]));
	return copy;
}

void call_set_apart(struct call *call, enum gap_cause cause)
{
	static const uint64_t nothing[GROUP_EVENTS_MAX];
	call->cause = cause;
	call->counts = nothing;
	call->is_recursive = false;
}

void call_queue_deinit(struct call_queue *queue)
{
	vector_for_each(waiting, &queue->waiting)
		free(waiting->call);
	vector_deinit(&queue->waiting);
}

void call_queue_add(struct call_queue *queue, const struct call *call, uint64_t doubt)
{
	if (queue->waiting.count == WAITING_CALLS_MAX)
		call_queue_release(queue);
	if (doubt || queue->waiting.count)
		vector_push(&queue->waiting,
			    (struct waiting_call){ call_copy(call, queue->count_width), doubt });
	else
		queue->take(queue->context, call);
}

void call_queue_reject(struct call_queue *queue, uint64_t doubt)
{
	vector_for_each(waiting, &queue->waiting)
		if (waiting->doubt == doubt)
			call_set_apart(waiting->call, GAP_UNPAIRED);
}

void call_queue_release(struct call_queue *queue)
{
	vector_for_each(waiting, &queue->waiting) {
		queue->take(queue->context, waiting->call);
		free(waiting->call);
	}
	queue->waiting.count = 0;
}
