#include "ledger/transcribe/sampled_waits.h"

#include "base/arithmetic.h"
#include "base/clock.h"

enum {
	SAMPLED_MAX = 24,
	/* How much two lengths may differ, in percent of the shorter. */
	SAME_PERCENT = 25,
	ALIKE_PERCENT = 50,
	/* A longer wait matters by itself, and must not be shown where it may not have been. */
	ESTIMATED_NS_MAX = 100 * NS_PER_MS,
	/* A sample is spent once it has stood for both, as the thread may have moved on. */
	STANDS_FOR_WAITS = 64,
	STANDS_FOR_NS = 50 * NS_PER_MS,
};

struct sampled_wait {
	uint64_t length_ns, stood_for;
	VECTOR(struct location) stack;
	bool truncated;
};

void sampled_waits_deinit(struct sampled_waits *sampled)
{
	vector_for_each(wait, &sampled->waits)
		vector_deinit(&wait->stack);
	vector_deinit(&sampled->waits);
}

static struct sampled_wait *nearest(const struct sampled_waits *sampled, uint64_t length_ns,
				    uint64_t percent_max)
{
	struct sampled_wait *found = NULL;
	vector_for_each(wait, &sampled->waits) {
		uint64_t shorter_ns = MAX(MIN(wait->length_ns, length_ns), UINT64_C(1));
		uint64_t percent = 100 * MAX(wait->length_ns, length_ns) / shorter_ns - 100;
		if (percent > percent_max)
			continue;
		found = wait;
		percent_max = percent;
	}
	return found;
}

void sampled_waits_add(struct sampled_waits *sampled, uint64_t length_ns, struct stack stack)
{
	if (length_ns > ESTIMATED_NS_MAX)
		return;
	struct sampled_wait *wait = nearest(
		sampled, length_ns, sampled->waits.count < SAMPLED_MAX ? SAME_PERCENT : UINT64_MAX);
	if (!wait) {
		vector_push(&sampled->waits, (struct sampled_wait){ 0 });
		wait = vector_last(&sampled->waits);
	}
	wait->length_ns = length_ns;
	wait->stood_for = wait->stack.count = 0;
	vector_append(&wait->stack, stack.locations, stack.depth);
	wait->truncated = stack.truncated;
}

struct stack sampled_waits_estimate(struct sampled_waits *sampled, uint64_t length_ns)
{
	struct sampled_wait *wait =
		length_ns > ESTIMATED_NS_MAX ? NULL : nearest(sampled, length_ns, ALIKE_PERCENT);
	if (!wait)
		return (struct stack){ 0 };
	if (++wait->stood_for <= STANDS_FOR_WAITS ||
	    wait->stood_for * wait->length_ns <= STANDS_FOR_NS)
		return (struct stack){ wait->stack.items, (uint32_t)wait->stack.count,
				       wait->truncated };
	vector_deinit(&wait->stack);
	*wait = sampled->waits.items[--sampled->waits.count];
	return (struct stack){ 0 };
}
