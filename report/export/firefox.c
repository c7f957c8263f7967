/* Each thread's table is stored by columns, which wait in a spool until all rows are read. */
#include "base/clock.h"
#include "base/data_writer.h"
#include "base/escape.h"
#include "base/files.h"
#include "report/export/spool.h"
#include "report/export/timelines.h"

enum {
	/* The first in which threads share their stacks. The viewer upgrades it. */
	FORMAT_VERSION = 60,
	GECKO_VERSION = 32,
	RESOURCE_OF_LIBRARY = 1,
	/* A selection gets the samples that begin in it, so a long piece is several. */
	PARTS_MAX = 16,
	PART_PERIODS_MIN = 8,
};

enum thread_list {
	SAMPLE_TIMES,
	SAMPLE_STACKS,
	SAMPLE_WEIGHTS,
	SAMPLE_CPU_TIMES,
	MARKER_NAMES,
	MARKER_STARTS,
	MARKER_ENDS,
	MARKER_PHASES,
	MARKER_CATEGORIES,
	MARKER_DATA,
	THREAD_LISTS,
};

static const char *const thread_keys[THREAD_LISTS] = {
	"time",	     "stack",	"weight", "threadCPUDelta", "name",
	"startTime", "endTime", "phase",  "category",	    "data",
};

enum counter_list {
	POINT_TIMES,
	POINT_COUNTS,
	COUNTER_LISTS,
};

static const char *const counter_keys[COUNTER_LISTS] = { "time", "count" };

static const struct {
	const char *name, *colour;
} categories[FRAME_KINDS] = {
	[FRAME_OF_NO_CODE] = { "Other", "grey" },    [FRAME_OF_PROGRAM] = { "Program", "yellow" },
	[FRAME_OF_LIBRARY] = { "Library", "green" }, [FRAME_OF_KERNEL] = { "Kernel", "orange" },
	[FRAME_OF_WAIT] = { "Wait", "lightblue" },
};

struct thread_tables {
	uint32_t lists; /* the first in the spool */
	uint64_t samples, markers;
	uint64_t first_ns, last_ns; /* of all its rows */
	uint64_t busy_until_ns;
	uint32_t busy_in;
	uint64_t ran_ns; /* since its last sample */
};

struct counter_table {
	uint32_t lists;
	uint64_t points;
};

struct firefox {
	struct timeline *timeline;
	uint64_t period_ns;
	bool has_cpu_times;
	struct spool spool;
	VECTOR(struct thread_tables) threads;
	VECTOR(struct counter_table) counters;
	struct map schemas_met;
	uint32_t schemas; /* a list of the spool */
	u32_vector objects; /* those that are resources, in order */
	struct map resource_by_object;
};

static void firefox_deinit(struct firefox *firefox)
{
	spool_deinit(&firefox->spool);
	vector_deinit(&firefox->threads);
	vector_deinit(&firefox->counters);
	map_deinit(&firefox->schemas_met);
	vector_deinit(&firefox->objects);
	map_deinit(&firefox->resource_by_object);
}

static void output_ms(struct output *output, uint64_t ns)
{
	output_keep(output, put_scaled_ns(output_room(output, 2 * DIGITS_ROOM), ns, 6, NS_PER_MS));
}

static struct thread_tables *tables_of(struct firefox *firefox, uint32_t thread)
{
	while (firefox->threads.count <= thread)
		vector_push(&firefox->threads,
			    (struct thread_tables){ spool_add_lists(&firefox->spool, THREAD_LISTS),
						    .first_ns = UINT64_MAX });
	return &firefox->threads.items[thread];
}

static void note_span(struct thread_tables *tables, uint64_t from_ns, uint64_t to_ns)
{
	tables->first_ns = MIN(tables->first_ns, from_ns);
	tables->last_ns = MAX(tables->last_ns, to_ns);
}

/* The format has no entry for the empty stack. */
static void output_stack(struct output *output, uint32_t stack)
{
	if (stack)
		output_u64(output, stack - 1);
	else
		output_string(output, "null");
}

static void add_sample(struct firefox *firefox, struct thread_tables *tables, uint64_t time_ns,
		       uint32_t stack, uint64_t count)
{
	output_ms(spool_item(&firefox->spool, tables->lists + SAMPLE_TIMES), time_ns);
	output_stack(spool_item(&firefox->spool, tables->lists + SAMPLE_STACKS), stack);
	struct output *weight = spool_item(&firefox->spool, tables->lists + SAMPLE_WEIGHTS);
	if (firefox->timeline->is_timed && count)
		output_ms(weight, count);
	else
		output_plain_value(weight,
				   count_as_value(timeline_event(firefox->timeline)->kind, count));
	if (firefox->has_cpu_times)
		output_u64(spool_item(&firefox->spool, tables->lists + SAMPLE_CPU_TIMES),
			   tables->ran_ns);
	tables->ran_ns = 0;
	tables->samples++;
}

/* The viewer has its own meaning for some keys of a marker. */
static void write_detail_key(struct output *output, const char *name)
{
	output_json_string(output, !strcmp(name, "type")    ? "type_"
				   : !strcmp(name, "cause") ? "cause_"
							    : name);
}

static void write_schema_name(struct output *output, const struct timeline_mark *mark)
{
	output_string(output, "\"leadsamp-");
	output_u64(output, mark->layout);
	output_char(output, '"');
}

static void add_schema(struct firefox *firefox, const struct timeline_mark *mark)
{
	struct output *output = spool_item(&firefox->spool, firefox->schemas);
	struct data_writer json = { output, DATA_JSONL, 1 };
	open_object(&json, NULL);
	write_schema_name(write_key(&json, "name"), mark);
	write_text(&json, "description", mark->kind);
	write_text(&json, "chartLabel", "{marker.name}");
	output_string(write_key(&json, "display"), "[\"marker-chart\",\"marker-table\"]");
	open_list(&json, "fields");
	for (size_t i = 0; i < mark->detail_count; i++) {
		enum field_type type = mark->details[i].type;
		open_object(&json, NULL);
		write_detail_key(write_key(&json, "key"), mark->details[i].name);
		write_text(&json, "label", mark->details[i].name);
		write_text(&json, "format",
			   type == FIELD_TYPE_DURATION ? "nanoseconds"
			   : type == FIELD_TYPE_INTEGER || type == FIELD_TYPE_UNSIGNED ? "integer"
										       : "string");
		close_object(&json);
	}
	close_list(&json);
	close_object(&json);
}

static void output_marker_data(struct output *output, const struct timeline_mark *mark)
{
	output_string(output, "{\"type\":");
	write_schema_name(output, mark);
	for (size_t i = 0; i < mark->detail_count; i++) {
		if (!value_is_known(mark->details[i].value))
			continue;
		output_char(output, ',');
		write_detail_key(output, mark->details[i].name);
		output_char(output, ':');
		output_json_value(output, mark->details[i].value);
	}
	if (mark->stack) {
		output_string(output, ",\"cause\":{\"stack\":");
		output_stack(output, mark->stack);
		output_char(output, '}');
	}
	output_char(output, '}');
}

static void add_marker(void *context, uint32_t thread, const struct timeline_mark *mark)
{
	struct firefox *firefox = context;
	struct spool *spool = &firefox->spool;
	if (!map_find(&firefox->schemas_met, mark->layout, 0)) {
		map_set(&firefox->schemas_met, mark->layout, 0, true);
		add_schema(firefox, mark);
	}
	struct thread_tables *tables = tables_of(firefox, thread);
	note_span(tables, mark->from_ns, mark->to_ns);
	output_u64(spool_item(spool, tables->lists + MARKER_NAMES),
		   string_table_add(&firefox->timeline->stacks.names, mark->name));
	output_ms(spool_item(spool, tables->lists + MARKER_STARTS), mark->from_ns);
	output_ms(spool_item(spool, tables->lists + MARKER_ENDS), mark->to_ns);
	output_u64(spool_item(spool, tables->lists + MARKER_PHASES), !mark->is_instant);
	output_u64(spool_item(spool, tables->lists + MARKER_CATEGORIES),
		   strcmp(mark->kind, MARK_OF_WAIT) ? FRAME_OF_NO_CODE : FRAME_OF_WAIT);
	output_marker_data(spool_item(spool, tables->lists + MARKER_DATA), mark);
	tables->markers++;
}

/* The viewer draws a sample up to the next one, so samples of no weight mark off idle time. */
static void end_busy_time(struct firefox *firefox, struct thread_tables *tables)
{
	if (!tables->busy_in)
		return;
	add_sample(firefox, tables, tables->busy_until_ns, tables->busy_in, 0);
	add_sample(firefox, tables, tables->busy_until_ns, 0, 0);
}

static void add_piece(void *context, uint32_t thread, struct lane_piece piece, uint64_t count,
		      const struct timeline_mark *wait)
{
	struct firefox *firefox = context;
	if (wait)
		add_marker(firefox, thread, wait);
	struct thread_tables *tables = tables_of(firefox, thread);
	note_span(tables, piece.from_ns, piece.to_ns);
	if (!firefox->timeline->is_timed) {
		add_sample(firefox, tables, piece.to_ns, piece.stack, count);
		return;
	}
	if (tables->busy_in && piece.from_ns - tables->busy_until_ns > firefox->period_ns) {
		end_busy_time(firefox, tables);
		add_sample(firefox, tables, piece.from_ns, 0, 0);
	}
	tables->busy_until_ns = piece.to_ns;
	tables->busy_in = piece.stack;
	uint64_t parts =
		MIN(count / PART_PERIODS_MIN / firefox->period_ns + 1, (uint64_t)PARTS_MAX);
	for (uint64_t time_ns = piece.from_ns; parts; parts--) {
		uint64_t part = count / parts;
		add_sample(firefox, tables, time_ns, piece.stack, part);
		tables->ran_ns = wait ? 0 : part;
		time_ns += part;
		count -= part;
	}
}

static void add_point(void *context, uint32_t number, uint64_t time_ns, uint64_t count)
{
	struct firefox *firefox = context;
	const struct timeline *timeline = firefox->timeline;
	if (number == firefox->counters.count)
		vector_push(&firefox->counters, (struct counter_table){ spool_add_lists(
							&firefox->spool, COUNTER_LISTS) });
	struct counter_table *table = &firefox->counters.items[number];
	uint32_t event = timeline->counters.items[number].event;
	output_ms(spool_item(&firefox->spool, table->lists + POINT_TIMES), time_ns);
	output_plain_value(spool_item(&firefox->spool, table->lists + POINT_COUNTS),
			   count_as_value(timeline->profile.events.items[event].kind, count));
	table->points++;
}

/* It leaves the table open. */
static void open_table(struct firefox *firefox, struct data_writer *json, const char *key,
		       uint64_t length, uint32_t lists, const char *const *keys, size_t count)
{
	open_object(json, key);
	write_number(json, "length", length);
	for (uint32_t i = 0; i < count; i++)
		spool_print(&firefox->spool, lists + i, write_key(json, keys[i]));
}

static bool counts_bytes(const struct profile_event *event)
{
	return !strcasecmp(event->unit, "bytes") && event->scale == 1;
}

static void write_pid(struct data_writer *json, const struct timeline_process *process)
{
	write_text(json, "pid", format_number_value(NUMBER_VALUE(process->pid)).text);
}

static void write_thread(struct firefox *firefox, struct data_writer *json, uint32_t number)
{
	const struct timeline *timeline = firefox->timeline;
	const struct timeline_thread *thread = &timeline->threads.items[number];
	const struct timeline_process *process = &timeline->processes.items[thread->process];
	const struct thread_tables *tables = tables_of(firefox, number);
	open_object(json, NULL);
	write_text(json, "name", timeline_thread_name(timeline, number));
	write_text(json, "processName", timeline_thread_name(timeline, process->thread));
	write_text(json, "processType", "default");
	write_pid(json, process);
	write_number(json, "tid", thread->tid);
	write_flag(json, "isMainThread", process->thread == number);
	write_number(json, "processStartupTime", 0);
	write_value(json, "processShutdownTime", NULL_VALUE);
	output_ms(write_key(json, "registerTime"), MIN(tables->first_ns, tables->last_ns));
	output_ms(write_key(json, "unregisterTime"), tables->last_ns);
	output_string(write_key(json, "pausedRanges"), "[]");
	open_table(firefox, json, "samples", tables->samples, tables->lists, thread_keys,
		   SAMPLE_CPU_TIMES + firefox->has_cpu_times);
	write_text(json, "weightType",
		   timeline->is_timed			    ? "tracing-ms"
		   : counts_bytes(timeline_event(timeline)) ? "bytes"
							    : "samples");
	close_object(json);
	open_table(firefox, json, "markers", tables->markers, tables->lists + MARKER_NAMES,
		   thread_keys + MARKER_NAMES, THREAD_LISTS - MARKER_NAMES);
	close_object(json);
	close_object(json);
}

static void write_counter(struct firefox *firefox, struct data_writer *json, uint32_t number)
{
	const struct timeline *timeline = firefox->timeline;
	const struct timeline_counter *counter = &timeline->counters.items[number];
	const struct timeline_process *process = &timeline->processes.items[counter->process];
	const struct profile_event *event = &timeline->profile.events.items[counter->event];
	const struct counter_table *table = &firefox->counters.items[number];
	open_object(json, NULL);
	write_text(json, "name", event->name);
	/* The viewer draws a level for this category, and a rate for others. */
	write_text(json, "category",
		   event->kind == EVENT_KIND_SIGNED && counts_bytes(event) ? "Memory" : "Events");
	write_text(json, "description", event->name);
	write_pid(json, process);
	write_number(json, "mainThreadIndex", process->thread);
	open_table(firefox, json, "samples", table->points, table->lists, counter_keys,
		   COUNTER_LISTS);
	close_object(json);
	close_object(json);
}

/* `value` is evaluated for each `i` below `count`. */
#define write_column(json, key, count, value)                                                      \
	({                                                                                         \
		open_list(json, key);                                                              \
		for (size_t i = 0; i < (count); i++)                                               \
			write_value(json, NULL, value);                                            \
		close_list(json);                                                                  \
	})

static void write_same(struct data_writer *json, const char *const *keys, size_t count,
		       struct value value)
{
	for (; *keys; keys++)
		write_column(json, *keys, count, value);
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static struct value resource_of(struct firefox *firefox, uint32_t object)
{
	if (!object)
		return SIGNED_VALUE(-1);
	uint32_t resource = *map_insert(&firefox->resource_by_object, object, 0,
					(uint32_t)firefox->objects.count);
	if (resource == firefox->objects.count)
		vector_push(&firefox->objects, object);
	return NUMBER_VALUE(resource);
}

/* Each frame is a function of its own. */
static void write_frames(struct firefox *firefox, struct data_writer *json)
{
	const struct named_frame *frames = firefox->timeline->stacks.frames.items;
	size_t count = firefox->timeline->stacks.frames.count;
	open_object(json, "frameTable");
	write_number(json, "length", count);
	write_column(json, "func", count, NUMBER_VALUE(i));
	write_column(json, "category", count, NUMBER_VALUE(frames[i].kind));
	write_same(json, KEYS("address"), count, SIGNED_VALUE(-1));
	write_same(json, KEYS("inlineDepth", "subcategory", "innerWindowID"), count,
		   NUMBER_VALUE(0));
	write_same(json, KEYS("nativeSymbol", "line", "column"), count, NULL_VALUE);
	close_object(json);
	open_object(json, "funcTable");
	write_number(json, "length", count);
	write_column(json, "name", count, NUMBER_VALUE(frames[i].name));
	write_column(json, "resource", count, resource_of(firefox, frames[i].object));
	write_same(json, KEYS("isJS", "relevantForJS"), count, FLAG_VALUE(false));
	write_same(json, KEYS("source", "lineNumber", "columnNumber"), count, NULL_VALUE);
	close_object(json);
}

static const char *path_of(const struct firefox *firefox, size_t resource)
{
	return replay_object(firefox->timeline->replay, firefox->objects.items[resource])->path;
}

static void write_empty_table(struct data_writer *json, const char *key, const char *const *keys)
{
	open_object(json, key);
	write_number(json, "length", 0);
	write_same(json, keys, 0, NULL_VALUE);
	close_object(json);
}

static void write_shared(struct firefox *firefox, struct data_writer *json)
{
	struct stack_table *stacks = &firefox->timeline->stacks;
	const struct stack_node *nodes = stacks->nodes.items + 1;
	size_t count = stacks->nodes.count - 1;
	open_object(json, "shared");
	open_object(json, "stackTable");
	write_number(json, "length", count);
	write_column(json, "frame", count, NUMBER_VALUE(nodes[i].frame));
	write_column(json, "prefix", count, id_value((int64_t)nodes[i].caller - 1));
	close_object(json);
	write_frames(firefox, json);
	count = firefox->objects.count;
	open_object(json, "resourceTable");
	write_number(json, "length", count);
	write_column(json, "lib", count, NUMBER_VALUE(i));
	write_column(
		json, "name", count,
		NUMBER_VALUE(string_table_add(&stacks->names, file_name(path_of(firefox, i)))));
	write_same(json, KEYS("host"), count, NULL_VALUE);
	write_same(json, KEYS("type"), count, NUMBER_VALUE(RESOURCE_OF_LIBRARY));
	close_object(json);
	write_empty_table(json, "nativeSymbols",
			  KEYS("libIndex", "address", "name", "functionSize"));
	write_empty_table(json, "sources", KEYS("uuid", "filename"));
	write_column(json, "stringArray", stacks->names.strings.count,
		     TEXT_VALUE(stacks->names.strings.items[i].text));
	close_object(json);
	open_list(json, "libs");
	for (size_t i = 0; i < count; i++) {
		open_object(json, NULL);
		write_text(json, "name", file_name(path_of(firefox, i)));
		write_text(json, "debugName", file_name(path_of(firefox, i)));
		write_text(json, "path", path_of(firefox, i));
		write_text(json, "debugPath", path_of(firefox, i));
		write_text(json, "arch", replay_description(stacks->replay)->architecture);
		write_text(json, "breakpadId", "");
		write_value(json, "codeId", NULL_VALUE);
		close_object(json);
	}
	close_list(json);
}

static void write_note(struct data_writer *json, const char *label, const char *text)
{
	open_object(json, NULL);
	write_text(json, "label", label);
	write_text(json, "format", "string");
	write_text(json, "value", text);
	close_object(json);
}

static void write_meta(struct firefox *firefox, struct data_writer *json)
{
	const struct timeline *timeline = firefox->timeline;
	const struct description *description = replay_description(timeline->replay);
	open_object(json, "meta");
	write_number(json, "version", GECKO_VERSION);
	write_number(json, "preprocessedProfileVersion", FORMAT_VERSION);
	write_text(json, "product", profile_subject(&timeline->profile) ?: "");
	write_text(json, "importedFrom", description->producer);
	output_ms(write_key(json, "interval"), firefox->period_ns);
	output_ms(write_key(json, "startTime"), description->start_unix_ns);
	output_string(write_key(json, "sampleUnits"),
		      "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
	write_number(json, "processType", 0);
	write_number(json, "stackwalk", !!description->call_graph);
	write_number(json, "logicalCPUs", description->cpu_count);
	write_text(json, "CPUName", description->cpu_model);
	/* Or the viewer would ask a server for names. */
	write_flag(json, "symbolicated", true);
	write_flag(json, "symbolicationNotSupported", true);
	write_flag(json, "usesOnlyOneStackType", true);
	write_flag(json, "sourceCodeIsNotOnSearchfox", true);
	open_list(json, "categories");
	for (size_t i = 0; i < FRAME_KINDS; i++) {
		open_object(json, NULL);
		write_text(json, "name", categories[i].name);
		write_text(json, "color", categories[i].colour);
		output_string(write_key(json, "subcategories"), "[\"Other\"]");
		close_object(json);
	}
	close_list(json);
	spool_print(&firefox->spool, firefox->schemas, write_key(json, "markerSchema"));
	open_list(json, "extra");
	open_object(json, NULL);
	write_text(json, "label", "leadsamp");
	open_list(json, "entries");
	write_note(json, "weight", timeline_event(timeline)->name);
	vector_for_each(finding, &timeline->profile.findings.list)
		write_note(json, finding->code, finding->message);
	close_list(json);
	close_object(json);
	close_list(json);
	close_object(json);
}

struct error *print_timeline_firefox(struct timeline *timeline, struct output *output)
{
	CLEANUP(firefox_deinit) struct firefox firefox = { timeline, timeline_period_ns(timeline) };
	firefox.has_cpu_times =
		timeline->is_timed && timeline_event(timeline)->kind != EVENT_KIND_DURATION;
	firefox.schemas = spool_add_lists(&firefox.spool, 1);
	TRY(timeline_walk(timeline, &(struct timeline_sink){ add_piece, add_marker, add_point,
							     &firefox, &output->os_error }));
	vector_for_each(tables, &firefox.threads)
		end_busy_time(&firefox, tables);
	TRY(spool_check(&firefox.spool));
	struct data_writer json = data_writer_to(output, DATA_JSON);
	open_object(&json, NULL);
	write_meta(&firefox, &json);
	write_shared(&firefox, &json);
	open_list(&json, "threads");
	for (uint32_t i = 0; i < timeline->threads.count; i++)
		write_thread(&firefox, &json, i);
	close_list(&json);
	open_list(&json, "counters");
	for (uint32_t i = 0; i < timeline->counters.count; i++)
		write_counter(&firefox, &json, i);
	close_list(&json);
	close_object(&json);
	return spool_check(&firefox.spool);
}
