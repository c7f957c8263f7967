/* GitHub's and GitLab's Markdown. Names go in code spans, where no link, tag or mention acts. */
#include "base/escape.h"
#include "report/compare/digest.h"
#include "report/compare/print.h"

enum {
	/* These keep a comment short enough to post, and to read. */
	ROWS_MAX = 20,
	NAME_WIDTH_MAX = 120,
};

static void output_code(struct output *output, const char *text, size_t width, bool in_table)
{
	CLEANUP(output_deinit) struct output inert;
	output_init(&inert, OUTPUT_TO_MEMORY, NULL);
	output_inert_within(&inert, *text ? text : " ", width);
	output_char(output, '`');
	char previous = '\0';
	for (const char *at = output_text(&inert); *at; previous = *at++) {
		bool ends_cell = in_table && *at == '|';
		/* Parsers disagree about a bar after two backslashes. */
		if (*at == '`' || (ends_cell && previous == '\\'))
			output_printf(output, "\\x%02x", *at);
		else if (ends_cell)
			output_string(output, "\\|");
		else
			output_char(output, *at);
	}
	output_char(output, '`');
}

static const char *as_code(struct arena *arena, const char *name)
{
	CLEANUP(output_deinit) struct output code;
	output_init(&code, OUTPUT_TO_MEMORY, NULL);
	output_code(&code, name, NAME_WIDTH_MAX, false);
	return arena_strdup(arena, output_text(&code));
}

static void print_cell(struct output *output, const struct table_column *column,
		       const struct table_cell *cell)
{
	const char *stress = cell->style == STYLE_RED || cell->style == STYLE_GREEN ? "**" : "";
	if (column->kind == COLUMN_TEXT)
		output_code(output, cell->text, NAME_WIDTH_MAX, true);
	else
		output_printf(output, "%s%s%s", stress, cell->text, stress);
}

static void print_table(struct output *output, const struct table *table)
{
	output_char(output, '\n');
	vector_for_each(column, &table->columns)
		output_printf(output, "| %s ", column->label);
	output_string(output, "|\n");
	vector_for_each(column, &table->columns)
		output_string(output, column->kind == COLUMN_NUMBER ? "|--:" : "|---");
	output_string(output, "|\n");
	for (size_t i = 0; i < table->cells.count; i++) {
		const struct table_column *column = &table->columns.items[i % table->columns.count];
		output_string(output, "| ");
		if (*table->cells.items[i].text)
			print_cell(output, column, &table->cells.items[i]);
		output_string(output, column == vector_last(&table->columns) ? " |\n" : " ");
	}
}

static void print_findings(struct output *output, const struct findings *findings)
{
	if (findings->list.count)
		output_string(output, "\nWarnings:\n\n");
	vector_for_each(finding, &findings->list) {
		AUTO_FREE char *line = xasprintf("%s: %s", finding->code, finding->message);
		output_string(output, "- ");
		output_code(output, line, SIZE_MAX, false);
		output_char(output, '\n');
	}
}

void print_comparison_markdown(const struct comparison *comparison, struct destination *destination)
{
	struct output *output = &destination->output;
	vector_for_each(pairing, &comparison->pairings) {
		bool first = pairing == comparison->pairings.items;
		CLEANUP(digest_deinit) struct digest digest = { as_code, ROWS_MAX };
		digest_build(&digest, comparison, pairing);
		output_printf(output, "%s**%s**\n", first ? "" : "\n---\n\n", digest.answer);
		if (digest.gate)
			output_printf(output, "\n%s\n", digest.gate);
		if (first)
			print_findings(output, &comparison->findings);
		vector_for_each(section, &digest.sections) {
			if (section->lead)
				output_printf(output, "\n%s\n", section->lead);
			if (section->table.cells.count)
				print_table(output, &section->table);
		}
		output_char(output, '\n');
		vector_for_each(note, &digest.notes)
			output_printf(output, "- %s\n", *note);
	}
}
