#include "format/payload.h"

#include "base/arithmetic.h"

void payload_deinit(struct payload *payload)
{
	vector_deinit(&payload->bytes);
	vector_deinit(&payload->body);
	vector_deinit(&payload->breaks);
}

void payload_clear(struct payload *payload)
{
	payload->bytes.count = payload->body.count = payload->breaks.count = 0;
	payload->column_values = payload->callers = 0;
	payload->first_ns = payload->last_ns = 0;
}

void payload_end_record(struct payload *payload, uint64_t tag)
{
	encode_varint(&payload->bytes, tag);
	encode_varint(&payload->bytes, payload->body.count);
	vector_append(&payload->bytes, payload->body.items, payload->body.count);
	payload->body.count = 0;
}

void payload_cover_time(struct payload *payload, uint64_t time_ns)
{
	payload->first_ns = payload->last_ns ? MIN(payload->first_ns, time_ns) : time_ns;
	payload->last_ns = MAX(payload->last_ns, time_ns);
}

void encode_id(byte_vector *bytes, int32_t id)
{
	encode_varint(bytes, (uint32_t)id + 1);
}

void encode_text(byte_vector *bytes, const char *text)
{
	if (text)
		vector_append(bytes, text, strnlen(text, NAME_BYTES_MAX));
	vector_push(bytes, 0);
}

bool next_record(struct cursor *payload, uint64_t *tag, struct cursor *body)
{
	if (!cursor_left(payload))
		return false;
	*tag = cursor_varint(payload);
	*body = cursor_slice(payload, cursor_varint(payload));
	return !payload->failed;
}

int32_t cursor_id(struct cursor *cursor)
{
	return (int32_t)(cursor_varint_up_to(cursor, UINT32_MAX) - 1);
}

const char *cursor_text(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	const char *text = cursor_string(cursor);
	if (cursor->at - start <= NAME_BYTES_MAX + 1)
		return text;
	cursor_fail(cursor);
	return "";
}
