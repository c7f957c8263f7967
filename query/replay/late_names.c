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

static void add_named(struct names *names, uint32_t object, const struct function *function)
{
	names_add_function(names, &(struct function_record){ object, function->start,
							     function->size, function->name });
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
	vector_for_each(whole, &table.nested)
		add_named(names, names->functions.items[*unnamed->items].object, whole);
	vector_for_each(index, unnamed) {
		struct function_record old = names->functions.items[*index];
		for (const struct function *at = function_table_find(&table, old.start);
		     at && at < table.functions.items + table.functions.count &&
		     at->start < old.start + old.size;
		     at++)
			if (at->name && !at->whole)
				add_named(names, old.object, at);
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

/* Whether the last program with that id was still running at the end. */
static bool outlived(const struct replay *replay, int32_t pid)
{
	const struct process_record *last = NULL;
	vector_for_each(process, &replay->processes.list)
		if (process->record.pid == pid && (!last || process->record.id > last->id))
			last = &process->record;
	return !last || !last->end_ns ||
	       last->end_ns >= replay->description.start_ns + replay_length_ns(replay);
}

/* Once the process has gone, its map is one from between the end and the next with its id. */
static bool find_writer(const struct replay *replay, int32_t pid, uint64_t ended_unix_ns,
			struct jit_writer *writer)
{
	jit_writer_init(writer, pid, monotonic_ns());
	if (writer->start_ticks && writer->began_unix_ns <= ended_unix_ns)
		return true;
	uint64_t next_unix_ns = writer->start_ticks ? writer->began_unix_ns : 0;
	jit_writer_deinit(writer);
	jit_writer_init(writer, pid, 0);
	writer->began_unix_ns = ended_unix_ns;
	writer->ended_unix_ns = next_unix_ns;
	struct stat status;
	AUTO_FREE char *problem = NULL;
	AUTO_CLOSE int fd = jit_writer_open_map(writer, &status, &problem);
	return fd >= 0 && outlived(replay, pid);
}

static void name_from_map(struct replay *replay, uint32_t object, int32_t pid)
{
	const struct description *description = &replay->description;
	uint64_t ended_unix_ns = description->start_unix_ns + replay_length_ns(replay);
	CLEANUP(jit_file_deinit) struct jit_file file = { 0 };
	if (!find_writer(replay, pid, ended_unix_ns, &file.writer))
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
	/* An earlier one is the code of an earlier program with that id. */
	CLEANUP(map_deinit) struct map last_by_pid = { 0 };
	map_for_each(entry, &replay->pid_by_object)
		if (replay_object(replay, (uint32_t)entry->first)->kind == OBJECT_ANONYMOUS) {
			uint32_t *last = map_insert(&last_by_pid, entry->value, 0, 0);
			*last = MAX(*last, (uint32_t)entry->first);
		}
	map_for_each(entry, &last_by_pid)
		if (replay_object(replay, entry->value)->problem)
			name_from_map(replay, entry->value, (int32_t)entry->first);
}
