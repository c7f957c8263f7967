#include "record/stat/stat.h"

#include <errno.h>

#include "base/units.h"
#include "query/rerun.h"
#include "record/session/cost.h"
#include "record/stat/counting.h"
#include "record/stat/remarks.h"
#include "record/stat/repeat.h"
#include "record/stat/stat_plan.h"

/* So that the time of a tick cannot overflow. */
#define INTERVAL_MAX_NS (UINT64_C(1) << 62)

void stat_options_deinit(struct stat_options *options)
{
	target_options_deinit(&options->target);
	vector_deinit(&options->events);
	set_options_deinit(&options->sets);
	vector_deinit(&options->metrics);
}

static void counting_deinit(struct counting *counting)
{
	interval_printer_destroy(counting->printer);
	session_destroy(counting->session);
	vector_deinit(&counting->summary.totals);
	findings_deinit(&counting->findings);
	free(counting->next_command);
}

static struct error *refuse_beside_work(const struct stat_options *options)
{
	const struct target_options *target = &options->target;
	if (options->interval)
		return error_usage(
			"-I makes rows by the clock and -E by work done; give one of them");
	if (target->all_cpus || target->cpus.count || target->cgroup)
		return error_usage("-E counts the work of each thread, and with -a, -C or -G the "
				   "counters belong to CPUs; give a command, -p or -t, or use -I");
	if (options->per_cpu)
		return error_usage("-E follows each thread from CPU to CPU, so a row has no one "
				   "CPU; leave out --per-cpu");
	if (options->off_cpu)
		return error_usage("-E makes a row when work is done, and a thread that waits does "
				   "none; use -I with --off-cpu");
	if (options->separator)
		return error_usage("-x gives perf's columns, which have no place for rows by work; "
				   "use --format csv with -E");
	return NULL;
}

static struct error *lay_out(const struct stat_options *options, struct interval_layout *layout)
{
	if (options->runs > 1 &&
	    (options->interval || options->work || options->per_cpu || options->target.per_thread))
		return error_usage("-r gives the mean of totals; leave out -I, -E, --per-cpu and "
				   "--per-thread");
	if (options->runs > 1 && !*options->target.command)
		return error_usage("-r needs a command to run again");
	if (options->target.heap &&
	    (options->work || options->per_cpu || options->target.per_thread))
		return error_usage(
			"stat --heap counts for the whole command; leave out -E, --per-cpu "
			"and --per-thread, or record and 'report --sort tid'");
	if (options->work)
		TRY(refuse_beside_work(options));
	if (options->separator && options->format == INTERVALS_JSONL)
		return error_usage("-x and --format both choose the output; give one of them");
	*layout = (struct interval_layout){
		.metrics = &options->metrics,
		.format = options->separator ? INTERVALS_PERF : options->format,
		.separator = strcmp(options->separator ?: "", "\\t") ? options->separator : "\t",
		.cgroup = options->target.cgroup,
		.by_cpu = options->per_cpu,
		.by_thread = options->work,
		.with_parts = options->target.per_thread && !options->work,
		.with_sparklines = options->interval,
		.is_of_stat = true,
	};
	if (!options->interval)
		return NULL;
	TRY(error_prefix(parse_duration(options->interval, NS_PER_MS, &layout->step_ns), "-I: "));
	if (layout->step_ns < INTERVAL_MIN_NS)
		return error_usage("-I: %s is below the limit of %s, as reading the counters would "
				   "take most of it",
				   format_duration(layout->step_ns).text,
				   format_duration(INTERVAL_MIN_NS).text);
	layout->step_ns = MIN(layout->step_ns, INTERVAL_MAX_NS);
	return NULL;
}

/* Scripts for perf look for the name that they typed, with the :u that perf adds for a user. */
static void describe_columns(struct plan *plan, struct interval_layout *layout)
{
	struct arena *arena = &plan->description.arena;
	const char **names = arena_alloc(arena, plan->list.events.count * sizeof(*names));
	layout->description = &plan->description;
	layout->perf_names = names;
	layout->cpu_count = plan->target->cpus.count;
	vector_for_each(event, &plan->list.events) {
		bool limited = event->attr.exclude_kernel && !event->scope_given;
		*names++ = strcasestr(event->typed, "name=")
				   ? event->name
				   : arena_printf(arena, "%s%s", event->typed, limited ? ":u" : "");
		layout->with_estimates |=
			!event->unavailable && plan_group_has_hardware(plan, event->leader);
	}
}

static struct error *count(struct counting *counting, struct repetition *repetition,
			   const struct stat_listener *listener)
{
	struct plan *plan = session_plan(counting->session);
	if (listener->notice && !(repetition && repetition->done))
		vector_for_each(notice, &plan->notices)
			listener->notice(*notice);
	TRY(counting->layout.by_thread ? count_by_work(counting) : count_by_time(counting));
	const struct summary *summary = &counting->summary;
	if (repetition && !repetition_add(repetition, counting))
		return NULL;
	if (!repetition)
		note_cost(plan,
			  &(struct disturbances){ .switches = session_switches(counting->session) },
			  summary);
	remark_on_totals(plan, summary, &counting->findings);
	uint64_t off_ns = session_off_ns(counting->session, summary->end_ns);
	if (off_ns && counting->layout.format != INTERVALS_PERF)
		findings_add(&counting->findings, FINDING_SWITCHED_OFF,
			     "counting was switched off for %s, which the total leaves out",
			     format_duration(off_ns).text);
	AUTO_VECTOR VECTOR(struct interval_amount) amounts = { 0 };
	const struct event_total *totals = summary->totals.items;
	for (uint32_t event = 0; event < summary->totals.count; event++)
		vector_push(&amounts, counted_amount(&plan->description, totals, totals, event));
	for (size_t i = 0; repetition && i < amounts.count; i++)
		amounts.items[i].standard_error = series_relative_error(&repetition->counts[i]);
	struct interval total = {
		.elapsed_ns = summary->wall_ns + off_ns,
		.interval_ns = summary->wall_ns,
		.state = interval_state_of(summary->totals.items, summary->totals.count),
		.amounts = amounts.items,
		.runs = repetition ? repetition->done : 0,
		.standard_error = repetition ? series_relative_error(&repetition->wall_ns) : 0,
	};
	interval_print_total(counting->printer, &total, &counting->findings);
	counting->next_command = interval_next_command(counting->printer, &total);
	return NULL;
}

/* A program that parses standard error gets only the messages that its lines cannot stand for. */
static void drop_findings_shown(struct findings *findings, enum interval_format format)
{
	size_t kept = 0;
	vector_for_each(finding, &findings->list) {
		bool in_names = format == INTERVALS_PERF && finding->kind == FINDING_USER_ONLY;
		if (format != INTERVALS_JSONL && !in_names && !rows_show_finding(finding))
			findings->list.items[kept++] = *finding;
	}
	findings->list.count = kept;
}

struct error *stat_target(const struct stat_options *options, const struct stat_listener *listener,
			  int *status)
{
	struct target_options target = options->target;
	target.stdout_is_taken |= options->output && !strcmp(options->output, "-");
	CLEANUP(counting_deinit) struct counting counting = { 0 };
	TRY(lay_out(options, &counting.layout));
	struct repetition *repetition = NULL;
	if (options->runs > 1)
		TRY(repeat_in_children(options->runs, &repetition, status));
	if (options->runs > 1 && !repetition)
		return NULL;
	TRY(session_create(&target, options->work ? PURPOSE_READOUTS : PURPOSE_TOTALS,
			   &counting.session));
	TRY(plan_stat(session_plan(counting.session), options));
	describe_columns(session_plan(counting.session), &counting.layout);
	TRY(interval_printer_create(&counting.layout, &counting.destination, &counting.printer));
	TRY(counting_open_destination(&counting, options->output));
	struct error *failure = session_open(counting.session, counting.destination.output.fd)
					?: count(&counting, repetition, listener);
	AUTO_DESTROY(error) *error = error_first(failure, counting_close_destination(&counting));
	/* A reader that has gone, as head does, is no failure. */
	if (error && error->os_error != EPIPE)
		return TAKE(error);
	if (!options->output && counting.layout.format != INTERVALS_TEXT)
		drop_findings_shown(&counting.findings, counting.layout.format);
	if (listener->findings && !counting.destination.output.os_error)
		listener->findings(&counting.findings);
	bool wanted_cpu = session_wanted_cpu(counting.session);
	AUTO_FREE char *hint =
		hint_at_waits(counting.layout.description, &counting.summary, wanted_cpu);
	/* The next command says the same, but not that other work was in the way. */
	bool is_news = wanted_cpu || !counting.next_command;
	if (hint && is_news && listener->notice && counting.layout.format == INTERVALS_TEXT &&
	    (!repetition || repetition->done == options->runs))
		listener->notice(hint);
	if (counting.next_command && listener->next)
		listener->next(counting.next_command);
	*status = session_status(counting.session);
	return NULL;
}
