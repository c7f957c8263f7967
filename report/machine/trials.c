#include "report/machine/trials.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "query/cursor.h"
#include "record/recorder/recorder.h"
#include "report/machine/known_work.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/wait.h>

enum {
	FAULTS = 6000,
	FAULT_PERIOD = 7,
	/* So little that the rings hold a whole trial, even on a busy machine. */
	STACK_BYTES = 256,
	TURNS = 60000000,
	CYCLE_PERIOD = 500009,
	SPIN_NS = 100 * NS_PER_MS,
	TIMEOUT_S = 30,
	RECORDER_FAILURE = 125,
	/* A total may be off by one part in so many, as no two starts of a program are alike. */
	TOTAL_PARTS = 100,
	/* And so may a function's count, as the samples at its two ends are partly of other code.
	 */
	PLACED_PARTS = 20,
};

struct machine_trial {
	const char *name, *events;
	uint64_t period; /* 0 for the default, which leaves too few samples to judge their places */
	enum known_work work;
	uint64_t amount;
	uint64_t known; /* the count of each event from `first_known` on */
	uint32_t first_known;
	enum ability_id needs;
	enum call_graph call_graph;
	bool per_thread;
	const char *set; /* for -M, in place of `events` */
};

#define OF_FAULTS FAULT_PERIOD, WORK_FAULTS, FAULTS, FAULTS, 0

static const struct machine_trial trials[] = {
	{ "CPU time", "task-clock", 0, WORK_SPIN, SPIN_NS, SPIN_NS },
	{ "leader sampling", "{page-faults:u,minor-faults:u}:S", OF_FAULTS },
	{ "members that sample", "{page-faults:u,minor-faults/period=7/u}", OF_FAULTS },
	{ "--per-thread", "{page-faults:u,minor-faults:u}:S", OF_FAULTS, CAN_FOLLOW_THREADS,
	  .per_thread = true },
	{ "-g", "page-faults:u", OF_FAULTS, .call_graph = CALL_GRAPH_JOINED },
#if defined(__x86_64__) || defined(__aarch64__)
	{ "--call-graph dwarf", "page-faults:u", OF_FAULTS, .call_graph = CALL_GRAPH_DWARF },
#endif
	{ "instructions", "{cycles:u,instructions:u}:S", CYCLE_PERIOD, WORK_LOOP, TURNS,
	  UINT64_C(2) * TURNS, 1, CAN_SAMPLE_HARDWARE },
	{ "default periods", "{cycles:u,instructions:u}", 0, WORK_LOOP, TURNS, UINT64_C(2) * TURNS,
	  1, CAN_SAMPLE_HARDWARE },
	{ "branches", "{cycles:u,branches:u}:S", CYCLE_PERIOD, WORK_LOOP, TURNS, TURNS, 1,
	  CAN_SAMPLE_HARDWARE },
};

/* The recording goes to standard output, and an error to standard error. */
static _Noreturn void record_in_child(const struct machine_trial *trial, uint64_t amount)
{
	struct arena arena = { 0 };
	const char *command[] = { "/proc/self/exe",
				  "check",
				  KNOWN_WORK_FLAG,
				  arena_printf(&arena, "%u", trial->work),
				  arena_printf(&arena, "%" PRIu64, amount),
				  NULL };
	struct record_options options = {
		.target = { .command = (char **)command,
			    .per_thread = trial->per_thread,
			    .timeout_ns = (uint64_t)TIMEOUT_S * NS_PER_S },
		.count = trial->period ? arena_printf(&arena, "%" PRIu64, trial->period) : NULL,
		.output = "-",
		.call_graph = trial->call_graph,
		.stack_bytes = STACK_BYTES,
	};
	vector_push(trial->set ? &options.sets.lists : &options.events,
		    trial->set ?: trial->events);
	/* The faults of a program's start vary with where its files are mapped. */
	personality(ADDR_NO_RANDOMIZE);
	int status = 0;
	struct error *error = record(&options, &(struct record_listener){ 0 }, &status);
	if (error && !write_all(STDERR_FILENO, error->message, strlen(error->message)))
		_exit(1);
	_exit(error ? RECORDER_FAILURE : status);
}

/* A recording, read back. */
struct trial_recording {
	struct replay *replay;
	struct readout_cursor *cursor;
	const struct account *account;
	u64_vector
		placed; /* by event: in the known work and, with a call graph, under its caller */
	bool work_unwritten;
};

static void measurement_deinit(struct trial_recording *measurement)
{
	readout_cursor_destroy(measurement->cursor);
	replay_destroy(measurement->replay);
	vector_deinit(&measurement->placed);
}

static void add_placed(struct trial_recording *measurement, const struct row_ref *ref)
{
	const struct block *block = ref->block;
	uint32_t call = block->frames.items[ref->row->caller].location;
	if (!is_in_known_work(ref->location) ||
	    (measurement->account->description->call_graph &&
	     !is_in_caller_of_known_work(&block->locations.items[call])))
		return;
	for (uint32_t column = 0; column < ref->width; column++)
		measurement->placed.items[ref->first_event + column] += ref->counts[column];
}

static struct error *read_back(int fd, struct trial_recording *measurement)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	TRY(replay_open(path, &measurement->replay));
	measurement->cursor = readout_cursor_create(
		measurement->replay, &(struct cursor_request){ .roles = ROWS_WITH_COUNTS,
							       .by_code = true,
							       .unordered = true,
							       .takes_account = true });
	measurement->account = readout_cursor_account(measurement->cursor);
	vector_resize(&measurement->placed, measurement->account->events.count);
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(measurement->cursor, &ref));
		if (!ref.row)
			break;
		add_placed(measurement, &ref);
	}
	return measurement->account->complete ? NULL : error_failure("the recording is not whole");
}

/* A process can record only once, so a child does it. The files are in memory, and have no name. */
static struct error *measure(const struct machine_trial *trial, uint64_t amount,
			     struct trial_recording *measurement)
{
	AUTO_CLOSE int recording = memfd_create("recording", MFD_CLOEXEC);
	AUTO_CLOSE int messages = memfd_create("messages", MFD_CLOEXEC);
	pid_t child = recording < 0 || messages < 0 ? -1 : fork();
	if (!child) {
		dup2(recording, STDOUT_FILENO);
		dup2(messages, STDERR_FILENO);
		record_in_child(trial, amount);
	}
	int status;
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return error_from_errno(errno, "cannot run the recorder");
	if (!status)
		return read_back(recording, measurement);
	if (WIFSIGNALED(status))
		return error_failure("the recorder died: %s", strsignal(WTERMSIG(status)));
	measurement->work_unwritten = WEXITSTATUS(status) == KNOWN_WORK_UNWRITTEN;
	if (measurement->work_unwritten)
		return error_failure("there is no loop of known length for this architecture");
	AUTO_FREE char *message = read_text_file("/proc/self/fd/%d", messages);
	return message && *message
		       ? error_failure("%s", message)
		       : error_failure("the workload exited with %d", WEXITSTATUS(status));
}

struct error *record_metric_set(const char *set, enum known_work work, uint64_t amount,
				struct replay **replay)
{
	CLEANUP(measurement_deinit) struct trial_recording run = { 0 };
	TRY(measure(&(struct machine_trial){ .work = work, .set = set }, amount, &run));
	*replay = TAKE(run.replay);
	return NULL;
}

/* What is wrong with the samples of an event whose total is right, or NULL. */
static char *find_misplaced(const struct machine_trial *trial, const struct trial_recording *run,
			    uint32_t index)
{
	const struct event_account *event = &run->account->events.items[index];
	uint64_t unsampled = event->gap + event->tail, placed = run->placed.items[index];
	/* Faults overflow at once, so a task leaves less than a period on each CPU. */
	uint64_t streams = (uint64_t)KNOWN_WORK_TASKS * run->account->description->cpu_count;
	if (trial->work == WORK_FAULTS && unsampled > streams * trial->period)
		return xasprintf("has %s in no sample", format_count(unsampled).text);
	uint64_t slack = trial->known / PLACED_PARTS;
	if (placed >= trial->known / 2 && placed + unsampled + slack >= trial->known &&
	    placed <= trial->known + slack)
		return NULL;
	return xasprintf("has %s in the function that did the work%s", format_count(placed).text,
			 trial->call_graph ? ", under its caller" : "");
}

/* What is wrong with the event, or NULL. */
static char *find_falsehood(const struct machine_trial *trial, const struct trial_recording *run,
			    uint32_t index, uint64_t counted)
{
	const struct event_account *event = &run->account->events.items[index];
	if (!event->total_from_kernel)
		return xstrdup("has more in its samples than in the kernel's total");
	uint64_t slack = trial->known / TOTAL_PARTS;
	/* A clock also counts the time that a virtual machine's host takes away. */
	uint64_t most = trial->work == WORK_SPIN ? replay_status(run->replay)->summary.wall_ns
						 : trial->known;
	if (counted + slack < trial->known || counted > most + slack)
		return xstrdup("has a wrong total");
	if (!event->samples)
		return xstrdup("has no samples");
	return trial->period ? find_misplaced(trial, run, index) : NULL;
}

/* The finding by which the recording owns up to counts that fall short, or NULL. */
static const struct finding *find_admission(const struct account *account)
{
	vector_for_each(finding, &account->findings.list)
		if (finding->kind == FINDING_LOST || finding->kind == FINDING_THROTTLED ||
		    finding->kind == FINDING_MULTIPLEXED || finding->kind == FINDING_MISSED_TASKS)
			return finding;
	return NULL;
}

/* `start` counted the program's start and end alone. */
static void judge(struct arena *arena, const struct machine_trial *trial,
		  const struct trial_recording *start, const struct trial_recording *run,
		  struct trial_result *result)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes an error for NULL */
	for (uint32_t index = trial->first_known; index < run->account->events.count; index++) {
		const char *name = run->account->description->events.items[index].name;
		const struct event_account *event = &run->account->events.items[index];
		if (event->unavailable) {
			result->verdict = TRIAL_NOT_TRIED;
			result->detail = arena_printf(arena, "%s: %s", name, event->unavailable);
			return;
		}
		result->known = trial->known;
		result->counted = subtract_or_zero(
			event->total,
			start->replay ? start->account->events.items[index].total : 0);
		AUTO_FREE char *falsehood = find_falsehood(trial, run, index, result->counted);
		if (!falsehood)
			continue;
		const struct finding *admission = find_admission(run->account);
		result->verdict = admission ? TRIAL_MARKED : TRIAL_FALSE;
		result->detail = arena_printf(arena, "%s %s%s%s", name, falsehood,
					      admission ? ", as the recording says: " : "",
					      admission ? admission->message : "");
		return;
	}
}

static void run_trial(struct arena *arena, const struct machine_trial *trial,
		      struct trial_result *result)
{
	CLEANUP(measurement_deinit) struct trial_recording start = { 0 }, run = { 0 };
	AUTO_DESTROY(error) *error = measure(trial, trial->amount, &run);
	if (!error && trial->work != WORK_SPIN)
		error = measure(trial, 0, &start);
	if (!error) {
		judge(arena, trial, &start, &run, result);
		return;
	}
	result->verdict = run.work_unwritten ? TRIAL_NOT_TRIED : TRIAL_FAILED;
	result->detail = arena_strdup(arena, error->message);
}

void run_trials(struct arena *arena, const struct ability *abilities, trial_results *results)
{
	for (const struct machine_trial *trial = trials; trial < trials + ARRAY_SIZE(trials);
	     trial++) {
		struct trial_result result = { trial->name, trial->events };
		if (abilities[trial->needs].present) {
			run_trial(arena, trial, &result);
			/* Two starts differ by more if memory is reclaimed during one of them. */
			if (result.verdict == TRIAL_FALSE) {
				result = (struct trial_result){ trial->name, trial->events };
				run_trial(arena, trial, &result);
			}
		} else {
			result.verdict = TRIAL_NOT_TRIED;
			result.detail =
				arena_printf(arena, "it needs %s", abilities[trial->needs].name);
		}
		vector_push(results, result);
	}
}
