#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>

static bool read_segments(struct elf_file *file)
{
	size_t count;
	if (!CHECK_MEMORY(elf_getphdrnum(file->elf, &count) == 0))
		return false;
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;
		if (!CHECK_MEMORY(gelf_getphdr(file->elf, (int)i, &segment)))
			return false;
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			vector_push(&file->code, segment);
	}
	return true;
}

static bool read_headers(struct elf_file *file)
{
	if (!file->elf || !gelf_getehdr(file->elf, &file->header) || !read_segments(file))
		return false;
	/* libelf takes a file that ends before its section headers for one without any. */
	size_t sections;
	if (elf_getshdrnum(file->elf, &sections) < 0 || sections < file->header.e_shnum)
		return false;
	/* The first loads them all. */
	GElf_Shdr first;
	if (sections && !CHECK_MEMORY(gelf_getshdr(elf_getscn(file->elf, 0), &first)))
		return false;
	const void *id;
	ssize_t size;
	if (CHECK_MEMORY((size = dwelf_elf_gnu_build_id(file->elf, &id)) > 0) &&
	    (size_t)size <= sizeof(file->build_id.bytes)) {
		memcpy(file->build_id.bytes, id, (size_t)size);
		file->build_id.size = (uint8_t)size;
	}
	return true;
}

bool elf_file_init(struct elf_file *file, int fd)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .elf = CHECK_MEMORY(elf_begin(fd, ELF_C_READ, NULL)) };
	return read_headers(file);
}

bool elf_file_init_compressed(struct elf_file *file, int fd)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .elf = CHECK_MEMORY(dwelf_elf_begin(fd)) };
	return read_headers(file);
}

bool elf_file_init_image(struct elf_file *file, void *image, size_t size)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .elf = CHECK_MEMORY(elf_memory(image, size)) };
	return read_headers(file);
}

void elf_file_deinit(struct elf_file *file)
{
	elf_end(TAKE(file->elf));
	vector_deinit(&file->code);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
	size_t names;
	section->handle = elf_nextscn(file->elf, section->handle);
	if (!section->handle || !gelf_getshdr(section->handle, &section->header) ||
	    elf_getshdrstrndx(file->elf, &names) < 0)
		return false;
	section->name = elf_file_string(file, names, section->header.sh_name) ?: "";
	return true;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if (!strcmp(section.name, name))
			return section;
	return (struct elf_section){ 0 };
}

Elf_Data *elf_section_data(const struct elf_section *section)
{
	Elf_Data *data = CHECK_MEMORY(elf_getdata(section->handle, NULL));
	return data && data->d_buf ? data : NULL;
}

const char *elf_file_string(const struct elf_file *file, size_t table, size_t offset)
{
	return CHECK_MEMORY(elf_strptr(file->elf, table, offset));
}

uint64_t elf_file_place(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vector_for_each(segment, &file->code) {
		uint64_t within = address - segment->p_vaddr;
		if (within < segment->p_filesz) {
			*offset = segment->p_offset + within;
			return segment->p_filesz - within;
		}
	}
	return 0;
}
