#include "script/raw.h"

#include "base/arithmetic.h"
#include "base/map.h"
#include "query/replay/call_selection.h"
#include "query/replay/peak.h"
#include "query/replay/walk.h"

#include <stdio.h>

#define DETAILS(...) ((const struct detail[]){ __VA_ARGS__, { 0 } })

struct dump {
	struct printer *printer;
	uint32_t chunk; /* the sequence number of the current one */
	/* A chunk is missing, which may have held readouts of any stream. */
	bool values_unknown;
	struct map streams; /* stream and event -> where its values start */
	u64_vector values;
	struct account account;
};

static void dump_deinit(struct dump *dump)
{
	map_deinit(&dump->streams);
	vector_deinit(&dump->values);
	account_deinit(&dump->account);
}

static struct stored_record record_of(const struct dump *dump, const char *kind)
{
	return (struct stored_record){ .fields = {
					       [FIELD_KIND] = text_value(kind),
					       [FIELD_CHUNK] = NUMBER_VALUE(dump->chunk),
				       } };
}

static void print_record(struct dump *dump, struct stored_record record,
			 const struct detail *details)
{
	record.details = details;
	dump->printer->syntax->record(dump->printer, &record);
}

/* An error, to end the walk, once the output has failed. */
static struct error *check_output(const struct dump *dump)
{
	return dump->printer->output->os_error ? output_flush(dump->printer->output) : NULL;
}

static void print_event(struct dump *dump, const struct event *event)
{
	struct stored_record record = record_of(dump, "event");
	record.fields[FIELD_EVENT] = text_value(event->name);
	const char *leader = layout_event(dump->printer->layout, event->leader)->name;
	bool samples = event->flags & EVENT_SAMPLES;
	print_record(
		dump, record,
		DETAILS({ "leader", text_value(leader) }, { "samples", FLAG_VALUE(samples) },
			{ event->flags & EVENT_FREQUENCY ? "frequency" : "period",
			  samples && event->period ? NUMBER_VALUE(event->period) : NULL_VALUE },
			{ "user_only", FLAG_VALUE(!!(event->flags & EVENT_USER_ONLY)) },
			{ "unit", text_value(event->unit) },
			{ "scale", { VALUE_REAL, .real = event->scale } },
			{ "unavailable", text_value(event->unavailable) }));
}

static void print_description(struct dump *dump)
{
	const struct description *run = dump->printer->layout->description;
	struct stored_record record = record_of(dump, "run");
	record.fields[FIELD_TIME] = NUMBER_VALUE(run->start_ns);
	print_record(dump, record,
		     DETAILS({ "producer", text_value(run->producer) },
			     { "command", text_value(run->command) },
			     { "target", text_value(run->target) },
			     { "host", text_value(run->host) },
			     { "kernel", text_value(run->kernel) },
			     { "architecture", text_value(run->architecture) },
			     { "cpu_model", text_value(run->cpu_model) },
			     { "cpus", NUMBER_VALUE(run->cpu_count) },
			     { "call_graph", text_value(call_graph_name(run->call_graph)) },
			     { "unix_ns", NUMBER_VALUE(run->start_unix_ns) }));
	vector_for_each(event, &run->events)
		if (!is_peak_event(dump->printer->replay, (uint32_t)(event - run->events.items)))
			print_event(dump, event);
	vector_for_each(field, &run->fields)
		print_record(dump, record_of(dump, "field"),
			     DETAILS({ "name", text_value(field->name) },
				     { "type", text_value(field_type_name(field->type)) },
				     { "scope", text_value(field_scope_name(field->scope)) }));
}

static void print_summary(struct dump *dump, const struct summary *summary)
{
	const struct layout *layout = dump->printer->layout;
	struct stored_record record = record_of(dump, "ending");
	record.fields[FIELD_TIME] = NUMBER_VALUE(summary->end_ns);
	print_record(dump, record,
		     DETAILS({ "wall_ns", NUMBER_VALUE(summary->wall_ns) },
			     { "exit_status", id_value(summary->exit_status) }));
	record = record_of(dump, "total");
	for (uint32_t event = 0; event < summary->totals.count; event++) {
		const struct event_total *total = &summary->totals.items[event];
		bool known = (total->known || total->of_stretch) && !layout->unavailable[event];
		record.fields[FIELD_EVENT] = text_value(layout_event(layout, event)->name);
		print_record(dump, record,
			     DETAILS({ "count", known ? NUMBER_VALUE(total->count) : NULL_VALUE },
				     { "running_ns", NUMBER_VALUE(total->running_ns) },
				     { "expected_ns", total->expected_ns
							      ? NUMBER_VALUE(total->expected_ns)
							      : NULL_VALUE },
				     { "throttled_ns", NUMBER_VALUE(total->throttled_ns) }));
	}
}

static struct error *on_chunk(void *context, uint32_t sequence, const char *type, uint64_t offset,
			      uint64_t size)
{
	struct dump *dump = context;
	/* Chunk 0 is the description, whose loss costs no counts. */
	dump->values_unknown |= sequence > dump->chunk + 1;
	dump->chunk = sequence;
	print_record(dump, record_of(dump, "chunk"),
		     DETAILS({ "type", text_value(type) }, { "offset", NUMBER_VALUE(offset) },
			     { "size", NUMBER_VALUE(size) }));
	bool ends = !strcmp(type, "end");
	if (ends || !strcmp(type, "description"))
		print_description(dump);
	const struct recording_status *recording_status = replay_status(dump->printer->replay);
	if (ends && recording_status->ended)
		print_summary(dump, &recording_status->summary);
	return check_output(dump);
}

static struct error *on_damage(void *dump, uint64_t offset, uint64_t size)
{
	struct stored_record record = record_of(dump, "damage");
	record.fields[FIELD_CHUNK] = NULL_VALUE;
	print_record(dump, record,
		     DETAILS({ "offset", NUMBER_VALUE(offset) }, { "size", NUMBER_VALUE(size) }));
	return check_output(dump);
}

static struct error *on_object(void *dump, const struct object_record *object)
{
	char build_id[2 * BUILD_ID_BYTES_MAX + 1] = "";
	for (size_t i = 0; i < object->build_id_size; i++)
		snprintf(build_id + 2 * i, 3, "%02x", object->build_id[i]);
	print_record(dump, record_of(dump, "object"),
		     DETAILS({ "object_id", NUMBER_VALUE(object->id) },
			     { "type", text_value(object_kind_name(object->kind)) },
			     { "path", text_value(object->path) },
			     { "build_id", text_value(build_id) },
			     { "problem", text_value(object->problem) }));
	return check_output(dump);
}

static struct error *on_function(void *dump, const struct function_record *function)
{
	print_record(dump, record_of(dump, "function"),
		     DETAILS({ "object_id", NUMBER_VALUE(function->object) },
			     { "start", ADDRESS_VALUE(function->start) },
			     { "size", NUMBER_VALUE(function->size) },
			     { "unnamed", FLAG_VALUE(function->unnamed) },
			     { "name", text_value(function->name) }));
	return check_output(dump);
}

static void print_journal_entry(struct dump *dump, struct stored_record record,
				const struct journal_entry *entry)
{
	static const char *const losses[] = {
		[LOST_SAMPLES] = "samples",
		[LOST_EXITS] = "exits",
		[LOST_MAPS_AND_TASKS] = "maps-and-tasks",
		[LOST_SWITCHES] = "switches",
	};
	switch (entry->type) {
	case JOURNAL_MAP: {
		const char *path = replay_object(dump->printer->replay, entry->map.object)->path;
		print_record(dump, record,
			     DETAILS({ "start", ADDRESS_VALUE(entry->map.start) },
				     { "size", NUMBER_VALUE(entry->map.size) },
				     { "offset", NUMBER_VALUE(entry->map.offset) },
				     { "object_id", NUMBER_VALUE(entry->map.object) },
				     { "path", text_value(path) }));
		return;
	}
	case JOURNAL_FORK:
		print_record(dump, record,
			     DETAILS({ "parent_pid", id_value(entry->parent.pid) },
				     { "parent_tid", id_value(entry->parent.tid) }));
		return;
	case JOURNAL_LOST:
		print_record(dump, record,
			     DETAILS({ "what", text_value(losses[entry->lost.what]) },
				     { "count", entry->lost.count ? NUMBER_VALUE(entry->lost.count)
								  : NULL_VALUE },
				     { "since_ns", NUMBER_VALUE(entry->lost.since_ns) }));
		return;
	case JOURNAL_NOTE:
		print_record(dump, record,
			     DETAILS({ "code", text_value(entry->note.code) },
				     { "message", text_value(entry->note.message) }));
		return;
	case JOURNAL_OFF:
		print_record(dump, record,
			     DETAILS({ "since_ns", NUMBER_VALUE(entry->off_since_ns) }));
		return;
	case JOURNAL_COMM:
	case JOURNAL_EXEC:
		record.fields[FIELD_COMM] = text_value(entry->comm);
		break;
	case JOURNAL_THROTTLE:
	case JOURNAL_UNTHROTTLE:
		record.fields[FIELD_EVENT] =
			text_value(layout_event(dump->printer->layout, entry->event)->name);
		break;
	case JOURNAL_EXIT:
		break;
	}
	print_record(dump, record, &(const struct detail){ 0 });
}

/* Rows are shown as they are stored, so none is cut or placed. */
static bool is_selected(const struct dump *dump, const struct block *block, size_t index)
{
	const struct layout *layout = dump->printer->layout;
	const struct filter *filter = layout->request->filter;
	const struct row *row = &block->rows.items[index];
	return filter_accepts_origin(filter, &block->origins.items[row->origin]) &&
	       filter_accepts_row(filter, block, index) &&
	       (!filter->selection || call_selection_accepts(filter, block, index)) &&
	       filter_accepts_time(filter,
				   subtract_or_zero(row->time_ns, layout->description->start_ns));
}

static struct error *on_journal(void *dump, const struct journal_entry *entry)
{
	struct stored_record record = record_of(dump, journal_type_name(entry->type));
	record.fields[FIELD_TIME] = NUMBER_VALUE(entry->time_ns);
	record.fields[FIELD_CPU] = id_value(entry->cpu);
	record.fields[FIELD_PID] = id_value(entry->pid);
	record.fields[FIELD_TID] = id_value(entry->tid);
	print_journal_entry(dump, record, entry);
	return check_output(dump);
}

static const uint64_t *advance_stream(struct dump *dump, const struct row_ref *ref)
{
	const struct block *block = ref->block;
	uint32_t start = *map_insert(&dump->streams, ref->origin->stream, block->event,
				     (uint32_t)dump->values.count);
	if (start == dump->values.count)
		vector_resize(&dump->values, (size_t)start + block->width);
	uint64_t *values = dump->values.items + start;
	for (uint32_t i = 0; i < block->width; i++)
		values[i] += ref->counts[i];
	return values;
}

static struct error *on_block(void *context, const struct block *block)
{
	struct dump *dump = context;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct line line = { row_ref_in_block(block, i, dump->chunk, ROW_OF_LEADER),
				     .chunk = dump->chunk };
		if (!dump->values_unknown)
			line.counts = advance_stream(dump, &line.ref);
		if (is_selected(dump, block, i))
			printer_line(dump->printer, &line);
		TRY(check_output(dump));
	}
	return NULL;
}

struct error *print_raw(struct printer *printer, struct findings *findings)
{
	CLEANUP(dump_deinit) struct dump dump = { printer };
	account_init(&dump.account, printer->layout->description);
	const struct walker walker = { &dump,	    on_chunk,	on_damage, on_object,
				       on_function, on_journal, on_block,  &dump.account };
	AUTO_DESTROY(error) *error = replay_walk(printer->replay, &walker);
	findings_add_all(findings, &dump.account.findings);
	return printer->output->os_error ? NULL : TAKE(error);
}
