#include "query/perfdata/describe.h"

#include "base/escape.h"
#include "base/files.h"
#include "format/data_fields.h"
#include "format/schema.h"
#include "format/trace_fields.h"
#include "query/perfdata/groups.h"

#include <inttypes.h>

enum {
	ALL_FORMATS_BYTES_MAX = 4 << 20, /* a kernel has about half of that */
};

static const char NEVER_READ[] =
	"it takes no samples, and follows no event that has samples which read it; put it right "
	"after the event that samples in its group";

/* A killed perf leaves no names. */
static const char *name_from_attributes(struct arena *arena, const struct perf_event_attr *attr)
{
	static const char *const names[][PERF_COUNT_HW_MAX] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references",
					 "cache-misses", "branches", "branch-misses", "bus-cycles",
					 "stalled-cycles-frontend", "stalled-cycles-backend",
					 "ref-cycles" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults",
					 "context-switches", "cpu-migrations", "minor-faults",
					 "major-faults", "alignment-faults", "emulation-faults",
					 "dummy" },
	};
	const char *scope = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
	uint64_t config = attr->config;
	if (attr->type < ARRAY_SIZE(names) && config < ARRAY_SIZE(names[0]))
		return arena_printf(arena, "%s%s", names[attr->type][config], scope);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return arena_printf(arena, "tracepoint-%" PRIu64, config);
	if (attr->type == PERF_TYPE_RAW)
		return arena_printf(arena, "r%" PRIx64 "%s", config, scope);
	return arena_printf(arena, "type-%" PRIu32 "/config=0x%" PRIx64 "/%s", attr->type, config,
			    scope);
}

static void number_repeats(struct description *description)
{
	CLEANUP(string_table_deinit) struct string_table taken = { 0 };
	AUTO_VECTOR u32_vector repeats = { 0 };
	vector_resize(&repeats, description->events.count);
	vector_for_each(event, &description->events) {
		const char *name = event->name;
		size_t fresh = taken.strings.count;
		uint32_t *repeat = &repeats.items[string_table_add(&taken, name)];
		while (string_table_add(&taken, event->name) != fresh)
			event->name = arena_printf(&description->arena, "%s#%" PRIu32, name,
						   ++*repeat + 1);
	}
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static struct event describe_event(const struct perf_file_event *given, struct arena *arena)
{
	const struct perf_event_attr *attr = &given->attr;
	bool clock = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
		     is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
	bool user_only = attr->exclude_kernel && !perf_is_dummy(attr);
	return (struct event){
		.name = given->name ?: name_from_attributes(arena, attr),
		.unit = clock ? "ns" : given->unit ?: "",
		.scale = clock ? 1 : given->scale,
		.period = attr->sample_period,
		.flags = (clock ? EVENT_CLOCK : 0) | (user_only ? EVENT_USER_ONLY : 0) |
			 (attr->exclude_user ? EVENT_KERNEL_ONLY : 0) |
			 (attr->freq ? EVENT_FREQUENCY : 0),
	};
}

/* perf also takes data addresses for any DWARF stack, where only its arguments show a -d. */
static bool wants_data(const struct perf_file *file, const struct perf_event_attr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER) ||
	    attr->sample_type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
		return true;
	vector_for_each(word, &file->arguments)
		if (!strcmp(*word, "--data") ||
		    (**word == '-' && (*word)[1 + strspn(*word + 1, "abBginNPqRsTvWz")] == 'd'))
			return true;
	return false;
}

/*
 * Only the events that another's samples read make a group here. The members of perf's other
 * groups sample for themselves, and nothing says what they had counted at the leader's samples.
 */
static struct error *describe_events(const struct perf_file *file, struct description *description)
{
	const struct perf_file_event *given = file->events.items;
	for (uint32_t index = 0, leader = 0; index < file->events.count; index++) {
		struct event event = describe_event(&given[index], &description->arena);
		if (!given[index].has_samples &&
		    (given[index].read_by || perf_never_samples(&given[index].attr)))
			event.period = 0;
		if (event.period || given[index].read_by != leader + 1)
			leader = index;
		if (index - leader >= GROUP_EVENTS_MAX)
			return error_failure("a group has more than the limit of %d events; record "
					     "smaller groups",
					     GROUP_EVENTS_MAX);
		event.leader = leader;
		event.flags |= leader == index ? EVENT_SAMPLES : 0;
		if (leader == index && !event.period && !file->counts_only)
			event.unavailable = NEVER_READ;
		if (leader == index && wants_data(file, &given[index].attr))
			list_data_fields(description, &event, &given[index].attr);
		vector_push(&description->events, event);

		if (given[index].attr.sample_type & PERF_SAMPLE_STACK_USER) {
			description->call_graph = CALL_GRAPH_DWARF;
			description->stack_bytes = given[index].attr.sample_stack_user;
		} else if (given[index].attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
			description->call_graph =
				description->call_graph ?: CALL_GRAPH_FRAME_POINTER;
		}
	}
	number_repeats(description);
	return NULL;
}

static struct error *describe_tracepoints(const struct perf_file *file,
					  struct description *description)
{
	AUTO_VECTOR string_vector formats = { 0 };
	size_t bytes = 0;
	vector_for_each(event, &file->events) {
		const uint32_t *place = map_find(&file->format_by_id, event->attr.config, 0);
		bool has_fields = place && event->attr.type == PERF_TYPE_TRACEPOINT &&
				  event->attr.sample_type & PERF_SAMPLE_RAW &&
				  bytes < ALL_FORMATS_BYTES_MAX;
		vector_push(&formats, has_fields ? file->formats.items[*place] : NULL);
		bytes += has_fields ? strlen(file->formats.items[*place]) : 0;
	}
	return description_add_tracepoints(description, formats.items);
}

/* Nothing marks where the workload starts among perf's arguments, so all of them are kept. */
static const char *command_of(const struct perf_file *file, struct arena *arena)
{
	if (!file->arguments.count)
		return file->counts_only ? "perf stat record" : "perf record";
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	vector_for_each(word, &file->arguments)
		output_shell_word(&text, word == file->arguments.items ? file_name(*word) : *word);
	return arena_strdup(arena, output_text(&text));
}

struct error *describe_perf_file(const struct perf_file *file, struct description *description)
{
	description->producer =
		file->version ? arena_printf(&description->arena, "perf %s", file->version)
			      : "perf";
	description->command = command_of(file, &description->arena);
	description->host = file->host ?: "";
	description->kernel = file->kernel ?: "";
	description->architecture = file->architecture ?: "";
	description->cpu_model = file->cpu_model ?: "";
	description->cpu_count = file->cpu_count;
	description_add_field(description, &ppid_field);
	return describe_events(file, description) ?: describe_tracepoints(file, description);
}

void note_perf_damage(const struct perf_file *file, struct perf_ending ending,
		      struct findings *notes)
{
	if (ending.how == PERF_ENDS_DAMAGED)
		findings_add(notes, FINDING_DAMAGED,
			     "the file is damaged near byte %" PRIu64
			     ", and perf.data has no marks to go on from; copy or record it again",
			     ending.offset);
	if (file->bad_description)
		findings_add(notes, FINDING_DAMAGED,
			     "part of the file's description is missing or malformed, so events "
			     "and code may lack names; copy or record it again");
}
