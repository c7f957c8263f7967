#include "query/cursor.h"

#include "query/read_ahead.h"
#include "query/replay/path_rows.h"
#include "query/scan.h"

struct turn {
	uint64_t time_ns;
	size_t index;
};

typedef VECTOR(struct turn) turn_vector;

struct open_block {
	struct block block;
	turn_vector order; /* of its rows */
	size_t next;
	size_t entry;
	unsigned roles; /* each row is handed out once for each */
	bool only_remainder; /* its other rows have no ROW_OF_MEMBER */
	uint64_t measured, serial; /* as in a row_ref */
};

/* An entry is one of scan_order(), or `first_call` plus the number of a block of calls. */
struct readout_cursor {
	struct replay *replay;
	const struct description *description;
	struct cursor_request request;
	struct filter filter; /* settled */
	bool members_apart, all_apart;
	bool remainders_apart; /* a member's samples may know their tasks */
	struct members *members; /* NULL where members' rows can stand as they are stored */
	bool started, leaders_noted, finished;
	struct block_reader *reader;
	struct read_ahead *ahead; /* or NULL */
	bool selects_ahead; /* its thread then owns the account, until the last block */
	struct account account;
	size_t first_call;
	turn_vector waiting; /* the entries, by the times at which they must be open */
	size_t opened;
	uint64_t blocks_read;
	turn_vector spare; /* for sorting */
	/* Only blocks whose spans overlap are open together: about one for each event. */
	VECTOR(struct open_block) blocks;
	size_t open_count; /* these are a heap; the rest of `blocks` is memory to reuse */
	unsigned roles_left; /* of the row at hand */
	uint64_t latest_ns;
	uint64_t counts[GROUP_EVENTS_MAX]; /* of a member's row */
};

static size_t end_of_run(const turn_vector *turns, size_t at)
{
	while (++at < turns->count && turns->items[at].time_ns >= turns->items[at - 1].time_ns)
		continue;
	return MIN(at, turns->count);
}

/* Merges each pair of neighbouring runs. */
static void merge_runs(const turn_vector *turns, struct turn *into)
{
	const struct turn *items = turns->items;
	for (size_t left = 0, end; left < turns->count; left = end) {
		size_t middle = end_of_run(turns, left), right = middle;
		end = end_of_run(turns, middle);
		while (left < middle && right < end) {
			bool later = items[right].time_ns < items[left].time_ns;
			*into++ = items[later ? right : left];
			right += later;
			left += !later;
		}
		into = mempcpy(into, items + left, (middle - left) * sizeof(*into));
		into = mempcpy(into, items + right, (end - right) * sizeof(*into));
	}
}

/* Stable. Rows come in long runs, one for each ring drained, of which qsort() makes no use. */
static void put_in_order(turn_vector *turns, turn_vector *spare)
{
	while (end_of_run(turns, 0) < turns->count) {
		spare->count = 0;
		merge_runs(turns, vector_extend(spare, turns->count));
		turn_vector merged = *spare;
		*spare = *turns;
		*turns = merged;
	}
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool filter_sets_members_apart(const struct replay *replay, const struct filter *filter)
{
	struct filter settled = filter_settle(filter, replay);
	bool is_by_row = settled.test_count > settled.origin_tests;
	for (size_t i = 0; i < settled.origin_tests; i++)
		is_by_row |= settled.tests[i].field == FIELD_STREAM;
	return is_by_row || filter_is_by_code(filter) ||
	       ((filter_is_by_origin(filter) || has_open_ends(replay)) && !replay_is_live(replay) &&
		!members_can_follow_leaders(replay));
}

uint32_t readout_cursor_series(const struct readout_cursor *cursor, uint32_t event)
{
	bool is_apart = cursor->all_apart ||
			(cursor->members_apart && event != cursor->request.kept_with_leader);
	return is_apart ? event_placed_by(cursor->description, event)
			: cursor->description->events.items[event].leader;
}

/* Those that are wanted of the event's readouts. */
static unsigned roles_of(const struct readout_cursor *cursor, uint32_t event)
{
	if (cursor->request.skips_path && is_path_event(cursor->replay, event))
		return 0;
	unsigned roles =
		event_is_duration(cursor->description, event) ? ROW_OF_WAIT : ROW_OF_LEADER;
	if (!event_leads(cursor->description, event))
		roles = ROW_OF_WEIGHT |
			(readout_cursor_series(cursor, event) == event || cursor->remainders_apart
				 ? ROW_OF_MEMBER
				 : 0);
	return roles & cursor->request.roles;
}

/* Over the whole of a sound recording, a member's stored rows have the sums that placing gives. */
static bool needs_placing(const struct readout_cursor *cursor)
{
	bool is_wanted = false, is_exact = !replay_status(cursor->replay)->damaged_places &&
					   replay_status(cursor->replay)->ended;
	for (uint32_t event = 0; event < cursor->description->events.count; event++) {
		if (!is_sampling_member(cursor->description, event) || !roles_of(cursor, event))
			continue;
		is_wanted = true;
		is_exact = is_exact &&
			   replay_status(cursor->replay)->summary.totals.items[event].known;
	}
	return is_wanted &&
	       (!is_exact || filter_is_active(&cursor->filter) || cursor->request.slice_ns) &&
	       members_can_follow_leaders(cursor->replay);
}

struct readout_cursor *readout_cursor_create(struct replay *replay,
					     const struct cursor_request *request)
{
	AUTO_DESTROY(readout_cursor) *cursor = xcalloc(1, sizeof(*cursor));
	cursor->replay = replay;
	cursor->description = replay_description(replay);
	cursor->request = *request;
	cursor->filter = filter_settle(request->filter, replay);
	cursor->all_apart = filter_sets_members_apart(replay, &cursor->filter);
	cursor->members_apart = cursor->all_apart || request->by_code;
	cursor->remainders_apart =
		(filter_is_by_task(&cursor->filter) || !replay_status(replay)->ended) &&
		!replay_is_live(replay);
	if (needs_placing(cursor))
		cursor->members = members_create(replay, &cursor->filter, request->slice_ns);
	cursor->reader = block_reader_create(replay, &cursor->filter);
	account_init(&cursor->account, cursor->description);
	return TAKE(cursor);
}

void readout_cursor_destroy(struct readout_cursor *cursor)
{
	if (!cursor)
		return;
	read_ahead_destroy(cursor->ahead);
	vector_for_each(open, &cursor->blocks) {
		block_deinit(&open->block);
		vector_deinit(&open->order);
	}
	vector_deinit(&cursor->blocks);
	vector_deinit(&cursor->waiting);
	vector_deinit(&cursor->spare);
	account_deinit(&cursor->account);
	block_reader_destroy(cursor->reader);
	members_destroy(cursor->members);
	free(cursor);
}

static bool leads_members(const struct readout_cursor *cursor, uint32_t event)
{
	return event_leads(cursor->description, event) &&
	       group_has_sampling_members(cursor->description, event);
}

/* What placing does for a block: it notes a leader's, unless that was done, and moves a member's.
 */
static bool is_for_placing(const struct readout_cursor *cursor, uint32_t event)
{
	return cursor->members &&
	       (leads_members(cursor, event)
			? !cursor->leaders_noted
			: !event_leads(cursor->description, event) && roles_of(cursor, event));
}

static bool is_for_account(const struct readout_cursor *cursor, uint32_t event)
{
	return cursor->request.takes_account &&
	       !(cursor->leaders_noted && leads_members(cursor, event));
}

static bool is_within_span(const struct readout_cursor *cursor, const struct block_info *info)
{
	uint64_t start_ns = cursor->description->start_ns, to_ns = cursor->filter.to_ns;
	return (subtract_or_zero(info->last_ns, start_ns) >= cursor->filter.from_ns ||
		event_kind(&cursor->description->events.items[info->event]) == EVENT_KIND_SIGNED) &&
	       (!to_ns || subtract_or_zero(info->first_ns, start_ns) < to_ns ||
		event_is_duration(cursor->description, info->event));
}

static bool must_read(const struct readout_cursor *cursor, size_t entry)
{
	uint32_t event = scan_event(cursor->replay, entry);
	return is_for_placing(cursor, event) ||
	       (entry < replay_block_count(cursor->replay) &&
		(is_for_account(cursor, event) ||
		 (roles_of(cursor, event) &&
		  is_within_span(cursor, replay_block_info(cursor->replay, entry)))));
}

/* Whether only the member's remainder is wanted, which can wait until its leader has been read. */
static bool comes_last(const struct readout_cursor *cursor, uint32_t event)
{
	return cursor->members && !cursor->leaders_noted && !cursor->request.unordered &&
	       !event_leads(cursor->description, event);
}

/* A member's blocks are placed in file order, so none may be due after a later one. */
static void time_entries(struct readout_cursor *cursor)
{
	size_t blocks = replay_block_count(cursor->replay);
	size_t events = cursor->description->events.count;
	AUTO_FREE uint64_t *due_by_event = xcalloc(events, sizeof(*due_by_event));
	memset(due_by_event, 0xff, events * sizeof(*due_by_event));
	for (size_t i = cursor->waiting.count; i-- > 0;) {
		struct turn *turn = &cursor->waiting.items[i];
		if (turn->index >= blocks) {
			turn->time_ns =
				turn->index < cursor->first_call
					? UINT64_MAX
					: replay_call_block_start_ns(
						  cursor->replay, turn->index - cursor->first_call);
			continue;
		}
		const struct block_info *info = replay_block_info(cursor->replay, turn->index);
		uint64_t *due_ns = &due_by_event[info->event];
		turn->time_ns = info->first_ns;
		if (comes_last(cursor, info->event))
			turn->time_ns = UINT64_MAX;
		/* Calls cut waits and members' samples into pieces, of any earlier time. */
		else if (cursor->filter.selection &&
			 (event_is_duration(cursor->description, info->event) ||
			  is_sampling_member(cursor->description, info->event)))
			turn->time_ns = 0;
		else if (is_for_placing(cursor, info->event) && !info->stands_for_damage)
			turn->time_ns = *due_ns = MIN(*due_ns, info->first_ns);
	}
	put_in_order(&cursor->waiting, &cursor->spare);
}

static void line_up_blocks(struct readout_cursor *cursor)
{
	AUTO_VECTOR u32_vector order = { 0 };
	scan_order(cursor->replay, cursor->members, &order);
	cursor->waiting.count = cursor->opened = 0;
	cursor->first_call = replay_block_count(cursor->replay) + cursor->description->events.count;
	if (!cursor->request.unordered)
		vector_sort(&order, compare_entries);
	vector_for_each(entry, &order)
		if (must_read(cursor, *entry))
			vector_push(&cursor->waiting, (struct turn){ .index = *entry });
	for (size_t i = 0;
	     cursor->request.roles & ROW_OF_CALL && i < replay_call_block_count(cursor->replay);
	     i++)
		vector_push(&cursor->waiting, (struct turn){ .index = cursor->first_call + i });
	if (!cursor->request.unordered)
		time_entries(cursor);
}

static struct account *account_for(struct readout_cursor *cursor, size_t entry)
{
	return is_for_account(cursor, scan_event(cursor->replay, entry)) ? &cursor->account : NULL;
}

static struct error *load_and_select(void *context, struct block_reader *reader, size_t entry,
				     struct block *block)
{
	struct readout_cursor *cursor = context;
	TRY(scan_load(cursor->replay, reader, NULL, entry, account_for(cursor, entry), block));
	scan_select(cursor->replay, reader, account_for(cursor, entry), block);
	return NULL;
}

static void begin_reading_ahead(struct readout_cursor *cursor)
{
	AUTO_VECTOR u32_vector stored = { 0 };
	vector_for_each(turn, &cursor->waiting)
		if (turn->index < replay_block_count(cursor->replay))
			vector_push(&stored, (uint32_t)turn->index);
	/* Placing keeps to the caller's thread, and so do patterns. */
	bool selects = !cursor->members && !filter_is_by_code(&cursor->filter) &&
		       !filter_needs_stacks(&cursor->filter);
	if (threads_worth_using(stored.count) > 1)
		cursor->ahead = read_ahead_create(cursor->replay, &cursor->filter, &stored,
						  selects ? load_and_select : NULL, cursor);
	cursor->selects_ahead = cursor->ahead && selects;
}

/* In order of time, a member's row may come before the leader's that holds its counts. */
static struct error *start(struct readout_cursor *cursor)
{
	cursor->started = true;
	cursor->leaders_noted = cursor->members && !cursor->request.unordered &&
				(cursor->members_apart || cursor->request.roles & ROW_OF_WEIGHT);
	struct filter filter = filter_without_code(&cursor->filter);
	if (cursor->leaders_noted)
		TRY(scan_blocks(&(struct scan_request){
			cursor->replay, &filter, cursor->members, .notes_only = true,
			.account = cursor->request.takes_account ? &cursor->account : NULL }));
	line_up_blocks(cursor);
	if (cursor->request.reads_ahead && !replay_is_live(cursor->replay))
		begin_reading_ahead(cursor);
	return NULL;
}

static struct turn turn_of(const struct open_block *open)
{
	return (struct turn){ open->order.items[open->next].time_ns, open->entry };
}

/* Rows of one time keep the order of the file, and so that of their stream. */
static bool comes_before(struct turn a, struct turn b)
{
	return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.index < b.index);
}

static bool is_earlier(const struct readout_cursor *cursor, size_t a, size_t b)
{
	return comes_before(turn_of(&cursor->blocks.items[a]), turn_of(&cursor->blocks.items[b]));
}

static void swap_blocks(struct readout_cursor *cursor, size_t a, size_t b)
{
	struct open_block *blocks = cursor->blocks.items, first = blocks[a];
	blocks[a] = blocks[b];
	blocks[b] = first;
}

/* Leaves a leader's rows only the counts that no member's rows hold. */
static uint64_t clear_members(const struct readout_cursor *cursor, struct block *block)
{
	uint64_t measured = UINT64_MAX;
	for (uint32_t column = 1; column < block->width; column++) {
		if (readout_cursor_series(cursor, block->event + column) != block->event)
			measured &= ~(UINT64_C(1) << column);
		else if (!cursor->remainders_apart ||
			 !is_sampling_member(cursor->description, block->event + column))
			continue;
		for (size_t i = 0; i < block->rows.count; i++)
			if (!(measured >> column & 1) ||
			    !block->origins.items[block->rows.items[i].origin].stream)
				block_counts(block, i)[column] = 0;
	}
	return measured;
}

static struct error *read_entry(struct readout_cursor *cursor, struct open_block *open)
{
	struct block *block = &open->block;
	open->measured = UINT64_MAX;
	open->roles = ROW_OF_CALL;
	if (open->entry >= cursor->first_call)
		return block_reader_read_calls(cursor->reader, open->entry - cursor->first_call,
					       block);
	uint32_t event = scan_event(cursor->replay, open->entry);
	struct account *account = cursor->selects_ahead ? NULL : account_for(cursor, open->entry);
	open->roles = roles_of(cursor, event);
	open->only_remainder = readout_cursor_series(cursor, event) != event;
	TRY(scan_load(cursor->replay, cursor->reader, cursor->ahead, open->entry, account, block));
	if (is_for_placing(cursor, event))
		scan_place(cursor->replay, cursor->members, open->entry, block);
	if (!cursor->selects_ahead)
		scan_select(cursor->replay, cursor->reader, account, block);
	open->measured = clear_members(cursor, block);
	/* What is left of a member is known only at the end, and must not turn the time back. */
	if (comes_last(cursor, event) ||
	    (open->entry >= replay_block_count(cursor->replay) && !cursor->request.unordered))
		vector_for_each(row, &block->rows)
			row->time_ns = MAX(row->time_ns, cursor->latest_ns);
	return NULL;
}

/* A member's gaps and tails have no weight, and mean nothing once placing has emptied them. */
static unsigned roles_of_row(const struct open_block *open, size_t index)
{
	unsigned roles = open->roles;
	if (!(roles & (ROW_OF_MEMBER | ROW_OF_WEIGHT)))
		return roles;
	const struct row *row = &open->block.rows.items[index];
	if (open->only_remainder && !(row->clipped & ROW_OF_REMAINDER))
		roles &= ROW_OF_WEIGHT;
	if (row->kind == READOUT_SAMPLE)
		return roles;
	return *block_counts(&open->block, index) ? roles & ROW_OF_MEMBER : 0;
}

static struct error *open_next_block(struct readout_cursor *cursor)
{
	if (cursor->open_count == cursor->blocks.count)
		vector_resize(&cursor->blocks, cursor->open_count + 1);
	struct open_block *open = &cursor->blocks.items[cursor->open_count];
	const struct block *block = &open->block;
	open->entry = cursor->waiting.items[cursor->opened++].index;
	open->serial = cursor->blocks_read++;
	TRY(read_entry(cursor, open));
	size_t count = open->next = 0;
	vector_reserve(&open->order, block->rows.count);
	for (size_t i = 0; open->roles && i < block->rows.count; i++)
		if (roles_of_row(open, i))
			open->order.items[count++] =
				(struct turn){ block->rows.items[i].time_ns, i };
	open->order.count = count;
	if (!count)
		return NULL;
	if (!cursor->request.unordered)
		put_in_order(&open->order, &cursor->spare);
	for (size_t at = cursor->open_count++; at && is_earlier(cursor, at, (at - 1) / 2);
	     at = (at - 1) / 2)
		swap_blocks(cursor, at, (at - 1) / 2);
	return NULL;
}

/* The first block gave the last row, so it may be used up, or no longer the earliest. */
static void settle_first(struct readout_cursor *cursor)
{
	const struct open_block *first = cursor->blocks.items;
	if (cursor->open_count && first->next == first->order.count)
		swap_blocks(cursor, 0, --cursor->open_count);
	for (size_t at = 0, child; (child = 2 * at + 1) < cursor->open_count; at = child) {
		child += child + 1 < cursor->open_count && is_earlier(cursor, child + 1, child);
		if (!is_earlier(cursor, child, at))
			return;
		swap_blocks(cursor, at, child);
	}
}

static inline bool is_block_due(const struct readout_cursor *cursor)
{
	return cursor->opened < cursor->waiting.count &&
	       (!cursor->open_count ||
		(!cursor->request.unordered && comes_before(cursor->waiting.items[cursor->opened],
							    turn_of(cursor->blocks.items))));
}

static struct error *open_due_blocks(struct readout_cursor *cursor)
{
	const struct cursor_request *request = &cursor->request;
	if (!cursor->started)
		TRY(start(cursor));
	for (bool more = true; more; line_up_blocks(cursor)) {
		while (is_block_due(cursor))
			TRY(open_next_block(cursor));
		if (cursor->open_count || !replay_is_live(cursor->replay) ||
		    (request->go_on && !request->go_on(request->context)))
			return NULL;
		TRY(replay_follow(cursor->replay, &more));
	}
	return NULL;
}

/* A member's row has all the columns of its group, as its leader's rows do. */
static void widen(struct readout_cursor *cursor, struct row_ref *ref)
{
	ref->first_event = cursor->description->events.items[ref->block->event].leader;
	ref->width = readout_width(cursor->description, ref->first_event);
	uint32_t column = ref->block->event - ref->first_event;
	memset(cursor->counts, 0, ref->width * sizeof(*cursor->counts));
	cursor->counts[column] = *ref->counts;
	ref->counts = cursor->counts;
	ref->measured = UINT64_C(1) << column;
}

static void finish(struct readout_cursor *cursor)
{
	if (cursor->request.takes_account && !cursor->finished)
		replay_finish_account(cursor->replay, &cursor->filter, &cursor->account);
	cursor->finished = true;
}

struct error *readout_cursor_next(struct readout_cursor *cursor, struct row_ref *ref)
{
	if (!cursor->roles_left) {
		settle_first(cursor);
		if (!cursor->open_count || is_block_due(cursor))
			TRY(open_due_blocks(cursor));
		if (!cursor->open_count) {
			finish(cursor);
			*ref = (struct row_ref){ 0 };
			return NULL;
		}
	}
	struct open_block *open = cursor->blocks.items;
	size_t index = open->order.items[open->next].index;
	unsigned roles = cursor->roles_left ?: roles_of_row(open, index);
	enum row_role role = roles & -roles;
	cursor->roles_left = roles - role;
	open->next += !cursor->roles_left;
	*ref = row_ref_in_block(&open->block, index, open->serial, role);
	ref->measured = open->measured;
	if (role == ROW_OF_MEMBER)
		widen(cursor, ref);
	if (role != ROW_OF_WAIT)
		cursor->latest_ns = ref->row->time_ns;
	return NULL;
}

const struct account *readout_cursor_account(const struct readout_cursor *cursor)
{
	return &cursor->account;
}
