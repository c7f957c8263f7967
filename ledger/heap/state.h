/* What the parts of a heap share. */
#pragma once

#include "base/string_table.h"
#include "ledger/heap/heap.h"
#include "ledger/heap/weights.h"

/* These two mirror the table's entries, by their places. */
struct thread_mirror {
	bool is_open;
	struct origin origin; /* it is named once `ended_ns` is set */
	uint64_t started_ns;
	uint64_t ended_ns; /* by the record of its exit or exec; 0 without one */
	uint64_t gone_ns; /* when it was found to exist no more; or 0 */
	struct class_account classes[HEAP_CLASSES];
};

enum block_stage {
	BLOCK_UNSEEN,
	BLOCK_WEIGHED,
	BLOCK_STORED,
};

struct block_mirror {
	enum block_stage stage;
	uint32_t thread;
	uint64_t born_ns;
	struct weighed_block weighed;
	struct origin origin;
	enum gap_cause cause; /* if it has no stack */
	struct stack stack; /* it owns the locations */
};

/* A process, and the program that it runs now. */
struct heap_process {
	int32_t pid;
	char comm[COMM_BYTES];
	uint64_t exec_ns; /* 0 once it is known whether the program's heap is seen */
	uint64_t started_ns, ended_ns, gone_ns; /* as of a thread */
	bool awaits_map, has_sampler, is_bypassed, has_last_size;
	bool is_unseen; /* as judged, here or in the process that it is a fork of */
	uint32_t traits; /* enum program_trait */
	uint32_t threads; /* beyond one */
	uint64_t resident_bytes; /* as stored */
	struct origin origin; /* as last named */
};

struct resident_reading {
	uint64_t time_ns, bytes;
	int32_t pid;
};

struct heap {
	struct heap_table *table;
	const struct description *description;
	struct heap_sink sink;
	uint32_t first_event, size_field;
	VECTOR(struct thread_mirror) threads;
	VECTOR(struct block_mirror) blocks;
	uint64_t stored_until_ns, end_ns, next_survey_ns; /* the second is 0 until the finish */
	uint64_t totals[HEAP_EVENTS], tails[HEAP_EVENTS], strays[HEAP_MEASURES];
	double live_variance;
	struct findings findings;

	VECTOR(struct heap_process) processes;
	struct map process_by_pid;
	int32_t command_pid; /* the first process; or 0 */
	VECTOR(struct resident_reading) readings; /* in time order, and not yet stored */
	struct string_table inspected, reported; /* files; and the findings so far */
	u32_vector traits_by_file;
	uint64_t lost_until_ns; /* of records of tasks */
	bool saw_whole_program, saw_resident_size;
};

void heap_store_tail(struct heap *heap, enum heap_event event, uint64_t time_ns,
		     const struct origin *origin, uint64_t count);
/* An empty gap says that a task's counts are not 0. As live bytes, it holds for later times too. */
void heap_store_unseen(struct heap *heap, uint64_t time_ns, const struct origin *origin);
void heap_name(const struct heap *heap, struct origin *origin);
bool task_is_gone(int32_t pid, int32_t tid);

void heap_processes_deinit(struct heap *heap);
/* NULL if it is not known. The pointer holds until the next that is added or forgotten. */
struct heap_process *heap_find_process(const struct heap *heap, int32_t pid);
void heap_processes_follow(struct heap *heap, const struct kernel_record *record);
/* One of its threads has the sampler. */
void heap_processes_meet(struct heap *heap, const struct thread_mirror *thread,
			 const struct heap_thread *entry);
/* Reads their resident sizes, and finds those that are gone. */
void heap_processes_survey(struct heap *heap, uint64_t now_ns);
void heap_processes_advance(struct heap *heap, uint64_t time_ns);

enum program_trait {
	PROGRAM_IS_STATIC = 1 << 0,
	PROGRAM_IS_GO = 1 << 1,
	PROGRAM_HAS_ALLOCATOR = 1 << 2,
};

/* Of the file that a record of a map names. */
uint32_t program_traits(struct heap *heap, const struct kernel_record *record);
/* Whether it is known by now that some of its heap is in no count. */
bool program_is_unseen(const struct heap_process *process);
/* Says what cannot be seen of the program's heap, if anything. */
void judge_program(struct heap *heap, struct heap_process *process);
