#include "cli/sampling_flags.h"

#include "base/arithmetic.h"
#include "base/spelling.h"

#define FIELD(name) offsetof(struct sampling_options, name)

const struct flag sampling_flags[] = {
	{ 'e', "event", FLAG_PROBES, FIELD(record.events), "EVENTS",
	  "what to sample: a,b or a group {a,b}; {a,b}:S samples on a alone" },
	{ 0, "filter", FLAG_QUALIFIER, FIELD(record.events), "EXPRESSION",
	  "the kernel's filter on the fields of the tracepoints of the -e before it" },
	{ 'M', "metrics", FLAG_TEXTS, FIELD(record.sets.lists), "SET,...",
	  "add the events and formulas of topdown, cache, branch or tlb for this CPU" },
	{ 0, "metrics-file", FLAG_TEXTS, FIELD(record.sets.files), "FILE", "more sets for -M" },
	{ 'c', "count", FLAG_TEXT, FIELD(record.count), "COUNT",
	  "the leaders' period; for a clock, a duration such as 100us" },
	{ 'F', "freq", FLAG_TEXT, FIELD(record.frequency), "HZ", "the leaders' samples a second" },
	{ 'g', "stacks", FLAG_SWITCH, FIELD(stacks), NULL,
	  "record whole stacks, with no rebuild (the default without -e and -M)" },
	{ 0, "call-graph", FLAG_TEXT, FIELD(call_graph), "none|fp|dwarf[,BYTES]",
	  "no stacks; or only by frame pointers, or by unwind tables in 16K of stack" },
	{ 0, "off-cpu", FLAG_SWITCH, FIELD(record.off_cpu), NULL,
	  "also measure where threads wait; implies -g" },
	{ 0, "heap", FLAG_SWITCH, FIELD(record.target.heap), NULL,
	  "also count allocations, and find who holds the memory; implies -g" },
	{ 0, "runtimes", FLAG_SWITCH, FIELD(record.runtimes), NULL,
	  "name the functions of Python, the JVM and node, with no flag of theirs; implies -g" },
	{ 0, "regions", FLAG_SWITCH, FIELD(record.regions), NULL,
	  "count each call of the regions that the program marks with leadsamp_region.h" },
	{ 0, "region", FLAG_PROBES, FIELD(record.probed), "FILE:FUNCTION",
	  "make each call of this function a region, or with SYSTEM:BEGIN,END or "
	  "usdt:FILE:PROVIDER:BEGIN,END what lies between two probes; it may repeat, and needs "
	  "root" },
	{ 0, "field", FLAG_FIELD, FIELD(record.events), "NAME=argN[:str]",
	  "an argument, or with =ret the result, of the probe or --region before it" },
	{ 0, "syscalls", FLAG_OPTIONAL_TEXT, FIELD(record.syscalls), "[NAME,...]",
	  "measure each system call, or with =NAME,... only those; it needs root, and -g for "
	  "stacks" },
	{ 'm', "mmap-pages", FLAG_TEXT, FIELD(record.ring_size), "PAGES",
	  "the size of each ring of samples, in pages or as in 8M" },
	{ 0, "workers", FLAG_COUNT, FIELD(record.workers), "COUNT",
	  "the threads that write samples (default: as many as the load needs)" },
	{ 0, "no-switch-cut", FLAG_SWITCH, FIELD(record.no_switch_cut), NULL,
	  "with -a, -C or -G: cheaper, but a readout may span several tasks" },
	{ 0, "no-buffering", FLAG_SWITCH, FIELD(record.no_buffering), NULL,
	  "write samples as they come" },
	{ 'q', "quiet", FLAG_SWITCH, FIELD(quiet), NULL, "print nothing but errors" },
	{ 'P', "period", FLAG_IGNORED, 0, NULL, "accepted: counts are always recorded" },
	{ 'R', "raw-samples", FLAG_IGNORED, 0, NULL, "accepted: every sample is always kept" },
	{ 'T', "timestamp", FLAG_IGNORED, 0, NULL, "accepted: times are always recorded" },
	{ 'z', "compress", FLAG_IGNORED, 0, NULL, "accepted: recordings are always compressed" },
	{ 0 },
};

void sampling_options_deinit(struct sampling_options *options)
{
	record_options_deinit(&options->record);
}

static struct error *parse_stack_bytes(const char *text, uint32_t *bytes)
{
	static const struct {
		const char *name;
		uint32_t bytes;
	} units[] = { { "", 1 }, { "b", 1 }, { "k", 1024 }, { "kb", 1024 }, { "kib", 1024 } };
	char *unit;
	uint64_t count = strtoull(text, &unit, 10);
	unit += strspn(unit, " ");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!same_spelling(unit, units[i].name) || !count || count > 65536 / units[i].bytes)
			continue;
		*bytes = (uint32_t)MIN((count * units[i].bytes + 7) / 8 * 8,
				       (uint64_t)STACK_COPY_BYTES_MAX);
		return NULL;
	}
	return error_usage("--call-graph dwarf takes a size of up to 64K, as in dwarf,32K or "
			   "dwarf,8192; not '%s'",
			   text);
}

static struct error *parse_call_graph(const char *text, struct record_options *options)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector parts = { 0 };
	split_list(&arena, text, ",", &parts);
	if (parts.count == 1 && same_spelling(parts.items[0], "none")) {
		options->call_graph = CALL_GRAPH_NONE;
		return NULL;
	}
	if (parts.count == 1 && same_spelling(parts.items[0], "fp")) {
		options->call_graph = CALL_GRAPH_FRAME_POINTER;
		return NULL;
	}
	if (!parts.count || parts.count > 2 || !same_spelling(parts.items[0], "dwarf"))
		return error_usage("--call-graph takes none, fp, dwarf or dwarf,BYTES; not '%s'",
				   text);
	options->call_graph = CALL_GRAPH_DWARF;
	return parts.count == 2 ? parse_stack_bytes(parts.items[1], &options->stack_bytes) : NULL;
}

struct error *sampling_options_settle(struct sampling_options *options)
{
	struct record_options *record = &options->record;
	if (options->call_graph)
		return parse_call_graph(options->call_graph, record);
	if (options->stacks || record->off_cpu || record->target.heap || record->runtimes ||
	    (!record->events.count && !record->sets.lists.count && !record->syscalls))
		record->call_graph = CALL_GRAPH_JOINED;
	return NULL;
}
