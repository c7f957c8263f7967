#include "ledger/transcribe/processes.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/files.h"
#include "format/schema.h"
#include "ledger/transcribe/counters.h"
#include "ledger/transcribe/tasks.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	/* An exec this soon after a fork is one launch, all of which goes to the new program. */
	LAUNCH_NS = 100 * NS_PER_MS,
	/* A command line is empty until its exec is nearly over, and always for a kernel thread. */
	READ_TRIES = 12,
};

struct command_line {
	char *text; /* or NULL */
	int32_t pid; /* whose it was read as; a child has a copy of its parent's */
	uint64_t from_ns, to_ns; /* when that was */
	unsigned tries_left;
};

struct process_entry {
	struct process_record record;
	int32_t ppid;
	struct command_line command;
	uint32_t threads; /* beside the first, as far as they were seen to begin */
	bool is_forked; /* and it has called neither exec nor fork since */
	bool first_has_exited, is_unwritten;
};

void process_table_init(struct process_table *table, const struct description *description,
			struct writer *writer)
{
	*table = (struct process_table){ writer,
					 description_find_field(description, ppid_field.name),
					 description_find_field(description, cmdline_field.name) };
	table->reads_proc = table->cmdline != NOT_DECLARED && proc_has_our_pids();
	if (table->cmdline != NOT_DECLARED && !description->on_whole_cpus && *description->command)
		table->launched = description->command;
}

void process_table_deinit(struct process_table *table)
{
	vector_for_each(entry, &table->entries)
		free(entry->command.text);
	vector_deinit(&table->entries);
	map_deinit(&table->by_pid);
	vector_deinit(&table->unwritten);
}

static struct process_entry *find_entry(const struct process_table *table, int32_t pid)
{
	const uint32_t *place = map_find(&table->by_pid, (uint32_t)pid, 0);
	return place ? &table->entries.items[*place] : NULL;
}

uint32_t process_table_id(const struct process_table *table, int32_t pid)
{
	const struct process_entry *entry = find_entry(table, pid);
	return entry ? entry->record.id : 0;
}

static void mark_unwritten(struct process_table *table, struct process_entry *entry)
{
	if (!entry->is_unwritten)
		vector_push(&table->unwritten, (uint32_t)(entry - table->entries.items));
	entry->is_unwritten = true;
}

char *read_command_line(int32_t pid, bool *is_gone)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	*is_gone = fd < 0;
	char words[NAME_BYTES_MAX + 1];
	/* One read sees one program. */
	ssize_t length = fd < 0 ? 0 : read(fd, words, NAME_BYTES_MAX);
	while (length > 0 && !words[length - 1])
		length--;
	if (length <= 0)
		return NULL;
	words[length] = '\0';
	/* A title that a server gave itself is one word with spaces, and no shell's. */
	if (strlen(words) == (size_t)length)
		return xstrdup(words);
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	for (const char *word = words; word < words + length; word += strlen(word) + 1)
		output_shell_word(&line, word);
	return xstrndup(output_text(&line), MIN(line.buffer.count, (size_t)NAME_BYTES_MAX));
}

static int32_t read_ppid(int32_t pid)
{
	AUTO_FREE char *stat = read_text_file("/proc/%d/stat", pid);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	const size_t skipped = strlen(") S ");
	long ppid =
		name_end && strlen(name_end) > skipped ? strtol(name_end + skipped, NULL, 10) : 0;
	return ppid > 0 ? (int32_t)ppid : UNKNOWN_ID;
}

static void try_reading(struct process_entry *entry)
{
	struct command_line *command = &entry->command;
	if (!command->tries_left)
		return;
	command->pid = entry->record.pid;
	command->from_ns = monotonic_ns();
	bool is_gone;
	command->text = read_command_line(command->pid, &is_gone);
	command->to_ns = monotonic_ns();
	command->tries_left = command->text || is_gone ? 0 : command->tries_left - 1;
}

/* Replaces what was read for the entry, also in the children that took a copy of it. */
static void replace_reading(struct process_table *table, const struct process_entry *entry,
			    struct command_line reading)
{
	const struct command_line old = entry->command;
	vector_for_each(place, &table->unwritten) {
		struct command_line *copy = &table->entries.items[*place].command;
		if (copy->pid != old.pid || copy->to_ns != old.to_ns)
			continue;
		free(copy->text);
		*copy = reading;
		copy->text = reading.text ? xstrdup(reading.text) : NULL;
	}
}

/* The entry's program ended at that time, so what was read of its pid later is another's. */
static void discard_later_reading(struct process_table *table, struct process_entry *entry,
				  uint64_t time_ns, uint64_t read_ns)
{
	entry->command.tries_left = 0;
	if (entry->command.text && entry->command.pid == entry->record.pid && read_ns >= time_ns)
		replace_reading(table, entry, (struct command_line){ 0 });
}

/* It was read at the record's time. An earlier reading is the likelier to be of this program. */
static void feed_command_line(struct process_table *table, struct process_entry *entry,
			      const struct kernel_record *record)
{
	struct command_line reading = { (char *)record->command_line.text, record->pid,
					record->time_ns, record->command_line.read_by_ns };
	if (entry->record.end_ns || (entry->command.text && entry->command.to_ns <= reading.to_ns))
		return;
	entry->record.has_values = true;
	mark_unwritten(table, entry);
	if (entry->command.text) {
		replace_reading(table, entry, reading);
		return;
	}
	entry->command = reading;
	entry->command.text = xstrdup(reading.text);
}

static void write_entry(struct process_table *table, struct process_entry *entry, uint64_t time_ns)
{
	struct field_value values[2];
	size_t count = 0;
	if (entry->ppid != UNKNOWN_ID)
		values[count++] = (struct field_value){ table->ppid, id_value(entry->ppid) };
	if (entry->command.text && entry->command.to_ns <= time_ns)
		values[count++] =
			(struct field_value){ table->cmdline, TEXT_VALUE(entry->command.text) };
	struct process_record record = entry->record;
	record.values = (struct field_values){ values, count };
	writer_add_process(table->writer, &record);
	entry->record.has_values = false;
}

static void begin_program(struct process_table *table, struct process_entry *entry)
{
	free(entry->command.text);
	entry->command = (struct command_line){ .tries_left = table->reads_proc ? READ_TRIES : 0 };
	entry->record.has_values = true;
	mark_unwritten(table, entry);
}

static struct process_entry *begin_process(struct process_table *table, int32_t pid,
					   uint64_t time_ns)
{
	struct process_entry *entry = find_entry(table, pid);
	if (entry) {
		discard_later_reading(table, entry, time_ns, entry->command.to_ns);
		if (entry->is_unwritten)
			write_entry(table, entry, time_ns);
	} else {
		map_set(&table->by_pid, (uint32_t)pid, 0, (uint32_t)table->entries.count);
		vector_push(&table->entries, (struct process_entry){ 0 });
		entry = vector_last(&table->entries);
	}
	*entry = (struct process_entry){ { ++table->last_id, .pid = pid },
					 UNKNOWN_ID,
					 entry->command,
					 .is_unwritten = entry->is_unwritten };
	begin_program(table, entry);
	return entry;
}

/* Unless `is_seen`, the exec is only possible, and the next record keeps this one's start. */
static void change_program(struct process_table *table, struct process_entry *entry,
			   uint64_t time_ns, bool is_seen)
{
	discard_later_reading(table, entry, time_ns, entry->command.to_ns);
	struct process_record *record = &entry->record;
	if (!entry->is_forked || time_ns > record->start_ns + LAUNCH_NS) {
		record->end_ns = is_seen ? time_ns : 0;
		if (entry->is_unwritten || is_seen)
			write_entry(table, entry, time_ns);
		record->before_exec = record->id;
		record->id = ++table->last_id;
		record->start_ns = is_seen ? time_ns : record->start_ns;
	}
	record->end_ns = 0;
	entry->is_forked = false;
	begin_program(table, entry);
}

static void feed_fork(struct process_table *table, const struct kernel_record *record)
{
	struct process_entry *child = begin_process(table, record->pid, record->time_ns);
	struct process_entry *parent = find_entry(table, record->parent.pid);
	child->is_forked = true;
	child->record.start_ns = record->time_ns;
	child->ppid = record->parent.pid > 0 ? record->parent.pid : UNKNOWN_ID;
	if (parent && parent != child) {
		try_reading(parent);
		/* A process that starts others is more than the launch of its next program. */
		parent->is_forked = false;
		child->record.parent = parent->record.id;
		/* Until it calls exec, the child runs its parent's program. */
		if (parent->command.text) {
			child->command = parent->command;
			child->command.text = xstrdup(parent->command.text);
		}
	}
}

static void feed_exit(struct process_table *table, struct process_entry *entry,
		      const struct kernel_record *record)
{
	if (record->tid == record->pid)
		entry->first_has_exited = true;
	else if (entry->threads)
		entry->threads--;
	if (!entry->first_has_exited || entry->threads)
		return;
	discard_later_reading(table, entry, record->time_ns, entry->command.from_ns);
	entry->record.end_ns = record->time_ns;
	mark_unwritten(table, entry);
}

/* A process that was not seen to be forked: the command itself, or one that was there before. */
static void meet_process(struct process_table *table, const struct kernel_record *record,
			 bool is_exec)
{
	bool is_launched = table->launched && is_exec && !table->last_id;
	struct process_entry *entry = begin_process(table, record->pid, record->time_ns);
	entry->record.start_ns = is_exec ? record->time_ns : 0;
	if (table->reads_proc)
		entry->ppid = read_ppid(record->pid);
	if (is_launched)
		entry->command = (struct command_line){ xstrndup(table->launched, NAME_BYTES_MAX) };
	else
		try_reading(entry);
}

void process_table_feed(struct process_table *table, const struct kernel_record *record)
{
	if (table->ppid == NOT_DECLARED || record->pid <= 0)
		return;
	struct process_entry *entry = find_entry(table, record->pid);
	bool is_exec = record_is_exec(record);
	if (record->type == PERF_RECORD_FORK && record->pid != record->parent.pid) {
		feed_fork(table, record);
	} else if (!entry && record->type == PERF_RECORD_COMM) {
		meet_process(table, record, is_exec);
	} else if (entry && record->type == PERF_RECORD_FORK) {
		entry->threads++;
	} else if (entry && record->type == PERF_RECORD_EXIT) {
		feed_exit(table, entry, record);
	} else if (entry && is_exec) {
		/* Any thread may call it, and the first one then seems to exit. */
		entry->threads = entry->first_has_exited = 0;
		change_program(table, entry, record->time_ns, true);
	} else if (entry && record->type == RECORD_COMMAND_LINE) {
		feed_command_line(table, entry, record);
	}
}

void process_table_doubt(struct process_table *table, uint64_t since_ns)
{
	vector_for_each(entry, &table->entries)
		if (!entry->record.end_ns)
			change_program(table, entry, since_ns, false);
}

static void forget_dead(struct process_table *table, uint64_t time_ns)
{
	AUTO_VECTOR u32_vector new_places = { 0 };
	vector_resize(&new_places, table->entries.count);
	table->kept = 0;
	for (size_t i = 0; i < table->entries.count; i++) {
		struct process_entry entry = table->entries.items[i];
		if (!entry.is_unwritten && is_long_dead(entry.record.end_ns, time_ns)) {
			free(entry.command.text);
			map_remove(&table->by_pid, (uint32_t)entry.record.pid, 0);
			continue;
		}
		new_places.items[i] = (uint32_t)table->kept;
		*map_find(&table->by_pid, (uint32_t)entry.record.pid, 0) = (uint32_t)table->kept;
		table->entries.items[table->kept++] = entry;
	}
	table->entries.count = table->kept;
	vector_for_each(place, &table->unwritten)
		*place = new_places.items[*place];
}

void process_table_flush(struct process_table *table, uint64_t time_ns, bool is_last)
{
	size_t kept = 0;
	vector_for_each(place, &table->unwritten) {
		struct process_entry *entry = &table->entries.items[*place];
		if (!is_last)
			try_reading(entry);
		bool may_exec = entry->is_forked && !entry->record.end_ns &&
				time_ns <= entry->record.start_ns + LAUNCH_NS;
		bool is_unsure = entry->command.text && entry->command.to_ns > time_ns;
		if (!is_last && (may_exec || is_unsure || entry->command.tries_left)) {
			table->unwritten.items[kept++] = *place;
			continue;
		}
		write_entry(table, entry, time_ns);
		entry->is_unwritten = false;
	}
	table->unwritten.count = kept;
	if (has_doubled(table->entries.count, table->kept))
		forget_dead(table, time_ns);
}
