#include "script/script.h"

#include "script/calls.h"
#include "script/perf_text.h"
#include "script/printer.h"
#include "script/raw.h"

/* A member has a sum of its own beside the one that its leader's readouts give it. */
struct running_sums {
	uint64_t *counts, *weights; /* by event */
};

static void accumulate(const struct running_sums *sums, struct line *line)
{
	const struct block *block = line->ref.block;
	uint64_t *own = (line->weighs ? sums->weights : sums->counts) + block->event;
	for (uint32_t i = 0; i < block->width; i++)
		own[i] += line->counts[i];
	line->counts = own;
}

static bool flush_rows(void *output)
{
	return output_send(output);
}

static struct error *print_readouts(struct printer *printer, struct findings *findings)
{
	const struct script_request *request = printer->layout->request;
	const struct description *description = printer->layout->description;
	AUTO_DESTROY(timeline) *timeline =
		timeline_create(printer->replay, request->filter, request->members);
	AUTO_FREE uint64_t *counts = xcalloc(description->events.count, sizeof(*counts));
	AUTO_FREE uint64_t *weights = xcalloc(description->events.count, sizeof(*weights));
	const struct running_sums sums = { counts, weights };
	timeline_on_pause(timeline, flush_rows, printer->output);
	struct line line = { 0 };
	while (!printer->output->os_error) {
		TRY(timeline_next(timeline, &line.ref));
		if (!line.ref.row) {
			findings_add_all(findings, &timeline_account(timeline)->findings);
			break;
		}
		line.counts = line.ref.counts;
		line.weighs = !event_leads(description, line.ref.block->event);
		/* The leader's readouts already hold what a member's gaps and tails do. */
		if (line.weighs && line.ref.row->kind != READOUT_SAMPLE)
			continue;
		if (request->cumulative)
			accumulate(&sums, &line);
		printer_line(printer, &line);
	}
	return NULL;
}

struct error *script_print(struct replay *replay, struct layout *layout,
			   struct destination *destination, struct findings *findings)
{
	if (layout->request->regions)
		return print_calls(replay, layout, destination);
	if (layout->request->format == SCRIPT_PERF)
		return print_perf_text(replay, layout, &destination->output, findings);
	CLEANUP(printer_deinit) struct printer printer;
	printer_init(&printer, replay, layout, destination);
	return layout->request->raw ? print_raw(&printer, findings)
				    : print_readouts(&printer, findings);
}
