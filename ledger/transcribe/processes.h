/*
 * Each process's parent, lifetime and command line. The kernel's records lack the last, so it is
 * read from /proc, later than the exec that it belongs to. It is kept only once the records up to
 * that moment show that the pid still ran the same program. Feed it in time order.
 */
#pragma once

#include "base/map.h"
#include "format/kernel_record.h"
#include "format/writer.h"

struct process_table {
	struct writer *writer;
	uint32_t ppid, cmdline; /* places among the fields */
	bool reads_proc;
	const char *launched; /* the line of the command that is measured, or NULL */
	uint32_t last_id;
	VECTOR(struct process_entry) entries; /* until its pid is used again, or it is long dead */
	size_t kept; /* when the dead were last forgotten */
	struct map by_pid;
	u32_vector unwritten; /* places in `entries` */
};

void process_table_init(struct process_table *table, const struct description *description,
			struct writer *writer);
void process_table_deinit(struct process_table *table);

/* Any record of a name, a fork, an exit or a command line. */
void process_table_feed(struct process_table *table, const struct kernel_record *record);
/* Such records were lost after that time, so any process may have called exec. */
void process_table_doubt(struct process_table *table, uint64_t since_ns);
/* Writes what is certain, given that all records up to that time have been fed. */
void process_table_flush(struct process_table *table, uint64_t time_ns, bool is_last);

/*
 * With its words quoted as for a shell. The caller frees it. NULL if the process is gone, is the
 * kernel's, or has not finished its exec.
 */
char *read_command_line(int32_t pid, bool *is_gone);

/* For an origin; 0 if there is none. Many threads may ask at once. */
uint32_t process_table_id(const struct process_table *table, int32_t pid);
