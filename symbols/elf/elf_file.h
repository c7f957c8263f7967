/* An ELF file. It is read and never mapped, as it may be cut or rewritten meanwhile. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "symbols/elf/build_id.h"

#include <gelf.h>

#define ELF_TABLES_OVERSIZED "its symbols and other tables are over the limit of 2 GiB"
#define ELF_DWARF_OVERSIZED "its debug information is over the limit of 16 GiB"

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	uid_t owner; /* root for an image */
	VECTOR(GElf_Phdr) code; /* the executable segments */
	VECTOR(void *) unpacked; /* the sections that libelf could not unpack itself */
	bool oversized; /* why it could not be opened */
};

struct elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

/* False if it is no ELF file, cut or oversized. The descriptor or the image must outlive `file`. */
bool elf_file_init(struct elf_file *file, int fd) MUST_USE;
bool elf_file_init_image(struct elf_file *file, void *image, size_t size) MUST_USE;
/* Also after a failed init, and for all zeros. */
void elf_file_deinit(struct elf_file *file);

/* libdw holds all of it in memory. */
bool elf_file_dwarf_is_oversized(const struct elf_file *file);

/* Steps from a section of all zeros through each in turn. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);
/* By NAME + SUFFIX, where .zdebug_x counts as .debug_x. */
bool elf_section_is(const struct elf_section *section, const char *name, const char *suffix);
/* The first of that name, or all zeros. */
struct elf_section elf_file_section(const struct elf_file *file, const char *name);
/* The section's bytes, or NULL if it has none in this file. */
Elf_Data *elf_section_data(const struct elf_section *section);
/* The same, or none. */
struct cursor elf_section_bytes(const struct elf_section *section);
/* Before libdw or elf_section_data() reads a section that may be compressed. False if damaged. */
bool elf_file_unpack(struct elf_file *file, struct elf_section *section);
/* From the section with the number `table`, or NULL. */
const char *elf_file_string(const struct elf_file *file, size_t table, size_t offset);

/* The file offset of a linked address, and the bytes of code from there on; 0 if it is no code. */
uint64_t elf_file_place(const struct elf_file *file, uint64_t address, uint64_t *offset);
/* The other way. False if the offset is no code. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* libdw reads and inflates every section that it knows, unless the header says it is empty. */
void elf_section_hide(struct elf_section *section);
