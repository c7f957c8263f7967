#include "report/tables/locks.h"

#include "base/short_symbol.h"
#include "report/tables/text_cells.h"

enum {
	NEARLY_ALL_PERCENT = 95,
};

/* The largest of a list, with its share unless that is nearly all. */
static void add_largest(struct table *table, const struct lock_row *lock, enum lock_list list,
			bool is_brief)
{
	const struct lock_share *first = lock->lists[list].items;
	if (!first) {
		table_add(table, STYLE_DIM, "[unknown]");
		return;
	}
	uint64_t whole_ns = lock_list_whole_ns(lock, list);
	AUTO_FREE char *name =
		first->tid ? xasprintf("%d", first->tid)
			   : shorten_symbol(first->name ?: "[gap]",
					    is_brief ? TABLE_TEXT_WIDTH_FAIR : SIZE_MAX);
	unsigned percent = (unsigned)proportion(100, first->ns, MAX(whole_ns, first->ns));
	if (percent >= NEARLY_ALL_PERCENT)
		table_add(table, STYLE_PLAIN, name);
	else
		table_addf(table, STYLE_PLAIN, "%s (%u%%)", name, percent);
}

static size_t rows_shown(const struct lock_table *locks, size_t limit)
{
	return MIN(locks->rows.count, limit ?: SIZE_MAX);
}

void print_locks_text(const struct lock_table *locks, size_t limit, struct destination *destination)
{
	print_profile_heading(locks->profile, false, destination);
	print_findings(&locks->profile->findings, destination);
	if (!locks->rows.count) {
		print_prose(destination, STYLE_PLAIN, "No thread was seen to wait for a lock.");
		return;
	}
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, "blocked-time", COLUMN_NUMBER);
	table_add_column(&table, "waits", COLUMN_NUMBER);
	table_add_column(&table, "lock", COLUMN_TEXT);
	table_add_column(&table, "waited in", COLUMN_TEXT);
	table_add_column(&table, "held in", COLUMN_TEXT);
	table_add_column(&table, "holder", COLUMN_WORD)->dispensable = 1;
	table_add_column(&table, "longest", COLUMN_NUMBER)->dispensable = 2;
	table_add_column(&table, "pid", COLUMN_NUMBER)->dispensable = 3;
	bool has_others = false, has_unknown = false;
	for (size_t i = 0; i < rows_shown(locks, limit); i++) {
		const struct lock_row *lock = &locks->rows.items[i];
		has_others |= !lock->is_mutex;
		has_unknown |= !lock->name;
		table_add(&table, STYLE_PLAIN, format_duration(lock->blocked_ns).text);
		table_add(&table, STYLE_PLAIN, format_count(lock->waits).text);
		table_addf(&table, STYLE_PLAIN, "%s%s", lock->name ?: "[unknown]",
			   lock->is_mutex ? "" : " *");
		for (enum lock_list list = 0; list < LOCK_LISTS; list++)
			add_largest(&table, lock, list, destination->columns);
		table_add(&table, STYLE_PLAIN, format_duration(lock->longest_ns).text);
		table_addf(&table, STYLE_PLAIN, "%d", lock->pid);
	}
	output_char(&destination->output, '\n');
	table_print(&table, destination);
	output_char(&destination->output, '\n');
	print_omissions(&table, destination);
	print_prose(destination, STYLE_DIM, "held in: what the holder did while others waited");
	if (has_unknown)
		print_prose(destination, STYLE_DIM,
			    "[unknown]: waits that ended before their mutex could be read");
	if (has_others)
		print_prose(
			destination, STYLE_DIM,
			"*: no mutex, but a futex such as a condition variable's; its holder is "
			"the thread that woke the waiter");
}

static void write_shares(struct data_writer *writer, const char *key, const struct lock_row *lock,
			 enum lock_list list)
{
	open_list(writer, key);
	vector_for_each(share, &lock->lists[list]) {
		open_object(writer, NULL);
		if (list == LOCK_HOLDERS)
			write_value(writer, "tid", id_value(share->tid));
		write_text(writer, list == LOCK_HOLDERS ? "comm" : "symbol", share->name);
		write_number(writer, "duration_ns", share->ns);
		close_object(writer);
	}
	close_list(writer);
}

static struct lock_share largest(const struct lock_row *lock, enum lock_list list)
{
	return lock->lists[list].count ? lock->lists[list].items[0]
				       : (struct lock_share){ .tid = UNKNOWN_ID };
}

static void write_lock(struct data_writer *writer, const struct lock_row *lock)
{
	open_object(writer, NULL);
	write_text(writer, "lock", lock->name);
	write_value(writer, "pid", id_value(lock->pid));
	write_flag(writer, "mutex", lock->is_mutex);
	write_number(writer, "waits", lock->waits);
	open_group(writer, "counts", GROUP_BARE_LABELS);
	write_number(writer, "blocked-time", lock->blocked_ns);
	close_group(writer);
	write_number(writer, "longest_ns", lock->longest_ns);
	write_text(writer, "waited_in", largest(lock, LOCK_WAITED_IN).name);
	write_text(writer, "held_in", largest(lock, LOCK_HELD_IN).name);
	write_value(writer, "holder", id_value(largest(lock, LOCK_HOLDERS).tid));
	if (writer->format != DATA_CSV) {
		write_shares(writer, "waiting_functions", lock, LOCK_WAITED_IN);
		write_shares(writer, "holding_functions", lock, LOCK_HELD_IN);
		write_shares(writer, "holders", lock, LOCK_HOLDERS);
	}
	close_object(writer);
}

void print_locks_data(const struct lock_table *locks, size_t limit, enum data_format format,
		      struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, format);
	if (wants_header(&writer))
		write_lock(&writer, &(struct lock_row){ 0 });
	if (format != DATA_CSV) {
		open_object(&writer, NULL);
		write_profile(&writer, locks->profile, false);
		open_list(&writer, "rows");
	}
	for (size_t i = 0; i < rows_shown(locks, limit); i++)
		write_lock(&writer, &locks->rows.items[i]);
	if (format != DATA_CSV) {
		close_list(&writer);
		close_object(&writer);
	}
}
