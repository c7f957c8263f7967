#include "symbols/kernel_code.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/elf_functions.h"
#include "symbols/elf/past_file.h"
#include "symbols/elf/roots.h"

#include <fcntl.h>

enum {
	/* A kernel is moved by a multiple of this at its start. */
	SLIDE_STEP = 1 << 16,
};

void running_kernel_deinit(struct running_kernel *kernel)
{
	kallsyms_destroy(kernel->symbols);
	objects_deinit(&kernel->objects);
}

struct build_id build_id_in_notes(const char *path)
{
	struct build_id id = { 0 };
	uint8_t bytes[4096];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	for (struct cursor notes = cursor_over(bytes, size < 0 ? 0 : (size_t)size);
	     cursor_left(&notes) && !id.size;) {
		uint64_t name_size = cursor_u32(&notes), value_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *name = cursor_array(&notes, (name_size + 3) / 4, 4);
		const uint8_t *value = cursor_array(&notes, (value_size + 3) / 4, 4);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size) && value_size <= sizeof(id.bytes))
			memcpy(id.bytes, value, id.size = (uint8_t)value_size);
	}
	return id;
}

struct build_id running_kernel_build_id(void)
{
	return build_id_in_notes("/sys/kernel/notes");
}

const struct function *running_kernel_function(struct running_kernel *kernel, uint64_t address)
{
	if (!kernel->symbols)
		kernel->symbols =
			kallsyms_create(RUNNING_SYMBOLS, "/proc/modules", &kernel->objects);
	uint32_t object = kallsyms_object_at(kernel->symbols, address);
	kallsyms_read_past(kernel->symbols, address);
	return function_table_find(&objects_get(&kernel->objects, object)->table, address);
}

uint16_t running_kernel_read(struct running_kernel *kernel, const struct function *function,
			     uint8_t *bytes)
{
	AUTO_CLOSE int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	if (fd < 0 || !read_all_at(fd, &header, sizeof(header), 0))
		return 0;
	/* A recording must not choose what else of the kernel's memory is shown. */
	const struct function *now = running_kernel_function(kernel, function->start);
	if (!now || now->start != function->start || now->size < function->size ||
	    strcmp(now->name, function->name) != 0)
		return 0;
	Elf64_Phdr part;
	for (size_t i = 0; i < header.e_phnum &&
			   read_all_at(fd, &part, sizeof(part), header.e_phoff + i * sizeof(part));
	     i++) {
		uint64_t within = function->start - part.p_vaddr;
		if (part.p_type == PT_LOAD && within < part.p_filesz &&
		    read_all_at(fd, bytes, function->size, part.p_offset + within))
			return header.e_machine;
	}
	return 0;
}

const char *vmlinux_open(struct mapped_file *file, const struct build_id *id, const char *release,
			 struct arena *arena)
{
	static const char *const around_release[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	if (!id->size)
		return NULL;
	AUTO_VECTOR string_vector places = { 0 };
	add_places_of("/vmlinux", 0, arena, &places);
	add_places_of(debug_path_by_build_id(arena, id), 0, arena, &places);
	for (size_t i = 0; i < ARRAY_SIZE(around_release); i++)
		add_places_of(arena_printf(arena, "%s%s%s", around_release[i][0], release,
					   around_release[i][1]),
			      0, arena, &places);
	AUTO_FREE char *cached = build_cache_path(id, "elf");
	vector_push(&places, arena_strdup(arena, cached));
	vector_for_each(place, &places) {
		/* A file of debug information alone has no code. */
		if (!mapped_file_adopt(file, open_regular(*place, 0), id) &&
		    elf_file_section(&file->elf, ".text").header.sh_type == SHT_PROGBITS)
			return *place;
		mapped_file_close(file);
	}
	return NULL;
}

static bool may_have_slid(const struct elf_file *file, uint64_t offset, uint64_t to)
{
	uint64_t address;
	return elf_file_address(file, offset, &address) && (to - address) % SLIDE_STEP == 0;
}

bool vmlinux_find(const struct elf_file *file, const char *path, const struct function_table *table,
		  const struct function *function, uint64_t *offset)
{
	size_t namesakes = 0;
	vector_for_each(other, &table->functions)
		if (other->name && !strcmp(other->name, function->name) &&
		    may_have_slid(file, other->start, function->start)) {
			*offset = other->start;
			namesakes++;
		}
	if (namesakes)
		return namesakes == 1;
	/* The table may know it by an alias. */
	struct found_function found = { 0 };
	AUTO_DESTROY(error) *error = elf_find_function(path, function->name, &found);
	*offset = found.offset;
	return !error && may_have_slid(file, found.offset, function->start);
}
