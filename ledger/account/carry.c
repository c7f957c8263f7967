#include "ledger/account/carry.h"

#include "base/arithmetic.h"

void carry_deinit(struct carry *carry)
{
	vector_deinit(&carry->set_aside);
	map_deinit(&carry->by_region);
	vector_deinit(&carry->held);
}

static uint64_t *held_for(struct carry *carry, uint32_t region, uint32_t width)
{
	uint32_t first = *map_insert(&carry->by_region, region, 0, (uint32_t)carry->held.count);
	vector_resize(&carry->held, carry->by_region.count * width);
	vector_resize(&carry->set_aside, width);
	return carry->held.items + first;
}

void carry_set_aside(struct carry *carry, uint32_t region, const uint64_t *deltas, uint32_t width)
{
	uint64_t *held = held_for(carry, region, width);
	for (uint32_t i = 0; i < width; i++) {
		uint64_t more = subtract_or_zero(deltas[i], carry->set_aside.items[i]);
		held[i] += more;
		carry->set_aside.items[i] += more;
	}
}

void carry_hold(struct carry *carry, uint32_t region, const uint64_t *counts, uint32_t width)
{
	uint64_t *held = held_for(carry, region, width);
	for (uint32_t i = 0; i < width; i++)
		held[i] += counts[i];
}

void carry_take(struct carry *carry, uint32_t region, uint64_t *deltas, uint32_t width)
{
	uint64_t *held = held_for(carry, region, width);
	for (uint32_t i = 0; i < width; i++) {
		/* An NMI can put a reading behind that of a later marker. */
		uint64_t *set_aside = &carry->set_aside.items[i],
			 settled = MIN(deltas[i], *set_aside);
		deltas[i] += held[i] - settled;
		*set_aside -= settled;
		held[i] = 0;
	}
}
