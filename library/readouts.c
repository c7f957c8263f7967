/* leadsamp_readouts(): the rows of `script`, as columns. */
#include "library/stream.h"
#include "query/cursor.h"

struct field_column {
	enum field field;
	struct column *column;
};

struct readouts {
	struct readout_cursor *cursor;
	/* Every row has these, so for speed they are filled without asking the table of fields. */
	struct column *kind, *cause, *time, *wall_time, *cpu, *pid, *tid;
	struct column *event, *ip, *symbol, *object, *weight, *blended, *stack, *truncated;
	VECTOR(struct field_column) others;
	struct column *counts[EVENTS_MAX];
	bool unavailable[EVENTS_MAX];
	/* By leader: whether a member is placed by its own samples, or by the leader's. */
	bool has_sampler[EVENTS_MAX], has_borrower[EVENTS_MAX];
	bool members_apart;
	bool *blended_by_function; /* for borrowers */
};

/* Each means the same in every file, whichever of them it has. Spark adds the last three. */
static const char *const reserved_names[] = {
	"kind",	 "cause",     "time_ns", "wall_time", "cpu",	  "pid",    "tid",    "comm",
	"waker", "region",    "event",	 "ip",	      "symbol",	  "object", "weight", "blended",
	"stack", "truncated", "file",	 "complete",  "findings", NULL
};

static void readouts_deinit(void *own)
{
	readout_cursor_destroy(((struct readouts *)own)->cursor);
	vector_deinit(&((struct readouts *)own)->others);
}

/* What the report with the same filters says of each function. */
static void find_blends(struct batch_stream *stream, bool *by_function)
{
	struct profile *profile = &stream->profile;
	CLEANUP(map_deinit) struct map blended = { 0 };
	vector_for_each(row, &profile->rows)
		if (row->blended)
			map_set(&blended, (uintptr_t)row->key->symbol, 0, 0);
	for (uint32_t i = 1; blended.count && i < replay_function_count(stream->replay); i++)
		by_function[i] = map_find(
			&blended,
			(uintptr_t)profile_keep(profile, replay_symbol(stream->replay, i)), 0);
}

/* A report places these by their own samples, and so has nothing to say of their columns here. */
static void warn_of_samplers(struct batch_stream *stream)
{
	const struct readouts *own = stream->own;
	const struct description *description = replay_description(stream->replay);
	if ((!own->ip && !own->symbol && !own->object && !own->stack) || own->members_apart)
		return;
	for (uint32_t i = 0; i < description->events.count; i++)
		if (own->counts[i] && !own->unavailable[i] && !event_leads(description, i) &&
		    event_placed_by(description, i) == i)
			findings_add(&stream->profile.findings, FINDING_BLENDED,
				     "a row's %s built up over its leader's whole period, so sums "
				     "of that column by function can be far off; set the option "
				     "members, and sum weight by event",
				     description->events.items[i].name);
}

/* NULL unless the rows have it. */
static struct column *add_field(struct batch_stream *stream, enum field field)
{
	const struct description *description = replay_description(stream->replay);
	const struct field_spec *spec = field_spec(description, field);
	if (field_obstacle(description, field, NULL) ||
	    (field_is_on_request(description, field) &&
	     !batch_names_column(&stream->batch, spec->name)))
		return NULL;
	return batch_add_column(&stream->batch,
				field == FIELD_STACK ? TYPE_NAMES : column_type_of(spec->type),
				spec->name);
}

static void add_other_field(struct batch_stream *stream, enum field field)
{
	struct field_column other = { field, add_field(stream, field) };
	if (other.column)
		vector_push(&((struct readouts *)stream->own)->others, other);
}

static void add_columns(struct batch_stream *stream)
{
	struct readouts *own = stream->own;
	struct record_batch *batch = &stream->batch;
	const struct description *description = replay_description(stream->replay);
	batch->reserved = reserved_names;
	own->kind = add_field(stream, FIELD_KIND);
	own->cause = add_field(stream, FIELD_CAUSE);
	own->time = add_field(stream, FIELD_TIME);
	own->wall_time = batch_add_column(batch, TYPE_WALL_TIME, "wall_time");
	own->cpu = add_field(stream, FIELD_CPU);
	own->pid = add_field(stream, FIELD_PID);
	own->tid = add_field(stream, FIELD_TID);
	add_other_field(stream, FIELD_COMM);
	add_other_field(stream, FIELD_PROCESS);
	for (enum field field = FIELDS_BUILT_IN; field < field_count(description); field++)
		add_other_field(stream, field);
	add_other_field(stream, FIELD_REGION);
	add_other_field(stream, FIELD_STREAM);
	add_other_field(stream, FIELD_DURATION);
	own->event = add_field(stream, FIELD_EVENT);
	own->ip = add_field(stream, FIELD_IP);
	own->symbol = add_field(stream, FIELD_SYMBOL);
	own->object = add_field(stream, FIELD_OBJECT);
	for (uint32_t i = 0; i < description->events.count; i++) {
		own->counts[i] =
			batch_add_measure(batch, TYPE_INT64, "", description->events.items[i].name);
		own->unavailable[i] =
			event_unavailable(description, replay_status(stream->replay), i);
		bool samples = event_placed_by(description, i) == i;
		bool *has = samples ? own->has_sampler : own->has_borrower;
		has[description->events.items[i].leader] |= !event_leads(description, i) &&
							    !own->unavailable[i] &&
							    !(samples && own->members_apart);
	}
	if (stream->options.members)
		own->weight = batch_add_column(batch, TYPE_INT64, "weight");
	own->blended = batch_add_column(batch, TYPE_FLAG, "blended");
	own->stack = add_field(stream, FIELD_STACK);
	own->truncated = add_field(stream, FIELD_TRUNCATED);
}

static struct error *open_readouts(struct batch_stream *stream)
{
	struct readouts *own = stream->own;
	const struct leadsamp_options *options = &stream->options;
	if (options->sort || options->metrics || options->event || options->time_quantum_ns ||
	    options->children || options->tree || options->inlined || options->limit)
		return error_usage(
			"sort, metrics, event, time_quantum_ns, children, tree, limit and "
			"inlined are for leadsamp_report() alone");
	own->members_apart = filter_sets_members_apart(stream->replay, &stream->filter);
	add_columns(stream);
	if (options->schema_only) {
		recording_status_diagnose(replay_description(stream->replay),
					  replay_status(stream->replay), &stream->profile.findings);
	} else {
		/* A reading of its own, since the findings go before the rows. */
		TRY(stream_ask(stream,
			       &(struct query){ &stream->filter, { { FIELD_SYMBOL }, 1 } }));
		own->blended_by_function =
			arena_alloc(&stream->batch.arena, replay_function_count(stream->replay));
		find_blends(stream, own->blended_by_function);
		unsigned roles = ROWS_WITH_COUNTS | (options->members ? ROW_OF_WEIGHT : 0);
		own->cursor = readout_cursor_create(
			stream->replay, &(struct cursor_request){ &stream->filter, roles });
	}
	warn_of_samplers(stream);
	return NULL;
}

static void add_origin(const struct batch_stream *stream, struct readouts *own,
		       const struct row_ref *ref)
{
	const struct origin *origin = ref->origin;
	COLUMN_ADD(own->cpu, int32_t, origin->cpu, origin->cpu == UNKNOWN_ID);
	COLUMN_ADD(own->pid, int32_t, origin->pid, origin->pid == UNKNOWN_ID);
	COLUMN_ADD(own->tid, int32_t, origin->tid, origin->tid == UNKNOWN_ID);
	struct subject subject = subject_of_row(stream->replay, ref->block, ref->row, ref->counts);
	vector_for_each(other, &own->others)
		column_add_value(other->column, field_value(&subject, other->field));
}

static void add_code(struct replay *replay, struct readouts *own, const struct row_ref *ref)
{
	const struct block *block = ref->block;
	uint32_t function = ref->location->function;
	const char *symbol = replay_symbol(replay, function);
	COLUMN_ADD(own->ip, uint64_t, ref->location->ip, !symbol);
	column_add_lasting(own->symbol, symbol);
	column_add_lasting(
		own->object,
		symbol ? replay_object(replay, replay_function(replay, function)->object)->path
		       : NULL);
	COLUMN_ADD(
		own->blended, bool,
		symbol && (own->has_sampler[block->event] ||
			   (own->has_borrower[block->event] && own->blended_by_function[function])),
		false);
	COLUMN_ADD(own->truncated, bool, ref->row->truncated, false);
	if (!own->stack)
		return;
	if (symbol)
		column_add_lasting(own->stack->items, symbol);
	for (uint32_t at = ref->row->caller; at; at = block->frames.items[at].caller) {
		function = block->locations.items[block->frames.items[at].location].function;
		column_add_lasting(own->stack->items, replay_symbol(replay, function));
	}
	COLUMN_ADD(own->stack, int32_t, own->stack->items->length, false);
}

static struct error *fill_readouts(struct batch_stream *stream)
{
	struct readouts *own = stream->own;
	const struct description *description = replay_description(stream->replay);
	const struct event *events = description->events.items;
	uint64_t all_bits = 0;
	for (struct row_ref ref; stream->batch.rows < BATCH_ROWS;) {
		TRY(readout_cursor_next(own->cursor, &ref));
		if (!ref.row)
			break;
		const struct row *row = ref.row;
		bool member = ref.role == ROW_OF_WEIGHT;
		column_add_lasting(own->kind, member ? "member" : readout_kind_name(row->kind));
		column_add_lasting(own->cause, row->cause ? gap_cause_name(row->cause) : NULL);
		COLUMN_ADD(own->time, int64_t, row->time_ns, false);
		COLUMN_ADD(own->wall_time, int64_t,
			   description->start_unix_ns + row->time_ns - description->start_ns,
			   !description->start_unix_ns);
		column_add_lasting(own->event, events[ref.block->event].name);
		add_origin(stream, own, &ref);
		add_code(stream->replay, own, &ref);
		for (uint32_t i = 0; i < description->events.count; i++) {
			uint32_t place = i - ref.first_event;
			bool is_held = !member && place < ref.width && !own->unavailable[i] &&
				       !row_ref_is_unseen(description, &ref);
			uint64_t count = is_held ? ref.counts[place] : 0;
			COLUMN_ADD(own->counts[i], int64_t, count, !is_held);
			all_bits |= event_kind(&events[i]) == EVENT_KIND_SIGNED ? 0 : count;
		}
		bool weighs = row->kind == READOUT_SAMPLE && ref.role != ROW_OF_MEMBER &&
			      !own->unavailable[ref.block->event];
		uint64_t weight = weighs ? *ref.counts : 0;
		COLUMN_ADD(own->weight, int64_t, weight, !weighs);
		all_bits |= weight;
		stream->batch.rows++;
	}
	return check_count(all_bits);
}

int leadsamp_readouts(const char *path, const struct leadsamp_options *options,
		      struct ArrowArrayStream *stream, char **error)
{
	static const struct stream_kind kind = { sizeof(struct readouts), open_readouts,
						 fill_readouts, readouts_deinit };
	return open_stream(&kind, path, options, stream, error);
}
