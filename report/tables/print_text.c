#include "base/escape.h"
#include "report/tables/legend.h"
#include "report/tables/print.h"

enum {
	/* Longer lines of prose are hard to follow. */
	PROSE_COLUMNS_MAX = 100,
	PROSE_INDENT = 2,
};

void print_prose(struct destination *destination, enum style style, const char *text)
{
	output_styled_paragraph(destination, style, text, PROSE_COLUMNS_MAX, PROSE_INDENT);
}

static void print_subject(const struct profile *profile, struct destination *destination)
{
	const char *subject = profile_subject(profile);
	if (!subject)
		return;
	set_style(destination, STYLE_BOLD);
	output_inert_within(&destination->output, subject, destination->columns ?: SIZE_MAX);
	set_style(destination, STYLE_PLAIN);
	output_char(&destination->output, '\n');
}

void print_profile_heading(const struct profile *profile, bool with_order,
			   struct destination *destination)
{
	print_subject(profile, destination);
	size_t others = profile->sources.count - 1;
	AUTO_FREE char *more = others ? xasprintf(" and %zu more", others) : NULL;
	AUTO_FREE char *line = xasprintf(
		"%s%s: %s elapsed%s, %s sample%s%s%s%s", profile->sources.items[0].path, more ?: "",
		format_duration(profile_duration_ns(profile)).text, others ? " in all" : "",
		format_count(profile->samples).text, profile->samples == 1 ? "" : "s",
		profile->filtered ? " after filters" : "", with_order ? ", ordered by " : "",
		with_order ? profile->events.items[profile->main_event].name : "");
	print_prose(destination, STYLE_PLAIN, line);
}

void print_findings(const struct findings *findings, struct destination *destination)
{
	if (findings->list.count)
		output_char(&destination->output, '\n');
	vector_for_each(finding, &findings->list) {
		AUTO_FREE char *line = xasprintf("%s: %s", finding->code, finding->message);
		print_prose(destination, STYLE_YELLOW, line);
	}
}

void list_omitted_columns(const struct table *table, struct output *list)
{
	vector_for_each(column, &table->columns)
		if (!column->width && *column->label)
			output_printf(list, "%s%s", list->buffer.count ? ", " : "", column->label);
}

/* Above the table, since its end may be many screens away. */
void print_omissions(const struct table *table, struct destination *destination)
{
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	list_omitted_columns(table, &line);
	if (!line.buffer.count)
		return;
	AUTO_FREE char *text =
		xasprintf("No room for %s; '| less -S' shows every column.", output_text(&line));
	print_prose(destination, STYLE_DIM, text);
}

void print_legend(const struct profile *profile, struct destination *destination)
{
	CLEANUP(legend_deinit) struct legend legend;
	legend_init(&legend, profile);
	if (legend.notes.count)
		output_char(&destination->output, '\n');
	vector_for_each(note, &legend.notes)
		print_prose(destination, STYLE_DIM, *note);
}
