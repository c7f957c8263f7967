/* A .gopclntab, whose bytes also serve as its trees of inlined calls. */
#include "base/arithmetic.h"
#include "symbols/elf/go_table.h"
#include "tests/fuzz/target.h"

enum {
	CHECKED_FUNCTIONS = 16,
};

static void look_up(const struct go_table *table, uint64_t address)
{
	struct go_function function;
	if (!go_function_at(table, address, &function))
		return;
	REQUIRE(address - function.start < function.size && strlen(function.name));
	go_frame_size_at(table, &function, address);
	uint32_t start_line = go_start_line(table, &function);
	do {
		const char *file = go_position_at(table, &function, address).file;
		REQUIRE(!file || strlen(file));
	} while (go_inlined_at(table, &function, &address, &start_line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct go_table table;
	if (!go_table_parse(&table, cursor_over(data, size)))
		return 0;
	table.extras = cursor_over(data, size);
	struct go_function function;
	for (uint32_t i = 0; i < MIN(table.function_count, (uint32_t)CHECKED_FUNCTIONS); i++)
		if (go_function_get(&table, i, &function)) {
			look_up(&table, function.start);
			look_up(&table, function.start + function.size - 1);
		}
	return 0;
}
