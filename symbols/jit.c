#include "symbols/jit.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/processes.h"

/* For all the JVMs that were asked, at the end of a recording or of a part. */
static const uint64_t ANSWER_NS_MAX = 3 * NS_PER_S, PART_ANSWER_NS_MAX = NS_PER_S / 2;

/* A process is dated early by up to so much. */
static const uint64_t START_SLACK_NS = 30 * NS_PER_MS;
static const uint64_t LOOK_PAUSE_NS_MAX = 2 * NS_PER_S;

/* `survivors` is NULL before the end of the recording. */
static void end_process(struct jit_process *process, jit_file_vector *survivors)
{
	if (jit_requests_end(&process->requests, &process->file->writer, survivors) && survivors)
		vector_push(survivors, jit_file_share(process->file));
	jit_file_release(process->file);
	jit_hits_deinit(&process->hits);
}

static void survivors_deinit(jit_file_vector *survivors)
{
	jit_sweep_later(survivors);
	vector_for_each(file, survivors)
		jit_file_release(*file);
	vector_deinit(survivors);
}

void jit_deinit(struct jit *jit)
{
	CLEANUP(survivors_deinit) jit_file_vector survivors = { 0 };
	vector_for_each(process, &jit->processes)
		end_process(process, &survivors);
	vector_deinit(&jit->processes);
	map_deinit(&jit->by_object);
	map_deinit(&jit->runtime_by_object);
	jit_commons_deinit(&jit->commons);
}

static uint64_t began_ns(const struct jit_writer *writer)
{
	uint64_t age_ns = subtract_or_zero(clock_ns(CLOCK_REALTIME), writer->began_unix_ns);
	return MAX(subtract_or_zero(monotonic_ns(), age_ns), 1);
}

/* For a worker that was forked before the recording, and runs code that its parent listed. */
static struct jit_heritage find_heritage(const struct jit *jit, const struct jit_writer *writer)
{
	int32_t parent = jit_writer_original(writer);
	if (!parent)
		return (struct jit_heritage){ 0 };
	uint64_t fork_ns = began_ns(writer) + START_SLACK_NS;
	vector_for_each(sibling, &jit->processes) {
		struct jit_file *file = sibling->file->heritage.file;
		if (file && file->writer.pid == parent && !jit_writer_is_gone(&file->writer))
			return (struct jit_heritage){ file, fork_ns };
	}
	struct jit_file *file = xcalloc(1, sizeof(*file));
	jit_writer_init(&file->writer, parent, monotonic_ns());
	file->read_ns = began_ns(&file->writer);
	return (struct jit_heritage){ file, fork_ns };
}

void jit_add(struct jit *jit, uint32_t object, int32_t pid, uint64_t seen_ns,
	     struct jit_heritage heritage, bool is_old)
{
	struct jit_process *process = vector_extend(&jit->processes, 1);
	*process = (struct jit_process){ object };
	map_set(&jit->by_object, object, 0, (uint32_t)jit->processes.count - 1);
	struct jit_file *file = process->file = jit_file_share(xcalloc(1, sizeof(*file)));
	file->read_ns = seen_ns;
	jit_writer_init(&file->writer, pid, seen_ns);
	if (!heritage.file && is_old)
		heritage = find_heritage(jit, &file->writer);
	file->heritage = (struct jit_heritage){ jit_file_share(heritage.file), heritage.fork_ns };
	if (heritage.file)
		vector_append(&file->shares, heritage.file->shares.items,
			      heritage.file->shares.count);
}

static void remove_process(struct jit *jit, size_t place, jit_file_vector *survivors)
{
	struct jit_process *process = &jit->processes.items[place];
	uint32_t object = process->object;
	end_process(process, survivors);
	*process = jit->processes.items[--jit->processes.count];
	map_set(&jit->by_object, process->object, 0, (uint32_t)place);
	map_remove(&jit->by_object, object, 0);
}

struct jit_process *jit_find(const struct jit *jit, uint32_t object)
{
	const uint32_t *place = map_find(&jit->by_object, object, 0);
	return place ? &jit->processes.items[*place] : NULL;
}

void jit_end(struct jit *jit, uint32_t object)
{
	struct jit_process *process = jit_find(jit, object);
	if (process)
		jit_file_close(process->file);
}

enum runtime jit_runtime_in(struct jit *jit, struct objects *objects, uint32_t object)
{
	const uint32_t *known = map_find(&jit->runtime_by_object, object, 0);
	if (known)
		return (enum runtime)known[0];
	const struct code_object *shown = &objects_get(objects, object)->shown;
	enum runtime runtime = shown->kind == CODE_FILE && may_hold_runtime(shown->path)
				       ? runtime_among(objects_functions(objects, object))
				       : RUNTIME_UNKNOWN;
	map_set(&jit->runtime_by_object, object, 0, runtime);
	return runtime;
}

void jit_set_runtime(struct jit *jit, uint32_t object, enum runtime runtime)
{
	struct jit_process *process = jit_find(jit, object);
	if (!process)
		return;
	process->file->writer.runtime = runtime;
	jit_requests_begin(&process->requests, &process->file->writer, jit->policy);
}

void jit_map(struct jit *jit, uint32_t object, const struct mapping *mapping)
{
	struct jit_process *process = jit_find(jit, object);
	if (process && jit_shares_map(&process->file->shares, &jit->commons, mapping))
		jit_shares_publish(&process->file->shares, &process->file->lines, 0);
}

/* Most such addresses are no code at all, but guesses at callers, so /proc is asked ever less. */
static bool find_in_proc(struct jit_process *process, uint64_t address, uint64_t time_ns,
			 struct mapping *found)
{
	if (!process->file->writer.start_ticks || process->file->closed ||
	    time_ns < process->next_look_ns)
		return false;
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR mapping_vector mappings = { 0 };
	read_process_mappings(process->file->writer.pid, &arena, &mappings);
	vector_for_each(mapping, &mappings)
		if (address - mapping->start < mapping->size &&
		    (!*mapping->path || mapping->is_shared ||
		     starts_with(mapping->path, "[anon"))) {
			*found = *mapping;
			found->path = starts_with(mapping->path, "/SYSV") ? "/SYSV" : "";
			process->look_pause_ns = 0;
			return true;
		}
	process->look_pause_ns = MIN(MAX(2 * process->look_pause_ns, NS_PER_MS), LOOK_PAUSE_NS_MAX);
	process->next_look_ns = time_ns + process->look_pause_ns;
	return false;
}

bool jit_find_moved(struct jit *jit, uint32_t object, uint64_t address, uint64_t time_ns,
		    struct mapping *found)
{
	struct jit_process *process = jit_find(jit, object);
	/* The known runtimes move no mapping, and node also lists bytecode, which is data. */
	if (!process || process->file->writer.runtime != RUNTIME_UNKNOWN)
		return false;
	if (find_in_proc(process, address, time_ns, found))
		return true;
	struct jit_line line;
	if (!jit_file_find(process->file, address, time_ns, &line))
		return false;
	*found = (struct mapping){ .start = line.start, .size = line.size, .path = "" };
	return true;
}

bool jit_note_hit(struct jit *jit, uint32_t object, struct jit_hit hit)
{
	struct jit_process *process = jit_find(jit, object);
	return !process || jit_hits_note(&process->hits, process->file, hit);
}

static char *problem_of(const struct jit_process *process)
{
	const char *obstacle = process->requests.jvm.obstacle;
	enum runtime runtime = process->file->writer.runtime;
	/* To offer --runtimes to one who gave it would lead in a circle. A JVM is asked anyway. */
	if (process->requests.lost_its_flags && runtime != RUNTIME_JVM &&
	    !process->file->lines.all.count)
		return xasprintf(
			"it is generated code, and the command replaced %s, which held the "
			"flags of --runtimes; have it add to that variable",
			runtime_flags(runtime)->variable);
	if (!obstacle || (process->requests.is_flagged && process->file->lines.all.count))
		return jit_file_problem(process->file);
	return xasprintf("the JVM was to write its JIT map, but %s; a new start under --runtimes "
			 "gives one at its exit, from Java 16 on",
			 obstacle);
}

static void explain_misses(const struct jit_process *process, struct objects *objects)
{
	AUTO_FREE char *problem = process->hits.misses ? problem_of(process) : NULL;
	objects_get(objects, process->object)->shown.problem =
		problem ? string_table_get(&objects->paths,
					   string_table_add(&objects->paths, problem))
			: NULL;
}

static bool is_over(struct jit_process *process, const struct objects *objects, uint64_t now_ns)
{
	if (!process->gone_ns && !objects->ended_unix_ns &&
	    !process_exists(process->file->writer.pid))
		process->gone_ns = monotonic_ns();
	return process->file->closed || (process->gone_ns && now_ns > process->gone_ns);
}

static void ask_runtimes(struct jit *jit, enum jit_urgency urgency)
{
	uint64_t until_ns = monotonic_ns() + (urgency == JIT_AT_THE_END	  ? ANSWER_NS_MAX
					      : urgency == JIT_FOR_A_PART ? PART_ANSWER_NS_MAX
									  : 0);
	/* An answer that is on its way may lack the newest code, so it is followed by another. */
	for (int round = 0; round < (urgency == JIT_IN_PASSING ? 1 : 2); round++) {
		vector_for_each(process, &jit->processes)
			jit_requests_make(&process->requests, process->file, &process->hits,
					  urgency);
		vector_for_each(process, &jit->processes)
			jvm_await(&process->requests.jvm, &process->file->writer, until_ns);
	}
	if (urgency == JIT_AT_THE_END)
		vector_for_each(process, &jit->processes)
			jit_requests_settle(&process->requests, process->file, until_ns);
}

void jit_report(struct jit *jit, struct objects *objects, uint64_t now_ns, bool last,
		struct generated_code *code)
{
	if (jit->policy.asks)
		ask_runtimes(jit, last		   ? JIT_AT_THE_END
				  : jit->ends_part ? JIT_FOR_A_PART
						   : JIT_IN_PASSING);
	jit->ends_part = false;
	vector_for_each(process, &jit->processes) {
		struct jit_file *file = process->file;
		process->is_over = last || is_over(process, objects, now_ns);
		/* Another process may yet need the names that it shares or inherited. */
		if (process->hits.all.count || file->shares.count ||
		    (process->is_over && file->owners > 1))
			(process->is_over ? jit_file_close : jit_file_read)(file);
	}
	CLEANUP(survivors_deinit) jit_file_vector survivors = { 0 };
	for (size_t place = jit->processes.count; place-- > 0;) {
		struct jit_process *process = &jit->processes.items[place];
		if (process->hits.all.count) {
			jit_hits_report(&process->hits, process->file, process->object, now_ns,
					code);
			explain_misses(process, objects);
			vector_push(&code->objects,
				    (struct generated_object){ process->object, process->is_over,
							       process->hits.counts });
		}
		if (process->is_over)
			remove_process(jit, place, last ? &survivors : NULL);
	}
}
