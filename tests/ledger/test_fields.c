/* A fact from the kernel needs only an entry and an extractor to reach a reader. */
#include "base/files.h"
#include "format/schema.h"
#include "ledger/transcribe/transcriber.h"
#include "query/replay/replay.h"
#include "tests/support/checks.h"

enum {
	SAMPLES = 40000,
};

/* The extremes leave no spare value just below the least. */
static struct value number_for(uint64_t time_ns)
{
	static const int64_t extremes[] = { INT64_MIN, INT64_MAX, 0, -1 };
	uint64_t seed = time_ns, pick = random_below(&seed, 8);
	if (pick < ARRAY_SIZE(extremes))
		return SIGNED_VALUE(extremes[pick]);
	return pick == 4 ? NULL_VALUE : SIGNED_VALUE((int64_t)random_magnitude(&seed));
}

static struct value text_for(uint64_t time_ns)
{
	static const char *const texts[] = { "", "/etc/hosts", NULL, "\xff\n" };
	return TEXT_VALUE(texts[random_below(&time_ns, ARRAY_SIZE(texts))]);
}

static struct value extract(const struct field_spec *field, const struct kernel_record *sample)
{
	return (field->type == FIELD_TYPE_TEXT ? text_for : number_for)(sample->time_ns);
}

static void record(int fd)
{
	CLEANUP(description_deinit) struct description description;
	description_init(&description);
	vector_push(&description.events, (struct event){ "e", "", NULL, 1, 1, 0, EVENT_SAMPLES });
	struct field_list *listed = &description.events.items->fields;
	description_list_field(
		&description, listed,
		&(struct field_spec){ "ret", FIELD_TYPE_INTEGER, SCOPE_ROW, extract });
	description_list_field(
		&description, listed,
		&(struct field_spec){ "a path", FIELD_TYPE_TEXT, SCOPE_ROW, extract });
	AUTO_DESTROY(transcriber) *transcriber = NULL;
	assert_ok(transcriber_create(WRITE_TO(fd), &description, &transcriber));
	transcriber_add_counter(transcriber, &(struct counter){ 1, COUNTER_EVENT });
	for (uint64_t time_ns = 1; time_ns <= SAMPLES; time_ns++)
		assert_ok(transcriber_feed(transcriber, transcriber_find_counter(transcriber, 1),
					   &(struct kernel_record){ .type = PERF_RECORD_SAMPLE,
								    .pid = 70,
								    .tid = 70,
								    .time_ns = time_ns }));
	assert_ok(transcriber_flush(transcriber));
}

static void assert_same(struct value found, struct value wanted)
{
	assert_int_equal(value_is_known(found), value_is_known(wanted));
	if (found.type == VALUE_TEXT)
		assert_string_equal(found.text, wanted.text);
	else if (value_is_known(found))
		assert_int_equal(found.integer, wanted.integer);
}

TEST(extracted_values_come_back)
{
	AUTO_CLOSE int fd = -1;
	assert_ok(open_scratch_file(&fd));
	record(fd);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_DESTROY(replay) *replay = NULL;
	assert_ok(replay_open(path, &replay));
	enum field number, text;
	assert_ok(field_find(replay_description(replay), "ret", NULL, &number));
	assert_ok(field_find(replay_description(replay), "a_path", NULL, &text));
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
	CLEANUP(block_deinit) struct block block = { 0 };
	size_t rows = 0;
	for (size_t i = 0; i < replay_block_count(replay); i++) {
		assert_ok(block_reader_read(reader, i, NULL, &block));
		rows += block.rows.count;
		vector_for_each(row, &block.rows) {
			struct subject subject = subject_of_row(replay, &block, row, NULL);
			assert_same(field_value(&subject, number), number_for(row->time_ns));
			assert_same(field_value(&subject, text), text_for(row->time_ns));
		}
	}
	assert_int_equal(rows, SAMPLES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(extracted_values_come_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
