#include "symbols/jit/dump_code.h"

#include "base/files.h"
#include "base/map.h"

enum {
	MAGIC = 0x4a695444,
	FLAG_OWN_CLOCK = 1,
	RECORD_LOAD = 0,
	RECORD_MOVE,
	RECORD_HEADER_BYTES = 16,
	LOADS_MAX = 1 << 16,
};

struct dump_header {
	uint32_t magic, version, size, elf_machine, padding, pid;
	uint64_t time_ns, flags;
};

/* How a load begins, before its name and its code. A move is longer. */
struct dump_record {
	uint32_t type, size;
	uint64_t time_ns;
	uint32_t pid, tid;
	uint64_t mapped_at, start;
	union {
		uint64_t code_size, moved_to;
	};
	uint64_t number;
};

static bool is_load_of(const struct dumped_code *code, int fd, const struct dump_record *record,
		       uint64_t offset)
{
	size_t size = strlen(code->name) + 1;
	if (record->code_size != code->size || record->size < sizeof(*record) + size + code->size)
		return false;
	AUTO_FREE char *name = xmalloc(size);
	return read_all_at(fd, name, size, offset + sizeof(*record)) &&
	       !memcmp(name, code->name, size);
}

static void take_code(struct dumped_code *code, int fd, uint64_t load, uint16_t elf_machine)
{
	AUTO_FREE uint8_t *bytes = xmalloc(code->size);
	if (!read_all_at(fd, bytes, code->size,
			 load + sizeof(struct dump_record) + strlen(code->name) + 1))
		return;
	code->is_ambiguous |= code->is_found && memcmp(code->bytes, bytes, code->size) != 0;
	code->is_found = true;
	memcpy(code->bytes, bytes, code->size);
	code->elf_machine = elf_machine;
}

void dumped_code_search(struct dumped_code *code, int fd)
{
	struct dump_header header;
	if (!code->size || !read_all_at(fd, &header, sizeof(header), 0) || header.magic != MAGIC)
		return;
	/* The offsets of the loads of that name and size, by where their code is now. */
	AUTO_VECTOR u64_vector loads = { 0 };
	CLEANUP(map_deinit) struct map load_by_start = { 0 };
	struct dump_record record;
	for (uint64_t offset = header.size;
	     read_all_at(fd, &record, sizeof(record), offset) && record.size >= RECORD_HEADER_BYTES;
	     offset += record.size) {
		if (record.type > RECORD_MOVE ||
		    (record.time_ns > code->ended_ns && !(header.flags & FLAG_OWN_CLOCK)))
			continue;
		const uint32_t *moved = map_find(&load_by_start, record.start, 0);
		uint64_t load = record.type == RECORD_MOVE ? moved ? loads.items[*moved] : 0
				: is_load_of(code, fd, &record, offset) ? offset
									: 0;
		if (moved)
			map_remove(&load_by_start, record.start, 0);
		if (!load)
			continue;
		if (loads.count == LOADS_MAX) {
			code->is_ambiguous = true;
			return;
		}
		uint64_t start = record.type == RECORD_MOVE ? record.moved_to : record.start;
		map_set(&load_by_start, start, 0, (uint32_t)loads.count);
		vector_push(&loads, load);
		if (start == code->start)
			take_code(code, fd, load, (uint16_t)header.elf_machine);
	}
}
