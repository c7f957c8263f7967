#include "symbols/jit/v8_logs.h"

#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>

enum {
	JUDGED_BYTES = 1 << 16,
};

static bool is_idle_line(const char *line)
{
	static const char *const kinds[] = { "v8-", "new,", "delete,", "heap-" };
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (starts_with(line, kinds[i]))
			return true;
	return false;
}

static bool is_idle_log(int folder, const char *name)
{
	AUTO_FREE char *held = xasprintf("/proc/self/fd/%d/%s", folder, name);
	AUTO_CLOSE int fd = open_regular(held, O_NOFOLLOW);
	AUTO_FREE char *text = xcalloc(JUDGED_BYTES + 1, 1);
	if (pread(fd, text, JUDGED_BYTES, 0) < 0)
		return false;
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1)
		if (!is_idle_line(line))
			return false;
	return true;
}

void remove_idle_v8_logs(int folder, int32_t inner_pid)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", folder);
	AUTO_FREE char *pattern = xasprintf("isolate-0x*-%d-v8.log", inner_pid);
	DIR *entries = CHECK_MEMORY(opendir(path));
	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		if (!fnmatch(pattern, entry->d_name, 0) && is_idle_log(folder, entry->d_name))
			unlinkat(folder, entry->d_name, 0);
	closedir(entries);
}
