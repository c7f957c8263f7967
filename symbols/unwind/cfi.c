#include "symbols/unwind/cfi.h"

enum {
	ENTRY_CODE_BYTES = 64
};

static bool read_debug_frame(struct cfi *cfi)
{
	cfi->dwarf = dwarf_begin_elf(cfi->file.elf, DWARF_C_READ, NULL);
	if (!cfi->dwarf)
		return false;
	/* Its own handler would end the process. */
	dwarf_new_oom_handler(cfi->dwarf, out_of_memory);
	return dwarf_getcfi(cfi->dwarf);
}

static void read_tables(struct cfi *cfi)
{
	cfi->eh_frame = CHECK_MEMORY(dwarf_getcfi_elf(cfi->file.elf));
	if (elf_file_section(&cfi->file, ".debug_frame").handle &&
	    !elf_file_dwarf_is_oversized(&cfi->file))
		CHECK_MEMORY(read_debug_frame(cfi));
	elf_cntl(cfi->file.elf, ELF_C_FDDONE);
}

struct cfi *cfi_create(int fd)
{
	AUTO_DESTROY(cfi) *cfi = xcalloc(1, sizeof(*cfi));
	if (!elf_file_init(&cfi->file, fd))
		return NULL;
	read_tables(cfi);
	return TAKE(cfi);
}

struct cfi *cfi_create_from_image(void *image, size_t size)
{
	AUTO_FREE void *taken = image;
	AUTO_DESTROY(cfi) *cfi = xcalloc(1, sizeof(*cfi));
	cfi->image = TAKE(taken);
	if (!elf_file_init_image(&cfi->file, image, size))
		return NULL;
	read_tables(cfi);
	return TAKE(cfi);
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
		if (CHECK_MEMORY(!dwarf_cfi_addrframe(cfi->eh_frame, address, &frame)) ||
		    CHECK_MEMORY(!dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &frame)))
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
