#include "ledger/account/unnamed.h"

#include "base/arithmetic.h"
#include "base/string_table.h"

struct culprit {
	uint64_t count;
	uint32_t object;
};

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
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
	AUTO_VECTOR VECTOR(struct culprit) culprits = { 0 };
	for (uint32_t object = 0; object < account->unnamed_by_object.count; object++) {
		uint64_t count = account->unnamed_by_object.items[object];
		if (!count)
			continue;
		uint32_t path = string_table_add(&paths, objects.get(objects.context, object).path);
		if (path >= culprits.count)
			vector_push(&culprits, (struct culprit){ count, object });
		else
			culprits.items[path].count += count;
	}
	vector_sort(&culprits, compare_culprits);
	vector_for_each(culprit, &culprits) {
		double share =
			100 * (double)culprit->count / (double)account->events.items[0].total;
		struct object_record object = objects.get(objects.context, culprit->object);
		if (share >= notable_percent)
			findings_add(&account->findings, FINDING_NO_SYMBOLS,
				     "%.1f%% of %s is in code with no name in %s: %s", share,
				     account->description->events.items[0].name, object.path,
				     reason_for(recording_status, &object));
	}
}
