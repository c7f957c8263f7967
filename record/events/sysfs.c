#include "record/events/sysfs.h"

#include "base/files.h"
#include "base/spelling.h"

#include <dirent.h>

const char *pmu_path(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *rest = xvasprintf(format, arguments);
	va_end(arguments);
	return arena_printf(arena, "%s/bus/event_source/devices%s", getenv("SYSFS_PATH") ?: "/sys",
			    rest);
}

const char *pmu_read(struct arena *arena, const char *pmu, const char *file)
{
	AUTO_FREE char *text = read_text_file("%s", pmu_path(arena, "/%s/%s", pmu, file));
	return text ? arena_strdup(arena, text) : NULL;
}

void list_folder(struct arena *arena, const char *path, string_vector *names)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count;
	CHECK_MEMORY((count = scandir(path, &entries, NULL, versionsort)) >= 0);
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			vector_push(names, arena_strdup(arena, entries[i]->d_name));
		free(entries[i]);
	}
}

const char *find_in_folder(struct arena *arena, const char *path, const char *typed)
{
	AUTO_VECTOR string_vector names = { 0 };
	list_folder(arena, path, &names);
	const char *found = NULL;
	vector_for_each(name, &names)
		if (!strcmp(*name, typed) || (!found && same_spelling(*name, typed)))
			found = *name;
	return found;
}

/* The PMU of a core has a list of its CPUs, except x86's only one, which is called cpu. */
void add_core_pmus(struct arena *arena, core_kinds *kinds)
{
	AUTO_VECTOR string_vector pmus = { 0 };
	list_folder(arena, pmu_path(arena, "/"), &pmus);
	vector_for_each(pmu, &pmus) {
		const char *cpus = pmu_read(arena, *pmu, "cpus");
		const char *type =
			cpus || !strcmp(*pmu, "cpu") ? pmu_read(arena, *pmu, "type") : NULL;
		if (type && (!cpus || *cpus))
			vector_push(kinds, (struct core_kind){ (uint32_t)strtoul(type, NULL, 10),
							       cpus, *pmu });
	}
}

void find_core_kinds(struct arena *arena, core_kinds *kinds)
{
	add_core_pmus(arena, kinds);
	if (kinds->count == 1)
		kinds->count = 0;
}

bool has_core_pmu(void)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR core_kinds kinds = { 0 };
	add_core_pmus(&arena, &kinds);
	return kinds.count;
}
