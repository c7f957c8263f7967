#include "record/stat/stat.h"

#include "cli/messages.h"
#include "cli/target_flags.h"

struct options {
	struct stat_options stat;
	bool quiet;
};

#define FIELD(name) offsetof(struct options, stat.name)

static const struct flag stat_flags[] = {
	{ 'e', "event", FLAG_TEXTS, FIELD(events), "EVENTS",
	  "what to count: a,b or a group {a,b}" },
	{ 0, "filter", FLAG_QUALIFIER, FIELD(events), "EXPRESSION",
	  "the kernel's filter on the fields of the tracepoints of the -e before it" },
	{ 'M', "metrics", FLAG_TEXTS, FIELD(sets.lists), "SET,...",
	  "add the events and formulas of topdown, cache, branch or tlb for this CPU" },
	{ 0, "metrics-file", FLAG_TEXTS, FIELD(sets.files), "FILE", "more sets for -M" },
	{ 'd', "detailed", FLAG_SWITCH, FIELD(detailed), NULL,
	  "add the loads and misses of the first and the last level of cache" },
	{ 0, "off-cpu", FLAG_SWITCH, FIELD(off_cpu), NULL,
	  "add the time that threads are blocked, and that they wait for a CPU" },
	{ 0, "heap", FLAG_SWITCH, FIELD(target.heap), NULL,
	  "add allocations, their bytes, those not freed, and the resident size" },
	{ 'I', "interval-print", FLAG_TEXT, FIELD(interval), "DURATION",
	  "a row this often by the wall clock, from 100us up" },
	{ 'E', "every", FLAG_TEXT, FIELD(work), "COUNT",
	  "a row each time a thread has counted this many of the first event" },
	{ 'r', "repeat", FLAG_COUNT, FIELD(runs), "RUNS",
	  "run COMMAND this often, and print the means with their standard errors" },
	{ 'A', "per-cpu", FLAG_SWITCH, FIELD(per_cpu), NULL, "a row for each CPU" },
	{ 0, "metric", FLAG_TEXTS, FIELD(metrics), "NAME=EXPRESSION",
	  "add a metric, such as cpi=cycles/instructions" },
	{ 0, "format", FLAG_CHOICE, FIELD(format), "text|csv|jsonl",
	  "how to print (default: text)" },
	{ 'x', "field-separator", FLAG_TEXT, FIELD(separator), "SEPARATOR",
	  "print the columns of perf stat -x" },
	{ 'o', "output", FLAG_TEXT, FIELD(output), "FILE",
	  "where to (default: standard error); - is standard output" },
	{ 'q', "quiet", FLAG_SWITCH, offsetof(struct options, quiet), NULL,
	  "print no notices or findings" },
	{ 0 },
};

static void options_deinit(struct options *options)
{
	stat_options_deinit(&options->stat);
}

static struct error *run(int argc, char **argv, int *status)
{
	CLEANUP(options_deinit) struct options options = { 0 };
	TRY(parse_flags(&stat_command, argc, argv, &options, &options.stat.target.command));
	static const struct stat_listener spoken = { say_notice, say_findings_briefly, say_next },
					  silent;
	return stat_target(&options.stat, options.quiet ? &silent : &spoken, status);
}

const struct command stat_command = {
	.name = "stat",
	.operands = "[--] COMMAND",
	.summary = "count, and print totals or live intervals",
	.details =
		"Every thread and child of COMMAND is counted. With -p, -t, -a, -C or -G, COMMAND "
		"is optional, and only sets how long to count. The rows add up to the total.\n"
		"The exit status is the command's own, or 125 if leadsamp fails.",
	.flag_sets =
		(const struct flag_set[]){
			{ stat_flags, 0 },
			{ target_flags, FIELD(target) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp stat -- make -j2", "the totals of a build" },
			{ "leadsamp stat -I 500us -p 4242 --format jsonl -o -",
			  "a running process, 2,000 times a second, for a script" },
			{ "leadsamp stat -e instructions,cycles -E 10M -- ./app",
			  "the cycles that each ten million instructions take" },
			{ 0 },
		},
	.runs_workload = true,
	.run = run,
};
