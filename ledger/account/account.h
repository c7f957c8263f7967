/* Where each event's count went, and what a reader should know before trusting it. */
#pragma once

#include "format/block.h"
#include "ledger/account/findings.h"
#include "ledger/account/histogram.h"
#include "ledger/account/lockstep.h"
#include "ledger/account/short_tasks.h"

enum {
	/* Below this, one sample is worth over a point. */
	ENOUGH_SAMPLES = 100,
};

#define SUM_IS_TOO_LARGE "its counts add up to 2^64 or more, which no counter reaches; record again"

/* By the readouts that place the event: its own if it samples, else its leader's. */
struct event_account {
	uint64_t samples, truncated_stacks;
	uint64_t total, sampled, gap, tail; /* total = sampled + gap + tail */
	bool wrapped; /* the total passed 2^64 */
	uint64_t gap_by_cause[GAP_CAUSES];
	uint64_t longest_tail; /* of any one stream */
	uint64_t taskless_tail; /* the ends of streams that had no exit record */
	uint64_t read_with_leader; /* of a member that samples itself: in its leader's readouts */
	struct histogram periods; /* from one of its own samples to the next */
	struct lockstep lockstep;
	struct stream_sums streams;
	/* The rest is set by account_finish(). */
	bool total_from_kernel;
	double coverage; /* the share of the time that it counted; NaN if unknown */
	/* Meanwhile it may have stopped, counted on or run ahead, so it cannot be estimated. */
	bool throttled;
	bool throttled_unmeasurably; /* so much that its coverage is unknown */
	bool is_misplaced; /* its samples have a bias, so its shares by function are off */
	uint64_t period_for_short_tasks; /* that would place it; 0 unless they were too short */
	bool overflowed_too_often; /* it caused the throttles */
	const char *unavailable; /* why its counts mean nothing and must be shown as null */
};

struct loss {
	uint64_t records, stretches;
	uint64_t from_ns, to_ns;
};

struct off_span {
	uint64_t from_ns, to_ns;
};

/* What is known of a recording without its readouts. All zeros is a blank one. */
struct recording_status {
	bool ended; /* the end chunk was read, and `summary` holds */
	struct summary summary;
	struct summary so_far; /* the latest totals of a live stream that carries any */
	uint64_t damaged_places, first_damage_offset;
	struct loss lost[LOST_KINDS];
	uint64_t throttles;
	u64_vector throttles_by_event; /* the one that overflowed too often; it may be short */
	VECTOR(struct off_span) off_spans; /* when counting was switched off, in order */
	struct findings notes;
};

void recording_status_deinit(struct recording_status *recording_status);
void recording_status_add(struct recording_status *recording_status,
			  const struct journal_entry *entry);
/* How much of that stretch counting was switched off for. */
uint64_t recording_status_off_ns(const struct recording_status *recording_status, uint64_t from_ns,
				 uint64_t to_ns);

struct account {
	const struct description *description;
	VECTOR(struct event_account) events;
	u64_vector unnamed_by_object; /* the first event's count in code with no name */
	/* Where whole CPUs were measured: the first event's count in tasks but the idle one. */
	uint64_t busy, busy_tail;
	bool forgets_streams; /* so that it does not grow in a run without end */
	/* The rest is set by account_finish(). */
	bool complete; /* ended and undamaged: if not, a reader's exit status is 3 */
	struct findings findings;
};

/* `description` must outlive the account. */
void account_init(struct account *account, const struct description *description);
void account_deinit(struct account *account);

/* Give it every block, the members' too. */
void account_add_block(struct account *account, const struct block *block);
void account_add_unnamed(struct account *account, uint32_t object, uint64_t count);
/* For sums made on several threads. */
void account_merge(struct account *account, const struct account *other);
/* `filtered`: readouts were left out, so the kernel's totals do not apply. */
void account_finish(struct account *account, const struct recording_status *recording_status,
		    bool filtered);

/* Whether a count is scaled up by this share of the time, for an estimate of the whole. */
static inline bool coverage_gives_estimate(double coverage)
{
	return coverage > 0 && coverage < 1;
}

/* The count that full coverage would have given, or NaN where the raw count stands alone. */
double account_estimate(const struct event_account *event, uint64_t count);

/* The parts of account_finish() that need no readouts. */
void recording_status_diagnose(const struct description *description,
			       const struct recording_status *recording_status,
			       struct findings *findings);
/* Whether the CPU time is so small a part of the run that only its waits can explain it. */
bool run_mostly_waited(const struct description *description, const struct summary *summary,
		       uint64_t *cpu_ns);
double total_coverage(const struct event_total *total);
bool total_was_throttled(const struct event_total *total);
/* At 0 after much work. A host that filters an event lets its guest's counter run, and not count.
 */
bool counter_is_stuck(const struct description *description, const struct event_total *totals,
		      uint32_t event);
const char *event_unavailable(const struct description *description,
			      const struct recording_status *recording_status, uint32_t event);
