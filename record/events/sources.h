/*
 * The places where event names come from. A resolve function leaves `event->name` NULL if the name
 * is not one of its own; else it fills in the event, with its text in `arena`.
 */
#pragma once

#include "format/trace_layout.h"
#include "record/events/event_list.h"
#include "record/events/sysfs.h"
#include "record/events/vendor.h"

struct known_event {
	const char *name, *kind, *description;
};

/* All zeros is an empty one. */
struct catalog {
	VECTOR(struct known_event) events;
	struct arena arena;
};

void catalog_deinit(struct catalog *catalog);
void catalog_add(struct catalog *catalog, const char *name, const char *kind,
		 const char *description);
/* Every name that this machine knows, whether or not it opens. */
void catalog_fill(struct catalog *catalog, bool tracepoints);

/* In lower case and without white space: the one name of an event that is typed as numbers. */
char *plain_spelling(struct arena *arena, const char *typed);

/* perf's generic hardware, software and cache names, and rNNN. */
void resolve_generic(struct arena *arena, const char *name, struct event_spec *event);
void catalog_generic(struct catalog *catalog);
/* cpu-cycles for cycles; NULL if there is none. */
const char *other_generic_name(const char *name);

/* `terms` of TYPED/TERMS/; or, with `typed` NULL, one term that is some PMU's name for an event. */
struct error *resolve_pmu(struct arena *arena, const char *typed, const string_vector *terms,
			  struct event_spec *event) MUST_USE;
void catalog_pmus(struct catalog *catalog);
/* Whether the PMU of each kind of core, or only that of `only_type`, has a name for the code. */
bool cores_list_code(struct arena *arena, uint64_t code, uint32_t only_type);
/* Fills in the kind's codes, from its PMU's names for the generic events. */
void find_generic_codes(struct arena *arena, struct core_kind *kind);

/* The maker's names for this CPU. On a hybrid one, `only_type` chooses a PMU unless it is 0. */
void resolve_vendor(struct arena *arena, const char *name, uint32_t only_type,
		    struct event_spec *event);
void catalog_vendor(struct catalog *catalog);
/* A bare name means the event of the big cores. */
const char *vendor_spelling(struct arena *arena, const struct vendor_cpu *cpu,
			    const struct vendor_core *core, const char *name);
/* NULL if the table knows this CPU, or it has no counters. */
const char *explain_unknown_cpu(struct arena *arena);
/* Where libpfm4 disagrees, the maker is right on an event's code, and the kernel on its lack. */
void correct_native(struct arena *arena, struct event_spec *event);

/* libpfm4's names for this CPU: with its own codes, and with those corrected. */
void encode_native(struct arena *arena, const char *name, struct event_spec *event);
void resolve_native(struct arena *arena, const char *name, struct event_spec *event);
/* The same, but only with an encoding for this type of PMU. */
void resolve_native_on(struct arena *arena, const char *name, uint32_t type,
		       struct event_spec *event);
void catalog_native(struct catalog *catalog);
/* Whether this is EVENT:MASK. Some masks, such as SS, are spelled like our modifiers. */
bool is_native_mask(const char *name);

/* SUBSYSTEM:EVENT */
void resolve_tracepoint(struct arena *arena, const char *name, struct event_spec *event);
/* Adds the event as it is typed or, for a tracepoint with wildcards, each that it stands for. */
struct error *expand_tracepoints(struct arena *arena, const char *typed, string_vector *events)
	MUST_USE;
/* The text of the format file of SUBSYSTEM/EVENT, or "" if it cannot be read. */
const char *tracepoint_format(struct arena *arena, const char *path);
/* For a filter that the kernel refused, of which it tells no cause. */
struct error *explain_bad_filter(const struct event_spec *event) RETURNS_ERROR;
/* A file at its top; -1 with errno set. */
int open_in_tracefs(const char *name, int flags);
void catalog_tracepoints(struct catalog *catalog);

/* For the probe of an event. `text` is that of a --field. */
struct error *add_event_field(struct arena *arena, const char *text, struct event_spec *event)
	MUST_USE;
/* mem:ADDRESS[/LENGTH][:rwx], uprobe:FILE:FUNCTION and usdt:FILE:PROVIDER:NAME */
struct error *resolve_probe(struct arena *arena, const char *name, struct event_spec *event)
	MUST_USE;

/* The value of a period= term or of -c: a count or, for a clock, a duration. */
struct error *parse_period(const char *text, struct event_spec *event) MUST_USE;
struct error *parse_frequency(const char *text, struct event_spec *event) MUST_USE;
