#include "tests/fuzz/target.h"

#include "base/files.h"
#include "base/spelling.h"
#include "cli/command.h"

#include <getopt.h>
#include <locale.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

/* @ stands for the file. */
static const char *const READERS[] = {
	[RAW_SCRIPT] = "script --raw @",
	[PLAIN_SCRIPT] = "script @",
	"script --raw --format jsonl @",
	"script --members --cumulative --format csv @",
	"script --format jsonl --time 1ms,1s --cpu 0 @",
	"script --format perf @",
	"report @",
	"report --sort comm,pid,tid,cpu --format csv @",
	"report --format json @ @",
	"report --format html @",
	"report --children @",
	"report --tree @",
	"report --format folded @",
	"report --format pprof @",
	"report --format firefox @",
	"report --format trace @",
	"report --sort kind,cause,event,ip --where ip>0 --limit 2 @",
	"script --every 10000000s @",
	"check @",
	"check --format json @",
	"compare @ @",
	"compare --format json @ @",
	"compare --format markdown @ @",
	"compare --format html @ @",
};

bool succeeded(struct error *error)
{
	bool success = !error;
	error_destroy(error);
	return success;
}

void require_success(struct error *error)
{
	if (!error)
		return;
	/* Standard error is closed, as the readers would fill it. */
	__sanitizer_report_error_summary(error->message);
	abort();
}

int memory_file(const void *bytes, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);
	REQUIRE(fd >= 0 && write_all(fd, bytes, size));
	return fd;
}

struct error *run_reader(size_t choice, int fd)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector words = { 0 };
	split_list(&arena, READERS[choice % ARRAY_SIZE(READERS)], " ", &words);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	vector_for_each(word, &words)
		if (**word == '@')
			*word = path;
	vector_push(&words, NULL);
	const struct command *const *command = commands;
	while (strcmp((*command)->name, words.items[0]) != 0)
		command++;
	int status = 0;
	optind = 1;
	struct error *error = (*command)->run((int)words.count - 1, (char **)words.items, &status);
	/* Otherwise a stale line above would go on passing, and test nothing. */
	if (error && error->code == ERROR_USAGE)
		require_success(error);
	return error;
}
