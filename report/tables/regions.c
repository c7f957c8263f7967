#include "report/tables/regions.h"

#include "base/arithmetic.h"
#include "base/short_symbol.h"
#include "base/sparkline.h"
#include "base/table.h"
#include "format/schema.h"
#include "query/topdown.h"
#include "report/tables/report_text.h"
#include "report/tables/text_cells.h"

static const struct profile_event wall_time = { "wall-time", "ns", 1 };

static const struct profile_event *event_at(const struct profile *profile, size_t index)
{
	return index < profile->events.count ? &profile->events.items[index] : &wall_time;
}

static void add_count(struct table *table, const struct profile_event *event, uint64_t count)
{
	AUTO_FREE char *text = describe_exact_count(event, count, !strcmp(event->unit, "ns"));
	table_add(table, STYLE_PLAIN, text);
}

static void add_spread(struct table *table, const struct profile_event *event, uint64_t total,
		       const struct call_spread *spread)
{
	const uint64_t figures[] = { total, spread->least, spread->median, spread->percentile_99,
				     spread->greatest };
	table_add(table, STYLE_PLAIN, event->name);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		add_count(table, event, figures[i]);
	uint64_t tallest = 1;
	for (size_t bar = 0; bar < SPREAD_BARS; bar++)
		tallest = MAX(tallest, spread->bars[bar]);
	const char *bars = "";
	for (size_t bar = 0; bar < SPREAD_BARS && spread->least < spread->greatest; bar++)
		bars = arena_printf(&table->arena, "%s%s", bars,
				    sparkline_cell((double)spread->bars[bar],
						   (double)spread->bars[bar] / (double)tallest));
	table_add(table, STYLE_DIM, bars);
}

static double metric_of_region(const void *profile, const void *row, const struct metric *metric)
{
	return region_metric(profile, row, metric);
}

static void print_afterword(const struct profile *profile, const struct region_row *row,
			    struct destination *destination)
{
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	vector_for_each(metric, &profile->metrics)
		output_printf(&line, "%s %s; ", metric->name,
			      format_metric(metric, region_metric(profile, row, metric)).text);
	struct metric_row shares = { &profile->metrics, metric_of_region, profile, row };
	if (has_topdown(&profile->metrics))
		output_printf(&line, "top-down %s; ", topdown_bar(&shares).text);
	for (size_t i = 0; i < SLOWEST_CALLS && row->slowest[i].path; i++) {
		const struct slow_call *call = &row->slowest[i];
		output_printf(&line, "%s %s from %.6fs in thread %d",
			      i ? "," : "slowest:", format_duration(call->length_ns).text,
			      (double)call->from_ns / 1e9, call->tid);
		if (profile->sources.count > 1)
			output_printf(&line, " of %s", call->path);
	}
	print_prose(destination, STYLE_PLAIN, output_text(&line));
}

static void print_region(const struct profile *profile, const struct region_row *row,
			 struct destination *destination)
{
	static const char *const labels[] = { "total", "least", "median", "99%", "greatest" };
	AUTO_FREE char *inexact =
		xasprintf(", and %s inexact", format_count(row->inexact_calls).text);
	AUTO_FREE char *title =
		xasprintf("%s: %s call%s%s", row->name, format_count(row->calls).text,
			  row->calls == 1 ? "" : "s", row->inexact_calls ? inexact : "");
	output_char(&destination->output, '\n');
	print_prose(destination, STYLE_BOLD, title);
	if (!row->calls)
		return;
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, "", COLUMN_TEXT);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		table_add_column(&table, labels[i], COLUMN_NUMBER);
	table_add_column(&table, "histogram to 99%", COLUMN_WORD)->dispensable = 1;
	for (size_t i = 0; i <= profile->events.count; i++)
		if (calls_have_event(profile, i) && !event_at(profile, i)->unavailable)
			add_spread(&table, event_at(profile, i), row->totals[i], &row->spreads[i]);
	table_print(&table, destination);
	print_afterword(profile, row, destination);
}

/* System calls have no details below the overview, so their sums are columns of it. */
static bool has_column(const struct calls *calls, const struct profile *profile, size_t event)
{
	return calls->are_syscalls && calls_have_event(profile, event) &&
	       !event_at(profile, event)->unavailable;
}

static void add_overview_columns(const struct calls *calls, const struct profile *profile,
				 struct table *table)
{
	static const char *const labels[] = { "median", "99%", "greatest" };
	table_add_column(table, wall_time.name, COLUMN_NUMBER);
	for (size_t i = 0; i < profile->sort.count; i++) {
		const char *field = sort_field_name(&profile->sort, profile->sort.fields[i]);
		table_add_column(table, field, COLUMN_TEXT)->shorten =
			strcmp(field, PATH_FIELD) ? shorten_symbol : shorten_path;
	}
	table_add_column(table, "calls", COLUMN_NUMBER)->dispensable = 1;
	if (calls->are_syscalls)
		table_add_column(table, "errors", COLUMN_NUMBER)->dispensable = 1;
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		table_add_column(table, labels[i], COLUMN_NUMBER)->dispensable = 1;
	for (size_t event = 0; event < profile->events.count; event++)
		if (has_column(calls, profile, event))
			table_add_column(table, event_at(profile, event)->name, COLUMN_NUMBER)
				->dispensable = 2;
}

static void print_overview(const struct calls *calls, const struct profile *profile, size_t rows,
			   struct destination *destination)
{
	CLEANUP(table_deinit) struct table table = { 0 };
	add_overview_columns(calls, profile, &table);
	for (const struct region_row *row = calls->rows.items; row < calls->rows.items + rows;
	     row++) {
		const struct call_spread *spread = &row->spreads[calls->wall];
		const uint64_t lengths[] = { spread->median, spread->percentile_99,
					     spread->greatest };
		table_add(&table, STYLE_PLAIN,
			  row->calls ? format_duration(row->totals[calls->wall]).text : "-");
		for (size_t i = 0; i < profile->sort.count; i++)
			table_add(&table, STYLE_PLAIN, row->labels[i]);
		table_add(&table, STYLE_PLAIN, format_count(row->calls).text);
		if (calls->are_syscalls)
			table_add(&table, STYLE_PLAIN, format_count(row->errors).text);
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
			table_add(&table, STYLE_PLAIN,
				  row->calls ? format_duration(lengths[i]).text : "-");
		for (size_t event = 0; event < profile->events.count; event++)
			if (has_column(calls, profile, event) && row->calls)
				add_count(&table, event_at(profile, event), row->totals[event]);
			else if (has_column(calls, profile, event))
				table_add(&table, STYLE_PLAIN, "-");
	}
	output_char(&destination->output, '\n');
	table_print(&table, destination);
}

/* A single region needs no overview. */
static size_t overview_rows(const struct calls *calls)
{
	return calls->rows.count > 1 || calls->are_syscalls ? calls->rows.count : 0;
}

static size_t detailed_rows(const struct calls *calls)
{
	return calls->are_syscalls && calls->rows.count > 1 ? 0 : calls->rows.count;
}

/* The items are the rows of the overview, and then the details of each region. */
static void print_with_items(const struct report *report, size_t items,
			     struct destination *destination)
{
	const struct calls *calls = report->query->calls;
	size_t listed = MIN(items, overview_rows(calls)), detailed = items - listed;
	print_opening(report, destination);
	if (listed)
		print_overview(calls, report->profile, listed, destination);
	for (size_t i = 0; i < detailed; i++)
		print_region(report->profile, &calls->rows.items[i], destination);
	AUTO_FREE char *cost =
		calls->are_syscalls
			? xasprintf("Tracing adds about %s to the time of each call here.",
				    format_duration(calls->marker_ns).text)
			: xasprintf("A marker took %s here. Each call's figures include one "
				    "marker, and two "
				    "for each call within it; counts with :u include none. A call "
				    "counts only its own thread; "
				    "--during NAME shows what other threads did meanwhile.",
				    format_duration(calls->marker_ns).text);
	output_char(&destination->output, '\n');
	print_prose(destination, STYLE_DIM, cost);
	size_t unlisted = overview_rows(calls) - listed,
	       rest = unlisted ?: detailed_rows(calls) - detailed;
	AUTO_FREE char *omitted =
		xasprintf("%s%s %s%s%s", unlisted ? "" : "the counts of ", format_count(rest).text,
			  unlisted || detailed ? "more " : "",
			  calls->are_syscalls ? "row" : "region", rest == 1 ? "" : "s");
	if (!calls->is_of_trace)
		print_closing(report, rest ? omitted : "", destination);
}

void print_regions_text(const struct query *query, const struct profile *profile,
			struct destination *destination)
{
	const struct calls *calls = query->calls;
	struct report report = { query, profile };
	conclude_calls(calls, &report.conclusions);
	size_t items = overview_rows(calls) + detailed_rows(calls);
	if (calls->is_of_trace)
		print_with_items(&report, items, destination);
	else
		print_to_fit(&report, print_with_items, items, 1, destination);
	conclusions_deinit(&report.conclusions);
}

static struct value figure(const struct profile_event *event, const struct region_row *row,
			   uint64_t count)
{
	return event->unavailable || !row->calls ? NULL_VALUE : NUMBER_VALUE(count);
}

static void write_spreads(struct data_writer *writer, const struct profile *profile,
			  const struct region_row *row)
{
	bool is_json = writer->format != DATA_CSV;
	if (is_json)
		open_object(writer, "per_call");
	for (size_t i = 0; i <= profile->events.count; i++) {
		const struct profile_event *event = event_at(profile, i);
		if (!calls_have_event(profile, i))
			continue;
		open_group(writer, event->name, 0);
		write_value(writer, "min", figure(event, row, row->spreads[i].least));
		write_value(writer, "median", figure(event, row, row->spreads[i].median));
		write_value(writer, "p99", figure(event, row, row->spreads[i].percentile_99));
		write_value(writer, "max", figure(event, row, row->spreads[i].greatest));
		close_group(writer);
	}
	if (is_json)
		close_object(writer);
}

static void write_slowest(struct data_writer *writer, const struct region_row *row)
{
	open_list(writer, "slowest");
	for (size_t i = 0; i < SLOWEST_CALLS && row->slowest[i].path; i++) {
		open_object(writer, NULL);
		write_number(writer, "duration_ns", row->slowest[i].length_ns);
		write_number(writer, "from_ns", row->slowest[i].from_ns);
		write_value(writer, "tid", id_value(row->slowest[i].tid));
		write_text(writer, "file", row->slowest[i].path);
		close_object(writer);
	}
	close_list(writer);
}

static void write_region(struct data_writer *writer, const struct profile *profile, bool has_errors,
			 const struct region_row *row)
{
	open_object(writer, NULL);
	write_row_key(writer, &profile->sort, row->key);
	write_number(writer, "calls", row->calls);
	write_number(writer, "inexact_calls", row->inexact_calls);
	if (has_errors)
		write_number(writer, "errors", row->errors);
	write_value(writer, "duration_ns",
		    figure(&wall_time, row, row->totals[profile->events.count]));
	open_group(writer, "counts", GROUP_BARE_LABELS);
	for (size_t i = 0; i < profile->events.count; i++)
		if (calls_have_event(profile, i))
			write_value(writer, event_at(profile, i)->name,
				    figure(event_at(profile, i), row, row->totals[i]));
	close_group(writer);
	open_group(writer, "metrics", GROUP_BARE_LABELS);
	vector_for_each(metric, &profile->metrics)
		write_real(writer, metric->name, region_metric(profile, row, metric));
	close_group(writer);
	write_spreads(writer, profile, row);
	if (writer->format != DATA_CSV)
		write_slowest(writer, row);
	close_object(writer);
}

void print_regions_data(const struct profile *profile, const struct calls *calls,
			enum data_format format, struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, format);
	AUTO_FREE uint64_t *totals = xcalloc(calls->wall + 1, sizeof(*totals));
	AUTO_FREE struct call_spread *spreads = xcalloc(calls->wall + 1, sizeof(*spreads));
	const struct row_key no_key = row_key_unknown();
	if (wants_header(&writer))
		write_region(&writer, profile, calls->are_syscalls,
			     &(struct region_row){
				     .key = &no_key, .totals = totals, .spreads = spreads });
	if (format != DATA_CSV) {
		open_object(&writer, NULL);
		write_profile(&writer, profile, false);
		write_number(&writer, "marker_ns", calls->marker_ns);
		open_list(&writer, "rows");
	}
	vector_for_each(row, &calls->rows)
		write_region(&writer, profile, calls->are_syscalls, row);
	if (format != DATA_CSV) {
		close_list(&writer);
		close_object(&writer);
	}
}
