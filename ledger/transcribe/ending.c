/* Ends a round of writing, a part or the recording, with the notes that belong there. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "ledger/transcribe/advice.h"
#include "ledger/transcribe/state.h"
#include "symbols/jit.h"

/* From when a file is mapped until its constructors have run. */
static const uint64_t LONGEST_START_NS = 30 * (uint64_t)NS_PER_S;

static struct journal_entry note_at(uint64_t time_ns, const char *code, const char *message)
{
	return (struct journal_entry){ JOURNAL_NOTE, time_ns,	 UNKNOWN_ID,
				       UNKNOWN_ID,   UNKNOWN_ID, .note = { code, message } };
}

void transcriber_note(struct transcriber *transcriber, enum finding_kind kind, const char *format,
		      ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	struct journal_entry entry =
		note_at(transcriber->now_ns, finding_kinds[kind].code, message);
	store_journal(transcriber, &entry);
}

static void note_unseen_markers(struct transcriber *transcriber, bool last)
{
	struct marked_files *files = &transcriber->marked_files;
	marked_files_settle(files, transcriber->namer, UNKNOWN_ID,
			    last ? UINT64_MAX
				 : subtract_or_zero(transcriber->now_ns, LONGEST_START_NS));
	vector_for_each(finding, &files->unseen.list)
		transcriber_note(transcriber, finding->kind, "%s", finding->message);
	findings_deinit(&files->unseen);
	files->unseen = (struct findings){ 0 };
}

static struct error *flush(struct transcriber *transcriber, bool last)
{
	note_unseen_markers(transcriber, last);
	workers_gather(transcriber, true);
	namer_reach_time(transcriber->namer, transcriber->now_ns);
	call_queue_release(&transcriber->regions.queue);
	process_table_flush(
		&transcriber->processes,
		last ? transcriber->recording_status.summary.end_ns : transcriber->now_ns, last);
	if (!transcriber->failure)
		transcriber->failure = block_writer_flush(&transcriber->block_writer, last);
	return failure_so_far(transcriber);
}

struct error *transcriber_flush(struct transcriber *transcriber)
{
	call_queue_release(&transcriber->regions.queue);
	syscalls_release(&transcriber->syscalls, 0, true);
	return flush(transcriber, false);
}

/* `so_far`: the kernel's totals at that time, for a live reader; or NULL. */
static struct error *end_round(struct transcriber *transcriber, uint64_t time_ns,
			       struct summary *so_far)
{
	store_off_time(transcriber, time_ns);
	syscalls_release(&transcriber->syscalls, time_ns, false);
	store_heap(transcriber, time_ns, so_far);
	process_table_flush(&transcriber->processes, time_ns, false);
	TRY(flush(transcriber, false));
	if (so_far)
		ledger_complete_totals(transcriber->ledger, so_far);
	transcriber->failure = writer_end_round(transcriber->writer, time_ns, so_far);
	return failure_so_far(transcriber);
}

struct error *transcriber_end_round(struct transcriber *transcriber, uint64_t time_ns)
{
	return end_round(transcriber, time_ns, NULL);
}

/* Each file must hold those that were made at the start. */
static void repeat_notes(struct transcriber *transcriber, uint64_t time_ns)
{
	vector_for_each(note, &transcriber->recording_status.notes.list) {
		struct journal_entry entry = note_at(time_ns, note->code, note->message);
		writer_add_journal(transcriber->writer, &entry);
	}
}

void transcriber_keep_from(struct transcriber *transcriber, uint64_t time_ns)
{
	writer_keep_from(transcriber->writer, time_ns);
}

uint64_t transcriber_kept_from(const struct transcriber *transcriber)
{
	return writer_kept_from(transcriber->writer);
}

struct error *transcriber_begin_stretch(struct transcriber *transcriber,
					const struct summary *so_far)
{
	struct summary completed = { .end_ns = so_far->end_ns, .exit_status = so_far->exit_status };
	vector_append(&completed.totals, so_far->totals.items, so_far->totals.count);
	struct error *error = end_round(transcriber, so_far->end_ns, &completed);
	vector_deinit(&completed.totals);
	TRY(error);
	AUTO_VECTOR u64_vector state = { 0 };
	vector_for_each(total, &so_far->totals)
		vector_push(&state, total->count);
	ledger_list_unclaimed(transcriber->ledger, so_far, &state);
	if (writer_begin_stretch(transcriber->writer, so_far->end_ns, &state))
		repeat_notes(transcriber, so_far->end_ns);
	return NULL;
}

struct error *transcriber_rotate(struct transcriber *transcriber, const struct summary *so_far,
				 int fd)
{
	struct summary summary = *so_far;
	ledger_settle_throttles(transcriber->ledger, &summary);
	repeat_notes(transcriber, summary.end_ns);
	syscalls_release(&transcriber->syscalls, summary.end_ns, true);
	namer_jit(transcriber->namer)->ends_part = true;
	TRY(transcriber_end_round(transcriber, summary.end_ns));
	AUTO_FREE char *open = regions_describe_open(&transcriber->regions, summary.end_ns);
	struct journal_entry note =
		note_at(summary.end_ns, finding_kinds[FINDING_INEXACT_CALLS].code, open);
	return writer_rotate(transcriber->writer, &summary, open ? &note : NULL, fd);
}

struct error *transcriber_finish(struct transcriber *transcriber, const struct summary *given)
{
	struct summary *summary = &transcriber->recording_status.summary;
	summary->end_ns = MAX(given->end_ns, transcriber->now_ns);
	summary->wall_ns = given->wall_ns;
	summary->exit_status = given->exit_status;
	vector_append(&summary->totals, given->totals.items, given->totals.count);
	vector_for_each(ring, &transcriber->rings)
		release_throttle(transcriber, ring, NULL);
	regions_finish(&transcriber->regions, summary->end_ns);
	call_queue_release(&transcriber->regions.queue);
	syscalls_release(&transcriber->syscalls, 0, true);
	const u64_vector *earlier = transcriber->writing.last_fd < 0
					    ? NULL
					    : writer_state_at_start(transcriber->writer);
	if (earlier && earlier->count)
		ledger_write_off(transcriber->ledger, summary,
				 earlier->items + summary->totals.count);
	if (!ledger_finish(transcriber->ledger, summary))
		transcriber_note(
			transcriber, FINDING_INCONSISTENT,
			"the kernel's total of an event is less than the sum of its samples, "
			"so the sum is shown instead; record again, with a longer period (-c)");
	store_off_time(transcriber, given->end_ns);
	if (is_in_parts(transcriber))
		repeat_notes(transcriber, summary->end_ns);
	TRY(flush(transcriber, true));
	CLEANUP(findings_deinit) struct findings advice = { 0 };
	advise_on_code(&transcriber->block_writer, &transcriber->walker, &advice);
	interpreted_remark(&transcriber->interpreted, summary, &advice);
	waits_remark(&transcriber->waits, &advice);
	regions_remark(&transcriber->regions, &advice);
	vector_for_each(finding, &advice.list)
		transcriber_note(transcriber, finding->kind, "%s", finding->message);
	TRY(flush(transcriber, false));
	TRY(writer_finish(transcriber->writer, summary));
	transcriber->recording_status.ended = true;
	account_finish(&transcriber->block_writer.account, &transcriber->recording_status, false);
	advise_on_names(&transcriber->block_writer, &transcriber->recording_status);
	return NULL;
}

struct transcript transcriber_transcript(const struct transcriber *transcriber)
{
	return (struct transcript){
		.account = &transcriber->block_writer.account,
		.recording_status = &transcriber->recording_status,
		.tasks = transcriber->tasks.counted,
		.calls = transcriber->calls,
		.inexact_calls = transcriber->inexact_calls,
		.size_bytes = writer_size(transcriber->writer),
		.kept_from_ns = writer_kept_from(transcriber->writer),
	};
}
