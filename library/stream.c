#include "library/stream.h"

#include "base/data_writer.h"
#include "query/critical_path.h"
#include "query/replay/peak.h"

#include <errno.h>

void stream_keep_list(struct batch_stream *stream, const char *const *list, string_vector *kept)
{
	for (; list && *list; list++)
		vector_push(kept, arena_strdup(&stream->batch.arena, *list));
}

struct error *stream_ask(struct batch_stream *stream, const struct query *query)
{
	AUTO_DESTROY(dataset) *dataset = dataset_over(stream->replay);
	return dataset_ask(dataset, query, &stream->profile);
}

struct error *check_count(uint64_t count)
{
	return count > INT64_MAX ? error_failure("a count is over the limit of 2^63") : NULL;
}

static void batch_stream_destroy(struct batch_stream *stream)
{
	if (!stream)
		return;
	if (stream->own)
		stream->kind->deinit(stream->own);
	batch_deinit(&stream->batch);
	profile_deinit(&stream->profile);
	replay_destroy(stream->replay);
	filter_deinit(&stream->filter);
	filter_texts_deinit(&stream->texts);
	free(stream->failure);
	free(stream);
}
DEFINE_AUTO_DESTROY(batch_stream)

struct request {
	struct batch_stream *stream;
	void *result;
};

static void write_metadata(const struct profile *profile, struct output *output)
{
	struct data_writer writer = data_writer_to(output, DATA_JSONL);
	open_object(&writer, NULL);
	open_list(&writer, "events");
	vector_for_each(event, &profile->events) {
		open_object(&writer, NULL);
		write_text(&writer, "name", event->name);
		write_text(&writer, "unit", event->unit);
		write_real(&writer, "scale", event->scale);
		write_real(&writer, "coverage", event->coverage);
		write_text(&writer, "unavailable", event->unavailable);
		close_object(&writer);
	}
	close_list(&writer);
	write_findings(&writer, &profile->findings);
	close_object(&writer);
}

static struct error *give_schema(void *context)
{
	const struct request *request = context;
	CLEANUP(output_deinit) struct output metadata;
	output_init(&metadata, OUTPUT_TO_MEMORY, NULL);
	write_metadata(&request->stream->profile, &metadata);
	batch_export_schema(&request->stream->batch, "leadsamp", output_text(&metadata),
			    request->result);
	return NULL;
}

static struct error *give_batch(void *context)
{
	const struct request *request = context;
	struct batch_stream *stream = request->stream;
	*(struct ArrowArray *)request->result = (struct ArrowArray){ 0 };
	if (!stream->options.schema_only)
		TRY(stream->kind->fill(stream));
	if (stream->batch.rows)
		batch_export(&stream->batch, request->result);
	return NULL;
}

static int give(struct error *(*work)(void *context), struct batch_stream *stream, void *result)
{
	return !stream->failure &&
			       perform(work, &(struct request){ stream, result }, &stream->failure)
		       ? 0
		       : EIO;
}

static int get_schema(struct ArrowArrayStream *arrow, struct ArrowSchema *schema)
{
	return give(give_schema, arrow->private_data, schema);
}

static int get_next(struct ArrowArrayStream *arrow, struct ArrowArray *array)
{
	return give(give_batch, arrow->private_data, array);
}

static const char *get_last_error(struct ArrowArrayStream *arrow)
{
	return ((struct batch_stream *)arrow->private_data)->failure;
}

static void release(struct ArrowArrayStream *arrow)
{
	batch_stream_destroy(arrow->private_data);
	arrow->release = NULL;
}

/* A later header's are longer, and will do unless they use what they add. */
static struct error *take_options(struct batch_stream *stream, const struct leadsamp_options *given)
{
	struct leadsamp_options *options = &stream->options;
	if (given && given->size < sizeof(given->size))
		return error_usage("set the size of struct leadsamp_options");
	if (given)
		memcpy(options, given, MIN(given->size, sizeof(*options)));
	for (size_t at = offsetof(struct leadsamp_options, reserved); given && at < given->size;
	     at++)
		if (((const char *)given)[at])
			return error_usage("libleadsamp " LEADSAMP_VERSION
					   " does not know an option");
	struct filter_texts *texts = &stream->texts;
	texts->time = options->time;
	texts->slower_than = options->slower_than;
	stream_keep_list(stream, options->during, &texts->during);
	texts->own_code = options->own_code;
	texts->critical_path = options->critical_path;
	stream_keep_list(stream, options->pid, &texts->pids);
	stream_keep_list(stream, options->tid, &texts->tids);
	stream_keep_list(stream, options->cpu, &texts->cpus);
	stream_keep_list(stream, options->comm, &texts->comms);
	stream_keep_list(stream, options->region, &texts->regions);
	stream_keep_list(stream, options->where, &texts->conditions);
	stream_keep_list(stream, options->symbols, &texts->symbols);
	stream_keep_list(stream, options->dsos, &texts->objects);
	stream_keep_list(stream, options->focus, &texts->focus);
	stream_keep_list(stream, options->ignore, &texts->ignore);
	stream_keep_list(stream, options->hide, &texts->hide);
	stream_keep_list(stream, options->columns, &stream->batch.wanted);
	return filter_parse(texts, &stream->batch.arena, &stream->filter);
}

struct opening {
	const struct stream_kind *kind;
	const char *path;
	const struct leadsamp_options *options;
	struct ArrowArrayStream *result;
};

static struct error *open_requested(void *context)
{
	const struct opening *opening = context;
	AUTO_DESTROY(batch_stream) *stream = xcalloc(1, sizeof(*stream));
	stream->kind = opening->kind;
	stream->own = arena_alloc(&stream->batch.arena, stream->kind->size);
	TRY(take_options(stream, opening->options));
	TRY(replay_open(opening->path, &stream->replay));
	if (!stream->options.schema_only)
		TRY(replay_find_peak(stream->replay, &stream->filter));
	TRY(critical_path_prepare(stream->replay, &stream->filter, PATH_UNUSED));
	if (!stream->options.schema_only)
		TRY(replay_check_filter(stream->replay, &stream->filter));
	TRY(stream->kind->open(stream));
	if (!stream->options.schema_only)
		TRY(batch_check_columns(&stream->batch));
	*opening->result = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release,
						      TAKE(stream) };
	return NULL;
}

int open_stream(const struct stream_kind *kind, const char *path,
		const struct leadsamp_options *options, struct ArrowArrayStream *result,
		char **error)
{
	result->release = NULL;
	return perform(open_requested, &(struct opening){ kind, path, options, result }, error)
		       ? 0
		       : -1;
}
