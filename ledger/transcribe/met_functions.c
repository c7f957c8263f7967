#include "ledger/transcribe/met_functions.h"

enum {
	STRIDE = 16,
};

void met_functions_deinit(struct met_functions *met)
{
	vector_deinit(&met->sorted);
	vector_deinit(&met->fresh);
}

static void begin_pass(struct met_functions *met)
{
	size_t old = met->sorted.count, fresh = met->fresh.count;
	vector_extend(&met->sorted, fresh);
	struct met_function *all = met->sorted.items;
	for (size_t end = old + fresh; fresh;)
		all[--end] = old && all[old - 1].start > met->fresh.items[fresh - 1].start
				     ? all[--old]
				     : met->fresh.items[--fresh];
	met->fresh.count = met->at = 0;
}

static bool holds(const struct met_function *function, uint64_t offset)
{
	return offset - function->start < function->size;
}

const struct met_function *met_functions_find(struct met_functions *met, uint64_t offset)
{
	if (offset < met->last_offset)
		begin_pass(met);
	met->last_offset = offset;
	const struct met_function *all = met->sorted.items;
	size_t at = met->at, count = met->sorted.count;
	while (at + STRIDE < count && all[at + STRIDE].start <= offset)
		at += STRIDE;
	while (at + 1 < count && all[at + 1].start <= offset)
		at++;
	met->at = at;
	if (at < count && holds(&all[at], offset))
		return &all[at];
	return met->fresh.count && holds(vector_last(&met->fresh), offset)
		       ? vector_last(&met->fresh)
		       : NULL;
}

const struct met_function *met_functions_add(struct met_functions *met,
					     struct met_function function)
{
	vector_push(&met->fresh, function);
	return vector_last(&met->fresh);
}
