/* Finds the programs whose heap the sampler cannot see. */
#include "base/files.h"
#include "ledger/heap/state.h"
#include "symbols/elf/mapped_file.h"

enum {
	REPORTS_MAX = 20,
};

static bool has_loader(const struct elf_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return false;
}

/* Under such names an allocator lies beside malloc, as it does in many Rust programs. */
static bool has_other_allocator(const struct elf_file *file)
{
	static const char *const names[] = { "_rjem_malloc",  "_rjem_mallocx",	   "je_malloc",
					     "mi_malloc",     "mi_malloc_aligned", "tc_malloc",
					     "sn_rust_alloc", "rpmalloc",	   "GC_malloc" };
	struct elf_section table = elf_file_section(file, ".symtab");
	table = table.handle ? table : elf_file_section(file, ".dynsym");
	Elf_Data *data = table.handle ? elf_section_data(&table) : NULL;
	GElf_Sym symbol;
	for (int index = 0; data && gelf_getsym(data, index, &symbol); index++) {
		const char *name =
			GELF_ST_TYPE(symbol.st_info) == STT_FUNC
				? elf_file_string(file, table.header.sh_link, symbol.st_name)
				: NULL;
		for (size_t i = 0; name && i < ARRAY_SIZE(names); i++)
			if (*name == *names[i] && !strcmp(name, names[i]))
				return true;
	}
	return false;
}

static uint32_t inspect(const struct kernel_record *record)
{
	const struct kernel_map *map = &record->map;
	struct mapping mapping = { record->pid,
				   record->time_ns,
				   map->start,
				   map->size,
				   map->offset,
				   map->path,
				   .build_id.size = map->build_id_size,
				   .major = map->major,
				   .minor = map->minor,
				   .inode = map->inode,
				   .generation = map->generation };
	memcpy(mapping.build_id.bytes, map->build_id, map->build_id_size);
	CLEANUP(mapped_file_close) struct mapped_file file;
	if (mapped_file_open(&file, &mapping))
		return 0;
	/* The loader itself may be run, with a program as its argument. */
	bool is_dynamic = has_loader(&file.elf) || starts_with(file_name(map->path), "ld-");
	return (is_dynamic ? 0 : PROGRAM_IS_STATIC) |
	       (elf_file_section(&file.elf, ".go.buildinfo").handle ? PROGRAM_IS_GO : 0) |
	       (has_other_allocator(&file.elf) ? PROGRAM_HAS_ALLOCATOR : 0);
}

uint32_t program_traits(struct heap *heap, const struct kernel_record *record)
{
	uint32_t file = string_table_add(&heap->inspected, record->map.path);
	if (file == heap->traits_by_file.count)
		vector_push(&heap->traits_by_file, inspect(record));
	return heap->traits_by_file.items[file];
}

static const char *why_unseen(const struct heap_process *process)
{
	if (process->traits & PROGRAM_IS_GO)
		return "is written in Go, whose heap is in no count; use Go's own heap profile";
	if (!process->has_sampler && process->traits & PROGRAM_IS_STATIC)
		return "is linked statically, so its heap is in no count; link it dynamically";
	if (!process->has_sampler)
		return "did not load the sampler, so its heap is in no count; leave LD_PRELOAD "
		       "and " HEAP_VARIABLE " in its environment, and keep its user and namespaces";
	if (process->is_bypassed)
		return "has an allocator linked in, so its heap is in no count; link that as a "
		       "shared library, or preload it";
	return process->traits & PROGRAM_HAS_ALLOCATOR
		       ? "has an allocator beside malloc, and what it takes from there is in no "
			 "count; build it with the system's allocator"
		       : NULL;
}

bool program_is_unseen(const struct heap_process *process)
{
	return process->is_unseen ||
	       ((process->traits || process->is_bypassed) && why_unseen(process));
}

void judge_program(struct heap *heap, struct heap_process *process)
{
	if (!process->exec_ns)
		return;
	/* With records lost, the sampler's entry may have been booked to an earlier program. */
	bool is_in_doubt = !process->has_sampler && !(process->traits & PROGRAM_IS_STATIC) &&
			   process->exec_ns <= heap->lost_until_ns;
	process->exec_ns = 0;
	const char *why = why_unseen(process);
	heap->saw_whole_program |= !why;
	process->is_unseen = why && !is_in_doubt;
	size_t reports = heap->reported.strings.count;
	if (!why || is_in_doubt || reports == REPORTS_MAX)
		return;
	AUTO_FREE char *message = xasprintf("%s %s", process->comm, why);
	if (string_table_add(&heap->reported, message) == reports)
		findings_add(&heap->findings, FINDING_UNSEEN_HEAP, "%s", message);
}
