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
	uint64_t *own = (line_weighs(line) ? sums->weights : sums->counts) + line->ref.first_event;
	for (uint32_t i = 0; i < line->ref.width; i++)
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
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		printer->replay,
		&(struct cursor_request){
			request->filter, ROWS_WITH_COUNTS | (request->members ? ROW_OF_WEIGHT : 0),
			.takes_account = true, flush_rows, printer->output, .reads_ahead = true });
	AUTO_FREE uint64_t *counts = xcalloc(description->events.count, sizeof(*counts));
	AUTO_FREE uint64_t *weights = xcalloc(description->events.count, sizeof(*weights));
	const struct running_sums sums = { counts, weights };
	struct line line = { 0 };
	while (!printer->output->os_error) {
		TRY(readout_cursor_next(cursor, &line.ref));
		if (!line.ref.row) {
			findings_add_all(findings, &readout_cursor_account(cursor)->findings);
			break;
		}
		line.counts = line.ref.counts;
		if (row_ref_is_unseen(description, &line.ref))
			line.counts = NULL;
		else if (request->cumulative)
			accumulate(&sums, &line);
		printer_line(printer, &line);
	}
	return NULL;
}

struct error *script_print(struct replay *replay, struct layout *layout,
			   struct destination *destination, struct findings *findings)
{
	if (layout->calls)
		return print_calls(replay, layout, destination);
	if (layout->request->format == SCRIPT_PERF)
		return print_perf_text(replay, layout, &destination->output, findings);
	CLEANUP(printer_deinit) struct printer printer;
	printer_init(&printer, replay, layout, destination);
	return layout->request->raw ? print_raw(&printer, findings)
				    : print_readouts(&printer, findings);
}
