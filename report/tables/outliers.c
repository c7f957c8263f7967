#include "report/tables/outliers.h"

#include "base/short_symbol.h"
#include "report/tables/report_text.h"
#include "report/tables/text_cells.h"

#include <math.h>

enum {
	ROWS_WANTED = 4,
};

static const char *const class_names[CALL_CLASSES] = { "slow", "rest" };

static void add_mean(struct table *table, const struct profile_event *event, double mean,
		     const char *plus)
{
	/* A rare event has less than one for each call. */
	AUTO_FREE char *text = !*event->unit && mean && fabs(mean) < 10
				       ? xasprintf("%.2g", fabs(mean))
				       : describe_count(event, round(fabs(mean)), true);
	table_addf(table, STYLE_PLAIN, "%s%s",
		   mean < 0   ? "-"
		   : mean > 0 ? plus
			      : "",
		   isnan(mean) ? "-"
		   : mean      ? text
			       : "0");
}

static bool has_waiting(const struct outliers *outliers)
{
	return !isnan(outlier_waiting(outliers, &outliers->total));
}

static void add_columns(const struct outliers *outliers, struct table *table)
{
	const struct sort *sort = &outliers_profile(outliers)->sort;
	table_add_column(table, "excess", COLUMN_NUMBER);
	for (size_t i = 0; i < sort->count; i++) {
		struct table_column *column = table_add_column(
			table, sort_field_name(sort, sort->fields[i]), COLUMN_TEXT);
		column->shorten = sort->fields[i] == FIELD_SYMBOL ? shorten_symbol : NULL;
		column->place = column->dispensable = i && sort->fields[i] == FIELD_OBJECT;
	}
	for (enum call_class class = 0; class < CALL_CLASSES; class ++)
		table_add_column(table, class_names[class], COLUMN_NUMBER);
	if (has_waiting(outliers))
		table_add_column(table, "waiting", COLUMN_NUMBER);
	table_add_column(table, "samples", COLUMN_NUMBER)->dispensable = 2;
}

/* `name` stands for a row that has no key. */
static void add_row(const struct outliers *outliers, const struct object_names *objects,
		    const struct outlier_row *row, const char *name, struct table *table)
{
	const struct profile *profile = outliers_profile(outliers);
	const struct profile_event *event = &profile->events.items[profile->main_event];
	add_mean(table, event, outlier_excess(outliers, row, profile->main_event), "+");
	for (size_t i = 0; i < profile->sort.count; i++) {
		enum field field = profile->sort.fields[i];
		struct short_text room;
		const char *label = row->key ? row_key_label(row->key, field, &room)
				    : i	     ? ""
					     : name;
		if (row->key && label && field == FIELD_OBJECT)
			label = object_name(objects, label);
		table_add(table, STYLE_PLAIN, label ?: field_is_code(field) ? "" : "[unknown]");
	}
	for (enum call_class class = 0; class < CALL_CLASSES; class ++)
		add_mean(table, event, outlier_mean(outliers, row, class, profile->main_event), "");
	if (has_waiting(outliers))
		add_mean(table, event, outlier_waiting(outliers, row), "+");
	table_add(table, STYLE_PLAIN,
		  format_count(row->amounts[CALLS_SLOW][profile->main_event].samples).text);
}

static void print_table(const struct outliers *outliers, size_t rows,
			struct destination *destination)
{
	const struct profile *profile = outliers_profile(outliers);
	CLEANUP(object_names_deinit) struct object_names objects;
	object_names_init(&objects, profile);
	CLEANUP(table_deinit) struct table table = { 0 };
	add_columns(outliers, &table);
	add_row(outliers, &objects, &outliers->total, "[total]", &table);
	struct outlier_row other = { 0 };
	for (size_t i = 0; i < outliers->rows.count; i++)
		if (i < rows)
			add_row(outliers, &objects, &outliers->rows.items[i], NULL, &table);
		else
			outlier_row_add(&other, &outliers->rows.items[i], profile->events.count,
					&table.arena);
	if (rows < outliers->rows.count && !profile->view.children)
		add_row(outliers, &objects, &other, NAME_OF_OTHER, &table);
	table_order_columns(&table);
	output_char(&destination->output, '\n');
	table_print(&table, destination);
	output_char(&destination->output, '\n');
	AUTO_FREE char *note =
		xasprintf("Each figure is the mean %s of one call%s. The samples are those of the "
			  "slow calls.%s",
			  profile->events.items[profile->main_event].name,
			  has_waiting(outliers) ? ", and waiting is a part of the excess" : "",
			  *profile->events.items[profile->main_event].unit
				  ? " [total] comes from samples, and may differ from the exact "
				    "wall times above."
				  : "");
	print_prose(destination, STYLE_DIM, note);
}

static void print_with_rows(const struct report *report, size_t rows,
			    struct destination *destination)
{
	const struct outliers *outliers = report->context;
	print_opening(report, destination);
	if (outliers->rows.count)
		print_table(outliers, rows, destination);
	size_t rest = outliers->rows.count - rows;
	AUTO_FREE char *omitted =
		xasprintf("%s more row%s", format_count(rest).text, rest == 1 ? "" : "s");
	print_closing(report, rest ? omitted : "", destination);
}

void print_outliers_text(const struct outliers *outliers, struct destination *destination)
{
	struct report report = { &outliers->query, outliers_profile(outliers),
				 outliers->conclusions, .context = outliers };
	if (outliers->query.view.limit)
		print_with_rows(&report, outliers->rows.count, destination);
	else
		print_to_fit(&report, print_with_rows, outliers->rows.count, ROWS_WANTED,
			     destination);
}

static void write_row(struct data_writer *writer, const struct outliers *outliers,
		      const struct outlier_row *row)
{
	const struct profile *profile = outliers_profile(outliers);
	const struct profile_event *events = profile->events.items;
	open_object(writer, NULL);
	write_row_key(writer, &profile->sort, row->key);
	if (outliers->query.view.limit)
		write_flag(writer, "other", row->key->is_other);
	open_group(writer, "excess", 0);
	for (size_t i = 0; i < profile->events.count; i++)
		write_real(writer, events[i].name, outlier_excess(outliers, row, i));
	close_group(writer);
	for (enum call_class class = 0; class < CALL_CLASSES; class ++) {
		open_group(writer, class_names[class], 0);
		for (size_t i = 0; i < profile->events.count; i++)
			write_real(writer, events[i].name, outlier_mean(outliers, row, class, i));
		close_group(writer);
	}
	open_group(writer, "samples", 0);
	for (size_t i = 0; i < profile->events.count; i++)
		write_number(writer, events[i].name, row->amounts[CALLS_SLOW][i].samples);
	close_group(writer);
	close_object(writer);
}

void print_outliers_data(const struct outliers *outliers, enum data_format format,
			 struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, format);
	const struct row_key no_key = row_key_unknown();
	struct outlier_row heading = outliers->total;
	heading.key = &no_key;
	if (wants_header(&writer))
		write_row(&writer, outliers, &heading);
	if (format != DATA_CSV) {
		open_object(&writer, NULL);
		write_profile(&writer, outliers_profile(outliers), false);
		for (enum call_class class = 0; class < CALL_CLASSES; class ++) {
			open_object(&writer, class_names[class]);
			write_number(&writer, "calls", outliers->classes[class].calls);
			write_number(&writer, "duration_ns", outliers->classes[class].length_ns);
			close_object(&writer);
		}
		open_list(&writer, "rows");
	}
	vector_for_each(row, &outliers->rows)
		write_row(&writer, outliers, row);
	if (format != DATA_CSV) {
		close_list(&writer);
		close_object(&writer);
	}
}
