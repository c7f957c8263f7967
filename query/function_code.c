#include "query/function_code.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "query/recorded_program.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_functions.h"
#include "symbols/elf/roots.h"
#include "symbols/jit/dump.h"
#include "symbols/jit/dump_code.h"
#include "symbols/unwind/cfi.h"
#include "symbols/vdso.h"

#include <inttypes.h>

const char REGENERATED_CODE[] =
	"it was generated more than once in that place, so its counts are of different code";

struct code_origin code_origin_of(const struct replay *replay, uint32_t function,
				  struct arena *arena)
{
	struct function_record record = *replay_function(replay, function);
	const struct object_record *object = replay_object(replay, record.object);
	const struct description *description = replay_description(replay);
	record.name = arena_strdup(arena, record.name);
	if (record.source_size)
		record.source = arena_copy(arena, record.source, record.source_size);
	struct code_origin origin = { record, object->kind, replay_build(replay, record.object),
				      arena_strdup(arena, description->kernel),
				      replay_is_of_this_boot(replay) };
	origin.build.path = arena_strdup(arena, object->path);
	return origin;
}

void list_jit_dumps(const struct replay *replay, struct arena *arena, jit_dump_files *dumps)
{
	for (uint32_t object = 1; object < replay_object_count(replay); object++) {
		const char *path = replay_object(replay, object)->path;
		if (path && is_jit_dump(path))
			vector_push(dumps, (struct jit_dump_file){ arena_strdup(arena, path),
								   replay_build(replay, object).pid,
								   replay_end_ns(replay) });
	}
}

void function_code_close(struct function_code *code)
{
	vector_deinit(&code->bytes);
	mapped_file_close(&code->file);
	function_table_deinit(&code->table);
	source_lines_destroy(code->lines);
	cfi_destroy(code->vdso);
	running_kernel_deinit(&code->kernel);
	vector_deinit(&code->frames);
	vector_deinit(&code->stretches);
}

static bool read_from_file(struct function_code *code, const struct source_build *build)
{
	if (!read_all_at(code->file.fd, code->bytes.items, code->bytes.count, code->offset) ||
	    !elf_file_address(&code->file.elf, code->offset, &code->code.address))
		return false;
	code->code.elf_machine = code->file.elf.header.e_machine;
	code->lines = source_lines_create(build);
	return true;
}

static const char *open_program(struct function_code *code, const struct code_origin *origin)
{
	code->offset = origin->function.start;
	const char *problem =
		recorded_program_open(&code->file, &origin->build, code->offset, code->bytes.count);
	if (problem)
		return problem;
	return read_from_file(code, &origin->build) ? NULL : "the file has no code there";
}

/* The kernel patches itself as it starts, so its memory is truer than its file. */
static const char *open_kernel(struct function_code *code, const struct code_origin *origin,
			       struct arena *arena)
{
	const struct build_id *id = &origin->build.id;
	struct function function = { origin->function.start, origin->function.name,
				     (uint32_t)origin->function.size };
	const char *path = vmlinux_open(&code->file, id, origin->kernel_release, arena);
	if (path)
		elf_read_functions(&code->file.elf, path, 0, &code->table);
	if (!path || !vmlinux_find(&code->file.elf, path, &code->table, &function, &code->offset) ||
	    !read_from_file(code, &(struct source_build){ path, *id }))
		mapped_file_close(&code->file);
	struct build_id running = running_kernel_build_id();
	if (id->size ? same_build_id(id, &running) : origin->is_of_this_boot)
		code->code.elf_machine =
			running_kernel_read(&code->kernel, &function, code->bytes.items)
				?: code->code.elf_machine;
	return code->code.elf_machine
		       ? NULL
		       : "the kernel's code is read as root from /proc/kcore before a restart, or "
			 "from the vmlinux of its debug package, and neither has it";
}

static const char *open_vdso(struct function_code *code, const struct code_origin *origin)
{
	struct build_id id = { 0 };
	uint64_t offset;
	code->vdso = read_own_vdso(&code->table, &id);
	if (!id.size || !same_build_id(&id, &origin->build.id) ||
	    !elf_file_address(&code->vdso->file, origin->function.start, &code->code.address) ||
	    elf_file_place(&code->vdso->file, code->code.address, &offset) < code->bytes.count)
		return "it is the vdso of another kernel";
	memcpy(code->bytes.items, (const char *)code->vdso->image + offset, code->bytes.count);
	code->code.elf_machine = code->vdso->file.header.e_machine;
	return NULL;
}

/* A forked process runs its parent's code, so every dump is searched. */
static const char *open_generated(struct function_code *code, const struct code_origin *origin,
				  const jit_dump_files *dumps)
{
	const struct function_record *function = &origin->function;
	struct dumped_code found = { function->name, function->start, function->size };
	found.bytes = code->bytes.items;
	source_table_read(cursor_over(function->source ?: "", function->source_size),
			  &code->stretches);
	vector_for_each(dump, dumps) {
		AUTO_CLOSE int fd = open_under_roots(dump->path, dump->pid);
		found.ended_ns = dump->ended_ns;
		dumped_code_search(&found, fd);
	}
	if (!dumps->count)
		return "generated code is kept only in a jitdump file, as node writes with "
		       "--perf-prof";
	if (!found.is_found || found.is_ambiguous)
		return found.is_ambiguous ? REGENERATED_CODE
					  : "its jitdump file is gone, or no longer has it";
	code->code.elf_machine = found.elf_machine;
	return NULL;
}

const char *function_code_open(struct function_code *code, const struct code_origin *origin,
			       const jit_dump_files *dumps, struct arena *arena)
{
	*code = (struct function_code){ origin, .file.fd = -1 };
	uint64_t size = origin->function.size;
	if (code_size_problem(size))
		return code_size_problem(size);
	vector_resize(&code->bytes, size);
	code->code = (struct machine_code){ 0, code->bytes.items, size, origin->function.start };
	switch (origin->kind) {
	case OBJECT_FILE:
		return open_program(code, origin);
	case OBJECT_KERNEL:
		return open_kernel(code, origin, arena);
	case OBJECT_VDSO:
		return open_vdso(code, origin);
	case OBJECT_ANONYMOUS:
		return open_generated(code, origin, dumps);
	default:
		return "its code is in no file";
	}
}

static bool is_within(const struct function_code *code, uint64_t address)
{
	return address - code->code.address < code->code.size;
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void function_code_find_names(struct function_code *code, const instruction_vector *instructions)
{
	AUTO_VECTOR u64_vector offsets = { 0 };
	uint64_t offset;
	vector_for_each(at, instructions)
		if (code->origin->kind == OBJECT_FILE && at->target &&
		    !is_within(code, at->target) &&
		    elf_file_place(&code->file.elf, at->target, &offset))
			vector_push(&offsets, offset);
	vector_sort(&offsets, compare_offsets);
	const struct source_build *build = &code->origin->build;
	if (offsets.count)
		elf_read_functions_at(&code->file.elf, build->path, build->pid, &offsets,
				      &code->table);
}

const char *function_code_name(struct function_code *code, uint64_t address, struct arena *arena)
{
	const struct elf_file *file = code->vdso ? &code->vdso->file : &code->file.elf;
	const struct function *found = NULL;
	uint64_t offset = address;
	const struct function_record *own = &code->origin->function;
	struct function itself = { code->code.address, own->unnamed ? NULL : own->name };
	/* The name of generated code holds a path, which is too long for each jump. */
	if (address && is_within(code, address))
		found = code->origin->kind == OBJECT_ANONYMOUS ? NULL : &itself;
	else if (address && file->elf && elf_file_place(file, address, &offset))
		found = function_table_whole(&code->table,
					     function_table_find(&code->table, offset));
	else if (address && !file->elf && code->kernel.symbols)
		found = running_kernel_function(&code->kernel, address);
	if (!found || !found->name)
		return NULL;
	AUTO_FREE char *demangled = demangle(found->name);
	return arena_printf(arena, offset == found->start ? "%s" : "%s+0x%" PRIx64,
			    demangled ?: found->name, offset - found->start);
}

struct source_frame function_code_line(struct function_code *code, uint64_t address)
{
	uint64_t within = address - code->code.address;
	if (!code->lines) {
		struct source_stretch stretch = source_stretch_at(&code->stretches, within);
		return (struct source_frame){ NULL, stretch.file, stretch.line };
	}
	source_lines_find(code->lines, code->offset + within, false, &code->frames);
	return *code->frames.items;
}
