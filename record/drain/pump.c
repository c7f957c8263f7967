#include "record/drain/pump.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/drain/execs.h"
#include "record/drain/sharing.h"
#include "record/kernel/proc.h"

enum {
	QUEUE_BYTES_MAX = 24 << 20, /* for each worker */
	/* Fewer bytes of plain samples wait for the next flush, and then share one warm cache. */
	BATCH_BYTES = 2 << 20,
	/* Workers are added when they were busy for over half of such a stretch. */
	LOAD_STRETCH_NS = 100 * NS_PER_MS,
	CPUS_PER_WORKER_MIN = 4,
	TURN_NS = 100 * NS_PER_US, /* the shortest that the kernel grants */
};

struct round {
	VECTOR(struct counter) counters;
	VECTOR(struct record_run) runs;
	uint64_t horizon_ns;
	size_t size_bytes;
	struct summary so_far; /* at its end; mostly it has no totals */
	bool rotates;
	bool flushes;
	bool is_urgent; /* it holds more than samples, such as a map whose file must be opened */
};

typedef VECTOR(struct round) round_vector;

struct pump {
	struct round open;
	struct execs execs;
	pthread_t thread;
	bool started, in_place;
	size_t backlog_bytes;
	uint64_t flush_every_ns, flushed_ns;

	pthread_mutex_t lock;
	pthread_cond_t sent;
	round_vector queue;
	atomic_size_t queued_bytes, queued_rotations, workers;
	atomic_bool failed;

	/* The second thread's, until it is joined. */
	struct merger merger;
	size_t workers_max;
	uint64_t stretch_began_ns, busy_ns;
	struct error *error;
};

static const uint64_t last_horizon = UINT64_MAX;

struct pump *pump_create(struct kernel_layout common_layout, size_t workers,
			 uint64_t flush_every_ns)
{
	struct pump *pump = xcalloc(1, sizeof(*pump));
	size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	pump->workers = pump->merger.workers = workers ?: 1;
	pump->workers_max = workers ?: MIN(MAX(cpus / CPUS_PER_WORKER_MIN, 1), WORKERS_MAX);
	pump->flush_every_ns = flush_every_ns;
	pump->merger.common_layout = common_layout;
	pump->merger.clock_offset_ns = time_namespace_offset_ns();
	pthread_mutex_init(&pump->lock, NULL);
	pthread_cond_init(&pump->sent, NULL);
	return pump;
}

void pump_allow_backlog(struct pump *pump, size_t bytes)
{
	pump->backlog_bytes = bytes;
}

static void round_deinit(struct round *round)
{
	vector_for_each(run, &round->runs)
		vector_deinit(&run->bytes);
	vector_deinit(&round->runs);
	vector_deinit(&round->counters);
	vector_deinit(&round->so_far.totals);
}

void pump_destroy(struct pump *pump)
{
	if (!pump)
		return;
	error_destroy(pump_finish(pump));
	round_deinit(&pump->open);
	vector_for_each(round, &pump->queue)
		round_deinit(round);
	vector_deinit(&pump->queue);
	execs_deinit(&pump->execs);
	merger_deinit(&pump->merger);
	free(pump);
}

static struct error *deliver(struct pump *pump, struct round *round)
{
	const struct sink *sink = pump->merger.sink;
	vector_for_each(counter, &round->counters)
		sink->add_counter(sink->context, counter);
	vector_for_each(run, &round->runs)
		merger_add(&pump->merger, *run);
	round->runs.count = 0;
	TRY(merger_advance(&pump->merger, round->horizon_ns));
	if (round->so_far.totals.count) {
		share_flush(&pump->merger);
		return (round->rotates ? sink->cut : sink->begin_stretch)(sink->context,
									  &round->so_far);
	}
	if (!round->flushes || !sink->flush)
		return NULL;
	share_flush(&pump->merger);
	return sink->flush(sink->context, round->horizon_ns);
}

static round_vector await_rounds(struct pump *pump)
{
	pthread_mutex_lock(&pump->lock);
	while (!pump->queue.count)
		pthread_cond_wait(&pump->sent, &pump->lock);
	round_vector rounds = pump->queue;
	pump->queue = (round_vector){ 0 };
	pthread_mutex_unlock(&pump->lock);
	return rounds;
}

static void note_work(struct pump *pump, uint64_t began_ns)
{
	uint64_t now_ns = monotonic_ns(), stretch_ns = now_ns - pump->stretch_began_ns;
	pump->busy_ns += now_ns - began_ns;
	if (stretch_ns < LOAD_STRETCH_NS)
		return;
	if (pump->busy_ns > stretch_ns / 2)
		pump->workers = pump->merger.workers =
			MIN(2 * pump->merger.workers, pump->workers_max);
	pump->stretch_began_ns = now_ns;
	pump->busy_ns = 0;
}

static void *deliver_all(void *context)
{
	struct pump *pump = context;
	for (bool last = false; !last;) {
		AUTO_VECTOR round_vector rounds = await_rounds(pump);
		vector_for_each(round, &rounds) {
			uint64_t began_ns = monotonic_ns();
			pump->error = pump->error ?: deliver(pump, round);
			note_work(pump, began_ns);
			pump->failed = pump->error != NULL;
			pump->queued_bytes -= round->size_bytes;
			pump->queued_rotations -= round->rotates;
			last = round->horizon_ns == last_horizon;
			round_deinit(round);
		}
	}
	return NULL;
}

/*
 * From Linux 6.12, a thread that asks for short turns gets a busy CPU sooner when it wakes, and no
 * larger share of it. A ring of stacks may fill within one usual turn of each other thread.
 */
static void ask_for_short_turns(void)
{
	/* As struct sched_attr, which only the newest C libraries have. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { 0 };
	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime_ns = TURN_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

struct error *pump_start(struct pump *pump, const struct sink *sink)
{
	pump->merger.sink = sink;
	pump->flushed_ns = pump->stretch_began_ns = monotonic_ns();
	int os_error = pthread_create(&pump->thread, NULL, deliver_all, pump);
	pump->started = !os_error;
	ask_for_short_turns();
	return os_error ? error_from_errno(os_error, "cannot start a thread") : NULL;
}

void pump_start_in_place(struct pump *pump, const struct sink *sink)
{
	pump->merger.sink = sink;
	pump->started = pump->in_place = true;
}

struct error *pump_finish(struct pump *pump)
{
	if (!pump->started)
		return NULL;
	pump_send(pump, last_horizon);
	if (!pump->in_place)
		pthread_join(pump->thread, NULL);
	pump->started = false;
	return TAKE(pump->error);
}

void pump_add_counter(struct pump *pump, const struct counter *counter)
{
	vector_push(&pump->open.counters, *counter);
}

static void add_run(void *context, struct record_run run)
{
	struct pump *pump = context;
	vector_push(&pump->open.runs, run);
	pump->open.size_bytes += run.bytes.capacity + sizeof(run);
	pump->open.is_urgent |= !run.holds_samples;
}

void pump_add_run(struct pump *pump, struct record_run run)
{
	add_run(pump, run);
	if (!run.holds_tasks || !pump->started || !pump->merger.sink->wants_command_lines)
		return;
	execs_scan(&pump->execs, &pump->merger.common_layout, run);
	/* No round is sent while the queue is full. */
	if (pump_is_full(pump))
		execs_read(&pump->execs, add_run, pump);
}

void pump_add_totals(struct pump *pump, struct summary so_far, bool rotates)
{
	pump->open.so_far = so_far;
	pump->open.rotates = rotates;
	pump->queued_rotations += rotates;
}

void pump_send(struct pump *pump, uint64_t horizon_ns)
{
	execs_read(&pump->execs, add_run, pump);
	struct round *round = &pump->open;
	round->horizon_ns = horizon_ns;
	bool is_due =
		round->so_far.totals.count || horizon_ns >= pump->flushed_ns + pump->flush_every_ns;
	pump->flushed_ns = is_due ? horizon_ns : pump->flushed_ns;
	round->flushes = is_due && horizon_ns != last_horizon;
	if (pump->in_place) {
		pump->error = pump->error ?: deliver(pump, &pump->open);
		round_deinit(&pump->open);
		return;
	}
	pump->open.size_bytes += sizeof(pump->open);
	pump->queued_bytes += pump->open.size_bytes;
	pthread_mutex_lock(&pump->lock);
	vector_push(&pump->queue, pump->open);
	pthread_mutex_unlock(&pump->lock);
	if (is_due || round->is_urgent || pump->queued_bytes >= BATCH_BYTES)
		pthread_cond_signal(&pump->sent);
	pump->open = (struct round){ 0 };
}

bool pump_is_full(const struct pump *pump)
{
	return pump->queued_bytes > MAX(QUEUE_BYTES_MAX * pump->workers, pump->backlog_bytes);
}

bool pump_is_cutting(const struct pump *pump)
{
	return pump->queued_rotations;
}

bool pump_wants_cut(const struct pump *pump)
{
	const struct sink *sink = pump->merger.sink;
	return sink && sink->wants_cut && sink->wants_cut(sink->context);
}

bool pump_has_failed(const struct pump *pump)
{
	return pump->failed;
}
