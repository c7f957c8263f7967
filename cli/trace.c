/* A recorder in a child process writes into a pipe, and this process reads it as it comes. */
#include "base/files.h"
#include "cli/messages.h"
#include "cli/reader.h"
#include "cli/sampling_flags.h"
#include "cli/target_flags.h"
#include "format/schema.h"
#include "query/dataset.h"
#include "record/session/signals.h"
#include "report/tables/regions.h"
#include "script/script.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct trace_options {
	struct sampling_options sampling;
	struct reader_options reader;
	struct row_options rows;
	bool summary;
};

#define FIELD(name) offsetof(struct trace_options, name)

static const struct flag trace_flags[] = {
	{ 's', "summary", FLAG_SWITCH, FIELD(summary), NULL,
	  "at the end, a table with calls, errors and percentiles, in place of the lines" },
	{ 'e', "syscalls", FLAG_TEXT_ONCE, FIELD(sampling.record.syscalls), "NAME,...",
	  "only these calls, as in openat,read or 'epoll*'" },
	{ 0, "sort", FLAG_TEXTS, FIELD(rows.sort), "FIELD,...",
	  "the rows of that table, as in path or syscall,errno; implies -s" },
	{ 0, "event", FLAG_TEXTS, FIELD(sampling.record.events), "EVENTS",
	  "what to count in each call" },
	{ 'g', "stacks", FLAG_SWITCH, FIELD(sampling.stacks), NULL, "the stack of each call" },
	{ 'm', "mmap-pages", FLAG_TEXT, FIELD(sampling.record.ring_size), "PAGES",
	  "the size of each ring of samples, in pages or as in 8M" },
	{ 'o', "output", FLAG_TEXT, FIELD(reader.output), "FILE",
	  "where to (default: standard error); - is standard output" },
	{ 'f', "follow-forks", FLAG_IGNORED, .help = "accepted, being always on" },
	{ 0 },
};

static void trace_options_deinit(struct trace_options *options)
{
	sampling_options_deinit(&options->sampling);
	reader_options_deinit(&options->reader);
	vector_deinit(&options->rows.sort);
}

struct recorder_process {
	pid_t pid;
	int stream;
};

/* In the child, `pid` is 0 and `stream` the end to write to. */
static struct error *fork_recorder(struct recorder_process *recorder)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) || (recorder->pid = fork()) < 0)
		return error_from_errno(errno, "cannot start the recorder");
	close(ends[recorder->pid != 0]);
	recorder->stream = ends[recorder->pid == 0];
	return NULL;
}

static struct error *run_recorder(struct record_options options, int stream, int *status)
{
	/* However the reader ends, the recorder and its command end too. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	options.live_fd = stream;
	return record(&options, &(struct record_listener){ say_notice }, status);
}

static int await_recorder(const struct recorder_process *recorder)
{
	int status = 0;
	close(recorder->stream);
	waitpid(recorder->pid, &status, 0);
	return shell_status(status);
}

static struct error *print_lines(const struct trace_options *options, struct replay *replay,
				 bool shows_counts, struct destination *destination)
{
	const struct script_request request = { .syscalls = true,
						.hides_counts = !shows_counts,
						.metrics = &options->reader.metrics,
						.filter = &options->reader.filter };
	CLEANUP(layout_deinit) struct layout layout = { 0 };
	TRY(layout_init(&layout, replay, &request));
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	TRY(script_print(replay, &layout, destination, &findings));
	output_send(&destination->output);
	const struct recording_status *status = replay_status(replay);
	if (status->lost[LOST_SAMPLES].stretches)
		say("lost: calls came faster than they could be printed, so some are missing; "
		    "choose calls with -e, or "
		    "use a larger ring (-m)");
	return NULL;
}

static struct error *print_table(struct query *query, int stream, struct destination *destination)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", stream);
	const string_vector inputs = { (const char *[]){ path }, 1 };
	CLEANUP(calls_deinit) struct calls calls = { .is_of_trace = true };
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	query->calls = &calls;
	AUTO_DESTROY(dataset) *dataset = dataset_open_briefly(&inputs);
	TRY(dataset_ask(dataset, query, &profile));
	/* Otherwise the recorder has failed, and said why. */
	if (calls.rows.count || profile.complete)
		print_regions_text(query, &profile, destination);
	return NULL;
}

static struct error *print_trace(const struct trace_options *options, struct query *query,
				 bool shows_counts, int stream, struct destination *destination)
{
	if (options->summary)
		return print_table(query, stream, destination);
	AUTO_DESTROY(replay) *replay = NULL;
	TRY(replay_open_stream(stream, &replay));
	return print_lines(options, replay, shows_counts, destination);
}

static struct error *run_trace(int argc, char **argv, int *status)
{
	CLEANUP(trace_options_deinit) struct trace_options options = { .rows.syscalls = true };
	struct record_options *record = &options.sampling.record;
	TRY(parse_flags(&trace_command, argc, argv, &options, &record->target.command));
	bool shows_counts = record->events.count;
	options.summary |= options.rows.sort.count > 0;
	record->syscalls = record->syscalls ?: "";
	if (!shows_counts)
		vector_push(&record->events, "task-clock");
	TRY(sampling_options_settle(&options.sampling));
	struct query query = { 0 };
	TRY(row_options_finish(&options.rows, &options.reader, NULL, &query));
	struct recorder_process recorder = { 0 };
	const char *path = options.reader.output;
	record->target.stdout_is_taken = path && !strcmp(path, "-");
	AUTO_CLOSE int file = -1;
	if (path && !record->target.stdout_is_taken)
		TRY(create_file(path, S_IRUSR | S_IWUSR, &file));
	TRY(fork_recorder(&recorder));
	if (!recorder.pid)
		return run_recorder(*record, recorder.stream, status);
	/* Ctrl-C reaches the recorder too, which then ends the stream. */
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGPIPE, SIG_IGN);
	if (!record->target.stdout_is_taken)
		dup2(path ? file : STDERR_FILENO, STDOUT_FILENO);
	/* A recorder that fails to start writes nothing, and has said why. */
	struct pollfd waited = { recorder.stream, POLLIN };
	struct error *error = NULL;
	struct destination destination;
	if (poll(&waited, 1, -1) > 0 && waited.revents & POLLIN &&
	    !(error = destination_open(&destination, NULL, false))) {
		error = print_trace(&options, &query, shows_counts, recorder.stream, &destination);
		error = error_first(error, destination_close(&destination));
	}
	*status = await_recorder(&recorder);
	return error;
}

const struct command trace_command = {
	.name = "trace",
	.operands = "[--] COMMAND",
	.summary = "print each system call, with its duration, result and file",
	.details = "It is 'record --syscalls' and 'script --syscalls' at once, or with -s 'report "
		   "--syscalls', and keeps no "
		   "recording. It needs root. With -p or -t, COMMAND is optional, and only sets "
		   "how long to trace.\n"
		   "The exit status is the command's own, or 125 if leadsamp fails.",
	.flag_sets =
		(const struct flag_set[]){
			{ trace_flags },
			{ target_flags, FIELD(sampling.record.target) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp trace -e openat -- ./app",
			  "which files a program opens, or fails to" },
			{ "leadsamp trace --sort path -p 4242 --timeout 10s",
			  "a server's time in system calls, by file and socket" },
			{ 0 },
		},
	.runs_workload = true,
	.run = run_trace,
};
