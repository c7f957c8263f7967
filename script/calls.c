#include "script/calls.h"

#include "base/data_writer.h"
#include "base/escape.h"
#include "format/schema.h"
#include "query/cursor.h"
#include "query/ratios.h"

#include <inttypes.h>

enum {
	NUMBER_WIDTH = 14,
	SYSCALL_NUMBER_WIDTH = 10,
	ADDRESS_BITS_MIN = 44,
};

/* The fields that the text of a system call shows. Each may be NO_FIELD. */
struct syscall_fields {
	enum field name, fd, path, result, error;
};

struct call_line {
	const struct layout *layout;
	const char *region;
	const struct row *row;
	const uint64_t *counts;
	uint32_t events; /* that markers read */
	const struct call_kind *kind;
	const struct subject *subject; /* NULL for a header */
	bool is_syscall;
	struct syscall_fields of_syscall;
};

static struct value count_of(const struct call_line *line, uint32_t column)
{
	bool is_known =
		line->row->kind != READOUT_GAP &&
		(column == line->events || !line->layout->unavailable[line->kind->event + column]);
	return is_known ? NUMBER_VALUE(line->counts[column]) : NULL_VALUE;
}

static struct value value_of(const struct call_line *line, enum field field)
{
	if (!line->subject || field == NO_FIELD)
		return NULL_VALUE;
	switch (field) {
	case FIELD_KIND:
		return TEXT_VALUE(line->kind->name);
	case FIELD_REGION:
		return line->region ? TEXT_VALUE(line->region) : NULL_VALUE;
	case FIELD_TIME:
		return NUMBER_VALUE(line->row->time_ns);
	case FIELD_CAUSE:
		return line->row->cause ? field_value(line->subject, field) : ABSENT_VALUE;
	default:
		return field_value(line->subject, field);
	}
}

static struct term term_in_call(const void *context, uint32_t event)
{
	const struct call_line *line = context;
	uint32_t column = event - line->kind->event;
	struct value count = column < line->events ? count_of(line, column) : NULL_VALUE;
	return (struct term){ .count = (double)count.number *
				       layout_event(line->layout, event)->scale,
			      .unavailable = count.type == VALUE_NULL,
			      .whole = true };
}

static double metric_of(const struct call_line *line, const struct metric *metric)
{
	return ratio_evaluate(metric, RATIO_OF_TASKS, term_in_call, line);
}

/* The innermost first. */
#define for_each_frame(at, subject)                                                                \
	for (struct frame at = { (subject)->row->location, (subject)->row->caller };               \
	     (at).location; (at) = (subject)->block->frames.items[(at).caller])

static const char *name_of(const struct subject *subject, struct frame frame)
{
	uint32_t function = subject->block->locations.items[frame.location].function;
	return replay_symbol(subject->replay, function) ?: "[unknown]";
}

static void write_stack(struct data_writer *writer, const struct subject *subject)
{
	if (!subject) {
		write_value(writer, "stack", NULL_VALUE);
	} else if (writer->format == DATA_CSV) {
		CLEANUP(output_deinit) struct output text;
		output_init(&text, OUTPUT_TO_MEMORY, NULL);
		for_each_frame(frame, subject) {
			output_repeat(&text, ';', text.buffer.count > 0);
			for (const char *at = name_of(subject, frame); *at; at++)
				output_string(&text, *at == ';' ? "\\x3b" : (char[]){ *at, '\0' });
		}
		write_value(writer, "stack", text_value(output_text(&text)));
	} else {
		open_list(writer, "stack");
		for_each_frame(frame, subject)
			write_text(writer, NULL, name_of(subject, frame));
		close_list(writer);
	}
}

static void write_field(struct data_writer *writer, const struct call_line *line, enum field field)
{
	const struct layout *layout = line->layout;
	if (field == FIELD_COUNTS) {
		open_group(writer, "counts", GROUP_BARE_LABELS);
		vector_for_each(event, &layout->events)
			write_value(writer, layout_event(layout, *event)->name,
				    count_of(line, *event - line->kind->event));
		close_group(writer);
	} else if (field == FIELD_METRICS) {
		open_group(writer, "metrics", GROUP_BARE_LABELS);
		vector_for_each(place, &layout->shown_metrics)
			write_real(writer, layout->metrics.items[*place].name,
				   metric_of(line, &layout->metrics.items[*place]));
		close_group(writer);
	} else if (field == FIELD_STACK) {
		write_stack(writer, line->subject);
	} else {
		write_value(writer, layout_key(layout, field), value_of(line, field));
	}
}

static void write_call(struct data_writer *writer, const struct call_line *line)
{
	open_object(writer, NULL);
	vector_for_each(field, &line->layout->fields)
		write_field(writer, line, *field);
	close_object(writer);
}

/* Each column is as wide as its label. With no `text`, it prints that. */
static void print_cell(struct output *output, const struct call_line *line, const char *label,
		       const char *text)
{
	size_t width = MAX(inert_width(label),
			   (size_t)(line->is_syscall ? SYSCALL_NUMBER_WIDTH : NUMBER_WIDTH));
	output_repeat(output, ' ', subtract_or_zero(width, inert_width(text ?: label)));
	output_inert(output, text ?: label);
	output_string(output, "  ");
}

static void print_count(struct output *output, const struct call_line *line, const char *label,
			struct value count, bool is_header)
{
	char text[DIGITS_ROOM] = "-";
	if (count.type != VALUE_NULL)
		*put_digits(text, count.number, decimal_length(count.number)) = '\0';
	print_cell(output, line, label, is_header ? NULL : text);
}

static struct syscall_fields find_syscall_fields(const struct description *description)
{
	return (struct syscall_fields){ field_named(description, SYSCALL_CALLS),
					field_named(description, "fd"),
					field_named(description, PATH_FIELD),
					field_named(description, "ret"),
					field_named(description, ERRNO_FIELD) };
}

static void print_plain(struct output *output, const char *before, struct value value)
{
	if (!value_is_known(value))
		return;
	output_string(output, before);
	output_inert(output,
		     value.type == VALUE_TEXT ? value.text : format_number_value(value).text);
}

/* As in read(3, /etc/hosts) = 221. */
static void print_syscall(struct output *output, const struct call_line *line)
{
	const struct syscall_fields *fields = &line->of_syscall;
	struct value name = value_of(line, fields->name), fd = value_of(line, fields->fd),
		     result = value_of(line, fields->result);
	print_plain(output, "", value_is_known(name) ? name : TEXT_VALUE("[unknown]"));
	output_char(output, '(');
	print_plain(output, "", fd);
	print_plain(output, value_is_known(fd) ? ", " : "", value_of(line, fields->path));
	output_char(output, ')');
	/* No size or count comes near the addresses that mmap gives. */
	if (result.type == VALUE_SIGNED && result.integer > (int64_t)1 << ADDRESS_BITS_MIN)
		result.type = VALUE_ADDRESS;
	print_plain(output, " = ", result);
	print_plain(output, " ", value_of(line, fields->error));
	print_plain(output, " in ", text_value(line->region));
}

static void print_stack(struct output *output, const struct subject *subject)
{
	for_each_frame(frame, subject) {
		output_char(output, '\t');
		output_inert(output, name_of(subject, frame));
		output_char(output, '\n');
	}
	if (subject->row->truncated)
		output_string(output, "\t[truncated]\n");
}

static void print_field(struct output *output, const struct call_line *line, enum field field)
{
	const struct layout *layout = line->layout;
	bool is_header = !line->subject;
	if (field == FIELD_TIME) {
		uint64_t time_ns =
			subtract_or_zero(line->row->time_ns, layout->description->start_ns);
		char time[2 * DIGITS_ROOM], *at = put_decimal(time, time_ns / NS_PER_S);
		*at++ = '.';
		*put_time_decimals(at, layout->request, time_ns) = '\0';
		print_cell(output, line, "end(s)", is_header ? NULL : time);
	} else if (field == FIELD_DURATION) {
		print_count(output, line, "duration(ns)", count_of(line, line->events), is_header);
	} else if (field == FIELD_COUNTS) {
		vector_for_each(event, &layout->events)
			print_count(output, line, layout_event(layout, *event)->name,
				    count_of(line, *event - line->kind->event), is_header);
	} else if (field == FIELD_METRICS) {
		vector_for_each(place, &layout->shown_metrics) {
			const struct metric *metric = &layout->metrics.items[*place];
			struct short_text value = format_metric(metric, metric_of(line, metric));
			print_cell(output, line, metric->name, is_header ? NULL : value.text);
		}
	} else {
		struct value value = value_of(line, field);
		struct short_text number = format_number_value(value);
		const char *text = !value_is_known(value)     ? "-"
				   : value.type == VALUE_TEXT ? value.text
							      : number.text;
		print_cell(output, line, layout_key(layout, field), is_header ? NULL : text);
	}
}

/* The call's name has no fixed width, so it comes last. */
static void print_call(struct output *output, const struct call_line *line)
{
	vector_for_each(field, &line->layout->fields)
		if (*field != FIELD_KIND && *field != FIELD_STACK)
			print_field(output, line, *field);
	if (layout_has(line->layout, FIELD_KIND)) {
		if (line->subject && line->is_syscall)
			print_syscall(output, line);
		else
			output_inert(output, line->subject ? line->region : line->kind->name);
	}
	if (line->subject && line->row->cause)
		output_printf(output, " [inexact: %s]", gap_cause_name(line->row->cause));
	output_char(output, '\n');
	if (line->subject && layout_has(line->layout, FIELD_STACK))
		print_stack(output, line->subject);
}

static bool flush_rows(void *output)
{
	return output_send(output);
}

struct error *print_calls(struct replay *replay, const struct layout *layout,
			  struct destination *destination)
{
	struct output *output = &destination->output;
	enum script_format format = layout->request->format;
	struct data_writer writer =
		data_writer_to(output, format == SCRIPT_CSV ? DATA_CSV : DATA_JSONL);
	const struct description *description = layout->description;
	const struct call_kind *kind = layout->calls;
	struct call_line line = { layout,
				  NULL,
				  &(struct row){ .kind = READOUT_GAP },
				  NULL,
				  readout_width(description, kind->event),
				  kind,
				  .is_syscall = layout->request->syscalls,
				  find_syscall_fields(description) };
	/* A command that cannot be traced gets its error alone. */
	bool owes_header = format == SCRIPT_TEXT && line.is_syscall;
	if (format == SCRIPT_TEXT && !owes_header)
		print_call(output, &line);
	else if (wants_header(&writer))
		write_call(&writer, &line);
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		replay, &(struct cursor_request){ layout->request->filter, ROW_OF_CALL,
						  .unordered = true, .go_on = flush_rows, output });
	for (struct row_ref ref; !output->os_error;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			break;
		if (owes_header)
			print_call(output, &line);
		owes_header = false;
		const struct subject subject =
			subject_of_row(replay, ref.block, ref.row, ref.counts);
		line.subject = &subject;
		line.row = ref.row;
		line.region = replay_region(replay, ref.origin->region)
				      ?: line.is_syscall ? NULL
							 : "[unknown]";
		line.counts = ref.counts;
		if (format == SCRIPT_TEXT)
			print_call(output, &line);
		else
			write_call(&writer, &line);
	}
	return NULL;
}
