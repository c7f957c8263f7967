#include "format/writer.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "format/backlog.h"
#include "format/block_codec.h"
#include "format/description_codec.h"
#include "format/entry_codec.h"
#include "format/schema.h"

#include <errno.h>
#include <fcntl.h>

enum {
	HELD_BYTES_FULL = 1 << 20,
	/* The file of the last stretch is written anew once it holds half a stretch too much. */
	RENEWAL_NS_MIN = NS_PER_S,
};

struct writer {
	struct writer_plan plan;
	struct description description; /* a shallow copy, of the part that is being written */
	struct backlog backlog;
	struct packer packer;
	struct payload names, processes, journal, scratch;
	byte_vector stored;
	u64_vector totals_before; /* the kernel's, at the start of this part; none for zeros */
	uint32_t sequence;
	uint64_t size, start_bytes; /* the second: of the header and the description */
	uint64_t file_from_ns; /* with a swap: where the stretch in the file begins */
	bool scratch_file;
};

static struct error *write_stored(struct writer *writer)
{
	bool has_file = writer->plan.fd >= 0;
	if (has_file && !write_all(writer->plan.fd, writer->stored.items, writer->stored.count)) {
		if (!writer->file_from_ns)
			return error_from_errno(errno, "cannot write the recording");
		/* The stretch is in memory too, and the next renewal may find room for it. */
		writer->plan.fd = -1;
	}
	writer->size += has_file ? writer->stored.count : 0;
	writer->stored.count = 0;
	return NULL;
}

static struct error *write_unkept(struct writer *writer, struct packer *packer)
{
	packer->chunk.sequence = writer->sequence++;
	chunk_header_encode(&packer->chunk, packer->stored.items);
	vector_append(&writer->stored, packer->stored.items, packer->stored.count);
	return write_stored(writer);
}

static struct error *write_packed(struct writer *writer, struct packer *packer)
{
	backlog_add(&writer->backlog, &packer->chunk, packer->stored.items + CHUNK_HEADER_BYTES);
	return write_unkept(writer, packer);
}

static struct error *write_processes(struct writer *writer)
{
	if (!writer->processes.bytes.count)
		return NULL;
	TRY(packer_pack(&writer->packer, CHUNK_NAMES, 0, &writer->processes, writer->scratch_file));
	return write_unkept(writer, &writer->packer);
}

static struct error *write_chunk(struct writer *writer, enum chunk_type type, uint32_t event,
				 struct payload *payload)
{
	if (!payload->bytes.count)
		return NULL;
	TRY(packer_pack(&writer->packer, type, event, payload, writer->scratch_file));
	return write_packed(writer, &writer->packer);
}

static struct error *write_kept(struct writer *writer, const kept_chunks *list)
{
	vector_for_each(kept, list) {
		if (!kept->payload)
			continue;
		struct chunk chunk = kept->chunk;
		chunk.sequence = writer->sequence++;
		vector_extend(&writer->stored, CHUNK_HEADER_BYTES);
		vector_append(&writer->stored, kept->payload, chunk.stored_size);
		chunk_header_encode(&chunk, writer->stored.items);
		TRY(write_stored(writer));
	}
	return NULL;
}

static struct error *write_kept_names(struct writer *writer, const struct backlog *backlog)
{
	TRY(write_kept(writer, &backlog->names));
	vector_for_each(process, &backlog->processes) {
		vector_append(&writer->processes.bytes, process->record.items,
			      process->record.count);
		if (writer_is_full(writer))
			TRY(write_processes(writer));
	}
	return write_processes(writer);
}

static struct error *write_start(struct writer *writer)
{
	writer->sequence = 0;
	file_header_encode(&writer->stored);
	description_encode(&writer->description, &writer->scratch);
	return write_chunk(writer, CHUNK_DESCRIPTION, 0, &writer->scratch);
}

struct error *writer_create(struct writer_plan plan, const struct description *description,
			    struct writer **result)
{
	AUTO_DESTROY(writer) *writer = xcalloc(1, sizeof(*writer));
	writer->plan = plan;
	writer->plan.fd = plan.swap.begin ? plan.last_fd : plan.fd;
	writer->description = *description;
	writer->description.is_part |= plan.switches;
	writer->backlog = (struct backlog){ plan.switches || plan.last_ns, plan.last_ns };
	TRY(write_start(writer));
	writer->start_bytes = writer->size;
	TRY(writer_end_round(writer, description->start_ns, NULL));
	backlog_end_round(&writer->backlog, description->start_ns, &(u64_vector){ 0 });
	writer->file_from_ns = plan.swap.begin ? description->start_ns : 0;
	*result = TAKE(writer);
	return NULL;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	packer_deinit(&writer->packer);
	backlog_deinit(&writer->backlog);
	payload_deinit(&writer->names);
	payload_deinit(&writer->processes);
	payload_deinit(&writer->journal);
	payload_deinit(&writer->scratch);
	vector_deinit(&writer->stored);
	vector_deinit(&writer->totals_before);
	free(writer);
}

void writer_favour_speed(struct writer *writer)
{
	writer->scratch_file = true;
}

void writer_add_object(struct writer *writer, const struct object_record *object)
{
	object_encode(object, &writer->names);
}

void writer_add_function(struct writer *writer, const struct function_record *function)
{
	function_encode(function, &writer->names);
}

void writer_add_region(struct writer *writer, const struct region_record *region)
{
	region_encode(region, &writer->names);
}

void writer_add_process(struct writer *writer, const struct process_record *process)
{
	struct payload *payload = writer->backlog.keeps_names ? &writer->processes : &writer->names;
	size_t start = payload->bytes.count;
	process_encode(process, payload);
	backlog_add_process(&writer->backlog, process, payload->bytes.items + start,
			    payload->bytes.count - start);
}

void writer_add_journal(struct writer *writer, const struct journal_entry *entry)
{
	journal_encode(entry, &writer->journal);
}

bool writer_is_full(const struct writer *writer)
{
	return writer->names.bytes.count + writer->processes.bytes.count +
		       writer->journal.bytes.count >=
	       HELD_BYTES_FULL;
}

struct error *writer_flush(struct writer *writer)
{
	TRY(write_chunk(writer, CHUNK_NAMES, 0, &writer->names));
	TRY(write_processes(writer));
	return write_chunk(writer, CHUNK_JOURNAL, 0, &writer->journal);
}

struct error *writer_pack_block(const struct writer *writer, struct packer *packer,
				const struct block *block, uint32_t kind)
{
	block_encode(block, &packer->payload);
	bool holds_calls = kind != NOT_DECLARED;
	return packer_pack(packer, holds_calls ? CHUNK_CALLS : CHUNK_READOUTS,
			   holds_calls ? kind : block->event, &packer->payload,
			   writer->scratch_file);
}

struct error *writer_write_packed(struct writer *writer, struct packer *packer)
{
	TRY(writer_flush(writer));
	return write_packed(writer, packer);
}

struct error *writer_end_round(struct writer *writer, uint64_t time_ns,
			       const struct summary *so_far)
{
	if (!writer->plan.is_live)
		return NULL;
	payload_end_record(&writer->scratch, 1);
	if (so_far)
		summary_encode(so_far, &writer->scratch);
	payload_cover_time(&writer->scratch, time_ns);
	return write_chunk(writer, CHUNK_PROGRESS, 0, &writer->scratch);
}

void writer_keep_from(struct writer *writer, uint64_t time_ns)
{
	writer->backlog.held_from_ns = time_ns;
}

uint64_t writer_kept_from(const struct writer *writer)
{
	return backlog_start_ns(&writer->backlog);
}

const u64_vector *writer_state_at_start(const struct writer *writer)
{
	return &writer->backlog.recent.items->state;
}

/* The kernel's totals are of the whole run. A part's counts are their growth in its stretch. */
static struct error *write_end(struct writer *writer, const struct summary *summary)
{
	AUTO_FREE struct event_total *totals = xcalloc(summary->totals.count, sizeof(*totals));
	struct summary part = *summary;
	part.totals.items = totals;
	part.wall_ns = subtract_or_zero(summary->end_ns, writer->description.start_ns);
	for (size_t i = 0; i < summary->totals.count; i++) {
		totals[i] = summary->totals.items[i];
		totals[i].of_stretch =
			totals[i].known && event_has_counter(&writer->description.events.items[i]);
		totals[i].known = false;
		if (writer->totals_before.count)
			totals[i].count =
				subtract_or_zero(totals[i].count, writer->totals_before.items[i]);
	}
	TRY(writer_flush(writer));
	description_encode(&writer->description, &writer->scratch);
	summary_encode(writer->description.is_part ? &part : summary, &writer->scratch);
	payload_cover_time(&writer->scratch, summary->end_ns);
	return write_chunk(writer, CHUNK_END, 0, &writer->scratch);
}

static void begin_part(struct description *description, uint64_t time_ns)
{
	uint64_t later_ns = subtract_or_zero(time_ns, description->start_ns);
	description->is_part = true;
	description->part_from_ns += later_ns;
	description->start_ns += later_ns;
	description->start_unix_ns += later_ns;
}

/* Which file of the last stretch is wanted. */
struct last_stretch {
	const struct summary *summary; /* NULL leaves the file without an end, to be added to */
	const struct journal_entry *note;
	bool is_snapshot;
};

static struct error *write_last(struct writer *writer, struct last_stretch wanted, int fd)
{
	struct description description = writer->description;
	if (wanted.is_snapshot || backlog_start_ns(&writer->backlog))
		begin_part(&description, backlog_start_ns(&writer->backlog));
	AUTO_DESTROY(writer) *copy = NULL;
	TRY(writer_create(WRITE_TO(fd), &description, &copy));
	const u64_vector *state = writer_state_at_start(writer);
	vector_append(&copy->totals_before, state->items, state->count);
	TRY(write_kept_names(copy, &writer->backlog));
	TRY(write_kept(copy, &writer->backlog.recent));
	if (wanted.note)
		writer_add_journal(copy, wanted.note);
	if (wanted.summary)
		TRY(write_end(copy, wanted.summary));
	if (!wanted.is_snapshot) {
		writer->size = copy->size;
		writer->sequence = copy->sequence;
	}
	return NULL;
}

/* False with errno set, if the disk cannot hold the names and half of the stretch. */
static bool has_room_in_place(const struct writer *writer)
{
	uint64_t size = writer->start_bytes + kept_bytes(&writer->backlog.names) +
			kept_bytes(&writer->backlog.recent) / 2;
	return !fallocate(writer->plan.last_fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) ||
	       (errno != ENOSPC && errno != EDQUOT);
}

/* Where there is no room for a second file, the first one's blocks are used again. */
static struct error *replace_last(struct writer *writer, struct last_stretch wanted)
{
	const struct file_swap *swap = &writer->plan.swap;
	int fd = swap->begin(swap->context);
	if (fd >= 0) {
		AUTO_DESTROY(error) *error = write_last(writer, wanted, fd);
		if (swap->end(swap->context, !error))
			return NULL;
	}
	/* An older stretch is worth more than the mere beginning of this one. */
	if (!has_room_in_place(writer))
		return error_from_errno(errno, "cannot write the recording");
	fd = writer->plan.last_fd;
	lseek(fd, 0, SEEK_SET);
	struct error *error = write_last(writer, wanted, fd);
	off_t written = lseek(fd, 0, SEEK_CUR);
	/* Where each write needs new blocks, as on btrfs, next to nothing may have been replaced.
	 */
	bool has_replaced = !error || written >= (off_t)writer->start_bytes;
	if (has_replaced && ftruncate(fd, written) < 0 && !error)
		return error_from_errno(errno, "cannot write the recording");
	return error;
}

bool writer_begin_stretch(struct writer *writer, uint64_t time_ns, const u64_vector *state)
{
	backlog_end_round(&writer->backlog, time_ns, state);
	uint64_t from_ns = backlog_start_ns(&writer->backlog);
	if (!writer->file_from_ns || from_ns < writer->file_from_ns + MAX(writer->plan.last_ns / 2,
									  (uint64_t)RENEWAL_NS_MIN))
		return false;
	writer->file_from_ns = from_ns;
	AUTO_DESTROY(error) *error = replace_last(writer, (struct last_stretch){ 0 });
	writer->plan.fd = error ? -1 : writer->plan.last_fd;
	return true;
}

struct error *writer_rotate(struct writer *writer, const struct summary *so_far,
			    const struct journal_entry *note, int fd)
{
	TRY(writer_flush(writer));
	if (writer->plan.last_ns)
		return write_last(writer, (struct last_stretch){ so_far, note, true }, fd);
	if (note)
		writer_add_journal(writer, note);
	TRY(write_end(writer, so_far));
	writer->plan.fd = fd;
	writer->totals_before.count = 0;
	vector_for_each(total, &so_far->totals)
		vector_push(&writer->totals_before, total->count);
	begin_part(&writer->description, so_far->end_ns);
	TRY(write_start(writer));
	backlog_drop_processes(&writer->backlog, so_far->end_ns);
	return write_kept_names(writer, &writer->backlog);
}

struct error *writer_finish(struct writer *writer, const struct summary *summary)
{
	struct last_stretch whole = { summary };
	if (writer->plan.swap.begin) {
		TRY(writer_flush(writer));
		return replace_last(writer, whole);
	}
	TRY(write_end(writer, summary));
	return writer->plan.last_fd < 0 ? NULL : write_last(writer, whole, writer->plan.last_fd);
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->size;
}
