#include "symbols/source/dwarf_files.h"

#include "base/files.h"
#include "symbols/source/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

/* Takes over `fd`, which may be -1, and keeps it only if it is that build. */
static bool adopt(struct debug_file *file, int fd, const struct build_id *id)
{
	file->fd = fd;
	if (fd >= 0 && elf_file_init(&file->elf, fd) && same_build_id(&file->elf.build_id, id))
		return true;
	debug_file_close(file);
	return false;
}

static uint64_t in_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static struct error *open_program(struct dwarf_files *files, const struct source_build *build)
{
	int fd = open_regular(build->path, 0);
	struct stat status;
	bool exists = fd >= 0 && !fstat(fd, &status);
	if (adopt(&files->program, fd, &build->id) && exists) {
		files->built = status.st_mtime;
		if (!build->id.size && in_ns(status.st_ctim) > build->ran_unix_ns)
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

/* Left to itself, libdw would take whatever file has the name. */
static struct error *open_common(struct dwarf_files *files, int holder)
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
	AUTO_FREE char *own = realpath(arena_printf(&arena, "/proc/self/fd/%d", holder), NULL);
	if (own && name[0] != '/')
		name = arena_printf(&arena, "%.*s%s", (int)(file_name(own) - own), own, name);
	if (adopt(&files->common, open_regular(name, 0), &id) ||
	    adopt(&files->common, open_regular(debug_path_by_build_id(&arena, &id), 0), &id) ||
	    adopt(&files->common, debuginfod_fetch(&id, SERVED_DEBUG_INFO), &id))
		files->common_dwarf = dwarf_begin_elf(files->common.elf.elf, DWARF_C_READ, NULL);
	if (!files->common_dwarf)
		return error_failure("part of its debug information is in %s, which is missing or "
				     "of another build; install that%s",
				     name, debuginfod_advice());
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
	files->dwarf = dwarf_begin_elf(holder->elf.elf, DWARF_C_READ, NULL);
	if (!files->dwarf)
		return error_failure("libdw cannot read its debug information (%s); if that is "
				     "compressed, try objcopy --decompress-debug-sections",
				     dwarf_errmsg(-1));
	return open_common(files, holder->fd);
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
	let_go(&files->program);
	let_go(&files->separate);
	let_go(&files->common);
	return error;
}

void dwarf_files_close(struct dwarf_files *files)
{
	dwarf_end(files->dwarf);
	dwarf_end(files->common_dwarf);
	debug_file_close(&files->program);
	debug_file_close(&files->separate);
	debug_file_close(&files->common);
}
