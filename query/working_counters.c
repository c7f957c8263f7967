#include "query/working_counters.h"

#include <sys/stat.h>

void working_counters_deinit(struct working_counters *counters)
{
	vector_deinit(&counters->paths);
	string_table_deinit(&counters->keys);
}

static uint32_t number_counter(struct working_counters *counters, const struct replay *replay,
			       uint32_t event)
{
	const struct description *description = replay_description(replay);
	AUTO_FREE char *key = xasprintf("%s\n%s\n%s", description->host, description->cpu_model,
					description->events.items[event].name);
	return string_table_add(&counters->keys, key);
}

static void note_moved(struct working_counters *counters, const char *path)
{
	/* A pipe can be read only once. */
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return;
	AUTO_DESTROY(replay) *replay = NULL;
	/* The reading proper reports a file that is bad. */
	AUTO_DESTROY(error) *error = replay_open(path, &replay);
	if (error)
		return;
	const struct summary *summary = &replay_status(replay)->summary;
	for (uint32_t event = 0; event < summary->totals.count; event++)
		if (summary->totals.items[event].count)
			number_counter(counters, replay, event);
}

void working_counters_confirm(struct working_counters *counters, struct replay *replay)
{
	const struct summary *summary = &replay_status(replay)->summary;
	for (uint32_t event = 0; counters->paths.count > 1 && event < summary->totals.count;
	     event++) {
		if (!counter_is_stuck(replay_description(replay), summary->totals.items, event))
			continue;
		for (; counters->paths_read < counters->paths.count; counters->paths_read++) {
			note_moved(counters, counters->paths.items[counters->paths_read]);
			counters->moved_count = counters->keys.strings.count;
		}
		if (number_counter(counters, replay, event) < counters->moved_count)
			replay_trust_zero(replay, event);
	}
}
