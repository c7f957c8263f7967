/* The syntax of one event: NAME[/TERMS/][:MODIFIERS]. */
#pragma once

#include "record/events/event_list.h"

#define SPACES " \t\r\n"
#define MODIFIERS "ukpsUKPS"

/* `group_modifiers`: those after the group's brace. */
struct error *parse_event(struct arena *arena, const char *text, const char *group_modifiers,
			  struct event_spec *event) MUST_USE;

/* Where the event that starts at `text` ends: at a comma or brace outside its terms. */
const char *end_of_event(const char *text);
/* The bare name in NAME:u, NAME/period=9/ or cpu/NAME/. NULL for a code, or another source's. */
const char *core_event_name(struct arena *arena, const char *text);
