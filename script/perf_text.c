#include "script/perf_text.h"

#include "base/clock.h"
#include "base/escape.h"
#include "query/replay/path_rows.h"
#include "script/fragments.h"
#include "script/line.h"

/* The widths are perf's. */
enum {
	COMM_WIDTH = 16,
	TID_WIDTH = 5,
	CPU_DIGITS = 3,
	SECONDS_WIDTH = 5,
	COUNT_WIDTH = 10,
	ADDRESS_WIDTH = 16,
};

static const char NOWHERE[] = "               0 ";

struct perf_text {
	struct replay *replay;
	const struct layout *layout;
	struct output *output;
	bool stacks;
	struct fragments tasks; /* by block and origin */
	struct fragments events, symbols, objects; /* by their numbers */
	size_t event_width;
	bool frames_waits; /* see frame_wait() */
	struct map thread_by_id;
	u64_vector latest_ns; /* by thread: of its entries of the first event */
};

static void print_comm(struct output *text, const char *comm, bool aligned)
{
	comm = *comm ? comm : "[unknown]";
	/* Collapsers would take such a line for a comment, or for a frame. */
	bool misleads = *comm == '#' || *comm == ' ';
	if (aligned)
		output_repeat(text, ' ', subtract_or_zero(COMM_WIDTH, inert_width(comm)));
	if (misleads)
		output_printf(text, "\\x%02x", *comm);
	output_inert(text, comm + misleads);
}

static void print_task(struct perf_text *printer, const struct row_ref *ref)
{
	bool fresh;
	struct output *text = fragments_find(&printer->tasks, row_ref_origin_key(ref), &fresh);
	if (fresh) {
		const struct origin *origin = ref->origin;
		print_comm(text, origin->comm, !printer->stacks);
		/* Collapsers read no negative ids. */
		output_printf(text, " %*d ", TID_WIDTH, MAX(origin->tid, 0));
		if (origin->cpu != UNKNOWN_ID)
			output_printf(text, "[%0*d] ", CPU_DIGITS, origin->cpu);
	}
	output_fragment(printer->output, text);
}

static void print_heading(struct perf_text *printer, const struct row_ref *ref, uint32_t event,
			  uint64_t time_ns, uint64_t count)
{
	struct output *output = printer->output;
	print_task(printer, ref);
	output_padded(output, time_ns / NS_PER_S, SECONDS_WIDTH);
	output_char(output, '.');
	output_keep(output, put_time_decimals(output_room(output, DIGITS_ROOM),
					      printer->layout->request, time_ns));
	output_string(output, ": ");
	output_padded(output, count, COUNT_WIDTH);

	bool fresh;
	struct output *text = fragments_find(&printer->events, event, &fresh);
	if (fresh) {
		const char *name = layout_event(printer->layout, event)->name;
		output_repeat(text, ' ', 1 + printer->event_width - inert_width(name));
		output_inert(text, name);
		output_string(text, ": ");
	}
	output_fragment(output, text);
}

static void print_object(struct perf_text *printer, uint32_t object)
{
	bool fresh;
	struct output *text = fragments_find(&printer->objects, object, &fresh);
	if (fresh) {
		const char *path = replay_object(printer->replay, object)->path;
		output_string(text, " (");
		output_inert(text, strcmp(path, "[kernel]") ? path : "[kernel.kallsyms]");
		output_string(text, ")\n");
	}
	output_fragment(printer->output, text);
}

static void print_location(struct perf_text *printer, const struct location *location)
{
	struct output *output = printer->output;
	const struct function_record *function =
		replay_function(printer->replay, location->function);
	/* perf shows a return address as it is. Maps start on pages, so the lowest bit tells. */
	uint64_t offset = location->offset + ((location->ip ^ location->offset) & 1);
	bool in_file = location->object &&
		       replay_object(printer->replay, function->object)->kind != OBJECT_KERNEL;
	uint64_t address = printer->stacks && in_file ? offset : location->ip;
	char *at = output_room(output, ADDRESS_WIDTH + DIGITS_ROOM);
	output_keep(output, put_hex(put_padding(at, hex_length(address), ADDRESS_WIDTH), address));

	bool fresh;
	struct output *text = fragments_find(&printer->symbols, location->function, &fresh);
	if (fresh) {
		output_char(text, ' ');
		output_inert(text, replay_symbol(printer->replay, location->function));
	}
	output_fragment(output, text);
	if (function->size) {
		output_char(output, '+');
		output_hex(output, offset - function->start);
	}
	print_object(printer, function->object);
}

static void print_place(struct perf_text *printer, const struct line *line)
{
	struct output *output = printer->output;
	const struct row *row = line->ref.row;
	output_string(output, printer->stacks ? "\n\t" : " ");
	if (row->location)
		print_location(printer, line->ref.location);
	else
		output_printf(output, "%s[%s] ([unknown])\n", NOWHERE,
			      readout_kind_name(row->kind));
	if (!printer->stacks)
		return;
	line_for_each_caller(caller, line) {
		output_char(output, '\t');
		print_location(printer, line_call_site(line, caller));
	}
	if (row->truncated)
		output_printf(output, "\t%s[unknown] ([unknown])\n", NOWHERE);
	output_char(output, '\n');
}

/* That time or, as a thread's entries must be in order, the time of its last. */
static uint64_t next_time(struct perf_text *printer, const struct row_ref *ref, uint64_t time_ns)
{
	uint32_t thread = *map_insert(&printer->thread_by_id, (uint32_t)MAX(ref->origin->tid, 0), 0,
				      (uint32_t)printer->latest_ns.count);
	vector_resize(&printer->latest_ns, printer->thread_by_id.count);
	uint64_t *latest_ns = &printer->latest_ns.items[thread];
	return *latest_ns = MAX(*latest_ns, time_ns);
}

/* An entry of the first event that counts nothing. */
static void print_bound(struct perf_text *printer, const struct line *line, uint64_t time_ns,
			bool has_stack)
{
	print_heading(printer, &line->ref, printer->layout->events.items[0],
		      next_time(printer, &line->ref, time_ns), 0);
	if (has_stack)
		print_place(printer, line);
	else
		output_printf(printer->output, "\n\t%s[running] ([unknown])\n\n", NOWHERE);
}

/*
 * speedscope reads only the event of the file's first entry, ignores counts, and gives an entry the
 * time up to halfway to its neighbours. So that event gets an entry at each end of a wait. Without
 * samples, the time between waits needs entries too.
 */
static void frame_wait(struct perf_text *printer, const struct line *line)
{
	const struct layout *layout = printer->layout;
	bool is_alone = event_is_duration(layout->description, layout->events.items[0]);
	uint64_t end_ns = line->ref.row->time_ns;
	uint64_t start_ns = subtract_or_zero(end_ns, line->ref.counts[0]);
	if (is_alone)
		print_bound(printer, line, start_ns, false);
	print_bound(printer, line, start_ns, true);
	if (line->ref.first_event != layout->events.items[0])
		print_bound(printer, line, end_ns, true);
}

static void print_entry(struct perf_text *printer, const struct line *line, uint32_t event,
			uint64_t count)
{
	const struct layout *layout = printer->layout;
	const struct row_ref *ref = &line->ref;
	uint32_t first = layout->events.items[0];
	bool is_framed = printer->frames_waits && ref->role == ROW_OF_WAIT &&
			 !is_path_event(printer->replay, event);
	if (is_framed)
		frame_wait(printer, line);
	else if (printer->frames_waits && event == first)
		next_time(printer, ref, ref->row->time_ns);
	else if (printer->frames_waits && !printer->latest_ns.count)
		print_bound(printer, line, ref->row->time_ns, true);
	print_heading(printer, ref, event, ref->row->time_ns, count);
	print_place(printer, line);
	if (is_framed && event_is_duration(layout->description, first))
		print_bound(printer, line, ref->row->time_ns, false);
}

static void print_readout(struct perf_text *printer, const struct line *line)
{
	const struct layout *layout = printer->layout;
	vector_for_each(event, &layout->events) {
		uint64_t count = row_ref_measures(&line->ref, *event)
					 ? row_ref_count(&line->ref, *event)
					 : 0;
		if (count)
			print_entry(printer, line, *event, count);
	}
}

static void perf_text_deinit(struct perf_text *printer)
{
	fragments_deinit(&printer->tasks);
	fragments_deinit(&printer->events);
	fragments_deinit(&printer->symbols);
	fragments_deinit(&printer->objects);
	map_deinit(&printer->thread_by_id);
	vector_deinit(&printer->latest_ns);
}

struct error *print_perf_text(struct replay *replay, const struct layout *layout,
			      struct output *output, struct findings *findings)
{
	const struct description *description = layout->description;
	CLEANUP(perf_text_deinit)
	struct perf_text printer = { replay, layout, output, description->call_graph };
	fragments_init(&printer.tasks, ORIGIN_SLOTS, output);
	fragments_init(&printer.events, description->events.count, output);
	fragments_init(&printer.symbols, replay_function_count(replay), output);
	fragments_init(&printer.objects, replay_object_count(replay), output);
	vector_for_each(event, &description->events)
		printer.event_width = MAX(printer.event_width, inert_width(event->name));
	vector_for_each(event, &layout->events)
		printer.frames_waits |= printer.stacks && event_is_duration(description, *event) &&
					!is_path_event(replay, *event);

	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		replay, &(struct cursor_request){ layout->request->filter, ROWS_WITH_COUNTS,
						  .by_code = true, .takes_account = true,
						  .reads_ahead = true });
	for (struct line line = { 0 }; !output->os_error;) {
		TRY(readout_cursor_next(cursor, &line.ref));
		if (!line.ref.row) {
			findings_add_all(findings, &readout_cursor_account(cursor)->findings);
			break;
		}
		print_readout(&printer, &line);
	}
	return NULL;
}
