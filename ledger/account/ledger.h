/*
 * Turns running counter values into readouts, such that for every event
 * total = sampled + gap + tail, to the unit. Call it in time order. It does no I/O.
 */
#pragma once

#include "format/records.h"

/* The kernel's counters, as they stood at one moment. */
struct reading {
	uint32_t event; /* the one that sampled; for a cut or an exit, the group's leader */
	uint32_t instance; /* which opening of the group: each CPU or thread has its own */
	uint32_t ring; /* where that instance's samples go */
	bool inherited; /* each task has its own copy of the instance, counting from 0 */
	bool of_sibling; /* for a throttle: it was not the head of the kernel's group that logged it
			  */
	uint64_t stream_id; /* the kernel's name for that copy; needed for inherited samples */
	uint64_t time_ns;
	uint64_t period; /* the one in force, if the kernel said */
	/* A software event with a frequency reports the period that its sample begins. */
	bool period_is_next;
	/* How long an extra clock has sampled the stream too, and its period if this is its sample.
	 */
	uint64_t extra_ns, extra_period_ns;
	int32_t pid, tid, cpu;
	const uint64_t *values; /* readout_width() of them */
	uint32_t region; /* that the thread was in until then */
};

/* Gets each readout, with no comm yet. It may change it, and must not keep it. */
typedef void readout_sink(void *context, struct readout *readout);

/* `description` must last as long as the ledger is fed. */
struct ledger *ledger_create(const struct description *description, readout_sink *sink,
			     void *context);
void ledger_destroy(struct ledger *ledger);
DEFINE_AUTO_DESTROY(ledger)

/*
 * For threads that take different rings at once, while `trunk` rests. A branch works on the trunk's
 * streams, takes only samples and cuts for which ledger_has_streams(), and keeps its own sums.
 */
void ledger_branch(struct ledger *branch, struct ledger *trunk);
bool ledger_has_streams(const struct ledger *branch, const struct reading *reading,
			bool is_switch_read);
void ledger_merge(struct ledger *trunk, struct ledger *branch);

/* An overflow. It gives a sample, a gap, or a gap and then a sample. */
void ledger_sample(struct ledger *ledger, const struct reading *reading);
/* An overflow with no values: a sample that weighs `period`. */
void ledger_weighted_sample(struct ledger *ledger, const struct reading *reading);
/* A readout that needs no running values, as a wait. */
void ledger_add(struct ledger *ledger, struct readout readout);
/* On a per-CPU stream, the task leaves: a tail for the leader and each member that samples. */
void ledger_switch_read(struct ledger *ledger, const struct reading *reading);
/* The thread leaves the reading's region for another. See carry.h. */
void ledger_leave_region(struct ledger *ledger, const struct reading *reading);
/* As ledger_switch_read(), with the stream's last values, after which it is forgotten. */
void ledger_exit(struct ledger *ledger, const struct reading *reading);
/* A thread that calls exec takes over the id of its process, and keeps its counts. */
void ledger_exec(struct ledger *ledger, int32_t pid);
/* Where the kernel writes no exit records: the task's streams will not be heard of again. */
void ledger_forget(struct ledger *ledger, int32_t tid, uint64_t time_ns);

/* Samples in `ring` were dropped since its last record or, unless `certain`, may have been. */
void ledger_loss(struct ledger *ledger, uint32_t ring, bool certain);
/* `values` is not used. */
void ledger_throttle(struct ledger *ledger, const struct reading *reading, bool throttled);
/*
 * A throttle that the leader logged for one of its members, as from Linux 6.16 on. All of the
 * group stands still, so its readouts stay true samples. ledger_throttle() ends it.
 */
void ledger_pause(struct ledger *ledger, const struct reading *reading);

/* Appends how much of these totals no readout has yet claimed. */
void ledger_list_unclaimed(const struct ledger *ledger, const struct summary *so_far,
			   u64_vector *unclaimed);
/* Before the end: what was unclaimed then is to get no readout, as it is not of the time kept. */
void ledger_write_off(struct ledger *ledger, const struct summary *summary,
		      const uint64_t *unclaimed);

/*
 * Gives what is left of each known total as a readout with no task, and fills in the throttled
 * times. Where those are long, the time expected becomes 0, for an unknown coverage.
 * The total of waits is their sum. A total that is less than its readouts is no longer `known`, and
 * the result is false.
 */
bool ledger_finish(struct ledger *ledger, struct summary *summary);
/* Fills in only the throttled times, for totals in mid-run. */
void ledger_settle_throttles(const struct ledger *ledger, struct summary *summary);
/* Fills in those, and the totals of the waits, which the kernel does not count. */
void ledger_complete_totals(const struct ledger *ledger, struct summary *summary);
