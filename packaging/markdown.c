/* The pages of docs/reference that come from the program's tables, but for that of findings. */
#include "packaging/describe.h"

#include "base/files.h"

extern const char our_metric_sets[];

static void write_heading(struct output *output, const char *source, const char *title)
{
	output_printf(output, "<!-- `make docs` writes this page from %s. -->\n# %s\n\n", source,
		      title);
}

static void write_statuses(struct output *output, bool of_recorders)
{
	const char *separator = "\n| status of ";
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->runs_workload == of_recorders) {
			output_printf(output, "%s`%s`", separator, (*command)->name);
			separator = ", ";
		}
	output_string(output, " | meaning |\n|---|---|\n");
	for (const struct status_meaning *row = status_meanings; row->status; row++)
		if (row->of_recorders == of_recorders)
			output_printf(output, "| %s | %s |\n", row->status, row->meaning);
}

void write_statuses_page(struct output *output)
{
	write_heading(output, "the tables in cli/", "Exit statuses");
	output_string(output, "A command exits with the first status that applies.\n");
	write_statuses(output, true);
	write_statuses(output, false);
}

void write_fields_page(struct output *output)
{
	write_heading(output, "query/replay/fields.c", "Fields");
	output_string(output,
		      "A field is a fact about a row. `--sort`, `--where` and `script -F` take "
		      "these names, and JSON and CSV use them as keys.\n\n"
		      "| field | also called | holds | taken by |\n|---|---|---|---|\n");
	for (enum field field = 0; field < FIELDS_BUILT_IN; field++) {
		const struct built_in_field *known = &built_in_fields[field];
		output_printf(output, "| `%s` | ", known->spec.name);
		if (known->alias)
			output_printf(output, "`%s`", known->alias);
		output_printf(output, " | %s | %s |\n", field_meanings[field] ?: "",
			      known->needs_site	       ? "`--sort`"
			      : field_has_value(field) ? "all"
						       : "`script -F`");
	}
	output_string(
		output,
		"\nA recording declares more fields of its own: `cmdline` and `ppid` for each "
		"process, and with `--off-cpu` the `waker` of each wait.\n"
		"An unknown name gets a list of those that the recording has.\n");
}

/* The line is a section's heading, as in "[cache] amdzen[2-6]". */
static void begin_set(struct output *output, const char *line)
{
	int name_length = (int)strcspn(line + 1, "]");
	const char *models = line + name_length + 2;
	output_printf(output, "\n| `%.*s` | ", name_length, line + 1);
	if (*models)
		output_printf(output, "`%s` |", models + 1);
	else
		output_string(output, "any other |");
}

void write_metric_sets_page(struct output *output)
{
	write_heading(output, "record/metrics/sets.txt", "Metric sets");
	output_string(output,
		      "[`-M`](metrics.md#sets) uses the first row of a set that fits the CPU. "
		      "[sets.txt](../../record/metrics/sets.txt) has the formulas and their "
		      "sources.\n\n| set | CPU models | metrics\n|---|---|---");
	for (const char *text = our_metric_sets; *text; text += strspn(text, "\n")) {
		AUTO_FREE char *line = xstrndup(text, strcspn(text, "\n"));
		text += strlen(line);
		if (*line == '[')
			begin_set(output, line);
		else if (!strchr("#_", *line) && !starts_with(line, "events "))
			output_printf(output, " `%.*s`", (int)strcspn(line, " ="), line);
	}
	output_char(output, '\n');
}
