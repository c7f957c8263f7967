#include "record/stat/repeat.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/prctl.h>

#include "record/session/child.h"

struct error *repeat_in_children(uint64_t runs, struct repetition **repetition, int *status)
{
	struct repetition *shared = share_memory(sizeof(*shared));
	struct parent parent = { 0 };
	parent_hold_signals(&parent);
	shared->wanted = runs;
	do {
		shared->goes_on = false;
		pid_t child = fork();
		if (child < 0)
			return error_from_errno(errno, "cannot start a run");
		if (!child) {
			prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
			sigprocmask(SIG_SETMASK, &parent.original_mask, NULL);
			*repetition = shared;
			return NULL;
		}
		*status = parent_await(&parent, child);
	} while (shared->goes_on && !parent.interruption);
	*status = parent.interruption ?: *status;
	return NULL;
}

bool repetition_add(struct repetition *repetition, struct counting *counting)
{
	struct summary *summary = &counting->summary;
	uint64_t runs = ++repetition->done;
	repetition->failed += summary->exit_status > 0;
	series_add(&repetition->wall_ns, (double)summary->wall_ns);
	summary->wall_ns = (uint64_t)repetition->wall_ns.mean;
	for (size_t i = 0; i < summary->totals.count; i++) {
		struct event_total *total = &summary->totals.items[i], *sum = &repetition->sums[i];
		struct interval_amount amount = interval_amount_of(total);
		series_add(&repetition->counts[i], estimate_of(&amount));
		bool all_known = total->known && (sum->known || runs == 1);
		total_add(sum, total);
		sum->known = all_known;
		*total = (struct event_total){ sum->known, (sum->count + runs / 2) / runs,
					       sum->running_ns / runs, sum->expected_ns / runs,
					       sum->throttled_ns / runs };
	}
	repetition->goes_on =
		runs < repetition->wanted && !session_was_interrupted(counting->session);
	if (!repetition->goes_on && repetition->failed)
		findings_add(&counting->findings, FINDING_FAILED_RUN,
			     "the command failed or was stopped in %" PRIu64 " of %" PRIu64
			     " runs, which are in the means",
			     repetition->failed, runs);
	return !repetition->goes_on;
}
