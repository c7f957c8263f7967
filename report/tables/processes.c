#include "report/tables/processes.h"

#include "report/tables/text_cells.h"

enum {
	INDENT_DEPTH_MAX = 16,
};

static void add_columns(struct table *table, const struct profile *profile)
{
	table_add_column(table, profile->events.items[profile->main_event].name, COLUMN_NUMBER);
	table_add_column(table, "", COLUMN_NUMBER);
	for (size_t i = 0; i < profile->events.count; i++)
		if (i != profile->main_event)
			table_add_column(table, profile->events.items[i].name, COLUMN_NUMBER)
				->dispensable = 2;
	table_add_column(table, "start", COLUMN_NUMBER)->dispensable = 1;
	table_add_column(table, "duration", COLUMN_NUMBER);
	table_add_column(table, "pid", COLUMN_NUMBER);
	table_add_column(table, "cmdline", COLUMN_TEXT)->shorten = shorten_command;
	table->yields_to_text = 2;
}

static void add_count(struct table *table, enum style style, const struct profile *profile,
		      const struct process_row *process, size_t index)
{
	const struct profile_row row = { NULL, process->amounts, .is_unseen = process->is_unseen };
	const struct profile_event *event = &profile->events.items[index];
	AUTO_FREE char *count = describe_exact_count(event, row.amounts[index].count, false);
	if (row_lacks_count(profile, &row, index))
		table_add(table, style, event->unavailable ? "n/a" : "-");
	else
		table_addf(table, style, "%s%s", row_has_part(profile, &row, index) ? ">" : "",
			   count);
}

static void add_row(struct table *table, enum style style, const struct profile *profile,
		    const struct process_row *row)
{
	uint32_t main_event = profile->main_event;
	add_count(table, style, profile, row, main_event);
	table_add(table, style,
		  format_share(row->amounts[main_event].count,
			       profile->total.amounts[main_event].count)
			  .text);
	for (size_t i = 0; i < profile->events.count; i++)
		if (i != main_event)
			add_count(table, style, profile, row, i);
	table_add(table, style,
		  row->start_ns == NOT_SEEN ? "" : format_duration(row->start_ns).text);
	table_add(table, style,
		  row->duration_ns == NOT_SEEN ? "" : format_duration(row->duration_ns).text);
	table_add(table, style, value_is_known(row->pid) ? format_number_value(row->pid).text : "");
	int indent = 2 * (int)MIN(row->depth, INDENT_DEPTH_MAX);
	if (value_is_known(row->cmdline))
		table_addf(table, style, "%*s%s", indent, "", row->cmdline.text);
	else if (!row->path)
		table_add(table, STYLE_DIM, "[no process]");
	else
		table_addf(table, STYLE_DIM, "%*s%s%s[unknown]", indent, "", row->comm ?: "",
			   row->comm ? " " : "");
}

void print_processes_text(const struct process_tree *tree, struct destination *destination)
{
	const struct profile *profile = tree->profile;
	CLEANUP(table_deinit) struct table table = { 0 };
	add_columns(&table, profile);
	add_row(&table, STYLE_BOLD, profile,
		&(struct process_row){ .cmdline = TEXT_VALUE("[total]"),
				       .start_ns = NOT_SEEN,
				       NOT_SEEN,
				       profile->total.amounts });
	bool has_unknown = false, has_rest = false;
	vector_for_each(place, &tree->order) {
		const struct process_row *row = &tree->all.items[*place];
		add_row(&table, row->path ? STYLE_PLAIN : STYLE_YELLOW, profile, row);
		*(row->path ? &has_unknown : &has_rest) |= !value_is_known(row->cmdline);
	}
	print_profile_heading(profile, false, destination);
	print_findings(&profile->findings, destination);
	output_char(&destination->output, '\n');
	table_print(&table, destination);
	output_char(&destination->output, '\n');
	print_omissions(&table, destination);
	print_prose(destination, STYLE_DIM,
		    "Each program has its own counts, and is below the one that started it; the "
		    "largest family is first. --sort cmdline ranks them.");
	if (has_unknown)
		print_prose(
			destination, STYLE_DIM,
			"[unknown]: its arguments were not read. It ended too soon, /proc was that "
			"of another PID namespace, or the recording is perf's.");
	if (has_rest)
		print_prose(destination, STYLE_DIM,
			    "[no process]: counts that the kernel gave only for the whole run.");
}

static struct value seen(uint64_t ns)
{
	return ns == NOT_SEEN ? NULL_VALUE : NUMBER_VALUE(ns);
}

static void write_process(struct data_writer *writer, const struct profile *profile,
			  const struct process_row *row)
{
	open_object(writer, NULL);
	write_number(writer, "depth", row->depth);
	write_value(writer, "pid", row->pid);
	write_value(writer, "ppid", row->ppid);
	write_value(writer, "cmdline", row->cmdline);
	write_value(writer, "start_ns", seen(row->start_ns));
	write_value(writer, "duration_ns", seen(row->duration_ns));
	if (profile->sources.count > 1)
		write_text(writer, "file", row->path);
	const struct row_key key = row_key_unknown();
	write_own_amounts(writer, profile,
			  &(struct profile_row){ &key, row->amounts, .is_unseen = row->is_unseen });
	close_object(writer);
}

void print_processes_data(const struct process_tree *tree, enum data_format format,
			  struct destination *destination)
{
	const struct profile *profile = tree->profile;
	struct data_writer writer = data_writer_to(&destination->output, format);
	if (wants_header(&writer))
		write_process(&writer, profile,
			      &(struct process_row){ .amounts = profile->total.amounts });
	if (format != DATA_CSV) {
		open_object(&writer, NULL);
		write_profile(&writer, profile, false);
		open_list(&writer, "rows");
	}
	vector_for_each(place, &tree->order)
		write_process(&writer, profile, &tree->all.items[*place]);
	if (format != DATA_CSV) {
		close_list(&writer);
		close_object(&writer);
	}
}
