/* A file's call frame information, held in memory so that the file may change or go. */
#pragma once

#include "symbols/elf/debug_file.h"
#include "symbols/elf/go_table.h"
#include "symbols/unwind/rule.h"

#include <elfutils/libdw.h>

struct cfi {
	struct elf_file file;
	Dwarf_CFI *eh_frame;
	Elf *whole; /* what that was read from, if not from `file`; or NULL */
	Dwarf *dwarf; /* only for a file with a .debug_frame */
	struct go_table go;
	struct debug_file *debug; /* where that is, if not in `file`; or NULL */
	bool debug_was_sought;
	void *image; /* what `file` was made from, if not from a descriptor */
};

/* NULL if it is no ELF file. The first leaves `fd` to the caller; the second takes `image` over. */
struct cfi *cfi_create(int fd);
struct cfi *cfi_create_from_image(void *image, size_t size);
void cfi_destroy(struct cfi *cfi);
DEFINE_AUTO_DESTROY(cfi)

/* Fills a rule of all zeros. False if the code at that file offset is not described. */
bool cfi_find_rule(const struct cfi *cfi, const struct machine *machine, uint64_t offset,
		   struct string_table *expressions, struct rule *rule);
/* Looks once for a separate .debug_frame; see debug_file_open(). True if it found one now. */
bool cfi_add_debug_file(struct cfi *cfi, const char *path, int32_t pid);
/* The same as cfi_find_rule(), by an .eh_frame that describes one function and lies anywhere. */
void rule_from_lone_table(struct rule *rule, const struct machine *machine, struct cursor table,
			  uint64_t offset, struct string_table *expressions);
/* Whether the offset lies in the few instructions with which the kernel starts the file. */
bool cfi_is_entry_code(const struct cfi *cfi, uint64_t offset);
