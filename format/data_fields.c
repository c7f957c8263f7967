#include "format/data_fields.h"

#include "format/schema.h"

#include <linux/hw_breakpoint.h>

/* Places in union perf_mem_data_src, of which older headers know only a part. */
enum {
	SOURCE_LEVELS_SHIFT = 5,
	SOURCE_SNOOP_SHIFT = 19,
	SOURCE_NUMBER_SHIFT = 33,
	SOURCE_REMOTE_SHIFT = 37,
};

struct source_names {
	const char *near, *remote, *modified, *remote_modified, *miss;
};

#define NAMES_OF(level)                                                                            \
	{                                                                                          \
		level, "remote " level, level " hitm", "remote " level " hitm", level " miss"      \
	}

enum level {
	LEVEL_L1 = 1,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_L2_BUFFER,
	LEVEL_MEMORY_CACHE,
	LEVEL_L0,
	LEVEL_UNCACHED,
	LEVEL_CXL,
	LEVEL_IO,
	LEVEL_ANY_CACHE,
	LEVEL_FILL_BUFFER,
	LEVEL_RAM,
	LEVEL_PERSISTENT,
	LEVELS = 16,
};

static const struct source_names LEVEL_NAMES[LEVELS] = {
	[LEVEL_L0] = NAMES_OF("L0"),
	[LEVEL_L1] = NAMES_OF("L1"),
	[LEVEL_L2] = NAMES_OF("L2"),
	[LEVEL_L3] = NAMES_OF("L3"),
	[LEVEL_L4] = NAMES_OF("L4"),
	[LEVEL_L2_BUFFER] = NAMES_OF("L2 buffer"),
	[LEVEL_MEMORY_CACHE] = NAMES_OF("memory-side cache"),
	[LEVEL_UNCACHED] = NAMES_OF("uncached"),
	[LEVEL_CXL] = NAMES_OF("CXL"),
	[LEVEL_IO] = NAMES_OF("I/O"),
	[LEVEL_ANY_CACHE] = NAMES_OF("cache"),
	[LEVEL_FILL_BUFFER] = NAMES_OF("fill buffer"),
	[LEVEL_RAM] = NAMES_OF("RAM"),
	[LEVEL_PERSISTENT] = NAMES_OF("PMEM"),
};

/* Before Linux 4.14 each level had a bit, and some drivers still set only those. */
static const struct {
	uint32_t bits;
	enum level level;
	bool remote;
} LEVEL_BITS[] = {
	{ PERF_MEM_LVL_L1, LEVEL_L1 },
	{ PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER },
	{ PERF_MEM_LVL_L2, LEVEL_L2 },
	{ PERF_MEM_LVL_L3, LEVEL_L3 },
	{ PERF_MEM_LVL_LOC_RAM, LEVEL_RAM },
	{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_RAM, true },
	{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_ANY_CACHE, true },
	{ PERF_MEM_LVL_IO, LEVEL_IO },
	{ PERF_MEM_LVL_UNC, LEVEL_UNCACHED },
};

static struct value source_of(const struct field_spec *field, const struct kernel_record *record)
{
	(void)field;
	uint64_t source = record->sample.data_source, bits = source >> SOURCE_LEVELS_SHIFT;
	const struct source_names *names = &LEVEL_NAMES[source >> SOURCE_NUMBER_SHIFT & 0xf];
	bool remote = source >> SOURCE_REMOTE_SHIFT & 1;
	for (size_t i = 0; i < ARRAY_SIZE(LEVEL_BITS) && !names->near; i++)
		if (bits & LEVEL_BITS[i].bits) {
			names = &LEVEL_NAMES[LEVEL_BITS[i].level];
			remote |= LEVEL_BITS[i].remote;
		}
	if (bits & PERF_MEM_LVL_MISS && !(bits & PERF_MEM_LVL_HIT))
		return text_value(names->miss);
	if (source >> SOURCE_SNOOP_SHIFT & PERF_MEM_SNOOP_HITM)
		return text_value(remote ? names->remote_modified : names->modified);
	return text_value(remote ? names->remote : names->near);
}

/* An event that measures none gives 0. */
static struct value latency_of(const struct field_spec *field, const struct kernel_record *record)
{
	(void)field;
	return record->sample.weight ? NUMBER_VALUE(record->sample.weight) : NULL_VALUE;
}

static struct value data_of(const struct field_spec *field, const struct kernel_record *record)
{
	(void)field;
	return text_value(record->sample.data_name);
}

static struct value mapping_of(const struct field_spec *field, const struct kernel_record *record)
{
	(void)field;
	return text_value(record->sample.mapping_name);
}

const struct field_spec data_field = { "data", FIELD_TYPE_TEXT, SCOPE_ROW, data_of };
const struct field_spec mapping_field = { "mapping", FIELD_TYPE_TEXT, SCOPE_ROW, mapping_of };
static const struct field_spec latency_field = { "latency", FIELD_TYPE_UNSIGNED, SCOPE_ROW,
						 latency_of };
static const struct field_spec source_field = { "source", FIELD_TYPE_TEXT, SCOPE_ROW, source_of };

bool touches_one_address(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return attr->bp_type != HW_BREAKPOINT_X;
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

void list_data_fields(struct description *description, struct event *event,
		      const struct perf_event_attr *attr)
{
	bool of_hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
			   attr->type != PERF_TYPE_BREAKPOINT;
	if (attr->sample_type & PERF_SAMPLE_ADDR && (of_hardware || touches_one_address(attr))) {
		description_list_field(description, &event->fields, &data_field);
		description_list_field(description, &event->fields, &mapping_field);
	}
	if (of_hardware && attr->sample_type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
		description_list_field(description, &event->fields, &latency_field);
	if (of_hardware && attr->sample_type & PERF_SAMPLE_DATA_SRC)
		description_list_field(description, &event->fields, &source_field);
}

bool is_data_field(const struct field_spec *field)
{
	return field->extract == data_of || field->extract == mapping_of ||
	       field->extract == latency_of || field->extract == source_of;
}

bool description_has_data_addresses(const struct description *description)
{
	uint32_t place = description_find_field(description, data_field.name);
	return place != NOT_DECLARED && is_data_field(&description->fields.items[place]);
}
