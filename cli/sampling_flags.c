#include "cli/sampling_flags.h"

#include "base/spelling.h"

#define FIELD(name) offsetof(struct sampling_options, name)

const struct flag sampling_flags[] = {
	{ 'e', "event", FLAG_TEXTS, FIELD(record.events), "EVENTS",
	  "what to sample: a,b or a group {a,b}; {a,b}:S samples on a alone" },
	{ 'c', "count", FLAG_TEXT, FIELD(record.count), "COUNT",
	  "the leaders' period; for a clock, a duration such as 100us" },
	{ 'F', "freq", FLAG_TEXT, FIELD(record.frequency), "HZ", "the leaders' samples a second" },
	{ 'g', "frame-pointers", FLAG_SWITCH, FIELD(frame_pointers), NULL,
	  "record call graphs by frame pointer" },
	{ 0, "call-graph", FLAG_TEXT, FIELD(call_graph), "fp", "record call graphs in this way" },
	{ 'm', "mmap-pages", FLAG_TEXT, FIELD(record.ring_size), "PAGES",
	  "the size of each ring of samples, in pages or as in 8M" },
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

struct error *sampling_options_settle(struct sampling_options *options)
{
	if (options->call_graph && !same_spelling(options->call_graph, "fp"))
		return error_usage("--call-graph takes fp, not '%s'", options->call_graph);
	if (options->call_graph || options->frame_pointers)
		options->record.call_graph = CALL_GRAPH_FRAME_POINTER;
	return NULL;
}
