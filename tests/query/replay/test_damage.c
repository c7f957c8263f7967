/* A small recording is cut at every byte, and has every bit flipped. */
#include "base/files.h"
#include "format/block_builder.h"
#include "format/block_codec.h"
#include "format/chunk_index.h"
#include "format/packer.h"
#include "format/schema.h"
#include "format/writer.h"
#include "query/replay/replay.h"
#include "tests/support/checks.h"

#include <sys/mman.h>

enum {
	/* Each has a names, a journal and a readouts chunk, and a function of its own. */
	ROUNDS = 4,
	CHUNKS = 2 + 3 * ROUNDS,
	ROWS = 10,
	WEIGHT = 1000,
	TOTAL = ROUNDS * ROWS * WEIGHT,
};

static const char *const NAMES[ROUNDS] = { "zero", "one", "two", "three" };

struct file {
	int fd;
	char *path;
	uint64_t ends[CHUNKS]; /* of each chunk */
};

static void write_round(struct writer *writer, uint32_t round)
{
	writer_add_object(writer, &(struct object_record){ round + 1, OBJECT_FILE, "/app" });
	writer_add_function(writer, &(struct function_record){ round + 1, 0, 64, NAMES[round] });
	writer_add_journal(writer, &(struct journal_entry){ JOURNAL_EXIT, round + 1 });
	CLEANUP(block_builder_deinit) struct block_builder builder;
	block_builder_init(&builder, 0, 2);
	for (uint32_t i = 0; i < ROWS; i++) {
		struct readout readout = { .time_ns = round * ROWS + i,
					   .counts = (uint64_t[]){ WEIGHT, 1 } };
		struct location location = { 0x1000 + i, i, round + 1 };
		block_builder_add(&builder, &readout, &(struct stack){ &location, 1 });
	}
	block_sort_locations(&builder.block);
	CLEANUP(packer_deinit) struct packer packer = { 0 };
	assert_ok(writer_pack_block(writer, &packer, &builder.block, NOT_DECLARED));
	assert_ok(writer_write_packed(writer, &packer));
}

static void file_init(struct file *file)
{
	file->fd = memfd_create("recording", 0);
	file->path = xasprintf("/proc/self/fd/%d", file->fd);
	struct event events[] = { { "leader", .flags = EVENT_SAMPLES }, { "member" } };
	struct description description = { .events = { events, 2 } };
	AUTO_DESTROY(writer) *writer = NULL;
	assert_ok(writer_create(WRITE_TO(file->fd), &description, &writer));
	for (uint32_t round = 0; round < ROUNDS; round++)
		write_round(writer, round);
	struct event_total totals[] = { { true, TOTAL }, { true, TOTAL / WEIGHT } };
	assert_ok(writer_finish(writer, &(struct summary){ .totals = { totals, 2 } }));

	CLEANUP(chunk_index_deinit) struct chunk_index index = { 0 };
	assert_ok(chunk_index_build(&index, file->fd));
	assert_int_equal(index.chunks.count, CHUNKS);
	for (size_t i = 0; i < CHUNKS; i++)
		file->ends[i] =
			i + 1 < CHUNKS ? index.chunks.items[i + 1].offset : writer_size(writer);
}

static void file_deinit(struct file *file)
{
	close(file->fd);
	free(file->path);
}

struct outcome {
	uint64_t named[ROUNDS], total, damaged;
	bool complete;
};

static struct outcome read_file(const struct file *file)
{
	struct outcome outcome = { 0 };
	AUTO_DESTROY(replay) *replay = NULL;
	assert_ok(replay_open(file->path, &replay));
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
	CLEANUP(block_deinit) struct block block = { 0 };
	CLEANUP(account_deinit) struct account account;
	account_init(&account, replay_description(replay));
	for (size_t index = 0; index < replay_block_count(replay); index++) {
		assert_ok(block_reader_read(reader, index, &account, &block));
		for (size_t i = 0; i < block.rows.count; i++) {
			const struct row *row = &block.rows.items[i];
			uint32_t function = block.locations.items[row->location].function;
			if (!function || replay_function(replay, function)->unnamed)
				continue;
			size_t round = row->time_ns / ROWS;
			assert_string_equal(replay_symbol(replay, function), NAMES[round]);
			outcome.named[round] += *block_counts(&block, i);
		}
	}
	replay_finish_account(replay, NULL, &account);
	outcome.total = account.events.items[0].total;
	outcome.damaged = account.events.items[0].gap_by_cause[GAP_DAMAGED];
	outcome.complete = account.complete;
	assert_int_equal(account.events.items[1].total * WEIGHT, outcome.total);
	return outcome;
}

TEST(a_cut_at_any_byte_leaves_every_earlier_chunk)
{
	CLEANUP(file_deinit) struct file file;
	file_init(&file);
	assert_true(read_file(&file).complete);
	for (uint64_t size = file.ends[CHUNKS - 1]; size-- > 0;) {
		assert_int_equal(ftruncate(file.fd, (off_t)size), 0);
		if (size < file.ends[0]) {
			struct replay *replay;
			assert_fails(replay_open(file.path, &replay), size ? "cut short" : "empty");
			continue;
		}
		struct outcome outcome = read_file(&file);
		assert_false(outcome.complete);
		for (size_t round = 0; round < ROUNDS; round++)
			assert_int_equal(outcome.named[round],
					 size >= file.ends[3 + 3 * round] ? ROWS * WEIGHT : 0);
	}
}

static void flip(const struct file *file, uint64_t bit)
{
	uint8_t byte;
	assert_true(read_all_at(file->fd, &byte, 1, bit / 8));
	byte ^= 1 << bit % 8;
	assert_int_equal(pwrite(file->fd, &byte, 1, (off_t)(bit / 8)), 1);
}

TEST(a_flipped_bit_is_noticed_and_costs_only_its_chunk)
{
	CLEANUP(file_deinit) struct file file;
	file_init(&file);
	for (uint64_t bit = 0, chunk = 0; bit < 8 * file.ends[CHUNKS - 1]; bit++) {
		chunk += bit / 8 == file.ends[chunk];
		flip(&file, bit);
		struct outcome outcome = read_file(&file);
		flip(&file, bit);
		assert_false(outcome.complete);
		assert_int_equal(outcome.total, TOTAL);
		assert_int_equal(outcome.damaged, chunk && chunk % 3 == 0 ? ROWS * WEIGHT : 0);
		for (size_t round = 0; round < ROUNDS; round++) {
			bool hit = chunk == 1 + 3 * round || chunk == 3 + 3 * round;
			assert_int_equal(outcome.named[round], hit ? 0 : ROWS * WEIGHT);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_byte_leaves_every_earlier_chunk),
		cmocka_unit_test(a_flipped_bit_is_noticed_and_costs_only_its_chunk),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
