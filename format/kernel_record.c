#include "format/kernel_record.h"

#include <sys/mman.h>

/* Newer than some of the kernel headers that the project builds with. */
enum {
	READ_FORMAT_LOST = 1 << 4,
	MISC_MMAP_BUILD_ID = 1 << 14,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

enum {
	WORD = sizeof(uint64_t),
	HEADER_BYTES = sizeof(struct perf_event_header),
	BRANCH_ENTRY_BYTES = 3 * WORD,
	/* The fields that follow every record but a sample, under sample_id_all. */
	TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

struct kernel_layout kernel_layout_of(const struct perf_event_attr *attr)
{
	return (struct kernel_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.branch_sample_type = attr->branch_sample_type,
		.user_registers = attr->sample_regs_user,
		.stack_depth_max = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH,
		.stack_bytes = attr->sample_stack_user,
		.sample_id_all = attr->sample_id_all,
	};
}

static inline uint64_t word_if(struct cursor *cursor, uint64_t present)
{
	return present ? cursor_u64(cursor) : 0;
}

static void decode_values(struct cursor *cursor, uint64_t format, struct kernel_values *values)
{
	bool group = format & PERF_FORMAT_GROUP;
	uint64_t first = cursor_u64(cursor);
	if (group && first > GROUP_EVENTS_MAX)
		cursor_fail(cursor);
	values->count = cursor->failed ? 0 : group ? (uint32_t)first : 1;
	values->enabled_ns = word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	values->running_ns = word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	bool has_id = format & PERF_FORMAT_ID, has_lost = format & READ_FORMAT_LOST;
	size_t id_at = group * WORD, lost_at = id_at + has_id * WORD,
	       size = lost_at + has_lost * WORD;
	const uint8_t *at = cursor_bytes(cursor, values->count * size);
	values->count = at ? values->count : 0;
	for (uint32_t i = 0; i < values->count; i++, at += size) {
		values->counters[i].value = group ? load_u64(at) : first;
		values->counters[i].id = has_id ? load_u64(at + id_at) : 0;
		values->counters[i].lost = has_lost ? load_u64(at + lost_at) : 0;
	}
}

struct error *kernel_values_decode(uint64_t read_format, const void *bytes, size_t size,
				   struct kernel_values *values)
{
	struct cursor cursor = cursor_over(bytes, size);
	decode_values(&cursor, read_format, values);
	return cursor_check(&cursor, "counter values");
}

static void decode_task(struct cursor *cursor, struct kernel_record *record)
{
	record->pid = (int32_t)cursor_u32(cursor);
	record->tid = (int32_t)cursor_u32(cursor);
}

/* These stand in the same order in a sample and in a trailer. */
static inline void decode_identity(struct cursor *cursor, uint64_t fields,
				   struct kernel_record *record)
{
	if (fields & PERF_SAMPLE_TID)
		decode_task(cursor, record);
	record->time_ns = word_if(cursor, fields & PERF_SAMPLE_TIME);
	if (fields & PERF_SAMPLE_ADDR)
		record->sample.address = cursor_u64(cursor);
	if (fields & PERF_SAMPLE_ID)
		record->id = cursor_u64(cursor);
	record->stream_id = word_if(cursor, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = (int32_t)cursor_u64(cursor);
}

static void skip_branches(struct cursor *cursor, uint64_t type)
{
	uint64_t branches = cursor_u64(cursor);
	word_if(cursor, type & BRANCH_HW_INDEX);
	cursor_array(cursor, branches, BRANCH_ENTRY_BYTES + (type & BRANCH_COUNTERS ? WORD : 0));
}

static void decode_user_state(struct cursor *cursor, const struct kernel_layout *layout,
			      struct kernel_sample *sample)
{
	sample->register_abi = word_if(cursor, layout->sample_type & PERF_SAMPLE_REGS_USER);
	if (sample->register_abi) {
		sample->register_mask = layout->user_registers;
		sample->registers = cursor_array(
			cursor, (uint64_t)__builtin_popcountll(layout->user_registers), WORD);
	}
	uint64_t room = word_if(cursor, layout->sample_type & PERF_SAMPLE_STACK_USER);
	if (room) {
		sample->stack = cursor_bytes(cursor, room);
		sample->stack_size = cursor_u64(cursor);
		if (sample->stack_size > room)
			cursor_fail(cursor);
	}
}

/* A kernel thread, or a task that has exited, has no user code, and stays where it is. */
static void move_to_user_code(const struct kernel_layout *layout, struct kernel_record *record)
{
	struct kernel_sample *sample = &record->sample;
	if (sample->callchain && sample->callchain_length >= 2 &&
	    load_u64(sample->callchain) == (uint64_t)PERF_CONTEXT_USER) {
		sample->ip = load_u64(sample->callchain + WORD);
		record->misc = (uint16_t)((record->misc & ~PERF_RECORD_MISC_CPUMODE_MASK) |
					  PERF_RECORD_MISC_USER);
	}
	/* A chain of one was asked for only to learn that address. */
	if (layout->stack_depth_max == 1)
		sample->callchain_length = 0;
}

/* A weight in parts begins with the latency of the access. */
static void decode_access(struct cursor *cursor, uint64_t fields, struct kernel_sample *sample)
{
	sample->weight = word_if(cursor, fields & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
	if (fields & SAMPLE_WEIGHT_STRUCT)
		sample->weight = (uint32_t)sample->weight;
	sample->data_source = word_if(cursor, fields & PERF_SAMPLE_DATA_SRC);
}

/* The fields after the data source are not needed. */
static void decode_sample(struct cursor *cursor, const struct kernel_layout *layout,
			  struct kernel_record *record)
{
	uint64_t fields = layout->sample_type;
	struct kernel_sample *sample = &record->sample;
	record->id = word_if(cursor, fields & PERF_SAMPLE_IDENTIFIER);
	*sample = (struct kernel_sample){ .ip = word_if(cursor, fields & PERF_SAMPLE_IP) };
	decode_identity(cursor, fields, record);
	sample->period = word_if(cursor, fields & PERF_SAMPLE_PERIOD);
	if (fields & PERF_SAMPLE_READ)
		decode_values(cursor, layout->read_format, &record->values);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_length = cursor_u64(cursor);
		sample->callchain = cursor_array(cursor, sample->callchain_length, WORD);
	}
	if (fields & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(cursor);
		sample->raw = cursor_bytes(cursor, sample->raw_size);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(cursor, layout->branch_sample_type);
	decode_user_state(cursor, layout, sample);
	if (fields & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC))
		decode_access(cursor, fields, sample);
	if (layout->starts_in_user_code)
		move_to_user_code(layout, record);
}

/* A size, and that many bytes padded with zeros. */
static bool decode_build_id(struct cursor *cursor, struct kernel_map *map)
{
	static const uint8_t padding[BUILD_ID_BYTES_MAX];
	uint32_t size = cursor_u32(cursor);
	const uint8_t *bytes = cursor_bytes(cursor, BUILD_ID_BYTES_MAX);
	if (!bytes || !size || size > BUILD_ID_BYTES_MAX ||
	    memcmp(bytes + size, padding, BUILD_ID_BYTES_MAX - size) != 0)
		return false;
	memcpy(map->build_id, bytes, size);
	map->build_id_size = (uint8_t)size;
	return true;
}

/* Once any tool's event has been given a map's build id, the flag is set for all later events. */
static void decode_file_identity(struct cursor *cursor, uint16_t misc, struct kernel_map *map)
{
	struct cursor start = *cursor;
	if (misc & MISC_MMAP_BUILD_ID && decode_build_id(cursor, map))
		return;
	*cursor = start;
	map->major = cursor_u32(cursor);
	map->minor = cursor_u32(cursor);
	map->inode = cursor_u64(cursor);
	map->generation = (uint32_t)cursor_u64(cursor);
}

/* The kernel writes none longer, and each would be kept. */
static const char *decode_name(struct cursor *cursor)
{
	const char *name = cursor_string(cursor);
	if (strlen(name) > PATH_BYTES_MAX)
		cursor_fail(cursor);
	return name;
}

static void decode_map(struct cursor *cursor, struct kernel_record *record)
{
	struct kernel_map *map = &record->map;
	decode_task(cursor, record);
	*map = (struct kernel_map){ .executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA) };
	map->start = cursor_u64(cursor);
	map->size = cursor_u64(cursor);
	map->offset = cursor_u64(cursor);
	if (record->type == PERF_RECORD_MMAP2) {
		decode_file_identity(cursor, record->misc, map);
		(void)cursor_u32(cursor); /* the protection */
		map->is_shared = cursor_u32(cursor) & MAP_SHARED;
	}
	map->path = decode_name(cursor);
	record->type = PERF_RECORD_MMAP;
}

/* The path is its name, or empty where it is unloaded. Only BPF programs count as executable. */
static void decode_kernel_symbol(struct cursor *cursor, struct kernel_record *record)
{
	struct kernel_map *map = &record->map;
	*map = (struct kernel_map){ .start = cursor_u64(cursor) };
	map->size = cursor_u32(cursor);
	map->executable = cursor_u16(cursor) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	bool is_unloaded = cursor_u16(cursor) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	map->path = is_unloaded ? "" : decode_name(cursor);
}

static void decode_body(struct cursor *cursor, const struct kernel_layout *layout,
			struct kernel_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_map(cursor, record);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_kernel_symbol(cursor, record);
		break;
	case PERF_RECORD_COMM:
		decode_task(cursor, record);
		record->comm = decode_name(cursor);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->pid = (int32_t)cursor_u32(cursor);
		record->parent.pid = (int32_t)cursor_u32(cursor);
		record->tid = (int32_t)cursor_u32(cursor);
		record->parent.tid = (int32_t)cursor_u32(cursor);
		record->time_ns = record->time_ns ?: cursor_u64(cursor);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		(void)cursor_u32(cursor);
		record->other_tid = (int32_t)cursor_u32(cursor);
		break;
	case PERF_RECORD_LOST:
		record->id = cursor_u64(cursor);
		record->lost = cursor_u64(cursor);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = cursor_u64(cursor);
		record->type = PERF_RECORD_LOST;
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE: {
		/* Older kernels stamp this field by another clock than the trailer. */
		uint64_t time_ns = cursor_u64(cursor);
		record->time_ns = record->time_ns ?: time_ns;
		record->id = cursor_u64(cursor);
		record->stream_id = cursor_u64(cursor);
		break;
	}
	case PERF_RECORD_READ:
		decode_task(cursor, record);
		decode_values(cursor, layout->read_format, &record->values);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		record->deferred.cookie = cursor_u64(cursor);
		record->deferred.length = cursor_u64(cursor);
		record->deferred.addresses = cursor_array(cursor, record->deferred.length, WORD);
		break;
	default:
		break;
	}
}

static size_t bytes_of_fields(uint64_t fields)
{
	size_t size = 0;
	for (; fields; fields &= fields - 1)
		size += WORD;
	return size;
}

struct error *kernel_record_decode(const struct kernel_layout *layout, const void *bytes,
				   size_t size, struct kernel_record *record)
{
	struct cursor cursor = cursor_over(bytes, size);
	record->type = cursor_u32(&cursor);
	record->misc = cursor_u16(&cursor);
	cursor_bytes(&cursor, 2); /* the size, which the caller has used */
	record->time_ns = record->id = record->stream_id = 0;
	record->pid = record->tid = record->cpu = UNKNOWN_ID;
	record->values.count = 0;
	if (record->type == PERF_RECORD_SAMPLE) {
		decode_sample(&cursor, layout, record);
		return cursor.failed ? cursor_check(&cursor, "sample") : NULL;
	}
	uint64_t trailer = layout->sample_id_all ? layout->sample_type & TRAILER_FIELDS : 0;
	struct cursor body = cursor_slice(&cursor, cursor_left(&cursor) - bytes_of_fields(trailer));
	decode_identity(&cursor, trailer, record);
	if (trailer & PERF_SAMPLE_IDENTIFIER)
		record->id = cursor_u64(&cursor);
	decode_body(&body, layout, record);
	return cursor_check(&body, "kernel record");
}

/* `before`: the fields that precede `field` in a sample. `after`: those after it in a trailer. */
static uint64_t peek(const struct kernel_layout *layout, const uint8_t *bytes, size_t size,
		     uint64_t field, uint64_t before, uint64_t after)
{
	if (size < HEADER_BYTES + WORD || !(layout->sample_type & field))
		return 0;
	size_t at;
	if ((uint32_t)load_u64(bytes) == PERF_RECORD_SAMPLE)
		at = HEADER_BYTES + bytes_of_fields(layout->sample_type & before);
	else if (layout->sample_id_all)
		at = size - WORD - bytes_of_fields(layout->sample_type & after);
	else
		return 0;
	return at >= HEADER_BYTES && at <= size - WORD ? load_u64(bytes + at) : 0;
}

uint64_t kernel_record_id(const struct kernel_layout *layout, const void *bytes, size_t size)
{
	if (layout->sample_type & PERF_SAMPLE_IDENTIFIER)
		return peek(layout, bytes, size, PERF_SAMPLE_IDENTIFIER, 0, 0);
	return peek(layout, bytes, size, PERF_SAMPLE_ID,
		    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
		    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

uint64_t kernel_record_time(const struct kernel_layout *layout, const void *bytes, size_t size)
{
	return peek(layout, bytes, size, PERF_SAMPLE_TIME,
		    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
		    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
			    PERF_SAMPLE_IDENTIFIER);
}
