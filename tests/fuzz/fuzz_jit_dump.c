/* A jitdump file that is written in two parts, and the lines that a recording keeps of it. */
#include "symbols/jit/dump.h"
#include "symbols/jit/dump_code.h"
#include "symbols/jit/source_table.h"
#include "tests/fuzz/target.h"

enum {
	CHECKED_LINES = 32,
};

/* The search by time must agree with a plain one. */
static void check_moment(const struct jit_lines *lines, uint64_t address, uint64_t time_ns)
{
	uint32_t plain = 0, found = 0;
	for (uint32_t number = 1; number <= lines->all.count; number++) {
		const struct jit_line *line = jit_lines_get(lines, number);
		if (address - line->start < line->size && line->since_ns <= time_ns)
			plain = number;
	}
	AUTO_VECTOR u32_vector numbers = { 0 };
	jit_lines_find_around(lines, address, (struct time_span){ time_ns, time_ns }, &numbers);
	vector_for_each(number, &numbers)
		if (!found && jit_lines_get(lines, *number)->since_ns <= time_ns)
			found = *number;
	REQUIRE(found == plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memory_file(data, size);
	CLEANUP(jit_dump_deinit) struct jit_dump dump = { 0 };
	CLEANUP(jit_lines_deinit) struct jit_lines lines = { 0 };
	jit_dump_read(&dump, fd, size / 2, &lines);
	jit_dump_read(&dump, fd, size, &lines);
	uint32_t number;
	vector_for_each(line, &lines.all) {
		REQUIRE(line->name && jit_lines_find(&lines, line->start));
		if (line - lines.all.items < CHECKED_LINES && lines.places.count < JIT_PLACES_MAX) {
			check_moment(&lines, line->start, line->since_ns);
			check_moment(&lines, line->start, line->since_ns - 1);
		}
		if (line->tables)
			source_table_find(line->tables->source, line->size / 2, &number);
	}
	if (lines.all.count && lines.all.items->size <= size) {
		const struct jit_line *first = lines.all.items;
		AUTO_FREE uint8_t *bytes = xmalloc(first->size);
		dumped_code_search(&(struct dumped_code){ first->name, first->start, first->size,
							  UINT64_MAX, bytes },
				   fd);
	}
	jit_lines_prune(&lines, 0, UINT64_MAX);
	source_table_find(cursor_over(data, size), size, &number);
	return 0;
}
