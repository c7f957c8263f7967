/* Whatever is written comes back, and a block that decodes is safe to use. */
#include "format/block_builder.h"
#include "format/block_codec.h"
#include "query/replay/names.h"
#include "tests/support/checks.h"

struct made {
	struct readout readout;
	uint64_t counts[GROUP_EVENTS_MAX];
	struct location locations[STACK_DEPTH_MAX];
	struct stack stack;
};

/* Tame values repeat and follow each other, as real ones do. Wild ones are anything at all. */
static uint64_t pick(uint64_t *seed, bool wild, uint32_t tame_limit)
{
	return wild && random_below(seed, 2) ? random_magnitude(seed)
					     : random_below(seed, tame_limit);
}

static void make_stack(uint64_t *seed, bool wild, struct made *made)
{
	uint32_t depth = random_below(seed, 500) ? 1 + random_below(seed, 5) : STACK_DEPTH_MAX;
	made->stack = (struct stack){ made->locations, depth, random_below(seed, 2) };
	for (uint32_t i = 0; i < depth; i++) {
		struct location *location = &made->locations[i];
		location->ip = pick(seed, wild, 4);
		/* Offsets that differ only in their upper halves share a key in the builder. */
		location->offset = pick(seed, wild, 2) << 32;
		location->object = (uint32_t)(pick(seed, wild, 2) % (OBJECTS_MAX + 1));
	}
}

static void make_readout(uint64_t *seed, bool wild, uint32_t width, struct made *made)
{
	struct readout *readout = &made->readout;
	uint64_t step = 1000 + pick(seed, wild, 50);
	readout->time_ns += step;
	readout->kind = random_below(seed, 4) ? READOUT_SAMPLE : 1 + random_below(seed, 2);
	readout->cause = readout->kind == READOUT_GAP ? 1 + random_below(seed, GAP_OTHER - 1) : 0;
	memset(&readout->origin, 0, sizeof(readout->origin));
	readout->origin.stream = pick(seed, wild, 2);
	readout->origin.pid = (int32_t)(pick(seed, wild, 2) - 1);
	readout->origin.tid = (int32_t)(pick(seed, wild, 2) - 1);
	readout->origin.cpu = (int32_t)(pick(seed, wild, 2) - 1);
	memset(readout->origin.comm, 0xff, random_below(seed, 2) ? 0 : COMM_BYTES - 1);
	for (uint32_t i = 0; i < width; i++)
		made->counts[i] = i % 2 ? pick(seed, wild, 1000) : step + i;
	readout->counts = made->counts;
	made->stack = (struct stack){ 0 };
	if (readout->kind == READOUT_SAMPLE)
		make_stack(seed, wild, made);
}

static void encode_random(uint64_t seed, bool wild, uint32_t width, size_t rows,
			  struct payload *payload)
{
	CLEANUP(block_builder_deinit) struct block_builder builder;
	block_builder_init(&builder, 0, width);
	struct made made = { 0 };
	for (size_t i = 0; i < rows; i++) {
		make_readout(&seed, wild, width, &made);
		block_builder_add(&builder, &made.readout, &made.stack);
	}
	block_sort_locations(&builder.block);
	block_encode(&builder.block, payload);
}

static void assert_row_is(const struct block *block, size_t index, const struct made *made)
{
	const struct row *row = &block->rows.items[index];
	const struct origin *origin = &block->origins.items[row->origin];
	const struct readout *readout = &made->readout;
	assert_true(row->kind == readout->kind && row->cause == readout->cause);
	assert_true(row->time_ns == readout->time_ns && row->truncated == made->stack.truncated);
	assert_true(origin->stream == readout->origin.stream && origin->pid == readout->origin.pid);
	assert_true(origin->tid == readout->origin.tid && origin->cpu == readout->origin.cpu);
	assert_memory_equal(origin->comm, readout->origin.comm, COMM_BYTES);
	assert_memory_equal(block_counts(block, index), made->counts, block->width * 8);
	struct frame frame = { row->location, row->caller };
	for (uint32_t level = 0; level < made->stack.depth; level++) {
		assert_memory_equal(&block->locations.items[frame.location],
				    &made->locations[level], sizeof(struct location));
		frame = block->frames.items[frame.caller];
	}
	assert_int_equal(frame.location, 0);
}

TEST(any_readouts_survive)
{
	CLEANUP(block_decoder_deinit) struct block_decoder decoder = { 0 };
	CLEANUP(block_deinit) struct block block = { 0 };
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		bool wild = round % 2;
		uint32_t width = 1 + random_below(&seed, round % 5 ? 4 : GROUP_EVENTS_MAX);
		size_t rows = round < 8 ? round : random_below(&seed, 1000);
		CLEANUP(payload_deinit) struct payload payload = { 0 };
		encode_random(seed, wild, width, rows, &payload);
		block_reset(&block, 0, width);
		assert_ok(block_decode(&decoder,
				       cursor_over(payload.bytes.items, payload.bytes.count),
				       payload.first_ns, &block));
		assert_int_equal(block.rows.count, rows);
		struct made made = { 0 };
		for (size_t i = 0; i < rows; i++) {
			make_readout(&seed, wild, width, &made);
			assert_row_is(&block, i, &made);
			assert_in_range(made.readout.time_ns, payload.first_ns, payload.last_ns);
		}
	}
}

static void assert_indexes_hold(const struct block *block)
{
	assert_int_equal(block->counts.count, block->rows.count * block->width);
	vector_for_each(row, &block->rows)
		assert_true(row->origin < block->origins.count && row->kind <= READOUT_TAIL &&
			    row->cause < GAP_CAUSES && row->location < block->locations.count &&
			    row->caller < block->frames.count);
	for (size_t i = 1; i < block->frames.count; i++)
		assert_true(block->frames.items[i].caller < i &&
			    block->frames.items[i].location < block->locations.count);
}

/* As from a faulty writer, whose checksums hold. */
TEST(a_wrong_payload_is_refused_or_safe)
{
	CLEANUP(block_decoder_deinit) struct block_decoder decoder = { 0 };
	CLEANUP(block_deinit) struct block block = { 0 };
	CLEANUP(payload_deinit) struct payload payload = { 0 };
	encode_random(1, false, 3, 20, &payload);
	size_t refused = 0, bits = payload.bytes.count * 8;
	for (size_t bit = 0; bit < bits; bit++) {
		payload.bytes.items[bit / 8] ^= 1 << bit % 8;
		block_reset(&block, 0, 3);
		AUTO_DESTROY(error) *error = block_decode(
			&decoder, cursor_over(payload.bytes.items, payload.bytes.count), 0, &block);
		if (error)
			refused++;
		else
			assert_indexes_hold(&block);
		payload.bytes.items[bit / 8] ^= 1 << bit % 8;
	}
	assert_in_range(refused, 1, bits - 1);
}

static uint32_t last_function_at(const struct names *names, const struct location *location)
{
	for (uint32_t index = *names->unknown_by_object.items - 1; index > 0; index--) {
		const struct function_record *function = &names->functions.items[index];
		if (function->object == location->object &&
		    location->offset - function->start < function->size)
			return index;
	}
	return names->unknown_by_object.items[location->object];
}

TEST(the_later_of_overlapping_functions_holds)
{
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		CLEANUP(names_deinit) struct names names;
		names_init(&names);
		for (uint64_t i = 0; i < round % 40; i++) {
			struct function_record function = { .name = "f" };
			function.object = 1 + random_below(&seed, 3);
			function.start = random_below(&seed, 50);
			function.size = random_below(&seed, 20);
			names_add_function(&names, &function);
		}
		names_seal(&names);
		CLEANUP(block_deinit) struct block block = { 0 };
		vector_resize(&block.locations, 200);
		vector_for_each(location, &block.locations) {
			location->object = random_below(&seed, 5);
			location->offset = random_below(&seed, 80);
		}
		names_resolve(&names, &block, false);
		for (size_t i = 1; i < block.locations.count; i++)
			assert_int_equal(block.locations.items[i].function,
					 last_function_at(&names, &block.locations.items[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_readouts_survive),
		cmocka_unit_test(a_wrong_payload_is_refused_or_safe),
		cmocka_unit_test(the_later_of_overlapping_functions_holds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
