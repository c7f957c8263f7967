/*
 * libleadsamp reads leadsamp recordings and perf.data files. Link with `pkg-config --libs
 * leadsamp`.
 *
 * Every struct belongs to the library, which may add fields at the end in a later version: use them
 * only through the pointers that it returns. Text is NUL-terminated, and NULL where it is unknown.
 * Names come from the workload, and may hold any other byte.
 *
 * One thread at a time may use a recording. Different recordings share nothing.
 */
#ifndef LEADSAMP_H
#define LEADSAMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct leadsamp_recording;

struct leadsamp_event {
	const char *name;
	const char *unit; /* "ns" for a clock, "" for a plain count */
	double scale; /* a count times this is in `unit` */
	size_t leader; /* the index of its group's leader, which may be its own */
	/* NULL, or why it could not count. Its numbers are then 0, and mean nothing. */
	const char *unavailable;
	/* By the samples that place it in a profile: its own if it took any, else its leader's. */
	uint64_t samples;
	uint64_t total, sampled, gap, tail; /* total = sampled + gap + tail */
	double coverage; /* the share of the time in which it counted; NaN if unknown */
	int total_from_kernel; /* 0 if `total` is only the sum of the readouts */
};

/* Only a sample and a member's sample have a place in the code. */
enum leadsamp_kind {
	LEADSAMP_SAMPLE = 0,
	LEADSAMP_GAP = 1, /* counts that belong to no known function */
	LEADSAMP_TAIL = 2, /* counts after a task's last sample */
	LEADSAMP_MEMBER = 3 /* a member's sample of itself; only with LEADSAMP_WITH_MEMBERS */
};

struct leadsamp_frame {
	uint64_t ip;
	const char *symbol; /* demangled */
	const char *object;
};

/* What one task, or one CPU, counted since its previous readout. */
struct leadsamp_readout {
	enum leadsamp_kind kind;
	const char *cause; /* of a gap: lost, throttled, damaged, kernel, user or stalled */
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	int32_t cpu, pid, tid; /* -1 if unknown */
	const char *comm;
	size_t event; /* the group's leader, or the member that sampled */
	/*
	 * By event index. Over all readouts they add up to the totals: so they are 0 outside the
	 * group, and in a member's sample.
	 */
	const uint64_t *counts;
	uint64_t weight; /* the count of `event` that a sample stands for; 0 in a gap or a tail */
	/* The sampled place, then its callers if they were recorded. None in a gap or a tail. */
	const struct leadsamp_frame *const *frames;
	size_t frame_count;
	int truncated; /* the outermost callers are missing */
};

/* Something to know before trusting the numbers. */
struct leadsamp_finding {
	const char *code; /* such as incomplete, damaged, lost or multiplexed */
	const char *message;
};

/* A flag of leadsamp_open(). */
#define LEADSAMP_WITH_MEMBERS 1U

/*
 * Opens and checks a file; "-" is standard input. On failure it returns NULL and, unless `error` is
 * NULL, sets `*error` to a message for the caller to free(). A file that was cut short or damaged
 * opens, with a finding.
 */
struct leadsamp_recording *leadsamp_open(const char *path, unsigned flags, char **error);

/* These count from 0, and return NULL past the last. The results hold until leadsamp_close(). */
const struct leadsamp_event *leadsamp_get_event(const struct leadsamp_recording *recording,
						size_t index);
const struct leadsamp_finding *leadsamp_get_finding(const struct leadsamp_recording *recording,
						    size_t index);

/*
 * Returns 1 with the next readout in time order, 0 at the end, or -1 with `*error` set as above;
 * after that, only leadsamp_close() is of use. The readout holds until the next call, and its
 * symbols and objects until leadsamp_close().
 */
int leadsamp_next(struct leadsamp_recording *recording, const struct leadsamp_readout **readout,
		  char **error);

/* A fact about a readout, such as pid or cmdline. Which there are depends on the recording. */
struct leadsamp_field {
	const char *name;
	const char *type; /* integer, unsigned, id, address, duration, text or flag */
	const char *scope; /* what has one value of it: process, thread, row or frame */
};

struct leadsamp_value {
	const char *text; /* NULL unless the type is text */
	int64_t number; /* of an unsigned or an address, its bits; a duration is in nanoseconds */
};

/* It counts from 0, and returns NULL past the last. The result holds until leadsamp_close(). */
const struct leadsamp_field *leadsamp_get_field(const struct leadsamp_recording *recording,
						size_t index);
/*
 * The value of the field with that index in the readout that leadsamp_next() last gave, for as long
 * as that holds. NULL if it is unknown.
 */
const struct leadsamp_value *leadsamp_get_value(struct leadsamp_recording *recording, size_t index);

/* NULL is allowed. */
void leadsamp_close(struct leadsamp_recording *recording);

/* Arrow's C interfaces, with the layout and the guards that its specification fixes. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4
struct ArrowSchema {
	const char *format, *name, *metadata;
	int64_t flags, n_children;
	struct ArrowSchema **children, *dictionary;
	void (*release)(struct ArrowSchema *);
	void *private_data;
};

struct ArrowArray {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct ArrowArray **children, *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
	int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
	const char *(*get_last_error)(struct ArrowArrayStream *);
	void (*release)(struct ArrowArrayStream *);
	void *private_data;
};
#endif

/*
 * The caller's own. Set it to zeros, and `size` to its sizeof, so that later versions can add
 * fields. Texts are as after the flags of the same names, and each list ends in NULL.
 */
struct leadsamp_options {
	size_t size;
	const char *time;
	const char *const *pid, *const *tid, *const *cpu, *const *comm, *const *region;
	const char *const *symbols, *const *dsos, *const *focus, *const *ignore, *const *hide;
	const char *const *columns; /* the ones to keep; NULL for all */
	/* These two are for leadsamp_readouts() alone. */
	int members; /* add the members' samples of themselves, and the column `weight` */
	/*
	 * Decode no readouts. There are then no rows, no `events` in the metadata, and only the
	 * findings that need no readouts. Those of `columns` that the file lacks are left out.
	 */
	int schema_only;
	/* These are for leadsamp_report() alone. */
	const char *const *sort, *const *metrics;
	const char *event;
	uint64_t time_quantum_ns;
	int children, tree, inlined;
	int own_code; /* for both */
	const char *const *where; /* for both */
	uint64_t limit; /* for leadsamp_report(), whose rows then have the column `other` */
	int critical_path; /* for both: unless 0, add the event critical-time */
	const char *slower_than; /* for both */
	const char *const *during; /* for both */
	uint64_t reserved; /* must be 0 */
};

/*
 * The rows of `leadsamp script` and of `leadsamp report`, as a stream for the caller to release.
 * They return 0, or -1 with `*error` set as by leadsamp_open(). `options` may be NULL.
 *
 * Look at the schema's metadata, as a damaged file opens too. Its key "leadsamp" holds a JSON
 * object with the `findings` of these rows, each a `code` and a `message`, and the `events`, each
 * with its `name`, `unit`, `scale`, `coverage` and `unavailable`.
 */
int leadsamp_readouts(const char *path, const struct leadsamp_options *options,
		      struct ArrowArrayStream *stream, char **error);
int leadsamp_report(const char *path, const struct leadsamp_options *options,
		    struct ArrowArrayStream *stream, char **error);

/* For Python bindings: the destructor of a PyCapsule that holds a stream from malloc(). */
void leadsamp_destroy_capsule(void *capsule);

#ifdef __cplusplus
}
#endif

#endif
