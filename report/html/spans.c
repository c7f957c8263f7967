/* Each series is read twice: first for its lengths, which decide what there is room for. */
#include "report/html/spans.h"

#include "format/schema.h"
#include "query/longest_waits.h"
#include "query/path_legs.h"

/* Which spans of one series are kept. */
struct sieve {
	u64_vector lengths;
	uint64_t least_ns; /* all that are longer */
	uint64_t ties; /* and so many of that length */
	uint64_t typical; /* and about so many, whatever their length */
};

struct sifter {
	struct spans *spans;
	struct span_source *from;
	span_vector *kept;
	const char *kind; /* of the calls at hand */
	bool is_keeping; /* this is the second reading */
	VECTOR(struct sieve) sieves; /* by series */
	struct map cut_waits; /* by thread, series and start: a place in `lengths` or `kept` */
};

void spans_deinit(struct spans *spans)
{
	vector_deinit(&spans->waits);
	vector_deinit(&spans->calls);
	vector_deinit(&spans->legs);
	vector_deinit(&spans->series);
	map_deinit(&spans->series_by_name);
	vector_deinit(&spans->pieces);
	frame_tree_deinit(&spans->stacks);
	string_table_deinit(&spans->texts);
}

static void sifter_deinit(struct sifter *sifter)
{
	vector_for_each(sieve, &sifter->sieves)
		vector_deinit(&sieve->lengths);
	vector_deinit(&sifter->sieves);
	map_deinit(&sifter->cut_waits);
}

static uint32_t number_series(struct sifter *sifter, const char *name)
{
	struct spans *spans = sifter->spans;
	name = profile_keep(sifter->from->profile, name);
	uint32_t series = *map_insert(&spans->series_by_name, (uintptr_t)sifter->kind,
				      (uintptr_t)name, (uint32_t)spans->series.count);
	if (series == spans->series.count)
		vector_push(&spans->series, (struct span_series){ sifter->kind, name });
	vector_resize(&sifter->sieves, spans->series.count);
	return series;
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* The most that any series may keep. What the short ones leave goes to the others. */
static size_t find_quota(const struct sifter *sifter, size_t room)
{
	size_t fits = 1;
	for (size_t most = room; fits < most;) {
		size_t tried = (fits + most + 1) / 2, needed = 0;
		vector_for_each(sieve, &sifter->sieves)
			needed += MIN(sieve->lengths.count, tried);
		if (needed <= room)
			fits = tried;
		else
			most = tried - 1;
	}
	return fits;
}

/* With `has_typical`, half the room is for an even sample, so that a plot shows what is usual. */
static void set_sieves(struct sifter *sifter, size_t room, bool has_typical)
{
	size_t quota = find_quota(sifter, room / sifter->from->recordings);
	for (size_t series = 0; series < sifter->sieves.count; series++) {
		struct sieve *sieve = &sifter->sieves.items[series];
		const uint64_t *lengths = sieve->lengths.items;
		sifter->spans->series.items[series].count += sieve->typical = sieve->lengths.count;
		if (sieve->lengths.count <= quota)
			continue;
		sieve->typical = has_typical ? quota / 2 : 0;
		size_t last = quota - sieve->typical - 1;
		vector_sort(&sieve->lengths, longest_first);
		sieve->least_ns = lengths[last];
		while (sieve->ties <= last && lengths[last - sieve->ties] == sieve->least_ns)
			sieve->ties++;
	}
	map_clear(&sifter->cut_waits);
	sifter->is_keeping = true;
}

static bool passes_sieve(struct sieve *sieve, struct span *span)
{
	if (hash_pair(span->from_ns, (uint32_t)span->tid) % sieve->lengths.count < sieve->typical)
		span->marks |= SPAN_IS_TYPICAL;
	bool is_tie = span->length_ns == sieve->least_ns && sieve->ties;
	sieve->ties -= is_tie;
	return is_tie || span->length_ns > sieve->least_ns || span->marks & SPAN_IS_TYPICAL;
}

static uint32_t keep_details(const struct sifter *sifter, const struct subject *row,
			     struct field_list fields)
{
	const struct description *description = replay_description(row->replay);
	struct profile *profile = sifter->from->profile;
	AUTO_VECTOR VECTOR(struct span_detail) details = { 0 };
	vector_reserve(&details, 1);
	for (size_t i = 0; i < fields.count; i++) {
		const char *name = description->fields.items[fields.items[i]].name;
		struct value value = field_value(row, FIELDS_BUILT_IN + fields.items[i]);
		if (!value_is_known(value) || !strcmp(name, sifter->kind ?: ""))
			continue;
		struct short_text number = { "" };
		if (value.type != VALUE_TEXT)
			number = value.type == VALUE_DURATION ? format_duration(value.number)
							      : format_number_value(value);
		vector_push(&details,
			    (struct span_detail){ profile_keep(profile, name),
						  profile_keep(profile, value.type == VALUE_TEXT
										? value.text
										: number.text) });
	}
	return string_table_add_bytes(&sifter->spans->texts, details.items,
				      details.count * sizeof(*details.items));
}

static void keep(struct sifter *sifter, const struct row_ref *ref, struct span span,
		 struct field_list fields)
{
	struct span_source *from = sifter->from;
	struct subject row =
		subject_of_row(from->source->replay, ref->block, ref->row, ref->counts);
	uint64_t counts[2 * GROUP_EVENTS_MAX];
	size_t used = 0;
	/* The last count is the length. */
	for (uint32_t i = 0; i + 1 < ref->width; i++) {
		counts[used++] = from->source->places[ref->first_event + i];
		counts[used++] = ref->counts[i];
	}
	span.counts = string_table_add_bytes(&sifter->spans->texts, counts, used * sizeof(*counts));
	span.recording = from->recording;
	span.facet = facet_of_row(from->facets, &row);
	span.stack =
		ref->row->location || !sifter->kind ? stack_of_row(sifter->spans, from, ref) : 0;
	span.details = keep_details(sifter, &row, fields);
	vector_push(sifter->kept, span);
}

static void take_wait(void *context, const struct row_ref *ref, struct long_wait wait)
{
	struct sifter *sifter = context;
	const struct event *event =
		&replay_description(sifter->from->source->replay)->events.items[ref->block->event];
	struct span span = { wait.from_ns, wait.length_ns, .tid = ref->origin->tid,
			     number_series(sifter, event->name),
			     .marks = (wait.clipped & (WAIT_BEGAN_EARLIER | WAIT_GOES_ON)) |
				      (wait.rank == WAIT_ON_PATH ? SPAN_IS_ON_PATH : 0) };
	struct sieve *sieve = &sifter->sieves.items[span.series];
	if (sifter->is_keeping && !passes_sieve(sieve, &span))
		return;
	size_t next = sifter->is_keeping ? sifter->kept->count : sieve->lengths.count;
	size_t place = !ref->row->clipped
			       ? next
			       : *map_insert(&sifter->cut_waits,
					     (uint64_t)span.series << 32 | (uint32_t)span.tid,
					     span.from_ns, (uint32_t)next);
	if (!sifter->is_keeping) {
		vector_resize(&sieve->lengths, next + (place == next));
		sieve->lengths.items[place] = span.length_ns;
		return;
	}
	keep(sifter, ref, span, event->fields);
	if (place < next)
		sifter->kept->items[place] = sifter->kept->items[--sifter->kept->count];
}

static struct error *add_waits(struct spans *spans, struct span_source *from)
{
	CLEANUP(sifter_deinit) struct sifter sifter = { spans, from, &spans->waits };
	TRY(visit_waits(from->source, take_wait, &sifter));
	set_sieves(&sifter, WAITS_MAX, false);
	return visit_waits(from->source, take_wait, &sifter);
}

static struct error *read_calls(struct sifter *sifter, const struct call_kind *kind)
{
	struct replay *replay = sifter->from->source->replay;
	struct filter filter = *sifter->from->source->filter;
	filter.calls = kind->name;
	filter.replay = NULL;
	filter.selection = NULL;
	AUTO_DESTROY(error) *refusal = replay_check_filter(replay, &filter);
	sifter->spans->lacks_calls |= refusal != NULL;
	if (refusal)
		return NULL;
	sifter->kind = profile_keep(sifter->from->profile, kind->name);
	sifter->from->node_by_frame.count = 0;
	/* The field that names a call is called as its kind is. */
	enum field naming = field_named(replay_description(replay), kind->name);
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		replay, &(struct cursor_request){ &filter, ROW_OF_CALL, .unordered = true });
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		struct subject call = subject_of_row(replay, ref.block, ref.row, ref.counts);
		struct value name = naming == NO_FIELD ? NULL_VALUE : field_value(&call, naming);
		uint64_t length_ns = ref.counts[ref.width - 1];
		struct span span = { subtract_or_zero(call.elapsed_ns, length_ns), length_ns,
				     .tid = ref.origin->tid,
				     number_series(sifter, name.type == VALUE_TEXT ? name.text
										   : "[unknown]") };
		struct sieve *sieve = &sifter->sieves.items[span.series];
		if (ref.row->kind == READOUT_GAP || span.tid == UNKNOWN_ID)
			sifter->spans->series.items[span.series].inexact += sifter->is_keeping;
		else if (!sifter->is_keeping)
			vector_push(&sieve->lengths, length_ns);
		else if (sifter->kept->count < 2 * (size_t)CALLS_MAX && passes_sieve(sieve, &span))
			keep(sifter, &ref, span, kind->fields);
	}
}

static struct error *add_calls(struct spans *spans, struct span_source *from)
{
	const struct description *description = replay_description(from->source->replay);
	CLEANUP(sifter_deinit) struct sifter sifter = { spans, from, &spans->calls };
	size_t first = spans->calls.count;
	vector_for_each(kind, &description->call_kinds)
		TRY(read_calls(&sifter, kind));
	set_sieves(&sifter, CALLS_MAX, true);
	vector_for_each(kind, &description->call_kinds)
		TRY(read_calls(&sifter, kind));
	return first < spans->calls.count ? explain_calls(spans, from, first) : NULL;
}

static int longest_legs_first(const void *left, const void *right)
{
	const struct path_leg *a = left, *b = right;
	return COMPARE(b->to_ns - b->from_ns, a->to_ns - a->from_ns)
		       ?: COMPARE(a->from_ns, b->from_ns);
}

static struct error *add_legs(struct spans *spans, const struct span_source *from)
{
	AUTO_VECTOR path_legs legs = { 0 };
	TRY(list_path_legs(from->source->replay, &legs));
	size_t room = LEGS_MAX / from->recordings;
	if (legs.count > room) {
		vector_sort(&legs, longest_legs_first);
		spans->short_legs += legs.count - room;
		legs.count = room;
	}
	vector_for_each(leg, &legs)
		vector_push(&spans->legs, (struct span){ leg->from_ns, leg->to_ns - leg->from_ns,
							 from->recording, leg->tid });
	return NULL;
}

struct error *spans_gather(struct spans *spans, struct span_source *from)
{
	if (!spans->stacks.nodes.count) {
		frame_tree_init(&spans->stacks);
		string_table_add(&spans->texts, "");
	}
	struct error *error = NULL;
	if (description_has_waits(replay_description(from->source->replay)))
		error = add_waits(spans, from) ?: add_legs(spans, from);
	error = error ?: add_calls(spans, from);
	vector_deinit(&from->node_by_frame);
	return error;
}
