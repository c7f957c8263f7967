#include "symbols/elf/mapping.h"

#include "base/clock.h"
#include "base/files.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

/* Once the first thread has ended, only the others show the maps. */
static char *read_maps_of_any_thread(int32_t pid)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	DIR *tasks = CHECK_MEMORY(opendir(folder));
	if (!tasks)
		return NULL;
	char *text = NULL;
	for (struct dirent *task; !(text && *text) && (task = readdir(tasks));) {
		free(text);
		text = task->d_name[0] == '.' ? NULL
					      : read_text_file("%s/%s/maps", folder, task->d_name);
	}
	closedir(tasks);
	return text;
}

static void read_mappings(int32_t pid, bool with_data, struct arena *arena,
			  mapping_vector *mappings)
{
	uint64_t now_ns = monotonic_ns();
	AUTO_FREE char *text = read_maps_of_any_thread(pid);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct mapping mapping = { .pid = pid, .time_ns = now_ns };
		uint64_t end;
		char access[5] = "";
		int path = 0;
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &mapping.start, &end, access, &mapping.offset, &mapping.major,
			   &mapping.minor, &mapping.inode, &path) != 7 ||
		    (access[2] != 'x' && !with_data))
			continue;
		mapping.is_data = access[2] != 'x';
		mapping.size = end - mapping.start;
		mapping.is_shared = access[3] == 's';
		mapping.path = arena_strdup(arena, line + path);
		vector_push(mappings, mapping);
	}
}

void read_process_mappings(int32_t pid, struct arena *arena, mapping_vector *mappings)
{
	read_mappings(pid, false, arena, mappings);
}

void read_all_process_mappings(int32_t pid, struct arena *arena, mapping_vector *mappings)
{
	read_mappings(pid, true, arena, mappings);
}
