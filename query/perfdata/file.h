/* What a perf.data file says about itself: its events, its machine and where its records lie. */
#pragma once

#include "base/map.h"
#include "base/string_table.h"
#include "format/kernel_record.h"
#include "query/perfdata/stream.h"

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

enum {
	PERF_MAGIC_BYTES = 8,
};

struct perf_file_event {
	struct perf_event_attr attr; /* zeros where the file's is shorter */
	struct kernel_layout layout;
	const char *name, *unit; /* NULL unless the file gives them */
	double scale;
	/* Set by perf_find_groups(). */
	bool has_samples;
	uint32_t read_by; /* 1 + the nearest event whose samples hold its value, or 0 */
};

/* One opening of an event, for a CPU or a thread. */
struct perf_source {
	uint64_t id;
	uint32_t event;
	uint32_t ring; /* 0 if unknown */
	int32_t cpu; /* or UNKNOWN_ID */
	bool whole_cpu; /* known to follow no one task */
};

struct perf_build_id {
	uint8_t bytes[BUILD_ID_BYTES_MAX];
	uint8_t size; /* 0 where the file gives one path several */
};

/* A file with records. */
struct perf_part {
	int fd;
	struct perf_section data;
};

struct perf_file {
	int fd;
	struct perf_section data;
	/* The first is this file, and any others are its folder's. */
	VECTOR(struct perf_part) parts;
	uint64_t modified_unix_ns;
	bool piped; /* what describes it arrives as records */
	bool unfinished; /* perf was killed, or the file was cut */
	bool bad_description; /* some of it was malformed, and is not used */
	bool has_aux_trace;
	bool counts_only; /* from `perf stat record` */
	bool part_of_folder; /* from `perf record --threads` */

	VECTOR(struct perf_file_event) events;
	VECTOR(struct perf_source) sources; /* the first is for records with no id */
	struct map source_by_id;
	string_vector listed_names; /* of the events; a pipe may bring them before the events */
	struct string_table built_paths;
	VECTOR(struct perf_build_id) build_ids; /* of each of those paths */

	/* NULL or 0 unless the file gives them. */
	const char *version, *host, *kernel, *architecture, *cpu_model;
	string_vector arguments; /* perf's own */
	struct map format_by_id; /* of tracepoints: places in `formats` */
	string_vector formats;
	uint32_t cpu_count;
	uint64_t interval_ns; /* of `perf stat record -I` */
	struct arena arena;
};

/* Whether a file that starts with these PERF_MAGIC_BYTES is perf's, in either byte order. */
bool is_perf_magic(const uint8_t *bytes);

/* Takes `fd`, a regular file that starts with such a magic. The result has at least one event. */
struct error *perf_file_create(int fd, struct perf_file **result) MUST_USE;
void perf_file_destroy(struct perf_file *file);
DEFINE_AUTO_DESTROY(perf_file)

/* The number of the id's source, or 0. */
static inline uint32_t perf_file_source(const struct perf_file *file, uint64_t id)
{
	const uint32_t *source = map_find(&file->source_by_id, id, 0);
	return source ? *source : 0;
}

/* NULL if the file has none for that path. */
const struct perf_build_id *perf_file_build_id(struct perf_file *file, const char *path);

static inline bool perf_is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* By the `misc` of a record's header. */
static inline bool perf_is_guest(unsigned misc)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}
