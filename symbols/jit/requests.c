#include "symbols/jit/requests.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/jit/v8_logs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

/* New code without a name is asked about after pauses that double up to the second of these. */
static const uint64_t PAUSE_NS_MIN = 250 * NS_PER_MS, PAUSE_NS_MAX = 4 * NS_PER_S;
/* Code may also have taken the place of other code, which no miss shows. */
static const uint64_t RENEWAL_NS = 30 * NS_PER_S;
/* About a hundred times what it takes a JVM to write a line. */
static const uint64_t PAUSE_NS_PER_LINE = 200 * NS_PER_US;
/* One that writes its map at its exit is left alone if it ends sooner. */
static const uint64_t FLAGGED_GRACE_NS = 2 * NS_PER_S;

enum {
	EXEC_MS_MAX = 100,
	SETTLE_MS = 20,
	SWEEP_LOOKS = 500,
	SWEEP_LOOK_MS = 20,
};

/* The kernel reports a program's mapping a moment before /proc has its arguments. */
static char *await_flags(const struct jit_writer *writer)
{
	for (int waited_ms = 0;; waited_ms++, poll(NULL, 0, 1)) {
		char *flags = jit_writer_flags(writer);
		if (*flags || waited_ms == EXEC_MS_MAX || jit_writer_is_gone(writer))
			return flags;
		free(flags);
	}
}

void jit_requests_begin(struct jit_requests *requests, struct jit_writer *writer,
			struct jit_policy policy)
{
	if (!policy.asks || requests->seen_ns || !runtime_flags(writer->runtime))
		return;
	requests->seen_ns = monotonic_ns();
	AUTO_FREE char *flags = await_flags(writer);
	const char *ours = strstr(flags, runtime_flags(writer->runtime)->map);
	bool was_offered = policy.flagged >> writer->runtime & 1;
	requests->is_flagged = was_offered && (ours || !*flags);
	requests->jvm.listens_for_us = requests->is_flagged && writer->runtime == RUNTIME_JVM;
	requests->wants_its_map =
		count_map_flags(runtime_flags(writer->runtime), flags) > requests->is_flagged;
	requests->lost_its_flags = was_offered && !requests->is_flagged && !requests->wants_its_map;
	/* The names of a program's functions and files are no business of other users. */
	writer->made_map = requests->is_flagged && !requests->wants_its_map;
	if (writer->made_map && !jit_writer_is_gone(writer))
		jit_writer_reserve_map(writer);
	AUTO_FREE char *path = xasprintf("/proc/%d/cwd", writer->pid);
	requests->log_folder = writer->made_map && writer->runtime == RUNTIME_NODE
				       ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)
				       : -1;
}

static bool is_due(const struct jit_requests *requests, const struct jit_file *file,
		   const struct jit_hits *hits, uint64_t now_ns)
{
	if (!requests->asked_ns)
		return !requests->is_flagged || now_ns >= requests->seen_ns + FLAGGED_GRACE_NS;
	uint64_t pause_ns =
		hits->was_missed || requests->jvm.obstacle ? requests->pause_ns : RENEWAL_NS;
	return now_ns >= requests->asked_ns + MAX(pause_ns, file->line_count * PAUSE_NS_PER_LINE);
}

static void look_for_filed_flags(struct jit_requests *requests, const struct jit_writer *writer)
{
	if (requests->knows_all_flags)
		return;
	AUTO_FREE char *taken = jit_writer_statistic(writer, "java.rt.vmArgs");
	/* One that keeps no statistics is not searched for ever. */
	requests->knows_all_flags = (taken && *taken) || requests->asked_ns;
	requests->wants_its_map |=
		taken && count_map_flags(runtime_flags(RUNTIME_JVM), taken) > requests->is_flagged;
}

void jit_requests_make(struct jit_requests *requests, struct jit_file *file, struct jit_hits *hits,
		       enum jit_urgency urgency)
{
	if (!requests->seen_ns || file->writer.runtime != RUNTIME_JVM || file->closed)
		return;
	look_for_filed_flags(requests, &file->writer);
	jvm_await(&requests->jvm, &file->writer, 0);
	uint64_t now_ns = monotonic_ns();
	if (!hits->was_hit || jvm_is_asked(&requests->jvm) ||
	    (urgency == JIT_IN_PASSING && !is_due(requests, file, hits, now_ns)))
		return;
	jvm_ask(&requests->jvm, &file->writer, urgency == JIT_AT_THE_END);
	requests->asked_ns = now_ns;
	requests->pause_ns = MIN(MAX(2 * requests->pause_ns, PAUSE_NS_MIN), PAUSE_NS_MAX);
	hits->was_hit = !jvm_is_asked(&requests->jvm);
	hits->was_missed = false;
}

void jit_requests_settle(const struct jit_requests *requests, struct jit_file *file,
			 uint64_t until_ns)
{
	if (!requests->asked_ns || requests->jvm.stage == JVM_UNWILLING ||
	    !(requests->is_flagged || requests->wants_its_map))
		return;
	for (uint64_t size = 0, modified_ns = 0;; poll(NULL, 0, SETTLE_MS)) {
		bool is_gone = jit_writer_is_gone(&file->writer);
		jit_file_read(file);
		if (is_gone || (size && size == file->size && modified_ns == file->modified_ns) ||
		    monotonic_ns() >= until_ns)
			return;
		size = file->size;
		modified_ns = file->modified_ns;
	}
}

bool jit_requests_end(struct jit_requests *requests, struct jit_writer *writer, bool is_last)
{
	if (!requests->seen_ns)
		return false;
	AUTO_CLOSE int log_folder = requests->log_folder;
	bool is_writing = requests->jvm.stage == JVM_WRITING;
	jvm_asker_deinit(&requests->jvm, writer);
	if (requests->wants_its_map || !writer->made_map)
		return false;
	if (writer->runtime == RUNTIME_NODE) {
		/* It may have begun in ours, and left that or ended before it was seen. */
		AUTO_CLOSE int ours = open(".", O_PATH | O_CLOEXEC);
		remove_idle_v8_logs(log_folder, writer->inner_pid);
		remove_idle_v8_logs(ours, writer->inner_pid);
	}
	bool lives = !jit_writer_is_gone(writer);
	if (lives && writer->runtime == RUNTIME_JVM && (requests->is_flagged || is_writing))
		return is_last;
	/* Where it lives on before the end, the map may be that of its next program by now. */
	if (!lives || is_last)
		jit_writer_remove_map(writer);
	return false;
}

/* A pipe that it kept open would hold up whoever reads our output. */
static void close_all_but_folders(const jit_file_vector *files)
{
	for (int fd = 0;; fd++) {
		bool is_kept = false, is_past_all = true;
		vector_for_each(file, files) {
			is_kept |= (*file)->writer.folder == fd;
			is_past_all &= (*file)->writer.folder < fd;
		}
		if (is_past_all) {
			close_from(fd);
			return;
		}
		if (!is_kept)
			close(fd);
	}
}

static void sweep(const jit_file_vector *files)
{
	close_all_but_folders(files);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	size_t left = files->count;
	for (int look = 0; left && look < SWEEP_LOOKS; look++, poll(NULL, 0, SWEEP_LOOK_MS))
		for (size_t i = left; i-- > 0;)
			if (jit_writer_is_gone(&files->items[i]->writer)) {
				jit_writer_remove_map(&files->items[i]->writer);
				files->items[i] = files->items[--left];
			}
}

/* We cannot wait ourselves, as our ptrace may hold back the very signal that ends them. */
void jit_sweep_later(const jit_file_vector *files)
{
	pid_t child = files->count ? fork() : -1;
	if (child > 0)
		waitpid(child, NULL, 0);
	if (child)
		return;
	if (setsid() >= 0 && chdir("/") == 0 && fork() == 0)
		sweep(files);
	_exit(0);
}
