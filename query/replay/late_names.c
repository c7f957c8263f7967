/* Names code that had none at the time, from a debug file or a JIT map that has arrived since. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "query/replay/internal.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/elf_functions.h"
#include "symbols/elf/mapped_file.h"
#include "symbols/elf/past_file.h"
#include "symbols/jit/map_file.h"
#include "symbols/processes.h"

#include <limits.h>

bool replay_is_of_this_boot(const struct replay *replay)
{
	const struct description *description = &replay->description;
	int64_t boots_apart_ns =
		(int64_t)(description->start_unix_ns - description->start_ns - boot_unix_ns());
	char host[HOST_NAME_MAX + 1] = "";
	return llabs(boots_apart_ns) <= (int64_t)NS_PER_S && !gethostname(host, HOST_NAME_MAX) &&
	       !strcmp(host, description->host);
}

struct source_build replay_build(const struct replay *replay, uint32_t object)
{
	const struct object_record *record = replay_object(replay, object);
	struct source_build build = { record->path, .id.size = record->build_id_size };
	memcpy(build.id.bytes, record->build_id, build.id.size);
	if (!build.id.size)
		build.ran_unix_ns = replay->description.start_unix_ns;
	/* A build id proves a file, whoever has that pid now. */
	if (!build.id.size && !replay_is_of_this_boot(replay))
		return build;
	const uint32_t *pids[] = { map_find(&replay->pid_by_object, object, 0),
				   map_find(&replay->last_pid_by_object, object, 0) };
	for (size_t i = 0; i < ARRAY_SIZE(pids) && !build.pid; i++)
		if (pids[i] && (int32_t)*pids[i] > 0 && process_exists((int32_t)*pids[i]))
			build.pid = (int32_t)*pids[i];
	return build;
}

static void name_from_debug_file(struct names *names, const struct source_build *build,
				 const u32_vector *unnamed)
{
	CLEANUP(mapped_file_close) struct mapped_file file = { .fd = -1 };
	CLEANUP(debug_file_close) struct debug_file debug = { .fd = -1 };
	if (!recorded_file_open(&file, build->path, &build->id, build->pid) ||
	    !debug_file_open(&debug, &file.elf, build->path, build->pid))
		return;
	CLEANUP(function_table_deinit) struct function_table table = { 0 };
	elf_read_functions(&file.elf, build->path, build->pid, &table);
	if (mapped_file_check(&file))
		return;
	vector_for_each(index, unnamed) {
		struct function_record old = names->functions.items[*index];
		for (const struct function *at = function_table_find(&table, old.start);
		     at && at < table.functions.items + table.functions.count &&
		     at->start < old.start + old.size;
		     at++)
			if (at->name)
				names_add_function(names,
						   &(struct function_record){ old.object, at->start,
									      at->size, at->name });
	}
}

static void name_stripped_files(struct replay *replay)
{
	struct names *names = &replay->names;
	AUTO_FREE u32_vector *unnamed = xcalloc(names->objects.count, sizeof(*unnamed));
	for (uint32_t i = 1; i < names->functions.count; i++)
		if (names->functions.items[i].unnamed)
			vector_push(&unnamed[names->functions.items[i].object], i);
	vector_for_each(object, &names->objects) {
		if (unnamed[object->id].count && object->kind == OBJECT_FILE &&
		    object->build_id_size) {
			struct source_build build = replay_build(replay, object->id);
			name_from_debug_file(names, &build, &unnamed[object->id]);
		}
		vector_deinit(&unnamed[object->id]);
	}
}

/* Only a process that still runs, and began before it was recorded, is sure to be the same one. */
static void name_from_map(struct replay *replay, uint32_t object, int32_t pid)
{
	const struct description *description = &replay->description;
	uint64_t ended_unix_ns = description->start_unix_ns + replay_length_ns(replay);
	CLEANUP(jit_file_deinit) struct jit_file file = { 0 };
	jit_writer_init(&file.writer, pid, monotonic_ns());
	if (!file.writer.start_ticks || file.writer.began_unix_ns > ended_unix_ns)
		return;
	jit_file_read(&file);
	if (!file.lines.all.count || file.modified_ns <= ended_unix_ns)
		return;
	/* Of two functions in one place the later holds, so those of the recording stay last. */
	struct names *names = &replay->names;
	size_t stored = names->functions.count;
	vector_for_each(line, &file.lines.all)
		names_add_function(names, &(struct function_record){ object, line->start,
								     line->size, line->name });
	for (size_t i = 1; i < stored; i++)
		if (names->functions.items[i].object == object) {
			struct function_record again = names->functions.items[i];
			names->functions.items[i].size = 0;
			vector_push(&names->functions, again);
		}
	names->objects.items[object].problem =
		"its JIT map came after the recording, and no longer lists that code";
	findings_add(&replay->recording_status.notes, FINDING_REUSED_CODE,
		     "the generated code of process %d is named from a JIT map that was written %s "
		     "after the recording; "
		     "code that was replaced meanwhile has the name of its successor",
		     pid, format_duration(file.modified_ns - ended_unix_ns).text);
}

void add_late_names(struct replay *replay)
{
	name_stripped_files(replay);
	if (!replay_is_of_this_boot(replay))
		return;
	map_for_each(entry, &replay->pid_by_object) {
		const struct object_record *object = replay_object(replay, (uint32_t)entry->first);
		if (object->kind == OBJECT_ANONYMOUS && object->problem)
			name_from_map(replay, object->id, (int32_t)entry->value);
	}
}
