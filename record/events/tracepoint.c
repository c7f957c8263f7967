#include "base/files.h"
#include "base/spelling.h"
#include "record/events/probe_registry.h"
#include "record/events/sources.h"
#include "record/events/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>

enum {
	READINGS_MAX = 5,
};

static const char NO_TRACEFS[] =
	"tracepoints are listed in /sys/kernel/tracing, which this user cannot read; run as root";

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

int open_in_tracefs(const char *name, int flags)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_CLOSE int mount = -1;
	const char *root = find_tracefs(&arena, &mount);
	errno = EACCES;
	return root ? open(arena_printf(&arena, "%s/../%s", root, name), flags | O_CLOEXEC) : -1;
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
		event->unavailable = NO_TRACEFS;
		return;
	}
	const char *subsystem =
		find_in_folder(arena, root, arena_copy(arena, name, (size_t)(colon - name)));
	const char *point =
		subsystem ? find_in_folder(arena, arena_printf(arena, "%s/%s", root, subsystem),
					   colon + 1)
			  : NULL;
	AUTO_FREE char *format =
		point ? read_text_file("%s/%s/%s/format", root, subsystem, point) : NULL;
	if (!format)
		return;
	event->name = arena_printf(arena, "%s:%s", subsystem, point);
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = tracepoint_id(format);
	event->format = arena_printf(arena, "%s\n", format);
	event->kernel_side = !probes_user_code(root, subsystem, point);
}

const char *tracepoint_format(struct arena *arena, const char *path)
{
	AUTO_CLOSE int mount = -1;
	const char *root = find_tracefs(arena, &mount);
	AUTO_FREE char *format = root ? read_text_file("%s/%s/format", root, path) : NULL;
	return arena_strdup(arena, format ?: "");
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The kernel finds its place again for each page, and skips a name if a probe went meanwhile. */
static char *read_available_events(const char *root)
{
	char *names = NULL;
	for (int readings = 0; readings < READINGS_MAX; readings++) {
		AUTO_FREE char *earlier = names;
		names = read_text_file("%s/../available_events", root);
		if (!names || (earlier && !strcmp(earlier, names)))
			break;
	}
	return names;
}

void catalog_tracepoints(struct catalog *catalog)
{
	AUTO_CLOSE int mount = -1;
	const char *root = find_tracefs(&catalog->arena, &mount);
	AUTO_FREE char *names = root ? read_available_events(root) : NULL;
	AUTO_VECTOR string_vector sorted = { 0 };
	for (char *rest = names, *name; (name = strsep(&rest, "\n"));)
		/* Another recorder could not remove a probe of its own that we held open. */
		if (*name && !starts_with(name, PROBE_GROUP_PREFIX))
			vector_push(&sorted, name);
	vector_sort(&sorted, compare_names);
	vector_for_each(name, &sorted)
		catalog_add(catalog, *name, "tracepoint", NULL);
}

struct error *expand_tracepoints(struct arena *arena, const char *typed, string_vector *events)
{
	size_t length = strcspn(typed, ":/");
	bool has_subsystem = typed[length] == ':';
	length += has_subsystem ? 1 + strcspn(typed + length + 1, ":/") : 0;
	if (!has_subsystem || strcspn(typed, "*?[") >= length ||
	    spelling_starts_with(typed, "uprobe:") || spelling_starts_with(typed, "usdt:")) {
		vector_push(events, typed);
		return NULL;
	}
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	catalog_tracepoints(&catalog);
	if (!catalog.events.count)
		return error_failure("%s", NO_TRACEFS);
	const char *pattern = plain_spelling(arena, arena_copy(arena, typed, length));
	vector_for_each(known, &catalog.events)
		if (!fnmatch(pattern, known->name, FNM_CASEFOLD))
			vector_push(events,
				    arena_printf(arena, "%s%s", known->name, typed + length));
	return events->count
		       ? NULL
		       : error_usage(
				 "no tracepoint matches it; 'leadsamp list tracepoint' shows them");
}

struct error *explain_bad_filter(const struct event_spec *event)
{
	struct error *error = error_usage(
		"--filter: the kernel refuses '%s' for %s. Compare fields with numbers or "
		"quoted text, as in 'pid > 1 && comm ~ \"ng*\"'; it has common_pid",
		event->filter, event->name);
	for (const char *at = event->format; (at = strstr(at + 1, ";\toffset:"));) {
		const char *end =
			at[-1] == ']' ? memrchr(event->format, '[', (size_t)(at - event->format))
				      : at;
		const char *name =
			(const char *)memrchr(event->format, ' ', (size_t)(end - event->format)) +
			1;
		if (!starts_with(name, "common_"))
			error = error_append(error, ", %.*s", (int)(end - name), name);
	}
	return error;
}
