/* Claims from .symtab and .dynsym. */
#include "base/files.h"
#include "symbols/elf/elf_claims.h"

enum {
	VERSION_HIDDEN = 0x8000
};

struct symbol_table {
	const struct elf_file *source;
	struct elf_section section;
	Elf_Data *versions; /* or NULL */
	uint64_t shift; /* prelinking moves a file, and leaves its debug file as it was */
};

/* The bytes from a symbol to the end of its section; 0 outside code. */
static uint64_t room_in_section(const struct elf_file *source, const GElf_Sym *symbol)
{
	GElf_Shdr section;
	if (!gelf_getshdr(elf_getscn(source->elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return 0;
	return subtract_or_zero(section.sh_size, symbol->st_value - section.sh_addr);
}

/* Arm's $x and $d, the assembler's own labels, and the ends of sections. */
static bool is_marker(const char *name)
{
	return name[0] == '$' || starts_with(name, ".L") || starts_with(name, "..@") ||
	       starts_with(name, ".annobin") || starts_with(name, "__start_") ||
	       starts_with(name, "__stop_");
}

/* mold labels the PLT, whose stubs get the same names under any linker. */
static bool is_of_plt(const char *name)
{
	const char *suffix = strrchr(name, '$');
	return (suffix && starts_with(suffix, "$plt")) ||
	       !strcmp(name, "_PROCEDURE_LINKAGE_TABLE_");
}

static bool is_old_version(const struct symbol_table *table, int index, const char *suffix)
{
	GElf_Versym version;
	if (table->versions && gelf_getversym(table->versions, index, &version))
		return version & VERSION_HIDDEN;
	return suffix && suffix[1] != '@';
}

static enum binding binding_of(const GElf_Sym *symbol, bool old_version)
{
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return BINDING_LOCAL;
	if (old_version)
		return BINDING_OLD_VERSION;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? BINDING_WEAK : BINDING_GLOBAL;
}

static void claim_symbol(struct elf_claims *claims, const struct symbol_table *table, int index,
			 const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return;
	const char *name =
		elf_file_string(table->source, table->section.header.sh_link, symbol->st_name);
	if (!name || !*name || (type == STT_NOTYPE && is_marker(name)) ||
	    (!symbol->st_size && is_of_plt(name)))
		return;
	const char *version = strchr(name + 1, '@');
	struct claim claim = {
		.start = symbol->st_value + table->shift,
		.name = version ? arena_copy(&claims->names, name, (size_t)(version - name)) : name,
		.evidence = symbol->st_size ? EVIDENCE_SYMBOL : EVIDENCE_LABEL,
		.binding = binding_of(symbol, is_old_version(table, index, version)),
		.is_local_label = type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
		/* glibc calls its own functions by a second name. */
		.second_choice = type == STT_NOTYPE || starts_with(name, "__GI_"),
		.indirect = type == STT_GNU_IFUNC,
	};
	if (claims->file->header.e_machine == EM_ARM)
		claim.start &= ~UINT64_C(1); /* the mark of Thumb code */
	uint64_t size = symbol->st_size ?: room_in_section(table->source, symbol);
	if (!elf_claims_add(claims, claim, size) || !claim.indirect)
		return;
	uint32_t added = (uint32_t)claims->claims.count - 1;
	uint32_t *best = map_insert(&claims->resolvers, claim.start, 0, added);
	if (compare_aliases(&claim, &claims->claims.items[*best]) < 0)
		*best = added;
}

bool claim_symbols(struct elf_claims *claims, const struct elf_file *source, uint32_t table_type)
{
	struct symbol_table table = {
		.source = source,
		.shift = elf_file_section(claims->file, ".text").header.sh_addr -
			 elf_file_section(source, ".text").header.sh_addr,
	};
	for (struct elf_section section = { 0 }; elf_file_next_section(source, &section);) {
		if (section.header.sh_type == table_type)
			table.section = section;
		if (section.header.sh_type == SHT_GNU_versym && table_type == SHT_DYNSYM)
			table.versions = elf_section_data(&section);
	}
	Elf_Data *data = elf_section_data(&table.section);
	GElf_Sym symbol;
	for (int index = 0; data && gelf_getsym(data, index, &symbol); index++)
		claim_symbol(claims, &table, index, &symbol);
	return data;
}
