#include "ledger/transcribe/processes.h"

#include "base/clock.h"
#include "base/files.h"
#include "format/schema.h"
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
	bool is_forked; /* and it has not called exec since */
	bool first_has_exited, is_unwritten;
};

void process_table_init(struct process_table *table, const struct description *description,
			struct writer *writer)
{
	*table = (struct process_table){ writer,
					 description_find_field(description, ppid_field.name),
					 description_find_field(description, cmdline_field.name) };
	if (!proc_has_our_pids())
		table->cmdline = NOT_DECLARED;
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

static char *read_arguments(int32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[NAME_BYTES_MAX];
	/* One read sees one program. */
	ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text));
	while (length > 0 && !text[length - 1])
		length--;
	for (ssize_t i = 0; i < length; i++)
		text[i] = text[i] ?: ' ';
	return length > 0 ? xstrndup(text, (size_t)length) : NULL;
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
	command->text = read_arguments(command->pid);
	if (command->text && entry->ppid == UNKNOWN_ID)
		entry->ppid = read_ppid(command->pid);
	command->to_ns = monotonic_ns();
	command->tries_left = command->text ? 0 : command->tries_left - 1;
}

/* The entry's program ended at that time, so what was read of its pid later is another's. */
static void discard_later_reading(struct process_table *table, struct process_entry *entry,
				  uint64_t time_ns, uint64_t read_ns)
{
	entry->command.tries_left = 0;
	if (!entry->command.text || entry->command.pid != entry->record.pid || read_ns < time_ns)
		return;
	vector_for_each(place, &table->unwritten) {
		struct command_line *copy = &table->entries.items[*place].command;
		if (copy->pid == entry->record.pid && copy->to_ns == entry->command.to_ns)
			free(TAKE(copy->text));
	}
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

/* Its command line is yet to be read. */
static void begin_program(struct process_table *table, struct process_entry *entry)
{
	free(entry->command.text);
	entry->command =
		(struct command_line){ .tries_left =
					       table->cmdline == NOT_DECLARED ? 0 : READ_TRIES };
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

static void change_program(struct process_table *table, struct process_entry *entry,
			   uint64_t time_ns)
{
	discard_later_reading(table, entry, time_ns, entry->command.to_ns);
	if (!entry->is_forked || time_ns > entry->record.start_ns + LAUNCH_NS) {
		if (entry->is_unwritten)
			write_entry(table, entry, time_ns);
		entry->record.before_exec = entry->record.id;
		entry->record.id = ++table->last_id;
	}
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
		child->record.parent = parent->record.id;
		/* It then runs its parent's program. A parent that could not be read is no guide.
		 */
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

void process_table_feed(struct process_table *table, const struct kernel_record *record)
{
	if (table->ppid == NOT_DECLARED || record->pid <= 0)
		return;
	struct process_entry *entry = find_entry(table, record->pid);
	bool is_exec =
		record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (record->type == PERF_RECORD_FORK && record->pid != record->parent.pid) {
		feed_fork(table, record);
	} else if (!entry && record->type == PERF_RECORD_COMM) {
		entry = begin_process(table, record->pid, record->time_ns);
		/* The command itself is measured from its exec on. */
		entry->record.start_ns = is_exec ? record->time_ns : 0;
		try_reading(entry);
	} else if (entry && record->type == PERF_RECORD_FORK) {
		entry->threads++;
	} else if (entry && record->type == PERF_RECORD_EXIT) {
		feed_exit(table, entry, record);
	} else if (entry && is_exec) {
		/* Any thread may call it, and the first one then seems to exit. */
		entry->record.end_ns = entry->threads = entry->first_has_exited = 0;
		change_program(table, entry, record->time_ns);
		try_reading(entry);
	} else if (entry) {
		try_reading(entry);
	}
}

void process_table_doubt(struct process_table *table, uint64_t since_ns)
{
	vector_for_each(entry, &table->entries)
		if (!entry->record.end_ns)
			change_program(table, entry, since_ns);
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
