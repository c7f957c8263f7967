#include "query/replay/path_rows.h"

#include "format/schema.h"
#include "query/replay/internal.h"

void critical_path_destroy(struct critical_path *path)
{
	if (!path)
		return;
	vector_for_each(block, &path->blocks)
		vector_deinit(&block->pieces);
	vector_deinit(&path->blocks);
	vector_deinit(&path->origins);
	map_deinit(&path->delays);
	map_deinit(&path->idle_tids);
	free(path);
}

void replay_keep_path(struct replay *replay, struct critical_path *path)
{
	replay->critical_path = path;
}

const struct critical_path *replay_critical_path(const struct replay *replay)
{
	return replay->critical_path;
}

bool is_path_event(const struct replay *replay, uint32_t event)
{
	return event && replay->critical_path && replay->critical_path->event == event;
}

bool is_idle_function(const struct replay *replay, uint32_t function)
{
	return function && function == replay->names.idle;
}

static void declare_event(struct description *description, struct critical_path *path)
{
	path->event = (uint32_t)description->events.count;
	struct event event = { CRITICAL_TIME, "ns", .scale = 1, .leader = path->event,
			       .flags = EVENT_SAMPLES | EVENT_WAITS };
	/* A tracepoint may have a field of that name. */
	bool is_taken = description_find_field(description, "state") != NOT_DECLARED;
	path->state_field = description_list_field(
		description, &event.fields,
		&(struct field_spec){ is_taken ? CRITICAL_TIME ".state" : "state", FIELD_TYPE_TEXT,
				      SCOPE_ROW });
	vector_for_each(wait, &description->events)
		for (size_t i = 0; wait->flags & EVENT_WAITS && i < wait->fields.count; i++)
			description_list_field(description, &event.fields,
					       &description->fields.items[wait->fields.items[i]]);
	vector_push(&description->events, event);
}

void replay_add_path_event(struct replay *replay, const char *finding)
{
	struct critical_path *path = replay->critical_path;
	struct recording_status *status = &replay->recording_status;
	declare_event(&replay->description, path);
	if (status->ended)
		vector_push(&status->summary.totals, (struct event_total){ true, path->total_ns });
	if (finding)
		findings_add(&status->notes, FINDING_PARTIAL_PATH, "%s", finding);
	vector_for_each(block, &path->blocks) {
		if (!block->pieces.count)
			continue;
		struct block_info info = { path->event, UINT64_MAX };
		vector_for_each(piece, &block->pieces) {
			info.first_ns = MIN(info.first_ns, piece->end_ns);
			info.last_ns = MAX(info.last_ns, piece->end_ns);
		}
		if (block->stored != NO_STORED_BLOCK) {
			struct block_range *range =
				&replay->blocks.items[block->stored].path_blocks;
			if (!range->count++)
				range->first = (uint32_t)replay->blocks.count;
		}
		vector_push(&replay->blocks, (struct block_source){ info, .path_block = block });
	}
}

struct block_range path_blocks_of(const struct replay *replay, size_t index)
{
	return index < replay->blocks.count ? replay->blocks.items[index].path_blocks
					    : (struct block_range){ 0 };
}

bool takes_stored_rows(const struct replay *replay, size_t index)
{
	const struct path_block *block =
		index < replay->blocks.count ? replay->blocks.items[index].path_block : NULL;
	return block && block->stored != NO_STORED_BLOCK;
}

void replay_set_idle_aside(struct replay *replay)
{
	struct names *names = &replay->names;
	replay->critical_path->sets_idle_aside = replay->critical_path->idle_tids.count;
	names->idle = (uint32_t)names->functions.count;
	vector_push(&names->functions, (struct function_record){ .name = NAME_OF_IDLE });
	vector_resize(&names->symbols, names->functions.count);
}

/* A thread that the call waited for was in no region, or in one of its own. */
static uint32_t region_within(const struct names *names, uint32_t region, uint32_t call)
{
	uint32_t outer = region;
	while (outer > call && outer < names->regions.count)
		outer = names->regions.items[outer].parent;
	return outer == call ? region : call;
}

static void add_states(const struct critical_path *path, const struct path_block *source,
		       struct block *block, size_t numbers)
{
	static const char *const names[] = { "running", "runnable", "blocked" };
	if (source->state == PATH_UNKNOWN)
		return;
	vector_push(&block->columns, (struct block_column){ path->state_field, .is_text = true });
	struct block_column *column = vector_last(&block->columns);
	vector_resize(&column->known, numbers);
	for (size_t i = 0; i < numbers; i++)
		vector_push(&column->values, block->text_starts.count);
	vector_for_each(row, &block->rows)
		column->known.items[row->number] =
			row->cause != GAP_LOST || source->state == PATH_RUNNING;
	vector_push(&block->text_starts, (uint32_t)block->text.count);
	vector_append(&block->text, names[source->state], strlen(names[source->state]) + 1);
}

void make_path_rows(const struct replay *replay, const struct path_block *source,
		    struct block *block)
{
	const struct critical_path *path = replay->critical_path;
	AUTO_VECTOR typeof(block->rows) stored = block->rows;
	AUTO_VECTOR typeof(block->origins) stored_origins = block->origins;
	AUTO_FREE bool *is_counted = xcalloc(stored.count + 1, sizeof(*is_counted));
	CLEANUP(map_deinit) struct map origins = { 0 };
	block->rows = (typeof(block->rows)){ 0 };
	block->origins = (typeof(block->origins)){ 0 };
	block->event = path->event;
	block->width = 1;
	vector_resize(&block->rows, source->pieces.count);
	vector_resize(&block->counts, source->pieces.count);
	/* The path was found from its end. */
	size_t at = source->pieces.count;
	vector_for_each(piece, &source->pieces) {
		struct row row = { .kind = source->cause ? READOUT_GAP : READOUT_TAIL,
				   .cause = source->cause };
		bool is_stored = piece->row < stored.count;
		if (is_stored) {
			row = stored.items[piece->row];
			row.clipped = is_counted[piece->row] ? ROW_CONTINUES : 0;
			is_counted[piece->row] = true;
		}
		uint32_t from = is_stored ? row.origin : piece->row;
		row.origin =
			*map_insert(&origins, from, piece->region, (uint32_t)block->origins.count);
		if (row.origin == block->origins.count) {
			struct origin origin =
				is_stored ? stored_origins.items[from] : path->origins.items[from];
			origin.stream = 0;
			origin.region = region_within(&replay->names, origin.region, piece->region);
			vector_push(&block->origins, origin);
		}
		row.time_ns = piece->end_ns;
		block->rows.items[--at] = row;
		block->counts.items[at] = piece->length_ns;
	}
	add_states(path, source, block, MAX(stored.count, 1));
}

void set_idle_rows_aside(const struct replay *replay, struct block *block)
{
	const struct critical_path *path = replay->critical_path;
	if (!path || !path->sets_idle_aside ||
	    strcmp(replay->description.events.items[block->event].name, "blocked-time") != 0)
		return;
	vector_push(&block->locations, (struct location){ .function = replay->names.idle });
	vector_for_each(row, &block->rows)
		if (map_find(&path->idle_tids, (uint32_t)block->origins.items[row->origin].tid, 0))
			*row = (struct row){ row->time_ns, row->origin, .clipped = row->clipped,
					     .location = (uint32_t)block->locations.count - 1,
					     .number = row->number };
}
