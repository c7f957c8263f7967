/*
 * Kernel records in, a recording out: the path that the recorder and the perf.data reader share.
 * Feed it in time order, from one thread at a time. After a failed write it takes no more.
 */
#pragma once

#include "format/writer.h"
#include "ledger/account/account.h"
#include "ledger/transcribe/counters.h"

struct heap;
struct syscall_plan;
struct transcriber;

/* Writes the header and the description. `description` must outlive the transcriber. */
struct error *transcriber_create(struct writer_plan plan, const struct description *description,
				 struct transcriber **transcriber) MUST_USE;
void transcriber_destroy(struct transcriber *transcriber);
DEFINE_AUTO_DESTROY(transcriber)

/*
 * Before any record, for a scratch recording of a workload that was over by that time: see
 * namer_look_back(). It then has no transcript.
 */
void transcriber_look_back(struct transcriber *transcriber, uint64_t ended_unix_ns, bool ran_here);

/* Before any record: the counters are a cgroup's, while forks and exits are those of all tasks. */
void transcriber_keep_to_cgroup(struct transcriber *transcriber);

/* Before any record. See struct jit_policy. */
void transcriber_ask_runtimes(struct transcriber *transcriber, unsigned flagged);

/* Before any record. `plan` may be NULL, and must outlive the transcriber. */
void transcriber_trace_syscalls(struct transcriber *transcriber, const struct syscall_plan *plan);

/* The same. `heap` may be NULL, and its owner finishes it before the transcriber. */
void transcriber_follow_heap(struct transcriber *transcriber, struct heap *heap);

/* Before its first record. */
void transcriber_add_counter(struct transcriber *transcriber, const struct counter *counter);
const struct counter *transcriber_find_counter(const struct transcriber *transcriber, uint64_t id);

/*
 * `record` came from `counter`, and was decoded with its layout. A READ record holds the last
 * values of a stream: it comes from a group's helper for exits, or from its leader.
 */
struct error *transcriber_feed(struct transcriber *transcriber, const struct counter *counter,
			       const struct kernel_record *record) MUST_USE;
/*
 * The sample ring had no room after the record that was last fed from it. The kernel reports a
 * loss only ahead of the next record that fits, which may be after a task's exit, or never.
 */
void transcriber_ring_was_full(struct transcriber *transcriber, uint32_t ring);
/* They were lost somewhere between the start and now. */
void transcriber_add_untimed_loss(struct transcriber *transcriber, uint64_t samples);
/* Stores a finding. */
void transcriber_note(struct transcriber *transcriber, enum finding_kind kind, const char *format,
		      ...) PRINTF_LIKE(3, 4);

/* After the last record: writes all that is held, names first. */
struct error *transcriber_flush(struct transcriber *transcriber) MUST_USE;
/* The same, when all that happened before that time has been fed. */
struct error *transcriber_end_round(struct transcriber *transcriber, uint64_t time_ns) MUST_USE;
/* The same, with the totals until then. See writer_begin_stretch(). */
struct error *transcriber_begin_stretch(struct transcriber *transcriber,
					const struct summary *so_far) MUST_USE;
/* See writer_rotate(). */
struct error *transcriber_rotate(struct transcriber *transcriber, const struct summary *so_far,
				 int fd) MUST_USE;
/* Writes the last tails and the end chunk. The ledger fills in the throttled times. */
struct error *transcriber_finish(struct transcriber *transcriber, const struct summary *summary)
	MUST_USE;

/* For the recorder's closing words. */
struct transcript {
	const struct account *account; /* with its findings, once finished */
	const struct recording_status *recording_status;
	uint64_t tasks; /* seen in a fork, an exec or a readout */
	uint64_t calls, inexact_calls; /* of every kind */
	uint64_t size_bytes;
	uint64_t kept_from_ns; /* as writer_kept_from() */
};

struct transcript transcriber_transcript(const struct transcriber *transcriber);

/* It is told of each exact call as that is stored. */
struct call_watcher {
	void *context;
	void (*see)(void *context, uint32_t kind, uint64_t end_ns, uint64_t length_ns);
};

void transcriber_watch_calls(struct transcriber *transcriber, struct call_watcher watcher);
/* The earliest beginning of an open call of the kind that is not before `from_ns`, or UINT64_MAX.
 */
uint64_t transcriber_first_open_call(const struct transcriber *transcriber, uint32_t kind,
				     uint64_t from_ns);
/* As writer_keep_from() and writer_kept_from(). */
void transcriber_keep_from(struct transcriber *transcriber, uint64_t time_ns);
uint64_t transcriber_kept_from(const struct transcriber *transcriber);

/* These are the functions of a struct sharing_sink. */
bool transcriber_needs_turns(const struct transcriber *transcriber, size_t workers);
void transcriber_begin_sharing(struct transcriber *transcriber, size_t workers);
bool transcriber_feed_shared(struct transcriber *transcriber, size_t number,
			     const struct counter *counter, const struct kernel_record *record);
void transcriber_prepare(struct transcriber *transcriber, size_t number,
			 const struct counter *counter, const struct kernel_record *record,
			 byte_vector *room);
struct error *transcriber_feed_prepared(struct transcriber *transcriber,
					const struct counter *counter,
					const struct kernel_record *record, const void *prepared)
	MUST_USE;
/* False once a write has failed. */
bool transcriber_write_shared(struct transcriber *transcriber, size_t number);
struct error *transcriber_end_sharing(struct transcriber *transcriber) MUST_USE;
void transcriber_begin_flush(struct transcriber *transcriber);
void transcriber_flush_shared(struct transcriber *transcriber, size_t number);
