#include "symbols/past_modules.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/kernel_code.h"

#include <sys/stat.h>

static const char NOT_LOADED[] = "a module gets names from perf.data only where the same build of "
				 "it is loaded; read the file there, as root";

void past_modules_deinit(struct past_modules *past)
{
	vector_deinit(&past->modules);
	space_destroy(past->space);
	space_destroy(past->programs);
	string_table_deinit(&past->names);
	kallsyms_destroy(past->running);
}

void past_modules_map(struct past_modules *past, const struct mapping *mapping)
{
	struct mapped_range range = { mapping->start, mapping->start + mapping->size };
	if (starts_with(mapping->path, BPF_MAP_PREFIX)) {
		const char *name = mapping->path + strlen(BPF_MAP_PREFIX);
		range.bias = *name ? 1 + string_table_add(&past->names, name) : 0;
		space_add(&past->programs, range);
		return;
	}
	const char *file = file_name(mapping->path);
	file += *file == '[';
	AUTO_FREE char *name = xstrndup(file, strcspn(file, ".]"));
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	range.object = (uint32_t)past->modules.count;
	vector_push(&past->modules, (struct past_module){ string_table_add(&past->names, name),
							  mapping->build_id, mapping->start });
	space_add(&past->space, range);
}

/* 0 if it is not loaded, or its address is hidden. */
static uint64_t running_start(const char *name)
{
	AUTO_FREE char *text = read_text_file("/proc/modules");
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " Live 0x");
		if (address && starts_with(line, name) && line[strlen(name)] == ' ')
			return strtoull(address + strlen(" Live "), NULL, 16);
	}
	return 0;
}

/* One kernel lays out one build's code in the same way, wherever it puts it. */
static bool is_loaded(struct past_module *module, const char *name, enum kernel_kinship kinship,
		      uint64_t ended_unix_ns)
{
	uint64_t start = kinship == KERNEL_OTHER ? 0 : running_start(name);
	if (!start)
		return false;
	module->shift = start - module->start;
	AUTO_FREE char *notes = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", name);
	struct build_id running = build_id_in_notes(notes);
	if (module->build_id.size)
		return same_build_id(&module->build_id, &running);
	/* Its file there is no older than the module, so that has been in place since. */
	struct stat status;
	return kinship == KERNEL_SAME_BOOT && !module->shift && !stat(notes, &status) &&
	       timespec_to_ns(status.st_ctim) <= ended_unix_ns;
}

static struct code_address locate_in_module(struct past_modules *past, struct objects *objects,
					    struct past_module *module, enum kernel_kinship kinship,
					    uint64_t address)
{
	const char *name = string_table_get(&past->names, module->name);
	if (!module->nameless) {
		AUTO_FREE char *path = xasprintf("[%s]", name);
		module->nameless = objects_add(objects, CODE_KERNEL, path);
		module->is_loaded = is_loaded(module, name, kinship, objects->ended_unix_ns);
		objects_get(objects, module->nameless)->shown.problem =
			module->is_loaded ? NULL : NOT_LOADED;
	}
	if (!module->is_loaded)
		return (struct code_address){ module->nameless, address };
	past->running = past->running ?: kallsyms_create(RUNNING_SYMBOLS, "/proc/modules", objects);
	/* The size that perf has includes data, in whose place other code may lie. */
	uint32_t object = kallsyms_object_at(past->running, address + module->shift);
	if (strcmp(objects_get(objects, object)->shown.path,
		   objects_get(objects, module->nameless)->shown.path) != 0)
		return (struct code_address){ module->nameless, address };
	return (struct code_address){ object, address + module->shift };
}

static uint32_t object_of_program(struct past_modules *past, struct objects *objects,
				  struct mapped_range range)
{
	if (range.object)
		return range.object;
	range.object = objects_add(objects, CODE_KERNEL, "[bpf]");
	vector_push(&objects_get(objects, range.object)->table.functions,
		    (struct function){ range.start,
				       string_table_get(&past->names, (uint32_t)range.bias - 1),
				       (uint32_t)MIN(range.end - range.start, UINT32_MAX) });
	space_add(&past->programs, range);
	return range.object;
}

struct code_address past_modules_locate(struct past_modules *past, struct objects *objects,
					enum kernel_kinship kinship, uint64_t address)
{
	const struct mapped_range *range = space_find(past->programs, address);
	if (range && range->bias)
		return (struct code_address){ object_of_program(past, objects, *range), address };
	range = space_find(past->space, address);
	if (!range)
		return (struct code_address){ 0 };
	return locate_in_module(past, objects, &past->modules.items[range->object], kinship,
				address);
}
