#include "base/spelling.h"
#include "record/events/probe_fields.h"
#include "record/events/sources.h"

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

/* The probe that each call of the function passes as it returns; NULL if it has other ways out. */
static struct user_probe *probe_of_returns(struct arena *arena,
					   const struct probed_function *function)
{
	const struct function_exits *exits = &function->exits;
	if (exits->problem || !exits->returns.count || exits->tail_returns.count ||
	    exits->jumps_out.count)
		return NULL;
	struct user_probe *probe = user_probe_at(arena, function, function->path,
						 exits->returns.items, exits->returns.count);
	probe->is_at_end = true;
	return probe;
}

static struct error *resolve_uprobe(struct arena *arena, const char *text, struct event_spec *event)
{
	const char *colon = strchr(text, ':');
	if (!colon || !colon[1])
		return error_usage(
			"write a uprobe as uprobe:FILE:FUNCTION, such as uprobe:./app:parse");
	const struct probed_function *function;
	TRY(probed_function_find(arena, text, &function));
	event->probe =
		function->exits.restarts.count
			? probe_of_returns(arena, function)
			: user_probe_at(arena, function, function->path, &function->exits.entry, 1);
	return event->probe ? NULL
			    : error_usage("%s jumps back to its first instruction, where a probe "
					  "cannot tell a call from a round; 'leadsamp record "
					  "--region %s' counts its calls",
					  function->name, text);
}

struct error *add_event_field(struct arena *arena, const char *text, struct event_spec *event)
{
	struct field_request request;
	TRY(field_request_parse(arena, text, &request));
	struct user_probe *probe = event->probe;
	if (!probe->function)
		return request.is_result
			       ? error_usage("a static probe has arguments, but no result")
			       : user_probe_add_field(arena, probe, &request);
	if (request.is_result && !probe->is_at_end && !probe->field_count)
		probe = probe_of_returns(arena, probe->function);
	if (!probe || probe->is_at_end != request.is_result)
		return error_usage("one probe of %s cannot see that; put the fields after "
				   "--region %s:%s instead",
				   event->probe->function->name, event->probe->function->path,
				   event->probe->function->name);
	event->probe = probe;
	return user_probe_add_field(arena, probe, &request);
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
		event->attr.type = PERF_TYPE_TRACEPOINT;
		return resolve_uprobe(arena, rest, event);
	}
	if (spelling_starts_with(name, "usdt:")) {
		const char *rest = name + strlen("usdt:");
		event->name = arena_printf(arena, "usdt:%s", rest);
		event->attr.type = PERF_TYPE_TRACEPOINT;
		return user_probe_find_static(arena, rest, &event->probe);
	}
	return NULL;
}
