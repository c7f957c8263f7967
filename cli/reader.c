#include "cli/reader.h"

#include "base/files.h"
#include "query/dataset.h"
#include "symbols/elf/roots.h"

#include <signal.h>
#include <sys/stat.h>

#define FIELD(name) offsetof(struct reader_options, name)

const struct flag reader_flags[] = {
	{ 'i', "input", FLAG_TEXTS, FIELD(inputs), "FILE",
	  "a recording to read; - is standard input (default: leadsamp.data)" },
	{ 'o', "output", FLAG_TEXT, FIELD(output), "FILE", "write the result here" },
	{ 0, "symfs", FLAG_TEXT, FIELD(symfs), "DIR",
	  "look for programs, debug files and source under this folder first, as the root of a "
	  "container or chroot" },
	{ 0, "time", FLAG_TEXT_ONCE, FIELD(typed.time), "FROM,TO",
	  "only readouts in this span from the start, such as 0.5s,2s; either end may be left "
	  "out, and -2s counts from the end" },
	{ 0, "where", FLAG_TEXTS, FIELD(typed.conditions), "'FIELD OP VALUE'",
	  "only rows with such a value, as in 'duration > 5ms' or 'cmdline ~ parse.c'; OP is ==, "
	  "!=, <, <=, >, >=, ~ or !~, and repeats mean \"and\"" },
	{ 0, "pid", FLAG_TEXTS, FIELD(typed.pids), "PID,...", "only these processes" },
	{ 0, "tid", FLAG_TEXTS, FIELD(typed.tids), "TID,...", "only these threads" },
	{ 0, "comm", FLAG_TEXTS, FIELD(typed.comms), "COMM",
	  "only tasks with this name, or one of a list" },
	{ 0, "cpu", FLAG_TEXTS, FIELD(typed.cpus), "CPUS", "only these CPUs, such as 0,2-3" },
	{ 0, "region", FLAG_TEXTS, FIELD(typed.regions), "NAME",
	  "only what ran inside this region" },
	{ 0, "slower-than", FLAG_TEXT_ONCE, FIELD(typed.slower_than), "DURATION|pNN",
	  "only the calls of --region, --during or --syscalls that took longer, such as 5ms or "
	  "p99, and what ran inside them" },
	{ 0, "during", FLAG_TEXTS, FIELD(typed.during), "NAME",
	  "only what all threads did while a call of this region was open" },
	{ 0, "symbols", FLAG_TEXTS, FIELD(typed.symbols), "FUNCTION,...",
	  "only samples in these functions; * stands for any text" },
	{ 0, "dsos", FLAG_TEXTS, FIELD(typed.objects), "OBJECT,...",
	  "only samples in these programs or libraries" },
	{ 0, "focus", FLAG_TEXTS, FIELD(typed.focus), "PATTERN",
	  "only samples with this function or object in their stack" },
	{ 0, "ignore", FLAG_TEXTS, FIELD(typed.ignore), "PATTERN", "all samples but those" },
	{ 0, "hide", FLAG_TEXTS, FIELD(typed.hide), "PATTERN",
	  "drop the frames of this function or object, such as '[kernel]'; their callers get "
	  "the counts" },
	{ 0, "own-code", FLAG_SWITCH, FIELD(typed.own_code), NULL, OWN_CODE_HELP },
	{ 0, "critical-path", FLAG_SWITCH, FIELD(typed.critical_path), NULL,
	  "add the event critical-time, the running and waiting that bound the elapsed time, or "
	  "with "
	  "--region its calls; it needs record --off-cpu" },
	{ 0 },
};

const struct flag reader_metric_flags[] = {
	{ 0, "metric", FLAG_TEXTS, FIELD(metrics), "NAME=EXPRESSION",
	  "add a column, such as mpki=1000*cache-misses/instructions" },
	{ 0 },
};

void reader_options_deinit(struct reader_options *options)
{
	vector_deinit(&options->inputs);
	vector_deinit(&options->metrics);
	filter_texts_deinit(&options->typed);
	filter_deinit(&options->filter);
	arena_deinit(&options->arena);
}

static struct error *open_folders(struct reader_options *options)
{
	AUTO_VECTOR string_vector typed = options->inputs;
	options->inputs = (string_vector){ 0 };
	vector_for_each(path, &typed)
		TRY(list_recordings(*path, &options->arena, &options->inputs));
	return NULL;
}

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;
	return !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

struct error *reader_options_finish(struct reader_options *options, char **operands,
				    size_t inputs_max)
{
	/* A reader that has seen enough, such as head, is no failure. */
	signal(SIGPIPE, SIG_IGN);
	struct stat status;
	if (options->symfs && (stat(options->symfs, &status) || !S_ISDIR(status.st_mode)))
		return error_usage(
			"--symfs takes the folder that was the program's root, and %s is none",
			options->symfs);
	choose_symfs(options->symfs);
	for (; *operands; operands++)
		vector_push(&options->inputs, *operands);
	if (!options->inputs.count && is_fifo("leadsamp.data"))
		return error_failure(
			"leadsamp.data is a FIFO; to wait for its writer, name it with -i");
	if (!options->inputs.count)
		vector_push(&options->inputs, "leadsamp.data");
	if (inputs_max != INPUTS_AS_TYPED)
		TRY(open_folders(options));
	if (inputs_max != INPUTS_AS_TYPED && options->inputs.count > inputs_max)
		return error_usage("this command reads one recording, but got '%s' and '%s'",
				   options->inputs.items[0], options->inputs.items[1]);
	vector_for_each(input, &options->inputs)
		if (options->output && same_file(*input, options->output))
			return error_usage(
				"-o %s would overwrite the recording; -i names the input",
				options->output);
	return filter_parse(&options->typed, &options->arena, &options->filter);
}

struct error *reader_open_destination(const struct reader_options *options, bool paged,
				      struct destination *destination)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector recordings = { 0 };
	vector_for_each(path, &options->inputs)
		TRY(list_recordings(*path, &arena, &recordings));
	mode_t mode = MODE_FOR_ALL;
	vector_for_each(path, &recordings)
		mode &= mode_of_derived_file(*path);
	return destination_open_limited(destination, options->output, paged, mode);
}

struct error *refuse_code_filters(const struct reader_options *options)
{
	return filter_is_by_code(&options->filter) || filter_hides_frames(&options->filter)
		       ? error_usage(
				 "--regions has the whole of each call; leave out the filters by "
				 "function and object, or use --region NAME")
		       : NULL;
}
