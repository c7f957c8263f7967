/* A gzipped profile.proto, with every event as a sample type. */
#include "base/escape.h"
#include "report/export/gzip.h"
#include "report/export/protobuf.h"
#include "report/tables/print.h"

/* The numbers of the fields, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
};

enum {
	PENDING_BYTES_MAX = 1 << 16,
};

/* Repeated fields may come in any mix, so each item is written when it is first needed. */
struct pprof {
	const struct profile *profile;
	struct gzip gzip;
	byte_vector pending, item, part;
	struct string_table strings;
	struct map mappings, functions, locations;
	u32_vector path; /* the locations of the row at hand, from its outermost caller */
};

static void pprof_deinit(struct pprof *pprof)
{
	gzip_drain(&pprof->gzip, &pprof->pending);
	gzip_deinit(&pprof->gzip);
	vector_deinit(&pprof->pending);
	vector_deinit(&pprof->item);
	vector_deinit(&pprof->part);
	string_table_deinit(&pprof->strings);
	map_deinit(&pprof->mappings);
	map_deinit(&pprof->functions);
	map_deinit(&pprof->locations);
	vector_deinit(&pprof->path);
}

/* The format takes only UTF-8, and pprof prints names to a terminal as they are. */
static uint32_t string_of(struct pprof *pprof, const char *text)
{
	size_t known = pprof->strings.strings.count;
	uint32_t number = string_table_add(&pprof->strings, text);
	if (number < known)
		return number;
	CLEANUP(output_deinit) struct output inert;
	output_init(&inert, OUTPUT_TO_MEMORY, NULL);
	output_inert(&inert, text);
	put_bytes(&pprof->pending, PROFILE_STRING, inert.buffer.items, inert.buffer.count);
	return number;
}

/* Sets `id`, which counts from 1. True if the pair is new. */
static bool number_pair(struct map *map, uint64_t first, uint64_t second, uint32_t *id)
{
	uint32_t fresh = (uint32_t)map->count + 1;
	*id = *map_insert(map, first, second, fresh);
	return *id == fresh;
}

static uint32_t mapping_of(struct pprof *pprof, const char *object)
{
	uint32_t id = 0;
	if (!object || !number_pair(&pprof->mappings, (uintptr_t)object, 0, &id))
		return id;
	put_number(&pprof->item, MAPPING_ID, id);
	put_number(&pprof->item, MAPPING_FILE, string_of(pprof, object));
	/* Or pprof would look for names in whatever file is at that path now. */
	put_number(&pprof->item, MAPPING_HAS_FUNCTIONS, true);
	put_number(&pprof->item, MAPPING_HAS_FILES, true);
	put_number(&pprof->item, MAPPING_HAS_LINES, true);
	put_part(&pprof->pending, PROFILE_MAPPING, &pprof->item);
	return id;
}

static uint32_t function_of(struct pprof *pprof, const char *name, const char *path,
			    uint32_t start_line)
{
	uint32_t id, name_string = string_of(pprof, name), path_string = string_of(pprof, path);
	if (!number_pair(&pprof->functions, name_string, (uint64_t)start_line << 32 | path_string,
			 &id))
		return id;
	put_number(&pprof->item, FUNCTION_ID, id);
	put_number(&pprof->item, FUNCTION_NAME, name_string);
	put_number(&pprof->item, FUNCTION_FILE, path_string);
	put_number(&pprof->item, FUNCTION_START_LINE, start_line);
	put_part(&pprof->pending, PROFILE_FUNCTION, &pprof->item);
	return id;
}

static uint32_t location_of(struct pprof *pprof, const struct row_key *key)
{
	uint32_t id, line = 0;
	if (!number_pair(&pprof->locations, (uintptr_t)key, 0, &id))
		return id;
	int length;
	AUTO_FREE char *path = split_srcline(key->srcline, &length, &line)
				       ? xstrndup(key->srcline, (size_t)length)
				       : NULL;
	uint32_t mapping = mapping_of(pprof, key->object);
	const uint32_t *start_line = map_find(&pprof->profile->start_line_by_code,
					      (uintptr_t)key->symbol, (uintptr_t)key->srcline);
	uint32_t function =
		function_of(pprof, row_key_text(key, sort_naming_field(&pprof->profile->sort)),
			    path ?: "", start_line ? *start_line : 0);
	put_number(&pprof->item, LOCATION_ID, id);
	put_number(&pprof->item, LOCATION_MAPPING, mapping);
	put_number(&pprof->part, LINE_FUNCTION, function);
	put_number(&pprof->part, LINE_NUMBER, line);
	put_part(&pprof->item, LOCATION_LINE, &pprof->part);
	put_part(&pprof->pending, PROFILE_LOCATION, &pprof->item);
	return id;
}

/* Ids are text too: a number of 0, as for the first CPU, would read as no label. */
static void put_label(struct pprof *pprof, const struct row_key *key, enum field field)
{
	struct value value = row_key_value(key, field);
	struct short_text digits = format_number_value(value);
	const char *text = value.type == VALUE_TEXT || value.type == VALUE_NULL
				   ? row_key_text(key, field)
				   : digits.text;
	put_number(&pprof->part, LABEL_KEY,
		   string_of(pprof, sort_field_name(&pprof->profile->sort, field)));
	put_number(&pprof->part, LABEL_TEXT, string_of(pprof, text ?: "[unknown]"));
	put_part(&pprof->item, SAMPLE_LABEL, &pprof->part);
}

static void put_sample(struct pprof *pprof, const struct profile_row *row)
{
	const struct profile *profile = pprof->profile;
	for (size_t i = pprof->path.count; i-- > 0;)
		encode_varint(&pprof->part, pprof->path.items[i]);
	put_part(&pprof->item, SAMPLE_LOCATIONS, &pprof->part);
	for (size_t event = 0; event < profile->events.count; event++)
		if (!profile->events.items[event].unavailable)
			encode_varint(&pprof->part, row->amounts[event].count);
	encode_varint(&pprof->part, row->amounts[profile->main_event].samples);
	put_part(&pprof->item, SAMPLE_VALUES, &pprof->part);
	for (size_t i = 0; i < profile->sort.count; i++)
		if (!field_is_code(profile->sort.fields[i]))
			put_label(pprof, row->key, profile->sort.fields[i]);
	put_part(&pprof->pending, PROFILE_SAMPLE, &pprof->item);
}

static char *unit_of(const struct profile_event *event)
{
	if (event->scale != 1)
		return xasprintf("x %g %s", event->scale, event->unit);
	return xstrdup(!strcmp(event->unit, "ns") ? "nanoseconds"
		       : *event->unit		  ? event->unit
						  : "count");
}

static void put_type(struct pprof *pprof, const char *name, const char *unit)
{
	put_number(&pprof->item, TYPE_NAME, string_of(pprof, name));
	put_number(&pprof->item, TYPE_UNIT, string_of(pprof, unit));
	put_part(&pprof->pending, PROFILE_SAMPLE_TYPE, &pprof->item);
}

static void put_heading(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	string_of(pprof, "");
	vector_for_each(event, &profile->events) {
		if (event->unavailable)
			continue;
		AUTO_FREE char *unit = unit_of(event);
		put_type(pprof, event->name, unit);
	}
	/* Go's compiler knows no event by our names. */
	put_type(pprof, "samples", "count");
	put_number(&pprof->pending, PROFILE_DEFAULT_TYPE,
		   string_of(pprof, profile->events.items[profile->main_event].name));
	put_number(&pprof->pending, PROFILE_TIME, profile->sources.items[0].start_unix_ns);
	put_number(&pprof->pending, PROFILE_DURATION, profile_duration_ns(profile));
	vector_for_each(finding, &profile->findings.list) {
		AUTO_FREE char *comment = xasprintf("%s: %s", finding->code, finding->message);
		put_number(&pprof->pending, PROFILE_COMMENT, string_of(pprof, comment));
	}
}

void print_profile_pprof(const struct profile *profile, struct destination *destination)
{
	CLEANUP(pprof_deinit) struct pprof pprof = { profile };
	gzip_init(&pprof.gzip, &destination->output);
	put_heading(&pprof);
	/* pprof takes the first mapping for the program, which as a rule is no library. */
	profile_for_each_row(row, profile) if (row->key->object && row->key->object[0] == '/' &&
					       !strstr(row->key->object, ".so"))
	{
		mapping_of(&pprof, row->key->object);
		break;
	}
	profile_for_each_row(row, profile)
	{
		vector_resize(&pprof.path, row->depth);
		vector_push(&pprof.path, location_of(&pprof, row->key));
		if (amounts_hold_any(profile, row->amounts))
			put_sample(&pprof, row);
		if (pprof.pending.count > PENDING_BYTES_MAX)
			gzip_drain(&pprof.gzip, &pprof.pending);
	}
}
