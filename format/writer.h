/* Appends chunks to a recording. After a failed write, it must not be used again. */
#pragma once

#include "base/error.h"
#include "format/packer.h"

struct writer;

/* How a file gets new contents at one stroke. */
struct file_swap {
	void *context;
	/* A new, empty file, or -1. */
	int (*begin)(void *context);
	/* With `keep`, it takes the name and the descriptor of the old. False if it was dropped. */
	bool (*end)(void *context, bool keep);
};

struct writer_plan {
	int fd; /* where chunks go as they come, or -1 */
	int last_fd; /* where the last stretch goes at the end, or -1 */
	uint64_t last_ns; /* the length of that, or 0 */
	bool switches; /* from file to file, each a part with all the names */
	bool is_live; /* a reader follows it */
	/* If set, `last_fd` is a file that is kept up to date, in case the recorder is killed. */
	struct file_swap swap;
};

#define WRITE_TO(descriptor) ((struct writer_plan){ descriptor, -1 })

/* Writes the header and the description, whose text must outlive the writer, as must the files. */
struct error *writer_create(struct writer_plan plan, const struct description *description,
			    struct writer **result) MUST_USE;
void writer_destroy(struct writer *writer);
DEFINE_AUTO_DESTROY(writer)

/* For a file that is read once and thrown away: it is hardly compressed. */
void writer_favour_speed(struct writer *writer);

/* These are held until writer_flush(). */
void writer_add_object(struct writer *writer, const struct object_record *object);
void writer_add_function(struct writer *writer, const struct function_record *function);
void writer_add_region(struct writer *writer, const struct region_record *region);
void writer_add_process(struct writer *writer, const struct process_record *process);
void writer_add_journal(struct writer *writer, const struct journal_entry *entry);
/* So much is held that it should be flushed now. */
bool writer_is_full(const struct writer *writer);
struct error *writer_flush(struct writer *writer) MUST_USE;

/*
 * Any thread may pack a block at any time. It is from a block_builder, after
 * block_sort_locations(). `kind` is that of its calls, or NOT_DECLARED for readouts.
 */
struct error *writer_pack_block(const struct writer *writer, struct packer *packer,
				const struct block *block, uint32_t kind) MUST_USE;
/* It flushes first. */
struct error *writer_write_packed(struct writer *writer, struct packer *packer) MUST_USE;
/* All that happened before that time has been given. */
struct error *writer_end_round(struct writer *writer, uint64_t time_ns,
			       const struct summary *so_far) MUST_USE;
/*
 * With `last_ns`, after a round: the last stretch may begin here. `state` begins with the kernel's
 * total of each event, and the rest of it is the caller's. True if a file was begun anew, and so
 * has lost its earlier journal.
 */
bool writer_begin_stretch(struct writer *writer, uint64_t time_ns, const u64_vector *state);
/* With `last_ns`: nothing from that time on is dropped, until another is given. */
void writer_keep_from(struct writer *writer, uint64_t time_ns);
/* Where the stretch begins; 0 if it is the whole run. */
uint64_t writer_kept_from(const struct writer *writer);
/* That of the stretch which would be written now. It is empty if that is the whole run. */
const u64_vector *writer_state_at_start(const struct writer *writer);
/* Ends the file and goes on in `fd`; or, with `last_ns`, writes the last stretch there. `note` is
 * for that file alone, or NULL. */
struct error *writer_rotate(struct writer *writer, const struct summary *so_far,
			    const struct journal_entry *note, int fd) MUST_USE;
struct error *writer_finish(struct writer *writer, const struct summary *summary) MUST_USE;

uint64_t writer_size(const struct writer *writer);
