#include "query/replay/timeline.h"

#include "base/arithmetic.h"

struct turn {
	uint64_t time_ns;
	size_t index;
};

typedef VECTOR(struct turn) turn_vector;

struct open_block {
	struct block block;
	turn_vector order; /* of its rows */
	size_t next;
	size_t index; /* in the file */
};

struct timeline {
	struct replay *replay;
	bool (*go_on)(void *context);
	void *context;
	const struct filter *filter;
	bool members, finished;
	struct block_reader *reader;
	struct account account;
	turn_vector waiting; /* the blocks, by their earliest times */
	size_t opened;
	turn_vector spare; /* for sorting */
	/* Only blocks whose spans overlap are open together: about one for each event. */
	VECTOR(struct open_block) blocks;
	size_t open_count; /* these are a heap; the rest of `blocks` is memory to reuse */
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

static void line_up_blocks(struct timeline *timeline)
{
	timeline->waiting.count = timeline->opened = 0;
	for (size_t i = 0; i < replay_block_count(timeline->replay); i++)
		vector_push(&timeline->waiting,
			    (struct turn){ replay_block_info(timeline->replay, i)->first_ns, i });
	put_in_order(&timeline->waiting, &timeline->spare);
}

struct timeline *timeline_create(struct replay *replay, const struct filter *filter, bool members)
{
	AUTO_DESTROY(timeline) *timeline = xcalloc(1, sizeof(*timeline));
	timeline->replay = replay;
	timeline->filter = filter;
	timeline->members = members;
	timeline->reader = block_reader_create(replay, filter);
	account_init(&timeline->account, replay_description(replay));
	line_up_blocks(timeline);
	return TAKE(timeline);
}

void timeline_destroy(struct timeline *timeline)
{
	if (!timeline)
		return;
	vector_for_each(open, &timeline->blocks) {
		block_deinit(&open->block);
		vector_deinit(&open->order);
	}
	vector_deinit(&timeline->blocks);
	vector_deinit(&timeline->waiting);
	vector_deinit(&timeline->spare);
	account_deinit(&timeline->account);
	block_reader_destroy(timeline->reader);
	free(timeline);
}

static struct turn turn_of(const struct open_block *open)
{
	return (struct turn){ open->order.items[open->next].time_ns, open->index };
}

/* Rows of one time keep the order of the file, and so that of their stream. */
static bool comes_before(struct turn a, struct turn b)
{
	return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.index < b.index);
}

static bool is_earlier(const struct timeline *timeline, size_t a, size_t b)
{
	return comes_before(turn_of(&timeline->blocks.items[a]),
			    turn_of(&timeline->blocks.items[b]));
}

static void swap_blocks(struct timeline *timeline, size_t a, size_t b)
{
	struct open_block *blocks = timeline->blocks.items, first = blocks[a];
	blocks[a] = blocks[b];
	blocks[b] = first;
}

static struct error *open_next_block(struct timeline *timeline)
{
	if (timeline->open_count == timeline->blocks.count)
		vector_resize(&timeline->blocks, timeline->open_count + 1);
	struct open_block *open = &timeline->blocks.items[timeline->open_count];
	const struct block *block = &open->block;
	size_t index = timeline->waiting.items[timeline->opened++].index;
	TRY(block_reader_read(timeline->reader, index, &timeline->account, &open->block));
	if (!block->rows.count ||
	    !(timeline->members || event_leads(timeline->account.description, block->event)))
		return NULL;
	open->order.count = open->next = 0;
	struct turn *turns = vector_extend(&open->order, block->rows.count);
	open->index = index;
	for (size_t i = 0; i < block->rows.count; i++)
		turns[i] = (struct turn){ block->rows.items[i].time_ns, i };
	put_in_order(&open->order, &timeline->spare);
	for (size_t at = timeline->open_count++; at && is_earlier(timeline, at, (at - 1) / 2);
	     at = (at - 1) / 2)
		swap_blocks(timeline, at, (at - 1) / 2);
	return NULL;
}

/* The first block gave the last row, so it may be used up, or no longer the earliest. */
static void settle_first(struct timeline *timeline)
{
	const struct open_block *first = timeline->blocks.items;
	if (timeline->open_count && first->next == first->order.count)
		swap_blocks(timeline, 0, --timeline->open_count);
	for (size_t at = 0, child; (child = 2 * at + 1) < timeline->open_count; at = child) {
		child += child + 1 < timeline->open_count && is_earlier(timeline, child + 1, child);
		if (!is_earlier(timeline, child, at))
			return;
		swap_blocks(timeline, at, child);
	}
}

void timeline_on_pause(struct timeline *timeline, bool (*go_on)(void *context), void *context)
{
	timeline->go_on = go_on;
	timeline->context = context;
}

static struct error *open_due_blocks(struct timeline *timeline)
{
	for (bool more = true; more; line_up_blocks(timeline)) {
		while (timeline->opened < timeline->waiting.count &&
		       (!timeline->open_count ||
			comes_before(timeline->waiting.items[timeline->opened],
				     turn_of(timeline->blocks.items))))
			TRY(open_next_block(timeline));
		if (timeline->open_count || !replay_is_live(timeline->replay) ||
		    (timeline->go_on && !timeline->go_on(timeline->context)))
			return NULL;
		TRY(replay_follow(timeline->replay, &more));
	}
	return NULL;
}

struct error *timeline_next(struct timeline *timeline, struct row_ref *ref)
{
	settle_first(timeline);
	TRY(open_due_blocks(timeline));
	if (!timeline->open_count) {
		if (!timeline->finished)
			replay_finish_account(timeline->replay, timeline->filter,
					      &timeline->account);
		timeline->finished = true;
		*ref = (struct row_ref){ 0 };
		return NULL;
	}
	struct open_block *open = timeline->blocks.items;
	*ref = row_ref_in_block(&open->block, open->order.items[open->next++].index,
				replay_blocks_before(timeline->replay) + open->index);
	return NULL;
}

const struct account *timeline_account(const struct timeline *timeline)
{
	return &timeline->account;
}
