/* Any bytes survive the ring's wrap. The test plays the kernel's part. */
#include "record/kernel/ring.h"
#include "tests/support/checks.h"

enum {
	RING_BYTES = 256,
	RECORD_BYTES_MAX = 24,
};

struct mapped_ring {
	struct perf_event_mmap_page control;
	uint8_t data[RING_BYTES];
};

static void write_random(uint64_t *seed, size_t size, struct mapped_ring *mapped, byte_vector *sent)
{
	for (size_t i = 0; i < size; i++) {
		vector_push(sent, (uint8_t)random_bits(seed));
		mapped->data[mapped->control.data_head++ % RING_BYTES] = *vector_last(sent);
	}
}

TEST(any_bytes_survive_the_wrap)
{
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		struct mapped_ring mapped = { .control.data_offset = sizeof(mapped.control) };
		/* Half of the rounds also wrap the 64-bit positions. */
		mapped.control.data_head = mapped.control.data_tail = round % 2 ? -round : round;
		struct ring ring = { NO_FD, &mapped.control, RING_BYTES };
		AUTO_VECTOR byte_vector sent = { 0 }, received = { 0 };
		for (int drain = 0; drain < 50; drain++) {
			size_t size = random_below(&seed, RING_BYTES + 1);
			write_random(&seed, size, &mapped, &sent);
			assert_int_equal(ring_unread(&ring), size);
			assert_int_equal(ring_drain(&ring, RECORD_BYTES_MAX, &received),
					 RING_BYTES - size <= RECORD_BYTES_MAX);
			assert_int_equal(ring_unread(&ring), 0);
		}
		assert_int_equal(received.count, sent.count);
		assert_memory_equal(received.items, sent.items, sent.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_survive_the_wrap),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
