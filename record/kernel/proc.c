#include "record/kernel/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/map.h"
#include "base/spelling.h"

bool id_vector_holds(const id_vector *ids, int32_t id)
{
	vector_for_each(held, ids)
		if (*held == id)
			return true;
	return false;
}

void id_vector_add(id_vector *ids, int32_t id)
{
	if (!id_vector_holds(ids, id))
		vector_push(ids, id);
}

static void list_numbers(const char *path, id_vector *ids)
{
	DIR *folder = CHECK_MEMORY(opendir(path));
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));)
		if (isdigit((unsigned char)entry->d_name[0]))
			vector_push(ids, (int32_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
}

void list_processes(id_vector *pids)
{
	list_numbers("/proc", pids);
}

void list_threads(int32_t pid, id_vector *tids)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	list_numbers(path, tids);
}

/* The caller frees it. The kernel escapes line ends in the task's name, so lines can be trusted. */
static char *status_line(int32_t tid, const char *field)
{
	AUTO_FREE char *status = read_text_file("/proc/%d/status", tid);
	AUTO_FREE char *label = xasprintf("\n%s:\t", field);
	const char *line = status ? strstr(status, label) : NULL;
	return line ? xstrndup(line + strlen(label), strcspn(line + strlen(label), "\n")) : NULL;
}

int32_t task_status(int32_t tid, const char *field)
{
	AUTO_FREE char *value = status_line(tid, field);
	return value ? (int32_t)strtol(value, NULL, 10) : -1;
}

int32_t inner_id_of(int32_t pid, int32_t tid)
{
	AUTO_FREE char *status = read_text_file("/proc/%d/task/%d/status", pid, tid);
	char *line = status ? strstr(status, "\nNSpid:") : NULL;
	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	const char *last = strrchr(line, '\t');
	return last ? (int32_t)strtol(last, NULL, 10) : 0;
}

bool thread_lives(int32_t tid)
{
	AUTO_FREE char *state = status_line(tid, "State");
	return state && *state != 'Z' && *state != 'X';
}

struct thread_state thread_state(int32_t pid, int32_t tid)
{
	/* The fields are counted from the end of the name. */
	enum {
		USER_TICKS = 12,
		SYSTEM_TICKS,
		CPU = 37
	};
	AUTO_FREE char *text = read_text_file("/proc/%d/task/%d/stat", pid, tid);
	const char *name_end = text ? strrchr(text, ')') : NULL, *field = name_end;
	uint64_t ticks = 0;
	for (int i = 1; field && i <= CPU; i++)
		if ((field = strchr(field + 1, ' ')) && (i == USER_TICKS || i == SYSTEM_TICKS))
			ticks += strtoull(field, NULL, 10);
	return field ? (struct thread_state){ name_end[2], (int32_t)strtol(field, NULL, 10), ticks }
		     : (struct thread_state){ 0 };
}

bool in_first_pid_namespace(void)
{
	const ino_t fixed_inode = 0xeffffffc;
	struct stat namespace;
	return stat("/proc/self/ns/pid", &namespace) || namespace.st_ino == fixed_inode;
}

bool thread_is_stopped(int32_t tid)
{
	AUTO_FREE char *state = status_line(tid, "State");
	return state && (*state == 'T' || *state == 't');
}

bool process_lives(int32_t pid)
{
	return thread_lives(pid) || task_status(pid, "Threads") > 1;
}

char *task_name(int32_t tid)
{
	return read_text_file("/proc/%d/comm", tid);
}

void add_descendants(id_vector *pids)
{
	AUTO_VECTOR id_vector all = { 0 }, parents = { 0 };
	list_processes(&all);
	vector_for_each(pid, &all)
		vector_push(&parents, *pid == getpid() ? -1 : task_status(*pid, "PPid"));
	CLEANUP(map_deinit) struct map family = { 0 };
	vector_for_each(pid, pids)
		map_set(&family, (uint32_t)*pid, 0, 0);
	/* Once ids have wrapped around, a child may be listed before its parent. */
	for (size_t known = 0; known != pids->count;) {
		known = pids->count;
		for (size_t i = 0; i < parents.count; i++) {
			int32_t pid = all.items[i];
			if (!map_find(&family, (uint32_t)parents.items[i], 0) ||
			    map_find(&family, (uint32_t)pid, 0) || !process_lives(pid))
				continue;
			map_set(&family, (uint32_t)pid, 0, 0);
			vector_push(pids, pid);
		}
	}
}

int64_t time_namespace_offset_ns(void)
{
	static const char label[] = "monotonic";
	AUTO_FREE char *offsets = read_text_file("/proc/self/timens_offsets");
	char *at = offsets ? strstr(offsets, label) : NULL;
	if (!at)
		return 0;
	int64_t seconds = strtoll(at + strlen(label), &at, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(at, NULL, 10);
}

struct error *list_online_cpus(id_vector *cpus)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	AUTO_FREE char *text = read_text_file("%s", path);
	if (!text)
		return error_append(error_from_errno(errno, "cannot read %s", path),
				    "; mount sysfs");
	AUTO_VECTOR id_ranges ranges = { 0 };
	TRY(parse_id_list(text, &ranges));
	vector_for_each(range, &ranges)
		for (int32_t cpu = range->first; cpu <= range->last; cpu++)
			vector_push(cpus, cpu);
	return NULL;
}

bool cpu_list_holds(const char *list, int32_t cpu)
{
	if (!list)
		return true;
	AUTO_VECTOR id_ranges ranges = { 0 };
	error_destroy(parse_id_list(list, &ranges));
	return id_ranges_hold(&ranges, cpu);
}

char *read_cpu_model(void)
{
	/* Line by line, since the kernel takes long over each CPU that is read. */
	FILE *file = CHECK_MEMORY(fopen("/proc/cpuinfo", "re"));
	char line[256], *model = NULL;
	while (file && !model && fgets(line, sizeof(line), file)) {
		const char *colon = strchr(line, ':');
		if (colon && starts_with(line, "model name"))
			model = trimmed_copy(colon + 1, strlen(colon + 1));
		else if (colon && starts_with(line, "CPU part"))
			model = xasprintf("part%.*s", (int)strcspn(colon + 1, "\n"), colon + 1);
	}
	if (file)
		fclose(file);
	return model ?: xstrdup("");
}
