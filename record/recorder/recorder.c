#include "record/recorder/recorder.h"

#include "record/markers/stub.h"
#include "record/recorder/parts.h"
#include "record/recorder/record_plan.h"
#include "record/recorder/runtime_flags.h"
#include "record/recorder/sink.h"
#include "record/recorder/trigger.h"
#include "record/session/cost.h"
#include "record/session/extra_clock.h"
#include "record/session/session.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

void record_options_deinit(struct record_options *options)
{
	target_options_deinit(&options->target);
	vector_deinit(&options->events);
	set_options_deinit(&options->sets);
	vector_deinit(&options->probed);
}

enum {
	LASTING_OVERLOAD_ROUNDS = 10,
};

static const double KEPT_ENOUGH = 0.9, PERIOD_MARGIN = 1.5;

struct recorder {
	struct transcriber *transcriber; /* first, as the sink's context */
	struct parts parts;
	struct session *session;
	struct sink sink;
	struct summary summary;
	unsigned flagged_runtimes;
	/* For --switch-output by size. The sink's thread finds a part full, and the session's asks.
	 */
	uint64_t part_began_bytes;
	bool cut_is_due;
	atomic_bool wants_cut;
	struct trigger trigger; /* for --snapshot-over, which asks in the same way */
};

static void recorder_deinit(struct recorder *recorder)
{
	session_destroy(recorder->session);
	transcriber_destroy(recorder->transcriber);
	parts_deinit(&recorder->parts);
	vector_deinit(&recorder->summary.totals);
}

static struct error *cut(void *context, const struct summary *so_far)
{
	struct recorder *recorder = context;
	TRY(parts_rotate(&recorder->parts, recorder->transcriber, so_far));
	AUTO_FREE char *reason = trigger_reset(&recorder->trigger, so_far->end_ns);
	if (reason && recorder->parts.listener->notice)
		recorder->parts.listener->notice(reason);
	recorder->part_began_bytes = transcriber_transcript(recorder->transcriber).size_bytes;
	recorder->cut_is_due = false;
	recorder->wants_cut = false;
	return NULL;
}

static void ask_for_cut(struct recorder *recorder)
{
	if (!recorder->cut_is_due)
		recorder->wants_cut = true;
	recorder->cut_is_due = true;
}

static struct error *flush_and_measure(void *context, uint64_t time_ns)
{
	struct recorder *recorder = context;
	TRY(transcriber_end_round(recorder->transcriber, time_ns));
	uint64_t size_bytes = transcriber_transcript(recorder->transcriber).size_bytes;
	if (size_bytes - recorder->part_began_bytes >= recorder->parts.every_bytes)
		ask_for_cut(recorder);
	return NULL;
}

static struct error *begin_stretch_and_watch(void *context, const struct summary *so_far)
{
	struct recorder *recorder = context;
	trigger_keep_calls(&recorder->trigger, so_far->end_ns);
	TRY(transcriber_begin_stretch(recorder->transcriber, so_far));
	if (trigger_is_due(&recorder->trigger, so_far->end_ns))
		ask_for_cut(recorder);
	return NULL;
}

static bool take_wish_for_cut(void *context)
{
	return atomic_exchange(&((struct recorder *)context)->wants_cut, false);
}

/* No ring is large enough for that, so it is the period that must give. */
static void note_overload(const struct recorder *recorder, struct plan *plan)
{
	const struct event_account *first =
		transcriber_transcript(recorder->transcriber).account->events.items;
	uint64_t period = event_fixed_period(plan->description.events.items);
	double kept =
		(double)first->sampled / (double)MAX(recorder->summary.totals.items->count, 1);
	if (plan->overloads < LASTING_OVERLOAD_ROUNDS || !(kept > 0 && kept < KEPT_ENOUGH))
		return;
	uint64_t factor = (uint64_t)ceil(PERIOD_MARGIN / kept);
	AUTO_FREE char *flag = period ? xasprintf(", as with -c %" PRIu64, period * factor) : NULL;
	findings_add(
		&plan->notes, FINDING_OVERLOADED,
		"samples came faster than they could be written, and %.0f%% were kept. A larger "
		"ring cannot cure that; periods %" PRIu64 " times as long would fit%s",
		100 * kept, factor, flag ?: "");
}

static bool took_extra_samples(const struct account *account, const struct plan *plan)
{
	uint64_t median = histogram_quantile(&account->events.items->periods, 0.5);
	return wants_extra_clock(plan, 0) && median < plan->description.events.items->period / 2;
}

static struct disturbances count_disturbances(const struct recorder *recorder,
					      const struct plan *plan)
{
	struct transcript transcript = transcriber_transcript(recorder->transcriber);
	struct disturbances counted = {
		.switches = session_switches(recorder->session),
		.of_short_tasks = took_extra_samples(transcript.account, plan),
		.markers = 2 * (transcript.calls + transcript.inexact_calls),
	};
	for (uint32_t i = 0; i < plan->list.events.count; i++) {
		const struct event_spec *event = &plan->list.events.items[i];
		uint64_t samples = transcript.account->events.items[i].samples;
		if (event->samples && !event->is_wait && !event->is_of_heap)
			*(is_clock(event) || event->hardware ? &counted.interrupts
							     : &counted.hits) += samples;
	}
	return counted;
}

/* Notes go in at the start, for a recording that is cut short, and new ones at the end. */
static void store_notes(struct transcriber *transcriber, const struct plan *plan, size_t *stored)
{
	for (; *stored < plan->notes.list.count; ++*stored)
		transcriber_note(transcriber, plan->notes.list.items[*stored].kind, "%s",
				 plan->notes.list.items[*stored].message);
}

static struct error *run(struct recorder *recorder)
{
	struct plan *plan = session_plan(recorder->session);
	struct output_file *file = &recorder->parts.file;
	TRY(error_append(
		error_prefix(transcriber_create(parts_writer_plan(&recorder->parts),
						&plan->description, &recorder->transcriber),
			     "%s: ", file->name ?: "the pipe"),
		"; name another file with -o"));
	transcriber_trace_syscalls(recorder->transcriber, plan->markers.syscalls);
	transcriber_follow_heap(recorder->transcriber, session_heap(recorder->session));
	if (plan->target->options->cgroup)
		transcriber_keep_to_cgroup(recorder->transcriber);
	if (plan->runtimes)
		transcriber_ask_runtimes(recorder->transcriber, recorder->flagged_runtimes);
	size_t notes_stored = 0;
	store_notes(recorder->transcriber, plan, &notes_stored);
	recorder->sink = sink_for(&recorder->transcriber);
	recorder->sink.cut = cut;
	if (recorder->parts.every_bytes) {
		recorder->sink.flush = flush_and_measure;
		recorder->sink.wants_cut = take_wish_for_cut;
	}
	if (recorder->parts.options->snapshot_over_ns) {
		trigger_init(&recorder->trigger, recorder->parts.options, &plan->description,
			     recorder->transcriber);
		recorder->sink.begin_stretch = begin_stretch_and_watch;
		recorder->sink.wants_cut = take_wish_for_cut;
	}
	TRY(session_start(recorder->session, &recorder->sink));
	AUTO_DESTROY(error) *misnamed = output_file_commit(file);
	session_wait(recorder->session, FOREVER);
	struct error *error = session_finish(recorder->session, &recorder->summary);
	if (!error) {
		note_overload(recorder, plan);
		/* The account has only the blocks that were written. */
		error = transcriber_flush(recorder->transcriber);
		struct disturbances disturbances = count_disturbances(recorder, plan);
		note_cost(plan, &disturbances, &recorder->summary);
	}
	store_notes(recorder->transcriber, plan, &notes_stored);
	if (!error && trigger_is_due(&recorder->trigger, UINT64_MAX))
		error = cut(recorder, &recorder->summary);
	error = error ?: transcriber_finish(recorder->transcriber, &recorder->summary);
	if (!error)
		return TAKE(misnamed) ?: output_file_confirm(file);
	error_destroy(transcriber_flush(recorder->transcriber));
	return error_append(error_prefix(error, "%s: ", file->name ?: "the pipe"),
			    "; what was written before that can be read");
}

struct error *record(const struct record_options *options, const struct record_listener *listener,
		     int *status)
{
	struct target_options target = options->target;
	target.stdout_is_taken |= options->output && !strcmp(options->output, "-");
	CLEANUP(recorder_deinit) struct recorder recorder = { .parts.file.fd = NO_FD };
	if (options->regions)
		offer_stub();
	/* Beside -p or -t, a command only says how long to measure. */
	if (options->runtimes && target.command && !target.pids.count && !target.tids.count)
		recorder.flagged_runtimes = offer_runtime_flags(target.command);
	TRY(session_create(&target, PURPOSE_PROFILE, &recorder.session));
	struct plan *plan = session_plan(recorder.session);
	TRY(plan_recording(plan, options));
	TRY(trigger_check_options(options, &plan->description));
	TRY(parts_init(&recorder.parts, options, listener));
	plan->rotate_every_ns = recorder.parts.every_ns;
	struct writer_plan writing = parts_writer_plan(&recorder.parts);
	plan->is_live = writing.is_live && options->no_buffering;
	TRY(session_open(recorder.session, options->live_fd ?: recorder.parts.file.fd));
	if (listener->notice)
		vector_for_each(notice, &plan->notices)
			listener->notice(*notice);
	TRY(run(&recorder));
	struct transcript transcript = transcriber_transcript(recorder.transcriber);
	AUTO_FREE char *name = parts_name(&recorder.parts);
	if (listener->finished)
		listener->finished(options, name, &transcript,
				   session_wanted_cpu(recorder.session));
	*status = session_status(recorder.session);
	return NULL;
}
