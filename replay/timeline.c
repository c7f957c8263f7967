#include "replay/timeline.h"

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
	uint64_t serial;
};

struct timeline {
	const struct replay *replay;
	const struct filter *filter;
	bool members, finished;
	struct block_reader *reader;
	struct account account;
	turn_vector waiting; /* the blocks, by their earliest times */
	size_t opened;
	/* Only blocks whose spans overlap are open together: about one for each event. */
	VECTOR(struct open_block) blocks;
	size_t open_count; /* the rest of `blocks` is memory to reuse */
};

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->index, b->index);
}

static void put_in_order(turn_vector *turns)
{
	for (size_t i = 1; i < turns->count; i++) {
		if (turns->items[i].time_ns < turns->items[i - 1].time_ns) {
			vector_sort(turns, compare_turns);
			return;
		}
	}
}

struct timeline *timeline_create(const struct replay *replay, const struct filter *filter,
				 bool members)
{
	struct timeline *timeline = xcalloc(1, sizeof(*timeline));
	timeline->replay = replay;
	timeline->filter = filter;
	timeline->members = members;
	timeline->reader = block_reader_create(replay, filter);
	account_init(&timeline->account, replay_description(replay));
	for (size_t i = 0; i < replay_block_count(replay); i++)
		vector_push(&timeline->waiting,
			    (struct turn){ replay_block_info(replay, i)->first_ns, i });
	put_in_order(&timeline->waiting);
	return timeline;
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
	account_deinit(&timeline->account);
	block_reader_destroy(timeline->reader);
	free(timeline);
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
	open->serial = timeline->opened;
	for (size_t i = 0; i < block->rows.count; i++)
		vector_push(&open->order, (struct turn){ block->rows.items[i].time_ns, i });
	put_in_order(&open->order);
	timeline->open_count++;
	return NULL;
}

static struct turn turn_of(const struct open_block *open)
{
	return (struct turn){ open->order.items[open->next].time_ns, open->serial };
}

/* Also closes the blocks that are used up. */
static struct open_block *find_earliest(struct timeline *timeline)
{
	struct open_block *earliest = NULL;
	for (size_t i = 0; i < timeline->open_count;) {
		struct open_block *open = &timeline->blocks.items[i];
		if (open->next == open->order.count) {
			struct open_block spent = *open;
			*open = timeline->blocks.items[--timeline->open_count];
			timeline->blocks.items[timeline->open_count] = spent;
			continue;
		}
		struct turn turn = turn_of(open), best = turn_of(earliest ?: open);
		if (compare_turns(&turn, &best) <= 0)
			earliest = open;
		i++;
	}
	return earliest;
}

struct error *timeline_next(struct timeline *timeline, struct moment *moment)
{
	struct open_block *open = find_earliest(timeline);
	while (timeline->opened < timeline->waiting.count &&
	       (!open ||
		timeline->waiting.items[timeline->opened].time_ns < turn_of(open).time_ns)) {
		TRY(open_next_block(timeline));
		open = find_earliest(timeline);
	}
	if (!open) {
		if (!timeline->finished)
			replay_finish_account(timeline->replay, timeline->filter,
					      &timeline->account);
		timeline->finished = true;
		*moment = (struct moment){ 0 };
		return NULL;
	}
	*moment =
		moment_in_block(&open->block, open->order.items[open->next++].index, open->serial);
	return NULL;
}

const struct account *timeline_account(const struct timeline *timeline)
{
	return &timeline->account;
}
