#include "symbols/elf/debug_file.h"

#include "base/arena.h"
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/past_file.h"
#include "symbols/elf/roots.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
	/* The recorder does nothing else while it sums a file. */
	CHECKSUMMED_BYTES_MAX = 1 << 30,
	EMBEDDED_BYTES_MAX = 256 << 20,
};

static bool has_checksum(const struct debug_file *debug, uint32_t wanted)
{
	uint8_t bytes[1 << 16];
	uLong sum = 0;
	uint64_t size = (uint64_t)debug->status.st_size;
	if (size > CHECKSUMMED_BYTES_MAX)
		return false;
	for (uint64_t at = 0; at < size; at += sizeof(bytes)) {
		size_t piece = MIN(size - at, sizeof(bytes));
		if (!read_all_at(debug->fd, bytes, piece, at))
			return false;
		sum = crc32(sum, bytes, (uInt)piece);
	}
	return sum == wanted;
}

int open_companion(const char *path, const struct elf_file *program)
{
	AUTO_CLOSE int fd = open_regular(path, 0);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	uid_t owner = status.st_uid;
	return !owner || owner == geteuid() || owner == program->owner ? take_fd(&fd) : -1;
}

static bool holds(const struct debug_file *debug, const char *name)
{
	struct elf_section section = elf_file_section(&debug->elf, name);
	return section.handle && section.header.sh_type != SHT_NOBITS;
}

bool debug_file_adopt(struct debug_file *debug, int fd)
{
	debug->fd = fd;
	return fd >= 0 && fstat(fd, &debug->status) == 0 && elf_file_init(&debug->elf, fd);
}

static bool open_separate(struct debug_file *debug, const struct elf_file *file, const char *path,
			  uint32_t checksum, const char *section)
{
	/* A debug link may bear the name of the stripped file itself. */
	if (!debug_file_adopt(debug, open_companion(path, file)) || !holds(debug, section))
		return false;
	return file->build_id.size ? same_build_id(&file->build_id, &debug->elf.build_id)
				   : has_checksum(debug, checksum);
}

/* Fedora and systems like it keep a compressed table of the functions in each stripped file. */
static bool open_embedded(struct debug_file *debug, const struct elf_file *file)
{
	struct elf_section section = elf_file_section(file, ".gnu_debugdata");
	const Elf_Data *data = elf_section_data(&section);
	if (!data)
		return false;
	debug->image = xmalloc(EMBEDDED_BYTES_MAX); /* only what is written to takes memory */
	uint64_t decoder_bytes_max = EMBEDDED_BYTES_MAX;
	size_t used = 0, size = 0;
	lzma_ret result =
		lzma_stream_buffer_decode(&decoder_bytes_max, 0, NULL, data->d_buf, &used,
					  data->d_size, debug->image, &size, EMBEDDED_BYTES_MAX);
	if (result == LZMA_MEM_ERROR)
		out_of_memory();
	return result == LZMA_OK && elf_file_init_image(&debug->elf, debug->image, size);
}

char *debug_path_by_build_id(struct arena *arena, const struct build_id *id)
{
	char hex[2 * sizeof(id->bytes) + 1];
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	return arena_printf(arena, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

bool debug_file_open(struct debug_file *debug, const struct elf_file *file, const char *path,
		     int32_t pid)
{
	return debug_file_open_with(debug, file, path, pid, ".symtab");
}

bool debug_file_open_with(struct debug_file *debug, const struct elf_file *file, const char *path,
			  int32_t pid, const char *section)
{
	*debug = (struct debug_file){ .fd = -1 };
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	if (file->build_id.size)
		add_places_of(debug_path_by_build_id(&arena, &file->build_id), pid, &arena,
			      &places);
	GElf_Word checksum = 0;
	const char *link = CHECK_MEMORY(dwelf_elf_gnu_debuglink(file->elf, &checksum));
	if (link && !strchr(link, '/') && path[0] == '/') {
		int folder = (int)(file_name(path) - path);
		const char *beside[] = {
			arena_printf(&arena, "%.*s%s", folder, path, link),
			arena_printf(&arena, "%.*s.debug/%s", folder, path, link),
			arena_printf(&arena, DEBUG_FOLDER "%.*s%s", folder, path, link),
		};
		for (size_t i = 0; i < ARRAY_SIZE(beside); i++)
			add_places_of(beside[i], pid, &arena, &places);
	}
	AUTO_FREE char *cached = build_cache_path(&file->build_id, "debug");
	if (file->build_id.size && !pid)
		vector_push(&places, cached);

	vector_for_each(place, &places) {
		if (open_separate(debug, file, *place, checksum, section))
			return true;
		debug_file_close(debug);
	}
	return open_embedded(debug, file) && holds(debug, section);
}

bool debug_file_has_changed(const struct debug_file *debug)
{
	if (debug->fd < 0)
		return false;
	struct stat now;
	return fstat(debug->fd, &now) < 0 || now.st_size != debug->status.st_size ||
	       timespec_to_ns(now.st_mtim) != timespec_to_ns(debug->status.st_mtim);
}

void debug_file_let_go(struct debug_file *debug)
{
	elf_cntl(debug->elf.elf, ELF_C_FDDONE);
	close_indirect(&debug->fd);
	debug->fd = -1;
}

void debug_file_close(struct debug_file *debug)
{
	elf_file_deinit(&debug->elf);
	free(TAKE(debug->image));
	close_indirect(&debug->fd);
	debug->fd = -1;
}
