#include "report/html/facets.h"

#include "base/arithmetic.h"
#include "base/escape.h"
#include "format/schema.h"
#include "query/replay/pattern.h"
#include "query/sums.h"

enum {
	/* So many of a recording's blocks tell whether a field has too many values to sum by. */
	BLOCKS_PROBED = 16,
};

/* It has no padding, and its text is in `texts`. */
struct kept_value {
	uint64_t type, number;
	const char *text;
};

void facets_deinit(struct facets *facets)
{
	vector_for_each(field, &facets->fields)
		string_table_deinit(&field->values);
	vector_deinit(&facets->fields);
	string_table_deinit(&facets->tuples);
	string_table_deinit(&facets->nests);
	string_table_deinit(&facets->texts);
	map_deinit(&facets->by_sum);
}

static const char *keep_text(struct facets *facets, const char *text)
{
	return string_table_get(&facets->texts, string_table_add(&facets->texts, text));
}

static bool holds_field(const struct replay *replay, size_t block, enum field field)
{
	const struct event *events = replay_description(replay)->events.items;
	return field_list_holds(events[replay_block_info(replay, block)->event].fields,
				field - FIELDS_BUILT_IN);
}

static bool has_few_values(const struct replay *replay, enum field field)
{
	AUTO_VECTOR u32_vector blocks = { 0 };
	for (uint32_t i = 0; i < replay_block_count(replay); i++)
		if (holds_field(replay, i, field))
			vector_push(&blocks, i);
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
	CLEANUP(block_deinit) struct block block = { 0 };
	CLEANUP(string_table_deinit) struct string_table seen = { 0 };
	for (size_t i = 0; i < blocks.count && seen.strings.count <= FIELD_VALUES_MAX;
	     i += 1 + blocks.count / BLOCKS_PROBED) {
		/* The reading that follows reports any error. */
		AUTO_DESTROY(error) *error = block_reader_load(reader, blocks.items[i], &block);
		for (size_t row = 0; !error && row < block.rows.count; row++) {
			struct subject subject =
				subject_of_row(replay, &block, &block.rows.items[row], NULL);
			struct value value = field_value(&subject, field);
			if (value.type == VALUE_TEXT)
				string_table_add(&seen, value.text);
			else if (value_is_known(value))
				string_table_add_bytes(&seen, &value.number, sizeof(value.number));
		}
	}
	return seen.strings.count <= FIELD_VALUES_MAX;
}

static bool is_offered(const struct facets *facets, const struct description *description,
		       enum field field)
{
	if (field_obstacle(description, field, NULL))
		return false;
	if (field < FIELDS_BUILT_IN)
		return (field >= FIELD_COMM && field <= FIELD_CPU) || field == FIELD_REGION ||
		       (field == FIELD_FILE && facets->has_files);
	/* A page is for sharing, and arguments may hold secrets. */
	bool is_allowed = strcmp(field_spec(description, field)->name, cmdline_field.name) != 0;
	for (size_t i = 0; i < facets->sort->other_count; i++)
		is_allowed |= field_named(description, facets->sort->others[i].name) == field;
	return is_allowed;
}

bool facets_choose(struct facets *facets, const struct replay *replay, enum field field)
{
	const struct description *description = replay_description(replay);
	const struct field_spec *spec = field_spec(description, field);
	if (!facets->recordings && is_offered(facets, description, field)) {
		struct facet_field added = { keep_text(facets, spec->name), spec->type };
		added.is_left_out =
			facets->fields.count >= FACET_FIELDS_MAX ||
			(field >= FIELDS_BUILT_IN && !field_is_of_origin(description, field) &&
			 !has_few_values(replay, field));
		vector_push(&facets->fields, added);
		string_table_add_bytes(&vector_last(&facets->fields)->values,
				       &(struct kept_value){ 0 }, sizeof(struct kept_value));
	}
	vector_for_each(known, &facets->fields)
		if (!strcmp(known->name, spec->name))
			return !known->is_left_out && field != FIELD_FILE;
	return false;
}

void facets_meet(struct facets *facets, const struct source *source)
{
	const struct description *description = replay_description(source->replay);
	const struct group_by *group_by = &source->sums->group_by;
	facets->source = source;
	facets->recordings++;
	map_clear(&facets->by_sum);
	vector_for_each(known, &facets->fields) {
		enum field field = known->field = field_named(description, known->name);
		known->is_left_out |= field == NO_FIELD ||
				      field_obstacle(description, field, NULL) ||
				      field_spec(description, field)->type != known->type;
		if (known->is_left_out)
			continue;
		known->place = field_is_of_origin(description, field)
				       ? SIZE_MAX
				       : group_by_place(group_by, field);
		known->is_left_out = known->place == group_by->of_rows_count;
	}
}

static uint32_t number_value(struct facets *facets, struct facet_field *field, struct value value)
{
	if (!value_is_known(value))
		return 0;
	struct kept_value kept = { value.type };
	if (value.type == VALUE_TEXT)
		kept.text = keep_text(facets, value.text);
	else
		kept.number = value.number;
	uint32_t number = string_table_add_bytes(&field->values, &kept, sizeof(kept));
	field->is_left_out |= number > FIELD_VALUES_MAX &&
			      (field->place != SIZE_MAX || field->field == FIELD_REGION);
	return number;
}

static uint32_t number_nest(struct facets *facets, struct facet_field *field, uint32_t region)
{
	const struct replay *replay = facets->source->replay;
	AUTO_VECTOR u32_vector names = { 0 };
	vector_reserve(&names, 1);
	for (; region; region = replay_region_parent(replay, region))
		vector_push(&names,
			    number_value(facets, field, TEXT_VALUE(replay_region(replay, region))));
	return string_table_add_bytes(&facets->nests, names.items, names.count * sizeof(uint32_t));
}

/* Any further fields are left out, and are kept only to be named. */
static size_t tuple_fields(const struct facets *facets)
{
	return MIN(facets->fields.count, (size_t)FACET_FIELDS_MAX);
}

/* `of_rows` is NULL if the subject has its row. */
static uint32_t number_facet(struct facets *facets, const struct subject *subject,
			     const struct value *of_rows)
{
	uint32_t tuple[FACET_FIELDS_MAX + 1] = { 0 };
	size_t count = tuple_fields(facets);
	for (size_t i = 0; i < count; i++) {
		struct facet_field *field = &facets->fields.items[i];
		if (field->is_left_out)
			continue;
		tuple[i] = number_value(facets, field,
					of_rows && field->place != SIZE_MAX
						? of_rows[field->place]
						: field_value(subject, field->field));
		if (field->field == FIELD_REGION)
			tuple[count] = number_nest(facets, field, subject->origin->region);
	}
	return string_table_add_bytes(&facets->tuples, tuple, (count + 1) * sizeof(*tuple));
}

uint32_t facet_of_sum(struct facets *facets, const struct placed_sum *sum)
{
	uint32_t *facet = map_insert(&facets->by_sum, (uintptr_t)sum->origin, sum->values, 0);
	if (*facet)
		return *facet - 1;
	struct value values[ARRAY_SIZE(facets->source->sums->group_by.of_rows)] = { 0 };
	if (sum->values)
		tally_values(sum->tally, sum->values, values);
	struct subject subject = { facets->source->replay, .origin = sum->origin };
	*facet = 1 + number_facet(facets, &subject, values);
	return *facet - 1;
}

uint32_t facet_of_row(struct facets *facets, const struct subject *row)
{
	return number_facet(facets, row, NULL);
}

static struct value value_at(const struct facet_field *field, uint32_t number)
{
	const struct kept_value *kept = (const void *)string_table_get(&field->values, number);
	return kept->text ? TEXT_VALUE(kept->text)
			  : (struct value){ (enum value_type)kept->type, .number = kept->number };
}

/* As a word of the shell that follows --where. */
static void write_condition(struct data_writer *facts, const char *name, struct value value)
{
	CLEANUP(output_deinit) struct output condition, word CLEANUP(output_deinit);
	output_init(&condition, OUTPUT_TO_MEMORY, NULL);
	output_init(&word, OUTPUT_TO_MEMORY, NULL);
	output_printf(&condition, "%s == ", name);
	if (value.type == VALUE_TEXT) {
		output_char(&condition, '"');
		for (const char *at = value.text; *at; at++)
			output_string(&condition, *at == '"' ? "\"\"" : (char[]){ *at, '\0' });
		output_char(&condition, '"');
	} else {
		output_plain_value(&condition,
				   value_is_known(value) ? value : TEXT_VALUE("[unknown]"));
		output_string(&condition, value.type == VALUE_DURATION ? "ns" : "");
	}
	output_shell_word(&word, output_text(&condition));
	write_text(facts, NULL, output_text(&word));
}

/* For each nest, the values whose condition it passes. A region's name is a pattern there. */
static void write_nests(struct data_writer *facts, const struct facets *facets,
			const struct facet_field *field)
{
	/* Nests may be far more than names, so each pair of names is matched only once. */
	size_t count = field->values.strings.count;
	AUTO_FREE u32_vector *patterns_by_name = xcalloc(count, sizeof(*patterns_by_name));
	for (uint32_t name = 1; name < count; name++)
		for (uint32_t value = 1; value < count; value++)
			if (names_frame(value_at(field, value).text, value_at(field, name).text,
					NULL))
				vector_push(&patterns_by_name[name], value);
	AUTO_FREE uint32_t *last_nest = xcalloc(count, sizeof(*last_nest)); /* from 1 */
	open_list(facts, "nests");
	for (uint32_t nest = 0; nest < facets->nests.strings.count; nest++) {
		struct path names = path_at(&facets->nests, nest);
		open_list(facts, NULL);
		if (!names.count || !names.items[0])
			write_number(facts, NULL, 0);
		for (size_t i = 0; i < names.count; i++)
			vector_for_each(value, &patterns_by_name[names.items[i]]) {
				if (last_nest[*value] != nest + 1)
					write_number(facts, NULL, *value);
				last_nest[*value] = nest + 1;
			}
		close_list(facts);
	}
	close_list(facts);
	for (size_t name = 0; name < count; name++)
		vector_deinit(&patterns_by_name[name]);
}

static void write_column(struct data_writer *facts, const char *key, const struct facets *facets,
			 size_t column)
{
	open_list(facts, key);
	for (uint32_t facet = 0; facet < facets->tuples.strings.count; facet++)
		write_number(facts, NULL, path_at(&facets->tuples, facet).items[column]);
	close_list(facts);
}

static void write_field(struct data_writer *facts, const struct facets *facets,
			const struct facet_field *field)
{
	open_object(facts, NULL);
	write_text(facts, "name", field->name);
	open_list(facts, "values");
	for (uint32_t i = 0; i < field->values.strings.count; i++)
		write_value(facts, NULL, value_at(field, i));
	close_list(facts);
	open_list(facts, "conditions");
	for (uint32_t i = 0; i < field->values.strings.count; i++)
		write_condition(facts, field->name, value_at(field, i));
	close_list(facts);
	write_column(facts, "byFacet", facets, (size_t)(field - facets->fields.items));
	if (field->field == FIELD_REGION) {
		write_column(facts, "nestByFacet", facets, tuple_fields(facets));
		write_nests(facts, facets, field);
	}
	close_object(facts);
}

void write_facets(struct data_writer *facts, const struct facets *facets)
{
	write_number(facts, "facetCount", facets->tuples.strings.count);
	open_list(facts, "facetFields");
	vector_for_each(field, &facets->fields)
		if (!field->is_left_out)
			write_field(facts, facets, field);
	close_list(facts);
	open_list(facts, "fieldsLeftOut");
	vector_for_each(field, &facets->fields)
		if (field->is_left_out)
			write_text(facts, NULL, field->name);
	close_list(facts);
}
