/* include/leadsamp.h, on top of the sums and the cursor. */
#include "library/call.h"
#include "query/cursor.h"
#include "query/dataset.h"

struct public_field {
	struct leadsamp_field about;
	enum field field;
	struct leadsamp_value value;
};

struct leadsamp_recording {
	struct replay *replay;
	struct readout_cursor *cursor;
	struct profile profile;
	VECTOR(struct leadsamp_event) events;
	VECTOR(struct leadsamp_finding) findings;
	struct leadsamp_readout readout;
	VECTOR(struct public_field) fields;
	struct row_ref ref; /* of that readout; it has no row unless there is one */
	u64_vector counts;
	uint32_t filled_from, filled_width; /* the part of `counts` that is not zero */
	VECTOR(struct leadsamp_frame) frames;
	VECTOR(const struct leadsamp_frame *) frame_pointers;
	bool failed;
};

struct open_request {
	struct leadsamp_recording *recording;
	const char *path;
	unsigned flags;
};

static struct leadsamp_event public_event(const struct profile *profile, size_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	return (struct leadsamp_event){
		.name = event->name,
		.unit = event->unit,
		.scale = event->scale,
		.leader = event->leader,
		.unavailable = event->unavailable,
		.samples = profile->total.amounts[index].samples,
		.total = profile->total.amounts[index].count,
		.sampled = event->sampled,
		.gap = event->gap,
		.tail = event->tail,
		.coverage = event->unavailable ? 0 : event->coverage,
		.total_from_kernel = event->total_from_kernel,
	};
}

/* The readout itself has its time and its frames. */
static void list_fields(struct leadsamp_recording *recording)
{
	const struct description *description = replay_description(recording->replay);
	for (enum field field = 0; field < field_count(description); field++) {
		const struct field_spec *spec = field_spec(description, field);
		if (field_has_value(field) && !field_is_code(field) && field != FIELD_TIME &&
		    !field_obstacle(description, field, NULL))
			vector_push(
				&recording->fields,
				(struct public_field){ { spec->name, field_type_name(spec->type),
							 field_scope_name(spec->scope) },
						       field });
	}
}

static struct error *open_recording(void *context)
{
	struct open_request *call = context;
	if (call->flags & ~LEADSAMP_WITH_MEMBERS)
		return error_failure("libleadsamp " LEADSAMP_VERSION " does not know the flags %#x",
				     call->flags & ~LEADSAMP_WITH_MEMBERS);
	struct leadsamp_recording *recording = call->recording = xcalloc(1, sizeof(*recording));
	TRY(replay_open(call->path, &recording->replay));
	list_fields(recording);
	/* A pass of its own, so that totals and findings can be had before the readouts. */
	AUTO_DESTROY(dataset) *dataset = dataset_over(recording->replay);
	TRY(dataset_ask(dataset, &(struct query){ 0 }, &recording->profile));
	size_t events = replay_description(recording->replay)->events.count;
	for (size_t i = 0; i < events; i++)
		vector_push(&recording->events, public_event(&recording->profile, i));
	vector_for_each(finding, &recording->profile.findings.list)
		vector_push(&recording->findings,
			    (struct leadsamp_finding){ finding->code, finding->message });
	vector_resize(&recording->counts, events);
	unsigned weights = call->flags & LEADSAMP_WITH_MEMBERS ? ROW_OF_WEIGHT : 0;
	recording->cursor = readout_cursor_create(
		recording->replay, &(struct cursor_request){ .roles = ROWS_WITH_COUNTS | weights });
	return NULL;
}

struct leadsamp_recording *leadsamp_open(const char *path, unsigned flags, char **error)
{
	struct open_request call = { .path = path, .flags = flags };
	if (perform(open_recording, &call, error))
		return call.recording;
	leadsamp_close(call.recording);
	return NULL;
}

const struct leadsamp_event *leadsamp_get_event(const struct leadsamp_recording *recording,
						size_t index)
{
	return index < recording->events.count ? &recording->events.items[index] : NULL;
}

const struct leadsamp_finding *leadsamp_get_finding(const struct leadsamp_recording *recording,
						    size_t index)
{
	return index < recording->findings.count ? &recording->findings.items[index] : NULL;
}

const struct leadsamp_field *leadsamp_get_field(const struct leadsamp_recording *recording,
						size_t index)
{
	return index < recording->fields.count ? &recording->fields.items[index].about : NULL;
}

const struct leadsamp_value *leadsamp_get_value(struct leadsamp_recording *recording, size_t index)
{
	const struct row_ref *ref = &recording->ref;
	if (index >= recording->fields.count || !ref->row)
		return NULL;
	struct public_field *field = &recording->fields.items[index];
	struct subject subject =
		subject_of_row(recording->replay, ref->block, ref->row, ref->counts);
	struct value value = field_value(&subject, field->field);
	field->value = value.type == VALUE_TEXT ? (struct leadsamp_value){ value.text }
						: (struct leadsamp_value){ NULL, value.integer };
	return value_is_known(value) ? &field->value : NULL;
}

static void add_frame(struct leadsamp_recording *recording, const struct location *location)
{
	struct replay *replay = recording->replay;
	uint32_t object = replay_function(replay, location->function)->object;
	vector_push(&recording->frames,
		    (struct leadsamp_frame){ location->ip,
					     replay_symbol(replay, location->function),
					     replay_object(replay, object)->path });
}

static void fill_frames(struct leadsamp_recording *recording, const struct row_ref *ref)
{
	const struct block *block = ref->block;
	recording->frames.count = recording->frame_pointers.count = 0;
	if (ref->row->location)
		add_frame(recording, ref->location);
	for (uint32_t at = ref->row->caller; at; at = block->frames.items[at].caller)
		add_frame(recording, &block->locations.items[block->frames.items[at].location]);
	vector_for_each(frame, &recording->frames)
		vector_push(&recording->frame_pointers, frame);
}

static void fill_counts(struct leadsamp_recording *recording, const struct row_ref *ref,
			bool member)
{
	uint64_t *counts = recording->counts.items;
	memset(counts + recording->filled_from, 0, recording->filled_width * sizeof(*counts));
	recording->filled_from = ref->first_event;
	recording->filled_width = member ? 0 : ref->width;
	memcpy(counts + recording->filled_from, ref->counts,
	       recording->filled_width * sizeof(*counts));
}

static struct error *read_next(void *context)
{
	static const enum leadsamp_kind kinds[] = {
		[READOUT_SAMPLE] = LEADSAMP_SAMPLE,
		[READOUT_GAP] = LEADSAMP_GAP,
		[READOUT_TAIL] = LEADSAMP_TAIL,
	};
	struct leadsamp_recording *recording = context;
	if (recording->failed)
		return error_failure("an earlier call on this recording failed");
	struct row_ref ref;
	recording->readout.counts = NULL;
	recording->ref.row = NULL;
	TRY(readout_cursor_next(recording->cursor, &ref));
	if (!ref.row)
		return NULL;
	bool member = ref.role == ROW_OF_WEIGHT;
	fill_counts(recording, &ref, member);
	fill_frames(recording, &ref);
	recording->ref = ref;
	recording->readout = (struct leadsamp_readout){
		.kind = member ? LEADSAMP_MEMBER : kinds[ref.row->kind],
		.cause = gap_cause_name(ref.row->cause),
		.time_ns = ref.row->time_ns,
		.cpu = ref.origin->cpu,
		.pid = ref.origin->pid,
		.tid = ref.origin->tid,
		.comm = *ref.origin->comm ? ref.origin->comm : NULL,
		.event = ref.block->event,
		.counts = recording->counts.items,
		.weight = ref.row->kind == READOUT_SAMPLE ? *ref.counts : 0,
		.frames = recording->frame_pointers.items,
		.frame_count = recording->frames.count,
		.truncated = ref.row->truncated,
	};
	return NULL;
}

int leadsamp_next(struct leadsamp_recording *recording, const struct leadsamp_readout **readout,
		  char **error)
{
	*readout = NULL;
	recording->failed = !perform(read_next, recording, error);
	if (recording->failed)
		return -1;
	if (recording->readout.counts)
		*readout = &recording->readout;
	return *readout != NULL;
}

void leadsamp_close(struct leadsamp_recording *recording)
{
	if (!recording)
		return;
	readout_cursor_destroy(recording->cursor);
	profile_deinit(&recording->profile);
	replay_destroy(recording->replay);
	vector_deinit(&recording->events);
	vector_deinit(&recording->fields);
	vector_deinit(&recording->findings);
	vector_deinit(&recording->counts);
	vector_deinit(&recording->frames);
	vector_deinit(&recording->frame_pointers);
	free(recording);
}
