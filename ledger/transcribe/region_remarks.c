/* What the pairing of calls could not settle, as findings. */
#include "ledger/transcribe/regions.h"

#include "base/units.h"

#include <inttypes.h>

enum {
	/* Calls with no end are told of if they took over one part in so many of the others' time.
	 */
	NOTABLE_PARTS = 20,
};

static const char ONLY_EXACT_CALLS[] = "add --slower-than 1ns to keep only the calls that ended";

void regions_remark(const struct regions *regions, struct findings *findings)
{
	if (regions->expects_stub && !regions->saw_stub)
		findings_add(
			findings, FINDING_INEXACT_CALLS,
			"no marker was seen. If the program passed some, build the program again "
			"with this version's leadsamp_region.h, and leave LEADSAMP_STUB in its "
			"environment");
	if (regions->stale_calls)
		findings_add(findings, FINDING_INEXACT_CALLS,
			     "%" PRIu64
			     " call%s ended unseen, as by an error, an early return or longjmp, "
			     "so --region and --sort region hold up to %s that may have come "
			     "after, idle time too; %s",
			     regions->stale_calls, regions->stale_calls == 1 ? "" : "s",
			     format_duration(regions->stale_ns).text, ONLY_EXACT_CALLS);
	/* A busy server always has a few calls under way, and those change little. */
	if (regions->unended_ns > regions->ended_ns / NOTABLE_PARTS)
		findings_add(findings, FINDING_INEXACT_CALLS,
			     "%" PRIu64
			     " call%s had no end before the thread or the recording did, "
			     "so --region and --sort region hold %s that may be idle time after "
			     "an error; %s",
			     regions->unended_calls, regions->unended_calls == 1 ? "" : "s",
			     format_duration(regions->unended_ns).text, ONLY_EXACT_CALLS);
	if (regions->resumed_calls)
		findings_add(
			findings, FINDING_INEXACT_CALLS,
			"%" PRIu64 " call%s ended after the thread had left its frame, as in a "
			"coroutine. Such a call has all that its thread counted meanwhile, and "
			"--region and --sort region have only its first part",
			regions->resumed_calls, regions->resumed_calls == 1 ? "" : "s");
	if (regions->interleaving.count)
		findings_add(
			findings, FINDING_INEXACT_CALLS,
			"calls of one name overlap in one frame, so that their ends cannot be "
			"told apart. From where that showed they are inexact, and earlier ones "
			"may be mispaired; give those that overlap different names");
	if (regions->has_many_names)
		findings_add(findings, FINDING_INEXACT_CALLS,
			     "regions have more than the limit of %d names, so the later ones are "
			     "all [other]; keep numbers out of names",
			     REGION_NAMES_MAX);
}
