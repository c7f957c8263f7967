#include "query/topdown.h"

#include "base/spelling.h"
#include "query/ratios.h"

#include <math.h>

enum {
	PARTS = 4,
};

/* By more than this, the counts cannot be of one stretch of work. */
static const double ERROR_MAX = 0.05;

static const struct part {
	const char *name;
	char letter;
	const char *meaning, *next;
} parts[PARTS] = {
	{ "retiring", 'R', "The amount of work limits the program, as what it retires fills",
	  "find what can be left out or vectorized, with annotate" },
	{ "bad-speculation", 'S', "Wrong guesses limit the program, as they waste",
	  "record -M branch" },
	{ "frontend-bound", 'F',
	  "The front end limits the program, as waiting for instructions takes",
	  "record -M tlb,branch" },
	{ "backend-bound", 'B', "The back end limits the program, as waiting there takes",
	  "record -M cache,tlb" },
};

const char topdown_key[] = "R retiring, S bad speculation, F front end, B back end, "
			   ". the core's other thread";

double metric_of_profile(const void *profile, const void *row, const struct metric *metric)
{
	return row_metric(profile, row, metric);
}

bool is_approximate_in_profile(const void *profile, const void *row, const struct metric *metric)
{
	(void)row;
	return metric_is_approximate(profile, metric);
}

bool has_topdown(const metric_vector *metrics)
{
	unsigned found = 0;
	vector_for_each(metric, metrics)
		found += topdown_part(metric) > 0;
	return found == PARTS;
}

unsigned topdown_part(const struct metric *metric)
{
	for (unsigned part = 0; metric->percent && part < PARTS; part++)
		if (same_spelling(metric->name, parts[part].name))
			return part + 1;
	return 0;
}

static double value_named(const struct metric_row *row, const char *name)
{
	const struct metric *metric = metric_named(row->metrics, name);
	return metric ? row->value_of(row->table, row->row, metric) : NAN;
}

static bool find_shares(const struct metric_row *row, double *shares)
{
	double sum = 0;
	for (size_t part = 0; part < PARTS; part++) {
		shares[part] = value_named(row, parts[part].name);
		sum += shares[part] >= -ERROR_MAX ? shares[part] : NAN;
	}
	/* All running code retires something, so a share of 0 is a counter that does not count. */
	return has_topdown(row->metrics) && shares[0] > 0 && sum <= 1 + ERROR_MAX;
}

static const char *mark_of(const struct metric_row *row)
{
	vector_for_each(metric, row->metrics)
		if (topdown_part(metric) && row->is_approximate &&
		    row->is_approximate(row->table, row->row, metric))
			return "~";
	return "";
}

struct short_text topdown_bar(const struct metric_row *row)
{
	struct short_text bar = { "-" };
	double shares[PARTS], sum = 0;
	if (!find_shares(row, shares))
		return bar;
	char *cells = stpcpy(bar.text, mark_of(row));
	memset(cells, '.', TOPDOWN_BAR_WIDTH);
	for (size_t part = 0, at = 0; part < PARTS; part++)
		for (sum += shares[part];
		     at < TOPDOWN_BAR_WIDTH && (double)at + 0.5 < sum * TOPDOWN_BAR_WIDTH; at++)
			cells[at] = parts[part].letter;
	return bar;
}

char *topdown_verdict(const struct metric_row *row)
{
	double shares[PARTS];
	if (!find_shares(row, shares))
		return NULL;
	size_t largest = 0;
	for (size_t part = 1; part < PARTS; part++)
		largest = shares[part] > shares[largest] ? part : largest;
	const struct part *part = &parts[largest];
	double memory = part->letter == 'B' ? value_named(row, "memory-bound") : NAN;
	bool is_core = memory < shares[largest] / 2;
	return xasprintf("%s %s%.0f%% of the core's slots%s; next, %s.", part->meaning,
			 mark_of(row), 100 * shares[largest],
			 isnan(memory) ? ""
			 : is_core     ? ", mostly for the units that execute"
				       : ", mostly for memory",
			 is_core ? "look for divisions and chains of dependence, with annotate"
				 : part->next);
}
