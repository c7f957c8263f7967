#include "query/perfdata/bases.h"

#include "base/arithmetic.h"
#include "base/files.h"

void counter_bases_deinit(struct counter_bases *bases)
{
	map_deinit(&bases->place_by_counter);
	vector_deinit(&bases->values);
}

bool may_begin_in_mid_run(const struct perf_file *file)
{
	vector_for_each(word, &file->arguments)
		if (starts_with(*word, "--switch-output"))
			return true;
	return file->events.items->attr.write_backward;
}

void subtract_bases(struct counter_bases *bases, struct kernel_values *values, uint32_t task,
		    uint64_t period)
{
	/* A counter's very first sample holds about one period, and its members' true counts. */
	bool has_past = values->count && values->counters->value / 2 > period;
	for (uint32_t i = 0; i < values->count; i++) {
		uint64_t *value = &values->counters[i].value;
		uint32_t place = *map_insert(&bases->place_by_counter, values->counters[i].id, task,
					     (uint32_t)bases->values.count);
		if (place == bases->values.count)
			vector_push(&bases->values, has_past ? *value - (i ? 0 : period) : 0);
		*value = subtract_or_zero(*value, bases->values.items[place]);
	}
}
