#include "symbols/source/lines.h"

#include "base/files.h"
#include "base/string_table.h"
#include "symbols/source/dwarf_files.h"
#include "symbols/source/function_name.h"
#include "symbols/source/line_table.h"
#include "symbols/source/scopes.h"

#include <dwarf.h>

enum {
	GO_INLINED_MAX = 256
};

/* One compilation. */
struct unit {
	Dwarf_Die die;
	struct scopes scopes;
	line_table rows;
	struct split_unit *split; /* or NULL */
	bool tried_scopes, tried_rows; /* they are read when first needed */
};

struct source_lines {
	struct source_build build;
	bool is_open; /* that waits for the first question, which tells how much must be read */
	struct error *problem;
	struct dwarf_files files;
	VECTOR(struct unit) units;
	span_vector spans;
	struct string_table texts;
	struct map text_by_origin; /* by the address of libdw's path, or of the function's entry */
};

/* Not from .debug_aranges, which clang does not write. */
static void index_units(struct source_lines *lines)
{
	struct unit unit = { 0 };
	for (Dwarf_CU *at = NULL; CHECK_MEMORY(
		     !dwarf_get_units(lines->files.dwarf, at, &at, NULL, NULL, &unit.die, NULL));)
		/* Of the units that define one function, the linker keeps the first's code. */
		if (unit.die.addr &&
		    spans_add(&lines->spans, &unit.die, 0, ~(uint32_t)lines->units.count))
			vector_push(&lines->units, unit);
	spans_seal(&lines->spans);
}

struct source_lines *source_lines_create(const struct source_build *build)
{
	size_t size = strlen(build->path) + 1;
	struct source_lines *lines = xcalloc(1, sizeof(*lines) + size);
	lines->build = *build;
	lines->build.path = memcpy(lines + 1, build->path, size);
	return lines;
}

static void open_files(struct source_lines *lines, bool with_inlined)
{
	if (lines->is_open && (!with_inlined || !lines->files.index.units.count))
		return;
	if (lines->is_open)
		dwarf_files_close(&lines->files);
	map_clear(&lines->text_by_origin);
	error_destroy(TAKE(lines->problem));
	lines->is_open = true;
	lines->problem = with_inlined ? dwarf_files_open(&lines->files, &lines->build)
				      : dwarf_files_open_for_lines(&lines->files, &lines->build);
	if (lines->problem)
		line_index_deinit(&lines->files.index);
	else if (lines->files.dwarf)
		index_units(lines);
}

void source_lines_destroy(struct source_lines *lines)
{
	if (!lines)
		return;
	vector_for_each(unit, &lines->units) {
		scopes_deinit(&unit->scopes);
		vector_deinit(&unit->rows);
		if (unit->split)
			split_unit_close(unit->split);
		free(unit->split);
	}
	vector_deinit(&lines->units);
	vector_deinit(&lines->spans);
	string_table_deinit(&lines->texts);
	map_deinit(&lines->text_by_origin);
	if (lines->is_open)
		dwarf_files_close(&lines->files);
	error_destroy(lines->problem);
	free(lines);
}

const char *source_lines_problem(const struct source_lines *lines)
{
	return lines->problem ? lines->problem->message : NULL;
}

time_t source_lines_built(const struct source_lines *lines)
{
	return lines->files.built;
}

/* Units spell one header in many ways, and it must make one row. */
static char *whole_path(const char *folder, const char *path)
{
	bool is_whole = path[0] == '/' || !folder || !*folder ||
			(starts_with(path, folder) && path[strlen(folder)] == '/');
	AUTO_FREE char *whole = is_whole ? xstrdup(path) : xasprintf("%s/%s", folder, path);
	for (char *dot = whole; (dot = strstr(dot, "/./"));)
		memmove(dot, dot + 2, strlen(dot + 2) + 1);
	/* Only the file system knows where .. leads after a link. */
	char *real = whole[0] == '/' && strstr(whole, "/../") ? CHECK_MEMORY(realpath(whole, NULL))
							      : NULL;
	return real ?: TAKE(whole);
}

static const char *path_of(struct source_lines *lines, struct unit *unit, const char *path)
{
	if (!path)
		return NULL;
	uint32_t *text =
		map_insert(&lines->text_by_origin, (uintptr_t)path, (uintptr_t)unit, UINT32_MAX);
	if (*text == UINT32_MAX) {
		Dwarf_Attribute attribute;
		AUTO_FREE char *whole = whole_path(
			dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)), path);
		*text = string_table_add(&lines->texts, whole);
	}
	return string_table_get(&lines->texts, *text);
}

static const char *name_of(struct source_lines *lines, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Die function = function_declaration(call);
	uint32_t *text =
		map_insert(&lines->text_by_origin, (uintptr_t)function.addr, 0, UINT32_MAX);
	if (*text == UINT32_MAX) {
		AUTO_FREE char *name = function_name(call, dwarf_srclang(&unit->scopes.root));
		*text = string_table_add(&lines->texts, name);
	}
	return string_table_get(&lines->texts, *text);
}

static struct source_frame position_of(struct source_lines *lines, struct unit *unit, uint64_t file,
				       uint64_t line)
{
	Dwarf_Files *files;
	if (!CHECK_MEMORY(!dwarf_getsrcfiles(&unit->die, &files, NULL)))
		return (struct source_frame){ 0 };
	return (struct source_frame){
		.file = path_of(lines, unit, dwarf_filesrc(files, file, NULL, NULL)),
		.line = (uint32_t)line,
	};
}

static struct source_frame call_site(struct source_lines *lines, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line = 0;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file))
		return (struct source_frame){ 0 };
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	return position_of(lines, unit, file, line);
}

static const struct line_row *row_at(struct source_lines *lines, struct unit *unit,
				     uint64_t address)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (!unit->tried_rows &&
	    !dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset)) {
		struct elf_section section = elf_file_section(lines->files.holder, ".debug_line");
		struct cursor bytes = elf_section_bytes(&section);
		cursor_bytes(&bytes, offset);
		line_table_read(&unit->rows, bytes);
	}
	unit->tried_rows = true;
	return line_table_find(&unit->rows, address);
}

static bool has_scopes(struct source_lines *lines, struct unit *unit)
{
	if (unit->tried_scopes)
		return unit->scopes.list.count;
	unit->tried_scopes = true;
	uint8_t type = 0;
	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	if (type != DW_UT_skeleton) {
		scopes_init(&unit->scopes, &unit->die, 0);
		return true;
	}
	Dwarf_Addr base = 0;
	dwarf_lowpc(&unit->die, &base);
	unit->split = xcalloc(1, sizeof(*unit->split));
	if (dwarf_files_split_unit(&lines->files, &unit->die, unit->split))
		scopes_init(&unit->scopes, &unit->split->root, base);
	else if (!lines->problem)
		lines->problem = error_failure("the .dwo or .dwp file with its inlined calls is "
					       "missing, of another build or "
					       "another user's; put it beside the program, or "
					       "compile without -gsplit-dwarf");
	return unit->scopes.list.count;
}

static void add_inlined(struct source_lines *lines, struct unit *unit, uint64_t address,
			source_frames *frames)
{
	for (struct scope *scope = scopes_find(&unit->scopes, address); scope;
	     scope = scopes_caller(&unit->scopes, scope)) {
		vector_last(frames)->inlined = name_of(lines, unit, &scope->call);
		vector_push(frames, call_site(lines, unit, &scope->call));
	}
}

static bool find_in_go(const struct go_table *table, uint64_t address, bool with_inlined,
		       source_frames *frames)
{
	struct go_function function;
	if (!go_function_at(table, address, &function))
		return false;
	frames->count = 0;
	const char *inlined;
	do {
		struct go_position position = go_position_at(table, &function, address);
		uint32_t start_line = go_start_line(table, &function);
		inlined = with_inlined && frames->count < GO_INLINED_MAX
				  ? go_inlined_at(table, &function, &address, &start_line)
				  : NULL;
		vector_push(frames, (struct source_frame){ inlined, position.file, position.line,
							   start_line });
	} while (inlined);
	return true;
}

static struct source_frame find_in_index(struct source_lines *lines, uint64_t address)
{
	const struct line_unit *unit = line_index_find(&lines->files.index, address);
	const struct line_row *row = unit ? line_table_find(&unit->rows, address) : NULL;
	if (!row || row->file >= unit->files.count)
		return (struct source_frame){ 0 };
	const struct line_file *file = &unit->files.items[row->file];
	uint32_t *text = map_insert(&lines->text_by_origin, (uintptr_t)file, 0, UINT32_MAX);
	if (*text == UINT32_MAX) {
		AUTO_FREE char *path = *file->name == '/' || !file->folder || !*file->folder
					       ? xstrdup(file->name)
					       : xasprintf("%s/%s", file->folder, file->name);
		AUTO_FREE char *whole = whole_path(unit->folder, path);
		*text = string_table_add(&lines->texts, whole);
	}
	return (struct source_frame){ NULL, string_table_get(&lines->texts, *text), row->line };
}

void source_lines_find(struct source_lines *lines, uint64_t offset, bool with_inlined,
		       source_frames *frames)
{
	frames->count = 0;
	vector_resize(frames, 1);
	open_files(lines, with_inlined);
	uint64_t address;
	if (!elf_file_address(&lines->files.program.elf, offset, &address))
		return;
	bool lacks_calls = with_inlined && lines->files.lacks_go_calls;
	if (lacks_calls && !lines->files.dwarf && !lines->problem)
		lines->problem = error_failure("its version of Go keeps inlined calls in an "
					       "unknown form; link it without -s and -w");
	/* Go's own table has all that its DWARF has, and where each function starts. */
	if (!lacks_calls && find_in_go(&lines->files.go, address, with_inlined, frames))
		return;
	frames->items[0] = find_in_index(lines, address);
	const struct span *span = spans_find(&lines->spans, address);
	struct unit *unit = span ? &lines->units.items[~span->owner] : NULL;
	if (!unit || (with_inlined && !has_scopes(lines, unit)))
		return;
	const struct line_row *row = row_at(lines, unit, address);
	if (row)
		frames->items[0] = position_of(lines, unit, row->file, row->line);
	if (with_inlined)
		add_inlined(lines, unit, address, frames);
}
