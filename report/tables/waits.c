#include "report/tables/waits.h"

#include "base/arithmetic.h"
#include "base/short_symbol.h"
#include "base/table.h"

enum {
	OWN_FRAMES_SHOWN = 3,
};

#define for_each_wait(wait, profile, count)                                                        \
	for (const struct long_wait *(wait) = (profile)->longest_waits;                            \
	     (wait) < (profile)->longest_waits + MIN(count, LONGEST_WAITS) && (wait)->length_ns;   \
	     (wait)++)

/* The program's own frames, after the system's function that they called. */
static void add_place(struct table *table, const struct long_wait *wait, bool is_brief)
{
	if (!wait->depth) {
		table_addf(table, STYLE_YELLOW, "[gap: %s]", gap_cause_name(wait->cause));
		return;
	}
	uint32_t first = 0;
	while (first < wait->depth && !wait->is_own[first])
		first++;
	bool has_own = first < wait->depth;
	first = has_own && first ? first - 1 : 0;
	CLEANUP(output_deinit) struct output place;
	output_init(&place, OUTPUT_TO_MEMORY, NULL);
	for (uint32_t i = first, shown = 0; i < wait->depth && shown <= OWN_FRAMES_SHOWN; i++) {
		if (shown && has_own && !wait->is_own[i])
			continue;
		AUTO_FREE char *brief = shorten_symbol(wait->stack[i], TABLE_TEXT_WIDTH_FAIR);
		output_printf(&place, "%s%s", shown++ ? " < " : "",
			      is_brief ? brief : wait->stack[i]);
	}
	table_add(table, STYLE_PLAIN, output_text(&place));
}

void print_first_waits(const struct profile *profile, size_t count, struct destination *destination)
{
	bool has_wakers = false, has_cuts = false;
	if (!profile->longest_waits->length_ns)
		return;
	for_each_wait(wait, profile, count)
	{
		has_wakers |= value_is_known(wait->waker);
		has_cuts |= wait->clipped != 0;
	}
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, "length", COLUMN_NUMBER);
	table_add_column(&table, "from", COLUMN_NUMBER);
	table_add_column(&table, "state", COLUMN_WORD)->dispensable = 1;
	if (profile->sources.count > 1)
		table_add_column(&table, "file", COLUMN_TEXT)->dispensable = 4;
	table_add_column(&table, "tid", COLUMN_NUMBER);
	table_add_column(&table, "comm", COLUMN_TEXT)->dispensable = 3;
	if (has_wakers)
		table_add_column(&table, "waker", COLUMN_NUMBER)->dispensable = 2;
	table_add_column(&table, "place < its callers", COLUMN_TEXT);
	table.yields_to_text = 3;
	for_each_wait(wait, profile, count)
	{
		const char *event = profile->events.items[wait->event].name;
		table_addf(&table, STYLE_PLAIN, "%s%s", wait->clipped ? ">" : "",
			   format_duration(wait->length_ns).text);
		table_addf(&table, STYLE_PLAIN, "%.3fs", (double)wait->from_ns / 1e9);
		table_addf(&table, STYLE_PLAIN, "%.*s", (int)strcspn(event, "-"), event);
		if (profile->sources.count > 1)
			table_add(&table, STYLE_DIM, wait->path);
		table_addf(&table, STYLE_PLAIN, "%d", wait->origin.tid);
		table_add(&table, STYLE_PLAIN, wait->origin.comm);
		if (has_wakers)
			table_addf(&table, STYLE_PLAIN, "%.0d", (int)wait->waker.number);
		add_place(&table, wait, destination->columns);
	}
	output_char(&destination->output, '\n');
	print_prose(destination, STYLE_BOLD,
		    has_cuts ? "The longest waits, at most 3 of a kind (>: only this much was seen)"
			     : "The longest waits, at most 3 of a kind");
	table_print(&table, destination);
}

void print_longest_waits(const struct profile *profile, struct destination *destination)
{
	print_first_waits(profile, LONGEST_WAITS, destination);
}

void write_longest_waits(struct data_writer *writer, const struct profile *profile)
{
	if (!profile->longest_waits->length_ns)
		return;
	open_list(writer, "longest_waits");
	for_each_wait(wait, profile, LONGEST_WAITS)
	{
		open_object(writer, NULL);
		write_text(writer, "event", profile->events.items[wait->event].name);
		write_number(writer, "duration_ns", wait->length_ns);
		write_number(writer, "from_ns", wait->from_ns);
		write_flag(writer, "began_earlier", wait->clipped & WAIT_BEGAN_EARLIER);
		write_flag(writer, "unfinished", wait->clipped & WAIT_GOES_ON);
		write_text(writer, "file", wait->path);
		write_value(writer, "pid", id_value(wait->origin.pid));
		write_value(writer, "tid", id_value(wait->origin.tid));
		write_value(writer, "comm", text_value(wait->origin.comm));
		write_value(writer, "waker", wait->waker);
		write_text(writer, "cause", gap_cause_name(wait->cause));
		open_list(writer, "stack");
		for (uint32_t i = 0; i < wait->depth; i++)
			write_text(writer, NULL, wait->stack[i]);
		close_list(writer);
		close_object(writer);
	}
	close_list(writer);
}
