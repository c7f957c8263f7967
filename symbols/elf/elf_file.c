#include "symbols/elf/elf_file.h"

#include "base/arithmetic.h"
#include "base/files.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
	COMPRESSED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
};

static const uint64_t TABLE_BYTES_MAX = UINT64_C(2) << 30, DWARF_BYTES_MAX = UINT64_C(16) << 30;

static uint64_t unpacked_size(const struct elf_file *file, const GElf_Shdr *section)
{
	if (section->sh_type == SHT_NOBITS)
		return 0;
	if (!(section->sh_flags & SHF_COMPRESSED))
		return section->sh_size;
	/* gelf_getchdr() would read the whole section. */
	const Elf_Data *data = CHECK_MEMORY(
		elf_getdata_rawchunk(file->elf, (int64_t)section->sh_offset,
				     gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT), ELF_T_CHDR));
	uint64_t size = !data ? 0
			: gelf_getclass(file->elf) == ELFCLASS32
				? ((const Elf32_Chdr *)data->d_buf)->ch_size
				: ((const Elf64_Chdr *)data->d_buf)->ch_size;
	return MAX(size, section->sh_size);
}

static bool is_dwarf(const struct elf_section *section)
{
	return starts_with(section->name, ".debug_") || starts_with(section->name, ".zdebug_");
}

/* What may be read for names and stacks. The program's own code and data never are. */
static bool is_table(const struct elf_section *section)
{
	return (section->header.sh_type != SHT_PROGBITS && !is_dwarf(section)) ||
	       starts_with(section->name, ".eh_frame") || starts_with(section->name, ".plt") ||
	       starts_with(section->name, ".gnu_debug");
}

static bool sections_fit(const struct elf_file *file, bool (*counts)(const struct elf_section *),
			 uint64_t room)
{
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if (counts(&section) &&
		    __builtin_sub_overflow(room, unpacked_size(file, &section.header), &room))
			return false;
	return true;
}

static bool tables_fit(const struct elf_file *file)
{
	/* The sections' names are needed to judge the rest. */
	size_t number;
	GElf_Shdr names;
	if (!elf_getshdrstrndx(file->elf, &number) &&
	    gelf_getshdr(elf_getscn(file->elf, number), &names) &&
	    unpacked_size(file, &names) > TABLE_BYTES_MAX)
		return false;
	return sections_fit(file, is_table, TABLE_BYTES_MAX);
}

bool elf_file_dwarf_is_oversized(const struct elf_file *file)
{
	return !sections_fit(file, is_dwarf, DWARF_BYTES_MAX);
}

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
	file->oversized = !tables_fit(file);
	if (file->oversized)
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
	struct stat status;
	if (!fstat(fd, &status))
		file->owner = status.st_uid;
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
	vector_for_each(bytes, &file->unpacked)
		free(*bytes);
	vector_deinit(&file->unpacked);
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

bool elf_section_is(const struct elf_section *section, const char *name, const char *suffix)
{
	const char *own = section->name;
	if (starts_with(own, ".zdebug_") && starts_with(name, ".debug_")) {
		own += 2;
		name++;
	}
	return starts_with(own, name) && !strcmp(own + strlen(name), suffix);
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if (elf_section_is(&section, name, ""))
			return section;
	return (struct elf_section){ 0 };
}

Elf_Data *elf_section_data(const struct elf_section *section)
{
	Elf_Data *data = CHECK_MEMORY(elf_getdata(section->handle, NULL));
	return data && data->d_buf ? data : NULL;
}

struct cursor elf_section_bytes(const struct elf_section *section)
{
	const Elf_Data *data = elf_section_data(section);
	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

void elf_section_hide(struct elf_section *section)
{
	section->header.sh_type = SHT_NOBITS;
	gelf_update_shdr(section->handle, &section->header);
}

/* libelf before 0.189 knows only zlib. */
static bool unpack_zstd(struct elf_file *file, struct elf_section *section, uint64_t size)
{
	Elf_Data *data = elf_section_data(section);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	/* No block holds over 128 KiB, or takes under 4 bytes. */
	if (!data || data->d_size < skipped || size > DWARF_BYTES_MAX || size >> 15 > data->d_size)
		return false;
	void *bytes = xmalloc(size + 1);
	vector_push(&file->unpacked, bytes);
	if (ZSTD_decompress(bytes, size, (char *)data->d_buf + skipped, data->d_size - skipped) !=
	    size)
		return false;
	data->d_buf = bytes;
	data->d_size = section->header.sh_size = size;
	data->d_type = ELF_T_BYTE;
	section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return gelf_update_shdr(section->handle, &section->header);
}

bool elf_file_unpack(struct elf_file *file, struct elf_section *section)
{
	GElf_Chdr packed;
	if (section->header.sh_type == SHT_NOBITS || !(section->header.sh_flags & SHF_COMPRESSED))
		return true;
	if (!CHECK_MEMORY(gelf_getchdr(section->handle, &packed)))
		return false;
	if (packed.ch_type == COMPRESSED_WITH_ZSTD)
		return unpack_zstd(file, section, packed.ch_size);
	return CHECK_MEMORY(elf_compress(section->handle, 0, 0) >= 0) &&
	       gelf_getshdr(section->handle, &section->header);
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

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &file->code) {
		*address = offset - segment->p_offset + segment->p_vaddr;
		if (offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}
