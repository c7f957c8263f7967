#include "cli/habits.h"

#include "base/spelling.h"

#define RECORDERS "record batch top"
#define READERS "report script"
#define PERF_ONLY(what) "leadsamp does not " what "; use perf for that"
#define FLAME_GRAPH "'leadsamp report --format html -o profile.html' draws a flame graph"

/* clang-format off */
const struct habit habits[] = {
	{ RECORDERS " stat", "--all-user", HABIT_REFUSE,
		"put :u after each event or group, as in -e page-faults:u" },
	{ RECORDERS " stat", "--all-kernel", HABIT_REFUSE,
		"put :k after each event or group, as in -e page-faults:k" },
	{ RECORDERS " stat", "-g --group", HABIT_REFUSE,
		"write a group in braces, as in -e '{task-clock,page-faults}'" },
	{ RECORDERS " stat", "--exclude-perf", HABIT_REFUSE,
		"choose tasks with -p, -t or -G, or write --filter 'comm != \"leadsamp\"'" },
	{ RECORDERS " stat " READERS " list", "-v --verbose", HABIT_ACCEPT },

	{ RECORDERS, "-N --no-buildid-cache -B --no-buildid --buildid-all --buildid-mmap "
		"--sample-cpu --sample-identifier --running-time --timestamp-boundary "
		"--no-bpf-event --compression-level? --aio? --affinity= --mmap-flush= --threads? "
		"--proc-map-timeout= --num-thread-synthesize= --synth= --tail-synthesize",
		HABIT_ACCEPT },
	{ RECORDERS, "-k= --clockid=", HABIT_REFUSE,
		"times are always those of CLOCK_MONOTONIC, as with -k mono",
		"mono monotonic CLOCK_MONOTONIC 1" },
	{ RECORDERS, "-s --stat", HABIT_NOTE,
		"'leadsamp report --sort tid' gives the counts of each thread" },
	{ RECORDERS, "--strict-freq", HABIT_NOTE,
		"'leadsamp check' gives the periods that were achieved" },
	{ RECORDERS, "--frame-pointers", HABIT_MEANS, "call-graph", "fp" },
	{ RECORDERS, "--user-callchains --kernel-callchains", HABIT_REFUSE,
		"-g records both parts of a stack; :u or :k after an event samples in one mode" },
	{ RECORDERS, "-u --uid", HABIT_REFUSE,
		"name the user's processes, as in -p \"$(pgrep -d, -u USER)\"" },
	{ RECORDERS, "-r --realtime", HABIT_REFUSE,
		"against lost samples, give a larger ring, as in -m 16M" },
	{ RECORDERS, "-n --no-samples", HABIT_REFUSE, "'leadsamp stat' counts without samples" },
	{ RECORDERS, "--max-size", HABIT_REFUSE, "bound the time instead, as in --timeout 60s" },
	{ RECORDERS, "--timestamp-filename", HABIT_REFUSE,
		"put the time into the name, as in -o \"run.$(date +%s).data\"" },
	{ RECORDERS, "--dry-run", HABIT_REFUSE, "try the flags on the command true" },
	{ RECORDERS, "--switch-events", HABIT_REFUSE,
		"--off-cpu measures each wait; -e context-switches -c 1 samples each switch" },
	{ RECORDERS, "--all-cgroups --namespaces", HABIT_REFUSE,
		"a sample holds its task, but no cgroup or namespace; -G records one cgroup" },
	{ "batch top", "-d --data", HABIT_REFUSE, "'leadsamp record -d' names the data of page faults" },
	{ RECORDERS, "-W --weight --phys-data --data-page-size --code-page-size --transaction -I "
		"--intr-regs --user-regs", HABIT_REFUSE,
		PERF_ONLY("record latencies, physical addresses or registers") },
	{ RECORDERS, "-b --branch-any -j --branch-filter", HABIT_REFUSE,
		"there are no branch stacks; for callers, use -g" },
	{ RECORDERS, "-S --snapshot --aux-sample --kcore", HABIT_REFUSE,
		PERF_ONLY("record hardware traces") },
	{ RECORDERS, "--clang-opt --clang-path", HABIT_REFUSE, PERF_ONLY("load BPF programs") },
	{ RECORDERS, "--debuginfod", HABIT_REFUSE,
		"set DEBUGINFOD_URLS when you ask a report for source lines" },
	{ RECORDERS, "--symfs", HABIT_REFUSE, "give it to the command that reads the recording" },
	{ RECORDERS " " READERS, "-k --vmlinux --kallsyms", HABIT_REFUSE,
		"names are stored while recording, and 'annotate --symfs DIR' reads DIR/vmlinux; names of a perf.data file "
		"come from $PERF_BUILDID_DIR, which 'perf archive' fills" },

	{ READERS, "-f --force --demangle --demangle-kernel --full-source-path", HABIT_ACCEPT },
	{ READERS, "-c= --comms=", HABIT_MEANS, "comm" },
	{ READERS, "-C=", HABIT_MEANS, "cpu" },
	{ READERS, "-S=", HABIT_MEANS, "symbols" },
	{ READERS, "--header-only -I --show-info", HABIT_REFUSE,
		"the first rows of 'leadsamp script --raw' describe the machine and the events" },
	{ READERS, "--no-demangle", HABIT_REFUSE,
		"names are always demangled; 'leadsamp script --raw' has them as stored" },
	{ READERS, "--max-stack", HABIT_REFUSE, "stacks cost little here, so leave it out" },
	{ READERS, "--switch-on --switch-off --show-on-off-events", HABIT_REFUSE,
		"choose a stretch by its times, as in --time 1s,2s" },
	{ READERS, "--itrace --stitch-lbr", HABIT_REFUSE, PERF_ONLY("decode hardware traces") },

	{ "report", "-n --show-nr-samples --show-total-period --header --stdio2 --ns -q --quiet "
		"-m --modules --ignore-vmlinux --no-skip-empty --source --no-call-graph",
		HABIT_ACCEPT },
	{ "report", "--no-children", HABIT_UNDOES, "children" },
	{ "report", "--no-inline", HABIT_UNDOES, "inline" },
	{ "report", "-d=", HABIT_MEANS, "dsos" },
	{ "report", "-G --inverted", HABIT_MEANS, "tree" },
	{ "report", "-g= --call-graph=", HABIT_REFUSE,
		"use --tree for the calls from the top down, --children for each function with "
		"its callees, or --format folded for a line a stack", "none" },
	{ "report", "--ignore-callees -p --parent -x --exclude-other", HABIT_REFUSE,
		"--tree shows the counts under each caller" },
	{ "report", "-H --hierarchy", HABIT_REFUSE,
		"use --sort comm,object,symbol, or --tree for calls" },
	{ "report", "-T --threads --pretty", HABIT_REFUSE, "use --sort tid" },
	{ "report", "-t --field-separator -w --column-widths -F --fields", HABIT_REFUSE,
		"--sort chooses the columns of names, and --format csv separates all by commas" },
	{ "report", "--group-sort-idx", HABIT_REFUSE, "order the rows with --event NAME" },
	{ "report", "--no-group --skip-empty", HABIT_REFUSE,
		"all events share one table; --event NAME orders it by one of them" },
	{ "report", "-U --hide-unresolved", HABIT_REFUSE,
		"[unknown] stays, so that the rows add up; 'leadsamp check' says why it has no name" },
	{ "report", "--symbol-filter", HABIT_REFUSE, "use --symbols NAME" },
	{ "report", "--percentage --percent-type", HABIT_REFUSE,
		"a share is always of the row [total], and its count stands beside it" },
	{ "report", "--show-cpu-utilization", HABIT_REFUSE,
		"--sort object sets the kernel apart" },
	{ "report", "--socket-filter", HABIT_REFUSE, "name the socket's CPUs with --cpu" },
	{ "report", "--stats", HABIT_REFUSE, "use 'leadsamp check'" },
	{ "report", "-D --dump-raw-trace --disable-order --mmaps --tasks", HABIT_REFUSE,
		"use 'leadsamp script --raw'" },
	{ "report", "--samples", HABIT_REFUSE, "'leadsamp script' prints each sample" },
	{ "report", "--tui", HABIT_REFUSE, "'leadsamp browse' is the browser for a terminal" },
	{ "report", "--gtk", HABIT_REFUSE, FLAME_GRAPH },
	{ "report", "--stdio-color", HABIT_REFUSE,
		"a terminal gets colours, unless NO_COLOR is set" },
	{ READERS, "-M", HABIT_REFUSE,
		"sets are chosen when recording, as in 'leadsamp record -M topdown -- COMMAND'; "
		"readers then show them unasked" },
	{ "report", "--disassembler-style --asm-raw --objdump --prefix --prefix-strip",
		HABIT_REFUSE, "'leadsamp annotate FUNCTION' needs no such setting" },
	{ "report", "--mem-mode", HABIT_REFUSE, "use --sort data,mapping, or source for 'perf mem'" },
	{ "report", "--raw-trace", HABIT_REFUSE, "--sort takes the fields of tracepoints by name" },
	{ "report", "-b --branch-stack --branch-history --total-cycles --show-ref-call-graph",
		HABIT_REFUSE, PERF_ONLY("decode branch stacks") },

	{ "script", "-a --all-cpus --no-inline", HABIT_ACCEPT },
	{ "script", "--header", HABIT_NOTE,
		"the machine and the events are in the first rows of 'leadsamp script --raw'" },
	{ "script", "--reltime", HABIT_NOTE,
		"times count from the start in --format text, and are the clock's in the others" },
	{ "script", "-D --dump-raw-trace --dump-unsorted-raw-trace", HABIT_MEANS, "raw" },
	{ "script", "-G --hide-call-graph", HABIT_MEANS, "fields", "-stack" },
	{ "script", "--show-task-events --show-mmap-events --show-lost-events", HABIT_REFUSE,
		"--raw prints tasks, maps and losses among the readouts" },
	{ "script", "--show-switch-events --show-bpf-events --show-cgroup-events "
		"--show-namespace-events --show-round-events --show-text-poke-events "
		"--show-kernel-path", HABIT_REFUSE,
		"a recording has no such records; --raw prints all that it has" },
	{ "script", "-d --debug-mode", HABIT_REFUSE, "use 'leadsamp check'" },
	{ "script", "--inline", HABIT_REFUSE, "use 'leadsamp report --inline --format folded'" },
	{ "script", "--per-event-dump", HABIT_REFUSE,
		"use --format perf -F EVENT -o FILE for each event" },
	{ "script", "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters "
		"--addr-range --graph-function --stop-bt --deltatime",
		HABIT_REFUSE, "pipe --format jsonl, or --format csv, into a program of your own" },
	{ "script", "--call-trace --call-ret-trace --insn-trace --xed --max-blocks -L --Latency",
		HABIT_REFUSE, PERF_ONLY("decode hardware traces") },
	{ "script", "--guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux",
		HABIT_REFUSE, "to name the code of a virtual machine, record inside it" },

	{ "stat", "-B --big-num --no-scale --summary --hybrid-merge --metric-no-group "
		"--metric-no-merge", HABIT_ACCEPT },
	{ "stat", "--no-aggr", HABIT_MEANS, "per-cpu" },
	{ "stat", "--scale", HABIT_NOTE, "counts are shown as counted, each with its coverage" },
	{ "stat", "-j --json --json-output", HABIT_REFUSE,
		"use --format jsonl, which has other fields than perf's" },
	{ "stat", "--no-big-num --metric-only --no-csv-summary", HABIT_REFUSE,
		"--format csv has a plain column for each event and metric" },
	{ "stat", "--append --log-fd", HABIT_REFUSE,
		"the result goes to standard error, so use the shell's 2>>FILE or 2>&N" },
	{ "stat", "--interval-count", HABIT_REFUSE,
		"give the whole length, as in -I 1s --timeout 10s" },
	{ "stat", "--interval-clear", HABIT_REFUSE, "-I prints a row for each interval" },
	{ "stat", "--per-core --per-die --per-node --per-socket --percore-show-thread --no-merge "
		"--cputype", HABIT_REFUSE,
		"-A gives a row for each CPU, and -C sums the CPUs that you list" },
	{ "stat", "--for-each-cgroup", HABIT_REFUSE, "run one stat for each, with -G CGROUP" },
	{ "stat", "--pre --post -S --sync", HABIT_REFUSE,
		"run it in the shell, before or after leadsamp" },
	{ "stat", "-n --null", HABIT_REFUSE, "use -e task-clock, which takes no counter" },
	{ "stat", "--table", HABIT_REFUSE, "'leadsamp batch' keeps a recording of each run" },
	{ "stat", "-T --transaction --smi-cost --iostat", HABIT_REFUSE,
		"name the events with -e, and write the formula with --metric" },

	{ "list", "-d --desc --no-desc --long-desc --deprecated --debug", HABIT_ACCEPT },
	{ "list", "-j --json", HABIT_MEANS, "format", "json" },
	{ "list", "--details --raw-dump", HABIT_REFUSE, "use --format json" },
	{ "list", "--cputype --unit", HABIT_REFUSE, "give the PMU's name as the pattern" },
	{ 0 },
};

static const struct {
	const char *names, *subcommands, *advice;
} perf_commands[] = {
	{ "stat", "record rec",
		"keep the counts with 'leadsamp stat --format jsonl -o FILE -- COMMAND'" },
	{ "stat", "report rep", "'leadsamp script FILE' reads what 'perf stat record' wrote" },
	{ "script", "record report flamegraph gecko stackcollapse",
		FLAME_GRAPH ", and --format folded or pprof feeds other viewers" },
	{ "diff", NULL, "use 'leadsamp compare OLD NEW'" },
	{ "evlist", NULL, "'leadsamp check FILE' lists a recording's events" },
	{ "buildid-list", NULL, "the object rows of 'leadsamp script --raw' have the build ids" },
	{ "archive buildid-cache kallsyms", NULL,
		"a recording holds its own names, so the file is all that you need" },
	{ "inject", NULL, "generated code is named while recording, so there is no such step" },
	{ "data", NULL, "convert with 'leadsamp script --format jsonl', or csv" },
	{ "probe", NULL,
		"a probe needs no setting up: 'leadsamp record -e uprobe:FILE:FUNCTION -- COMMAND'" },
	{ "sched", NULL,
		"'leadsamp record -g --off-cpu -- COMMAND' shows where threads are blocked, and "
		"how long they wait for a CPU" },
	{ "lock", NULL,
		"'leadsamp record -g --off-cpu -- COMMAND' shows who waits for a lock, and for how "
		"long; as root, -e lock:contention_begin -c 1 samples the kernel's own locks" },
	{ "mem c2c", NULL,
		"'leadsamp record -d' names the data of page faults and watchpoints, and "
		"'leadsamp report --sort data,source' reads the files of 'perf mem'" },
	{ "timechart", NULL, "'leadsamp report --format html -o profile.html' has a timeline" },
	{ "test", NULL, "'leadsamp check --machine' tests the counts on this machine" },
	{ "config", NULL, "leadsamp has flags, and no file of settings" },
	{ "bench daemon ftrace iostat kmem kvm kwork", NULL,
		"leadsamp has nothing like it; use perf for that" },
};
/* clang-format on */

const char *advice_for_command(const char *name, const char *subcommand)
{
	for (size_t i = 0; i < ARRAY_SIZE(perf_commands); i++) {
		const char *subcommands = perf_commands[i].subcommands;
		if (has_word(perf_commands[i].names, name) &&
		    (!subcommands || (subcommand && has_word(subcommands, subcommand))))
			return perf_commands[i].advice;
	}
	return NULL;
}

const char *habitual_list_pattern(const char *pattern)
{
	static const char *const kinds[][2] = {
		{ "hw", "hardware" },
		{ "sw", "software" },
		{ "hwcache", "cache" },
		{ "metricgroup", "metric" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (same_spelling(pattern, kinds[i][0]))
			return kinds[i][1];
	return pattern;
}
