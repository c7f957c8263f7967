/* What a recording holds, apart from how it is stored (docs/format.md). */
/* An enum that is stored grows just above its _OTHER or _END, which stands for all later values. */
#pragma once

#include "base/arena.h"
#include "format/field.h"

enum {
	EVENTS_MAX = 4096,
	GROUP_EVENTS_MAX = 64,
	STACK_DEPTH_MAX = 1024,
	OBJECTS_MAX = 1 << 20,
	REGIONS_MAX = 1 << 17, /* a name counts once for each place where it is nested */
	NAME_BYTES_MAX = 65536,
	PATH_BYTES_MAX = 4096,
	BUILD_ID_BYTES_MAX = 20,
	COMM_BYTES = 16,
	UNKNOWN_ID = -1, /* as a pid, tid or cpu */
};

enum event_flag {
	EVENT_CLOCK = 1 << 0, /* counts nanoseconds and samples by timer */
	EVENT_USER_ONLY = 1 << 1, /* takes no samples in the kernel */
	EVENT_SAMPLES = 1 << 2, /* samples on its own overflow: leaders, and members without :S */
	EVENT_FREQUENCY = 1 << 3, /* `period` is in Hz, and the kernel varies the true period */
	EVENT_KERNEL_ONLY = 1 << 4, /* takes no samples in user mode */
	EVENT_WAITS = 1 << 5, /* see event_kind() */
	EVENT_OF_CORE = 1 << 6, /* a hardware counter of a core, which may run and yet not count */
	EVENT_SIGNED = 1 << 7, /* see event_kind() */
	EVENT_WEIGHED = 1 << 8, /* each sample stands for others, so sums by code are estimates */
	EVENT_FLAGS_END,
};

/* The event that readers derive from the waits. It is never stored. */
#define CRITICAL_TIME "critical-time"

/* Those of `--heap`. Readers derive the last, which is never stored. */
#define ALLOCATIONS "allocations"
#define ALLOCATED_BYTES "allocated-bytes"
#define LIVE_BYTES "live-bytes"
#define RESIDENT_BYTES "resident-bytes"
#define PEAK_BYTES "peak-bytes"
#define BYTES_UNIT "bytes"
/* Of a weighed sample: how much of a count in bytes is its own, and so is certain. */
#define BLOCK_SIZE_FIELD "block_size"

enum event_kind {
	EVENT_KIND_COUNTER, /* a readout has what was counted since the one before */
	EVENT_KIND_DURATION, /* a readout stands at its end, and counts the time since its start */
	EVENT_KIND_SIGNED, /* as a counter, but its counts are in two's complement */
};

/* How an event was asked for, where the recording alone would not tell. */
enum event_request {
	ASKED_PERIOD = 1 << 0, /* `period` is not the default */
	ASKED_AS_MEMBER = 1 << 1, /* even if an old kernel made it a leader */
	ASKED_LEADER_ONLY = 1 << 2, /* its group has :S */
	ASKED_END,
};

struct event {
	const char *name;
	const char *unit; /* "ns" for clocks, "" for plain counts */
	const char *unavailable; /* why it cannot count, or NULL. Its counts are then all 0 */
	double scale; /* a count times this is in `unit` */
	uint64_t period; /* with EVENT_SAMPLES; 0 if unknown */
	uint32_t leader; /* its own index for a leader. A group's events stand together */
	uint32_t flags;
	/* For -e, as EVENT/TERMS/MODIFIERS with no period. NULL if unknown, as `asked` then is. */
	const char *spelling;
	uint32_t asked;
	uint32_t core_kinds; /* on a hybrid CPU, a bit for each kind that it counts on; else 0 */
	struct field_list fields; /* those that its readouts have */
	const struct trace_layout *trace; /* not stored: where its raw samples hold them, or NULL */
};

static inline enum event_kind event_kind(const struct event *event)
{
	return event->flags & EVENT_WAITS    ? EVENT_KIND_DURATION
	       : event->flags & EVENT_SIGNED ? EVENT_KIND_SIGNED
					     : EVENT_KIND_COUNTER;
}

static inline double count_as_real(enum event_kind kind, uint64_t count)
{
	return kind == EVENT_KIND_SIGNED ? (double)(int64_t)count : (double)count;
}

/* Whether a counter of the kernel's is behind it. The total of any other is the recorder's sum. */
static inline bool event_has_counter(const struct event *event)
{
	return !(event->flags & (EVENT_WAITS | EVENT_SIGNED | EVENT_WEIGHED));
}

static inline struct value count_as_value(enum event_kind kind, uint64_t count)
{
	return (struct value){ kind == EVENT_KIND_SIGNED ? VALUE_SIGNED : VALUE_NUMBER,
			       .number = count };
}

/* A call is the difference of two readouts of one thread. */
struct call_kind {
	const char *name;
	uint32_t event; /* the leader of the group that is read */
	struct field_list fields;
};

/* The period in counts, or 0 if it varies. For a clock, the kernel fixes it from the frequency. */
uint64_t event_fixed_period(const struct event *event);
/* Whether all running code causes it, at a rate that varies only so much. */
bool event_is_steady(const char *name, const char *unit);

enum {
	/* The kernel raises a shorter period of a clock to this. */
	TIMER_PERIOD_MIN_NS = 10000,
};

enum {
	STACK_COPY_BYTES_MAX = 65528, /* the kernel's limit */
	STACK_COPY_BYTES_ENOUGH = 16384, /* for 95% of the stacks of ordinary programs */
};

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTER,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_JOINED, /* as DWARF, and on along frame pointers wherever that ends */
	CALL_GRAPH_OTHER,
};

const char *call_graph_name(enum call_graph call_graph); /* NULL for CALL_GRAPH_NONE */

static inline bool call_graph_uses_dwarf(enum call_graph call_graph)
{
	return call_graph == CALL_GRAPH_DWARF || call_graph == CALL_GRAPH_JOINED;
}

#define FILTER_FLAG "--filter"

enum {
	FLAG_OF_CALLS = UINT32_MAX,
	RECORD_FLAGS_MAX = 1 << 13,
};

/* One that followed the -e of an event, or that chose the calls. */
struct record_flag {
	uint32_t event; /* or FLAG_OF_CALLS */
	const char *name, *value; /* each one word; the value may be empty */
};

/* What was measured, and where. Text is never NULL, and lives in `arena`. */
struct description {
	VECTOR(struct event) events;
	VECTOR(struct field_spec) fields; /* beside those that every recording has */
	VECTOR(struct call_kind) call_kinds;
	const char *producer; /* leadsamp 0.1.0 */
	const char *command; /* the workload, quoted for a shell */
	const char *target; /* the flags that chose it, such as "-p 70"; "" for a command */
	const char *host, *kernel, *architecture, *cpu_model;
	uint32_t cpu_count;
	enum call_graph call_graph;
	uint32_t stack_bytes; /* the most that a sample copies for DWARF; 0 if unknown */
	uint64_t start_ns; /* CLOCK_MONOTONIC, as every other time */
	uint64_t start_unix_ns;
	uint64_t batch, round; /* a number that only its runs have, and from 1; or 0 */
	uint64_t marker_ns; /* what a marker of a call costs */
	bool on_whole_cpus; /* the counters belonged to CPUs, and not to tasks */
	bool is_part; /* of a longer run */
	uint64_t part_from_ns; /* then: how long after that run's start this one's is */
	VECTOR(struct record_flag) flags;
	string_vector formulas; /* of metric sets, each NAME=EXPRESSION */
	struct arena arena;
};

void description_init(struct description *description);
void description_deinit(struct description *description);
/* It copies the texts. */
void description_add_flag(struct description *description, uint32_t event, const char *name,
			  const char *value);
/* The kernel counted only the hits that passed this; NULL if it counted all. */
const char *event_filter(const struct description *description, uint32_t event);

/*
 * How many counts a readout of `event` holds. They are those of the events from `event` on: the
 * whole group for a leader, and only its own for a member.
 */
uint32_t readout_width(const struct description *description, uint32_t event);

static inline bool event_leads(const struct description *description, uint32_t event)
{
	return description->events.items[event].leader == event;
}

static inline bool event_is_duration(const struct description *description, uint32_t event)
{
	return event_kind(&description->events.items[event]) == EVENT_KIND_DURATION;
}

/* No process has a resident size of 0. That level says that none ran, or none had been read yet. */
static inline bool event_lacks_zero(const struct description *description, uint32_t event)
{
	return !description->is_part &&
	       !strcmp(description->events.items[event].name, RESIDENT_BYTES);
}

/* A weighed event has no members. */
static inline bool event_is_weighed(const struct description *description, uint32_t event)
{
	return description->events.items[event].flags & EVENT_WEIGHED &&
	       event_leads(description, event) && !event_is_duration(description, event) &&
	       readout_width(description, event) == 1;
}

static inline bool description_has_waits(const struct description *description)
{
	vector_for_each(event, &description->events)
		if (event_kind(event) == EVENT_KIND_DURATION)
			return true;
	return false;
}

/* The event whose samples place `event` in a profile: itself if it samples, else its leader. */
static inline uint32_t event_placed_by(const struct description *description, uint32_t event)
{
	const struct event *placed = &description->events.items[event];
	return placed->flags & EVENT_SAMPLES ? event : placed->leader;
}

enum readout_kind {
	READOUT_SAMPLE,
	READOUT_GAP,
	READOUT_TAIL,
};

enum gap_cause {
	GAP_NONE,
	GAP_LOST,
	GAP_THROTTLED,
	GAP_DAMAGED,
	GAP_KERNEL,
	GAP_STALLED,
	GAP_USER,
	/* Waits with no stack. */
	GAP_SHORT,
	GAP_RUNNABLE,
	GAP_NO_STACK,
	/* Calls that are inexact. */
	GAP_UNPAIRED,
	GAP_UNCOUNTED,
	GAP_OTHER, /* also a row of a kind that this version does not know */
	GAP_CAUSES,
};

const char *readout_kind_name(enum readout_kind kind);
const char *gap_cause_name(enum gap_cause cause); /* NULL for GAP_NONE */

/* Whose counts a readout holds. */
struct origin {
	uint64_t stream; /* numbered from 1 in a recording; 0 for counts of no one stream */
	int32_t pid, tid, cpu;
	char comm[COMM_BYTES]; /* padded with NULs; "" if unknown */
	uint32_t process; /* the number of its process_record, or 0 */
	uint32_t region; /* the innermost that the thread was in, or 0 */
};

/* Where the readout of a wait is only a piece of it. */
enum wait_clip {
	WAIT_BEGAN_EARLIER = 1 << 0,
	WAIT_GOES_ON = 1 << 1,
	/* Never stored: a reader cut this piece off, and a later one counts as the readout. */
	ROW_CONTINUES = 1 << 2,
	/* Nor is this: a member's piece that its leader has only in a readout with no task. */
	ROW_OF_REMAINDER = 1 << 3,
	/* Nor this, as no wait is a member: it is the sum of several pieces, and ends with the
	 * last. */
	WAIT_IS_JOINED = ROW_OF_REMAINDER,
};

/* One stream's counts since its previous readout. */
struct readout {
	enum readout_kind kind;
	enum gap_cause cause;
	uint32_t event; /* the leader, or the member that sampled itself */
	uint64_t time_ns;
	struct origin origin;
	const uint64_t *counts; /* readout_width() of them */
	uint8_t clipped; /* enum wait_clip */
	bool is_recursive; /* of a call: it lies within another of its name */
	struct field_values values;
};

/* An address, and where in which object it fell when it ran. */
struct location {
	uint64_t ip;
	uint64_t offset; /* of the instruction: for a return address, that of the byte before */
	uint32_t object; /* 0 if no map held it */
	uint32_t function; /* not stored: query/replay/ fills it in */
};

static inline uint64_t location_bias(const struct location *location)
{
	return location->ip - location->offset;
}

enum object_kind {
	OBJECT_FILE, /* offsets are those in the file */
	OBJECT_KERNEL, /* the kernel or a module; offsets are addresses */
	OBJECT_VDSO, /* offsets are those in its image */
	OBJECT_ANONYMOUS, /* one process's generated code; offsets are addresses */
	OBJECT_OTHER,
};

const char *object_kind_name(enum object_kind kind);

struct object_record {
	uint32_t id; /* from 1 */
	enum object_kind kind;
	const char *path;
	const char *problem; /* why its names could not be read, or NULL */
	uint8_t build_id[BUILD_ID_BYTES_MAX];
	uint8_t build_id_size;
	bool has_namesake; /* not stored: one of its functions is called as its file is */
	/* Nor are these, which query/replay/own_code.h works out. */
	bool is_system; /* none of it is a program's own code */
	uint32_t runtimes; /* a bit for each that is linked into it */
};

struct function_record {
	uint32_t object;
	uint64_t start, size; /* in the object's offsets */
	const char *name; /* as in the symbol table, still mangled */
	bool unnamed; /* only its range is known, and `name` is FILENAME+0xSTART */
	/* For generated code. */
	uint32_t source_size;
	const char *source; /* its lines, as symbols/jit/source_table.h reads them */
	uint64_t since_ns; /* until then, the earlier functions that it overlaps hold */
};

/* A name, where it is nested. */
struct region_record {
	uint32_t id; /* from 1 */
	uint32_t parent; /* a lower one, or 0 */
	const char *name;
};

/* A process, for as long as it runs one program. */
struct process_record {
	uint32_t id; /* from 1 */
	uint32_t parent; /* a lower one that forked it, or 0 */
	uint32_t before_exec; /* a lower one of the same process, or 0 */
	int32_t pid;
	uint64_t start_ns, end_ns; /* its fork or exec, and its exec or exit; 0 if not seen */
	bool has_values; /* if not, those of an earlier record hold */
	struct field_values values;
};

enum journal_type {
	JOURNAL_MAP = 1,
	JOURNAL_COMM,
	JOURNAL_EXEC,
	JOURNAL_FORK,
	JOURNAL_EXIT,
	JOURNAL_LOST,
	JOURNAL_THROTTLE,
	JOURNAL_UNTHROTTLE,
	JOURNAL_NOTE,
	JOURNAL_OFF, /* counting was switched off, until this entry's time */
};

enum lost_records {
	LOST_SAMPLES,
	LOST_EXITS,
	LOST_MAPS_AND_TASKS,
	LOST_SWITCHES,
	LOST_KINDS,
	LOST_WAIT_STACKS, /* never stored, as the recorder then reads them from outside */
};

/* Something that happened beside the readouts. */
struct journal_entry {
	enum journal_type type;
	uint64_t time_ns;
	int32_t pid, tid, cpu;
	union {
		struct {
			uint64_t start, size, offset;
			uint32_t object;
		} map;
		const char *comm; /* JOURNAL_COMM and JOURNAL_EXEC */
		struct {
			int32_t pid, tid;
		} parent; /* JOURNAL_FORK */
		struct {
			enum lost_records what;
			uint64_t count; /* 0 if the kernel did not say */
			uint64_t since_ns;
		} lost;
		uint64_t off_since_ns;
		uint32_t event; /* JOURNAL_THROTTLE and JOURNAL_UNTHROTTLE */
		struct {
			const char *code, *message;
		} note; /* a finding that only the recorder could make */
	};
};

/* NULL for a type that this version does not know. */
const char *journal_type_name(uint64_t type);

struct event_total {
	bool known; /* whether `count` is the kernel's own */
	uint64_t count;
	uint64_t running_ns; /* how long its group was counting */
	uint64_t expected_ns; /* how long it should have been; 0 if unknown */
	uint64_t throttled_ns;
	bool of_stretch; /* in a part: `count` is the kernel's, but the readouts need not add up to
			    it */
};

/* How the recording ended. */
struct summary {
	VECTOR(struct event_total) totals; /* one for each event */
	uint64_t end_ns;
	uint64_t wall_ns; /* from the start of counting to its end, less the time switched off */
	int32_t exit_status; /* the command's, as a shell gives it; -1 without one */
};
