#include "symbols/elf/elf_variables.h"

#include "symbols/elf/debug_file.h"

/* False if `source` has no such table. */
static bool claim_variables(const struct elf_file *source, uint32_t table_type, uint64_t shift,
			    claim_vector *claims)
{
	struct elf_section section = { 0 };
	while (section.header.sh_type != table_type)
		if (!elf_file_next_section(source, &section))
			return false;
	Elf_Data *data = elf_section_data(&section);
	GElf_Sym symbol;
	for (int index = 0; data && gelf_getsym(data, index, &symbol); index++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_shndx == SHN_ABS || symbol.st_size > UINT32_MAX)
			continue;
		const char *name = elf_file_string(source, section.header.sh_link, symbol.st_name);
		if (name && *name)
			vector_push(claims, (struct claim){ symbol.st_value + shift, name,
							    (uint32_t)symbol.st_size });
	}
	return data;
}

void elf_read_variables(const struct elf_file *file, const char *path, int32_t pid,
			struct function_table *table)
{
	if (!file->code.count)
		return;
	uint64_t shift = elf_variables_shift(file);
	AUTO_VECTOR claim_vector claims = { 0 };
	CLEANUP(debug_file_close) struct debug_file debug = { .fd = -1 };
	if (!claim_variables(file, SHT_SYMTAB, shift, &claims) &&
	    !(debug_file_open(&debug, file, path, pid) &&
	      claim_variables(&debug.elf, SHT_SYMTAB, shift, &claims)))
		claim_variables(file, SHT_DYNSYM, shift, &claims);
	function_table_settle(table, &claims);
}
