/*
 * perf copies each ring in turn, and marks the end of each such round. So the file is made of runs
 * that are in order, and no record is older than the newest of two rounds before.
 * The parts of a folder have no rounds, so the one that lags is read, until memory is full.
 */
#include "query/perfdata/sorter.h"

#include "base/arithmetic.h"

enum {
	/* For files with no rounds, or huge ones. */
	HELD_BYTES_MAX = 256 << 20,
	/* Small, so that memory is given back as the merge goes on, and is reused while cached. */
	RUN_BYTES_MAX = 64 << 10,
	RUN_OVERHEAD_BYTES = 128,
};

/* Stands before each record in a run. */
struct record_header {
	uint64_t time_ns;
	uint32_t source, size;
};

struct sorted_run {
	uint64_t time_ns; /* of the record at `at` */
	uint64_t serial; /* among equal times, the file's order holds */
	uint8_t *bytes;
	uint32_t at, size;
};

struct part_reader {
	struct perf_stream *stream;
	uint64_t last_read_ns;
	bool ended, last_was_loss;
};

struct perf_sorter {
	const struct perf_file *file;
	VECTOR(struct part_reader) parts;
	struct part_reader *part; /* that the open run is from */
	VECTOR(struct sorted_run) heap;
	byte_vector open_run;
	uint8_t *spent; /* the run that the last record came from, if that emptied it */
	spent_runs *left_runs; /* or NULL */
	uint64_t runs, held_bytes;
	uint64_t oldest_ns; /* of those that have a time */
	uint64_t newest_ns, newest_of_last_round_ns;
	uint64_t safe_ns; /* nothing older is still to be read */
	uint64_t forced_ns; /* of the last record that was handed out for lack of room */
	bool ended, fell_short;
};

struct perf_sorter *perf_sorter_create(const struct perf_file *file)
{
	AUTO_DESTROY(perf_sorter) *sorter = xcalloc(1, sizeof(*sorter));
	sorter->file = file;
	vector_resize(&sorter->parts, file->parts.count);
	for (size_t i = 0; i < file->parts.count; i++)
		sorter->parts.items[i].stream = perf_stream_create(file->parts.items[i].fd,
								   file->parts.items[i].data, true);
	sorter->part = sorter->parts.items;
	return TAKE(sorter);
}

void perf_sorter_destroy(struct perf_sorter *sorter)
{
	if (!sorter)
		return;
	vector_for_each(part, &sorter->parts)
		perf_stream_destroy(part->stream);
	vector_deinit(&sorter->parts);
	vector_for_each(run, &sorter->heap)
		free(run->bytes);
	vector_deinit(&sorter->heap);
	vector_deinit(&sorter->open_run);
	free(sorter->spent);
	free(sorter);
}

static bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->serial < b->serial;
}

static struct record_header label_at(const struct sorted_run *run)
{
	struct record_header label;
	memcpy(&label, run->bytes + run->at, sizeof(label));
	return label;
}

static void close_run(struct perf_sorter *sorter)
{
	size_t size = sorter->open_run.count;
	if (!size)
		return;
	vector_reserve(&sorter->heap, sorter->heap.count + 1);
	struct sorted_run run = { .serial = sorter->runs++,
				  .bytes = xreallocarray(sorter->open_run.items, size, 1),
				  .size = (uint32_t)size };
	run.time_ns = label_at(&run).time_ns;
	sorter->open_run = (byte_vector){ 0 };
	sorter->held_bytes += size + RUN_OVERHEAD_BYTES;
	size_t at = sorter->heap.count++;
	struct sorted_run *heap = sorter->heap.items;
	for (; at && precedes(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
}

static void sink_first(struct perf_sorter *sorter)
{
	struct sorted_run *heap = sorter->heap.items;
	for (size_t at = 0, child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
		child += child + 1 < sorter->heap.count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[at]))
			return;
		struct sorted_run parent = heap[at];
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static void hold(struct perf_sorter *sorter, const struct perf_record *record)
{
	const struct perf_file *file = sorter->file;
	const struct perf_file_event *events = file->events.items;
	struct part_reader *part = sorter->part;
	struct record_header label = { .size = record->size };
	label.source = perf_file_source(
		file, kernel_record_id(&events->layout, record->bytes, record->size));
	const struct kernel_layout *layout =
		&events[file->sources.items[label.source].event].layout;
	/* Where only samples have times, the other records keep their place among them. */
	label.time_ns = layout->sample_id_all || record->type == PERF_RECORD_SAMPLE
				? kernel_record_time(layout, record->bytes, record->size)
				: part->last_read_ns;
	if (label.time_ns == UINT64_MAX)
		label.time_ns = 0;
	/* The kernel puts a LOST record before the next one that fits, but may date it later. */
	bool ends_loss = part->last_was_loss && record->type != PERF_RECORD_LOST;
	part->last_was_loss = record->type == PERF_RECORD_LOST;
	if (!ends_loss && (label.time_ns < part->last_read_ns ||
			   sorter->open_run.count + sizeof(label) + record->size > RUN_BYTES_MAX))
		close_run(sorter);
	sorter->fell_short |= label.time_ns && label.time_ns < sorter->forced_ns;
	part->last_read_ns = MAX(label.time_ns, ends_loss ? part->last_read_ns : 0);
	if (label.time_ns && (!sorter->oldest_ns || label.time_ns < sorter->oldest_ns))
		sorter->oldest_ns = label.time_ns;
	sorter->newest_ns = MAX(sorter->newest_ns, label.time_ns);
	vector_reserve(&sorter->open_run, RUN_BYTES_MAX);
	uint8_t *place = vector_extend(&sorter->open_run, sizeof(label) + record->size);
	memcpy(place, &label, sizeof(label));
	memcpy(place + sizeof(label), record->bytes, record->size);
}

static void turn_to_laggard(struct perf_sorter *sorter)
{
	struct part_reader *laggard = sorter->part;
	vector_for_each(part, &sorter->parts)
		if (!part->ended && (laggard->ended || part->last_read_ns < laggard->last_read_ns))
			laggard = part;
	sorter->ended = laggard->ended;
	if (laggard != sorter->part || sorter->ended)
		close_run(sorter);
	sorter->part = laggard;
}

static struct error *read_one(struct perf_sorter *sorter)
{
	struct perf_record record;
	TRY(perf_stream_next(sorter->part->stream, &record));
	uint64_t runs = sorter->runs;
	if (!record.bytes) {
		sorter->part->ended = true;
	} else if (record.type == PERF_OWN_ROUND && sorter->parts.count == 1) {
		close_run(sorter);
		sorter->safe_ns = sorter->newest_of_last_round_ns;
		sorter->newest_of_last_round_ns = sorter->newest_ns;
	} else if (record.type < PERF_OWN_ATTRIBUTES) {
		hold(sorter, &record);
	}
	if (!record.bytes ||
	    (sorter->parts.count > 1 && sorter->runs != runs && !sorter->part->last_was_loss))
		turn_to_laggard(sorter);
	return NULL;
}

struct error *perf_sorter_start(struct perf_sorter *sorter, uint64_t *start_ns)
{
	bool timed = false;
	vector_for_each(event, &sorter->file->events)
		timed |= event->layout.sample_type & PERF_SAMPLE_TIME &&
			 (event == sorter->file->events.items || !perf_is_dummy(&event->attr));
	while (timed && !sorter->ended && !sorter->safe_ns && sorter->held_bytes <= HELD_BYTES_MAX)
		TRY(read_one(sorter));
	*start_ns = sorter->oldest_ns;
	return NULL;
}

static bool first_is_due(struct perf_sorter *sorter)
{
	if (!sorter->heap.count)
		return false;
	if (sorter->heap.items->time_ns <= sorter->safe_ns)
		return true;
	if (sorter->held_bytes <= HELD_BYTES_MAX)
		return false;
	close_run(sorter);
	sorter->forced_ns = sorter->heap.items->time_ns;
	return true;
}

void perf_sorter_leave_runs_in(struct perf_sorter *sorter, spent_runs *runs)
{
	sorter->left_runs = runs;
}

struct error *perf_sorter_next(struct perf_sorter *sorter, struct sorted_record *record)
{
	if (sorter->spent && sorter->left_runs) {
		vector_push(sorter->left_runs, sorter->spent);
		sorter->spent = NULL;
	} else if (sorter->spent) {
		free(TAKE(sorter->spent));
	}
	while (!sorter->ended && !first_is_due(sorter))
		TRY(read_one(sorter));
	if (!sorter->heap.count) {
		*record = (struct sorted_record){ 0 };
		return NULL;
	}
	struct sorted_run *run = sorter->heap.items;
	struct record_header label = label_at(run);
	*record = (struct sorted_record){ run->bytes + run->at + sizeof(label), label.time_ns,
					  label.source, label.size };
	run->at += sizeof(label) + label.size;
	if (run->at < run->size) {
		run->time_ns = label_at(run).time_ns;
	} else {
		sorter->spent = run->bytes;
		sorter->held_bytes -= run->size + RUN_OVERHEAD_BYTES;
		*run = sorter->heap.items[--sorter->heap.count];
	}
	sink_first(sorter);
	return NULL;
}

struct perf_ending perf_sorter_ending(const struct perf_sorter *sorter)
{
	struct perf_ending worst = { PERF_ENDS_WHOLE };
	vector_for_each(part, &sorter->parts) {
		struct perf_ending ending = perf_stream_ending(part->stream);
		worst = ending.how >= worst.how ? ending : worst;
	}
	return worst;
}

bool perf_sorter_fell_short(const struct perf_sorter *sorter)
{
	return sorter->fell_short;
}
