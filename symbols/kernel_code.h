/* The machine code of the kernel: from its memory, or from the file that it was built into. */
#pragma once

#include "symbols/elf/mapped_file.h"
#include "symbols/kallsyms.h"

/* All zeros is one that has yet to read its symbols. */
struct running_kernel {
	struct objects objects;
	struct kallsyms *symbols;
};

void running_kernel_deinit(struct running_kernel *kernel);
/* These are of size 0 if they cannot be read. */
struct build_id build_id_in_notes(const char *path);
struct build_id running_kernel_build_id(void);
/* The function that holds the address now, or NULL. It lasts until the next call. */
const struct function *running_kernel_function(struct running_kernel *kernel, uint64_t address);
/* Its ELF machine, or 0 unless /proc/kcore can be read and has that very function. */
uint16_t running_kernel_read(struct running_kernel *kernel, const struct function *function,
			     uint8_t *bytes);

/* Opens the vmlinux of that build, and returns where it is; or NULL. */
const char *vmlinux_open(struct mapped_file *file, const struct build_id *id, const char *release,
			 struct arena *arena);
/* Where in it a function lies that ran at another address. `table` is that of the file. */
bool vmlinux_find(const struct elf_file *file, const char *path, const struct function_table *table,
		  const struct function *function, uint64_t *offset);
