#include "base/cursor.h"
#include "base/encode.h"
#include "base/files.h"
#include "base/id_list.h"
#include "base/map.h"
#include "base/spelling.h"
#include "base/units.h"
#include "tests/support/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct spelled {
	const char *text;
	uint64_t value;
};

TEST(counts_as_people_type_them)
{
	static const struct spelled good[] = {
		{ "0", 0 },
		{ "010", 10 },
		{ "2M", 2000000 },
		{ " 2 m\r\n", 2000000 },
		{ "2E6", 2000000 },
		{ "2_000_000", 2000000 },
		{ "2 000 000", 2000000 },
		{ "1.1k", 1100 },
		{ ".5G", 500000000 },
		{ "9007199254740993", 9007199254740993 },
		{ "9223372036854775807", INT64_MAX },
	};
	uint64_t count;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_ok(parse_count(good[i].text, &count));
		assert_int_equal(count, good[i].value);
	}
	static const char *const bad[] = {
		"", "k", "-1", "nan", "inf", "2ms", "1.2.3", "1e", "1 2"
	};
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_count(bad[i], &count), "is not a count");
	assert_fails(parse_count("1,000", &count), "comma");
	assert_fails(parse_count("1.5", &count), "whole number");
	assert_fails(parse_count("1e-9", &count), "whole number");
	assert_fails(parse_count("9223372036854775808", &count), "too large");
	assert_fails(parse_count("1e99999", &count), "too large");
}

TEST(durations_as_people_type_them)
{
	static const struct spelled good[] = {
		{ "7ns", 7 },	      { "500us", 500000 },   { "500 µs", 500000 },
		{ "0.5MS", 500000 },  { "0.3s", 300000000 }, { "1min", 60000000000 },
		{ "250", 250000000 }, { "1e-3 s", 1000000 }, { "2h", 7200000000000 },
	};
	uint64_t ns;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_ok(parse_duration(good[i].text, 1000000, &ns));
		assert_int_equal(ns, good[i].value);
	}
	assert_ok(parse_duration("0", 0, &ns));
	assert_int_equal(ns, 0);
	assert_fails(parse_duration("5", 0, &ns), "needs a unit");
	assert_fails(parse_duration("0,5s", 0, &ns), "comma");
	assert_fails(parse_duration("0.5ns", 0, &ns), "whole number of nanoseconds");
	assert_fails(parse_duration("1m30s", 0, &ns), "is not a duration");
	assert_fails(parse_duration("1 30s", 0, &ns), "is not a duration");
}

TEST(amounts_round_into_the_next_unit)
{
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(9996).text, "10.0 us");
	assert_string_equal(format_duration(999600).text, "1.00 ms");
	assert_string_equal(format_duration(UINT64_MAX).text, "18446744074 s");
	assert_string_equal(format_size(12345).text, "12.3 kB");
	assert_string_equal(format_count(0).text, "0");
	assert_string_equal(format_count(100000).text, "100,000");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

TEST(id_lists)
{
	AUTO_VECTOR id_ranges ranges = { 0 };
	assert_ok(parse_id_list(" 1, 2 5 - 7,\n9\r\n", &ranges));
	for (int32_t id = -1; id < 12; id++)
		assert_int_equal(id_ranges_hold(&ranges, id),
				 id == 1 || id == 2 || (id >= 5 && id <= 7) || id == 9);
	static const char *const bad[] = {
		"", ",", "-1", "3-", "7-5", "1x", "1-2-3", "1.5", "2147483648", "4294967297",
	};
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_id_list(bad[i], &ranges), "is not a list");
}

TEST(map_agrees_with_an_array)
{
	enum {
		KEYS = 300
	};
	uint32_t model[KEYS] = { 0 };
	size_t present = 0;
	CLEANUP(map_deinit) struct map map = { 0 };
	uint64_t seed = 1;
	for (uint32_t step = 1; step < 20000; step++) {
		uint32_t key = random_below(&seed, KEYS);
		present -= model[key] != 0;
		model[key] = random_below(&seed, 2) ? step : 0;
		present += model[key] != 0;
		if (model[key])
			map_set(&map, key / 16, key % 16, step);
		else
			map_remove(&map, key / 16, key % 16);
		assert_int_equal(map.count, present);
		for (key = 0; key < KEYS; key++) {
			const uint32_t *value = map_find(&map, key / 16, key % 16);
			assert_int_equal(value ? *value : 0, model[key]);
		}
	}
	map_for_each(entry, &map)
		present--;
	assert_int_equal(present, 0);
}

TEST(varints_survive_and_a_cut_one_fails)
{
	uint64_t seed = 2;
	for (int i = 0; i < 2000; i++) {
		uint64_t value = random_magnitude(&seed);
		AUTO_VECTOR byte_vector bytes = { 0 };
		encode_varint(&bytes, value);
		struct cursor whole = cursor_over(bytes.items, bytes.count);
		assert_int_equal(cursor_varint(&whole), value);
		assert_false(whole.failed || cursor_left(&whole));
		struct cursor cut = cursor_over(bytes.items, bytes.count - 1);
		assert_int_equal(cursor_varint(&cut), 0);
		assert_true(cut.failed);
	}
	struct cursor beyond_64_bits = cursor_over("\x81\x80\x80\x80\x80\x80\x80\x80\x80\x02", 10);
	assert_int_equal(cursor_varint(&beyond_64_bits), 0);
	assert_true(beyond_64_bits.failed);
}

TEST(a_failed_cursor_stays_failed)
{
	struct cursor cursor = cursor_over("ab\0cd", 5);
	assert_string_equal(cursor_string(&cursor), "ab");
	assert_string_equal(cursor_string(&cursor), "");
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_fails(cursor_check(&cursor, "name"), "malformed name at offset 3");
	cursor = cursor_over("12345678", 8);
	assert_null(cursor_array(&cursor, (UINT64_C(1) << 61) + 1, 8));
}

static void assert_suggests(const char *typed, const char *expected)
{
	const char *names[] = { "cycles", "page-faults", "cache-misses", "cache-references" };
	AUTO_FREE char *text =
		suggest_spelling(typed, &(string_vector){ names, ARRAY_SIZE(names) });
	assert_string_equal(text, expected);
}

TEST(spellings)
{
	assert_true(same_spelling("Page_Faults", "page-faults"));
	assert_false(same_spelling("page", "page-faults") || same_spelling("page-faults", "page"));
	assert_suggests("cylces", "; did you mean 'cycles'?");
	assert_suggests("cache", "; did you mean 'cache-misses' or 'cache-references'?");
	assert_suggests("elephants", "");
}

TEST(only_regular_files_are_opened)
{
	char folder[] = "/tmp/leadsamp-test.XXXXXX";
	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *fifo = xasprintf("%s/fifo", folder), *link = xasprintf("%s/link", folder);
	assert_int_equal(mkfifo(fifo, 0600), 0);
	assert_int_equal(symlink("absent", link), 0);
	assert_int_equal(open_regular(fifo, 0), -1);
	assert_int_equal(errno, EINVAL);
	int fd;
	assert_fails(create_file(link, MODE_FOR_ALL, &fd), "symbolic link");
	assert_int_equal(unlink(fifo) | unlink(link) | rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_as_people_type_them),
		cmocka_unit_test(durations_as_people_type_them),
		cmocka_unit_test(amounts_round_into_the_next_unit),
		cmocka_unit_test(id_lists),
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(varints_survive_and_a_cut_one_fails),
		cmocka_unit_test(a_failed_cursor_stays_failed),
		cmocka_unit_test(spellings),
		cmocka_unit_test(only_regular_files_are_opened),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
