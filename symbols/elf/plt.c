/*
 * Claims for the stubs through which code calls other libraries. Linkers lay them out in many ways,
 * but each stub jumps through a slot, and the slot's relocation names the function.
 */
#include "base/cursor.h"
#include "base/files.h"
#include "symbols/elf/elf_claims.h"

enum {
	ARM64_IRELATIVE = 1032, /* R_AARCH64_IRELATIVE, which musl's elf.h lacks */
};

struct slots {
	struct map by_address; /* to a place in `names` */
	string_vector names;
};

static void slots_deinit(struct slots *slots)
{
	map_deinit(&slots->by_address);
	vector_deinit(&slots->names);
}

struct stub_form {
	uint16_t machine;
	uint8_t alignment, size_max;
	uint32_t jump_slot, global_data, indirect; /* the types of relocation */
	/* The slot that a stub at the cursor jumps through, or 0. The cursor ends after that. */
	uint64_t (*decode)(struct cursor *code, uint64_t section_address);
};

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);
	return cursor_left(code) >= size && !memcmp(code->at, bytes, size) &&
	       cursor_bytes(code, size);
}

static uint64_t address_at(const struct cursor *code, uint64_t section_address)
{
	return section_address + (uint64_t)(code->at - code->start);
}

static uint64_t decode_x86_64(struct cursor *code, uint64_t section_address)
{
	skip(code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (skip(code, "\x41\xbb")) /* mov $index, %r11d */
		cursor_bytes(code, 4);
	skip(code, "\xf2"); /* bnd */
	/* jmp *distance(%rip), or a retpoline's mov distance(%rip), %r11 */
	if (!skip(code, "\xff\x25") && !skip(code, "\x4c\x8b\x1d"))
		return 0;
	int64_t distance = (int32_t)cursor_u32(code);
	return address_at(code, section_address) + (uint64_t)distance;
}

static uint64_t decode_arm64(struct cursor *code, uint64_t section_address)
{
	skip(code, "\x5f\x24\x03\xd5"); /* bti c */
	uint64_t page = address_at(code, section_address) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(code), ldr = cursor_u32(code);
	/* adrp x16, pages; ldr x17, [x16, words] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
	uint64_t words = ldr >> 10 & 0xfff;
	return page + (((pages ^ sign) - sign) << 12) + words * 8;
}

static const struct stub_form FORMS[] = {
	{ EM_X86_64, 8, 16, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE,
	  decode_x86_64 },
	{ EM_AARCH64, 4, 24, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, ARM64_IRELATIVE,
	  decode_arm64 },
};

static void read_slots(const struct elf_claims *claims, const struct stub_form *form,
		       const struct elf_section *section, struct slots *slots)
{
	struct elf_section table = { elf_getscn(claims->file->elf, section->header.sh_link) };
	Elf_Data *relocations = elf_section_data(section), *symbols = elf_section_data(&table);
	gelf_getshdr(table.handle, &table.header);
	GElf_Rela relocation;
	for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;
		GElf_Sym symbol;
		if (type == form->indirect) {
			const uint32_t *claim =
				map_find(&claims->resolvers, (uint64_t)relocation.r_addend, 0);
			name = claim ? claims->claims.items[*claim].name : NULL;
		} else if ((type == form->jump_slot || type == form->global_data) &&
			   gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol)) {
			name = elf_file_string(claims->file, table.header.sh_link, symbol.st_name);
		}
		if (name && *name) {
			map_set(&slots->by_address, relocation.r_offset, 0,
				(uint32_t)slots->names.count);
			vector_push(&slots->names, name);
		}
	}
}

static void claim_stubs(struct elf_claims *claims, const struct stub_form *form,
			const struct elf_section *section, const struct slots *slots)
{
	Elf_Data *data = elf_section_data(section);
	struct claim stub = { 0 };
	uint64_t base = section->header.sh_addr, decoded_to = 0;
	size_t size = data ? data->d_size : 0;
	for (size_t at = 0; at < size; at += form->alignment) {
		struct cursor code = cursor_over(data->d_buf, size);
		cursor_bytes(&code, at);
		uint64_t address = at < decoded_to ? 0 : form->decode(&code, base);
		if (!address)
			continue;
		decoded_to = address_at(&code, 0);
		if (stub.name)
			elf_claims_add(claims, stub, MIN(base + at - stub.start, form->size_max));
		const uint32_t *slot = map_find(&slots->by_address, address, 0);
		stub = (struct claim){ .start = base + at };
		if (slot)
			stub.name =
				arena_printf(&claims->names, "%s@plt", slots->names.items[*slot]);
	}
	if (stub.name)
		elf_claims_add(claims, stub, MIN(base + size - stub.start, form->size_max));
}

void claim_plt_stubs(struct elf_claims *claims)
{
	const struct stub_form *form = FORMS;
	while (form->machine != claims->file->header.e_machine)
		if (++form == FORMS + ARRAY_SIZE(FORMS))
			return;
	CLEANUP(slots_deinit) struct slots slots = { 0 };
	for (struct elf_section section = { 0 }; elf_file_next_section(claims->file, &section);)
		if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
			read_slots(claims, form, &section, &slots);
	for (struct elf_section section = { 0 }; elf_file_next_section(claims->file, &section);)
		if (starts_with(section.name, ".plt") || !strcmp(section.name, ".iplt"))
			claim_stubs(claims, form, &section, &slots);
}
