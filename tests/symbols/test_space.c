/* Address spaces, against an array that holds the object of each address. */
#include "symbols/space.h"
#include "tests/support/checks.h"

enum {
	ADDRESSES = 20000,
	ROUNDS = 12,
};

static void add(struct space **space, uint32_t *model, uint64_t start, uint64_t size,
		uint32_t object)
{
	uint64_t end = start + size < ADDRESSES ? start + size : ADDRESSES;
	space_add(space, (struct mapped_range){ start, end, 0, object });
	for (uint64_t address = start; address < end; address++)
		model[address] = object;
}

static void assert_holds(const struct space *space, const uint32_t *model)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapped_range *range = space_find(space, address);
		assert_int_equal(range ? range->object : 0, model[address]);
	}
	size_t count = 0;
	for (const struct mapped_range *at = space_next(space, 0); at;
	     at = space_next(space, at->end))
		count++;
	assert_int_equal(count, space ? space->range_count : 0);
}

TEST(regions_replace_what_they_cover_and_copies_stay)
{
	static uint32_t model[ADDRESSES], old_model[ADDRESSES];
	AUTO_DESTROY(space) *space = NULL;
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		AUTO_DESTROY(space) *old = space_copy(space);
		memcpy(old_model, model, sizeof(model));
		for (uint32_t i = 1; i < 3000; i++)
			add(&space, model, random_below(&seed, ADDRESSES),
			    random_below(&seed, i % 1000 ? 6 : 8000), i);
		assert_holds(space, model);
		assert_holds(old, old_model);
		AUTO_DESTROY(space) *both = space_intersect(space, old);
		for (size_t address = 0; address < ADDRESSES; address++)
			old_model[address] *= old_model[address] == model[address];
		assert_holds(both, old_model);
	}
}

TEST(falling_addresses_never_make_a_long_slice_to_move)
{
	static uint32_t model[ADDRESSES];
	AUTO_DESTROY(space) *space = NULL;
	for (uint32_t address = ADDRESSES - 1; address; address--)
		add(&space, model, address, 1, address);
	assert_holds(space, model);
	vector_for_each(slice, &space->slices)
		assert_in_range(slice->count, 100, 256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_replace_what_they_cover_and_copies_stay),
		cmocka_unit_test(falling_addresses_never_make_a_long_slice_to_move),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
