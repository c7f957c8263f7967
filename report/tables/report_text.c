#include "report/tables/report_text.h"

#include "base/arithmetic.h"
#include "base/escape.h"
#include "query/relevance.h"
#include "query/topdown.h"
#include "report/tables/command_line.h"
#include "report/tables/legend.h"
#include "report/tables/text_table.h"
#include "report/tables/waits.h"

enum {
	ROWS_WANTED = 6,
	TREE_ROWS_WANTED = 10,
	/* Below a longer table, the longest waits would not be found. */
	ROWS_ABOVE_WAITS_MAX = 40,
	SCREEN_ROWS_PER_WAIT = 8,
	SUBJECT_COLUMNS_MIN = 16,
};

static void describe_amount(const struct profile *profile, struct output *text)
{
	const struct profile_event *clock = cpu_time_event(profile);
	uint64_t cpu_ns = clock ? profile->total.amounts[clock - profile->events.items].count : 0;
	output_string(text, ": ");
	/* A 0 would be no measurement: a filter leaves out the time that has no known task. */
	if (cpu_ns)
		output_printf(text, "%s on a CPU, ", format_duration(cpu_ns).text);
	const struct profile_event *main = &profile->events.items[profile->main_event];
	bool is_named =
		clock && main != clock && !main->derived && main->kind != EVENT_KIND_DURATION &&
		(!profile->main_event || profile->main_event != profile_path_event(profile));
	output_printf(text, "%s sample%s%s%s%s", format_count(profile->samples).text,
		      profile->samples == 1 ? "" : "s", is_named ? " of " : "",
		      is_named ? main->name : "", profile->filtered ? " after filters" : "");
}

/* The flags after an attached program's name are shown whole, or not at all. */
static void output_subject(struct output *line, const char *subject, size_t width)
{
	const char *flags = inert_width(subject) > width ? strstr(subject, " (-") : NULL;
	AUTO_FREE char *name = flags ? xstrndup(subject, (size_t)(flags - subject)) : NULL;
	output_inert_within(line, name ?: subject, width);
}

static void print_coverage(const struct report *report, struct destination *destination)
{
	const struct profile *profile = report->profile;
	CLEANUP(output_deinit) struct output line, figures CLEANUP(output_deinit);
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_init(&figures, OUTPUT_TO_MEMORY, NULL);
	if (!report->query->calls)
		describe_amount(profile, &figures);
	output_char(&figures, '.');
	output_inert(&line, profile->sources.items[0].path);
	if (profile->sources.count > 1)
		output_printf(&line, " and %zu more", profile->sources.count - 1);
	output_printf(&line, " cover%s %s", profile->sources.count > 1 ? "" : "s",
		      format_duration(profile_duration_ns(profile)).text);
	if (profile_subject(profile)) {
		output_string(&line, " of ");
		size_t used = inert_width(output_text(&line)) + figures.buffer.count;
		output_subject(&line, profile_subject(profile),
			       destination->columns
				       ? MAX(subtract_or_zero(destination->columns, used),
					     SUBJECT_COLUMNS_MIN)
				       : SIZE_MAX);
	}
	output_string(&line, output_text(&figures));
	print_prose(destination, STYLE_PLAIN, output_text(&line));
}

void print_brief_findings(const struct report *report, const struct findings *findings,
			  struct destination *destination)
{
	bool may_advise = report->brevity == BREVITY_NONE;
	CLEANUP(output_deinit) struct output codes;
	output_init(&codes, OUTPUT_TO_MEMORY, NULL);
	bool is_listed[FINDING_KINDS] = { 0 };
	vector_for_each(finding, &findings->list) {
		if (report->profile && !finding_bears_on(finding, report->query, report->profile,
							 &report->conclusions))
			continue;
		if (report->brevity == BREVITY_CODES) {
			if (!is_listed[finding->kind])
				output_printf(&codes, "%s%s", codes.buffer.count ? ", " : "",
					      finding->code);
			is_listed[finding->kind] = true;
			continue;
		}
		AUTO_FREE char *line = finding_line(finding, destination->columns, &may_advise);
		print_prose(destination, STYLE_YELLOW, line);
	}
	if (!codes.buffer.count)
		return;
	output_string(&codes, report->profile ? ": see leadsamp check" : ": '| less' explains");
	print_prose(destination, STYLE_YELLOW, output_text(&codes));
}

void print_opening(const struct report *report, struct destination *destination)
{
	if (!report->query->calls || !report->query->calls->is_of_trace)
		print_coverage(report, destination);
	vector_for_each(sentence, &report->conclusions.sentences)
		print_prose(destination, STYLE_BOLD, *sentence);
	print_brief_findings(report, &report->profile->findings, destination);
}

void list_omitted(struct output *list, size_t count, const char *noun)
{
	if (count)
		output_printf(list, "%s%s more %s%s", list->buffer.count ? ", " : "",
			      format_count(count).text, noun, count == 1 ? "" : "s");
}

void print_closing(const struct report *report, const char *omitted,
		   struct destination *destination)
{
	AUTO_FREE char *command =
		next_command(report->query, report->profile, &report->conclusions);
	print_ending(destination, omitted, command);
}

static bool would_fit(const struct report *report, print_items_fn *print, size_t items,
		      const struct destination *terminal)
{
	struct destination trial = { .columns = terminal->columns, .rows = terminal->rows };
	output_init(&trial.output, OUTPUT_TO_MEMORY, NULL);
	print(report, items, &trial);
	bool fits = fits_screen(output_text(&trial.output), terminal);
	output_deinit(&trial.output);
	return fits;
}

static size_t items_that_fit(const struct report *report, print_items_fn *print, size_t items,
			     const struct destination *terminal)
{
	size_t fitting = 0, most = MIN(items, terminal->rows);
	/* All are tried first: they may fit where fewer, with the line that says so, do not. */
	for (size_t tried = most; fitting < most; tried = (fitting + most + 1) / 2)
		if (would_fit(report, print, tried, terminal))
			fitting = tried;
		else
			most = tried - 1;
	return fitting;
}

void print_to_fit(const struct report *report, print_items_fn *print, size_t items, size_t least,
		  struct destination *destination)
{
	struct report fitted = *report;
	size_t fitting = items;
	least = MIN(least, items);
	while (destination->columns &&
	       (fitting = items_that_fit(&fitted, print, items, destination)) < least &&
	       fitted.brevity < BREVITY_CODES)
		fitted.brevity++;
	print(&fitted, MAX(fitting, (least + 1) / 2), destination);
}

static bool is_cut_to_fit(const struct profile *profile)
{
	const struct view *view = &profile->view;
	return !(view->least_share > 0) && !view->limit;
}

static void print_waits(const struct report *report, struct destination *destination)
{
	const struct profile *profile = report->profile;
	bool is_cut = destination->columns && (is_cut_to_fit(profile) || report->brevity);
	print_first_waits(profile,
			  is_cut ? MAX(destination->rows / SCREEN_ROWS_PER_WAIT, 2) -
					   (report->brevity != BREVITY_NONE)
				 : LONGEST_WAITS,
			  destination);
}

static bool has_column(const struct table *table, const char *label)
{
	vector_for_each(column, &table->columns)
		if (column->width && !strcmp(column->label, label))
			return true;
	return false;
}

/* A note that begins with the name of a row, such as [tail], is about that row. */
static bool is_about_folded_row(const char *note, const struct table *table)
{
	if (*note != '[')
		return false;
	AUTO_FREE char *name = xstrndup(note, strcspn(note, ":"));
	vector_for_each(cell, &table->cells)
		if (strstr(cell->text, name))
			return false;
	return true;
}

/* It explains only the rows and columns that are shown. */
static void print_notes(const struct profile *profile, const struct table *table, size_t rows,
			struct destination *destination)
{
	bool is_folded = profile->view.tree && rows != SIZE_MAX;
	struct profile shown = *profile;
	if (!profile->view.tree)
		shown.rows.count = MIN(rows, profile->rows.count);
	AUTO_VECTOR typeof(shown.events) events = { 0 };
	vector_append(&events, profile->events.items, profile->events.count);
	/* An event with nothing sampled gets no note. */
	vector_for_each(event, &events)
		if (destination->columns && !has_column(table, event->name))
			event->sampled = 0;
	shown.events = events;
	CLEANUP(legend_deinit) struct legend legend;
	legend_init(&legend, &shown);
	output_char(&destination->output, '\n');
	/* The first note on a tree says how to read it. */
	if (is_folded)
		*legend.notes.items = profile->view.upward
					      ? "Below a name are its callers; no figures: as "
						"above; ...: calls left out"
					      : "Counts include callees; no figures: as above; "
						"...: calls left out";
	vector_for_each(note, &legend.notes)
		if (!is_folded || !is_about_folded_row(*note, table))
			print_prose(destination, STYLE_DIM, *note);
}

static void print_with_rows(const struct report *report, size_t rows,
			    struct destination *destination)
{
	const struct profile *profile = report->profile;
	CLEANUP(table_deinit) struct table table = { 0 };
	size_t left_out = tabulate_profile(
		profile, &(struct table_request){ destination->columns, rows, .sums_rest = true },
		&table);
	table_fit(&table, destination->columns);
	print_opening(report, destination);
	AUTO_FREE char *verdict = topdown_verdict(&METRICS_OF_ROW(profile, &profile->total));
	if (verdict)
		print_prose(destination, STYLE_BOLD, verdict);
	bool waits_first = table.cells.count / table.columns.count > ROWS_ABOVE_WAITS_MAX &&
			   !(destination->columns && is_cut_to_fit(profile));
	if (waits_first)
		print_waits(report, destination);
	output_char(&destination->output, '\n');
	table_print(&table, destination);
	if (!waits_first)
		print_waits(report, destination);
	print_notes(profile, &table, left_out ? rows : SIZE_MAX, destination);

	CLEANUP(output_deinit) struct output omitted;
	output_init(&omitted, OUTPUT_TO_MEMORY, NULL);
	list_omitted(&omitted, left_out, "row");
	list_omitted_columns(&table, &omitted);
	print_closing(report, output_text(&omitted), destination);
}

/* The user chose the rows, so all are shown. The prose gives way only to a few of them. */
static void print_chosen_rows(const struct report *report, struct destination *destination)
{
	struct report brief = *report;
	while (report->profile->rows.count < destination->rows / 2 &&
	       brief.brevity < BREVITY_CODES &&
	       !would_fit(&brief, print_with_rows, SIZE_MAX, destination))
		brief.brevity++;
	print_with_rows(&brief, SIZE_MAX, destination);
}

void print_report_text(const struct query *query, const struct profile *profile,
		       struct destination *destination)
{
	struct report report = { query, profile };
	conclude_profile(profile, query->hot_code ?: &(struct hot_code){ 0 }, &report.conclusions);
	if (is_cut_to_fit(profile))
		print_to_fit(&report, print_with_rows,
			     profile->view.tree ? SIZE_MAX : profile->rows.count,
			     profile->view.tree ? TREE_ROWS_WANTED : ROWS_WANTED, destination);
	else
		print_chosen_rows(&report, destination);
	conclusions_deinit(&report.conclusions);
}
