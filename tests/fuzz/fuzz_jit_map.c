/* A JIT map that is written in two parts. Each look-up must agree with a plain search. */
#include "base/arithmetic.h"
#include "base/files.h"
#include "symbols/jit/map_file.h"
#include "tests/fuzz/target.h"

#include <fcntl.h>

enum {
	CHECKED_LINES = 32,
};

static void check_address(const struct jit_lines *lines, uint64_t address)
{
	uint32_t number = (uint32_t)lines->all.count;
	while (number &&
	       address - jit_lines_get(lines, number)->start >= jit_lines_get(lines, number)->size)
		number--;
	REQUIRE(jit_lines_find(lines, address) == number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("perf-%d.map", getpid());
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	CLEANUP(jit_file_deinit) struct jit_file file = { 0 };
	jit_writer_init(&file.writer, getpid(), 0);
	file.writer.folder = open(".", O_PATH | O_CLOEXEC);
	REQUIRE(write_all(fd, data, size / 2));
	jit_file_read(&file);
	REQUIRE(write_all(fd, data + size / 2, size - size / 2));
	jit_file_close(&file);
	unlink(path);
	REQUIRE(!size || !file.refusal);
	free(jit_file_problem(&file));
	for (size_t i = 0; i < MIN(file.lines.all.count, (size_t)CHECKED_LINES); i++) {
		const struct jit_line *line = &file.lines.all.items[i];
		check_address(&file.lines, line->start - 1);
		check_address(&file.lines, line->start);
		check_address(&file.lines, line->start + line->size - 1);
		check_address(&file.lines, line->start + line->size);
	}
	return 0;
}
