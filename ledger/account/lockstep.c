#include "ledger/account/lockstep.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"

enum {
	/* With more points of a loop, a share is off by under 5%. */
	POINTS_MAX = 20,
	/* An order is looked for in so many samples, and then checked against the rest. */
	FIRST_SAMPLES_MAX = 5 * POINTS_MAX,
	ROUNDS_MIN = 4,
	/* Of a stack from its outer end. The last one stands for the sampled function. */
	LEVELS = 32,
	/* Interrupts and jitter may spoil one round in so many. */
	ROUNDS_PER_STRAY = 4,
	/* Of the whole recording, in one order. */
	REPEATING_SAMPLES_MIN = 400,
	REPEATING_PERCENT = 80,
	/* A member must show that the leader owes a function so many samples. */
	MEMBER_SAMPLES_MIN = 30,
	OWED_SAMPLES_MIN = 15,
	OWED_FOR_EACH_TAKEN = 10,
};

/* The most that a member can count for each count of its leader, on any core. */
static const struct {
	const char *leader, *member;
	double most;
} limits[] = {
	{ "cycles", "instructions", 10 }, { "cycles", "cycles", 1 }, { "cycles", "clock", 2.5 },
	{ "clock", "instructions", 50 },  { "clock", "cycles", 6 },  { "clock", "clock", 1 },
};

/* The functions of a sample's stack. Levels that it lacks hold the sampled function. */
struct stack_levels {
	uint32_t functions[LEVELS];
};

static struct stack_levels levels_of(const struct block *block, uint32_t index)
{
	const struct row *row = &block->rows.items[index];
	const struct frame *frames = block->frames.items;
	const struct location *locations = block->locations.items;
	struct stack_levels levels;
	for (size_t level = 0; level < LEVELS; level++)
		levels.functions[level] = locations[row->location].function;
	size_t depth = 0;
	for (uint32_t frame = row->caller; frame; frame = frames[frame].caller)
		depth++;
	for (uint32_t frame = row->caller; frame; frame = frames[frame].caller)
		if (--depth < LEVELS - 1)
			levels.functions[depth] = locations[frames[frame].location].function;
	return levels;
}

/* A stream's first samples in a block. */
struct first_samples {
	struct stack_levels stacks[FIRST_SAMPLES_MAX];
	size_t count;
	size_t level; /* the one that is compared */
};

static uint32_t function_of(const struct first_samples *first, size_t index)
{
	return first->stacks[index].functions[first->level];
}

/* Whether over `most` samples differ from the one `lag` before. */
static bool changes_exceed(const struct first_samples *first, size_t lag, size_t most)
{
	size_t changes = 0;
	for (size_t i = lag; i < first->count && changes <= most; i++)
		changes += function_of(first, i) != function_of(first, i - lag);
	return changes > most;
}

/* Moves to the outermost level at which the samples part ways in every round, if there is one. */
static bool find_level(struct first_samples *first)
{
	for (first->level = 0; first->level < LEVELS; first->level++)
		if (changes_exceed(first, 1, first->count / POINTS_MAX))
			return true;
	return false;
}

static uint32_t commonest_at(const struct first_samples *first, size_t point, uint32_t points)
{
	/* This is Boyer and Moore's majority vote. */
	uint32_t leading = 0;
	size_t lead = 0;
	for (size_t i = point; i < first->count; i += points) {
		leading = lead ? leading : function_of(first, i);
		lead = function_of(first, i) == leading ? lead + 1 : lead - 1;
	}
	return leading;
}

/* How often its lowest-numbered function occurs, which is the same wherever the order starts. */
static uint32_t tally_lowest(const uint32_t *order, uint32_t points)
{
	uint32_t lowest = UINT32_MAX, times = 0;
	for (uint32_t point = 0; point < points; point++)
		lowest = MIN(lowest, order[point]);
	for (uint32_t point = 0; point < points; point++)
		times += order[point] == lowest;
	return times;
}

/* The length of the shortest order of several functions that repeats, or 0. */
static uint32_t find_order(const struct first_samples *first, uint32_t order[POINTS_MAX])
{
	for (uint32_t points = 2; points <= MIN(first->count / ROUNDS_MIN, (size_t)POINTS_MAX);
	     points++) {
		/* A stray sample differs from the one before it, and from the one after. */
		if (changes_exceed(first, points, 2 * (first->count / points / ROUNDS_PER_STRAY)))
			continue;
		for (uint32_t point = 0; point < points; point++)
			order[point] = commonest_at(first, point, points);
		if (tally_lowest(order, points) < points)
			return points;
	}
	return 0;
}

/* A loop of 3 faults also repeats every 3 samples at a period of 7, which sees each of them. */
static bool may_see_whole_loop(const struct event *event, uint32_t points)
{
	if (event_is_steady(event->name, event->unit))
		return false;
	for (uint32_t divisor = 2; divisor <= points; divisor++)
		if (points % divisor == 0 && event_fixed_period(event) % divisor == 0)
			return false;
	return true;
}

static void add_to_order(struct repeating_order *order, struct repeating_order more)
{
	order->samples += more.samples;
	order->points = MAX(order->points, more.points);
}

static void judge_rows(struct lockstep *lockstep, const struct event *event,
		       const struct block *block, const u32_vector *rows)
{
	struct first_samples first;
	first.count = MIN(rows->count, (size_t)FIRST_SAMPLES_MAX);
	for (size_t i = 0; i < first.count; i++)
		first.stacks[i] = levels_of(block, rows->items[i]);
	uint32_t order[POINTS_MAX];
	uint32_t points = find_level(&first) ? find_order(&first, order) : 0;
	if (!points || may_see_whole_loop(event, points))
		return;
	size_t strays = 0, most = rows->count / points / ROUNDS_PER_STRAY;
	for (size_t i = 0; i < rows->count && strays <= most; i++)
		strays += levels_of(block, rows->items[i]).functions[first.level] !=
			  order[i % points];
	if (strays <= most)
		add_to_order(
			&lockstep->orders[(points + tally_lowest(order, points)) % LOCKSTEP_ORDERS],
			(struct repeating_order){ rows->count, points });
}

bool may_keep_step(const struct event *event)
{
	return event->asked & ASKED_PERIOD && event_fixed_period(event) > 1;
}

/* Not ref-cycles, stalls and the like. */
static bool is_called(const struct event *event, const char *name)
{
	size_t length = strcspn(event->name, ":#"), prefix = 0;
	if (!strcmp(name, "clock"))
		return event->flags & EVENT_CLOCK;
	if (starts_with(event->name, "cpu-"))
		prefix = strlen("cpu-");
	return length == prefix + strlen(name) && starts_with(event->name + prefix, name);
}

/* 0 if the member's samples prove nothing of the leader's. */
static double most_for_each_count(const struct event *leader, const struct event *member)
{
	if (!may_keep_step(leader) || leader->flags & EVENT_KERNEL_ONLY ||
	    member->asked & ASKED_PERIOD || !(member->flags & EVENT_SAMPLES))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (is_called(leader, limits[i].leader) && is_called(member, limits[i].member))
			return limits[i].most;
	return 0;
}

static bool is_compared(const struct description *description, uint32_t index)
{
	const struct event *events = description->events.items;
	uint32_t leader = events[index].leader;
	if (leader != index)
		return most_for_each_count(&events[leader], &events[index]) > 0;
	for (uint32_t member = 1; member < readout_width(description, leader); member++)
		if (most_for_each_count(&events[leader], &events[leader + member]) > 0)
			return true;
	return false;
}

/* The kernel's code is left out, as a clock cannot sample it while interrupts are off. */
static void tally_functions(struct lockstep *lockstep, const struct block *block)
{
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		const struct location *location = &block->locations.items[row->location];
		if (row->kind != READOUT_SAMPLE || (int64_t)location->ip < 0)
			continue;
		struct function_bucket *bucket =
			&lockstep->functions[location->function % LOCKSTEP_BUCKETS];
		bucket->samples++;
		bucket->count += *block_counts(block, i);
	}
}

void lockstep_add_block(struct lockstep *lockstep, const struct description *description,
			const struct block *block)
{
	const struct event *event = &description->events.items[block->event];
	if (is_compared(description, block->event))
		tally_functions(lockstep, block);
	if (!may_keep_step(event) || !block->rows.count)
		return;
	/* One stream stands for the block. A busier one is the more likely to be in its middle. */
	const struct origin *origins = block->origins.items;
	const struct row *all = block->rows.items;
	uint64_t stream = origins[all[block->rows.count / 2].origin].stream;
	AUTO_VECTOR u32_vector rows = { 0 };
	for (uint32_t i = 0; i < block->rows.count; i++)
		if (all[i].kind == READOUT_SAMPLE && origins[all[i].origin].stream == stream)
			vector_push(&rows, i);
	lockstep->judged += rows.count;
	judge_rows(lockstep, event, block, &rows);
}

void lockstep_merge(struct lockstep *lockstep, const struct lockstep *other)
{
	lockstep->judged += other->judged;
	for (size_t i = 0; i < LOCKSTEP_ORDERS; i++)
		add_to_order(&lockstep->orders[i], other->orders[i]);
	for (size_t i = 0; i < LOCKSTEP_BUCKETS; i++) {
		lockstep->functions[i].samples += other->functions[i].samples;
		lockstep->functions[i].count += other->functions[i].count;
	}
}

static void add_finding(struct findings *findings, const struct event *event, const char *sign)
{
	uint64_t period = event_fixed_period(event);
	findings_add(findings, FINDING_LOCKSTEP,
		     "sampling %s every %s kept step with a loop: %s. The total holds, but shares "
		     "may be far off; record with the default period",
		     event->name,
		     (event->flags & EVENT_CLOCK ? format_duration : format_count)(period).text,
		     sign);
}

bool lockstep_diagnose(const struct lockstep *lockstep, const struct event *event,
		       struct findings *findings)
{
	const struct repeating_order *order = lockstep->orders;
	for (size_t i = 1; i < LOCKSTEP_ORDERS; i++)
		if (lockstep->orders[i].samples > order->samples)
			order = &lockstep->orders[i];
	if (order->samples < REPEATING_SAMPLES_MIN ||
	    order->samples * 100 < lockstep->judged * REPEATING_PERCENT)
		return false;
	AUTO_FREE char *sign =
		xasprintf("the same functions come back every %u samples, and the rest "
			  "of the loop goes unseen",
			  order->points);
	add_finding(findings, event, sign);
	return true;
}

bool lockstep_diagnose_beside(const struct lockstep *lockstep, const struct event *leader,
			      const struct lockstep *of_member, const struct event *member,
			      struct findings *findings)
{
	double most = most_for_each_count(leader, member);
	for (size_t i = 0; most > 0 && i < LOCKSTEP_BUCKETS; i++) {
		const struct function_bucket *seen = &of_member->functions[i];
		const struct function_bucket *taken = &lockstep->functions[i];
		double owed = (double)seen->count / most;
		if (seen->samples < MEMBER_SAMPLES_MIN ||
		    owed < OWED_SAMPLES_MIN * (double)event_fixed_period(leader) ||
		    owed < OWED_FOR_EACH_TAKEN * (double)taken->count)
			continue;
		AUTO_FREE char *sign =
			xasprintf("it hardly ever met code in which %s has %s samples",
				  member->name, format_count(seen->samples).text);
		add_finding(findings, leader, sign);
		return true;
	}
	return false;
}
