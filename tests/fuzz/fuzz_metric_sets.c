/* A file of metric sets: it is parsed, and each set is packed and printed. */
#include "record/metrics/packing.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	CLEANUP(metric_sets_deinit) struct metric_sets sets = { 0 };
	sets.cpu = vendor_cpu_of(&sets.arena, "amdzen4");
	vector_push(&sets.constants, "#smt_on=1");
	if (!succeeded(metric_sets_parse(&sets, text, "input")))
		return 0;
	CLEANUP(packing_deinit) struct packing packing = { try_group_on_paper, &sets.cpu };
	vector_for_each(set, &sets.list)
		succeeded(packing_add(&packing, &sets, set));
	AUTO_VECTOR string_vector formulas = { 0 };
	succeeded(packing_print_formulas(&packing, NULL, &sets.arena, &formulas));
	vector_for_each(group, &packing.groups)
		require_success(try_group_on_paper(&sets.cpu, group));
	return 0;
}
