/* The answers first, then as much of their tables as fits, then the command to run next. */
#include "base/arithmetic.h"
#include "base/escape.h"
#include "report/compare/digest.h"
#include "report/compare/print.h"
#include "report/tables/command_line.h"
#include "report/tables/report_text.h"

enum {
	/* Each of the major tables gets this many rows before any gets more. */
	FIRST_ROWS = 4,
	ITEMS_WANTED = 6,
};

struct comparison_text {
	const struct comparison *comparison;
	VECTOR(struct digest) digests;
	char *next;
};

/* The items that may be shown, by the turn in which they get room. */
enum turn {
	TURN_FIRST_ROWS,
	TURN_FIRST_NOTE, /* it says what these runs could have shown */
	TURN_OTHER_ROWS,
	TURN_OTHER_NOTES,
	TURNS,
};

static size_t rows_of(const struct table *table)
{
	return table->cells.count / table->columns.count;
}

static size_t first_rows_of(const struct digest_section *section)
{
	return section->is_minor ? 0 : MIN(rows_of(&section->table), FIRST_ROWS);
}

/* Returns the sum of `wanted`. */
static size_t count_items(const struct comparison_text *text, size_t wanted[TURNS])
{
	size_t all = 0;
	vector_for_each(digest, &text->digests) {
		vector_for_each(section, &digest->sections) {
			wanted[TURN_FIRST_ROWS] += first_rows_of(section);
			wanted[TURN_OTHER_ROWS] +=
				rows_of(&section->table) - first_rows_of(section);
			all += rows_of(&section->table);
		}
		wanted[TURN_FIRST_NOTE]++;
		wanted[TURN_OTHER_NOTES] += digest->notes.count - 1;
		all += digest->notes.count;
	}
	return all;
}

static size_t take_room(size_t *room, size_t wanted)
{
	size_t taken = MIN(*room, wanted);
	*room -= taken;
	return taken;
}

/* `omitted` gets the columns that had no room, each once. */
static void print_details(const struct digest *digest, size_t room[TURNS],
			  struct string_table *omitted, struct destination *destination)
{
	vector_for_each(section, &digest->sections) {
		const struct table *table = &section->table;
		size_t first = first_rows_of(section);
		size_t rows = take_room(&room[TURN_FIRST_ROWS], first) +
			      take_room(&room[TURN_OTHER_ROWS], rows_of(table) - first);
		if (!rows)
			continue;
		output_char(&destination->output, '\n');
		if (section->lead)
			print_prose(destination, STYLE_PLAIN, section->lead);
		table_print_rows(table, 0, rows, destination);
		vector_for_each(column, &table->columns)
			if (!column->width)
				string_table_add(omitted, column->label);
	}
	size_t notes = take_room(&room[TURN_FIRST_NOTE], 1) +
		       take_room(&room[TURN_OTHER_NOTES], digest->notes.count - 1);
	output_char(&destination->output, '\n');
	for (size_t i = 0; i < notes; i++)
		print_prose(destination, STYLE_DIM, digest->notes.items[i]);
}

static void print_items(const struct report *report, size_t items, struct destination *destination)
{
	const struct comparison_text *text = report->context;
	const struct pairing *pairings = text->comparison->pairings.items;
	const struct digest *digests = text->digests.items;
	for (size_t i = 0; i < text->digests.count; i++) {
		print_prose(destination, STYLE_BOLD, digests[i].answer);
		if (digests[i].gate)
			print_prose(destination, pairings[i].tripped ? STYLE_RED : STYLE_PLAIN,
				    digests[i].gate);
	}
	print_brief_findings(report, &text->comparison->findings, destination);

	size_t lacking[TURNS] = { 0 }, room[TURNS];
	count_items(text, lacking);
	for (enum turn turn = 0; turn < TURNS; turn++)
		lacking[turn] -= room[turn] = take_room(&items, lacking[turn]);
	CLEANUP(string_table_deinit) struct string_table columns = { 0 };
	for (size_t i = 0; i < text->digests.count && room[TURN_FIRST_ROWS]; i++) {
		if (text->digests.count > 1) {
			AUTO_FREE char *heading = xasprintf("== %s ==", pairings[i].new->path);
			output_string(&destination->output, i && destination->columns ? "" : "\n");
			print_prose(destination, STYLE_BOLD, heading);
		}
		print_details(&digests[i], room, &columns, destination);
	}

	CLEANUP(output_deinit) struct output omitted;
	output_init(&omitted, OUTPUT_TO_MEMORY, NULL);
	list_omitted(&omitted, lacking[TURN_FIRST_ROWS] + lacking[TURN_OTHER_ROWS], "row");
	list_omitted(&omitted, lacking[TURN_FIRST_NOTE] + lacking[TURN_OTHER_NOTES], "note");
	for (uint32_t i = 0; i < columns.strings.count; i++)
		output_printf(&omitted, "%s%s", omitted.buffer.count ? ", " : "",
			      string_table_get(&columns, i));
	print_ending(destination, output_text(&omitted), text->next);
}

/* Single runs of two commands are better repeated than read. NULL for any others. */
static char *command_to_repeat(const struct pairing *pairing)
{
	const char *base = pairing->base->subject, *new = pairing->new->subject;
	if (MAX(pairing->runs[0], pairing->runs[1]) > 1 || !strcmp(base, new) ||
	    strchr("-", *base) || strchr("-", *new))
		return NULL;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, "leadsamp batch");
	output_shell_word(&line, base);
	output_shell_word(&line, new);
	return xstrdup(output_text(&line));
}

/* It looks at the row that the answer names, on the side that has more of it. */
static char *command_to_look(struct query query, const struct digest *digest,
			     const struct pairing *pairing)
{
	const struct comparison *comparison = digest->comparison;
	const struct compared_row *cause = digest->cause;
	const struct compared_event *event = pairing->rows.items->event;
	if (event != comparison->events.items && !event->is_metric &&
	    strcmp(event->name, WALL_TIME) != 0)
		query.event = event->name;
	CLEANUP(conclusions_deinit) struct conclusions conclusions = { .next = NEXT_FUNCTIONS };
	bool is_function = cause && cause->symbol && cause->object;
	if (is_function && comparison->has_stacks)
		conclusions_set_next(&conclusions, NEXT_CALLERS, cause->symbol);
	else if (is_function && *cause->object == '/')
		conclusions_set_next(&conclusions, NEXT_LINES, cause->symbol);
	else if (cause && comparison->by_call && cause->key->region)
		conclusions =
			(struct conclusions){ .next = NEXT_REGION, .subject = cause->key->region };
	bool shrank = cause && cause->contrast.new < cause->contrast.base;
	struct profile_source source = { (shrank ? pairing->base : pairing->new)->path };
	return next_command(&query, &(struct profile){ .sources = { &source, 1 } }, &conclusions);
}

void print_comparison_text(const struct query *query, const struct comparison *comparison,
			   struct destination *destination)
{
	struct comparison_text text = { comparison };
	const struct pairing *pairings = comparison->pairings.items;
	size_t chosen = 0;
	vector_resize(&text.digests, comparison->pairings.count);
	for (size_t i = text.digests.count; i--;) {
		struct digest *digest = &text.digests.items[i];
		*digest = (struct digest){ name_as_it_is, SIZE_MAX };
		digest_build(digest, comparison, &pairings[i]);
		chosen = digest->cause ? i : chosen;
		vector_for_each(section, &digest->sections) {
			table_order_columns(&section->table);
			table_fit(&section->table, destination->columns);
		}
	}
	text.next =
		command_to_repeat(&pairings[chosen])
			?: command_to_look(*query, &text.digests.items[chosen], &pairings[chosen]);
	print_to_fit(&(struct report){ query, .context = &text }, print_items,
		     count_items(&text, (size_t[TURNS]){ 0 }), ITEMS_WANTED, destination);
	free(text.next);
	vector_for_each(digest, &text.digests)
		digest_deinit(digest);
	vector_deinit(&text.digests);
}
