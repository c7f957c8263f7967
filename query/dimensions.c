#include "query/dimensions.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "format/schema.h"

#include <inttypes.h>
#include <stdio.h>

struct error *sort_add(struct sort *sort, const char *name)
{
	enum field field = field_named(NULL, name);
	if (field >= FIELDS_IN_EVERY_KEY) {
		name = field == NO_FIELD ? name : built_in_fields[field].spec.name;
		size_t place = 0;
		while (place < sort->other_count && !same_spelling(name, sort->others[place].name))
			place++;
		if (place == SORT_OTHERS_MAX)
			return error_usage(
				"--sort: there are more than the limit of %d fields beside "
				"those of code, tasks and time",
				SORT_OTHERS_MAX);
		snprintf(sort->others[place].name, FIELD_NAME_BYTES, "%s", name);
		sort->other_count = MAX(sort->other_count, place + 1);
		field = FIELDS_BUILT_IN + place;
	}
	if (!sort_has(sort, field))
		sort->fields[sort->count++] = field;
	return NULL;
}

struct error *sort_meet(struct sort *sort, const struct replay *replay, const char *calls)
{
	const struct description *description = replay_description(replay);
	if (sort_has(sort, FIELD_REGION))
		TRY(replay_expect_calls(replay, REGION_CALLS));
	for (size_t i = 0; i < sort->count; i++) {
		enum field found;
		TRY(error_prefix(field_find(description, sort_field_name(sort, sort->fields[i]),
					    calls, &found),
				 "--sort: "));
		if (sort->fields[i] < FIELDS_BUILT_IN)
			continue;
		const struct field_spec *spec = field_spec(description, found);
		size_t place = sort->fields[i] - FIELDS_BUILT_IN;
		if (sort->has_types && sort->others[place].type != spec->type)
			return error_failure(
				"--sort: %s has another type in %s than in the recordings "
				"before it; read them one at a time",
				spec->name, replay_path(replay));
		sort->others[place].type = spec->type;
		snprintf(sort->others[place].name, FIELD_NAME_BYTES, "%s", spec->name);
	}
	sort->has_types = true;
	return NULL;
}

enum field sort_field_in(const struct sort *sort, enum field field, const struct replay *replay)
{
	return field < FIELDS_BUILT_IN
		       ? field
		       : field_named(replay_description(replay), sort_field_name(sort, field));
}

struct error *sort_parse(const string_vector *lists, struct sort *sort)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	if (!lists->count)
		split_list(&arena, "symbol,object", ",", &names);
	vector_for_each(list, lists)
		split_list(&arena, *list, ", ", &names);
	*sort = (struct sort){ 0 };
	vector_for_each(name, &names)
		TRY(sort_add(sort, *name));
	return sort->count ? NULL
			   : error_usage("--sort names no field; write a list such as comm,symbol");
}

bool sort_has(const struct sort *sort, enum field field)
{
	for (size_t i = 0; i < sort->count; i++)
		if (sort->fields[i] == field)
			return true;
	return false;
}

bool sort_is_by_code(const struct sort *sort)
{
	for (size_t i = 0; i < sort->count; i++)
		if (field_is_code(sort->fields[i]))
			return true;
	return false;
}

bool sort_is_by_task(const struct sort *sort)
{
	for (size_t i = 0; i < sort->count; i++)
		if (sort->fields[i] >= FIELDS_BUILT_IN ||
		    built_in_fields[sort->fields[i]].origin_size)
			return true;
	return false;
}

enum field sort_naming_field(const struct sort *sort)
{
	static const enum field preferred[] = { FIELD_SYMBOL, FIELD_ADDRESS, FIELD_SRCLINE };
	for (size_t i = 0; i < ARRAY_SIZE(preferred); i++)
		if (sort_has(sort, preferred[i]))
			return preferred[i];
	return FIELD_OBJECT;
}

static size_t place_in_key(enum field field)
{
	return field < FIELDS_BUILT_IN ? field : FIELDS_IN_EVERY_KEY + field - FIELDS_BUILT_IN;
}

static bool is_text(enum field field)
{
	return built_in_fields[field].spec.type == FIELD_TYPE_TEXT;
}

struct value row_key_value(const struct row_key *key, enum field field)
{
	union key_value held = key->values[place_in_key(field)];
	enum value_type type = field >= FIELDS_BUILT_IN ? key->other_types[field - FIELDS_BUILT_IN]
			       : is_text(field)		? VALUE_TEXT
			       : held.number < 0	? VALUE_NULL
							: VALUE_NUMBER;
	if (type == VALUE_TEXT)
		return held.text ? TEXT_VALUE(held.text) : NULL_VALUE;
	return (struct value){ type, .integer = type ? held.number : 0 };
}

void row_key_set(struct row_key *key, enum field field, struct value value)
{
	union key_value *held = &key->values[place_in_key(field)];
	bool is_known = value_is_known(value);
	held->number = field < FIELDS_BUILT_IN && !is_text(field) ? UNKNOWN_ID : 0;
	if (is_known && value.type == VALUE_TEXT)
		held->text = value.text;
	else if (is_known)
		held->number = value.integer;
	if (field >= FIELDS_BUILT_IN)
		key->other_types[field - FIELDS_BUILT_IN] = is_known ? value.type : VALUE_NULL;
}

const char *row_key_label(const struct row_key *key, enum field field, struct short_text *room)
{
	struct value value = row_key_value(key, field);
	if (value.type == VALUE_NULL || value.type == VALUE_TEXT)
		return row_key_text(key, field);
	if (field == FIELD_TIME)
		snprintf(room->text, sizeof(room->text), "%.9gs", (double)value.number / 1e9);
	else
		*room = value.type == VALUE_DURATION ? format_duration(value.number)
						     : format_number_value(value);
	return room->text;
}

void row_key_keep(struct row_key *key, struct string_table *texts)
{
	for (size_t place = 0; place < SORT_FIELDS_MAX; place++) {
		const char **text = &key->values[place].text;
		if (place < FIELDS_IN_EVERY_KEY
			    ? is_text(place) && *text
			    : key->other_types[place - FIELDS_IN_EVERY_KEY] == VALUE_TEXT)
			*text = string_table_get(texts, string_table_add(texts, *text));
	}
}

struct row_key row_key_unknown(void)
{
	struct row_key key = { 0 };
	key.pid = key.tid = key.cpu = key.time_ns = UNKNOWN_ID;
	return key;
}

struct row_key row_key_of_other(const struct sort *sort)
{
	struct row_key key = row_key_unknown();
	key.is_other = true;
	for (size_t i = 0; i < sort->count; i++)
		if (sort_is_by_code(sort)
			    ? sort->fields[i] == sort_naming_field(sort)
			    : sort_field_type(sort, sort->fields[i]) == FIELD_TYPE_TEXT)
			row_key_set(&key, sort->fields[i], TEXT_VALUE(NAME_OF_OTHER));
	return key;
}

/* An unknown number comes first, and an unknown text last. */
static int compare_field(const struct row_key *a, const struct row_key *b, enum field field)
{
	struct value left = row_key_value(a, field), right = row_key_value(b, field);
	if (left.type != right.type)
		return left.type == VALUE_TEXT || right.type == VALUE_TEXT
			       ? COMPARE(right.type, left.type)
			       : COMPARE(left.type, right.type);
	if (left.type == VALUE_TEXT)
		return strcmp(left.text, right.text);
	return left.type == VALUE_SIGNED ? COMPARE(left.integer, right.integer)
					 : COMPARE(left.number, right.number);
}

int row_key_compare(const struct sort *sort, const struct row_key *a, const struct row_key *b)
{
	int order = COMPARE(a->kind, b->kind);
	for (size_t i = 0; !order && i < sort->count; i++)
		order = compare_field(a, b, sort->fields[i]);
	return order ?: COMPARE(a->twin, b->twin) ?: COMPARE(a->offset, b->offset);
}

bool split_srcline(const char *srcline, int *path_length, uint32_t *line)
{
	const char *colon = srcline ? strrchr(srcline, ':') : NULL;
	if (!colon)
		return false;
	*path_length = (int)(colon - srcline);
	*line = (uint32_t)strtoul(colon + 1, NULL, 10);
	return true;
}
