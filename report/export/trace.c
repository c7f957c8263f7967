/*
 * Perfetto reads no samples from this format, so each frame is a pair of events that begin and end
 * it. Calls need not nest with those, and are asynchronous events.
 */
#include "base/clock.h"
#include "base/data_writer.h"
#include "base/escape.h"
#include "base/files.h"
#include "report/export/timelines.h"

enum {
	HEAD_BYTES = 128,
	PHASE_AT = sizeof(",\n{\"ph\":\"") - 1,
};

/* The start of an event, up to its time. */
struct head {
	char text[HEAD_BYTES + DIGITS_ROOM];
	size_t length;
};

struct open_stack {
	uint32_t stack;
	uint64_t until_ns;
};

/* Where the keys of a frame are in `texts`: its name, and then its object. */
struct frame_text {
	size_t start, name_length, length;
};

struct trace {
	const struct timeline *timeline;
	struct output *output;
	VECTOR(struct open_stack) open; /* by thread */
	VECTOR(struct frame_text) frames;
	struct output texts;
	u32_vector entered;
};

static void trace_deinit(struct trace *trace)
{
	vector_deinit(&trace->open);
	vector_deinit(&trace->frames);
	output_deinit(&trace->texts);
	vector_deinit(&trace->entered);
}

static void make_head(const struct trace *trace, uint32_t number, char phase, uint64_t time_ns,
		      struct head *head)
{
	const struct timeline_thread *thread = &trace->timeline->threads.items[number];
	char *at = stpcpy(head->text, ",\n{\"ph\":\"?\",\"pid\":");
	head->text[PHASE_AT] = phase;
	at = put_decimal(at, trace->timeline->processes.items[thread->process].pid);
	at = put_decimal(stpcpy(at, ",\"tid\":"), thread->tid);
	at = put_scaled_ns(stpcpy(at, ",\"ts\":"), time_ns, 3, NS_PER_US);
	/*
	 * Where one frame ends as another of its name begins, speedscope swaps the two. So a frame
	 * begins a tenth of a nanosecond late, which Perfetto rounds away.
	 */
	if (phase == 'B')
		*at++ = '1';
	head->length = (size_t)(at - head->text);
}

static void begin_event(const struct trace *trace, uint32_t thread, char phase, uint64_t time_ns,
			const char *name)
{
	struct head head;
	make_head(trace, thread, phase, time_ns, &head);
	output_bytes(trace->output, head.text, head.length);
	output_string(trace->output, ",\"name\":");
	output_json_string(trace->output, name);
}

static void render_new_frames(struct trace *trace)
{
	const struct stack_table *stacks = &trace->timeline->stacks;
	struct output *texts = &trace->texts;
	while (trace->frames.count < stacks->frames.count) {
		const struct named_frame *frame = &stacks->frames.items[trace->frames.count];
		struct frame_text text = { texts->buffer.count };
		output_string(texts, ",\"name\":");
		output_json_string(texts, string_table_get(&stacks->names, frame->name));
		text.name_length = texts->buffer.count - text.start;
		if (frame->object) {
			output_string(texts, ",\"cat\":");
			output_json_string(
				texts,
				file_name(replay_object(stacks->replay, frame->object)->path));
		}
		text.length = texts->buffer.count - text.start;
		vector_push(&trace->frames, text);
	}
}

/* All but the closing brace. It returns the caller. */
static inline uint32_t print_frame(struct trace *trace, const struct head *head, uint32_t stack)
{
	const struct stack_node *node = &trace->timeline->stacks.nodes.items[stack];
	const struct frame_text *text = &trace->frames.items[node->frame];
	size_t length = head->text[PHASE_AT] == 'B' ? text->length : text->name_length;
	char *at = output_room(trace->output, HEAD_BYTES + length);
	memcpy(at, head->text, HEAD_BYTES);
	output_keep(trace->output,
		    mempcpy(at + head->length, trace->texts.buffer.items + text->start, length));
	return node->caller;
}

/* Ends the open frames that `stack` lacks, and notes those that it adds. */
static void leave_frames(struct trace *trace, uint32_t thread, uint32_t stack)
{
	const struct stack_node *nodes = trace->timeline->stacks.nodes.items;
	struct open_stack *open = &trace->open.items[thread];
	struct head head;
	head.length = 0;
	trace->entered.count = 0;
	/* A caller has a lower number than its callees. */
	while (open->stack != stack) {
		if (stack > open->stack) {
			vector_push(&trace->entered, stack);
			stack = nodes[stack].caller;
			continue;
		}
		if (!head.length)
			make_head(trace, thread, 'E', open->until_ns, &head);
		open->stack = print_frame(trace, &head, open->stack);
		output_char(trace->output, '}');
	}
}

static void print_details(struct output *output, const struct mark_detail *details, size_t count)
{
	struct data_writer json = { output, DATA_JSONL, 1, true };
	open_group(&json, "args", GROUP_OPTIONAL);
	for (size_t i = 0; i < count; i++)
		if (value_is_known(details[i].value))
			write_value(&json, details[i].name, details[i].value);
	close_group(&json);
}

static void print_piece(void *context, uint32_t thread, struct lane_piece piece, uint64_t count,
			const struct timeline_mark *wait)
{
	struct trace *trace = context;
	const struct timeline *timeline = trace->timeline;
	render_new_frames(trace);
	vector_resize(&trace->open, timeline->threads.count);
	struct open_stack *open = &trace->open.items[thread];
	bool has_details = wait || !timeline->is_timed;
	/* A frame with details stands for this piece alone. */
	uint32_t shared =
		has_details ? timeline->stacks.nodes.items[piece.stack].caller : piece.stack;
	if (open->until_ns < piece.from_ns)
		leave_frames(trace, thread, 0);
	leave_frames(trace, thread, shared);
	*open = (struct open_stack){ shared, piece.to_ns };
	struct head head;
	if (trace->entered.count || has_details)
		make_head(trace, thread, 'B', piece.from_ns, &head);
	for (size_t i = trace->entered.count; i-- > 0;) {
		print_frame(trace, &head, trace->entered.items[i]);
		output_char(trace->output, '}');
	}
	if (!has_details)
		return;
	print_frame(trace, &head, piece.stack);
	output_char(trace->output, '}');
	/* speedscope would make the arguments of a beginning a part of the name. */
	make_head(trace, thread, 'E', piece.to_ns, &head);
	print_frame(trace, &head, piece.stack);
	const struct profile_event *event = timeline_event(timeline);
	struct mark_detail weight = { event->name, .value = count_as_value(event->kind, count) };
	print_details(trace->output, wait ? wait->details : &weight, wait ? wait->detail_count : 1);
	output_char(trace->output, '}');
}

static void print_mark(void *context, uint32_t thread, const struct timeline_mark *mark)
{
	struct trace *trace = context;
	struct output *output = trace->output;
	for (const char *phase = mark->is_instant ? "i" : "be"; *phase; phase++) {
		begin_event(trace, thread, *phase, *phase == 'e' ? mark->to_ns : mark->from_ns,
			    mark->name);
		output_string(output, ",\"cat\":");
		output_json_string(output, mark->kind);
		if (!mark->is_instant) {
			output_string(output, ",\"id2\":{\"local\":\"");
			output_hex(output, trace->timeline->threads.items[thread].tid);
			output_string(output, "\"}");
		}
		if (*phase != 'e')
			print_details(output, mark->details, mark->detail_count);
		output_char(output, '}');
	}
}

static void print_point(void *context, uint32_t number, uint64_t time_ns, uint64_t count)
{
	(void)count;
	struct trace *trace = context;
	const struct timeline *timeline = trace->timeline;
	const struct timeline_counter *counter = &timeline->counters.items[number];
	const struct profile_event *event = &timeline->profile.events.items[counter->event];
	begin_event(trace, timeline->processes.items[counter->process].thread, 'C', time_ns,
		    event->name);
	output_string(trace->output, ",\"args\":{\"total\":");
	output_plain_value(trace->output, count_as_value(event->kind, counter->total));
	output_string(trace->output, "}}");
}

static void print_name(struct trace *trace, uint32_t thread, const char *what)
{
	begin_event(trace, thread, 'M', 0, what);
	output_string(trace->output, ",\"args\":{\"name\":");
	output_json_string(trace->output, timeline_thread_name(trace->timeline, thread));
	output_string(trace->output, "}}");
}

struct error *print_timeline_trace(struct timeline *timeline, struct output *output)
{
	CLEANUP(trace_deinit) struct trace trace = { timeline, output };
	output_init(&trace.texts, OUTPUT_TO_MEMORY, NULL);
	output_string(output, "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"ts\":0,"
			      "\"name\":\"num_cpus\",\"args\":{\"number\":");
	output_u64(output, replay_description(timeline->replay)->cpu_count);
	output_string(output, "}}");
	TRY(timeline_walk(timeline, &(struct timeline_sink){ print_piece, print_mark, print_point,
							     &trace, &output->os_error }));
	vector_resize(&trace.open, timeline->threads.count);
	for (uint32_t thread = 0; thread < timeline->threads.count; thread++) {
		leave_frames(&trace, thread, 0);
		print_name(&trace, thread, "thread_name");
	}
	vector_for_each(process, &timeline->processes)
		print_name(&trace, process->thread, "process_name");
	output_char(output, ']');
	struct data_writer json = { output, DATA_JSON, 1, true };
	write_text(&json, "displayTimeUnit", "ns");
	open_object(&json, "metadata");
	write_text(&json, "command", profile_subject(&timeline->profile));
	write_text(&json, "event", timeline_event(timeline)->name);
	write_findings(&json, &timeline->profile.findings);
	close_object(&json);
	close_object(&json);
	return NULL;
}
