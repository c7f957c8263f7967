/* A folder stands for its recordings. */
#include "base/files.h"
#include "query/dataset.h"
#include "query/perfdata/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

static int is_recording_name(const struct dirent *entry)
{
	return !fnmatch("*.data", entry->d_name, FNM_PERIOD);
}

static bool is_folder(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool is_one_recording(const char *folder)
{
	AUTO_CLOSE int fd = perf_folder_open_main(folder);
	return fd >= 0;
}

struct error *list_recordings(const char *path, struct arena *arena, string_vector *paths)
{
	if (!strcmp(path, "-") || !is_folder(path) || is_one_recording(path)) {
		vector_push(paths, path);
		return NULL;
	}
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_recording_name, versionsort);
	if (count < 0)
		return error_from_errno(errno, "cannot list %s", path);
	const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
	size_t first = paths->count;
	for (int i = 0; i < count; i++) {
		vector_push(paths, arena_printf(arena, "%s%s%s", path, slash, entries[i]->d_name));
		free(entries[i]);
	}
	for (size_t i = first; i < paths->count; i++)
		if (is_fifo(paths->items[i]))
			return error_failure("%s is a FIFO, not a recording; remove it",
					     paths->items[i]);
	return count ? NULL
		     : error_failure("%s holds no *.data recordings; make some with 'leadsamp "
				     "record', or name a folder of "
				     "them such as runs/1",
				     path);
}
