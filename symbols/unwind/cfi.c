#include "symbols/unwind/cfi.h"

enum {
	ENTRY_CODE_BYTES = 64
};

static struct cfi *read_tables(struct cfi *cfi, bool is_elf)
{
	if (!is_elf) {
		cfi_destroy(cfi);
		return NULL;
	}
	cfi->eh_frame = dwarf_getcfi_elf(cfi->file.elf);
	if (elf_file_section(&cfi->file, ".debug_frame").handle)
		cfi->dwarf = dwarf_begin_elf(cfi->file.elf, DWARF_C_READ, NULL);
	elf_cntl(cfi->file.elf, ELF_C_FDDONE);
	return cfi;
}

struct cfi *cfi_create(int fd)
{
	struct cfi *cfi = xcalloc(1, sizeof(*cfi));
	return read_tables(cfi, elf_file_init(&cfi->file, fd));
}

struct cfi *cfi_create_from_image(void *image, size_t size)
{
	struct cfi *cfi = xcalloc(1, sizeof(*cfi));
	cfi->image = image;
	return read_tables(cfi, elf_file_init_image(&cfi->file, image, size));
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	elf_file_deinit(&cfi->file);
	free(cfi->image);
	free(cfi);
}

Dwarf_Frame *cfi_frame_at(const struct cfi *cfi, uint64_t offset)
{
	vector_for_each(segment, &cfi->file.code) {
		if (offset - segment->p_offset >= segment->p_filesz)
			continue;
		uint64_t address = offset - segment->p_offset + segment->p_vaddr;
		Dwarf_Frame *frame;
		if (!dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) ||
		    !dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &frame))
			return frame;
	}
	return NULL;
}

bool cfi_is_entry_code(const struct cfi *cfi, uint64_t offset)
{
	uint64_t entry;
	return cfi->file.header.e_entry &&
	       elf_file_place(&cfi->file, cfi->file.header.e_entry, &entry) &&
	       offset - entry < ENTRY_CODE_BYTES;
}
