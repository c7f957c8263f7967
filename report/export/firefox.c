/* Each thread's tables are printed by columns, so their rows wait in a spool until all are read. */
#include "base/clock.h"
#include "base/data_writer.h"
#include "base/escape.h"
#include "report/export/firefox_stacks.h"
#include "report/export/spool.h"
#include "report/export/timelines.h"

enum {
	/* The first in which threads share their stacks. The viewer upgrades it. */
	FORMAT_VERSION = 60,
	GECKO_VERSION = 32,
	/* A selection gets the samples that begin in it, so a long piece is several. */
	PARTS_MAX = 16,
	PART_PERIODS_MIN = 8,
};

enum thread_list {
	SAMPLES,
	MARKERS,
	MARKER_DATA, /* as JSON, each after a comma */
	THREAD_LISTS,
};

/* A row of any table. */
struct spooled_row {
	uint64_t time_ns;
	uint64_t amount; /* a sample's weight, a counter's count, or a marker's end */
	uint32_t subject; /* a sample's stack, or a marker's name */
	bool is_running, is_interval, is_wait;
};

enum column {
	COLUMN_TIME,
	COLUMN_AMOUNT_AS_TIME,
	COLUMN_COUNT,
	COLUMN_SIGNED_COUNT,
	COLUMN_STACK,
	COLUMN_CPU_TIME,
	COLUMN_NAME,
	COLUMN_PHASE,
	COLUMN_CATEGORY,
};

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
};

struct counter_table {
	uint32_t list;
	uint64_t points;
};

struct firefox {
	struct timeline *timeline;
	uint64_t period_ns;
	struct output data; /* of the marker at hand */
	struct spool spool;
	VECTOR(struct thread_tables) threads;
	VECTOR(struct counter_table) counters;
	struct map last_name_by_layout;
	uint32_t schemas; /* a list of the spool */
};

static void firefox_deinit(struct firefox *firefox)
{
	spool_deinit(&firefox->spool);
	output_deinit(&firefox->data);
	vector_deinit(&firefox->threads);
	vector_deinit(&firefox->counters);
	map_deinit(&firefox->last_name_by_layout);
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

static void add_row(struct firefox *firefox, uint32_t list, struct spooled_row row)
{
	spool_add(&firefox->spool, list, &row, sizeof(row));
}

static void add_sample(struct firefox *firefox, struct thread_tables *tables,
		       struct spooled_row row)
{
	add_row(firefox, tables->lists + SAMPLES, row);
	tables->samples++;
}

/* Moves what was written to `data` to the list. */
static void add_data(struct firefox *firefox, uint32_t list)
{
	spool_add(&firefox->spool, list, firefox->data.buffer.items, firefox->data.buffer.count);
	firefox->data.buffer.count = 0;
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
	struct data_writer json = { &firefox->data, DATA_JSONL, 1, true };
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
	add_data(firefox, firefox->schemas);
}

static void output_marker_data(struct output *output, const struct timeline_mark *mark)
{
	output_string(output, ",{\"type\":");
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
	struct string_table *names = &firefox->timeline->stacks.names;
	uint32_t *name = map_insert(&firefox->last_name_by_layout, mark->layout, 0, UINT32_MAX);
	if (*name == UINT32_MAX)
		add_schema(firefox, mark);
	if (*name == UINT32_MAX || strcmp(mark->name, string_table_get(names, *name)) != 0)
		*name = string_table_add(names, mark->name);
	struct thread_tables *tables = tables_of(firefox, thread);
	note_span(tables, mark->from_ns, mark->to_ns);
	add_row(firefox, tables->lists + MARKERS,
		(struct spooled_row){ mark->from_ns, mark->to_ns, *name,
				      .is_interval = !mark->is_instant,
				      .is_wait = !strcmp(mark->kind, MARK_OF_WAIT) });
	output_marker_data(&firefox->data, mark);
	add_data(firefox, tables->lists + MARKER_DATA);
	tables->markers++;
}

/* The viewer draws a sample up to the next one, so samples of no weight mark off idle time. */
static void end_busy_time(struct firefox *firefox, struct thread_tables *tables)
{
	if (!tables->busy_in)
		return;
	add_sample(firefox, tables,
		   (struct spooled_row){ tables->busy_until_ns, 0, tables->busy_in });
	add_sample(firefox, tables, (struct spooled_row){ tables->busy_until_ns });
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
		add_sample(firefox, tables,
			   (struct spooled_row){ piece.to_ns, count, piece.stack });
		return;
	}
	if (tables->busy_in && piece.from_ns - tables->busy_until_ns > firefox->period_ns) {
		end_busy_time(firefox, tables);
		add_sample(firefox, tables, (struct spooled_row){ piece.from_ns });
	}
	tables->busy_until_ns = piece.to_ns;
	tables->busy_in = piece.stack;
	uint64_t parts =
		MIN(count / PART_PERIODS_MIN / firefox->period_ns + 1, (uint64_t)PARTS_MAX);
	for (uint64_t time_ns = piece.from_ns; parts; parts--) {
		uint64_t part = count / parts;
		add_sample(firefox, tables,
			   (struct spooled_row){ time_ns, part, piece.stack, !wait });
		time_ns += part;
		count -= part;
	}
}

static void add_point(void *context, uint32_t number, uint64_t time_ns, uint64_t count)
{
	struct firefox *firefox = context;
	if (number == firefox->counters.count)
		vector_push(&firefox->counters,
			    (struct counter_table){ spool_add_lists(&firefox->spool, 1) });
	struct counter_table *table = &firefox->counters.items[number];
	add_row(firefox, table->list, (struct spooled_row){ time_ns, count });
	table->points++;
}

/* `ran_ns` is the CPU time of the row before. */
static inline void output_cell(struct output *output, const struct spooled_row *row,
			       enum column column, uint64_t ran_ns)
{
	switch (column) {
	case COLUMN_TIME:
		return output_ms(output, row->time_ns);
	case COLUMN_AMOUNT_AS_TIME:
		return output_ms(output, row->amount);
	case COLUMN_COUNT:
		return output_u64(output, row->amount);
	case COLUMN_SIGNED_COUNT:
		return output_plain_value(output, SIGNED_VALUE((int64_t)row->amount));
	case COLUMN_STACK:
		return output_stack(output, row->subject);
	case COLUMN_CPU_TIME:
		return output_u64(output, ran_ns);
	case COLUMN_NAME:
		return output_u64(output, row->subject);
	case COLUMN_PHASE:
		return output_u64(output, row->is_interval);
	case COLUMN_CATEGORY:
		return output_u64(output, row->is_wait ? FRAME_OF_WAIT : FRAME_OF_NO_CODE);
	}
}

static void write_spooled(struct firefox *firefox, struct data_writer *json, const char *key,
			  uint32_t list, enum column column)
{
	struct output *output = write_key(json, key);
	char before = '[';
	uint64_t ran_ns = 0;
	const byte_vector *part;
	for (size_t i = 0; (part = spool_part(&firefox->spool, list, i)); i++) {
		for (size_t at = 0; at < part->count; at += sizeof(struct spooled_row)) {
			const struct spooled_row *row = (const void *)(part->items + at);
			output_char(output, before);
			before = ',';
			output_cell(output, row, column, ran_ns);
			ran_ns = row->is_running ? row->amount : 0;
		}
	}
	output_string(output, before == '[' ? "[]" : "]");
}

static void write_data(struct firefox *firefox, struct data_writer *json, const char *key,
		       uint32_t list)
{
	struct output *output = write_key(json, key);
	output_char(output, '[');
	const byte_vector *part;
	/* The first item needs no comma. */
	for (size_t i = 0, comma = 1; (part = spool_part(&firefox->spool, list, i)); i++, comma = 0)
		if (part->count)
			output_bytes(output, part->items + comma, part->count - comma);
	output_char(output, ']');
}

static enum column column_of_counts(const struct profile_event *event)
{
	return event->kind == EVENT_KIND_SIGNED ? COLUMN_SIGNED_COUNT : COLUMN_COUNT;
}

static bool counts_bytes(const struct profile_event *event)
{
	return !strcmp(event->unit, BYTES_UNIT) && event->scale == 1;
}

static void write_pid(struct data_writer *json, const struct timeline_process *process)
{
	write_text(json, "pid", format_number_value(NUMBER_VALUE(process->pid)).text);
}

static void write_samples(struct firefox *firefox, struct data_writer *json,
			  const struct thread_tables *tables)
{
	const struct profile_event *event = timeline_event(firefox->timeline);
	bool is_timed = firefox->timeline->is_timed;
	uint32_t list = tables->lists + SAMPLES;
	open_object(json, "samples");
	write_number(json, "length", tables->samples);
	write_spooled(firefox, json, "time", list, COLUMN_TIME);
	write_spooled(firefox, json, "stack", list, COLUMN_STACK);
	write_spooled(firefox, json, "weight", list,
		      is_timed ? COLUMN_AMOUNT_AS_TIME : column_of_counts(event));
	if (is_timed && event->kind != EVENT_KIND_DURATION)
		write_spooled(firefox, json, "threadCPUDelta", list, COLUMN_CPU_TIME);
	write_text(json, "weightType",
		   is_timed		 ? "tracing-ms"
		   : counts_bytes(event) ? "bytes"
					 : "samples");
	close_object(json);
}

static void write_markers(struct firefox *firefox, struct data_writer *json,
			  const struct thread_tables *tables)
{
	uint32_t list = tables->lists + MARKERS;
	open_object(json, "markers");
	write_number(json, "length", tables->markers);
	write_spooled(firefox, json, "name", list, COLUMN_NAME);
	write_spooled(firefox, json, "startTime", list, COLUMN_TIME);
	write_spooled(firefox, json, "endTime", list, COLUMN_AMOUNT_AS_TIME);
	write_spooled(firefox, json, "phase", list, COLUMN_PHASE);
	write_spooled(firefox, json, "category", list, COLUMN_CATEGORY);
	write_data(firefox, json, "data", tables->lists + MARKER_DATA);
	close_object(json);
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
	write_samples(firefox, json, tables);
	write_markers(firefox, json, tables);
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
	open_object(json, "samples");
	write_number(json, "length", table->points);
	write_spooled(firefox, json, "time", table->list, COLUMN_TIME);
	write_spooled(firefox, json, "count", table->list, column_of_counts(event));
	close_object(json);
	close_object(json);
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
	write_data(firefox, json, "markerSchema", firefox->schemas);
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
	output_init(&firefox.data, OUTPUT_TO_MEMORY, NULL);
	firefox.schemas = spool_add_lists(&firefox.spool, 1);
	TRY(timeline_walk(timeline, &(struct timeline_sink){ add_piece, add_marker, add_point,
							     &firefox, &output->os_error }));
	vector_for_each(tables, &firefox.threads)
		end_busy_time(&firefox, tables);
	TRY(spool_check(&firefox.spool));
	struct data_writer json = data_writer_to(output, DATA_JSON);
	open_object(&json, NULL);
	write_meta(&firefox, &json);
	write_firefox_stacks(&timeline->stacks, &json);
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
