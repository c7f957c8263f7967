/* leadsamp_report(): the rows of `report`, as columns with the labels of its CSV. */
#include "library/stream.h"
#include "query/ratios.h"
#include "query/sampling_error.h"

#include <math.h>

struct report_stream {
	string_vector sort, metrics;
	VECTOR(struct column *) columns; /* in the order in which visit_row() comes to them */
	size_t next;
	bool has_columns;
	struct row_cursor cursor;
	uint64_t all_bits;
};

static void report_deinit(void *own)
{
	struct report_stream *report = own;
	vector_deinit(&report->sort);
	vector_deinit(&report->metrics);
	vector_deinit(&report->columns);
}

/* The first visit of a row makes the columns, and adds no values. Only measures have a prefix. */
static struct column *next_column(struct batch_stream *stream, enum column_type type,
				  const char *prefix, const char *name)
{
	struct report_stream *own = stream->own;
	if (own->has_columns)
		return own->columns.items[own->next++];
	vector_push(&own->columns, prefix ? batch_add_measure(&stream->batch, type, prefix, name)
					  : batch_add_column(&stream->batch, type, name));
	return NULL;
}

static void visit_amounts(struct batch_stream *stream, const struct profile_row *row,
			  const char *const *prefixes)
{
	const struct profile *profile = &stream->profile;
	const struct profile_event *events = profile->events.items;
	for (size_t i = 0; i < profile->events.count; i++) {
		((struct report_stream *)stream->own)->all_bits |=
			events[i].kind == EVENT_KIND_SIGNED ? 0 : row->amounts[i].count;
		COLUMN_ADD(next_column(stream, TYPE_INT64, prefixes[0], events[i].name), int64_t,
			   row->amounts[i].count, row_lacks_count(profile, row, i));
	}
	for (size_t i = 0; i < profile->events.count; i++)
		if (events[i].estimated)
			COLUMN_ADD(next_column(stream, TYPE_REAL, prefixes[1], events[i].name),
				   double, amount_estimate(&row->amounts[i]), false);
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (events[i].is_weighed && !events[i].unavailable)
			COLUMN_ADD(next_column(stream, TYPE_REAL, prefixes[4], events[i].name),
				   double, row_error(profile, row, i), row->is_unseen);
	vector_for_each(metric, &profile->metrics) {
		double value = row_metric(profile, row, metric);
		COLUMN_ADD(next_column(stream, TYPE_REAL, prefixes[2], metric->name), double, value,
			   isnan(value));
	}
	for (size_t i = 0; i < profile->events.count; i++)
		COLUMN_ADD(next_column(stream, TYPE_INT64, prefixes[3], events[i].name), int64_t,
			   row->amounts[i].samples, events[i].unavailable);
}

static void visit_row(struct batch_stream *stream, const struct profile_row *row)
{
	const struct profile *profile = &stream->profile;
	((struct report_stream *)stream->own)->next = 0;
	if (profile->view.tree)
		COLUMN_ADD(next_column(stream, TYPE_INT32, NULL, "depth"), int32_t, row->depth,
			   false);
	for (size_t i = 0; i < profile->sort.count; i++) {
		enum field field = profile->sort.fields[i];
		enum field_type type = sort_field_type(&profile->sort, field);
		struct column *column = next_column(
			stream, type == FIELD_TYPE_ID ? TYPE_INT64 : column_type_of(type), NULL,
			sort_field_name(&profile->sort, field));
		if (type == FIELD_TYPE_TEXT)
			column_add_lasting(column, row_key_text(row->key, field));
		else
			column_add_value(column, row_key_value(row->key, field));
	}
	visit_amounts(stream, row,
		      (const char *[]){ "", "estimates.", "", "samples.", "margins." });
	struct profile_row whole = row_with_callees(row);
	if (view_has_stacks(&profile->view))
		visit_amounts(stream, &whole,
			      (const char *[]){ "inclusive.", "inclusive_estimates.",
						"inclusive_metrics.", "inclusive_samples.",
						"inclusive_margins." });
	COLUMN_ADD(next_column(stream, TYPE_FLAG, NULL, "blended"), bool, row->blended, false);
	if (profile->view.limit)
		COLUMN_ADD(next_column(stream, TYPE_FLAG, NULL, "other"), bool, row->key->is_other,
			   false);
}

static struct error *open_report(struct batch_stream *stream)
{
	struct report_stream *own = stream->own;
	const struct leadsamp_options *options = &stream->options;
	if (options->members || options->schema_only)
		return error_usage("members and schema_only are for leadsamp_readouts() alone");
	static const char *const reserved[] = { "blended", NULL };
	stream->batch.reserved = reserved;
	stream_keep_list(stream, options->sort, &own->sort);
	stream_keep_list(stream, options->metrics, &own->metrics);
	struct query query = { &stream->filter, .event = options->event, .metrics = &own->metrics,
			       .slice_ns = options->time_quantum_ns };
	TRY(sort_parse(&own->sort, &query.sort));
	query.view.tree = options->tree;
	query.view.children = options->children && !options->tree;
	query.view.inlined = options->inlined;
	query.view.limit = options->limit;
	if (options->limit && options->tree)
		return error_usage("limit is for tables, and not for a tree");
	if ((view_has_stacks(&query.view) || query.view.inlined) && !sort_is_by_code(&query.sort))
		return error_usage(
			"calls need a field to name them; sort by symbol, object or srcline");
	TRY(stream_ask(stream, &query));
	struct row_key no_key = row_key_unknown();
	struct profile_row any = stream->profile.total;
	any.key = &no_key;
	visit_row(stream, &any);
	own->has_columns = true;
	return check_count(own->all_bits);
}

static struct error *fill_report(struct batch_stream *stream)
{
	struct report_stream *own = stream->own;
	for (const struct profile_row *row;
	     stream->batch.rows < BATCH_ROWS &&
	     (row = profile_next_row(&stream->profile, &own->cursor));
	     stream->batch.rows++)
		visit_row(stream, row);
	return NULL;
}

int leadsamp_report(const char *path, const struct leadsamp_options *options,
		    struct ArrowArrayStream *stream, char **error)
{
	static const struct stream_kind kind = { sizeof(struct report_stream), open_report,
						 fill_report, report_deinit };
	return open_stream(&kind, path, options, stream, error);
}
