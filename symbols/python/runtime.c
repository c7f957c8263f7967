#include "symbols/python/runtime.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/mapped_file.h"

#define LIBRARY_PREFIX "libpython"

struct python_file {
	uint64_t symbols[PYTHON_SYMBOLS]; /* as linked */
	uint64_t code_offset, code_address; /* of its first segment of code */
	bool needs_library;
};

void python_files_deinit(struct python_files *files)
{
	vector_deinit(&files->all);
	map_deinit(&files->by_stamp);
}

static void read_symbols(const struct elf_file *elf, const struct elf_section *table,
			 struct python_file *file)
{
	static const char *const names[PYTHON_SYMBOLS] = {
		[PYTHON_RUNTIME] = "_PyRuntime",
		[PYTHON_VERSION] = "Py_Version",
		[PYTHON_CODE_TYPE] = "PyCode_Type",
		[PYTHON_TYPE_TYPE] = "PyType_Type",
	};
	Elf_Data *data = elf_section_data(table);
	GElf_Sym symbol;
	for (int index = 0; data && gelf_getsym(data, index, &symbol); index++) {
		const char *name =
			GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF
				? elf_file_string(elf, table->header.sh_link, symbol.st_name)
				: NULL;
		for (size_t i = 0; name && i < PYTHON_SYMBOLS; i++)
			if (!strcmp(name, names[i]))
				file->symbols[i] = symbol.st_value;
	}
}

static bool needs_library(const struct elf_file *elf, const struct elf_section *dynamic)
{
	Elf_Data *data = elf_section_data(dynamic);
	GElf_Dyn entry;
	for (int index = 0; data && gelf_getdyn(data, index, &entry); index++)
		if (entry.d_tag == DT_NEEDED &&
		    starts_with(elf_file_string(elf, dynamic->header.sh_link, entry.d_un.d_val)
					?: "",
				LIBRARY_PREFIX))
			return true;
	return false;
}

/* Extension modules need these symbols, so every CPython exports them. */
static struct python_file read_file(int fd)
{
	struct python_file file = { 0 };
	CLEANUP(elf_file_deinit) struct elf_file elf = { 0 };
	if (!elf_file_init(&elf, fd) || !elf.code.count ||
	    elf.header.e_ident[EI_CLASS] != ELFCLASS64)
		return file;
	file.code_offset = elf.code.items->p_offset;
	file.code_address = elf.code.items->p_vaddr;
	for (struct elf_section section = { 0 }; elf_file_next_section(&elf, &section);)
		if (section.header.sh_type == SHT_DYNSYM)
			read_symbols(&elf, &section, &file);
		else if (section.header.sh_type == SHT_DYNAMIC)
			file.needs_library = needs_library(&elf, &section);
	return file;
}

static struct python_file file_at(struct python_files *files, int fd)
{
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return (struct python_file){ 0 };
	uint32_t index = *map_insert(&files->by_stamp, hash_pair(status.st_dev, status.st_ino),
				     timespec_to_ns(status.st_ctim), (uint32_t)files->all.count);
	if (index == files->all.count)
		vector_push(&files->all, read_file(fd));
	return files->all.items[index];
}

static struct python_file program_of(struct python_files *files, int32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/exe", pid);
	AUTO_CLOSE int fd = open_regular(path, 0);
	return file_at(files, fd);
}

bool process_runs_python(struct python_files *files, int32_t pid)
{
	struct python_file program = program_of(files, pid);
	return program.symbols[PYTHON_CODE_TYPE] || program.needs_library;
}

/* A symbol that is set already stays: the program's copy of a library's variable is the one in use.
 */
static void add_symbols(struct python_file file, const struct mapping *mapping, uint64_t *symbols)
{
	if (file.code_offset - mapping->offset >= mapping->size)
		return;
	uint64_t bias = mapping->start + file.code_offset - mapping->offset - file.code_address;
	for (size_t i = 0; i < PYTHON_SYMBOLS; i++)
		if (file.symbols[i] && !symbols[i])
			symbols[i] = file.symbols[i] + bias;
}

bool find_python_symbols(struct python_files *files, int32_t pid, uint64_t symbols[PYTHON_SYMBOLS])
{
	CLEANUP(arena_deinit) struct arena paths = { 0 };
	AUTO_VECTOR mapping_vector mappings = { 0 };
	read_process_mappings(pid, &paths, &mappings);
	memset(symbols, 0, PYTHON_SYMBOLS * sizeof(*symbols));
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char program[PATH_MAX] = "";
	if (readlink(link, program, sizeof(program) - 1) < 0)
		return false;
	vector_for_each(mapping, &mappings)
		if (!strcmp(mapping->path, program))
			add_symbols(program_of(files, pid), mapping, symbols);
	bool has_runtime = symbols[PYTHON_RUNTIME] && !program_of(files, pid).needs_library;
	vector_for_each(mapping, &mappings) {
		CLEANUP(mapped_file_close) struct mapped_file library = { .fd = -1 };
		if (!starts_with(file_name(mapping->path), LIBRARY_PREFIX) ||
		    mapped_file_open(&library, mapping))
			continue;
		struct python_file file = file_at(files, library.fd);
		add_symbols(file, mapping, symbols);
		has_runtime |= file.symbols[PYTHON_CODE_TYPE] != 0;
	}
	return has_runtime;
}
