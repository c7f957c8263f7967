/* However well it compresses, what the writer wrote is within the reader's limits. */
#include "base/files.h"
#include "format/block_builder.h"
#include "format/block_codec.h"
#include "format/expansion.h"
#include "format/packer.h"
#include "format/schema.h"
#include "format/writer.h"
#include "query/replay/replay.h"
#include "tests/support/checks.h"

enum {
	ROWS = 4096,
	/* Without padding, either kind would use up its spare bytes twice. */
	BLOCKS = 2 * READOUT_SPARE_BYTES / (ROWS * STACK_DEPTH_MAX),
	FUNCTIONS = 2 * ENTRY_SPARE_BYTES / NAME_BYTES_MAX,
};

static void write_monotony(struct writer *writer)
{
	static char name[NAME_BYTES_MAX];
	memset(name, 'x', sizeof(name) - 1);
	writer_add_object(writer, &(struct object_record){ 1, OBJECT_FILE, name });
	for (int i = 0; i < FUNCTIONS; i++)
		writer_add_function(writer, &(struct function_record){ 1, 0, 1, name });

	static struct location locations[STACK_DEPTH_MAX];
	CLEANUP(block_builder_deinit) struct block_builder builder;
	block_builder_init(&builder, 0, 1);
	for (int i = 0; i < ROWS; i++)
		block_builder_add(&builder, &(struct readout){ .counts = (uint64_t[]){ 1 } },
				  &(struct stack){ locations, STACK_DEPTH_MAX });
	block_sort_locations(&builder.block);
	CLEANUP(packer_deinit) struct packer packer = { 0 };
	for (int i = 0; i < BLOCKS; i++) {
		assert_ok(writer_pack_block(writer, &packer, &builder.block, NOT_DECLARED));
		assert_ok(writer_write_packed(writer, &packer));
	}
}

TEST(a_monotonous_recording_opens)
{
	CLEANUP(description_deinit) struct description description;
	description_init(&description);
	vector_push(&description.events, (struct event){ "e", "", NULL, 1, 1, 0, EVENT_SAMPLES });
	AUTO_CLOSE int fd = -1;
	assert_ok(open_scratch_file(&fd));
	AUTO_DESTROY(writer) *writer = NULL;
	assert_ok(writer_create(WRITE_TO(fd), &description, &writer));
	write_monotony(writer);

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_DESTROY(replay) *replay = NULL;
	assert_ok(replay_open(path, &replay));
	assert_int_equal(strlen(replay_object(replay, 1)->path), PATH_BYTES_MAX);
	assert_int_equal(replay_block_count(replay), BLOCKS);
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
	CLEANUP(block_deinit) struct block block = { 0 };
	assert_ok(block_reader_read(reader, BLOCKS - 1, NULL, &block));
	assert_int_equal(block.rows.count, ROWS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_monotonous_recording_opens),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
