#include "symbols/source/dwarf_files.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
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

static struct error *open_program(struct dwarf_files *files, const struct source_build *build)
{
	int fd = open_regular(build->path, 0);
	struct stat status;
	bool exists = fd >= 0 && !fstat(fd, &status);
	if (adopt(&files->program, fd, &build->id) && exists) {
		files->built = status.st_mtime;
		if (!build->id.size && timespec_to_ns(status.st_ctim) > build->ran_unix_ns)
			return error_failure("it has no build id, and was written after the "
					     "recording began; link it with -Wl,--build-id");
		return NULL;
	}
	debug_file_close(&files->program);
	if (adopt(&files->program, debuginfod_fetch(&build->id, SERVED_PROGRAM), &build->id))
		return NULL;
	return error_failure("%s; record again, or put back the file that ran%s",
			     exists ? "the file there now is another build" : "it cannot be read",
			     build->id.size ? debuginfod_advice() : "");
}

static bool has_dwarf(const struct debug_file *file)
{
	return file->elf.elf && (elf_file_section(&file->elf, ".debug_info").handle ||
				 elf_file_section(&file->elf, ".zdebug_info").handle);
}

static struct debug_file *find_dwarf(struct dwarf_files *files, const struct source_build *build)
{
	struct debug_file *separate = &files->separate;
	if (has_dwarf(&files->program))
		return &files->program;
	if (debug_file_open(separate, &files->program.elf, build->path, 0) && has_dwarf(separate))
		return separate;
	debug_file_close(separate);
	bool served = adopt(separate, debuginfod_fetch(&build->id, SERVED_DEBUG_INFO), &build->id);
	return served && has_dwarf(separate) ? separate : NULL;
}

/* libdw reads and inflates every section that it knows, unless the header says it is empty. */
static Dwarf *begin_for_lines(const struct debug_file *file)
{
	static const char *const unused[] = { "debug_loc", "debug_mac", "debug_pub",
					      "debug_frame" };
	for (struct elf_section section = { 0 }; elf_file_next_section(&file->elf, &section);)
		for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
			if (strstr(section.name, unused[i])) {
				section.header.sh_type = SHT_NOBITS;
				gelf_update_shdr(section.handle, &section.header);
			}
	/* libdw would take a section that it has no memory to inflate for a missing one. */
	for (struct elf_section section = { 0 }; elf_file_next_section(&file->elf, &section);)
		if (section.header.sh_type != SHT_NOBITS &&
		    section.header.sh_flags & SHF_COMPRESSED)
			CHECK_MEMORY(elf_compress(section.handle, 0, 0) >= 0);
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

/* Left to itself, libdw would take whatever file has the name. */
static struct error *open_common(struct dwarf_files *files)
{
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(files->dwarf, &name, &bytes);
	if (!size)
		return NULL;
	struct build_id id = { .size = (uint8_t)size };
	if (size < 0 || (size_t)size > sizeof(id.bytes))
		return error_failure("its .gnu_debugaltlink is damaged; install it again");
	memcpy(id.bytes, bytes, id.size);
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	name = resolve(files, &arena, name);
	if (!adopt(&files->common, open_regular(name, 0), &id) &&
	    !adopt(&files->common, open_regular(debug_path_by_build_id(&arena, &id), 0), &id) &&
	    !adopt(&files->common, debuginfod_fetch(&id, SERVED_DEBUG_INFO), &id))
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

static struct error *open_all(struct dwarf_files *files, const struct source_build *build)
{
	TRY(open_program(files, build));
	struct debug_file *holder = find_dwarf(files, build);
	if (!holder)
		return error_failure("no debug information of this build was found; compile it "
				     "with -g, or install its debug package%s",
				     build->id.size ? debuginfod_advice() : "");
	if (elf_file_dwarf_is_oversized(&holder->elf))
		return error_failure(ELF_DWARF_OVERSIZED "; build it with -g1 or -gsplit-dwarf");
	files->dwarf = begin_for_lines(holder);
	if (!files->dwarf)
		return error_failure("libdw cannot read its debug information (%s); if that is "
				     "compressed, try objcopy --decompress-debug-sections",
				     dwarf_errmsg(-1));
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", holder->fd);
	files->path = CHECK_MEMORY(realpath(link, NULL));
	return open_common(files);
}

/* libdw has read its sections by now, and a recording may name more files than can be open. */
static void let_go(struct debug_file *file)
{
	elf_cntl(file->elf.elf, ELF_C_FDDONE);
	close_indirect(&file->fd);
	file->fd = -1;
}

struct error *dwarf_files_open(struct dwarf_files *files, const struct source_build *build)
{
	*files = (struct dwarf_files){ .program.fd = -1, .separate.fd = -1, .common.fd = -1 };
	struct error *error = open_all(files, build);
	if (!error &&
	    (debug_file_has_changed(&files->program) || debug_file_has_changed(&files->separate) ||
	     debug_file_has_changed(&files->common)))
		error = error_failure("its debug information changed while it was read; put back "
				      "the build that ran");
	let_go(&files->program);
	let_go(&files->separate);
	let_go(&files->common);
	return error;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool is_special_file(const char *path)
{
	AUTO_CLOSE int fd = open_regular(path, 0);
	return fd < 0 && errno == EINVAL;
}

bool dwarf_files_split_unit(const struct dwarf_files *files, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	const char *name =
		text_of(skeleton, DW_AT_dwo_name) ?: text_of(skeleton, DW_AT_GNU_dwo_name);
	const char *folder = text_of(skeleton, DW_AT_comp_dir) ?: ".";
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	/* libdw tries these by itself, and would wait for ever on a FIFO. */
	if (!name || !files->path || is_special_file(resolve(files, &arena, name)) ||
	    is_special_file(resolve(files, &arena,
				    arena_printf(&arena, "%s/%s", *folder ? folder : ".", name))) ||
	    is_special_file(arena_printf(&arena, "%s.dwp", files->path)))
		return false;
	return CHECK_MEMORY(
		       !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) &&
		       split->addr) &&
	       !links_onward(dwarf_cu_getdwarf(split->cu));
}

void dwarf_files_close(struct dwarf_files *files)
{
	free(files->path);
	dwarf_end(files->dwarf);
	dwarf_end(files->common_dwarf);
	debug_file_close(&files->program);
	debug_file_close(&files->separate);
	debug_file_close(&files->common);
}
