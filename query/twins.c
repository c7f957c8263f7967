#include "query/twins.h"

void twins_deinit(struct twins *twins)
{
	string_table_deinit(&twins->names);
	vector_for_each(starts, &twins->starts)
		vector_deinit(starts);
	vector_deinit(&twins->starts);
	vector_deinit(&twins->place_by_function);
}

static uint32_t find_place(struct twins *twins, const struct replay *replay, uint32_t function)
{
	const struct function_record *record = replay_function(replay, function);
	const struct object_record *object = replay_object(replay, record->object);
	/* A runtime compiles one function many times, a kernel moves, and all stubs of a name are
	 * one. */
	if (object->kind != OBJECT_FILE || record->unnamed || strchr(record->name, '@'))
		return 0;
	struct {
		uint8_t id[BUILD_ID_BYTES_MAX];
		uint32_t name;
		uint64_t only_here[2]; /* without an id, nothing shows that two are one build */
	} key = { .name = string_table_add(&twins->names, record->name) };
	memcpy(key.id, object->build_id, object->build_id_size);
	if (!object->build_id_size) {
		key.only_here[0] = twins->recordings;
		key.only_here[1] = record->object;
	}
	uint32_t name = string_table_add_bytes(&twins->names, &key, sizeof(key)), place = 0;
	vector_resize(&twins->starts, twins->names.strings.count);
	u64_vector *starts = &twins->starts.items[name];
	while (place < starts->count && place < TWINS_MAX && starts->items[place] != record->start)
		place++;
	if (place == starts->count)
		vector_push(starts, record->start);
	return place;
}

uint32_t twins_place(struct twins *twins, const struct replay *replay, uint32_t function)
{
	return function < twins->place_by_function.count ? twins->place_by_function.items[function]
							 : find_place(twins, replay, function);
}

static int compare_starts(const void *left, const void *right, void *replay)
{
	return COMPARE(replay_function(replay, *(const uint32_t *)left)->start,
		       replay_function(replay, *(const uint32_t *)right)->start);
}

void twins_meet(struct twins *twins, const struct replay *replay)
{
	twins->recordings++;
	AUTO_VECTOR u32_vector functions = { 0 };
	vector_reserve(&functions, replay_function_count(replay));
	for (uint32_t function = 1; function < replay_function_count(replay); function++)
		vector_push(&functions, function);
	qsort_r(functions.items, functions.count, sizeof(uint32_t), compare_starts, (void *)replay);
	vector_resize(&twins->place_by_function, replay_function_count(replay));
	vector_for_each(function, &functions)
		twins->place_by_function.items[*function] = find_place(twins, replay, *function);
}
