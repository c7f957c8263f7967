#include "report/tables/waits.h"

#include "base/arithmetic.h"
#include "base/short_symbol.h"
#include "base/table.h"

enum {
	OWN_FRAMES_SHOWN = 3,
};

#define for_each_wait(wait, profile, count)                                                        \
	for (const struct long_wait *(wait) = (profile)->longest_waits.items;                      \
	     (wait) < (profile)->longest_waits.items + MIN(count, (profile)->longest_waits.count); \
	     (wait)++)

/* The program's own frames, after the system's function that they called. */
static void add_place(struct table *table, const struct long_wait *wait, bool is_brief)
{
	if (!wait->depth) {
		table_addf(table, STYLE_YELLOW, "[gap: %s]", gap_cause_name(wait->cause));
		return;
	}
	uint32_t first = 0;
	while (first < wait->depth && !wait->stack[first].is_own)
		first++;
	bool has_own = first < wait->depth;
	first = has_own && first ? first - 1 : 0;
	CLEANUP(output_deinit) struct output place;
	output_init(&place, OUTPUT_TO_MEMORY, NULL);
	for (uint32_t i = first, shown = 0; i < wait->depth && shown <= OWN_FRAMES_SHOWN; i++) {
		if (shown && has_own && !wait->stack[i].is_own)
			continue;
		AUTO_FREE char *brief =
			shorten_symbol(wait->stack[i].symbol, TABLE_TEXT_WIDTH_FAIR);
		output_printf(&place, "%s%s", shown++ ? " < " : "",
			      is_brief ? brief : wait->stack[i].symbol);
	}
	table_add(table, STYLE_PLAIN, output_text(&place));
}

static void add_stack(struct table *table, const struct long_wait *wait)
{
	CLEANUP(output_deinit) struct output stack;
	output_init(&stack, OUTPUT_TO_MEMORY, NULL);
	for (uint32_t i = 0; i < wait->depth; i++)
		output_printf(&stack, "%s%s", i ? " < " : "", wait->stack[i].symbol);
	table_add(table, STYLE_PLAIN, output_text(&stack));
}

static void print_table(const struct profile *profile, size_t count, bool are_whole,
			struct destination *destination)
{
	bool has_wakers = false, has_cuts = false, has_delays = false, has_locks = false;
	for_each_wait(wait, profile, count)
	{
		has_wakers |= value_is_known(wait->waker);
		has_cuts |= wait->clipped != 0;
		has_delays |= wait->rank == WAIT_ON_PATH;
		has_locks |= wait->lock && value_is_known(wait->holder);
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
	if (has_locks)
		table_add_column(&table, "lock", COLUMN_TEXT)->dispensable = 3;
	table_add_column(&table, "place < its callers", COLUMN_TEXT);
	table.yields_to_text = 3;
	for_each_wait(wait, profile, count)
	{
		const char *event = profile->events.items[wait->event].name;
		table_addf(&table, STYLE_PLAIN, "%s%s%s", wait->rank == WAIT_ON_PATH ? "*" : "",
			   wait->clipped ? ">" : "", format_duration(wait->length_ns).text);
		table_addf(&table, STYLE_PLAIN, "%.3fs", (double)wait->from_ns / 1e9);
		table_addf(&table, STYLE_PLAIN, "%.*s", (int)strcspn(event, "-"), event);
		if (profile->sources.count > 1)
			table_add(&table, STYLE_DIM, wait->path);
		table_addf(&table, STYLE_PLAIN, "%d", wait->origin.tid);
		table_add(&table, STYLE_PLAIN, wait->origin.comm);
		if (has_wakers)
			table_addf(&table, STYLE_PLAIN, "%.0d", (int)wait->waker.number);
		if (has_locks)
			table_add(&table, STYLE_PLAIN, wait->lock ?: "");
		if (are_whole && wait->depth && !destination->columns)
			add_stack(&table, wait);
		else
			add_place(&table, wait, destination->columns);
	}
	output_char(&destination->output, '\n');
	AUTO_FREE char *heading =
		xasprintf("The longest waits%s%s%s", are_whole ? "" : ", at most 3 from one place",
			  has_delays ? " (*: on the critical path)" : "",
			  has_cuts ? " (>: only this much was seen)" : "");
	print_prose(destination, STYLE_BOLD, heading);
	table_print(&table, destination);
}

void print_first_waits(const struct profile *profile, size_t count, struct destination *destination)
{
	if (profile->longest_waits.count)
		print_table(profile, count, false, destination);
}

void print_longest_waits(const struct profile *profile, struct destination *destination)
{
	print_first_waits(profile, LONGEST_WAITS, destination);
}

void print_waits_text(const struct profile *profile, struct destination *destination)
{
	print_profile_heading(profile, false, destination);
	print_findings(&profile->findings, destination);
	if (!profile->longest_waits.count) {
		print_prose(destination, STYLE_PLAIN, "There are no waits to list.");
		return;
	}
	print_table(profile, SIZE_MAX, true, destination);
	if (destination->columns)
		print_prose(destination, STYLE_DIM, "A pipe gets the whole stacks.");
}

static void write_stack(struct data_writer *writer, const struct long_wait *wait)
{
	if (writer->format != DATA_CSV) {
		open_list(writer, "stack");
		for (uint32_t i = 0; i < wait->depth; i++)
			write_text(writer, NULL, wait->stack[i].symbol);
		close_list(writer);
		return;
	}
	CLEANUP(output_deinit) struct output stack;
	output_init(&stack, OUTPUT_TO_MEMORY, NULL);
	for (uint32_t i = 0; i < wait->depth; i++)
		output_printf(&stack, "%s%s", i ? ";" : "", wait->stack[i].symbol);
	write_text(writer, "stack", output_text(&stack));
}

static void write_wait(struct data_writer *writer, const struct profile *profile,
		       const struct long_wait *wait)
{
	open_object(writer, NULL);
	write_text(writer, "event", profile->events.items[wait->event].name);
	write_number(writer, "duration_ns", wait->length_ns);
	write_number(writer, "from_ns", wait->from_ns);
	write_flag(writer, "began_earlier", wait->clipped & WAIT_BEGAN_EARLIER);
	write_flag(writer, "unfinished", wait->clipped & WAIT_GOES_ON);
	write_value(writer, "critical",
		    profile_path_ns(profile) ? FLAG_VALUE(wait->rank == WAIT_ON_PATH) : NULL_VALUE);
	write_text(writer, "file", wait->path);
	write_value(writer, "pid", id_value(wait->origin.pid));
	write_value(writer, "tid", id_value(wait->origin.tid));
	write_value(writer, "comm", text_value(wait->origin.comm));
	write_value(writer, "waker", wait->waker);
	write_text(writer, "lock", wait->lock);
	write_value(writer, "holder", wait->holder);
	write_text(writer, "cause", gap_cause_name(wait->cause));
	write_stack(writer, wait);
	close_object(writer);
}

static void write_waits(struct data_writer *writer, const char *key, const struct profile *profile)
{
	open_list(writer, key);
	vector_for_each(wait, &profile->longest_waits)
		write_wait(writer, profile, wait);
	close_list(writer);
}

void write_longest_waits(struct data_writer *writer, const struct profile *profile)
{
	if (profile->longest_waits.count)
		write_waits(writer, "longest_waits", profile);
}

void print_waits_data(const struct profile *profile, enum data_format format,
		      struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, format);
	if (wants_header(&writer)) {
		write_wait(&writer, profile, &(struct long_wait){ 0 });
		vector_for_each(wait, &profile->longest_waits)
			write_wait(&writer, profile, wait);
		return;
	}
	struct profile totals = *profile;
	totals.longest_waits.count = 0;
	open_object(&writer, NULL);
	write_profile(&writer, &totals, false);
	write_waits(&writer, "rows", profile);
	close_object(&writer);
}
