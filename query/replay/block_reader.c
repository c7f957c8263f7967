#include "base/units.h"
#include "format/block_codec.h"
#include "format/expansion.h"
#include "format/schema.h"
#include "ledger/account/switch_tails.h"
#include "ledger/account/unnamed.h"
#include "query/replay/call_selection.h"
#include "query/replay/internal.h"
#include "query/replay/peak.h"
#include "query/replay/stack_filter.h"

struct block_reader {
	const struct replay *replay;
	struct filter filter; /* settled */
	bool skips_callers;
	struct stack_filter stack_filter;
	struct chunk_reader chunks;
	struct block_decoder decoder;
	struct block copy; /* only its rows and counts are its own */
	/* The last one decoded that the critical path takes rows from, and its source. */
	struct block decoded;
	const struct block_source *decoded_from;
};

struct block_reader *block_reader_create(const struct replay *replay, const struct filter *filter)
{
	AUTO_DESTROY(block_reader) *reader = xcalloc(1, sizeof(*reader));
	reader->replay = replay;
	reader->filter = filter_settle(filter, replay);
	chunk_reader_init(&reader->chunks, replay->fd);
	return TAKE(reader);
}

void block_reader_destroy(struct block_reader *reader)
{
	if (!reader)
		return;
	chunk_reader_deinit(&reader->chunks);
	block_decoder_deinit(&reader->decoder);
	stack_filter_deinit(&reader->stack_filter);
	vector_deinit(&reader->copy.rows);
	vector_deinit(&reader->copy.counts);
	block_deinit(&reader->decoded);
	free(reader);
}

void block_reader_skip_callers(struct block_reader *reader)
{
	reader->skips_callers = true;
}

static struct error *check_expansion(const struct block_reader *reader, const struct chunk *chunk,
				     const struct block *block)
{
	uint64_t allowed = (uint64_t)chunk->stored_size * READOUT_EXPANSION_MAX +
			   READOUT_SPARE_BYTES / (reader->replay->stored_blocks +
						  reader->replay->call_blocks.count);
	uint64_t values = block_decoder_values(&reader->decoder, block);
	if (readouts_expanded_size(chunk->raw_size, values, block->callers + block->text_bytes) <=
	    allowed)
		return NULL;
	return error_failure("it unpacks to more than the limit of %d times its size",
			     READOUT_EXPANSION_MAX);
}

static struct error *load_block(struct block_reader *reader, const struct chunk *chunk,
				struct block *block)
{
	struct cursor payload;
	TRY(chunk_reader_load(&reader->chunks, chunk, &payload));
	TRY(block_decode(&reader->decoder, payload, chunk->first_ns, block));
	*reader->replay->unknown |= reader->decoder.unknown;
	TRY(check_expansion(reader, chunk, block));
	vector_for_each(row, &block->rows)
		if (row->time_ns < chunk->first_ns || row->time_ns > chunk->last_ns)
			return error_failure("a readout lies outside its time span");
	/* The account looks in the stacks for a period that keeps step with a loop. */
	names_resolve(
		&reader->replay->names, block,
		reader->skips_callers &&
			!may_keep_step(&reader->replay->description.events.items[block->event]));
	succession_resolve(&reader->replay->succession, &reader->replay->names, chunk->first_ns,
			   chunk->last_ns, block);
	return NULL;
}

static void make_damage_gap(const struct block_source *source, struct block *block)
{
	vector_push(&block->origins, (struct origin){ 0, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID });
	vector_push(&block->rows, (struct row){
					  .time_ns = source->info.first_ns,
					  .kind = READOUT_GAP,
					  .cause = GAP_DAMAGED,
				  });
	vector_append(&block->counts, source->damaged_counts, block->width);
}

static void count_unnamed(const struct names *names, const struct block *block,
			  struct account *account)
{
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct location *location =
			&block->locations.items[block->rows.items[i].location];
		if (names->functions.items[location->function].unnamed)
			account_add_unnamed(account, location->object, *block_counts(block, i));
	}
}

static struct error *load_stored(struct block_reader *reader, size_t index, struct block *block)
{
	const struct replay *replay = reader->replay;
	const struct block_source *source = &replay->blocks.items[index];
	if (source == reader->decoded_from) {
		block_copy(block, &reader->decoded);
		return NULL;
	}
	uint32_t event = source->info.event;
	block_reset(block, event, readout_width(&replay->description, event));
	if (source->chunk)
		TRY(blame_chunk(replay, source->chunk, load_block(reader, source->chunk, block)));
	else
		make_damage_gap(source, block);
	if (is_peak_event(replay, event))
		make_peak_rows(replay, block);
	place_switch_tails(&replay->description, block);
	if (source->path_blocks.count) {
		block_copy(&reader->decoded, block);
		reader->decoded_from = source;
	}
	return NULL;
}

struct error *block_reader_load(struct block_reader *reader, size_t index, struct block *block)
{
	const struct replay *replay = reader->replay;
	const struct path_block *of_path = replay->blocks.items[index].path_block;
	if (of_path && of_path->stored == NO_STORED_BLOCK)
		block_reset(block, 0, 1);
	else
		TRY(load_stored(reader, of_path ? of_path->stored : index, block));
	if (of_path)
		make_path_rows(replay, of_path, block);
	else
		set_idle_rows_aside(replay, block);
	return filter_check(&reader->filter, &replay->description);
}

static void notice_cut_waits(const struct replay *replay, const struct block *block)
{
	const struct critical_path *path = replay_critical_path(replay);
	if (!event_is_duration(&replay->description, block->event) ||
	    (path && path->event == block->event))
		return;
	vector_for_each(row, &block->rows)
		if (row->clipped & WAIT_BEGAN_EARLIER)
			((struct replay *)replay)->judged_cut_wait = true;
}

void block_reader_select(struct block_reader *reader, struct account *account, struct block *block)
{
	const struct replay *replay = reader->replay;
	if (filter_tests_field(&reader->filter, FIELD_DURATION))
		notice_cut_waits(replay, block);
	filter_block(&reader->filter, &replay->description, block);
	if (account)
		account_add_block(account, block);
	if (account && block->event == 0)
		count_unnamed(&replay->names, block, account);
	/* It only fills the cache of demangled names. */
	stack_filter_block(&reader->stack_filter, &reader->filter, (struct names *)&replay->names,
			   block);
}

struct error *block_reader_read(struct block_reader *reader, size_t index, struct account *account,
				struct block *block)
{
	TRY(block_reader_load(reader, index, block));
	block_reader_select(reader, account, block);
	return NULL;
}

void block_reader_account(struct block_reader *reader, const struct block *block,
			  struct account *account)
{
	if (filter_is_by_origin(&reader->filter)) {
		struct block *copy = &reader->copy, spare = *copy;
		*copy = *block;
		copy->rows = spare.rows;
		copy->counts = spare.counts;
		block_keep_rows(copy, 0);
		vector_append(&copy->rows, block->rows.items, block->rows.count);
		vector_append(&copy->counts, block->counts.items, block->counts.count);
		filter_block(&reader->filter, &reader->replay->description, copy);
		block = copy;
	}
	account_add_block(account, block);
}

struct error *block_reader_read_calls(struct block_reader *reader, size_t index,
				      struct block *block)
{
	const struct replay *replay = reader->replay;
	const struct chunk *chunk = replay->call_blocks.items[index];
	const struct call_kind *kind = &replay->description.call_kinds.items[chunk->event];
	block_reset(block, kind->event, readout_width(&replay->description, kind->event) + 1);
	block->holds_calls = true;
	if (strcmp(kind->name, reader->filter.calls ?: REGION_CALLS) != 0)
		return NULL;
	TRY(blame_chunk(replay, chunk, load_block(reader, chunk, block)));
	filter_block(&reader->filter, &replay->description, block);
	stack_filter_block(&reader->stack_filter, &reader->filter, (struct names *)&replay->names,
			   block);
	return NULL;
}

static struct object_record get_object(const void *replay, uint32_t object)
{
	return *replay_object(replay, object);
}

void replay_finish_account(const struct replay *replay, const struct filter *filter,
			   struct account *account)
{
	const double notable_percent = 5;
	account_finish(account, &replay->recording_status, filter_is_active(filter));
	if (replay_is_live(replay))
		findings_drop(&account->findings, FINDING_INCOMPLETE);
	find_unknown_parts(replay, &account->findings);
	const struct call_selection *selection = filter_settle(filter, replay).selection;
	if (selection && selection->inexact_calls)
		findings_add(&account->findings, FINDING_INEXACT_CALLS,
			     "%s of the calls to select by had no known length, so the filter "
			     "passes over them; 'report --regions' or 'report --syscalls' says why",
			     format_count(selection->inexact_calls).text);
	if (selection && selection->has_joined_pieces)
		findings_add(
			&account->findings, FINDING_JOINED_WAITS,
			"the calls cut the waits into too many pieces to hold, so some rows are "
			"the sum of neighbouring pieces, at the time of the last. Totals are "
			"exact, and the longest waits are real; --tid or --time gives fewer");
	if (replay->judged_cut_wait && filter_tests_field(filter, FIELD_DURATION))
		findings_add(
			&account->findings, FINDING_JOINED_WAITS,
			"some waits began before a snapshot or the recording did, and the filter "
			"judges the duration of each piece; 'report --waits' without it joins "
			"them");
	diagnose_unnamed(account, &replay->recording_status,
			 (struct object_source){ replay, get_object }, notable_percent);
}

struct error *replay_take_account(const struct replay *replay, const struct filter *filter,
				  struct account *account)
{
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, filter);
	CLEANUP(block_deinit) struct block block = { 0 };
	for (size_t i = 0; i < replay_block_count(replay); i++)
		TRY(block_reader_read(reader, i, account, &block));
	replay_finish_account(replay, filter, account);
	return NULL;
}
