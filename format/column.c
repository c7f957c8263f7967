#include "format/column.h"

#include "base/arithmetic.h"

enum {
	/* A shorter stretch does not repay an entropy table of its own. */
	BREAK_BYTES_MIN = 200,
};

static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* This is Hoare's selection. A block asks for dozens of these, and may have few rows. */
static uint64_t median(uint64_t *probes, size_t count)
{
	int64_t *values = (int64_t *)probes;
	ptrdiff_t middle = (ptrdiff_t)count / 2;
	for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
		int64_t pivot = values[middle];
		ptrdiff_t up = low, down = high;
		while (up <= down) {
			while (values[up] < pivot)
				up++;
			while (values[down] > pivot)
				down--;
			if (up > down)
				break;
			int64_t kept = values[up];
			values[up++] = values[down];
			values[down--] = kept;
		}
		low = down < middle ? up : low;
		high = up > middle ? down : high;
	}
	return count ? probes[middle] : 0;
}

unsigned column_cost(uint64_t *probes, size_t count)
{
	uint64_t base = median(probes, count);
	unsigned bits = 0;
	for (size_t i = 0; i < count; i++)
		bits += bit_length(zigzag(probes[i] - base));
	return bits;
}

static uint64_t typical_value(const uint64_t *values, size_t count)
{
	uint64_t probes[COLUMN_PROBES];
	size_t taken = MIN(count, (size_t)COLUMN_PROBES);
	for (size_t i = 0; i < taken; i++)
		probes[i] = values[i * count / taken];
	return median(probes, taken);
}

void column_encode(struct payload *payload, uint64_t tag, uint64_t *values, size_t count)
{
	uint64_t base = typical_value(values, count), all_bits = 0;
	for (size_t i = 0; i < count; i++) {
		values[i] = zigzag(values[i] - base);
		all_bits |= values[i];
	}
	unsigned width = (bit_length(all_bits) + 7) / 8;
	payload->column_values += count;
	encode_varint(&payload->body, count);
	encode_varint(&payload->body, base);
	encode_unsigned(&payload->body, width, 1);
	for (unsigned plane = 0; plane < width; plane++) {
		uint8_t *bytes = vector_extend(&payload->body, count);
		for (size_t i = 0; i < count; i++)
			bytes[i] = (uint8_t)(values[i] >> 8 * plane);
	}
	payload_end_record(payload, tag);
	if (count >= BREAK_BYTES_MIN)
		for (unsigned left = width; left-- > 0;)
			vector_push(&payload->breaks,
				    (uint32_t)(payload->bytes.count - left * count));
}

static inline void join_planes(const uint8_t *restrict planes, unsigned width, size_t count,
			       uint64_t base, uint64_t *restrict values)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t code = 0;
		for (unsigned plane = width; plane-- > 0;)
			code = code << 8 | planes[plane * count + i];
		/* A vector register holds twice as many narrow codes. */
		uint32_t narrow = (uint32_t)code;
		values[i] = base + (width <= 4 ? (uint64_t)(int32_t)(narrow >> 1 ^ -(narrow & 1))
					       : code >> 1 ^ -(code & 1));
	}
}

void column_decode(struct cursor *body, size_t count_max, u64_vector *values)
{
	size_t count = cursor_varint_up_to(body, count_max);
	uint64_t base = cursor_varint(body);
	unsigned width = cursor_u8(body);
	if (width > 8)
		cursor_fail(body);
	const uint8_t *planes = cursor_array(body, count, width);
	values->count = 0;
	if (body->failed)
		return;
	uint64_t *value = vector_extend(values, count);
	/* Nearly all columns are this narrow, and a constant width unrolls the inner loop. */
	if (width == 0)
		join_planes(planes, 0, count, base, value);
	else if (width == 1)
		join_planes(planes, 1, count, base, value);
	else if (width == 2)
		join_planes(planes, 2, count, base, value);
	else if (width == 3)
		join_planes(planes, 3, count, base, value);
	else if (width == 4)
		join_planes(planes, 4, count, base, value);
	else
		join_planes(planes, width, count, base, value);
}
