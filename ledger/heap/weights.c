#include "ledger/heap/weights.h"

#include "base/arithmetic.h"

#include <math.h>
#include <stdbool.h>

/* With fewer samples, to scale them to the exact count would favour some sizes over others. */
static const double SAMPLES_TO_SCALE = 6;
/* A count that is further off than so many standard errors is of other work than the samples. */
static const double ERRORS_TO_SCALE = 3;
/* What was left over goes to later samples little by little, if it is worth only so many. */
static const double SAMPLES_LEFT_OVER = 8, CATCHING_UP = 1.25;
static const double WEIGHT_MAX = 0x1p52;

static uint64_t own_part(const struct weighed_block *block, enum heap_measure measure)
{
	return measure == HEAP_BYTES ? block->size : 1;
}

/* How much it stands for beside itself, by the inverse of its chance. */
static double unsampled_part(const struct weighed_block *block, enum heap_measure measure)
{
	double ratio = (double)heap_cost(block->size) / (double)MAX(block->mean, UINT64_C(1));
	return fmin((double)own_part(block, measure) / expm1(ratio), WEIGHT_MAX);
}

/*
 * Where the samples are many, they share the exact count since the last. Where they are few, each
 * keeps its unbiased weight as far as the count allows, and what is left over waits for later ones.
 */
static void weigh(struct class_account *account, struct weighed_block *const *blocks, size_t count,
		  enum heap_measure measure)
{
	uint64_t before = account->at_last_sample[measure], reached = before, own = 0;
	double expected = 0, squares = 0;
	for (size_t i = 0; i < count; i++) {
		double part = unsampled_part(blocks[i], measure);
		expected += part;
		squares += part * part;
		own += own_part(blocks[i], measure);
		reached = MAX(reached, blocks[i]->counts[measure]);
	}
	double exact = (double)subtract_or_zero(reached - before, own);
	bool scales = expected * expected >= SAMPLES_TO_SCALE * squares &&
		      fabs(exact - expected) <= ERRORS_TO_SCALE * sqrt(squares);
	uint64_t room =
		subtract_or_zero(MAX(reached, account->at_end[measure]), account->booked[measure]);
	double spare = (double)subtract_or_zero(room, own), shared = scales ? exact : expected;
	if (!scales && spare - expected <= SAMPLES_LEFT_OVER * expected / (double)count)
		shared *= CATCHING_UP;
	shared = fmin(shared, spare);
	double due = 0, given = 0;
	for (size_t i = 0; i < count; i++) {
		double part = unsampled_part(blocks[i], measure);
		due += expected > 0 ? part / expected * shared : 0;
		uint64_t more = (uint64_t)fmin(round(due) - given, WEIGHT_MAX);
		given += (double)more;
		uint64_t weight = MIN(own_part(blocks[i], measure) + more, room);
		room -= weight;
		account->booked[measure] += blocks[i]->weights[measure] = weight;
		/* No exact count bounds what is live, and a bound would make short tasks leak less.
		 */
		if (measure == HEAP_BYTES)
			blocks[i]->live_weight =
				scales ? weight : blocks[i]->size + (uint64_t)round(part);
	}
	account->at_last_sample[measure] = reached;
}

void weigh_blocks(struct class_account *account, struct weighed_block *const *blocks, size_t count)
{
	for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++)
		weigh(account, blocks, count, measure);
}
