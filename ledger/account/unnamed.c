#include "ledger/account/unnamed.h"

#include "base/arithmetic.h"
#include "base/string_table.h"

struct unnamed_object {
	uint64_t count;
	uint32_t object;
};

static int compare_counts(const void *left, const void *right)
{
	const struct unnamed_object *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: COMPARE(a->object, b->object);
}

static const char *reason_for(const struct recording_status *recording_status,
			      const struct object_record *object)
{
	if (object->problem)
		return object->problem;
	if (recording_status->damaged_places)
		return "its names may have been in the damaged part of the file";
	if (object->kind == OBJECT_FILE)
		return "it is stripped; install its debug symbols, or build it with them and "
		       "record again";
	if (object->kind == OBJECT_ANONYMOUS)
		return "no file that the recording knows of holds that code";
	return "its symbol table leaves that code out";
}

void diagnose_unnamed(struct account *account, const struct recording_status *recording_status,
		      struct object_source objects, double notable_percent)
{
	/* By path: every process that generates code has an object of its own. */
	CLEANUP(string_table_deinit) struct string_table paths = { 0 };
	AUTO_VECTOR VECTOR(struct unnamed_object) by_path = { 0 };
	for (uint32_t object = 0; object < account->unnamed_by_object.count; object++) {
		uint64_t count = account->unnamed_by_object.items[object];
		if (!count)
			continue;
		uint32_t path = string_table_add(&paths, objects.get(objects.context, object).path);
		if (path >= by_path.count)
			vector_push(&by_path, (struct unnamed_object){ count, object });
		else
			by_path.items[path].count += count;
	}
	vector_sort(&by_path, compare_counts);
	vector_for_each(unnamed, &by_path) {
		double share =
			100 * (double)unnamed->count / (double)account->events.items[0].total;
		struct object_record object = objects.get(objects.context, unnamed->object);
		if (share >= notable_percent)
			findings_add(&account->findings, FINDING_NO_SYMBOLS,
				     "%.1f%% of %s is in code with no name in %s: %s", share,
				     account->description->events.items[0].name, object.path,
				     reason_for(recording_status, &object));
	}
}
