/* The flags that say what the rows of a table stand for. */
#include "base/spelling.h"
#include "cli/reader.h"
#include "format/schema.h"

#include <math.h>

#define FIELD(name) offsetof(struct row_options, name)

const struct flag row_flags[] = {
	{ 's', "sort", FLAG_TEXTS, FIELD(sort), "FIELD,...",
	  "a row for each value of these fields, such as comm, cmdline, srcline or time (default: "
	  "symbol,object)" },
	{ 0, "time-quantum", FLAG_DURATION, FIELD(slice_ns), "DURATION",
	  "the length of a row of --sort time (default: 100ms)" },
	{ 0, "regions", FLAG_SWITCH, FIELD(regions),
	  .help = "a row for each region, with the exact counts of its calls" },
	{ 0, "syscalls", FLAG_SWITCH, FIELD(syscalls),
	  .help = "a row for each system call, or by --sort, with calls, errors and percentiles" },
	{ 0, "children", FLAG_SWITCH, FIELD(view.children),
	  .help = "count what a function called as well as the function itself" },
	{ 0, "tree", FLAG_SWITCH, FIELD(view.tree),
	  .help = "a row for each path of calls, from the outermost callers down" },
	{ 0, "callers", FLAG_TEXT, FIELD(callers), "FUNCTION",
	  "a tree from this function up through its callers, over all paths" },
	{ 0, "callees", FLAG_TEXT, FIELD(callees), "FUNCTION",
	  "the same, down through what it calls" },
	{ 0, "inline", FLAG_SWITCH, FIELD(view.inlined),
	  .help = "treat inlined calls as calls; needs debug information" },
	{ 0, "limit", FLAG_COUNT, FIELD(view.limit), "N",
	  "the first N rows; the rest are summed in [other]" },
	{ 0, "percent-limit", FLAG_TEXT, FIELD(percent_limit), "PERCENT",
	  "sum the rows with less of the main event in [other]" },
	{ 0 },
};

struct error *parse_percent(const char *text, double *share)
{
	char *end;
	*share = strtod(text, &end) / 100;
	AUTO_FREE char *rest = trimmed_copy(end, strlen(end));
	if (end == text || (*rest && strcmp(rest, "%") != 0) || !isfinite(*share) || *share < 0)
		return error_usage("'%s' is not a percentage of 0 or more, such as 5 or 2.5%%",
				   text);
	return NULL;
}

static struct error *choose_root(const struct row_options *rows, struct arena *arena,
				 struct view *view)
{
	const char *typed = rows->callers ?: rows->callees;
	if (!typed)
		return NULL;
	if (rows->callers && rows->callees)
		return error_usage(
			"--callers and --callees make a tree each; ask for one at a time");
	AUTO_FREE char *name = trimmed_copy(typed, strlen(typed));
	if (!*name)
		return error_usage("--%s needs the name of a function",
				   rows->callers ? "callers" : "callees");
	view->root = arena_strdup(arena, name);
	view->upward = rows->callers;
	view->tree = true;
	return NULL;
}

struct error *row_options_finish(struct row_options *rows, struct reader_options *reader,
				 const char *usual_sort, struct query *query)
{
	struct view *view = &query->view;
	query->filter = &reader->filter;
	query->metrics = &reader->metrics;
	query->slice_ns = rows->slice_ns;
	*view = rows->view;
	if (rows->regions && rows->syscalls)
		return error_usage(
			"--regions and --syscalls make a table each; ask for one at a time");
	if (rows_are_calls(rows) && (view_has_stacks(view) || view->inlined || rows->callers ||
				     rows->callees || rows->percent_limit))
		return error_usage(rows->regions ? "--regions has a row for each region; for the "
						   "functions within one, "
						   "use --region NAME or --sort region,symbol"
						 : "--syscalls makes a flat table; for who made "
						   "the calls, use --sort symbol --own-code");
	if (rows->syscalls)
		usual_sort = reader->filter.calls = SYSCALL_CALLS;
	if (rows->regions) {
		TRY(refuse_code_filters(reader));
		reader->filter.calls = REGION_CALLS;
		/* Regions nest, so the calls of different ones must not be summed. */
		vector_push(&rows->sort, "region");
	}
	if (usual_sort && !rows->sort.count)
		vector_push(&rows->sort, usual_sort);
	TRY(sort_parse(&rows->sort, &query->sort));
	TRY(choose_root(rows, &reader->arena, view));
	view->children &= !view->tree;
	if (rows->percent_limit)
		TRY(error_prefix(parse_percent(rows->percent_limit, &view->least_share),
				 "--percent-limit: "));
	if (view->limit && view->tree)
		return error_usage("--limit is for tables; shorten a tree or a list of stacks with "
				   "--percent-limit");
	if (view->least_share > 1)
		return error_usage("--percent-limit: no row has over 100%%");
	if ((view_has_stacks(view) || view->inlined) && !sort_is_by_code(&query->sort))
		return error_usage(
			"--sort: calls need a field to name them; add symbol, object or srcline");
	return NULL;
}
