#include "symbols/unwind/cfi.h"

#include "symbols/unwind/go_rule.h"

enum {
	ENTRY_CODE_BYTES = 64
};

static bool begin_dwarf(struct cfi *cfi, const struct elf_file *file)
{
	cfi->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!cfi->dwarf)
		return false;
	/* Its own handler would end the process. */
	dwarf_new_oom_handler(cfi->dwarf, out_of_memory);
	return dwarf_getcfi(cfi->dwarf);
}

static bool read_debug_frame(struct cfi *cfi, struct elf_file *file)
{
	struct elf_section frames = elf_file_section(file, ".debug_frame");
	if (!frames.handle || frames.header.sh_type == SHT_NOBITS ||
	    elf_file_dwarf_is_oversized(file) || !elf_file_unpack(file, &frames))
		return false;
	for (struct elf_section other = { 0 }; elf_file_next_section(file, &other);)
		if (other.handle != frames.handle && strstr(other.name, "debug_"))
			elf_section_hide(&other);
	return CHECK_MEMORY(begin_dwarf(cfi, file));
}

static void read_tables(struct cfi *cfi)
{
	cfi->eh_frame = CHECK_MEMORY(dwarf_getcfi_elf(cfi->whole ?: cfi->file.elf));
	/* Go's own table says all that its .debug_frame does. */
	cfi->debug_was_sought =
		go_table_init(&cfi->go, &cfi->file) || read_debug_frame(cfi, &cfi->file);
	struct elf_section link = elf_file_section(&cfi->file, ".gnu_debuglink");
	elf_section_data(&link); /* while the file is open */
	elf_cntl(cfi->file.elf, ELF_C_FDDONE);
}

static void close_debug_file(struct cfi *cfi)
{
	if (!cfi->debug)
		return;
	dwarf_end(TAKE(cfi->dwarf));
	debug_file_close(cfi->debug);
	free(TAKE(cfi->debug));
}

bool cfi_add_debug_file(struct cfi *cfi, const char *path, int32_t pid)
{
	if (cfi->debug_was_sought)
		return false;
	cfi->debug_was_sought = true;
	dwarf_end(TAKE(cfi->dwarf));
	struct debug_file *debug = xmalloc(sizeof(*debug));
	*debug = (struct debug_file){ .fd = -1 };
	cfi->debug = debug;
	if (!debug_file_open(debug, &cfi->file, path, pid) || !read_debug_frame(cfi, &debug->elf) ||
	    debug_file_has_changed(debug)) {
		close_debug_file(cfi);
		return false;
	}
	debug_file_let_go(debug);
	return true;
}

/* libdw then has the whole file read, and libelf leaks each section that it had read before. */
static bool has_table_without_section(const struct elf_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			return !elf_file_section(file, ".eh_frame").handle;
	return false;
}

struct cfi *cfi_create(int fd)
{
	AUTO_DESTROY(cfi) *cfi = xcalloc(1, sizeof(*cfi));
	if (!elf_file_init(&cfi->file, fd))
		return NULL;
	if (has_table_without_section(&cfi->file)) {
		cfi->whole = CHECK_MEMORY(elf_begin(fd, ELF_C_READ, NULL));
		if (!CHECK_MEMORY(elf_rawfile(cfi->whole, NULL)))
			return NULL;
	}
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
	elf_end(cfi->whole);
	close_debug_file(cfi);
	dwarf_end(cfi->dwarf);
	elf_file_deinit(&cfi->file);
	free(cfi->image);
	free(cfi);
}

static bool find_in_table(Dwarf_CFI *table, const struct machine *machine, uint64_t address,
			  struct string_table *expressions, struct rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (!CHECK_MEMORY(!dwarf_cfi_addrframe(table, address, &frame)))
		return false;
	rule_from_frame(rule, machine, frame, expressions);
	return true;
}

bool cfi_find_rule(const struct cfi *cfi, const struct machine *machine, uint64_t offset,
		   struct string_table *expressions, struct rule *rule)
{
	uint64_t address;
	return elf_file_address(&cfi->file, offset, &address) &&
	       (rule_from_go(rule, machine, &cfi->go, address) ||
		find_in_table(cfi->eh_frame, machine, address, expressions, rule) ||
		find_in_table(dwarf_getcfi(cfi->dwarf), machine, address, expressions, rule));
}

/* libdw reads tables only out of ELF files. */
struct table_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t table[];
};

void rule_from_lone_table(struct rule *rule, const struct machine *machine, struct cursor table,
			  uint64_t offset, struct string_table *expressions)
{
	/* After the common entry, the function's has a size, a link, and its distance to the code.
	 */
	struct cursor entries = table;
	cursor_bytes(&entries, cursor_u32(&entries));
	cursor_u64(&entries);
	uint64_t address = UINT64_C(1) << 40, start = address + (uint64_t)(entries.at - table.at);
	start += (uint64_t)(int32_t)cursor_u32(&entries);
	if (entries.failed)
		return;
	size_t size = cursor_left(&table);
	AUTO_FREE struct table_file *file = xmalloc(sizeof(*file) + size);
	*file = (struct table_file){
		.header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			      EV_CURRENT },
			    ET_DYN,
			    machine->elf_machine,
			    EV_CURRENT,
			    .e_shoff = offsetof(struct table_file, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = ARRAY_SIZE(file->sections),
			    .e_shstrndx = 1 },
		.sections[1] = { 0, SHT_STRTAB, .sh_offset = offsetof(struct table_file, names),
				 .sh_size = sizeof(file->names) },
		.sections[2] = { 1, SHT_PROGBITS, SHF_ALLOC, address, sizeof(*file), size },
		.names = "\0.eh_frame",
	};
	memcpy(file->table, table.at, size);
	size += sizeof(*file);
	AUTO_DESTROY(cfi) *cfi = cfi_create_from_image(TAKE(file), size);
	if (cfi)
		find_in_table(cfi->eh_frame, machine, start + offset, expressions, rule);
}

bool cfi_is_entry_code(const struct cfi *cfi, uint64_t offset)
{
	uint64_t entry;
	return cfi->file.header.e_entry &&
	       elf_file_place(&cfi->file, cfi->file.header.e_entry, &entry) &&
	       offset - entry < ENTRY_CODE_BYTES;
}
