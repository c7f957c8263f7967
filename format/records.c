#include "format/records.h"

#include "base/arithmetic.h"
#include "base/clock.h"

uint64_t event_fixed_period(const struct event *event)
{
	if (!(event->flags & EVENT_FREQUENCY))
		return event->period;
	return event->flags & EVENT_CLOCK && event->period ? NS_PER_S / event->period : 0;
}

void description_init(struct description *description)
{
	*description = (struct description){
		.producer = "",
		.command = "",
		.target = "",
		.host = "",
		.kernel = "",
		.architecture = "",
		.cpu_model = "",
	};
}

void description_deinit(struct description *description)
{
	vector_deinit(&description->events);
	vector_deinit(&description->fields);
	vector_deinit(&description->call_kinds);
	vector_deinit(&description->formulas);
	vector_deinit(&description->flags);
	arena_deinit(&description->arena);
}

void description_add_flag(struct description *description, uint32_t event, const char *name,
			  const char *value)
{
	vector_push(&description->flags,
		    (struct record_flag){ event, arena_strdup(&description->arena, name),
					  arena_strdup(&description->arena, value) });
}

const char *event_filter(const struct description *description, uint32_t event)
{
	vector_for_each(flag, &description->flags)
		if (flag->event == event && !strcmp(flag->name, FILTER_FLAG))
			return flag->value;
	return NULL;
}

uint32_t readout_width(const struct description *description, uint32_t event)
{
	uint32_t end = event + 1;
	while (end < description->events.count && description->events.items[end].leader == event)
		end++;
	return end - event;
}

const char *readout_kind_name(enum readout_kind kind)
{
	static const char *const names[] = {
		[READOUT_SAMPLE] = "sample",
		[READOUT_GAP] = "gap",
		[READOUT_TAIL] = "tail",
	};
	return names[kind];
}

const char *gap_cause_name(enum gap_cause cause)
{
	static const char *const names[] = {
		[GAP_LOST] = "lost",	       [GAP_THROTTLED] = "throttled",
		[GAP_DAMAGED] = "damaged",     [GAP_KERNEL] = "kernel",
		[GAP_STALLED] = "stalled",     [GAP_USER] = "user",
		[GAP_SHORT] = "short",	       [GAP_RUNNABLE] = "runnable",
		[GAP_NO_STACK] = "no-stack",   [GAP_UNPAIRED] = "unpaired",
		[GAP_UNCOUNTED] = "uncounted", [GAP_OTHER] = "other",
	};
	return names[cause];
}

const char *call_graph_name(enum call_graph call_graph)
{
	static const char *const names[] = {
		[CALL_GRAPH_FRAME_POINTER] = "fp",
		[CALL_GRAPH_DWARF] = "dwarf",
		[CALL_GRAPH_JOINED] = "dwarf+fp",
		[CALL_GRAPH_OTHER] = "other",
	};
	return names[call_graph];
}

const char *object_kind_name(enum object_kind kind)
{
	static const char *const names[] = {
		[OBJECT_FILE] = "file",	  [OBJECT_KERNEL] = "kernel",
		[OBJECT_VDSO] = "vdso",	  [OBJECT_ANONYMOUS] = "generated",
		[OBJECT_OTHER] = "other",
	};
	return names[kind];
}

const char *journal_type_name(uint64_t type)
{
	static const char *const names[] = {
		[JOURNAL_MAP] = "map",		 [JOURNAL_COMM] = "comm",
		[JOURNAL_EXEC] = "exec",	 [JOURNAL_FORK] = "fork",
		[JOURNAL_EXIT] = "exit",	 [JOURNAL_LOST] = "lost",
		[JOURNAL_THROTTLE] = "throttle", [JOURNAL_UNTHROTTLE] = "unthrottle",
		[JOURNAL_NOTE] = "note",	 [JOURNAL_OFF] = "off",
	};
	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}

bool event_is_steady(const char *name, const char *unit)
{
	if (strcasestr(name, "stall") || strcasestr(name, "miss"))
		return false;
	return !strcmp(unit, "ns") || strcasestr(name, "cycles") ||
	       strcasestr(name, "instructions") || strcasestr(name, "branches");
}
