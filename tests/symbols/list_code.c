/* list_code x86_64|aarch64 FILE prints the size, flow, target and text of each instruction. */
#include "base/files.h"
#include "symbols/disassembly.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	static const char *const flows[] = { "next",   "call", "jump",	  "branch",
					     "return", "trap", "unknown", "lost" };
	AUTO_CLOSE int fd = argc == 3 ? open_regular(argv[2], 0) : -1;
	if (fd < 0)
		return 2;
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	AUTO_FREE uint8_t *bytes = xmalloc(size);
	struct machine_code code = { strcmp(argv[1], "x86_64") ? EM_AARCH64 : EM_X86_64, bytes,
				     size };
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR instruction_vector instructions = { 0 };
	if (!read_all_at(fd, bytes, size, 0) || disassemble(&code, &arena, &instructions))
		return 1;
	vector_for_each(at, &instructions)
		printf("%d %s %" PRIx64 " %s\n", at->size, flows[at->flow], at->target, at->text);
	return 0;
}
