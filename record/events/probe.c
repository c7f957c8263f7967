#include "base/spelling.h"
#include "record/events/sources.h"
#include "record/events/sysfs.h"
#include "symbols/elf/elf_functions.h"

#include <ctype.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>

static struct error *resolve_breakpoint(const char *text, struct event_spec *event)
{
	char *at;
	struct perf_event_attr *attr = &event->attr;
	attr->type = PERF_TYPE_BREAKPOINT;
	/* nm prints 0000000000404040, which must not pass for a decimal number. */
	if (text[0] == '0' && isxdigit((unsigned char)text[1]))
		return error_usage("write a hexadecimal address with 0x, as in mem:0x%s", text);
	errno = 0;
	attr->bp_addr = strtoull(text, &at, 0);
	bool sound = isdigit((unsigned char)*text) && !errno;
	if (*at == '/') {
		attr->bp_len = strtoull(at + 1, &at, 10);
		if (__builtin_popcountll(attr->bp_len) != 1 || attr->bp_len > HW_BREAKPOINT_LEN_8)
			return error_usage("a breakpoint's length is 1, 2, 4 or 8");
	}
	if (*at == ':') {
		for (at++; *at && strchr("rwx", *at); at++)
			attr->bp_type |= *at == 'r'   ? HW_BREAKPOINT_R
					 : *at == 'w' ? HW_BREAKPOINT_W
						      : HW_BREAKPOINT_X;
	}
	if (!sound || *at)
		return error_usage(
			"write a breakpoint as mem:ADDRESS[/LENGTH][:rwx], such as mem:0x404040:w");
	if (attr->bp_type > HW_BREAKPOINT_X)
		return error_usage("a breakpoint watches either execution (x) or data (r, w)");
	attr->bp_type = attr->bp_type ?: HW_BREAKPOINT_RW;
	if (attr->bp_len)
		return NULL;
#ifdef __x86_64__
	attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
#else
	attr->bp_len = HW_BREAKPOINT_LEN_4;
#endif
	return NULL;
}

static struct error *resolve_uprobe(struct arena *arena, const char *text, struct event_spec *event)
{
	const char *colon = strchr(text, ':');
	if (!colon || !colon[1])
		return error_usage(
			"write a uprobe as uprobe:FILE:FUNCTION, such as uprobe:./app:parse");
	AUTO_FREE char *typed = xstrndup(text, (size_t)(colon - text));
	AUTO_FREE char *path = CHECK_MEMORY(realpath(typed, NULL));
	if (!path)
		return error_from_errno(errno, "cannot open %s", typed);
	struct found_function function;
	TRY(elf_find_function(path, colon + 1, &function));
	const char *type = pmu_read(arena, "uprobe", "type");
	if (!type)
		event->unavailable = "this kernel was built without uprobes";
	event->attr.type = type ? (uint32_t)strtoul(type, NULL, 10) : UINT32_MAX;
	event->attr.uprobe_path = (uintptr_t)arena_strdup(arena, path);
	event->attr.probe_offset = function.offset;
	event->uninheritable = true;
	return NULL;
}

struct error *resolve_probe(struct arena *arena, const char *name, struct event_spec *event)
{
	if (spelling_starts_with(name, "mem:")) {
		event->name = plain_spelling(arena, name);
		return resolve_breakpoint(event->name + strlen("mem:"), event);
	}
	if (spelling_starts_with(name, "uprobe:")) {
		const char *rest = name + strlen("uprobe:");
		event->name = arena_printf(arena, "uprobe:%s", rest);
		return resolve_uprobe(arena, rest, event);
	}
	return NULL;
}
