#include "base/files.h"
#include "record/events/sources.h"
#include "record/events/sysfs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

/* A mount that is attached nowhere, and ends when its descriptor is closed. */
static int mount_privately(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

/* The folder of subsystems, or NULL. It holds while `*mount` is open. */
static const char *find_tracefs(struct arena *arena, int *mount)
{
	static const char *const usual[] = { "/sys/kernel/tracing/events",
					     "/sys/kernel/debug/tracing/events" };
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (access(usual[i], R_OK) == 0)
			return usual[i];
	*mount = mount_privately();
	return *mount < 0 ? NULL : arena_printf(arena, "/proc/self/fd/%d/events", *mount);
}

static bool probes_user_code(const char *root, const char *subsystem, const char *point)
{
	AUTO_FREE char *probes = read_text_file("%s/../uprobe_events", root);
	AUTO_FREE char *entry = xasprintf(":%s/%s ", subsystem, point);
	return !strcmp(subsystem, "syscalls") || (probes && strstr(probes, entry));
}

void resolve_tracepoint(struct arena *arena, const char *name, struct event_spec *event)
{
	const char *colon = strchr(name, ':');
	if (!colon || strchr(colon + 1, ':'))
		return;
	AUTO_CLOSE int mount = -1;
	const char *root = find_tracefs(arena, &mount);
	if (!root) {
		event->name = arena_strdup(arena, name);
		event->unavailable =
			"tracepoints are listed in /sys/kernel/tracing, which this user "
			"cannot read; run as root";
		return;
	}
	const char *subsystem =
		find_in_folder(arena, root, arena_copy(arena, name, (size_t)(colon - name)));
	const char *point =
		subsystem ? find_in_folder(arena, arena_printf(arena, "%s/%s", root, subsystem),
					   colon + 1)
			  : NULL;
	AUTO_FREE char *id = point ? read_text_file("%s/%s/%s/id", root, subsystem, point) : NULL;
	if (!id)
		return;
	event->name = arena_printf(arena, "%s:%s", subsystem, point);
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = strtoull(id, NULL, 10);
	event->kernel_side = !probes_user_code(root, subsystem, point);
}

const char *sched_tracepoint_format(struct arena *arena, const char *name)
{
	AUTO_CLOSE int mount = -1;
	const char *root = find_tracefs(arena, &mount);
	AUTO_FREE char *format = root ? read_text_file("%s/sched/%s/format", root, name) : NULL;
	return arena_strdup(arena, format ?: "");
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

uint64_t tracepoint_id(const char *format)
{
	return number_after(format, "\nID: ");
}

uint32_t tracepoint_offset(const char *format, const char *field)
{
	AUTO_FREE char *label = xasprintf(" %s;\toffset:", field);
	return (uint32_t)number_after(format, label);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void catalog_tracepoints(struct catalog *catalog)
{
	AUTO_CLOSE int mount = -1;
	const char *root = find_tracefs(&catalog->arena, &mount);
	AUTO_FREE char *names = root ? read_text_file("%s/../available_events", root) : NULL;
	AUTO_VECTOR string_vector sorted = { 0 };
	for (char *rest = names, *name; (name = strsep(&rest, "\n"));)
		if (*name)
			vector_push(&sorted, name);
	vector_sort(&sorted, compare_names);
	vector_for_each(name, &sorted)
		catalog_add(catalog, *name, "tracepoint", NULL);
}
