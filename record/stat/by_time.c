#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "record/stat/counting.h"
#include "record/stat/row_queue.h"

enum {
	READS_MAX = 3,
	/* Enough for the interrupt that a read needs only while the target runs. */
	READ_SLACK_MIN_NS = 100000,
	READ_SLACKS_IN_STEP = 50,
};

/* A lane is what one row of a tick covers: a CPU, or everything. */
struct ticker {
	struct counting *counting;
	struct row_queue *queue;
	struct thread_list *threads; /* NULL unless rows have parts */
	size_t events;
	id_vector lanes;
	VECTOR(struct event_total) read, printed; /* lane by lane */
	VECTOR(struct interval_amount) amounts;
	uint64_t elapsed_ns; /* at the last rows */
	uint64_t off_ns; /* until then */
	uint64_t quickest_read_ns;
	uint64_t missed_ticks;
};

static void ticker_deinit(struct ticker *ticker)
{
	row_queue_destroy(ticker->queue);
	vector_deinit(&ticker->lanes);
	vector_deinit(&ticker->read);
	vector_deinit(&ticker->printed);
	vector_deinit(&ticker->amounts);
}

static struct error *ticker_init(struct ticker *ticker, struct counting *counting)
{
	const struct plan *plan = session_plan(counting->session);
	*ticker = (struct ticker){ counting, .events = plan->list.events.count };
	if (counting->layout.by_cpu)
		vector_append(&ticker->lanes, plan->target->cpus.items, plan->target->cpus.count);
	else
		vector_push(&ticker->lanes, ANY_CPU);
	vector_resize(&ticker->read, ticker->lanes.count * ticker->events);
	vector_resize(&ticker->printed, ticker->read.count);
	vector_resize(&ticker->amounts, ticker->events);
	if (counting->layout.with_parts)
		ticker->threads = session_list_threads(counting->session);
	if (!counting->layout.step_ns && !counting->layout.by_cpu && !ticker->threads)
		return NULL;
	return row_queue_create(counting->printer, &counting->destination.output, ticker->events,
				&ticker->queue);
}

static struct error *read_lanes(struct ticker *ticker)
{
	if (ticker->threads)
		return session_read_threads(ticker->counting->session);
	for (size_t lane = 0; lane < ticker->lanes.count; lane++)
		TRY(session_read(ticker->counting->session, ticker->lanes.items[lane],
				 ticker->read.items + lane * ticker->events));
	return NULL;
}

/*
 * If this thread is held up in mid-read, the counts are older than the clock, and the next row
 * would hold more CPU time than fits into it. Reading again loses nothing.
 */
static struct error *read_at_one_time(struct ticker *ticker, uint64_t *time_ns)
{
	uint64_t slack_ns = MAX(ticker->counting->layout.step_ns / READ_SLACKS_IN_STEP,
				(uint64_t)READ_SLACK_MIN_NS);
	for (int reads = 0; reads < READS_MAX; reads++) {
		uint64_t began_ns = monotonic_ns();
		TRY(read_lanes(ticker));
		*time_ns = monotonic_ns();
		uint64_t took_ns = *time_ns - began_ns, usual_ns = 2 * ticker->quickest_read_ns;
		ticker->quickest_read_ns =
			ticker->quickest_read_ns ? MIN(ticker->quickest_read_ns, took_ns) : took_ns;
		if (took_ns <= usual_ns + slack_ns)
			break;
	}
	return NULL;
}

/* Turns what was read into what is new since the last rows. */
static void take_differences(const struct ticker *ticker, struct event_total *read,
			     struct event_total *printed, size_t count)
{
	const struct event *events = ticker->counting->layout.description->events.items;
	for (size_t i = 0; i < count; i++, read++, printed++) {
		uint64_t change = read->count - printed->count;
		*read = total_between(printed, read);
		if (event_kind(&events[i % ticker->events]) == EVENT_KIND_SIGNED)
			read->count = change;
		total_add(printed, read);
	}
}

static void print_row(struct ticker *ticker, struct interval row, const struct event_total *totals,
		      const struct event_total *so_far)
{
	for (uint32_t event = 0; event < ticker->events; event++)
		ticker->amounts.items[event] =
			counted_amount(ticker->counting->layout.description, so_far, totals, event);
	row.amounts = ticker->amounts.items;
	if (row.state == STATE_RAN)
		row.state = interval_state_of(totals, ticker->events);
	row_queue_add(ticker->queue, &row);
}

/* Their sum stands in for a read of the one lane, so that they add up to its row. */
static void print_threads(struct ticker *ticker, struct interval part)
{
	part.is_part = true;
	memcpy(ticker->read.items, ticker->printed.items,
	       ticker->events * sizeof(*ticker->read.items));
	vector_for_each(thread, &ticker->threads->threads) {
		take_differences(ticker, thread->totals, thread->taken, ticker->events);
		for (size_t event = 0; event < ticker->events; event++)
			total_add(&ticker->read.items[event], &thread->totals[event]);
		part.tid = thread->tid;
		memcpy(part.comm, thread->comm, COMM_BYTES);
		print_row(ticker, part, thread->totals, thread->taken);
	}
	thread_list_forget_ended(ticker->threads);
}

static void print_lanes(struct ticker *ticker, uint64_t elapsed_ns)
{
	const struct interval_layout *layout = &ticker->counting->layout;
	uint64_t step_ns = layout->step_ns;
	uint64_t ticks = step_ns ? elapsed_ns / step_ns - ticker->elapsed_ns / step_ns : 0;
	ticker->missed_ticks += subtract_or_zero(ticks, 1);
	struct interval row = {
		.elapsed_ns = elapsed_ns,
		.interval_ns = elapsed_ns - ticker->elapsed_ns,
		.state = ticks > 1 ? STATE_LATE : STATE_RAN,
	};
	struct session *session = ticker->counting->session;
	uint64_t off_ns =
		session_off_ns(session, session_plan(session)->description.start_ns + elapsed_ns);
	if (off_ns > ticker->off_ns)
		row.state = STATE_OFF;
	ticker->off_ns = off_ns;
	ticker->elapsed_ns = elapsed_ns;
	if (ticker->threads)
		print_threads(ticker, row);
	take_differences(ticker, ticker->read.items, ticker->printed.items, ticker->read.count);
	/* Without ticks, the threads are parts of the total. */
	if (ticker->threads && !step_ns)
		return;
	for (size_t lane = 0; lane < ticker->lanes.count; lane++) {
		row.cpu = ticker->lanes.items[lane];
		print_row(ticker, row, ticker->read.items + lane * ticker->events,
			  ticker->printed.items + lane * ticker->events);
	}
}

/* Ticks lie on one grid from the start, so that no delay carries over to the next. */
static struct error *tick_until_over(struct ticker *ticker)
{
	struct session *session = ticker->counting->session;
	uint64_t start_ns = session_plan(session)->description.start_ns;
	uint64_t step_ns = ticker->counting->layout.step_ns, elapsed_ns = 0;
	while (session_wait(session, start_ns + (elapsed_ns / step_ns + 1) * step_ns) &&
	       !row_queue_has_failed(ticker->queue)) {
		bool has_room = !row_queue_is_full(ticker->queue);
		uint64_t now_ns = monotonic_ns();
		if (has_room)
			TRY(read_at_one_time(ticker, &now_ns));
		elapsed_ns = now_ns - start_ns;
		if (has_room)
			print_lanes(ticker, elapsed_ns);
	}
	return NULL;
}

static struct error *print_last_rows(struct ticker *ticker)
{
	struct counting *counting = ticker->counting;
	struct event_total *totals = counting->summary.totals.items;
	TRY(read_lanes(ticker));
	print_lanes(ticker, counting->summary.end_ns - counting->layout.description->start_ns);
	memset(totals, 0, ticker->events * sizeof(*totals));
	for (size_t i = 0; i < ticker->printed.count; i++)
		total_add(&totals[i % ticker->events], &ticker->printed.items[i]);
	if (ticker->missed_ticks)
		findings_add(
			&counting->findings, FINDING_SLOW_TIMER,
			"%" PRIu64 " of %" PRIu64 " ticks were missed, and their counts are in "
			"the longer rows marked late. Use a longer -I or a quieter machine, or "
			"record and 'script --every'",
			ticker->missed_ticks, counting->summary.wall_ns / counting->layout.step_ns);
	return NULL;
}

struct error *count_by_time(struct counting *counting)
{
	CLEANUP(ticker_deinit) struct ticker ticker;
	TRY(ticker_init(&ticker, counting));
	TRY(counting_start(counting, NULL));
	struct error *error = NULL;
	if (counting->layout.step_ns) {
		error = tick_until_over(&ticker);
		session_abandon(counting->session);
	}
	session_wait(counting->session, FOREVER);
	TRY(error_first(error, session_finish(counting->session, &counting->summary)));
	return ticker.queue ? print_last_rows(&ticker) : NULL;
}
