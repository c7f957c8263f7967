#include "record/batch/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "query/interval.h"
#include "query/replay/replay.h"
#include "record/session/child.h"
#include "record/session/signals.h"

enum {
	NOT_FOUND = 127,
	MESSAGE_BYTES_MAX = 4000,
};

/* A process can record only once, so each run has a child. This is shared with it. */
struct child_failure {
	bool failed;
	enum error_code code;
	char message[MESSAGE_BYTES_MAX];
	bool recording; /* if the child has ended, its status is not the command's */
};

struct runner {
	const struct batch *batch;
	struct batch_outcome *outcome;
	pid_t pid;
	struct child_failure *failure;
	struct parent parent;
	uint64_t id, round; /* as in a description */
	uint64_t done;
	bool made_folder;
	/* The variants' folders, held because a command could put links in their places. */
	VECTOR(int) folders;
};

/* Where a run is recorded. */
struct run_file {
	const char *name, *held_path;
};

static char *variant_folder(const struct batch *batch, size_t command)
{
	return xasprintf("%s/%zu", batch->folder, command + 1);
}

/* Folders that stayed empty go, so that the same batch can be tried again. */
static void runner_deinit(struct runner *runner)
{
	for (size_t i = 0; i < runner->folders.count; i++) {
		close(runner->folders.items[i]);
		AUTO_FREE char *folder = variant_folder(runner->batch, i);
		rmdir(folder);
	}
	vector_deinit(&runner->folders);
	if (runner->made_folder)
		rmdir(runner->batch->folder);
	if (runner->failure)
		munmap(runner->failure, sizeof(*runner->failure));
}

static struct error *make_folders(struct runner *runner)
{
	const struct batch *batch = runner->batch;
	/* If one of these fails and it matters, so does a variant's folder. */
	for (const char *slash = batch->folder; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *parent = xstrndup(batch->folder, (size_t)(slash - batch->folder));
		mkdir(parent, 0777);
	}
	runner->made_folder = !mkdir(batch->folder, 0777);
	while (runner->folders.count < batch->command_count) {
		AUTO_FREE char *folder = variant_folder(batch, runner->folders.count);
		int fd = mkdir(folder, 0777)
				 ? -1
				 : open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd >= 0) {
			vector_push(&runner->folders, fd);
			continue;
		}
		if (errno == EEXIST)
			return error_failure("%s exists, and a batch is never overwritten; remove "
					     "it, or name another folder with -o",
					     folder);
		return error_append(error_from_errno(errno, "cannot create %s", folder),
				    "; name another folder with -o");
	}
	return NULL;
}

static void show_progress(const void *context)
{
	const struct runner *runner = context;
	const struct batch *batch = runner->batch;
	if (batch->advance)
		batch->advance(batch->context, runner->done,
			       (batch->warmups + batch->runs) * batch->command_count);
}

/* Every run gets the same, empty input, and none waits for a terminal to draw its output. */
static void enter_child(const struct runner *runner)
{
	sigprocmask(SIG_SETMASK, &runner->parent.original_mask, NULL);
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(null, STDIN_FILENO);
	if (isatty(STDOUT_FILENO))
		dup2(null, STDOUT_FILENO);
}

static struct error *record_command_line(const struct runner *runner, char **words,
					 const struct run_file *file, int *status)
{
	struct record_options options = *runner->batch->record;
	options.output = file->name;
	options.held_output = file->held_path;
	options.target.command = words;
	options.batch = runner->id;
	options.round = runner->round;
	struct record_listener listener = { runner->done ? NULL : runner->batch->notice };
	return record(&options, &listener, status);
}

static bool timed_out(const struct runner *runner, int status)
{
	return status == SIGNALLED + SIGTERM && runner->batch->record->target.timeout_ns;
}

/* The timeout ends only the shell. What it had started would disturb the next batch. */
static void kill_orphans(void)
{
	for (;;) {
		AUTO_FREE char *children = read_text_file("/proc/thread-self/children");
		pid_t child = children ? (pid_t)strtol(children, NULL, 10) : 0;
		if (child <= 0 || kill(child, SIGKILL) < 0)
			return;
		waitpid(child, NULL, __WALL);
	}
}

static _Noreturn void run_child(const struct runner *runner, const char *command,
				const struct run_file *file)
{
	enter_child(runner);
	char *words[] = { "/bin/sh", "-c", (char *)command, NULL };
	if (!file) {
		execv(words[0], words);
		_exit(NOT_FOUND);
	}
	/* A run that outlived its batch would never get its name. */
	prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
	if (getppid() != runner->pid)
		_exit(SIGNALLED + SIGKILL);
	int status = 0;
	prctl(PR_SET_CHILD_SUBREAPER, runner->batch->record->target.timeout_ns != 0UL);
	struct error *error = record_command_line(runner, words, file, &status);
	if (timed_out(runner, status))
		kill_orphans();
	runner->failure->recording = false;
	if (error) {
		*runner->failure = (struct child_failure){ true, error->code };
		snprintf(runner->failure->message, MESSAGE_BYTES_MAX, "%s", error->message);
	}
	_exit(status);
}

/* Records the command into `file`, or with NULL only runs it. `role` names it in an error. */
static struct error *run_once(struct runner *runner, const char *command,
			      const struct run_file *file, const char *role)
{
	runner->failure->recording = file;
	pid_t child = fork();
	if (child < 0)
		return error_from_errno(errno, "cannot start %s", role);
	if (!child)
		run_child(runner, command, file);
	/* After the first run the bar stands still, so as not to disturb the others. */
	runner->parent.tick = runner->done ? NULL : show_progress;
	runner->parent.context = runner;
	int status = parent_await(&runner->parent, child);
	if (runner->parent.interruption) {
		runner->outcome->status = runner->parent.interruption;
		return error_failure("interrupted during %s", role);
	}
	if (runner->failure->failed)
		return error_create(runner->failure->code, "%s", runner->failure->message);
	if (runner->failure->recording)
		return error_failure("the recorder of %s ended early, with status %d; check that "
				     "the machine has memory to spare",
				     role, status);
	runner->outcome->status = status;
	if (!status)
		return NULL;
	return error_failure("%s, '%s', failed with status %d; %s", role, command, status,
			     file && timed_out(runner, status) ? "it needs a longer --timeout"
			     : status == NOT_FOUND
				     ? "check its spelling, and put each whole command "
				       "in quotes"
				     : "if that is expected, add '|| true' to it");
}

/* The main event is the first that can be counted. */
static struct error *take_totals(struct batch_outcome *outcome, const char *path,
				 struct command_totals *totals)
{
	AUTO_DESTROY(replay) *replay = NULL;
	TRY(replay_open(path, &replay));
	const struct description *description = replay_description(replay);
	const struct recording_status *recording_status = replay_status(replay);
	uint32_t index = 0;
	while (index + 1 < description->events.count &&
	       event_unavailable(description, recording_status, index))
		index++;
	const struct event *event = &description->events.items[index];
	if (!outcome->event.name)
		outcome->event = (struct event){ .name = arena_strdup(&outcome->arena, event->name),
						 .unit = arena_strdup(&outcome->arena, event->unit),
						 .scale = event->scale };
	if (!recording_status->ended)
		return NULL;
	struct interval_amount amount =
		interval_amount_of(&recording_status->summary.totals.items[index]);
	series_add(&totals->main, totals->latest = estimate_of(&amount));
	series_add(&totals->wall_ns, (double)recording_status->summary.wall_ns);
	return NULL;
}

static bool is_narrow_enough(const struct batch *batch, struct command_totals *commands)
{
	bool alone = batch->command_count == 1, done = true;
	for (size_t i = !alone; i < batch->command_count; i++) {
		narrowing_add(&commands[i].narrowing, alone ? NAN : commands[0].latest,
			      commands[i].latest, batch->until);
		done &= narrowing_is_done(&commands[i].narrowing);
	}
	return done;
}

static struct error *run_turn(struct runner *runner, uint64_t round, size_t command)
{
	const struct batch *batch = runner->batch;
	bool warmup = round < batch->warmups;
	uint64_t number = runner->round = 1 + (warmup ? round : round - batch->warmups);
	AUTO_FREE char *role = xasprintf("%s %" PRIu64 " of command %zu",
					 warmup ? "warm-up" : "run", number, command + 1);
	if (batch->prepare) {
		AUTO_FREE char *preparation = xasprintf("--prepare for %s", role);
		TRY(run_once(runner, batch->prepare, NULL, preparation));
	}
	if (warmup)
		return run_once(runner, batch->commands[command], &(struct run_file){ "/dev/null" },
				role);
	/* Only a run that succeeded gets a name that `compare` reads. */
	AUTO_FREE char *folder = variant_folder(batch, command);
	AUTO_FREE char *name = xasprintf("%s/%03" PRIu64 ".data", folder, number);
	AUTO_FREE char *path =
		xasprintf("/proc/self/fd/%d/%s", runner->folders.items[command], file_name(name));
	AUTO_FREE char *partial_name = xasprintf("%s.part", name),
		       *partial = xasprintf("%s.part", path);
	struct error *error = run_once(runner, batch->commands[command],
				       &(struct run_file){ partial_name, partial }, role);
	if (!error && rename(partial, path) < 0)
		error = error_from_errno(errno, "cannot write %s", name);
	if (error)
		unlink(partial);
	runner->outcome->recorded += !error;
	return error ?: take_totals(runner->outcome, path, &runner->outcome->commands[command]);
}

/* One run each a round, so drift hits all alike. The shuffle evens out who follows whom. */
static struct error *run_rounds(struct runner *runner)
{
	const struct batch *batch = runner->batch;
	AUTO_FREE size_t *order = xcalloc(batch->command_count, sizeof(*order));
	srand48((long)monotonic_ns());
	for (uint64_t round = 0; round < batch->warmups + batch->runs; round++) {
		for (size_t i = 0; i < batch->command_count; i++) {
			size_t other = (size_t)(drand48() * (double)(i + 1));
			order[i] = order[other];
			order[other] = i;
		}
		for (size_t i = 0; i < batch->command_count; i++) {
			TRY(run_turn(runner, round, order[i]));
			runner->done++;
			show_progress(runner);
		}
		runner->outcome->rounds += round >= batch->warmups;
		if (batch->until > 0 && round >= batch->warmups &&
		    is_narrow_enough(batch, runner->outcome->commands))
			break;
	}
	return NULL;
}

struct error *batch_run(const struct batch *batch, struct batch_outcome *outcome)
{
	outcome->commands =
		arena_alloc(&outcome->arena, batch->command_count * sizeof(*outcome->commands));
	CLEANUP(runner_deinit)
	struct runner runner = { batch, outcome, getpid(), share_memory(sizeof(*runner.failure)) };
	runner.id = clock_ns(CLOCK_REALTIME) ^ (uint64_t)runner.pid << 40;
	parent_hold_signals(&runner.parent);
	TRY(make_folders(&runner));
	return run_rounds(&runner);
}
