#include "symbols/source/lines.h"

#include "base/files.h"
#include "base/string_table.h"
#include "symbols/source/dwarf_files.h"
#include "symbols/source/function_name.h"
#include "symbols/source/scopes.h"

#include <dwarf.h>

/* One compilation. */
struct unit {
	Dwarf_Die die;
	struct scopes scopes;
	bool tried_scopes; /* they are read when first needed */
};

struct source_lines {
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
		    spans_add(&lines->spans, &unit.die, ~(uint32_t)lines->units.count))
			vector_push(&lines->units, unit);
	spans_seal(&lines->spans);
}

struct source_lines *source_lines_create(const struct source_build *build)
{
	struct source_lines *lines = xcalloc(1, sizeof(*lines));
	lines->problem = dwarf_files_open(&lines->files, build);
	if (!lines->problem)
		index_units(lines);
	return lines;
}

void source_lines_destroy(struct source_lines *lines)
{
	if (!lines)
		return;
	vector_for_each(unit, &lines->units)
		scopes_deinit(&unit->scopes);
	vector_deinit(&lines->units);
	vector_deinit(&lines->spans);
	string_table_deinit(&lines->texts);
	map_deinit(&lines->text_by_origin);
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
static char *whole_path(struct unit *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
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
		AUTO_FREE char *whole = whole_path(unit, path);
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

static struct source_frame call_site(struct source_lines *lines, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line = 0;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    !CHECK_MEMORY(!dwarf_getsrcfiles(&unit->die, &files, NULL)))
		return (struct source_frame){ 0 };
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	return (struct source_frame){
		.file = path_of(lines, unit, dwarf_filesrc(files, file, NULL, NULL)),
		.line = (uint32_t)line,
	};
}

static bool has_scopes(struct source_lines *lines, struct unit *unit)
{
	if (unit->tried_scopes)
		return unit->scopes.list.count;
	unit->tried_scopes = true;
	Dwarf_Die root = unit->die;
	uint8_t type = 0;
	dwarf_cu_info(root.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	if (type != DW_UT_skeleton || dwarf_files_split_unit(&lines->files, &unit->die, &root))
		scopes_init(&unit->scopes, &root);
	else if (!lines->problem)
		lines->problem = error_failure(
			"a .dwo file with its inlined calls is missing or of "
			"another build; put it back, or compile without -gsplit-dwarf");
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

static struct unit *find_unit(struct source_lines *lines, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &lines->files.program.elf.code) {
		if (offset - segment->p_offset >= segment->p_filesz)
			continue;
		*address = offset - segment->p_offset + segment->p_vaddr;
		const struct span *span = spans_find(&lines->spans, *address);
		return span ? &lines->units.items[~span->owner] : NULL;
	}
	return NULL;
}

void source_lines_find(struct source_lines *lines, uint64_t offset, bool with_inlined,
		       source_frames *frames)
{
	frames->count = 0;
	vector_resize(frames, 1);
	uint64_t address;
	struct unit *unit = find_unit(lines, offset, &address);
	if (!unit || (with_inlined && !has_scopes(lines, unit)))
		return;
	Dwarf_Line *line = CHECK_MEMORY(dwarf_getsrc_die(&unit->die, address));
	int number;
	if (line && !dwarf_lineno(line, &number))
		frames->items[0] = (struct source_frame){
			.file = path_of(lines, unit, dwarf_linesrc(line, NULL, NULL)),
			.line = (uint32_t)number,
		};
	if (with_inlined)
		add_inlined(lines, unit, address, frames);
}
