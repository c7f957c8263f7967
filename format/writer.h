/* Appends chunks to a recording. After a failed write, it must not be used again. */
#pragma once

#include "base/error.h"
#include "format/block.h"

struct writer;

/* Writes the header and the description. `fd` and `description` must outlive the writer. */
struct error *writer_create(int fd, const struct description *description, struct writer **result)
	MUST_USE;
void writer_destroy(struct writer *writer);
DEFINE_AUTO_DESTROY(writer)

/* For a file that is read once and thrown away: it is hardly compressed. */
void writer_favour_speed(struct writer *writer);

/* These are held until writer_flush(). */
void writer_add_object(struct writer *writer, const struct object_record *object);
void writer_add_function(struct writer *writer, const struct function_record *function);
void writer_add_journal(struct writer *writer, const struct journal_entry *entry);
/* So much is held that it should be flushed now. */
bool writer_is_full(const struct writer *writer);
struct error *writer_flush(struct writer *writer) MUST_USE;

/* These flush first. The block is from a block_builder, after block_sort_locations(). */
struct error *writer_write_block(struct writer *writer, const struct block *block) MUST_USE;
struct error *writer_finish(struct writer *writer, const struct summary *summary) MUST_USE;

uint64_t writer_size(const struct writer *writer);
