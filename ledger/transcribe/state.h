/* What the parts of a transcriber share. */
#pragma once

#include "ledger/heap/heap.h"
#include "ledger/transcribe/block_writer.h"
#include "ledger/transcribe/interpreted.h"
#include "ledger/transcribe/marked_files.h"
#include "ledger/transcribe/processes.h"
#include "ledger/transcribe/stacks.h"
#include "ledger/transcribe/syscalls.h"
#include "ledger/transcribe/tasks.h"
#include "ledger/transcribe/transcriber.h"
#include "ledger/transcribe/waits.h"

struct ring_history {
	uint64_t last_ns[LOST_KINDS]; /* of the last record of each kind */
	bool last_was_loss;
	int32_t thread; /* if the ring is one thread's, and that has had its last read; else 0 */
	/* A leader's throttle, kept until the next record tells which event overflowed too often.
	 */
	struct reading throttle;
	bool holds_throttle;
};

/* The last sample that a worker was allowed to take beside others, and its task's names. */
struct admission {
	const struct counter *counter; /* NULL for none */
	uint64_t stream_id;
	int32_t pid, tid, cpu;
	uint32_t process;
	char comm[COMM_BYTES];
};

/* With what a thread takes a sample. It is the context of its ledger. */
struct worker {
	struct transcriber *transcriber;
	struct stack_walker *walker;
	struct thread_blocks *thread_blocks;
	struct ledger *ledger;
	struct error **failure;
	const struct kernel_record *sample; /* that is being fed; NULL for a wait */
	const struct counter *counter; /* the sample's */
	struct stack stack; /* the wait's */
	struct admission admitted;
};

struct transcriber {
	const struct description *description;
	struct writer *writer;
	struct namer *namer;
	struct ledger *ledger;
	struct block_writer block_writer;
	struct counters counters;
	struct tasks tasks;
	struct process_table processes;
	struct waits waits;
	struct interpreted interpreted;
	struct regions regions;
	struct marked_files marked_files;
	struct data_addresses *data_addresses; /* or NULL */
	struct syscalls syscalls; /* with no plan unless they are traced */
	struct boundary_reader boundaries;
	struct heap *heap; /* or NULL; not owned */
	uint64_t calls, inexact_calls;
	struct call_watcher call_watcher;
	uint64_t off_since_ns; /* as far as it is not yet stored; 0 while counting is on */
	VECTOR(struct ring_history) rings;
	uint64_t stopped_ns; /* when counting was switched off; 0 while it is on */
	struct writer_plan writing;
	bool looks_back;
	bool exits_missing; /* some inherited group gets no READ records */
	uint64_t now_ns;
	uint32_t wait_events[WAIT_KINDS];
	struct worker in_turn; /* for the records that are fed in order of time */
	VECTOR(struct shared_worker *) workers;
	struct error *failure; /* the first */
	struct recording_status recording_status;
	/* The first worker writes to it, so it lies apart from what the others read. */
	struct stack_walker walker;
};

static inline bool is_in_parts(const struct transcriber *transcriber)
{
	return transcriber->writing.switches || transcriber->writing.last_ns;
}

/* A copy of the first failure, or NULL. */
struct error *failure_so_far(const struct transcriber *transcriber);
void store_journal(struct transcriber *transcriber, const struct journal_entry *entry);
/* If counting is switched off, the stretch until then. */
void store_off_time(struct transcriber *transcriber, uint64_t time_ns);
/* The sample that trips a throttle comes right after it. `next` is NULL for any other record. */
void release_throttle(struct transcriber *transcriber, struct ring_history *ring,
		      const struct reading *next);

/* Fills in the process and the comm. `context` is the transcriber. */
void name_task(void *context, struct origin *origin);
void prepare_for_calls(struct transcriber *transcriber);
/* A stream's last values. */
void feed_last_read(struct transcriber *transcriber, const struct counter *counter,
		    const struct kernel_record *record);
/* The sample of a marker, or of the member that reads an inherited group at each switch. */
void feed_marker(struct transcriber *transcriber, const struct counter *counter,
		 const struct kernel_record *record);

void feed_heap_stack(struct transcriber *transcriber, const struct counter *counter,
		     const struct kernel_record *record);
/* Stores what happened on the heap until then, if that is recorded. `so_far` may be NULL. */
void store_heap(struct transcriber *transcriber, uint64_t time_ns, struct summary *so_far);

/* Some kernels give the cuts of all groups one id. Each is the last of its own values. */
const struct counter *cutter_of(const struct transcriber *transcriber, const struct counter *named,
				const struct kernel_values *values);
/* `values` has room for GROUP_EVENTS_MAX. */
struct reading arrange_reading(const struct worker *worker, const struct counter *counter,
			       const struct kernel_record *record, uint64_t *values);
/* That of an event, or the cut of a group that is not inherited. */
void take_sample(struct worker *worker, const struct counter *counter,
		 const struct kernel_record *record);
/* A ledger's sink, whose context is a worker. */
void store_readout(void *context, struct readout *readout);

/* Takes what the workers have counted, and their failures. */
void workers_gather(struct transcriber *transcriber, bool with_blocks);
void workers_deinit(struct transcriber *transcriber);
