#include "script/perf_stat.h"

#include "query/perfdata/describe.h"
#include "query/perfdata/rounds.h"
#include "script/every.h"

static const char NEVER_ENABLED[] =
	"perf never had it enabled, so the machine lacks it or the target did not run; see "
	"'leadsamp list'";

struct perf_stat {
	const struct perf_file *file;
	struct description description;
	struct recording_status recording_status; /* with the totals of the last round */
	struct output *output;
	struct interval_printer *printer;
	VECTOR(struct interval_amount) amounts;
};

/* The columns depend on how it ends. */
static struct error *read_totals(struct perf_stat *stat)
{
	struct recording_status *recording_status = &stat->recording_status;
	size_t events = stat->file->events.count;
	AUTO_DESTROY(perf_rounds) *rounds = perf_rounds_create(stat->file);
	for (struct perf_round round;;) {
		TRY(perf_rounds_next(rounds, &round));
		if (!round.totals)
			break;
		recording_status->summary.totals.count = 0;
		vector_append(&recording_status->summary.totals, round.totals, events);
		recording_status->summary.wall_ns = round.elapsed_ns;
	}
	if (!recording_status->summary.totals.count)
		return error_failure("this output of 'perf stat record' ends before its first "
				     "counts; record it again");
	struct perf_ending ending = perf_rounds_ending(rounds);
	recording_status->ended = ending.how == PERF_ENDS_WHOLE && !stat->file->unfinished;
	note_perf_damage(stat->file, ending, &recording_status->notes);
	return NULL;
}

/* True if any event ran for only part of the time. */
static bool judge_events(struct perf_stat *stat)
{
	bool any_partial = false;
	for (size_t event = 0; event < stat->description.events.count; event++) {
		const struct event_total *total =
			&stat->recording_status.summary.totals.items[event];
		if (!total->expected_ns && !total->count)
			stat->description.events.items[event].unavailable = NEVER_ENABLED;
		any_partial |= total->running_ns < total->expected_ns;
	}
	return any_partial;
}

struct error *perf_stat_create(const struct perf_file *file, const struct script_request *request,
			       struct destination *destination, struct perf_stat **result)
{
	if (request->raw || request->cumulative || request->members || request->fields.count ||
	    request->every || request->format == SCRIPT_PERF || filter_is_active(request->filter))
		return error_usage("the output of 'perf stat record' has only intervals; use no "
				   "flags but -o, --metric and --format text, csv or jsonl");
	AUTO_DESTROY(perf_stat) *stat = xmalloc(sizeof(*stat));
	*stat = (struct perf_stat){ file, .output = &destination->output };
	description_init(&stat->description);
	TRY(describe_perf_file(file, &stat->description));
	TRY(read_totals(stat));
	vector_resize(&stat->amounts, file->events.count);
	struct interval_layout layout = {
		.description = &stat->description,
		.metrics = request->metrics,
		.format = interval_format_of(request->format),
		.step_ns = file->interval_ns,
		.with_estimates = judge_events(stat),
		.with_sparklines = true,
	};
	TRY(interval_printer_create(&layout, destination, &stat->printer));
	*result = TAKE(stat);
	return NULL;
}

void perf_stat_destroy(struct perf_stat *stat)
{
	if (!stat)
		return;
	interval_printer_destroy(stat->printer);
	vector_deinit(&stat->amounts);
	recording_status_deinit(&stat->recording_status);
	description_deinit(&stat->description);
	free(stat);
}

/* It holds until the next call. */
static struct interval interval_of(struct perf_stat *stat, const struct event_total *counted,
				   uint64_t from_ns, uint64_t to_ns)
{
	for (size_t event = 0; event < stat->amounts.count; event++)
		stat->amounts.items[event] = stat->description.events.items[event].unavailable
						     ? (struct interval_amount){ 0 }
						     : interval_amount_of(&counted[event]);
	return (struct interval){ to_ns, to_ns - from_ns,
				  interval_state_of(counted, stat->amounts.count),
				  stat->amounts.items };
}

static struct error *print_rows(struct perf_stat *stat)
{
	size_t events = stat->amounts.count;
	AUTO_DESTROY(perf_rounds) *rounds = perf_rounds_create(stat->file);
	AUTO_FREE struct event_total *before = xcalloc(events, sizeof(*before));
	AUTO_FREE struct event_total *changes = xcalloc(events, sizeof(*changes));
	uint64_t from_ns = 0, step_ns = stat->file->interval_ns;
	for (struct perf_round round; !stat->output->os_error; from_ns = round.elapsed_ns) {
		TRY(perf_rounds_next(rounds, &round));
		if (!round.totals)
			break;
		for (size_t event = 0; event < events; event++) {
			const struct event_total *now = &round.totals[event];
			changes[event] = (struct event_total){
				.known = true,
				.count = now->count - before[event].count,
				.running_ns = now->running_ns - before[event].running_ns,
				.expected_ns = now->expected_ns - before[event].expected_ns,
			};
			before[event] = *now;
		}
		struct interval row = interval_of(stat, changes, from_ns, round.elapsed_ns);
		if (step_ns && row.state == STATE_RAN && row.interval_ns / 2 >= step_ns)
			row.state = STATE_LATE;
		interval_print(stat->printer, &row);
	}
	return NULL;
}

struct error *perf_stat_print(struct perf_stat *stat, struct findings *findings)
{
	TRY(print_rows(stat));
	recording_status_diagnose(&stat->description, &stat->recording_status, findings);
	const struct summary *summary = &stat->recording_status.summary;
	struct interval total = interval_of(stat, summary->totals.items, 0, summary->wall_ns);
	interval_print_total(stat->printer, &total, findings);
	return NULL;
}

bool perf_stat_is_whole(const struct perf_stat *stat)
{
	return stat->recording_status.ended && !stat->recording_status.notes.list.count;
}
