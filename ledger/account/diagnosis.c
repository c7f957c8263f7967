#include "ledger/account/diagnosis.h"

#include "base/arithmetic.h"
#include "base/output.h"
#include "base/units.h"

#include <inttypes.h>

enum {
	SAMPLES_TO_JUDGE_TIMER = 20,
	/* A tail is under one period, unless the interrupts stopped. */
	STOPPED_TAIL_PERIODS = 10,
	/* Skid moves a sample by far less. */
	LATE_SAMPLE_PERIODS = 2,
	WAIT_NS_PER_SAMPLE = 1000000,
	/* So much may be counted between the cut of a part and the reading of its totals. */
	SHIFT_MIN = 20,
	SHIFT_NS_MIN = 2000000,
	/* A few faults or switches more or less change no conclusion. */
	MEMBER_DIFFERENCE_MIN = 20,
	/* With fewer periods in doubt, it is the run that is short and not its tasks. */
	SHORT_TASK_PERIODS_MIN = 16,
	ADVISED_SAMPLES_PER_TASK = 16,
};

static const double SLOW_TIMER_RATIO = 1.2;
static const double NOTABLE_PERCENT = 5;
static const double LARGE_TAIL_PERCENT = 20;
/* About half of it is in the wrong functions, or in none. */
static const double SHORT_TASKS_PERCENT = 25;
static const double HIDING_PERCENT = 1;

struct diagnosis {
	struct findings *findings;
	const struct description *description;
	const struct event_account *accounts;
	const struct recording_status *recording_status;
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static double gap_percent(const struct event_account *account, enum gap_cause cause)
{
	return percent(account->gap_by_cause[cause], account->total);
}

/* The event that has the largest share in gaps of this cause. */
static uint32_t worst_hit(const struct diagnosis *diagnosis, enum gap_cause cause)
{
	uint32_t worst = 0;
	for (uint32_t event = 1; event < diagnosis->description->events.count; event++)
		if (event_kind(&diagnosis->description->events.items[event]) != EVENT_KIND_SIGNED &&
		    gap_percent(&diagnosis->accounts[event], cause) >
			    gap_percent(&diagnosis->accounts[worst], cause))
			worst = event;
	return worst;
}

/* "12.5% of cycles is in [gap]", by the first event unless that was spared. */
static char *describe_gap(const struct diagnosis *diagnosis, enum gap_cause cause)
{
	uint32_t event =
		diagnosis->accounts[0].gap_by_cause[cause] ? 0 : worst_hit(diagnosis, cause);
	const struct event_account *account = &diagnosis->accounts[event];
	if (!account->gap_by_cause[cause])
		return xstrdup("");
	double share = gap_percent(account, cause);
	return xasprintf(", so %s%.1f%% of %s is in [gap]", share < 0.1 ? "under " : "",
			 MAX(share, 0.1), diagnosis->description->events.items[event].name);
}

static void diagnose_file(const struct diagnosis *diagnosis)
{
	const struct recording_status *recording_status = diagnosis->recording_status;
	if (!recording_status->ended)
		findings_add(
			diagnosis->findings, FINDING_INCOMPLETE,
			"the recording has no end: the recorder is still running or was killed, "
			"the disk filled up, or the file was cut. Totals cover only what was "
			"written; record again for the rest");
	if (!recording_status->damaged_places)
		return;
	AUTO_FREE char *gap = describe_gap(diagnosis, GAP_DAMAGED);
	findings_add(diagnosis->findings, FINDING_DAMAGED,
		     "the file is damaged in %" PRIu64 " place%s, first at byte %" PRIu64
		     ". The chunks there were left out%s; copy or record it again",
		     recording_status->damaged_places,
		     recording_status->damaged_places == 1 ? "" : "s",
		     recording_status->first_damage_offset, gap);
}

static void diagnose_span(const struct diagnosis *diagnosis)
{
	const struct description *description = diagnosis->description;
	const struct recording_status *recording_status = diagnosis->recording_status;
	uint64_t length_ns =
		subtract_or_zero(recording_status->summary.end_ns, description->start_ns);
	if (description->is_part && recording_status->ended)
		findings_add(
			diagnosis->findings, FINDING_PART,
			"this file holds the stretch from %.3f s to %.3f s of a longer run, and "
			"its totals are the sums of its own readouts",
			(double)description->part_from_ns / 1e9,
			(double)(description->part_from_ns + length_ns) / 1e9);
	if (recording_status->off_spans.count)
		findings_add(
			diagnosis->findings, FINDING_SWITCHED_OFF,
			"counting was switched off for %s, in %zu stretch%s, which no count "
			"or length of time includes",
			format_duration(recording_status_off_ns(recording_status, 0, UINT64_MAX))
				.text,
			recording_status->off_spans.count,
			recording_status->off_spans.count == 1 ? "" : "es");
}

/* A stream that ends during a loss, with no exit record, has no readout to make a gap of. */
static char *describe_hidden_loss(const struct diagnosis *diagnosis)
{
	const struct event_account *account = diagnosis->accounts;
	double share = percent(account->taskless_tail, account->total);
	if (share < HIDING_PERCENT)
		return xstrdup("");
	return xasprintf(". The %.1f%% of %s that is in [tail] with no task may hold what they "
			 "stood for",
			 share, diagnosis->description->events.items[0].name);
}

static void diagnose_loss(const struct diagnosis *diagnosis, enum lost_records what)
{
	static const struct {
		const char *records, *effect;
	} texts[] = {
		[LOST_SAMPLES] = { "samples", NULL },
		[LOST_EXITS] = { "exit records",
				 ", so some tasks' last counts are in a tail with no task" },
		[LOST_MAPS_AND_TASKS] = { "records of maps and tasks",
					  ", so some code and tasks may lack names" },
		[LOST_SWITCHES] = { "records of task switches", ", so some waits are missing, and "
								"those in [gap] may be too long" },
	};
	const struct loss *loss = &diagnosis->recording_status->lost[what];
	AUTO_FREE char *gap = describe_gap(diagnosis, GAP_LOST);
	if (!loss->stretches && (what != LOST_SAMPLES || !*gap ||
				 diagnosis->recording_status->lost[LOST_SWITCHES].stretches))
		return;
	uint64_t start_ns = diagnosis->description->start_ns;
	AUTO_FREE char *when =
		loss->stretches ? xasprintf(" between %.3f s and %.3f s",
					    (double)subtract_or_zero(loss->from_ns, start_ns) / 1e9,
					    (double)subtract_or_zero(loss->to_ns, start_ns) / 1e9)
				: xstrdup("");
	AUTO_FREE char *hidden = what == LOST_SAMPLES ? describe_hidden_loss(diagnosis) : NULL;
	findings_add(diagnosis->findings, FINDING_LOST,
		     "%s %s were lost%s, as the recorder fell behind%s%s; record with %s",
		     loss->records ? format_count(loss->records).text : "some", texts[what].records,
		     when, texts[what].effect ?: gap, hidden ?: "",
		     findings_have(&diagnosis->recording_status->notes, FINDING_OVERLOADED)
			     ? "a longer period (-c)"
		     : what == LOST_SAMPLES &&
				     diagnosis->description->call_graph == CALL_GRAPH_JOINED
			     ? "a larger ring (-m), a longer period (-c) or the smaller samples of "
			       "--call-graph fp"
		     : what == LOST_SAMPLES ? "a larger ring (-m) or a longer period (-c)"
					    : "a larger ring (-m)");
}

/* " for cycles (period=10007) in the group of instructions" */
static void print_throttled_event(struct output *text, const struct description *description,
				  uint32_t index)
{
	const struct event *event = &description->events.items[index];
	output_printf(text, "%s%s", text->buffer.count ? " and " : " for ", event->name);
	if (event->period)
		output_printf(text, " (%s=%" PRIu64 ")",
			      event->flags & EVENT_FREQUENCY ? "freq" : "period", event->period);
	if (event->leader != index)
		output_printf(text, " in the group of %s",
			      description->events.items[event->leader].name);
}

static void diagnose_throttling(const struct diagnosis *diagnosis)
{
	uint64_t throttles = diagnosis->recording_status->throttles;
	if (!throttles)
		return;
	CLEANUP(output_deinit) struct output throttled;
	output_init(&throttled, OUTPUT_TO_MEMORY, NULL);
	bool by_member = false;
	for (uint32_t event = 0; event < diagnosis->description->events.count; event++) {
		if (!diagnosis->accounts[event].overflowed_too_often)
			continue;
		print_throttled_event(&throttled, diagnosis->description, event);
		by_member |= !event_leads(diagnosis->description, event) ||
			     diagnosis->description->events.items[event].asked & ASKED_AS_MEMBER;
	}
	AUTO_FREE char *gap = describe_gap(diagnosis, GAP_THROTTLED);
	findings_add(diagnosis->findings, FINDING_THROTTLED,
		     "the kernel throttled sampling %s time%s%s%s. Counters stop or misread while "
		     "throttled, so the totals are not to be trusted either; %s, or raise "
		     "kernel.perf_event_max_sample_rate",
		     format_count(throttles).text, throttles == 1 ? "" : "s",
		     output_text(&throttled), gap,
		     by_member ? "give the member a longer period= of its own, as -c sets only "
				 "a leader's"
			       : "record with a longer period (-c)");
}

/* The kernel heeds a clock's mode when it samples, but not when it counts. */
static bool ignores_its_mode(const struct event *event)
{
	return event->flags & EVENT_CLOCK && event->flags & (EVENT_USER_ONLY | EVENT_KERNEL_ONLY) &&
	       !(event->flags & EVENT_SAMPLES);
}

/* The recorder adds :u to the name where the user may count no more, but not to the spelling. */
static bool asked_for_user_mode(const struct event *event)
{
	const char *modifiers = event->spelling ? strrchr(event->spelling, '/') : NULL;
	return event->flags & EVENT_USER_ONLY && (!modifiers || strchr(modifiers, 'u'));
}

static void diagnose_scope(const struct diagnosis *diagnosis)
{
	CLEANUP(output_deinit) struct output names;
	output_init(&names, OUTPUT_TO_MEMORY, NULL);
	size_t count = 0;
	vector_for_each(event, &diagnosis->description->events)
		if (ignores_its_mode(event))
			findings_add(diagnosis->findings, FINDING_BOTH_MODES,
				     "%s holds both user and kernel time, as a clock keeps to one "
				     "mode only where it samples; record its group without :S",
				     event->name);
		else if (event->flags & EVENT_USER_ONLY && !event->unavailable)
			output_printf(&names, "%s%s", count++ ? ", " : "", event->name);
	if (!count)
		return;
	bool was_asked = false, has_kernel = false;
	vector_for_each(event, &diagnosis->description->events) {
		was_asked |= asked_for_user_mode(event);
		has_kernel |=
			!(event->flags & (EVENT_USER_ONLY | EVENT_WAITS)) && !event->unavailable;
	}
	AUTO_FREE char *gap = describe_gap(diagnosis, GAP_KERNEL);
	findings_add(diagnosis->findings, FINDING_USER_ONLY,
		     "the kernel's work is not sampled%s for %s%s. To include it, record %s"
		     "as root or with kernel.perf_event_paranoid at 1 or below",
		     has_kernel ? "" : ". That holds", output_text(&names), gap,
		     was_asked ? "without :u, " : "");
}

/* With no group reads, each member is described as a leader. Its running time gives it away. */
static bool is_member_in_disguise(const struct recording_status *recording_status, uint32_t event)
{
	const struct event_total *totals = recording_status->summary.totals.items;
	return findings_have(&recording_status->notes, FINDING_NO_GROUP_READS) && event &&
	       totals[event].running_ns == totals[event - 1].running_ns;
}

static void diagnose_coverage(const struct diagnosis *diagnosis, uint32_t leader)
{
	if (!diagnosis->recording_status->ended || diagnosis->accounts[leader].unavailable)
		return;
	if (is_member_in_disguise(diagnosis->recording_status, leader))
		return;
	struct event_total unthrottled = diagnosis->recording_status->summary.totals.items[leader];
	unthrottled.throttled_ns = 0;
	double coverage = total_coverage(&unthrottled);
	if (coverage < 1)
		findings_add(
			diagnosis->findings, FINDING_MULTIPLEXED,
			"the group of %s shared the CPU's counters and ran %.1f%% of the time. "
			"Counts are not scaled, and the estimates are only that; record fewer "
			"events at once",
			diagnosis->description->events.items[leader].name, 100 * coverage);
}

/* These tracepoints add nanoseconds at each hit, so one step can pass many periods. */
static bool counts_in_leaps(const struct event *event)
{
	return strstr(event->spelling ?: event->name, "sched_stat_");
}

static void diagnose_late_overflows(const struct diagnosis *diagnosis, uint32_t index,
				    uint64_t period)
{
	const struct event *event = &diagnosis->description->events.items[index];
	const struct event_account *account = &diagnosis->accounts[index];
	/* Throttling stretches the periods too, and has its own finding. */
	if (diagnosis->recording_status->throttles || counts_in_leaps(event) ||
	    period > UINT64_MAX / LATE_SAMPLE_PERIODS)
		return;
	double late = percent(histogram_sum_above(&account->periods, LATE_SAMPLE_PERIODS * period),
			      account->total);
	if (late > NOTABLE_PERCENT)
		findings_add(diagnosis->findings, FINDING_SLOW_TIMER,
			     "%s was to sample every %s, but %.1f%% of it is in samples of over "
			     "twice that, up to %s. Its interrupts came late: the total holds, but "
			     "those counts may be in the wrong functions; record with a longer "
			     "period (-c)",
			     event->name, format_count(period).text, late,
			     format_count(account->periods.largest).text);
}

static void diagnose_sampling(const struct diagnosis *diagnosis, uint32_t index)
{
	const struct event *event = &diagnosis->description->events.items[index];
	const struct event_account *account = &diagnosis->accounts[index];
	if (gap_percent(account, GAP_STALLED) > NOTABLE_PERCENT)
		findings_add(diagnosis->findings, FINDING_SAMPLING_STOPPED,
			     "the timer of %s did not fire for %.1f%% of the time, which is in "
			     "[gap]. A virtual machine's host may have taken the CPU away; record "
			     "on a quieter machine, or with a longer period (-c)",
			     event->name, gap_percent(account, GAP_STALLED));
	uint64_t period = event_fixed_period(event);
	if (!period)
		return;
	uint64_t median = histogram_quantile(&account->periods, 0.5);
	if (event->flags & EVENT_CLOCK && account->samples >= SAMPLES_TO_JUDGE_TIMER &&
	    (double)median > SLOW_TIMER_RATIO * (double)period)
		findings_add(diagnosis->findings, FINDING_SLOW_TIMER,
			     "%s was to sample every %s, but the timer achieved %s. No count is "
			     "lost; a longer period (-c) disturbs the workload less",
			     event->name, format_duration(period).text,
			     format_duration(median).text);
	/* Samples that read no counter weigh the period asked for, whatever the timer did. */
	if (event->flags & EVENT_CLOCK && period < TIMER_PERIOD_MIN_NS && median &&
	    account->periods.largest <= period)
		findings_add(
			diagnosis->findings, FINDING_SLOW_TIMER,
			"each sample of %s weighs %s, but the kernel's timer takes 10 us or "
			"more, so its counts are far too low; record with a longer period (-c)",
			event->name, format_duration(period).text);
	if (event->flags & EVENT_CLOCK)
		return;
	diagnose_late_overflows(diagnosis, index, period);
	if (!diagnosis->description->call_kinds.count &&
	    account->longest_tail / STOPPED_TAIL_PERIODS > MAX(period, median))
		findings_add(
			diagnosis->findings, FINDING_SAMPLING_STOPPED,
			"%s counted %s in one task without overflowing, so %.1f%% of it is in "
			"[tail]. Its interrupts did not arrive; lead the group with task-clock",
			event->name, format_count(account->longest_tail).text,
			percent(account->tail, account->total));
}

/* What is left in tails is of tasks that had no sample near them: see switch_tails.h. */
static void diagnose_turns(struct account *account)
{
	double share = percent(account->busy_tail, account->busy);
	if (share > LARGE_TAIL_PERCENT)
		findings_add(
			&account->findings, FINDING_SHORT_TURNS,
			"tasks ran so briefly that %.1f%% of their %s is in [tail]. "
			"Counts by task are exact, but those by function are too low, and "
			"unevenly so; record with a shorter period (-c), or with --no-switch-cut",
			share, account->description->events.items[0].name);
}

/* The share of an event that is in doubt, or 0 if it is small: see short_tasks.h. */
static double judge_task_lengths(const struct event *event, struct event_account *counted,
				 bool is_excerpt)
{
	uint64_t period = event_fixed_period(event), doubtful = counted->tail;
	/* With a frequency, the first periods are the shortest. */
	if (period > 1)
		doubtful += stream_sums_first_samples(&counted->streams, is_excerpt);
	double share = percent(doubtful, counted->total);
	bool has_many =
		period ? doubtful / SHORT_TASK_PERIODS_MIN >= period : doubtful >= ENOUGH_SAMPLES;
	/* Interrupts that stop leave a long tail too. */
	if (share <= SHORT_TASKS_PERCENT || !has_many || period == 1 ||
	    (period && counted->longest_tail / STOPPED_TAIL_PERIODS > period))
		return 0;
	uint64_t life = MIN(counted->total / (counted->streams.list.count ?: 1), 2 * period);
	uint64_t least = event->flags & EVENT_CLOCK ? 2 * TIMER_PERIOD_MIN_NS : 1;
	counted->period_for_short_tasks = MAX(life / ADVISED_SAMPLES_PER_TASK, least) | 1;
	counted->is_misplaced = true;
	return share;
}

static void diagnose_short_tasks(struct account *account, bool filtered)
{
	const struct description *description = account->description;
	/* Periods run on from task to task on a whole CPU, and regions add tails of their own. */
	if (description->on_whole_cpus || description->call_kinds.count || account->forgets_streams)
		return;
	CLEANUP(output_deinit) struct output shares;
	output_init(&shares, OUTPUT_TO_MEMORY, NULL);
	for (uint32_t i = 0; i < description->events.count; i++) {
		const struct event *event = &description->events.items[i];
		/* A frequency that was typed has a finding of its own. */
		bool has_own = !event_fixed_period(event) &&
			       (!event->spelling || event->asked & ASKED_PERIOD);
		if (!(event->flags & EVENT_SAMPLES) || event->flags & EVENT_WAITS || has_own)
			continue;
		double share = judge_task_lengths(event, &account->events.items[i],
						  filtered || description->is_part);
		if (share > 0)
			output_printf(&shares, "%s%.0f%% of %s", shares.buffer.count ? " and " : "",
				      share, event->name);
	}
	if (shares.buffer.count)
		findings_add(&account->findings, FINDING_SHORT_TASKS,
			     "tasks were too short for their periods, so %s may be in the wrong "
			     "functions, or in [tail]. The totals hold; record with the shorter "
			     "periods that 'leadsamp check' gives",
			     output_text(&shares));
}

/* The kernel reaches a frequency by guessing periods, far too long ones after a burst. */
static void diagnose_frequency(struct account *account, uint32_t index)
{
	const struct event *event = &account->description->events.items[index];
	const struct event_account *counted = &account->events.items[index];
	double share = percent(counted->tail, counted->total);
	/* The default's tail is that of tasks too short for any fixed period to place them. */
	bool is_default = event->spelling && !(event->asked & ASKED_PERIOD);
	if (event->flags & EVENT_FREQUENCY && !(event->flags & EVENT_CLOCK) && !is_default &&
	    share > LARGE_TAIL_PERCENT)
		findings_add(&account->findings, FINDING_SAMPLING_STOPPED,
			     "to reach a frequency the kernel chose periods that outlasted their "
			     "tasks, so %.1f%% of %s is in [tail], and the samples favour what ran "
			     "first; record with a fixed period (-c)",
			     share, event->name);
}

/* Over a whole recording the two agree, as each has its tails. Over a part they need not. */
static void diagnose_member(struct account *account, uint32_t index)
{
	const struct event *event = &account->description->events.items[index];
	const struct event_account *counted = &account->events.items[index];
	uint64_t own = counted->total, read = counted->read_with_leader;
	uint64_t difference = MAX(own, read) - MIN(own, read);
	if (event->leader == index || !(event->flags & EVENT_SAMPLES) ||
	    difference < MEMBER_DIFFERENCE_MIN ||
	    percent(difference, MAX(own, read)) <= NOTABLE_PERCENT)
		return;
	findings_add(&account->findings, FINDING_COARSE_MEMBER,
		     "%s is rough in this part of the run, where its own samples hold %s but those "
		     "of %s hold %s of it; give the one with fewer samples a shorter period",
		     event->name, format_count(own).text,
		     account->description->events.items[event->leader].name,
		     format_count(read).text);
}

static void diagnose_lockstep(struct account *account, uint32_t index)
{
	const struct event *event = &account->description->events.items[index];
	struct event_account *counted = &account->events.items[index];
	counted->is_misplaced = lockstep_diagnose(&counted->lockstep, event, &account->findings);
	/* Gaps and tails could hide a function from the leader too. */
	if (percent(counted->gap + counted->tail, counted->total) > 1)
		return;
	uint32_t width = readout_width(account->description, index);
	for (uint32_t member = 1; member < width && !counted->is_misplaced; member++)
		counted->is_misplaced = lockstep_diagnose_beside(
			&counted->lockstep, event, &counted[member].lockstep, &event[member],
			&account->findings);
}

static const char *advice_when_idle(const struct recording_status *recording_status)
{
	if (!recording_status->summary.wall_ns && recording_status->off_spans.count)
		return "counting was never switched on, so send 'enable' to --control";
	if (!recording_status->summary.wall_ns)
		return "it ended first, so use a shorter -D";
	return findings_have(&recording_status->notes, FINDING_CHILDREN_LEFT_OUT)
		       ? "its children may do the work"
		       : "record while it is at work";
}

/* A readout holds all since its stream's last one, wherever a part was cut in between. */
static void diagnose_shift(struct account *account, const struct recording_status *recording_status)
{
	for (uint32_t i = 0; account->complete && i < account->events.count; i++) {
		const struct event *event = &account->description->events.items[i];
		const struct event_total *total = &recording_status->summary.totals.items[i];
		uint64_t held = account->events.items[i].total, most = MAX(held, total->count);
		uint64_t shift = most - MIN(held, total->count);
		bool is_clock = event->flags & EVENT_CLOCK;
		if (!total->of_stretch || percent(shift, most) < NOTABLE_PERCENT ||
		    shift < (is_clock ? SHIFT_NS_MIN : SHIFT_MIN))
			continue;
		struct short_text (*format)(uint64_t) = is_clock ? format_duration : format_count;
		findings_add(
			&account->findings, FINDING_SHIFTED,
			"%s: the kernel counted %s in this stretch, but its readouts hold %s, as "
			"a count is booked at the next sample of its thread; a shorter period "
			"(-c) shifts less",
			event->name, format(total->count).text, format(held).text);
	}
}

void diagnose_amount(struct account *account, const struct recording_status *recording_status,
		     bool filtered)
{
	const struct description *description = account->description;
	uint64_t samples = 0, waited_ns = 0;
	bool ran = false, has_counts = false, has_one_leader = true;
	for (uint32_t event = 0; event < description->events.count; event++) {
		/* The heap's estimates come with their errors, and have no period to advise on. */
		if (event &&
		    description->events.items[event].flags & (EVENT_WEIGHED | EVENT_SIGNED))
			continue;
		if (event_is_duration(description, event))
			waited_ns += strcmp(description->events.items[event].name, CRITICAL_TIME)
					     ? account->events.items[event].total
					     : 0;
		else if (event_leads(description, event))
			samples += account->events.items[event].samples;
		has_one_leader &= !event || event_is_duration(description, event) ||
				  !event_leads(description, event);
		has_counts |= account->events.items[event].total != 0;
		if (recording_status->ended)
			ran |= recording_status->summary.totals.items[event].expected_ns != 0;
		if (!account->busy_tail)
			diagnose_frequency(account, event);
		/* What a filter leaves of the samples may repeat, though they do not. */
		if (!filtered)
			diagnose_lockstep(account, event);
		if (filtered || !recording_status->ended || description->is_part)
			diagnose_member(account, event);
	}
	diagnose_turns(account);
	diagnose_short_tasks(account, filtered);
	if (!filtered)
		diagnose_shift(account, recording_status);
	/* Waits are exact, and beside enough of them a few samples of the CPU mislead nobody. */
	if (waited_ns > (samples + 1) * WAIT_NS_PER_SAMPLE)
		return;
	if (!ran && !has_counts && recording_status->ended && !filtered &&
	    recording_status->summary.totals.items[0].known)
		findings_add(&account->findings, FINDING_IDLE,
			     "the target did not run during the recording, so every count is 0; %s",
			     advice_when_idle(recording_status));
	else if (filtered && !samples)
		findings_add(
			&account->findings, FINDING_FEW_SAMPLES,
			has_counts
				? "the filters pass counts but no sample, so no function is known"
				: "no sample passes the filters; widen them");
	else if (samples < ENOUGH_SAMPLES)
		findings_add(&account->findings, FINDING_FEW_SAMPLES,
			     "%" PRIu64
			     " sample%s%s%s %s too few; to place the counts well, record "
			     "for longer, or with a shorter period (-c)",
			     samples, samples == 1 ? "" : "s", has_one_leader ? " of " : "",
			     has_one_leader ? description->events.items[0].name : "",
			     samples == 1 ? "is" : "are");
}

void diagnose_causes(struct account *account, const struct recording_status *recording_status)
{
	const struct description *description = account->description;
	struct diagnosis diagnosis = { &account->findings, description, account->events.items,
				       recording_status };
	diagnose_file(&diagnosis);
	diagnose_span(&diagnosis);
	for (int what = LOST_SAMPLES; what < LOST_KINDS; what++)
		diagnose_loss(&diagnosis, what);
	diagnose_throttling(&diagnosis);
	for (uint32_t event = 0; event < description->events.count; event++) {
		const struct event *described = &description->events.items[event];
		const char *unavailable = account->events.items[event].unavailable;
		if (unavailable)
			findings_add(&account->findings, FINDING_UNAVAILABLE, "%s: %s",
				     described->name, unavailable);
		if (event_leads(description, event))
			diagnose_coverage(&diagnosis, event);
		if (described->flags & EVENT_SAMPLES)
			diagnose_sampling(&diagnosis, event);
	}
	diagnose_scope(&diagnosis);
	findings_add_all(&account->findings, &recording_status->notes);
}
