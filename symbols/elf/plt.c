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
	uint64_t table; /* the address from which i386's stubs count */
};

static void slots_deinit(struct slots *slots)
{
	map_deinit(&slots->by_address);
	vector_deinit(&slots->names);
}

struct stub_form {
	uint16_t machine;
	uint8_t alignment, usual_size, size_max;
	uint32_t jump_slot, global_data, indirect; /* the types of relocation */
	/* The slot that a stub at the cursor jumps through, or 0. The cursor ends after that. */
	uint64_t (*decode)(struct cursor *code, uint64_t section_address,
			   const struct slots *slots);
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

static uint64_t decode_x86_64(struct cursor *code, uint64_t section_address,
			      const struct slots *slots)
{
	(void)slots;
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

static uint64_t decode_i386(struct cursor *code, uint64_t section_address,
			    const struct slots *slots)
{
	(void)section_address;
	skip(code, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	if (skip(code, "\xb9")) /* mov $offset, %ecx */
		cursor_bytes(code, 4);
	/* jmp *distance(%ebx) or jmp *address, or a retpoline's push %eax and load from there */
	if (skip(code, "\xff\xa3") || skip(code, "\x50\x8b\x83"))
		return (uint32_t)(slots->table + cursor_u32(code));
	return skip(code, "\xff\x25") || skip(code, "\x50\xa1") ? cursor_u32(code) : 0;
}

static uint64_t decode_arm64(struct cursor *code, uint64_t section_address,
			     const struct slots *slots)
{
	(void)slots;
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
	{ EM_X86_64, 8, 16, 32, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE,
	  decode_x86_64 },
	{ EM_386, 8, 16, 32, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE, decode_i386 },
	{ EM_AARCH64, 4, 24, 24, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, ARM64_IRELATIVE,
	  decode_arm64 },
};

/* i386 keeps the addend in the slot, so its indirect functions get no names. */
static bool get_relocation(const struct elf_section *section, Elf_Data *data, int index,
			   GElf_Rela *relocation)
{
	if (section->header.sh_type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	GElf_Rel plain;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

static void read_slots(const struct elf_claims *claims, const struct stub_form *form,
		       const struct elf_section *section, struct slots *slots)
{
	struct elf_section table = { elf_getscn(claims->file->elf, section->header.sh_link) };
	Elf_Data *relocations = elf_section_data(section), *symbols = elf_section_data(&table);
	gelf_getshdr(table.handle, &table.header);
	GElf_Rela relocation;
	for (int i = 0; relocations && get_relocation(section, relocations, i, &relocation); i++) {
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

/* The code that all stubs share, such as a retpoline or the call of the loader, and nameless stubs.
 */
static void claim_rest(struct elf_claims *claims, uint64_t start, uint64_t end)
{
	if (start < end)
		elf_claims_add(claims, (struct claim){ start, "[plt]" }, end - start);
}

/* Where the stubs begin, with no name for those whose slot has none. */
static void find_stubs(struct elf_claims *claims, const struct stub_form *form,
		       const struct elf_section *section, const struct slots *slots,
		       claim_vector *stubs)
{
	struct cursor all = elf_section_bytes(section);
	uint64_t base = section->header.sh_addr, decoded_to = 0;
	for (size_t at = 0; at < cursor_left(&all); at += form->alignment) {
		struct cursor code = all;
		cursor_bytes(&code, at);
		uint64_t address = at < decoded_to ? 0 : form->decode(&code, base, slots);
		if (!address)
			continue;
		decoded_to = address_at(&code, 0);
		const uint32_t *slot = map_find(&slots->by_address, address, 0);
		vector_push(stubs, (struct claim){ base + at });
		if (slot)
			vector_last(stubs)->name =
				arena_printf(&claims->names, "%s@plt", slots->names.items[*slot]);
	}
}

static void claim_stubs(struct elf_claims *claims, const struct stub_form *form,
			const struct elf_section *section, const struct slots *slots)
{
	AUTO_VECTOR claim_vector stubs = { 0 };
	if (form)
		find_stubs(claims, form, section, slots, &stubs);
	uint64_t claimed_to = section->header.sh_addr, end = claimed_to + section->header.sh_size;
	uint64_t size = 0;
	vector_for_each(stub, &stubs) {
		if (!stub->name)
			continue;
		/* Other code may follow the last, which is as long as the one before it. */
		if (stub != vector_last(&stubs))
			size = MIN(stub[1].start - stub->start, form->size_max);
		else if (end - stub->start <= form->size_max)
			size = end - stub->start;
		claim_rest(claims, claimed_to, stub->start);
		claimed_to = MIN(stub->start + (size ?: form->usual_size), end);
		elf_claims_add(claims, *stub, claimed_to - stub->start);
	}
	claim_rest(claims, claimed_to, end);
}

static bool is_plt(const struct elf_section *section)
{
	return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt");
}

static size_t count_named_stubs(struct elf_claims *claims, const struct stub_form *form,
				struct slots *slots, uint64_t table)
{
	AUTO_VECTOR claim_vector stubs = { 0 };
	slots->table = table;
	for (struct elf_section section = { 0 }; elf_file_next_section(claims->file, &section);)
		if (is_plt(&section))
			find_stubs(claims, form, &section, slots, &stubs);
	size_t named = 0;
	vector_for_each(stub, &stubs)
		named += stub->name != NULL;
	return named;
}

/* mold's stubs count from .got, and the other linkers' from .got.plt. */
static void choose_table(struct elf_claims *claims, const struct stub_form *form,
			 struct slots *slots)
{
	uint64_t usual = elf_file_section(claims->file, ".got.plt").header.sh_addr;
	uint64_t other = elf_file_section(claims->file, ".got").header.sh_addr;
	size_t named = count_named_stubs(claims, form, slots, usual);
	slots->table = count_named_stubs(claims, form, slots, other) > named ? other : usual;
}

void claim_plt_stubs(struct elf_claims *claims)
{
	const struct elf_file *file = claims->file;
	const struct stub_form *form = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(FORMS); i++)
		if (FORMS[i].machine == file->header.e_machine)
			form = &FORMS[i];
	CLEANUP(slots_deinit) struct slots slots = { 0 };
	for (struct elf_section section = { 0 }; form && elf_file_next_section(file, &section);)
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    (section.header.sh_flags & SHF_ALLOC))
			read_slots(claims, form, &section, &slots);
	if (form && form->machine == EM_386)
		choose_table(claims, form, &slots);
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if (is_plt(&section))
			claim_stubs(claims, form, &section, &slots);
}
