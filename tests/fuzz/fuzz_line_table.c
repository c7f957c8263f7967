/* The line program of one compilation, and the index of several. */
#include "symbols/source/line_index.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_VECTOR line_table table = { 0 };
	line_table_read(&table, cursor_over(data, size));
	REQUIRE(table.count <= size);
	vector_for_each(row, &table) {
		const struct line_row *found = line_table_find(&table, row->start);
		REQUIRE(found && found->start == row->start && found->start < found->end);
	}
	CLEANUP(line_index_deinit) struct line_index index = { 0 };
	if (!line_index_read(&index, cursor_over(data, size),
			     cursor_over(data, size && !data[size - 1] ? size : 0)))
		return 0;
	vector_for_each(span, &index.spans) {
		const struct line_unit *unit = line_index_find(&index, span->start);
		REQUIRE(unit);
		vector_for_each(file, &unit->files)
			REQUIRE(strlen(file->name) < size);
	}
	return 0;
}
