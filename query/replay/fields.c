#include "query/replay/fields.h"

#include "base/spelling.h"
#include "format/schema.h"
#include "query/replay/internal.h"
#include "query/replay/pattern.h"

#include <inttypes.h>

struct subject subject_of_row(const struct replay *replay, const struct block *block,
			      const struct row *row, const uint64_t *counts)
{
	return (struct subject){
		/* A field only fills its cache of demangled names. */
		.replay = (struct replay *)replay,
		.origin = &block->origins.items[row->origin],
		.elapsed_ns = subtract_or_zero(row->time_ns, replay->description.start_ns),
		.block = block,
		.row = row,
		.counts = counts,
	};
}

static const struct location *location_of(const struct subject *subject)
{
	return &subject->block->locations.items[subject->row->location];
}

static uint32_t function_of(const struct subject *subject)
{
	return subject->site ? subject->site->function : location_of(subject)->function;
}

static struct value symbol_of(const struct subject *subject)
{
	const char *inlined = subject->site ? subject->site->inlined : NULL;
	return TEXT_VALUE(inlined ?: replay_symbol(subject->replay, function_of(subject)));
}

static struct value object_of(const struct subject *subject)
{
	uint32_t function = function_of(subject);
	uint32_t object = replay_function(subject->replay, function)->object;
	return function ? TEXT_VALUE(replay_object(subject->replay, object)->path) : NULL_VALUE;
}

static struct value srcline_of(const struct subject *subject)
{
	return TEXT_VALUE(subject->site->srcline);
}

static struct value address_of(const struct subject *subject)
{
	const struct code_site *site = subject->site;
	uint64_t start = replay_function(subject->replay, site->function)->start;
	return TEXT_VALUE(arena_printf(subject->scratch, "%s+0x%" PRIx64,
				       replay_symbol(subject->replay, site->function),
				       site->offset - start));
}

static struct value comm_of(const struct subject *subject)
{
	return text_value(subject->origin->comm);
}

/* The kernel keeps only the start of a long name, and people type all of it. */
static bool comm_is_named_by(const struct subject *subject, const char *typed)
{
	return subject->origin->tid != UNKNOWN_ID &&
	       !strncmp(typed, subject->origin->comm, COMM_BYTES - 1);
}

static struct value pid_of(const struct subject *subject)
{
	return id_value(subject->origin->pid);
}

static struct value tid_of(const struct subject *subject)
{
	return id_value(subject->origin->tid);
}

static struct value cpu_of(const struct subject *subject)
{
	return id_value(subject->origin->cpu);
}

static struct value file_of(const struct subject *subject)
{
	return TEXT_VALUE(replay_path(subject->replay));
}

static struct value time_of(const struct subject *subject)
{
	return DURATION_VALUE(MIN(subject->elapsed_ns, INT64_MAX));
}

static struct value region_of(const struct subject *subject)
{
	return TEXT_VALUE(replay_region(subject->replay, subject->origin->region));
}

/* What runs in a region runs in those around it too. */
static bool region_is_named_by(const struct subject *subject, const char *typed)
{
	const struct names *names = &subject->replay->names;
	for (uint32_t region = subject->origin->region; region && region < names->regions.count;
	     region = names->regions.items[region].parent)
		if (names_frame(typed, names->regions.items[region].name, NULL))
			return true;
	return false;
}

static struct value kind_of(const struct subject *subject)
{
	bool is_member = subject->row->kind == READOUT_SAMPLE &&
			 !event_leads(&subject->replay->description, subject->block->event);
	return TEXT_VALUE(is_member ? "member" : readout_kind_name(subject->row->kind));
}

static struct value cause_of(const struct subject *subject)
{
	return text_value(gap_cause_name(subject->row->cause));
}

static const struct event *block_event(const struct subject *subject)
{
	return &subject->replay->description.events.items[subject->block->event];
}

static struct value event_of(const struct subject *subject)
{
	return TEXT_VALUE(block_event(subject)->name);
}

static struct value stream_of(const struct subject *subject)
{
	return subject->origin->stream ? NUMBER_VALUE(subject->origin->stream) : NULL_VALUE;
}

static struct value process_of(const struct subject *subject)
{
	const struct known_process *process =
		process_index_find(&subject->replay->processes, subject->origin->process);
	return process ? NUMBER_VALUE(process->first) : NULL_VALUE;
}

static struct value duration_of(const struct subject *subject)
{
	bool has_length = subject->block->holds_calls
				  ? subject->row->kind != READOUT_GAP
				  : event_kind(block_event(subject)) == EVENT_KIND_DURATION;
	return has_length ? DURATION_VALUE(subject->counts[subject->block->width - 1]) : NULL_VALUE;
}

static struct value ip_of(const struct subject *subject)
{
	return subject->row->location ? ADDRESS_VALUE(location_of(subject)->ip) : NULL_VALUE;
}

static struct value truncated_of(const struct subject *subject)
{
	return FLAG_VALUE(subject->row->truncated);
}

#define SPEC(name, type, scope)                                                                    \
	{                                                                                          \
		name, FIELD_TYPE_##type, SCOPE_##scope                                             \
	}
#define IN_ORIGIN(member)                                                                          \
	.origin_offset = offsetof(struct origin, member),                                          \
	.origin_size = sizeof(((struct origin *)0)->member)

const struct built_in_field built_in_fields[FIELDS_BUILT_IN] = {
	[FIELD_SYMBOL] = { SPEC("symbol", TEXT, FRAME), "sym", symbol_of },
	[FIELD_OBJECT] = { SPEC("object", TEXT, FRAME), "dso", object_of },
	[FIELD_COMM] = { SPEC("comm", TEXT, THREAD), NULL, comm_of, comm_is_named_by,
			 IN_ORIGIN(comm) },
	[FIELD_PID] = { SPEC("pid", ID, PROCESS), NULL, pid_of, IN_ORIGIN(pid) },
	[FIELD_TID] = { SPEC("tid", ID, THREAD), NULL, tid_of, IN_ORIGIN(tid) },
	[FIELD_CPU] = { SPEC("cpu", ID, ROW), NULL, cpu_of, IN_ORIGIN(cpu) },
	[FIELD_FILE] = { SPEC("file", TEXT, PROCESS), NULL, file_of, .is_on_request = true },
	[FIELD_SRCLINE] = { SPEC("srcline", TEXT, FRAME), NULL, srcline_of, .needs_site = true },
	[FIELD_ADDRESS] = { SPEC("address", TEXT, FRAME), "symoff", address_of,
			    .needs_site = true },
	[FIELD_TIME] = { SPEC("time_ns", DURATION, ROW), "time", time_of },
	[FIELD_REGION] = { SPEC("region", TEXT, ROW), NULL, region_of, region_is_named_by,
			   IN_ORIGIN(region) },
	[FIELD_KIND] = { SPEC("kind", TEXT, ROW), NULL, kind_of },
	[FIELD_CAUSE] = { SPEC("cause", TEXT, ROW), NULL, cause_of },
	[FIELD_EVENT] = { SPEC("event", TEXT, ROW), NULL, event_of },
	[FIELD_STREAM] = { SPEC("stream", UNSIGNED, ROW), NULL, stream_of, IN_ORIGIN(stream),
			   .is_on_request = true },
	[FIELD_PROCESS] = { SPEC("process", UNSIGNED, PROCESS), NULL, process_of,
			    IN_ORIGIN(process), .is_on_request = true },
	[FIELD_DURATION] = { SPEC("duration_ns", DURATION, ROW), "duration", duration_of,
			     .is_on_request = true },
	[FIELD_IP] = { SPEC("ip", ADDRESS, ROW), NULL, ip_of },
	[FIELD_TRUNCATED] = { SPEC("truncated", FLAG, ROW), NULL, truncated_of },
	[FIELD_CHUNK] = { SPEC("chunk", UNSIGNED, ROW) },
	[FIELD_COUNTS] = { SPEC("counts", OTHER, ROW), "period" },
	[FIELD_WEIGHT] = { SPEC("weight", UNSIGNED, ROW) },
	[FIELD_METRICS] = { SPEC("metrics", OTHER, ROW) },
	[FIELD_STACK] = { SPEC("stack", OTHER, ROW) },
};

const char *const field_meanings[FIELDS_BUILT_IN] = {
	[FIELD_SYMBOL] = "the function",
	[FIELD_OBJECT] = "the program or library that holds the code",
	[FIELD_COMM] = "the thread's name at that time",
	[FIELD_PID] = "the process's id",
	[FIELD_TID] = "the thread's id",
	[FIELD_CPU] = "the CPU that it ran on",
	[FIELD_FILE] = "the recording",
	[FIELD_SRCLINE] = "PATH:LINE; in inlined code, that of the innermost function",
	[FIELD_ADDRESS] = "the instruction, as an offset in its function",
	[FIELD_TIME] = "nanoseconds of CLOCK_MONOTONIC; in text, seconds from the start",
	[FIELD_REGION] = "the innermost region",
	[FIELD_KIND] = "sample, gap, tail, or member for a member's own sample",
	[FIELD_CAUSE] = "why it is a gap, or why a call is inexact",
	[FIELD_EVENT] = "the event that sampled",
	[FIELD_STREAM] = "the number of its series of readouts, which is one task's on one CPU",
	[FIELD_PROCESS] = "a number for each process, from one exec to the next",
	[FIELD_DURATION] = "how long a call took",
	[FIELD_IP] = "the sampled address",
	[FIELD_TRUNCATED] = "whether the outer end of the stack is missing",
	[FIELD_CHUNK] = "the number of the file's chunk, with --raw",
	[FIELD_COUNTS] = "every event of the row's group; an event's name selects one",
	[FIELD_WEIGHT] = "what the sampling event counted since its previous sample",
	[FIELD_METRICS] = "every metric; a metric's name selects one",
	[FIELD_STACK] = "the functions, innermost first",
};

bool field_is_of_origin(const struct description *description, enum field field)
{
	return field_spec(description, field)->scope == SCOPE_PROCESS ||
	       (field < FIELDS_BUILT_IN && built_in_fields[field].origin_size);
}

struct value field_value(const struct subject *subject, enum field field)
{
	struct value value;
	const struct field_spec *spec = field_spec(&subject->replay->description, field);
	if (field < FIELDS_BUILT_IN)
		value = built_in_fields[field].value_of(subject);
	else if (spec->scope == SCOPE_PROCESS)
		value = process_index_value(&subject->replay->processes, subject->origin->process,
					    field - FIELDS_BUILT_IN, spec->type);
	else
		value = block_value(subject->block, subject->row, field - FIELDS_BUILT_IN,
				    spec->type);
	return value_is_known(value) ? value : NULL_VALUE;
}

enum field field_named(const struct description *description, const char *typed)
{
	for (enum field field = 0; field < FIELDS_BUILT_IN; field++)
		if (same_spelling(typed, built_in_fields[field].spec.name) ||
		    same_spelling(typed,
				  built_in_fields[field].alias ?: built_in_fields[field].spec.name))
			return field;
	if (!description)
		return NO_FIELD;
	/* Two may differ only in letter case. */
	uint32_t exact = description_find_field(description, typed);
	if (exact != NOT_DECLARED)
		return FIELDS_BUILT_IN + exact;
	for (enum field field = FIELDS_BUILT_IN; field < field_count(description); field++)
		if (same_spelling(typed, field_spec(description, field)->name))
			return field;
	return NO_FIELD;
}

static const char *stored_obstacle(const struct description *description, uint32_t field,
				   const char *calls)
{
	if (description->fields.items[field].type == FIELD_TYPE_OTHER)
		return "its type is newer than this version";
	if (description->fields.items[field].scope == SCOPE_PROCESS)
		return NULL;
	bool of_calls = false;
	vector_for_each(kind, &description->call_kinds) {
		bool holds = field_list_holds(kind->fields, field);
		if (holds && calls && !strcmp(kind->name, calls))
			return NULL;
		of_calls |= holds;
	}
	if (calls)
		return "these calls do not have it";
	vector_for_each(event, &description->events)
		if (field_list_holds(event->fields, field))
			return NULL;
	return of_calls ? "only calls have it, as with --regions or --syscalls" : "no event has it";
}

const char *field_obstacle(const struct description *description, enum field field,
			   const char *calls)
{
	if (field >= FIELDS_BUILT_IN)
		return stored_obstacle(description, field - FIELDS_BUILT_IN, calls);
	bool is_of_stack = field == FIELD_STACK || field == FIELD_TRUNCATED;
	bool is_placed = is_of_stack || field_is_code(field) || field == FIELD_IP;
	if (calls && ((is_placed && strcmp(calls, SYSCALL_CALLS) != 0) ||
		      built_in_fields[field].needs_site || field == FIELD_KIND ||
		      field == FIELD_EVENT || field == FIELD_STREAM))
		return "these calls do not have it";
	if ((calls ? is_placed : is_of_stack) && !description->call_graph)
		return "the recording has no call graphs; record with -g";
	if (field == FIELD_REGION && !description_has_regions(description))
		return "the recording has no regions; record with --regions";
	if (field == FIELD_PROCESS &&
	    description_find_field(description, ppid_field.name) == NOT_DECLARED)
		return "the recording has no table of processes; record it again";
	if (field == FIELD_DURATION && !calls && !description_has_waits(description))
		return description->call_kinds.count
			       ? "only calls have it, as with --regions or --syscalls"
			       : "the recording has no waits; record with --off-cpu";
	return NULL;
}

struct error *append_field_names(struct error *error, const struct description *description,
				 const char *calls)
{
	const char *before = "; choose from ";
	for (enum field field = 0; field < field_count(description); field++)
		if (field_has_value(field) && !field_obstacle(description, field, calls)) {
			error = error_append(error, "%s%s", before,
					     field_spec(description, field)->name);
			before = ", ";
		}
	return error;
}

const char *advice_for_absent_field(const char *typed)
{
	if (same_spelling(typed, waker_field.name))
		return ", as the recording has no waits; record with --off-cpu";
	return same_spelling(typed, cmdline_field.name) || same_spelling(typed, ppid_field.name)
		       ? ", as the program that made the recording did not keep it"
		       : "";
}

struct error *field_find(const struct description *description, const char *typed,
			 const char *calls, enum field *field)
{
	*field = field_named(description, typed);
	const char *obstacle =
		*field == NO_FIELD ? NULL : field_obstacle(description, *field, calls);
	struct error *error = NULL;
	if (*field == NO_FIELD || !field_has_value(*field))
		error = error_usage("there is no field '%s'%s", typed,
				    advice_for_absent_field(typed));
	else if (obstacle)
		error = error_usage("%s: %s", typed, obstacle);
	return error ? append_field_names(error, description, calls) : NULL;
}

const char *usual_field_names(struct arena *arena, const char *between)
{
	const char *names = arena_printf(arena, "%s%s%s%s%s", cmdline_field.name, between,
					 ppid_field.name, between, waker_field.name);
	for (enum field field = FIELDS_BUILT_IN; field-- > 0;)
		if (field_has_value(field))
			names = arena_printf(arena, "%s%s%s", built_in_fields[field].spec.name,
					     between, names);
	return names;
}
