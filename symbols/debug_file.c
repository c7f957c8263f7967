#include "symbols/debug_file.h"

#include "base/arena.h"
#include "base/files.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static bool has_checksum(int fd, uint32_t wanted)
{
	uint8_t bytes[1 << 16];
	uLong sum = 0;
	for (ssize_t got; (got = read(fd, bytes, sizeof(bytes))) > 0;)
		sum = crc32(sum, bytes, (uInt)got);
	return sum == wanted;
}

static bool has_symbol_table(const struct elf_file *file)
{
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if (section.header.sh_type == SHT_SYMTAB)
			return true;
	return false;
}

static bool belongs(const struct elf_file *file, int fd, uint32_t checksum)
{
	CLEANUP(elf_file_deinit) struct elf_file debug = { 0 };
	/* A debug link may bear the name of the stripped file itself. */
	if (!elf_file_init(&debug, fd) || !has_symbol_table(&debug))
		return false;
	return file->build_id.size ? same_build_id(&file->build_id, &debug.build_id)
				   : has_checksum(fd, checksum);
}

static char *path_by_build_id(struct arena *arena, const struct build_id *id)
{
	char hex[2 * sizeof(id->bytes) + 1];
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	return arena_printf(arena, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

int open_debug_file(const struct elf_file *file, const char *path, int32_t pid)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	if (file->build_id.size)
		vector_push(&places, path_by_build_id(&arena, &file->build_id));
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
	if (link && !strchr(link, '/') && path[0] == '/') {
		int folder = (int)(file_name(path) - path);
		vector_push(&places, arena_printf(&arena, "%.*s%s", folder, path, link));
		vector_push(&places, arena_printf(&arena, "%.*s.debug/%s", folder, path, link));
		vector_push(&places,
			    arena_printf(&arena, DEBUG_FOLDER "%.*s%s", folder, path, link));
	}
	for (size_t i = 0, count = places.count; pid && i < count; i++)
		vector_push(&places, arena_printf(&arena, "/proc/%d/root%s", pid, places.items[i]));

	vector_for_each(place, &places) {
		AUTO_CLOSE int fd = open_regular(*place, 0);
		if (fd >= 0 && belongs(file, fd, checksum))
			return take_fd(&fd);
	}
	return -1;
}
