/* A comparison as CSV and as JSON. */
#include "report/compare/print.h"
#include "report/tables/print.h"

#include <math.h>

static void write_contrast(struct data_writer *writer, const struct compared_event *event,
			   const struct contrast *contrast)
{
	write_text(writer, "event", event->name);
	write_real(writer, "base", contrast->base);
	write_real(writer, "new", contrast->new);
	write_real(writer, "change", contrast->change);
	write_real(writer, "low", contrast->low);
	write_real(writer, "high", contrast->high);
	write_real(writer, "p", contrast->p);
	write_text(writer, "verdict", verdict_name(contrast->verdict));
	if (event->estimated || writer->format == DATA_CSV)
		write_flag(writer, "estimated", event->estimated);
	if (event->scale != 1 && writer->format != DATA_CSV)
		write_real(writer, "scale", event->scale);
}

/* The fields that --sort and the trees add. They come last, so no other column of CSV moves. */
static void write_other_fields(struct data_writer *writer, const struct comparison *comparison,
			       const struct compared_row *row)
{
	struct sort others = comparison->sort;
	others.count = 0;
	for (size_t i = 0; i < comparison->sort.count; i++)
		if (comparison->sort.fields[i] > FIELD_OBJECT)
			others.fields[others.count++] = comparison->sort.fields[i];
	struct row_key none = row_key_unknown();
	write_row_key(writer, &others, row->key ?: &none);
	if (comparison->view.tree)
		write_value(writer, "depth", row->key ? NUMBER_VALUE(row->depth) : NULL_VALUE);
}

static void write_row(struct data_writer *writer, const struct compared_row *row)
{
	write_text(writer, "symbol", row->symbol);
	write_text(writer, "object", row->object);
	write_contrast(writer, row->event, &row->contrast);
	write_value(writer, "blended",
		    compared_row_may_be_blended(row) ? NULL_VALUE : FLAG_VALUE(false));
}

/* Rows and intervals are one table. `interval` is NULL for a row. */
static void write_csv_line(struct data_writer *csv, const struct comparison *comparison,
			   const char *variant, const struct compared_row *row,
			   const struct compared_interval *interval)
{
	open_object(csv, NULL);
	write_text(csv, "variant", variant);
	write_row(csv, row);
	write_value(csv, "from", interval ? NUMBER_VALUE(interval->from) : NULL_VALUE);
	write_value(csv, "to", interval ? NUMBER_VALUE(interval->to) : NULL_VALUE);
	write_other_fields(csv, comparison, row);
	close_object(csv);
}

void print_comparison_csv(const struct comparison *comparison, struct destination *destination)
{
	struct data_writer csv = data_writer_to(&destination->output, DATA_CSV);
	if (wants_header(&csv))
		write_csv_line(&csv, comparison, NULL,
			       &(struct compared_row){ .event = comparison->events.items }, NULL);
	vector_for_each(pairing, &comparison->pairings) {
		vector_for_each(row, &pairing->rows)
			write_csv_line(&csv, comparison, pairing->new->path, row, NULL);
		vector_for_each(interval, &pairing->intervals) {
			struct compared_row row = { interval->symbol, NULL, interval->event,
						    interval->contrast };
			write_csv_line(&csv, comparison, pairing->new->path, &row, interval);
		}
	}
}

static void write_intervals(struct data_writer *json, const struct pairing *pairing)
{
	write_real(json, "boundary_error", pairing->boundary_error);
	open_list(json, "intervals");
	vector_for_each(interval, &pairing->intervals) {
		open_object(json, NULL);
		write_number(json, "from", interval->from);
		write_number(json, "to", interval->to);
		write_contrast(json, interval->event, &interval->contrast);
		write_text(json, "symbol", interval->symbol);
		close_object(json);
	}
	close_list(json);
}

static void write_pairing(struct data_writer *json, const struct comparison *comparison,
			  const struct pairing *pairing)
{
	open_object(json, NULL);
	write_text(json, "base", pairing->base->path);
	write_text(json, "new", pairing->new->path);
	open_list(json, "runs");
	write_number(json, NULL, pairing->runs[0]);
	write_number(json, NULL, pairing->runs[1]);
	close_list(json);
	write_text(json, "test", pairing->paired ? "paired" : "welch");
	write_real(json, "detectable", pairing->detectable);
	write_value(json, "more_runs",
		    pairing->more_runs ? NUMBER_VALUE(pairing->more_runs) : NULL_VALUE);
	if (pairing->judged_count) {
		write_flag(json, "tripped", pairing->tripped);
		open_list(json, "judged");
		for (size_t i = 0; i < pairing->judged_count; i++)
			write_text(json, NULL, pairing->rows.items[i].event->name);
		close_list(json);
		open_list(json, "unjudged_regressions");
		vector_for_each(row, &pairing->unjudged)
			write_text(json, NULL, row->event->name);
		close_list(json);
	}
	open_list(json, "rows");
	vector_for_each(row, &pairing->rows) {
		open_object(json, NULL);
		write_row(json, row);
		write_other_fields(json, comparison, row);
		close_object(json);
	}
	close_list(json);
	if (comparison->work)
		write_intervals(json, pairing);
	close_object(json);
}

void write_comparison(struct data_writer *json, const char *key,
		      const struct comparison *comparison)
{
	open_object(json, key);
	write_flag(json, "complete", comparison->complete);
	open_list(json, "results");
	vector_for_each(pairing, &comparison->pairings)
		write_pairing(json, comparison, pairing);
	close_list(json);
	write_findings(json, &comparison->findings);
	close_object(json);
}

void print_comparison_json(const struct comparison *comparison, struct destination *destination)
{
	struct data_writer json = data_writer_to(&destination->output, DATA_JSON);
	write_comparison(&json, NULL, comparison);
}
