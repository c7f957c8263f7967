/* A profile as CSV or JSON. */
#include "query/ratios.h"
#include "query/sampling_error.h"
#include "report/tables/waits.h"

/* The keys of one set of amounts. CSV labels the first set's counts and metrics by name alone. */
struct amount_keys {
	const char *counts, *estimates, *metrics, *samples, *margins;
	unsigned labels;
};

static const struct amount_keys own_keys = { "counts",	"estimates", "metrics",
					     "samples", "margins",   GROUP_BARE_LABELS };
static const struct amount_keys inclusive_keys = { "inclusive", "inclusive_estimates",
						   "inclusive_metrics", "inclusive_samples",
						   "inclusive_margins" };

static struct value count_value(const struct profile_event *event, uint64_t count)
{
	return event->unavailable ? NULL_VALUE : count_as_value(event->kind, count);
}

static void write_metrics(struct data_writer *writer, const struct profile *profile,
			  const struct profile_row *row, const struct amount_keys *keys)
{
	open_group(writer, keys->metrics, keys->labels);
	vector_for_each(metric, &profile->metrics)
		write_real(writer, metric->name, row_metric(profile, row, metric));
	close_group(writer);
}

static void write_amounts(struct data_writer *writer, const struct profile *profile,
			  const struct profile_row *row, const struct amount_keys *keys)
{
	const struct profile_event *events = profile->events.items;
	open_group(writer, keys->counts, keys->labels);
	for (size_t i = 0; i < profile->events.count; i++)
		write_value(writer, events[i].name,
			    row_lacks_count(profile, row, i)
				    ? NULL_VALUE
				    : count_value(&events[i], row->amounts[i].count));
	close_group(writer);
	open_group(writer, keys->estimates, GROUP_OPTIONAL);
	for (size_t i = 0; i < profile->events.count; i++)
		if (events[i].estimated)
			write_value(writer, events[i].name,
				    ROUNDED_VALUE(amount_estimate(&row->amounts[i])));
	close_group(writer);
	open_group(writer, keys->margins, GROUP_OPTIONAL);
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (events[i].is_weighed && !events[i].unavailable)
			write_value(writer, events[i].name,
				    ROUNDED_VALUE(row_error(profile, row, i)));
	close_group(writer);
	write_metrics(writer, profile, row, keys);
	open_group(writer, keys->samples, 0);
	for (size_t i = 0; i < profile->events.count; i++)
		write_value(writer, events[i].name,
			    count_value(&events[i], row->amounts[i].samples));
	close_group(writer);
}

void write_own_amounts(struct data_writer *writer, const struct profile *profile,
		       const struct profile_row *row)
{
	write_amounts(writer, profile, row, &own_keys);
}

void write_row_key(struct data_writer *writer, const struct sort *sort, const struct row_key *key)
{
	for (size_t i = 0; i < sort->count; i++)
		write_value(writer, sort_field_name(sort, sort->fields[i]),
			    row_key_value(key, sort->fields[i]));
}

static void write_row(struct data_writer *writer, const struct profile *profile,
		      const struct profile_row *row)
{
	open_object(writer, NULL);
	if (profile->view.tree)
		write_number(writer, "depth", row->depth);
	write_row_key(writer, &profile->sort, row->key);
	write_amounts(writer, profile, row, &own_keys);
	struct profile_row whole = row_with_callees(row);
	if (row->inclusive)
		write_amounts(writer, profile, &whole, &inclusive_keys);
	write_flag(writer, "blended", row->blended);
	/* Where no field is text, nothing else tells [other] from the row of unknown values. */
	if (profile->view.limit)
		write_flag(writer, "other", row->key->is_other);
	uint64_t start = row_twin_start(profile, row->key);
	if (profile->has_twins)
		write_value(writer, "start", start ? ADDRESS_VALUE(start) : ABSENT_VALUE);
	close_object(writer);
}

static void write_rows(struct data_writer *writer, const struct profile *profile)
{
	profile_for_each_row(row, profile)
	{
		if (writer->output->os_error)
			break;
		write_row(writer, profile, row);
	}
}

static void write_event(struct data_writer *writer, const struct profile *profile, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	const struct amount *total = &profile->total.amounts[index];
	open_object(writer, NULL);
	write_text(writer, "name", event->name);
	write_text(writer, "unit", event->unit);
	if (event->scale != 1 || (*event->unit && strcmp(event->unit, "ns") != 0))
		write_value(writer, "scale", EXACT_VALUE(event->scale));
	write_value(writer, "samples", count_value(event, total->samples));
	write_value(writer, "total",
		    row_lacks_count(profile, &profile->total, index)
			    ? NULL_VALUE
			    : count_value(event, total->count));
	write_text(writer, "total_source", event->total_from_kernel ? "kernel" : "readouts");
	write_value(writer, "sampled", count_value(event, event->sampled));
	write_value(writer, "gap", count_value(event, event->gap));
	write_value(writer, "tail", count_value(event, event->tail));
	/* Typed readers expect a fraction here. */
	if (event->coverage == 1)
		output_string(write_key(writer, "coverage"), "1.0");
	else
		write_real(writer, "coverage", event->coverage);
	if (event->estimated)
		write_value(writer, "estimate", ROUNDED_VALUE(amount_estimate(total)));
	if (event->is_weighed && !event->unavailable)
		write_value(writer, "margin",
			    ROUNDED_VALUE(row_error(profile, &profile->total, index)));
	close_object(writer);
}

void write_profile(struct data_writer *writer, const struct profile *profile, bool with_rows)
{
	write_flag(writer, "complete", profile->complete);
	open_list(writer, "events");
	for (uint32_t i = 0; i < profile->events.count; i++)
		write_event(writer, profile, i);
	close_list(writer);
	write_metrics(writer, profile, &profile->total, &own_keys);
	if (with_rows) {
		open_list(writer, "rows");
		write_rows(writer, profile);
		close_list(writer);
	}
	write_longest_waits(writer, profile);
	write_findings(writer, &profile->findings);
}

void print_profile_csv(const struct profile *profile, struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, DATA_CSV);
	struct row_key no_key = row_key_unknown();
	struct profile_row any = profile->total;
	any.key = &no_key;
	if (wants_header(&writer))
		write_row(&writer, profile, &any);
	write_rows(&writer, profile);
}

void print_profile_json(const struct profile *profile, struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, DATA_JSON);
	open_object(&writer, NULL);
	write_profile(&writer, profile, true);
	close_object(&writer);
}
