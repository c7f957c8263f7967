#include "report/tables/command_line.h"

#include "base/escape.h"
#include "symbols/elf/roots.h"

#include <inttypes.h>

enum {
	/* A folder of runs would fill the screen. */
	INPUTS_SPELLED_MAX = 4,
};

static void add_flag(struct output *line, const char *flag, const char *value)
{
	if (!value)
		return;
	output_shell_word(line, flag);
	output_shell_word(line, value);
}

static void add_each(struct output *line, const char *flag, const string_vector *values)
{
	for (size_t i = 0; values && i < values->count; i++)
		/* A name that might have been a list is held both whole and in parts. */
		if (!i || strcmp(values->items[i], values->items[i - 1]) != 0)
			add_flag(line, flag, values->items[i]);
}

void output_id_ranges(struct output *line, const id_ranges *ranges)
{
	vector_for_each(range, ranges) {
		output_string(line, range == ranges->items ? "" : ",");
		output_printf(line, range->first == range->last ? "%d" : "%d-%d", range->first,
			      range->last);
	}
}

static void add_ids(struct output *line, const char *flag, const id_ranges *ranges)
{
	if (ranges->count)
		output_printf(line, " %s ", flag);
	output_id_ranges(line, ranges);
}

/* Every digit, in the largest unit that needs no fraction. */
static void add_time(struct output *line, uint64_t ns, bool counts_back)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;
	for (; ns && ns % 1000 == 0 && unit + 1 < ARRAY_SIZE(units); unit++)
		ns /= 1000;
	if (ns)
		output_printf(line, "%s%" PRIu64 "%s", counts_back ? "-" : "", ns, units[unit]);
}

static void add_filter(struct output *line, const struct filter *filter)
{
	if (filter->from_ns || filter->to_ns) {
		output_string(line, " --time ");
		add_time(line, filter->from_ns, filter->from_counts_back);
		output_char(line, ',');
		add_time(line, filter->to_ns, filter->to_counts_back);
	}
	add_ids(line, "--pid", &filter->pids);
	add_ids(line, "--tid", &filter->tids);
	add_ids(line, "--cpu", &filter->cpus);
	add_each(line, "--comm", &filter->comms);
	add_each(line, "--region", &filter->regions);
	add_each(line, "--during", &filter->during);
	add_flag(line, "--slower-than", filter->slow.typed);
	vector_for_each(condition, &filter->conditions)
		add_flag(line, "--where", condition->typed);
	vector_for_each(condition, &filter->code_conditions)
		add_flag(line, "--where", condition->typed);
	add_each(line, "--symbols", &filter->symbols);
	add_each(line, "--dsos", &filter->objects);
	add_each(line, "--focus", &filter->focus);
	add_each(line, "--ignore", &filter->ignore);
	add_each(line, "--hide", &filter->hide);
	if (filter->own_code)
		output_shell_word(line, "--own-code");
	if (filter->critical_path)
		output_shell_word(line, "--critical-path");
}

static void add_rows(struct output *line, const struct query *query)
{
	const struct sort *sort = &query->sort, usual = SORT_BY_FUNCTION;
	bool is_usual = sort->count == usual.count &&
			!memcmp(sort->fields, usual.fields, usual.count * sizeof(*usual.fields));
	for (size_t i = 0; i < sort->count && !is_usual; i++)
		output_printf(line, "%s%s", i ? "," : " --sort ",
			      sort->fields[i] == FIELD_TIME
				      ? "time"
				      : sort_field_name(sort, sort->fields[i]));
	if (query->slice_ns) {
		output_string(line, " --time-quantum ");
		add_time(line, query->slice_ns, false);
	}
	add_flag(line, query->view.upward ? "--callers" : "--callees", query->view.root);
	if (query->view.inlined)
		output_shell_word(line, "--inline");
	if (query->view.least_share > 0)
		output_printf(line, " --percent-limit %g", 100 * query->view.least_share);
	if (query->view.limit)
		output_printf(line, " --limit %" PRIu64, query->view.limit);
	add_each(line, "--metric", query->metrics);
}

static void add_inputs(struct output *line, const struct profile *profile)
{
	vector_for_each(source, &profile->sources)
		add_flag(line, "-i",
			 strcmp(source->path, STANDARD_INPUT_NAME) ? source->path : "-");
}

static void add_choices(struct output *line, const struct query *query)
{
	if (query->view.children)
		output_shell_word(line, "--children");
	add_flag(line, "--event", query->event);
	if (query->filter)
		add_filter(line, query->filter);
}

void output_query_flags(struct output *line, const struct query *query)
{
	add_rows(line, query);
	add_choices(line, query);
}

char *command_for(const struct query *query, const struct profile *profile, const char *function)
{
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, function ? "leadsamp annotate" : "leadsamp report");
	if (function)
		output_shell_word(&line, function);
	else
		add_rows(&line, query);
	add_choices(&line, query);
	add_flag(&line, "--symfs", chosen_symfs());
	add_inputs(&line, profile);
	return xstrdup(output_text(&line));
}

char *next_command(const struct query *query, const struct profile *profile,
		   const struct conclusions *conclusions)
{
	static const char *const beginnings[] = {
		[NEXT_FUNCTIONS] = "report",
		[NEXT_CHECK] = "check",
		[NEXT_OWN_CODE] = "report",
		[NEXT_CHILDREN] = "report --children",
		[NEXT_TIME] = "report --sort time",
		[NEXT_CRITICAL_PATH] = "report",
		[NEXT_ANNOTATE] = "annotate",
		[NEXT_LINES] = "report --annotate",
		[NEXT_CALLERS] = "report --callers",
		[NEXT_CALLEES] = "report --callees",
		[NEXT_REGION] = "report --region",
		[NEXT_OUTLIERS] = "report --outliers",
		[NEXT_OUTLIERS_WITH_CALLEES] = "report --children --outliers",
		[NEXT_DURING] = "report --during",
		[NEXT_ALL_CALLS] = "report --regions",
		[NEXT_SYSCALL_FILES] = "report --syscalls --sort syscall,path",
		[NEXT_SYSCALL_ROWS] = "script --syscalls",
	};
	enum next_question next = conclusions->next;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_printf(&line, "leadsamp %s", beginnings[next]);
	if (next >= NEXT_ANNOTATE)
		output_shell_word(&line, conclusions->subject);
	struct filter filter = query->filter ? *query->filter : (struct filter){ 0 };
	filter.own_code |=
		next == NEXT_OWN_CODE || next == NEXT_CHILDREN || next == NEXT_CRITICAL_PATH;
	filter.critical_path |= next == NEXT_CRITICAL_PATH;
	if (next >= NEXT_REGION)
		filter.regions.count = 0;
	if (next == NEXT_ALL_CALLS)
		filter = (struct filter){ .regions = filter.regions };
	if (query->view.inlined && next != NEXT_CHECK && next != NEXT_ANNOTATE && next != NEXT_TIME)
		output_shell_word(&line, "--inline");
	if (next != NEXT_CHECK) {
		add_flag(&line, "--event", query->event);
		add_filter(&line, &filter);
	}
	add_flag(&line, "--symfs", chosen_symfs());
	if (profile->sources.count > INPUTS_SPELLED_MAX)
		output_string(&line, " FILE...");
	else if (profile->sources.count > 1 ||
		 strcmp(profile->sources.items[0].path, "leadsamp.data") != 0)
		add_inputs(&line, profile);
	return xstrdup(output_text(&line));
}
