#include "symbols/source/dwarf_files.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/past_file.h"
#include "symbols/elf/roots.h"
#include "symbols/source/debuginfod.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <sys/stat.h>

/* Takes over `fd`, which may be -1, and keeps it only if it is that build. */
static bool adopt(struct debug_file *file, int fd, const struct build_id *id)
{
	if (debug_file_adopt(file, fd) && same_build_id(&file->elf.build_id, id))
		return true;
	debug_file_close(file);
	return false;
}

static int fetch(const struct dwarf_files *files, const struct build_id *id, enum served_file which)
{
	return files->asks_no_server ? -1 : debuginfod_fetch(id, which);
}

static struct error *open_program(struct dwarf_files *files, const struct source_build *build)
{
	CLEANUP(mapped_file_close) struct mapped_file file = { .fd = -1 };
	if (recorded_file_open(&file, build->path, &build->id, build->pid) &&
	    adopt(&files->program, take_fd(&file.fd), &build->id)) {
		files->built = files->program.status.st_mtime;
		if (!build->id.size && file.changed_ns > build->ran_unix_ns)
			return error_failure("it has no build id, and was written after the "
					     "recording began; link it with -Wl,--build-id");
		return NULL;
	}
	if (adopt(&files->program, fetch(files, &build->id, SERVED_PROGRAM), &build->id))
		return NULL;
	AUTO_CLOSE int other = open_under_roots(build->path, build->pid);
	return error_failure(
		"%s; record again, put back the file that ran, or name its root with --symfs%s",
		other >= 0 ? "the file there now is another build" : "it cannot be read",
		build->id.size ? debuginfod_advice() : "");
}

static bool has_dwarf(const struct debug_file *file)
{
	return file->elf.elf && elf_file_section(&file->elf, ".debug_info").handle;
}

static struct debug_file *find_dwarf(struct dwarf_files *files, const struct source_build *build)
{
	struct debug_file *separate = &files->separate;
	if (has_dwarf(&files->program))
		return &files->program;
	if (debug_file_open_with(separate, &files->program.elf, build->path, build->pid,
				 ".debug_info"))
		return separate;
	debug_file_close(separate);
	bool served = adopt(separate, fetch(files, &build->id, SERVED_DEBUG_INFO), &build->id);
	return served && has_dwarf(separate) ? separate : NULL;
}

static Dwarf *begin_for_lines(struct debug_file *file)
{
	static const char *const unused[] = { "debug_loc", "debug_mac", "debug_pub",
					      "debug_frame" };
	for (struct elf_section section = { 0 }; elf_file_next_section(&file->elf, &section);)
		for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
			if (strstr(section.name, unused[i]))
				elf_section_hide(&section);
	/* libdw would take a section that it has no memory to inflate for a missing one. */
	for (struct elf_section section = { 0 }; elf_file_next_section(&file->elf, &section);)
		if (!elf_file_unpack(&file->elf, &section))
			return NULL;
	Dwarf *dwarf = CHECK_MEMORY(dwarf_begin_elf(file->elf.elf, DWARF_C_READ, NULL));
	if (dwarf)
		dwarf_new_oom_handler(dwarf, out_of_memory);
	return dwarf;
}

/* libdw would follow this link unchecked, and only a program's own file has cause for one. */
static bool links_onward(Dwarf *dwarf)
{
	const char *name;
	const void *id;
	return dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) != 0;
}

/* A relative name counts from the folder of the file that holds it. */
static const char *resolve(const struct dwarf_files *files, struct arena *arena, const char *name)
{
	const char *own = files->path;
	if (!own || name[0] == '/')
		return name;
	return arena_printf(arena, "%.*s%s", (int)(file_name(own) - own), own, name);
}

static bool adopt_under_roots(struct dwarf_files *files, const char *path,
			      const struct build_id *id)
{
	CLEANUP(mapped_file_close) struct mapped_file file = { .fd = -1 };
	return recorded_file_open(&file, path, id, files->pid) &&
	       adopt(&files->common, take_fd(&file.fd), id);
}

/* Left to itself, libdw would take whatever file has the name. */
static struct error *open_common(struct dwarf_files *files)
{
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(files->dwarf, &name, &bytes);
	if (!size && elf_file_section(files->holder, ".debug_sup").handle)
		return error_failure("dwz -5 moved part of its debug information to a file that "
				     "libdw cannot follow; run dwz without -5");
	if (!size)
		return NULL;
	struct build_id id = { .size = (uint8_t)size };
	if (size < 0 || (size_t)size > sizeof(id.bytes))
		return error_failure("its .gnu_debugaltlink is damaged; install it again");
	memcpy(id.bytes, bytes, id.size);
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	name = resolve(files, &arena, name);
	if (!adopt_under_roots(files, name, &id) &&
	    !adopt_under_roots(files, debug_path_by_build_id(&arena, &id), &id) &&
	    !adopt(&files->common, fetch(files, &id, SERVED_DEBUG_INFO), &id))
		return error_failure("part of its debug information is in %s, which is missing or "
				     "of another build; install that%s",
				     name, debuginfod_advice());
	if (!elf_file_dwarf_is_oversized(&files->common.elf))
		files->common_dwarf = begin_for_lines(&files->common);
	if (!files->common_dwarf || links_onward(files->common_dwarf))
		return error_failure("libdw cannot use %s, which holds part of its debug "
				     "information; build it without dwz -m",
				     name);
	dwarf_setalt(files->dwarf, files->common_dwarf);
	return NULL;
}

static struct cursor unpacked_bytes(struct elf_file *file, const char *name)
{
	struct elf_section section = elf_file_section(file, name);
	bool is_usable = section.handle && starts_with(section.name, ".debug") &&
			 elf_file_unpack(file, &section);
	return is_usable ? elf_section_bytes(&section) : cursor_over(NULL, 0);
}

static struct error *open_all(struct dwarf_files *files, const struct source_build *build,
			      bool lines_suffice)
{
	TRY(open_program(files, build));
	struct debug_file *holder = find_dwarf(files, build);
	if (go_table_init(&files->go, &files->program.elf))
		files->lacks_go_calls = !go_table_read_inlined(&files->go, &files->program.elf);
	if (!holder && files->go.function_count)
		return NULL;
	if (!holder)
		return error_failure("no debug information of this build was found; compile it "
				     "with -g, or install its debug package%s",
				     build->id.size ? debuginfod_advice() : "");
	if (elf_file_dwarf_is_oversized(&holder->elf))
		return error_failure(ELF_DWARF_OVERSIZED "; build it with -g1 or -gsplit-dwarf");
	/* The names in Go's table must outlast a second opening. */
	if (lines_suffice && !files->go.function_count &&
	    line_index_read(&files->index, unpacked_bytes(&holder->elf, ".debug_line"),
			    unpacked_bytes(&holder->elf, ".debug_line_str")))
		return NULL;
	line_index_deinit(&files->index);
	files->holder = &holder->elf;
	files->package_path = xasprintf("%s.dwp", build->path);
	files->dwarf = begin_for_lines(holder);
	if (!files->dwarf)
		return error_failure("its debug information is damaged, or in a form that libdw "
				     "cannot read; build or install it again");
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", holder->fd);
	files->path = CHECK_MEMORY(realpath(link, NULL)) ?: xstrdup(build->path);
	return open_common(files);
}

static struct error *open_and_let_go(struct dwarf_files *files, const struct source_build *build,
				     bool lines_suffice)
{
	*files = (struct dwarf_files){
		.program.fd = -1, .separate.fd = -1, .common.fd = -1, .pid = build->pid
	};
	files->asks_no_server = build->asks_no_server;
	struct error *error = open_all(files, build, lines_suffice);
	if (!error &&
	    (debug_file_has_changed(&files->program) || debug_file_has_changed(&files->separate) ||
	     debug_file_has_changed(&files->common)))
		error = error_failure("its debug information changed while it was read; put back "
				      "the build that ran");
	/* libdw has read its sections by now, and a recording may name more files than can be open.
	 */
	debug_file_let_go(&files->program);
	debug_file_let_go(&files->separate);
	debug_file_let_go(&files->common);
	return error;
}

struct error *dwarf_files_open(struct dwarf_files *files, const struct source_build *build)
{
	return open_and_let_go(files, build, false);
}

struct error *dwarf_files_open_for_lines(struct dwarf_files *files,
					 const struct source_build *build)
{
	return open_and_let_go(files, build, true);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* It lies beside the program or beside the debug file. */
static bool has_package(struct dwarf_files *files)
{
	AUTO_FREE char *path = TAKE(files->package_path);
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	if (path)
		add_places_of(path, files->pid, &arena, &places);
	if (path && files->path)
		vector_push(&places, arena_printf(&arena, "%s.dwp", files->path));
	vector_for_each(place, &places)
		if (split_file_open(&files->package, *place, &files->program.elf))
			break;
	return files->package.file.elf.elf;
}

bool dwarf_files_split_unit(struct dwarf_files *files, Dwarf_Die *skeleton, struct split_unit *unit)
{
	if (has_package(files) && split_unit_open(unit, &files->package, skeleton, files->holder))
		return true;
	split_unit_close(unit);
	const char *name =
		text_of(skeleton, DW_AT_dwo_name) ?: text_of(skeleton, DW_AT_GNU_dwo_name) ?: "";
	const char *folder = text_of(skeleton, DW_AT_comp_dir) ?: "";
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const char *names[] = { name, arena_printf(&arena, "%s/%s", *folder ? folder : ".", name),
				file_name(name) };
	AUTO_VECTOR string_vector places = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		add_places_of(resolve(files, &arena, names[i]), files->pid, &arena, &places);
	vector_for_each(place, &places) {
		if (split_file_open(&unit->own, *place, &files->program.elf) &&
		    split_unit_open(unit, &unit->own, skeleton, files->holder))
			return true;
		split_unit_close(unit);
	}
	return false;
}

void dwarf_files_close(struct dwarf_files *files)
{
	line_index_deinit(&files->index);
	free(files->package_path);
	split_file_close(&files->package);
	free(files->path);
	dwarf_end(files->dwarf);
	dwarf_end(files->common_dwarf);
	debug_file_close(&files->program);
	debug_file_close(&files->separate);
	debug_file_close(&files->common);
}
