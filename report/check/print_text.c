#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/table.h"
#include "report/check/print.h"
#include "report/tables/report_text.h"
#include "report/tables/text_cells.h"

#include <math.h>

enum {
	OBJECTS_SHOWN = 10,
	/* Every task leaves a tail, so a sound recording may have a fifth of its count there. */
	LARGE_TAIL_DIVISOR = 5,
};

void print_checkup_title(struct destination *destination, const char *title)
{
	output_char(&destination->output, '\n');
	print_prose(destination, STYLE_BOLD, title);
}

/* The codes of the findings of one severity, as a list. NULL if there are none. */
static char *list_codes(const struct findings *findings, enum severity severity)
{
	CLEANUP(output_deinit) struct output codes;
	output_init(&codes, OUTPUT_TO_MEMORY, NULL);
	bool listed[FINDING_KINDS] = { 0 };
	vector_for_each(finding, &findings->list) {
		if (finding_kinds[finding->kind].severity != severity || listed[finding->kind])
			continue;
		listed[finding->kind] = true;
		output_printf(&codes, "%s%s", codes.buffer.count ? ", " : "", finding->code);
	}
	return codes.buffer.count ? xstrdup(output_text(&codes)) : NULL;
}

/* Counts can be in no sample without a finding, as when the event leaves out user mode. */
static char *describe_unsampled(const struct profile *profile)
{
	vector_for_each(event, &profile->events) {
		uint64_t total = event->sampled + event->gap + event->tail;
		if (!event->unavailable && event->kind != EVENT_KIND_SIGNED &&
		    (event->gap || event->tail > total / LARGE_TAIL_DIVISOR))
			return xasprintf("%s of %s is in no sample",
					 format_share(event->gap + event->tail, total).text,
					 event->name);
	}
	return NULL;
}

static void print_verdict(const struct checkup *checkup, struct destination *destination)
{
	const struct profile *profile = &checkup->profile;
	AUTO_FREE char *partial = list_codes(&profile->findings, SEVERITY_PARTIAL);
	AUTO_FREE char *missing = list_codes(&profile->findings, SEVERITY_MISSING);
	AUTO_FREE char *limits = list_codes(&profile->findings, SEVERITY_LIMIT);
	AUTO_FREE char *unsampled = describe_unsampled(profile);
	AUTO_FREE char *line = NULL;
	if (isnan(checkup->missing))
		line = xasprintf("Not to be trusted: throttling hid an unknown share of %s.",
				 profile->events.items[checkup->worst_event].name);
	else if (checkup_fails(checkup))
		line = xasprintf(
			"Not to be trusted: %.1f%% of %s was lost, throttled or not covered.",
			100 * checkup->missing, profile->events.items[checkup->worst_event].name);
	else if (partial)
		line = xasprintf("Only part of the recording can be read: %s.", partial);
	else if (missing)
		line = xasprintf("Usable, but something is missing: %s.", missing);
	else if (limits)
		line = xasprintf("Usable, within limits: %s.", limits);
	else if (unsampled)
		line = xasprintf("Usable, but %s.", unsampled);
	else if (checkup->may_keep_step)
		line = xstrdup("Usable, if the period did not keep step with a loop.");
	print_prose(destination,
		    checkup_fails(checkup) || partial ? STYLE_RED
		    : line			      ? STYLE_YELLOW
						      : STYLE_GREEN,
		    line ?: "Sound: no findings.");
	if (checkup->may_keep_step)
		print_prose(
			destination, STYLE_YELLOW,
			"Nearly all samples met one function, as they also do where a period is "
			"in step with a loop. To be sure, record with the default period.");
}

/* On one line, so that it can be pasted. */
static void print_remedy(const char *command, struct output *output)
{
	if (!command)
		return;
	output_string(output, "  try: ");
	output_inert(output, command);
	output_char(output, '\n');
}

static void print_diagnosis(const struct checkup *checkup, struct destination *destination)
{
	const struct findings *findings = &checkup->profile.findings;
	if (findings->list.count)
		print_checkup_title(destination, "Findings");
	vector_for_each(finding, &findings->list) {
		AUTO_FREE char *line = xasprintf("%s: %s", finding->code, finding->message);
		print_prose(destination, STYLE_YELLOW, line);
		if (finding == vector_last(&findings->list) || finding[1].kind != finding->kind)
			print_remedy(checkup->remedies[finding->kind], &destination->output);
	}
}

static void add_part(struct table *table, const struct profile_event *event, uint64_t part,
		     bool brief)
{
	AUTO_FREE char *text = describe_exact_count(event, part, false);
	uint64_t total = event->sampled + event->gap + event->tail;
	bool cancels = event->kind == EVENT_KIND_SIGNED && (part > total || total > INT64_MAX);
	struct short_text share = format_share(part, cancels ? 0 : total);
	if (brief)
		table_add(table, part ? STYLE_PLAIN : STYLE_DIM, part ? share.text : "0");
	else
		table_addf(table, part ? STYLE_PLAIN : STYLE_DIM, "%s %*s", text, SHARE_WIDTH,
			   share.text);
}

static void add_ledger_row(struct table *table, const struct profile_event *event,
			   const struct amount *total, bool brief)
{
	table_add(table, STYLE_PLAIN, event->name);
	if (event->unavailable) {
		table_add(table, STYLE_YELLOW, "unavailable");
		while (table->cells.count % table->columns.count)
			table_add(table, STYLE_DIM, "-");
		return;
	}
	AUTO_FREE char *text = describe_exact_count(event, total->count, brief);
	table_add(table, STYLE_PLAIN, text);
	add_part(table, event, event->sampled, brief);
	add_part(table, event, event->gap, brief);
	add_part(table, event, event->tail, brief);
	if (isnan(event->coverage))
		table_add(table, STYLE_DIM, "unknown");
	else if (event->coverage == 1)
		table_add(table, STYLE_PLAIN, "100%");
	else
		table_addf(table, STYLE_YELLOW, "%.1f%%", fmin(100 * event->coverage, 99.9));
	table_add(table, STYLE_DIM,
		  event->total_from_kernel && !event->is_weighed ? "kernel" : "readouts");
}

static void tabulate_ledger(struct table *table, const struct profile *profile, bool brief)
{
	static const char *const labels[] = { "total", "sampled", "gap", "tail", "coverage" };
	table_add_column(table, "event", COLUMN_TEXT);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		table_add_column(table, labels[i], COLUMN_NUMBER);
	table_add_column(table, "total from", COLUMN_WORD)->dispensable = 1;
	for (size_t i = 0; i < profile->events.count; i++)
		add_ledger_row(table, &profile->events.items[i], &profile->total.amounts[i], brief);
}

static void print_gap_causes(const struct profile_event *event, struct destination *destination)
{
	if (!event->gap || event->unavailable)
		return;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	for (enum gap_cause cause = GAP_LOST; cause < GAP_CAUSES; cause++) {
		if (!event->gap_by_cause[cause])
			continue;
		AUTO_FREE char *text =
			describe_exact_count(event, event->gap_by_cause[cause], false);
		if (line.buffer.count)
			output_char(&line, ',');
		else
			output_printf(&line, "The gap of %s, by cause:", event->name);
		output_printf(&line, " %s %s", gap_cause_name(cause), text);
	}
	print_prose(destination, STYLE_PLAIN, output_text(&line));
}

static void print_ledger(const struct profile *profile, struct destination *destination)
{
	print_checkup_title(destination, "Ledger: total = sampled + gap + tail");
	CLEANUP(table_deinit) struct table full = { 0 };
	tabulate_ledger(&full, profile, false);
	if (!destination->columns ||
	    table_fits(&full, destination->columns, TABLE_TEXT_WIDTH_FAIR)) {
		table_print(&full, destination);
	} else {
		CLEANUP(table_deinit) struct table brief = { 0 };
		tabulate_ledger(&brief, profile, true);
		table_print(&brief, destination);
	}
	vector_for_each(event, &profile->events)
		print_gap_causes(event, destination);
}

static void add_period(struct table *table, const struct profile_event *event, uint64_t period)
{
	AUTO_FREE char *text = describe_exact_count(event, period, !strcmp(event->unit, "ns"));
	table_add(table, period ? STYLE_PLAIN : STYLE_DIM, period ? text : "-");
}

static void print_periods(const struct checkup *checkup, struct destination *destination)
{
	static const char *const labels[] = { "samples", "asked", "median", "99%", "longest" };
	if (!checkup->periods.count)
		return;
	print_checkup_title(destination,
			    "Periods: the events in one sample; with Hz, the kernel varies them");
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, "event", COLUMN_TEXT);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		table_add_column(&table, labels[i], COLUMN_NUMBER);
	vector_for_each(periods, &checkup->periods) {
		const struct profile_event *event = &checkup->profile.events.items[periods->event];
		table_add(&table, STYLE_PLAIN, event->name);
		table_add(
			&table, STYLE_PLAIN,
			format_count(checkup->profile.total.amounts[periods->event].samples).text);
		if (periods->in_hz && periods->asked)
			table_addf(&table, STYLE_PLAIN, "%s Hz", format_count(periods->asked).text);
		else
			add_period(&table, event, periods->asked);
		add_period(&table, event, periods->median);
		add_period(&table, event, periods->percentile_99);
		add_period(&table, event, periods->longest);
	}
	table_print(&table, destination);
}

static void print_unnamed(const struct checkup *checkup, struct destination *destination)
{
	const struct profile *profile = &checkup->profile;
	size_t count = checkup->unnamed.count;
	print_checkup_title(destination, "Code with no name");
	if (!count) {
		print_prose(destination, STYLE_PLAIN, "none");
		return;
	}
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, profile->events.items[0].name, COLUMN_NUMBER);
	table_add_column(&table, "object", COLUMN_TEXT);
	uint64_t total = profile->total.amounts[0].count, rest = 0;
	for (size_t i = 0; i < count; i++) {
		const struct unnamed_code *code = &checkup->unnamed.items[i];
		if (i >= OBJECTS_SHOWN) {
			rest += code->count;
			continue;
		}
		table_add(&table, STYLE_PLAIN, format_share(code->count, total).text);
		table_add(&table, STYLE_PLAIN, code->object);
	}
	if (rest) {
		table_add(&table, STYLE_DIM, format_share(rest, total).text);
		table_addf(&table, STYLE_DIM, "and %zu more", count - OBJECTS_SHOWN);
	}
	table_print(&table, destination);
}

static const char *const section_names[] = { "the findings", "the ledger", "the periods",
					     "the samples over time", "code with no name" };

static void print_sections(const struct report *report, size_t count,
			   struct destination *destination)
{
	const struct checkup *checkup = report->context;
	const struct profile *profile = &checkup->profile;
	print_profile_heading(profile, false, destination);
	print_verdict(checkup, destination);
	print_diagnosis(checkup, destination);
	if (count > 1)
		print_ledger(profile, destination);
	if (count > 2)
		print_periods(checkup, destination);
	if (count > 3)
		print_checkup_activity(checkup, destination);
	if (count > 4)
		print_unnamed(checkup, destination);
	CLEANUP(output_deinit) struct output omitted;
	output_init(&omitted, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = MAX(count, 1); i < ARRAY_SIZE(section_names); i++)
		output_printf(&omitted, "%s%s", omitted.buffer.count ? ", " : "", section_names[i]);
	output_char(&destination->output, '\n');
	print_closing(report, output_text(&omitted), destination);
}

void print_checkup_text(const struct checkup *checkup, struct destination *destination)
{
	print_to_fit(
		&(struct report){ &(struct query){ 0 }, &checkup->profile, .context = checkup },
		print_sections, ARRAY_SIZE(section_names), 1, destination);
}
