#include "ledger/transcribe/data_addresses.h"

#include "base/clock.h"
#include "format/data_fields.h"
#include "format/schema.h"
#include "ledger/transcribe/data_maps.h"
#include "ledger/transcribe/state.h"
#include "ledger/transcribe/variable_names.h"
#include "symbols/source/variable_parts.h"

#include <inttypes.h>

enum {
	/* Each holds its debug information in memory. */
	OPEN_OBJECTS_MAX = 32,
};

struct data_addresses {
	struct transcriber *transcriber;
	uint32_t field;
	/* A file with no build id that is newer may not be the one that ran. */
	uint64_t began_unix_ns;
	struct data_maps maps;
	struct variable_names variables;
	struct map by_object; /* to a place in `parts` */
	VECTOR(struct variable_parts *) parts;
	struct output part, data, mapping;
	bool has_doubted;
	struct kernel_record named;
};

struct data_addresses *data_addresses_create(struct transcriber *transcriber)
{
	if (!description_has_data_addresses(transcriber->description))
		return NULL;
	AUTO_DESTROY(data_addresses) *addresses = xcalloc(1, sizeof(*addresses));
	addresses->transcriber = transcriber;
	addresses->field = description_find_field(transcriber->description, data_field.name);
	addresses->began_unix_ns = clock_ns(CLOCK_REALTIME);
	output_init(&addresses->part, OUTPUT_TO_MEMORY, NULL);
	output_init(&addresses->data, OUTPUT_TO_MEMORY, NULL);
	output_init(&addresses->mapping, OUTPUT_TO_MEMORY, NULL);
	namer_keep_variables(transcriber->namer);
	return TAKE(addresses);
}

static void close_parts(struct data_addresses *addresses)
{
	vector_for_each(parts, &addresses->parts)
		variable_parts_destroy(*parts);
	addresses->parts.count = 0;
	map_clear(&addresses->by_object);
}

void data_addresses_destroy(struct data_addresses *addresses)
{
	if (!addresses)
		return;
	close_parts(addresses);
	vector_deinit(&addresses->parts);
	map_deinit(&addresses->by_object);
	data_maps_deinit(&addresses->maps);
	variable_names_deinit(&addresses->variables);
	output_deinit(&addresses->part);
	output_deinit(&addresses->data);
	output_deinit(&addresses->mapping);
	free(addresses);
}

static struct variable_parts *parts_of(struct data_addresses *addresses, uint32_t object)
{
	const uint32_t *place = map_find(&addresses->by_object, object, 0);
	if (place)
		return addresses->parts.items[*place];
	if (addresses->parts.count == OPEN_OBJECTS_MAX)
		close_parts(addresses);
	const struct code_object *file = namer_object(addresses->transcriber->namer, object);
	struct source_build build = { file->path, file->build_id, addresses->began_unix_ns };
	vector_reserve(&addresses->parts, addresses->parts.count + 1);
	map_set(&addresses->by_object, object, 0, (uint32_t)addresses->parts.count);
	vector_push(&addresses->parts, variable_parts_create(&build));
	return *vector_last(&addresses->parts);
}

/* The namer knows where a file's code was mapped, but not whether its data still are. */
static bool name_variable(struct data_addresses *addresses, const struct kernel_record *record,
			  struct data_mapping *mapping)
{
	struct namer *namer = addresses->transcriber->namer;
	if (!mapping->name || (*mapping->name == '[' && !mapping->may_be_bss))
		return false;
	HOLD_NAMER(namer);
	struct code_address place;
	const struct function *variable =
		namer_variable(namer, record->pid, record->sample.address, &place);
	const char *path = variable ? namer_object(namer, place.object)->path : NULL;
	if (!variable || (!mapping->may_be_bss && strcmp(path, mapping->name) != 0))
		return false;
	mapping->name = path;
	mapping->is_sure |= mapping->bss_lasts;
	addresses->part.buffer.count = 0;
	variable_parts_write(parts_of(addresses, place.object), variable->start,
			     place.offset - variable->start, &addresses->part);
	AUTO_FREE char *name = variable_names_make(&addresses->variables, namer, place.object,
						   variable, output_text(&addresses->part));
	output_printf(&addresses->data, "%s%s", name, mapping->is_sure ? "" : "?");
	return true;
}

static void note_doubt(struct data_addresses *addresses)
{
	if (!addresses->has_doubted)
		transcriber_note(
			addresses->transcriber, FINDING_UNSURE_MAPPING,
			"a data or mapping that ends in ? is the last that is known to have "
			"been at the address, and mremap may have moved other memory there "
			"unseen; 'leadsamp record -d' as root sees mremap");
	addresses->has_doubted = true;
}

const struct kernel_record *data_addresses_feed(struct data_addresses *addresses,
						const struct counter *counter,
						const struct kernel_record *record)
{
	const struct description *description = addresses->transcriber->description;
	addresses->maps.looks_back = addresses->transcriber->looks_back;
	if (record->type != PERF_RECORD_SAMPLE || !counter_samples_event(counter)) {
		data_maps_feed(&addresses->maps, counter, record);
		return record;
	}
	uint64_t address = record->sample.address;
	if (!address ||
	    !field_list_holds(description->events.items[counter->event].fields, addresses->field))
		return record;
	struct data_mapping mapping = address >> 63 ? (struct data_mapping){ "[kernel]", true }
						    : data_maps_find(&addresses->maps, record);
	addresses->data.buffer.count = addresses->mapping.buffer.count = 0;
	if (!name_variable(addresses, record, &mapping))
		output_printf(&addresses->data, "0x%" PRIx64, address);
	if (mapping.name && !mapping.is_sure) {
		note_doubt(addresses);
		output_printf(&addresses->mapping, "%s?", mapping.name);
		mapping.name = output_text(&addresses->mapping);
	}
	addresses->named = *record;
	addresses->named.sample.data_name = output_text(&addresses->data);
	addresses->named.sample.mapping_name = mapping.name;
	return &addresses->named;
}
