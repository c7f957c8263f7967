#include "symbols/namer.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/bpf.h"
#include "symbols/elf/past_file.h"
#include "symbols/jit.h"
#include "symbols/kallsyms.h"
#include "symbols/moved_text.h"
#include "symbols/past_kernel.h"
#include "symbols/processes.h"

#include <inttypes.h>
#include <pthread.h>

/* As a range's object. It stands for another in each process that shares the space. */
enum {
	ANONYMOUS = 0
};

enum {
	CHANGE_COUNTS = 1 << 10,
};

struct namer {
	struct objects objects;
	struct processes processes;
	struct jit jit;
	struct bpf_code bpf;
	struct kallsyms *kernel; /* NULL before the first kernel address */
	struct past_kernel past_kernel;
	uint64_t now_ns, lost_ns; /* lost_ns is 0 while no record was lost */
	uint64_t swept_ns; /* when idle objects were last looked for */
	struct process *current; /* that of the last address, if its space is settled; or NULL */
	struct mapped_range last; /* of the last address, in `current` */
	char *made_name;
	pthread_mutex_t lock; /* all zeros is an open one */
	uint32_t changes[CHANGE_COUNTS]; /* by pid. Processes that share one only lose some speed */
};

struct namer *namer_create(void)
{
	return xcalloc(1, sizeof(struct namer));
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	objects_deinit(&namer->objects);
	processes_deinit(&namer->processes);
	jit_deinit(&namer->jit);
	bpf_code_deinit(&namer->bpf);
	kallsyms_destroy(namer->kernel);
	past_kernel_deinit(&namer->past_kernel);
	free(namer->made_name);
	free(namer);
}

void namer_look_back(struct namer *namer, uint64_t ended_unix_ns, bool ran_here)
{
	namer->objects.ended_unix_ns = MAX(ended_unix_ns, 1);
	namer->objects.ran_here = ran_here;
}

uint64_t namer_stamp(const struct namer *namer, int32_t pid)
{
	return (uint64_t)(uint32_t)pid << 32 | 2 * namer->changes[(uint32_t)pid % CHANGE_COUNTS];
}

static void change_stamp(struct namer *namer, int32_t pid)
{
	namer->changes[(uint32_t)pid % CHANGE_COUNTS]++;
}

void namer_map_kernel(struct namer *namer, const struct mapping *mapping)
{
	change_stamp(namer, KERNEL_PID);
	past_kernel_map(&namer->past_kernel, mapping);
}

void namer_reach_time(struct namer *namer, uint64_t time_ns)
{
	namer->now_ns = MAX(namer->now_ns, time_ns);
}

static struct mapped_range range_of(struct namer *namer, const struct mapping *mapping)
{
	struct mapped_range range = { mapping->start, mapping->start + mapping->size,
				      .object = objects_identify(&namer->objects, mapping) };
	if (range.object == ANONYMOUS)
		return range;
	struct object *object = objects_get(&namer->objects, range.object);
	object->idle_ns = 0;
	bool is_file = object->shown.kind == CODE_FILE;
	range.bias = mapping->start - (is_file ? mapping->offset - object->member_start : 0);
	return range;
}

static void take_snapshot(struct namer *namer, struct process *process)
{
	CLEANUP(arena_deinit) struct arena paths = { 0 };
	AUTO_VECTOR mapping_vector mappings = { 0 };
	space_destroy(TAKE(process->snapshot));
	uint64_t now_ns = monotonic_ns();
	read_process_mappings(process->pid, &paths, &mappings);
	vector_for_each(mapping, &mappings)
		space_add(&process->snapshot, range_of(namer, mapping));
	process->snapshot_ns = now_ns;
}

/*
 * After a loss /proc has the truth, but of a later moment than the records have reached. Until they
 * reach it, only the maps on which it agrees with them are trusted.
 */
static void settle(struct namer *namer, struct process *process)
{
	if (process->doubted) {
		if (process->snapshot_ns <= namer->lost_ns)
			take_snapshot(namer, process);
		struct space *agreed = space_intersect(process->space, process->snapshot);
		space_destroy(process->space);
		process->space = agreed;
		process->doubted = false;
	}
	if (process->snapshot && namer->now_ns >= process->snapshot_ns) {
		space_destroy(process->space);
		process->space = TAKE(process->snapshot);
		process->snapshot_ns = 0;
	}
}

/* Every change to a process starts here, as it outdates `current`. */
static struct process *process_of(struct namer *namer, int32_t pid)
{
	namer->current = NULL;
	struct process *process = processes_find(&namer->processes, pid);
	if (process)
		return process;
	/* Only a live process can be asked whether it has ended. */
	if (!namer->objects.ended_unix_ns)
		processes_expire(&namer->processes);
	process = processes_add(&namer->processes, pid);
	processes_set_tasks(&namer->processes, process, 0);
	process->doubted = namer->lost_ns;
	return process;
}

static uint32_t anonymous_object(struct namer *namer, struct process *process)
{
	if (process->anonymous)
		return process->anonymous;
	process->anonymous = objects_add(&namer->objects, CODE_ANONYMOUS, "[anon]");
	uint64_t ended_unix_ns = namer->objects.ended_unix_ns;
	jit_add(&namer->jit, process->anonymous, process->pid, ended_unix_ns ? 0 : namer->now_ns,
		process->heritage, !process->exec_ns);
	if (ended_unix_ns) {
		struct jit_writer *writer = &namer_jit_file(namer, process->anonymous)->writer;
		writer->ran_elsewhere = !namer->objects.ran_here;
		writer->began_unix_ns = earliest_unix_ns(process->exec_ns, ended_unix_ns);
	}
	return process->anonymous;
}

static void find_runtime(struct namer *namer, const struct process *process)
{
	enum runtime runtime = RUNTIME_UNKNOWN;
	for (const struct mapped_range *range = space_next(process->space, 0); range;
	     range = space_next(process->space, range->end))
		if (range->object != ANONYMOUS)
			runtime = MAX(runtime,
				      jit_runtime_in(&namer->jit, &namer->objects, range->object));
	jit_set_runtime(&namer->jit, process->anonymous, runtime);
}

/* Once its generated code runs, a process has mapped the runtime that made it. */
static void recognise_runtime(struct namer *namer, const struct process *process)
{
	struct jit_file *file = namer_jit_file(namer, process->anonymous);
	if (!file || file->writer.is_recognised)
		return;
	file->writer.is_recognised = true;
	find_runtime(namer, process);
}

static uint32_t map_generated(struct namer *namer, struct process *process,
			      const struct mapping *mapping)
{
	bool is_first = !process->anonymous;
	jit_map(&namer->jit, anonymous_object(namer, process), mapping);
	/* One that is never sampled has a map to remove all the same. */
	if (is_first && namer->jit.policy.flagged)
		find_runtime(namer, process);
	return process->anonymous;
}

static void follow_dump(struct namer *namer, struct process *process, const struct mapping *mapping)
{
	struct jit_file *file = namer_jit_file(namer, anonymous_object(namer, process));
	if (file)
		jit_file_add_dump(file, mapping);
}

static bool restore_text(struct namer *namer, struct process *process, struct mapped_range text)
{
	bool proven = moved_text_is_proven(process->pid, &namer->objects, text);
	if (proven)
		processes_map(&namer->processes, process, text);
	return proven;
}

/* A JIT maps its own code again all the time, and a new library mostly lies where nothing did. */
static bool moves_code(const struct space *space, struct mapped_range range)
{
	for (const struct mapped_range *old = space_next(space, range.start);
	     old && old->start < range.end; old = space_next(space, old->end))
		if (old->object != range.object || old->bias != range.bias)
			return true;
	return false;
}

uint32_t namer_map(struct namer *namer, const struct mapping *mapping)
{
	namer_reach_time(namer, mapping->time_ns);
	struct mapped_range range = range_of(namer, mapping);
	struct process *process = process_of(namer, mapping->pid);
	settle(namer, process);
	bool has_no_file = range.object == ANONYMOUS ||
			   objects_get(&namer->objects, range.object)->shown.problem;
	struct mapped_range text = { 0 };
	if (has_no_file && !namer->objects.ended_unix_ns)
		text = moved_text_guess(process->space, &namer->objects, range);
	if (text.object || moves_code(process->space, range))
		change_stamp(namer, mapping->pid);
	processes_map(&namer->processes, process, range);
	/* The copy may not be made yet, so it is tried again at its first sample. */
	if (text.object && !restore_text(namer, process, text))
		process->moved_text = text;
	if (is_jit_dump(mapping->path))
		follow_dump(namer, process, mapping);
	if (range.object == ANONYMOUS)
		return map_generated(namer, process, mapping);
	/* node opens its map even if it generates nothing, as under --jitless. */
	if (namer->jit.policy.flagged >> RUNTIME_NODE & 1 && !process->anonymous &&
	    jit_runtime_in(&namer->jit, &namer->objects, range.object) == RUNTIME_NODE)
		jit_set_runtime(&namer->jit, anonymous_object(namer, process), RUNTIME_NODE);
	return range.object;
}

bool namer_exceeds(struct namer *namer, size_t maps_max)
{
	return processes_exceed(&namer->processes, maps_max);
}

void namer_fork(struct namer *namer, int32_t pid, int32_t parent_pid)
{
	struct process *parent = process_of(namer, parent_pid);
	if (pid == parent_pid) {
		processes_set_tasks(&namer->processes, parent, MAX(parent->tasks, 1) + 1);
		return;
	}
	settle(namer, parent);
	struct space *space = space_copy(parent->space);
	bool partial = parent->snapshot;
	struct jit_heritage heritage = { namer_jit_file(namer, parent->anonymous), namer->now_ns };
	if (!heritage.file)
		heritage = parent->heritage;
	jit_file_share(heritage.file);
	struct process *child = process_of(namer, pid);
	jit_end(&namer->jit, child->anonymous);
	process_reset(child, space);
	change_stamp(namer, pid);
	child->doubted = partial;
	child->heritage = heritage;
	/* It may list code in shared memory, and never run any. */
	if (heritage.file && heritage.file->shares.count)
		anonymous_object(namer, child);
	processes_set_tasks(&namer->processes, child, 1);
}

void namer_exec(struct namer *namer, int32_t pid)
{
	struct process *process = process_of(namer, pid);
	jit_end(&namer->jit, process->anonymous);
	process_reset(process, NULL);
	change_stamp(namer, pid);
	process->exec_ns = namer->now_ns;
	processes_set_tasks(&namer->processes, process, 1);
}

void namer_exit(struct namer *namer, int32_t pid)
{
	struct process *process = processes_find(&namer->processes, pid);
	if (!process)
		return;
	/* Only from its exec on is every thread known. */
	struct jit_file *file = namer_jit_file(namer, process->anonymous);
	if (file && process->exec_ns && process->tasks == 1)
		file->writer.ended_unix_ns = namer->objects.ended_unix_ns;
	processes_set_tasks(&namer->processes, process, MAX(process->tasks, 1) - 1);
}

void namer_records_lost(struct namer *namer, uint64_t time_ns)
{
	namer_reach_time(namer, time_ns);
	namer->lost_ns = MAX(namer->now_ns, 1);
	namer->current = NULL;
	for (int32_t pid = 0; pid < CHANGE_COUNTS; pid++)
		change_stamp(namer, pid);
	vector_for_each(process, &namer->processes.all) {
		process->doubted = true;
		processes_set_tasks(&namer->processes, process, 0);
	}
}

static void mark_mapped(const struct space *space, struct map *mapped)
{
	for (const struct mapped_range *range = space_next(space, 0); range;
	     range = space_next(space, range->end))
		map_set(mapped, range->object, 0, true);
}

void namer_release_idle(struct namer *namer)
{
	struct objects *objects = &namer->objects;
	if (objects->ended_unix_ns || objects->loaded.count <= IDLE_OBJECTS_MAX ||
	    namer->now_ns < namer->swept_ns + NS_PER_S)
		return;
	namer->swept_ns = namer->now_ns;
	CLEANUP(map_deinit) struct map mapped = { 0 };
	vector_for_each(process, &namer->processes.all)
		if (process->tasks || process_exists(process->pid)) {
			mark_mapped(process->space, &mapped);
			mark_mapped(process->snapshot, &mapped);
		}
	/* The records lag behind the clock, and must pass the moment at which the process was gone.
	 */
	uint64_t now_ns = monotonic_ns();
	vector_for_each(id, &objects->loaded) {
		struct object *object = objects_get(objects, *id);
		object->idle_ns = map_find(&mapped, *id, 0) ? 0 : object->idle_ns ?: now_ns;
	}
	objects_release_idle(objects, subtract_or_zero(namer->now_ns, NS_PER_S / 2));
}

/* The kernel reports no mapping that mremap() moved or grew, as some runtimes do with their code.
 */
static const struct mapped_range *find_moved_code(struct namer *namer, struct process *process,
						  uint64_t address)
{
	struct mapping moved;
	if (!jit_find_moved(&namer->jit, process->anonymous, address, namer->now_ns, &moved))
		return NULL;
	struct mapped_range range = { moved.start, moved.start + moved.size, .object = ANONYMOUS };
	const struct mapped_range *next = space_next(process->space, range.start);
	/* What is known to lie in that stretch stays. */
	if (next && next->start < range.end && next->object != ANONYMOUS)
		return NULL;
	processes_map(&namer->processes, process, range);
	jit_map(&namer->jit, process->anonymous, &moved);
	return space_find(process->space, address);
}

static __attribute__((noinline)) struct code_address locate_afresh(struct namer *namer, int32_t pid,
								   uint64_t address)
{
	struct process *process = namer->current;
	if (!process || process->pid != pid) {
		process = process_of(namer, pid);
		settle(namer, process);
		namer->current = process->snapshot ? NULL : process;
		namer->last = (struct mapped_range){ 0 };
	}
	struct mapped_range text = process->moved_text;
	if (address - text.start < text.end - text.start) {
		process->moved_text = (struct mapped_range){ 0 };
		restore_text(namer, process, text);
	}
	const struct mapped_range *range = space_find(process->space, address);
	if (!range && process->anonymous)
		range = find_moved_code(namer, process, address);
	if (!range)
		return (struct code_address){ 0 };
	namer->last = *range;
	if (range->object == ANONYMOUS) {
		namer->last.object = anonymous_object(namer, process);
		recognise_runtime(namer, process);
	}
	return (struct code_address){ namer->last.object, address - range->bias };
}

struct code_address namer_locate_user(struct namer *namer, int32_t pid, uint64_t address)
{
	const struct mapped_range *last = &namer->last;
	if (namer->current && namer->current->pid == pid &&
	    address - last->start < last->end - last->start)
		return (struct code_address){ last->object, address - last->bias };
	return locate_afresh(namer, pid, address);
}

struct mapped_range namer_last_range(const struct namer *namer)
{
	return namer->current && !namer->current->moved_text.end ? namer->last
								 : (struct mapped_range){ 0 };
}

struct namer *namer_lock(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	return namer;
}

void namer_unlock(struct namer **namer)
{
	pthread_mutex_unlock(&(*namer)->lock);
}

struct code_address namer_locate_kernel(struct namer *namer, uint64_t address)
{
	if (namer->objects.ended_unix_ns)
		return past_kernel_locate(&namer->past_kernel, &namer->objects, &namer->kernel,
					  address);
	if (!namer->kernel)
		namer->kernel = kallsyms_create(RUNNING_SYMBOLS, "/proc/modules", &namer->objects);
	struct mapped_range text = kallsyms_text(namer->kernel);
	if (address - text.start < text.end - text.start)
		return (struct code_address){ text.object, address };
	kallsyms_follow_modules(namer->kernel, namer->now_ns);
	uint32_t object = bpf_object_at(&namer->bpf, &namer->objects, address, namer->now_ns);
	return (struct code_address){ object ?: kallsyms_object_at(namer->kernel, address),
				      address };
}

uint32_t namer_add_interpreted(struct namer *namer, const char *path)
{
	return objects_add(&namer->objects, CODE_INTERPRETED, path);
}

struct mapped_range namer_kernel_range(const struct namer *namer, uint64_t address,
				       struct code_address found)
{
	/* In a running kernel, modules and BPF programs come and go with no record. */
	if (!namer->objects.ended_unix_ns || namer->past_kernel.awaits_proof)
		return (struct mapped_range){ 0 };
	return (struct mapped_range){ address, address + 1, address - found.offset, found.object };
}

struct mapped_range namer_kernel_text(const struct namer *namer)
{
	return namer->kernel && !namer->objects.ended_unix_ns ? kallsyms_text(namer->kernel)
							      : (struct mapped_range){ 0 };
}

uint32_t namer_object_count(const struct namer *namer)
{
	return (uint32_t)namer->objects.all.count;
}

const struct code_object *namer_object(const struct namer *namer, uint32_t object)
{
	return &objects_get(&namer->objects, object)->shown;
}

const struct function_table *namer_functions(struct namer *namer, uint32_t object)
{
	return objects_functions(&namer->objects, object);
}

static struct function *find_function(struct namer *namer, struct code_address address)
{
	if (!address.object)
		return NULL;
	if (namer_object(namer, address.object)->kind == CODE_KERNEL && namer->kernel)
		kallsyms_read_past(namer->kernel, address.offset);
	return function_table_find(objects_functions(&namer->objects, address.object),
				   address.offset);
}

struct code_function namer_function(struct namer *namer, struct code_address address)
{
	struct function *found = find_function(namer, address);
	if (!found)
		return (struct code_function){ 0 };
	struct code_function function = { found->start, found->size, found->name, !found->name,
					  found->whole };
	if (function.unnamed) {
		free(namer->made_name);
		function.name = namer->made_name = xasprintf(
			"%s+0x%" PRIx64, file_name(namer_object(namer, address.object)->path),
			found->start);
	}
	return function;
}

void generated_code_deinit(struct generated_code *code)
{
	vector_deinit(&code->functions);
	vector_deinit(&code->objects);
	arena_deinit(&code->names);
}

void namer_name_generated(struct namer *namer, bool last, struct generated_code *code)
{
	jit_report(&namer->jit, &namer->objects, namer->now_ns, last, code);
}

struct jit *namer_jit(struct namer *namer)
{
	return &namer->jit;
}

bool namer_holds_v8(struct namer *namer, uint32_t object)
{
	return jit_runtime_in(&namer->jit, &namer->objects, object) == RUNTIME_NODE;
}

struct jit_file *namer_jit_file(struct namer *namer, uint32_t object)
{
	struct jit_process *process = jit_find(&namer->jit, object);
	return process ? process->file : NULL;
}

const struct function *namer_peek_function(struct namer *namer, struct code_address address)
{
	return find_function(namer, address);
}

void namer_keep_variables(struct namer *namer)
{
	namer->objects.keep_variables = true;
}

/* Only maps of code are known, and a file's data follow its code. */
const struct function *namer_variable(struct namer *namer, int32_t pid, uint64_t address,
				      struct code_address *place)
{
	struct process *process = process_of(namer, pid);
	settle(namer, process);
	*place = (struct code_address){ 0 };
	for (const struct mapped_range *range = space_next(process->space, 0);
	     range && range->start <= address; range = space_next(process->space, range->end))
		*place = (struct code_address){ range->object, address - range->bias };
	if (place->object == ANONYMOUS)
		return NULL;
	objects_functions(&namer->objects, place->object);
	const struct function_table *table =
		&objects_get(&namer->objects, place->object)->variables;
	return function_table_whole(table, function_table_find(table, place->offset));
}

void namer_keep_cfi(struct namer *namer)
{
	namer->objects.keep_cfi = true;
}

struct cfi *namer_cfi(struct namer *namer, uint32_t object)
{
	objects_functions(&namer->objects, object);
	return objects_get(&namer->objects, object)->cfi;
}
