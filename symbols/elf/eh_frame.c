/* Claims from .eh_frame, which stripping leaves in: it has the range of nearly every function. */
#include "base/cursor.h"
#include "symbols/elf/elf_claims.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	FORM_MASK = 0x0f,
	RELATION_MASK = 0xf0,
	/* In .eh_frame_hdr, a version and three encodings come before the address of .eh_frame. */
	POINTER_OFFSET = 4,
	FRAME_BYTES_MAX = 1 << 30,
};

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
	return cursor_over(start, (size_t)(end - start));
}

static uint64_t read_number(const struct elf_file *file, struct cursor *cursor, uint32_t encoding)
{
	switch (encoding & FORM_MASK) {
	case DW_EH_PE_absptr:
		return cursor_unsigned(cursor,
				       file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

/* How the entries that refer to this common one write their addresses. */
static uint32_t address_encoding(const struct elf_file *file, const Dwarf_CIE *common)
{
	if (common->augmentation[0] != 'z')
		return common->augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
	struct cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);
	for (const char *letter = common->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			return cursor_left(&data) ? cursor_u8(&data) : DW_EH_PE_omit;
		if (*letter == 'L')
			cursor_bytes(&data, 1);
		if (*letter == 'P')
			read_number(file, &data, cursor_u8(&data));
	}
	return DW_EH_PE_absptr;
}

/* `address` is where the entry's own first field was linked. */
static void claim_range(struct elf_claims *claims, const Dwarf_FDE *entry, uint32_t encoding,
			uint64_t address)
{
	struct cursor fields = cursor_between(entry->start, entry->end);
	uint64_t start = read_number(claims->file, &fields, encoding);
	uint64_t size = read_number(claims->file, &fields, encoding);
	if ((encoding & RELATION_MASK) == DW_EH_PE_pcrel)
		start += address;
	else if (encoding & RELATION_MASK)
		return;
	if (!fields.failed)
		elf_claims_add(claims, (struct claim){ start, .evidence = EVIDENCE_UNWIND }, size);
}

/* Without section headers: from the place that .eh_frame_hdr gives, to the end of its segment. */
static Elf_Data *find_by_segments(const struct elf_file *file, uint64_t *address)
{
	GElf_Phdr segment;
	const Elf_Data *header = NULL;
	for (int i = 0; !header && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			header = elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
						      POINTER_OFFSET + sizeof(int32_t), ELF_T_BYTE);
	const uint8_t *bytes = header ? header->d_buf : NULL;
	if (!bytes || bytes[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return NULL;
	struct cursor pointer = cursor_over(bytes + POINTER_OFFSET, sizeof(int32_t));
	*address = segment.p_vaddr + POINTER_OFFSET + read_number(file, &pointer, bytes[1]);
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t within = *address - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && within < segment.p_filesz)
			return elf_getdata_rawchunk(
				file->elf, (int64_t)(segment.p_offset + within),
				MIN(segment.p_filesz - within, (uint64_t)FRAME_BYTES_MAX),
				ELF_T_BYTE);
	}
	return NULL;
}

void claim_unwind_ranges(struct elf_claims *claims)
{
	struct elf_section section = elf_file_section(claims->file, ".eh_frame");
	CLEANUP(map_deinit) struct map encodings = { 0 };
	Elf_Data *data = claims->file->header.e_shoff
				 ? elf_section_data(&section)
				 : find_by_segments(claims->file, &section.header.sh_addr);
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next;
	     data && !dwarf_next_cfi(claims->file->header.e_ident, data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			map_set(&encodings, at, 0, address_encoding(claims->file, &entry.cie));
			continue;
		}
		const uint32_t *encoding = map_find(&encodings, entry.fde.CIE_pointer, 0);
		uint64_t within = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
		if (encoding)
			claim_range(claims, &entry.fde, *encoding, section.header.sh_addr + within);
	}
}
