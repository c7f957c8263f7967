/* The one decoder of the kernel's perf records, for rings and perf.data files alike. */
#pragma once

#include "base/cursor.h"
#include "format/records.h"

#include <linux/perf_event.h>

/* From Linux 6.19, a chain may end with this mark and a cookie; such a record has the rest. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
enum {
	RECORD_CALLCHAIN_DEFERRED = 22,
	SAMPLE_WEIGHT_STRUCT = 1 << 24, /* from Linux 5.12 */
};

/* What of an event's attributes decides the shape of its records. */
struct kernel_layout {
	uint64_t sample_type, read_format, branch_sample_type, user_registers;
	uint32_t stack_depth_max, stack_bytes;
	bool sample_id_all;
	/* A sample is moved to where its task entered the kernel, with which its chain starts. */
	bool starts_in_user_code;
};

struct kernel_layout kernel_layout_of(const struct perf_event_attr *attr);

/* A read() of a counter, or the same inside a record. */
struct kernel_values {
	uint32_t count;
	uint64_t enabled_ns, running_ns;
	struct {
		uint64_t value, id, lost;
	} counters[GROUP_EVENTS_MAX];
};

struct error *kernel_values_decode(uint64_t read_format, const void *bytes, size_t size,
				   struct kernel_values *values) MUST_USE;

struct kernel_sample {
	uint64_t ip;
	uint64_t period; /* 0 without PERF_SAMPLE_PERIOD */
	const uint8_t *callchain; /* for load_u64(), with the kernel's context marks */
	uint64_t callchain_length;
	const uint8_t *registers; /* one for each bit of `register_mask`, or NULL */
	uint64_t register_mask, register_abi;
	const uint8_t *stack;
	uint64_t stack_size;
	const uint8_t *raw; /* a tracepoint's fields */
	uint32_t raw_size;
	uint64_t address, weight, data_source; /* of an access to memory */
	const char *data_name, *mapping_name; /* at `address`, once the transcriber has looked */
	uint64_t asleep_since_ns; /* of a stack that the recorder read from outside; else 0 */
};

struct kernel_map {
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode; /* 0 if not given */
	uint32_t generation; /* of the inode */
	uint8_t build_id[BUILD_ID_BYTES_MAX];
	uint8_t build_id_size;
	bool executable, is_shared;
	const char *path;
};

/* What a sleeping thread waits for, as the recorder read it. */
struct awaited {
	uint64_t address; /* of a futex; or 0 */
	int32_t holder; /* the owner of that mutex, or with no address a thread that must exit; or 0
			 */
	uint64_t asleep_since_ns;
};

/* Pointers point into the bytes that were decoded. Absent fields are 0, or UNKNOWN_ID. */
struct kernel_record {
	uint32_t type; /* PERF_RECORD_*. MMAP2 becomes MMAP, and LOST_SAMPLES becomes LOST */
	uint16_t misc;
	uint64_t time_ns, id, stream_id;
	int32_t pid, tid, cpu;
	union {
		struct kernel_sample sample;
		struct kernel_map map;
		const char *comm;
		struct {
			int32_t pid, tid;
		} parent; /* of a fork or an exit */
		struct {
			uint64_t cookie, length;
			const uint8_t *addresses; /* for load_u64(), with no marks */
		} deferred;
		struct awaited awaited;
		struct {
			const char *text;
			uint64_t read_by_ns; /* the reading began at the record's time */
		} command_line;
		struct {
			const uint8_t *bytes;
			size_t size;
		} made; /* of an interpreter's frames or function */
		int32_t other_tid; /* of a switch on a whole CPU */
		uint64_t lost;
		uint64_t amount; /* of a type that only the recorder makes */
	};
	struct kernel_values values; /* of a sample or a READ record; `count` is 0 if none */
};

/* `bytes` is one whole record. Of an unknown type, only the common fields are filled in. */
struct error *kernel_record_decode(const struct kernel_layout *layout, const void *bytes,
				   size_t size, struct kernel_record *record) MUST_USE;

/*
 * The id and the time of a record, to choose its layout and its turn before it is decoded. Any
 * layout serves that agrees with its own on the fields up to these. Each is 0 if absent.
 */
uint64_t kernel_record_id(const struct kernel_layout *layout, const void *bytes, size_t size);
uint64_t kernel_record_time(const struct kernel_layout *layout, const void *bytes, size_t size);

static inline bool record_is_exec(const struct kernel_record *record)
{
	return record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
}
