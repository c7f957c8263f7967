/* A jitdump file that is written in two parts, and the lines that a recording keeps of it. */
#include "symbols/jit/dump.h"
#include "symbols/jit/dump_code.h"
#include "symbols/jit/source_table.h"
#include "tests/fuzz/target.h"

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
	source_table_find(cursor_over(data, size), size, &number);
	return 0;
}
