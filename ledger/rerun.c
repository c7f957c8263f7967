#include "ledger/rerun.h"

#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/files.h"

enum {
	/* A longer one would bury the advice. */
	COMMAND_BYTES_MAX = 200,
};

static void print_event(struct output *line, const char *name, const struct rerun *change)
{
	size_t length = strcspn(name, "#");
	if (change->with_kernel && length > 2 && !strncmp(name + length - 2, ":u", 2))
		length -= 2;
	output_bytes(line, name, length);
}

static size_t events_kept(const struct description *description, const struct rerun *change)
{
	return change->halved ? (description->events.count + 1) / 2 : description->events.count;
}

static void print_group(struct output *line, const struct description *description, uint32_t leader,
			const struct rerun *change)
{
	size_t width =
		MIN(readout_width(description, leader), events_kept(description, change) - leader);
	bool adds_clock =
		change->clock_leads && !(description->events.items[leader].flags & EVENT_CLOCK);
	bool braced = width > 1 || adds_clock;
	bool leader_alone_samples = false;
	output_string(line, adds_clock ? "{task-clock," : braced ? "{" : "");
	for (uint32_t i = 0; i < width; i++) {
		const struct event *event = &description->events.items[leader + i];
		output_string(line, i ? "," : "");
		print_event(line, event->name, change);
		leader_alone_samples |= !(event->flags & EVENT_SAMPLES) && !event->unavailable;
	}
	if (braced)
		output_string(line, leader_alone_samples && !change->members_sample ? "}:S" : "}");
}

static void print_events(struct output *line, const struct description *description,
			 const struct rerun *change)
{
	CLEANUP(output_deinit) struct output word;
	output_init(&word, OUTPUT_TO_MEMORY, NULL);
	for (uint32_t event = 0; event < events_kept(description, change); event++) {
		if (!event_leads(description, event))
			continue;
		output_string(&word, event ? "," : "");
		print_group(&word, description, event, change);
	}
	output_shell_word(line, output_text(&word));
}

char *rerun_command(const struct description *description, const struct rerun *change)
{
	static const char *const call_graph_flags[] = {
		[CALL_GRAPH_FRAME_POINTER] = "-g",
		[CALL_GRAPH_DWARF] = "--call-graph dwarf",
	};
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, change->with_kernel ? "sudo " : "");
	output_string(&line, "leadsamp record -e");
	print_events(&line, description, change);
	const char *flags[] = { change->flags, call_graph_flags[description->call_graph],
				description->target };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i] && *flags[i])
			output_printf(&line, " %s", flags[i]);
	/* For perf.data, the command is perf's own. */
	size_t length =
		starts_with(description->producer, "perf") ? 0 : strlen(description->command);
	if (length || !*description->target)
		output_printf(&line, " -- %s",
			      length && length <= COMMAND_BYTES_MAX ? description->command
								    : "COMMAND");
	return xstrdup(output_text(&line));
}
