#include "base/arithmetic.h"
#include "base/spelling.h"
#include "format/description_codec.h"
#include "format/schema.h"
#include "query/replay/call_selection.h"
#include "query/replay/internal.h"
#include "query/replay/peak.h"

#include <inttypes.h>

struct error *blame_chunk(const struct replay *replay, const struct chunk *chunk,
			  struct error *error)
{
	error = error_prefix(error, "%s: cannot use the %s chunk at byte %" PRIu64 ": ",
			     replay->path, chunk_type_name(chunk->type), chunk->offset);
	return error && !error->os_error ? error_append(error, "; copy or record it again") : error;
}

struct error *visit_entries(const struct replay *replay, struct chunk_reader *reader,
			    const struct chunk *chunk, const struct entry_visitor *visitor)
{
	if (chunk->type != CHUNK_NAMES && chunk->type != CHUNK_JOURNAL)
		return NULL;
	struct cursor payload;
	TRY(chunk_reader_load(reader, chunk, &payload));
	unsigned unknown = 0;
	TRY(chunk->type == CHUNK_NAMES
		    ? names_decode(payload, visitor, &unknown)
		    : journal_decode(payload, replay->description.events.count, visitor, &unknown));
	*replay->unknown |= unknown;
	return NULL;
}

static struct error *keep_object(void *replay, const struct object_record *object)
{
	names_add_object(&((struct replay *)replay)->names, object);
	return NULL;
}

static struct error *keep_function(void *replay, const struct function_record *function)
{
	names_add_function(&((struct replay *)replay)->names, function);
	return NULL;
}

static struct error *keep_region(void *replay, const struct region_record *region)
{
	names_add_region(&((struct replay *)replay)->names, region);
	return NULL;
}

void replay_keep_few_processes(struct replay *replay)
{
	replay->keeps_few_processes = true;
}

static struct error *keep_process(void *context, const struct process_record *process)
{
	const size_t few = 1024;
	struct replay *replay = context;
	if (!replay->keeps_few_processes || replay->processes.list.count < few)
		process_index_add(&replay->processes, process);
	return NULL;
}

static struct error *keep_journal(void *replay, const struct journal_entry *entry)
{
	recording_status_add(&((struct replay *)replay)->recording_status, entry);
	if (entry->type != JOURNAL_MAP)
		return NULL;
	map_insert(&((struct replay *)replay)->pid_by_object, entry->map.object, 0,
		   (uint32_t)entry->pid);
	map_set(&((struct replay *)replay)->last_pid_by_object, entry->map.object, 0,
		(uint32_t)entry->pid);
	return NULL;
}

static struct error *load_description(struct replay *replay, struct chunk_reader *reader,
				      const struct chunk *chunk)
{
	struct cursor payload;
	TRY(chunk_reader_load(reader, chunk, &payload));
	unsigned unknown = replay->index.has_unknown_flags ? UNKNOWN_DETAILS : 0;
	TRY(description_decode(payload, &replay->description, &unknown));
	replay->end_ns = replay->description.start_ns;
	replay->recording_status.ended = chunk->type == CHUNK_END;
	if (replay->recording_status.ended)
		TRY(summary_decode(payload, replay->description.events.count,
				   &replay->recording_status.summary, &unknown));
	*replay->unknown |= unknown;
	return NULL;
}

/* Of a stream that was followed, whose description is known. */
static struct error *load_ending(struct replay *replay, struct chunk_reader *reader,
				 const struct chunk *chunk)
{
	struct cursor payload;
	TRY(chunk_reader_load(reader, chunk, &payload));
	TRY(summary_decode(payload, replay->description.events.count,
			   &replay->recording_status.summary, &(unsigned){ 0 }));
	replay->recording_status.ended = true;
	return NULL;
}

static struct error *load_progress(struct replay *replay, struct chunk_reader *reader,
				   const struct chunk *chunk)
{
	struct cursor payload, body;
	TRY(chunk_reader_load(reader, chunk, &payload));
	next_record(&payload, &(uint64_t){ 0 }, &body);
	if (!cursor_left(&payload))
		return NULL;
	replay->recording_status.so_far.totals.count = 0;
	return summary_decode(payload, replay->description.events.count,
			      &replay->recording_status.so_far, &(unsigned){ 0 });
}

/* The end chunk if there is one, since it also has the totals. */
static const struct chunk *find_description(const struct chunk_index *index)
{
	if (!index->chunks.count)
		return NULL;
	if (vector_last(&index->chunks)->type == CHUNK_END)
		return vector_last(&index->chunks);
	return index->chunks.items[0].type == CHUNK_DESCRIPTION ? index->chunks.items : NULL;
}

static struct error *load_chunk(struct replay *replay, struct chunk_reader *reader,
				const struct chunk *chunk)
{
	if (!chunk_type_is_known(chunk->type)) {
		*replay->unknown |= UNKNOWN_CHUNKS;
		return NULL;
	}
	replay->end_ns = MAX(replay->end_ns, chunk->last_ns);
	if (chunk->type == CHUNK_CALLS && chunk->event < replay->description.call_kinds.count)
		vector_push(&replay->call_blocks, chunk);
	if (chunk->type == CHUNK_END && !replay->recording_status.ended)
		return load_ending(replay, reader, chunk);
	if (chunk->type == CHUNK_PROGRESS && replay_is_live(replay))
		return load_progress(replay, reader, chunk);
	if (chunk->type != CHUNK_READOUTS)
		return visit_entries(replay, reader, chunk,
				     &(struct entry_visitor){ replay, keep_object, keep_function,
							      keep_journal, keep_region,
							      keep_process });
	if (chunk->event >= replay->description.events.count ||
	    event_placed_by(&replay->description, chunk->event) != chunk->event)
		return error_failure("it belongs to no event that samples");
	vector_push(
		&replay->blocks,
		(struct block_source){ { chunk->event, chunk->first_ns, chunk->last_ns }, chunk });
	return NULL;
}

struct error *load_chunks(struct replay *replay)
{
	CLEANUP(chunk_reader_deinit) struct chunk_reader reader;
	chunk_reader_init(&reader, replay->fd);
	bool is_first = !replay->names.hidden, has_names = is_first;
	vector_for_each(chunk, &replay->index.chunks) {
		TRY(blame_chunk(replay, chunk, load_chunk(replay, &reader, chunk)));
		has_names |= chunk->type == CHUNK_NAMES;
	}
	replay->stored_blocks = replay->blocks.count;
	if (is_first)
		add_late_names(replay);
	if (!has_names)
		return NULL;
	names_seal(&replay->names);
	process_index_seal(&replay->processes);
	succession_update(&replay->succession, &replay->names);
	return NULL;
}

static struct error *load(struct replay *replay)
{
	const struct chunk_index *index = &replay->index;
	const struct chunk *described = find_description(index);
	if (!described)
		return error_failure("%s: the file is %s its description, so nothing in it can be "
				     "read; copy or record it again",
				     replay->path,
				     index->damage.count ? "damaged in"
							 : "cut short before the end of");
	CLEANUP(chunk_reader_deinit) struct chunk_reader reader;
	chunk_reader_init(&reader, replay->fd);
	TRY(blame_chunk(replay, described, load_description(replay, &reader, described)));
	TRY(load_chunks(replay));
	replay->next_sequence = (uint32_t)index->chunks.count;
	/* In a whole run, the recorder has left it out. */
	struct summary *summary = &replay->recording_status.summary;
	if (replay->description.is_part)
		summary->wall_ns = subtract_or_zero(
			summary->wall_ns,
			recording_status_off_ns(&replay->recording_status,
						replay->description.start_ns, UINT64_MAX));
	if (!index->damage.count)
		return replay_add_peak(replay);
	replay->recording_status.damaged_places = index->damage.count;
	replay->recording_status.first_damage_offset = index->damage.items[0].offset;
	return add_damage_gaps(replay) ?: replay_add_peak(replay);
}

static struct replay *replay_create(const char *name)
{
	AUTO_DESTROY(replay) *replay = xcalloc(1, sizeof(*replay));
	replay->fd = replay->live_fd = -1;
	replay->path = xstrdup(name);
	replay->unknown = arena_alloc(&replay->arena, sizeof(*replay->unknown));
	*replay->unknown = 0;
	description_init(&replay->description);
	names_init(&replay->names);
	return TAKE(replay);
}

struct error *replay_open(const char *path, struct replay **result)
{
	return replay_open_any(path, false, result, NULL);
}

struct error *replay_open_any(const char *path, bool follows, struct replay **result,
			      struct perf_file **counts)
{
	AUTO_DESTROY(replay) *replay =
		replay_create(strcmp(path, "-") ? path : STANDARD_INPUT_NAME);
	TRY(error_prefix(open_input(path, &replay->fd, follows ? &replay->live_fd : NULL, counts),
			 "%s: ", replay->path));
	if (counts && *counts)
		return NULL;
	TRY(error_prefix(chunk_index_build(&replay->index, replay->fd), "%s: ", replay->path));
	TRY(load(replay));
	*result = TAKE(replay);
	return NULL;
}

struct error *replay_open_stream(int fd, struct replay **result)
{
	AUTO_DESTROY(replay) *replay = replay_create("live");
	TRY(spool_stream(fd, &replay->fd, &replay->live_fd));
	TRY(chunk_index_build(&replay->index, replay->fd));
	TRY(load(replay));
	*result = TAKE(replay);
	return NULL;
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	close_indirect(&replay->fd);
	close_indirect(&replay->live_fd);
	vector_deinit(&replay->call_blocks);
	vector_for_each(selection, &replay->call_selections)
		call_selection_destroy(*selection);
	vector_deinit(&replay->call_selections);
	free(replay->path);
	chunk_index_deinit(&replay->index);
	description_deinit(&replay->description);
	recording_status_deinit(&replay->recording_status);
	map_deinit(&replay->pid_by_object);
	map_deinit(&replay->last_pid_by_object);
	succession_deinit(&replay->succession);
	names_deinit(&replay->names);
	process_index_deinit(&replay->processes);
	vector_deinit(&replay->blocks);
	critical_path_destroy(replay->critical_path);
	arena_deinit(&replay->arena);
	free(replay);
}

const char *replay_path(const struct replay *replay)
{
	return replay->path;
}

const struct description *replay_description(const struct replay *replay)
{
	return &replay->description;
}

void replay_trust_zero(struct replay *replay, uint32_t event)
{
	replay->description.events.items[event].flags &= ~(uint32_t)EVENT_OF_CORE;
}

const struct recording_status *replay_status(const struct replay *replay)
{
	return &replay->recording_status;
}

uint64_t replay_end_ns(const struct replay *replay)
{
	return replay->end_ns;
}

size_t replay_block_count(const struct replay *replay)
{
	return replay->blocks.count;
}

const struct block_info *replay_block_info(const struct replay *replay, size_t index)
{
	return &replay->blocks.items[index].info;
}

size_t replay_call_block_count(const struct replay *replay)
{
	return replay->call_blocks.count;
}

uint64_t replay_call_block_start_ns(const struct replay *replay, size_t index)
{
	return replay->call_blocks.items[index]->first_ns;
}

size_t replay_function_count(const struct replay *replay)
{
	return replay->names.functions.count;
}

const struct function_record *replay_function(const struct replay *replay, uint32_t function)
{
	return &replay->names.functions.items[function];
}

const char *replay_symbol(struct replay *replay, uint32_t function)
{
	return names_symbol(&replay->names, function);
}

size_t replay_object_count(const struct replay *replay)
{
	return replay->names.objects.count;
}

const struct object_record *replay_object(const struct replay *replay, uint32_t object)
{
	return &replay->names.objects.items[object < replay->names.objects.count ? object : 0];
}

const char *replay_region(const struct replay *replay, uint32_t region)
{
	return region < replay->names.regions.count ? replay->names.regions.items[region].name
						    : NULL;
}

uint32_t replay_region_parent(const struct replay *replay, uint32_t region)
{
	return region < replay->names.regions.count ? replay->names.regions.items[region].parent
						    : 0;
}

const struct process_index *replay_processes(const struct replay *replay)
{
	return &replay->processes;
}

static struct error *expect_named_region(const struct replay *replay, const string_vector *typed)
{
	const struct field_test test = { FIELD_REGION, RELATION_EQUAL, *typed };
	AUTO_VECTOR string_vector known = { 0 };
	vector_for_each(region, &replay->names.regions) {
		struct origin origin = { .region = region->id };
		if (field_test_passes(
			    &test, &(struct subject){ (struct replay *)replay, .origin = &origin }))
			return NULL;
		if (region->name)
			vector_push(&known, region->name);
	}
	/* A part may have been cut before the region first ran. */
	if (replay_is_live(replay) || replay->description.is_part)
		return NULL;
	AUTO_FREE char *suggestion = suggest_spelling(*typed->items, &known);
	return error_failure("%s has no region '%s'%s", replay->path, *typed->items,
			     *suggestion ? suggestion : "; 'report --regions' lists them");
}

struct error *replay_expect_calls(const struct replay *replay, const char *kind)
{
	if (description_find_calls(&replay->description, kind) != NOT_DECLARED)
		return NULL;
	return error_failure("%s has no %ss; record with --%ss%s", replay->path, kind, kind,
			     strcmp(kind, REGION_CALLS) ? "" : ", or --region FILE:FUNCTION");
}

struct error *replay_check_filter(const struct replay *replay, const struct filter *filter)
{
	if (!filter)
		return NULL;
	if (filter->calls)
		TRY(replay_expect_calls(replay, filter->calls));
	if (filter->calls && (filter_is_by_code(filter) || filter_hides_frames(filter)) &&
	    !replay->description.call_graph)
		return error_usage(
			"%s has no stacks of calls to filter by function or object; record with -g",
			replay->path);
	if (filter->regions.count) {
		TRY(replay_expect_calls(replay, REGION_CALLS));
		TRY(expect_named_region(replay, &filter->regions));
	}
	if (filter->during.count) {
		TRY(replay_expect_calls(replay, REGION_CALLS));
		TRY(expect_named_region(replay, &filter->during));
	}
	TRY(filter_check(filter, &replay->description));
	const struct call_selection *selection = filter_settle(filter, replay).selection;
	if (!selection || !selection->error)
		return NULL;
	return selection->error->code == ERROR_USAGE
		       ? error_usage("%s", selection->error->message)
		       : error_failure("%s", selection->error->message);
}
