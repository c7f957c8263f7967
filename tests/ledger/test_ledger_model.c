/*
 * A model of the kernel runs tasks at random, and knows what each readout must hold.
 * A sum that matches proves little, since wrong deltas cancel: every readout is checked.
 */
#include "ledger/account/ledger.h"
#include "tests/support/checks.h"

enum {
	CPUS = 3,
	TIDS = 12, /* so few that they are reused all the time */
	WIDTH = 3, /* the leader, a member that samples, and one that does not */
	SAMPLERS = 2,
	PERIOD = 97,
	CLOCK_PERIOD_NS = 1000003,
};

/* One task's counters on one CPU, as one sampling event has seen them. */
struct model_view {
	uint64_t kernel_id, number, reported[WIDTH];
	bool dropped, throttled;
};

struct model_task {
	int32_t pid; /* 0 if the id is free */
	uint64_t values[CPUS][WIDTH];
	struct model_view views[CPUS][SAMPLERS];
};

struct model {
	uint64_t seed, now_ns, ids;
	bool exit_records;
	struct ledger *ledger;
	struct model_task tasks[TIDS + 1];
	uint64_t totals[WIDTH], sums[SAMPLERS][WIDTH];
	uint64_t checked[READOUT_TAIL + 1];
	struct readout got[SAMPLERS];
	uint64_t got_counts[SAMPLERS][WIDTH];
};

static uint32_t width_of(uint32_t event)
{
	return event ? 1 : WIDTH;
}

static void receive(void *context, struct readout *readout)
{
	struct model *model = context;
	uint32_t event = readout->event;
	assert_in_range(event, 0, SAMPLERS - 1);
	assert_null(model->got[event].counts);
	for (uint32_t i = 0; i < width_of(event); i++)
		model->sums[event][i] += model->got_counts[event][i] = readout->counts[i];
	model->got[event] = *readout;
	model->got[event].counts = model->got_counts[event];
}

static struct reading reading_of(struct model *model, int32_t tid, uint32_t cpu, uint32_t event)
{
	struct model_task *task = &model->tasks[tid];
	return (struct reading){
		.event = event,
		.instance = cpu,
		.ring = cpu,
		.inherited = true,
		.stream_id = task->views[cpu][event].kernel_id,
		.time_ns = ++model->now_ns,
		.pid = task->pid,
		.tid = tid,
		.cpu = (int32_t)cpu,
		.values = task->values[cpu] + event,
	};
}

static void expect(struct model *model, const struct reading *reading, uint32_t event,
		   enum readout_kind kind)
{
	struct model_task *task = &model->tasks[reading->tid];
	struct model_view *view = &task->views[reading->cpu][event];
	const uint64_t *values = task->values[reading->cpu] + event;
	const struct readout *got = &model->got[event];
	for (uint32_t i = 0; i < width_of(event); i++)
		assert_int_equal(got->counts ? got->counts[i] : 0, values[i] - view->reported[i]);
	if (!got->counts)
		return;
	/* A dropped sample that is followed by under half a period of work passes for a tail. */
	bool lost = view->dropped && 2 * got->counts[0] > 3 * PERIOD;
	enum gap_cause cause = view->throttled ? GAP_THROTTLED : lost ? GAP_LOST : GAP_NONE;
	assert_int_equal(got->cause, cause);
	assert_int_equal(got->kind, cause ? READOUT_GAP : kind);
	assert_int_equal(got->time_ns, reading->time_ns);
	assert_true(got->origin.pid == task->pid && got->origin.tid == reading->tid &&
		    got->origin.cpu == reading->cpu);
	assert_int_equal(got->origin.stream, view->number ?: got->origin.stream);
	*view = (struct model_view){ view->kernel_id, got->origin.stream };
	memcpy(view->reported, values, width_of(event) * sizeof(*values));
	model->checked[got->kind]++;
	model->got[event].counts = NULL;
}

static void overflow(struct model *model, int32_t tid, uint32_t cpu, uint32_t event)
{
	struct model_view *view = &model->tasks[tid].views[cpu][event];
	struct reading reading = reading_of(model, tid, cpu, event);
	uint32_t fate = random_below(&model->seed, 20);
	if (fate == 0) {
		view->dropped = true;
		ledger_loss(model->ledger, cpu, random_below(&model->seed, 2));
		return;
	}
	if (fate == 1)
		ledger_throttle(model->ledger, &reading, true);
	ledger_sample(model->ledger, &reading);
	expect(model, &reading, event, READOUT_SAMPLE);
	if (fate == 1) {
		ledger_throttle(model->ledger, &reading, false);
		view->throttled = true;
	}
}

static void run_task(struct model *model, int32_t tid)
{
	uint32_t cpu = random_below(&model->seed, CPUS);
	for (uint32_t left = random_below(&model->seed, 400); left > 0; left--) {
		uint32_t event = random_below(&model->seed, WIDTH);
		model->totals[event]++;
		if (++model->tasks[tid].values[cpu][event] % PERIOD == 0 && event < SAMPLERS)
			overflow(model, tid, cpu, event);
	}
}

static void start_task(struct model *model, int32_t tid)
{
	int32_t pid = model->tasks[1 + random_below(&model->seed, TIDS)].pid;
	struct model_task *task = &model->tasks[tid];
	*task = (struct model_task){ .pid = pid ?: tid };
	for (uint32_t i = 0; i < CPUS * SAMPLERS; i++)
		task->views[i / SAMPLERS][i % SAMPLERS].kernel_id = ++model->ids;
}

static void end_task(struct model *model, int32_t tid)
{
	for (uint32_t cpu = 0; model->exit_records && cpu < CPUS; cpu++) {
		struct reading reading = reading_of(model, tid, cpu, 0);
		reading.stream_id = ++model->ids;
		ledger_exit(model->ledger, &reading);
		for (uint32_t event = 0; event < SAMPLERS; event++)
			expect(model, &reading, event, READOUT_TAIL);
	}
	if (!model->exit_records)
		ledger_forget(model->ledger, tid, model->now_ns);
	model->tasks[tid].pid = 0;
}

static void end_other_threads(struct model *model, int32_t survivor)
{
	for (int32_t tid = 1; tid <= TIDS; tid++)
		if (tid != survivor && model->tasks[tid].pid == model->tasks[survivor].pid)
			end_task(model, tid);
}

static void exec_in(struct model *model, int32_t tid)
{
	end_other_threads(model, tid);
	struct model_task task = model->tasks[tid];
	model->tasks[tid].pid = 0;
	model->tasks[task.pid] = task;
	/* The id changes some time before the kernel reports the exec. */
	if (random_below(&model->seed, 2))
		run_task(model, task.pid);
	ledger_exec(model->ledger, task.pid);
}

static void act(struct model *model)
{
	int32_t tid = 1 + (int32_t)random_below(&model->seed, TIDS);
	uint32_t action = random_below(&model->seed, 16);
	if (!model->tasks[tid].pid) {
		start_task(model, tid);
	} else if (action == 0) {
		exec_in(model, tid);
	} else if (action == 1) {
		if (model->tasks[tid].pid == tid)
			end_other_threads(model, tid);
		end_task(model, tid);
	} else {
		run_task(model, tid);
	}
}

static void run_model(uint64_t seed, bool exit_records)
{
	struct event events[WIDTH] = {
		{ "leader", .period = PERIOD, .flags = EVENT_SAMPLES },
		{ "sampler", .period = PERIOD, .flags = EVENT_SAMPLES },
		{ "counter" },
	};
	struct description description = { .events = { events, WIDTH } };
	struct model model = { .seed = seed, .exit_records = exit_records };
	model.ledger = ledger_create(&description, receive, &model);
	for (int i = 0; i < 2000; i++)
		act(&model);
	assert_true(model.checked[READOUT_SAMPLE] > 500 && model.checked[READOUT_GAP] > 50);
	assert_int_equal(model.checked[READOUT_TAIL] > 200, exit_records);

	struct event_total totals[WIDTH];
	for (uint32_t event = 0; event < WIDTH; event++)
		totals[event] = (struct event_total){ true, model.totals[event] };
	assert_true(ledger_finish(model.ledger, &(struct summary){ .totals = { totals, WIDTH } }));
	assert_memory_equal(model.sums[0], model.totals, sizeof(model.totals));
	assert_int_equal(model.sums[1][0], model.totals[1]);
	assert_int_equal(model.got[0].origin.tid, UNKNOWN_ID);
	ledger_destroy(model.ledger);
}

TEST(every_readout_is_right_with_exit_records)
{
	for (uint64_t seed = 0; seed < 30; seed++)
		run_model(seed, true);
}

TEST(every_readout_is_right_without_them)
{
	for (uint64_t seed = 0; seed < 30; seed++)
		run_model(seed, false);
}

/* For runs that no kernel would give: only the sums and the bounds can be checked. */
struct model_tally {
	const struct event *events;
	uint64_t sums[SAMPLERS][WIDTH], by_cause[GAP_CAUSES];
};

static void add_to_tally(void *context, struct readout *readout)
{
	struct model_tally *tally = context;
	assert_int_equal(readout->kind == READOUT_GAP, readout->cause != GAP_NONE);
	tally->by_cause[readout->cause]++;
	for (uint32_t i = 0; i < width_of(readout->event); i++) {
		/* A negative delta would wrap around, and cancel in the sum. */
		assert_in_range(readout->counts[i], 0, INT64_MAX);
		tally->sums[readout->event][i] += readout->counts[i];
	}
	uint32_t flags = tally->events[readout->event].flags;
	if (readout->kind == READOUT_SAMPLE && flags & EVENT_USER_ONLY)
		assert_in_range(readout->counts[0], 0, 2 * CLOCK_PERIOD_NS);
}

static void call_at_random(uint64_t *seed, struct ledger *ledger, struct reading *reading)
{
	uint32_t call = random_below(seed, 32);
	if (call == 0) {
		ledger_loss(ledger, reading->ring, random_below(seed, 2));
	} else if (call == 1) {
		ledger_throttle(ledger, reading, random_below(seed, 2));
	} else if (call == 2 && !reading->inherited) {
		ledger_switch_read(ledger, reading);
	} else {
		reading->event = random_below(seed, SAMPLERS);
		reading->values += reading->event;
		ledger_sample(ledger, reading);
	}
}

static void run_clocks(uint64_t seed, uint32_t flags, bool inherited)
{
	struct event events[WIDTH] = {
		{ "leader", .period = CLOCK_PERIOD_NS, .flags = EVENT_SAMPLES | flags },
		{ "sampler", .period = PERIOD, .flags = EVENT_SAMPLES },
		{ "counter" },
	};
	struct description description = { .events = { events, WIDTH } };
	struct model_tally tally = { events };
	struct ledger *ledger = ledger_create(&description, add_to_tally, &tally);
	struct event_total totals[WIDTH] = { { true }, { true }, { true } };
	uint64_t values[TIDS][WIDTH] = { 0 }, generations[TIDS] = { 0 };
	for (uint64_t now_ns = 1; now_ns < 3000; now_ns++) {
		uint32_t task = random_below(&seed, TIDS);
		for (uint32_t event = 0; event < WIDTH; event++) {
			uint64_t work = random_bits(&seed) >> (30 + random_below(&seed, 34));
			values[task][event] += work;
			totals[event].count += work;
		}
		struct reading reading = {
			.instance = inherited ? 0 : task,
			.ring = task % CPUS,
			.inherited = inherited,
			.stream_id = 1 + task + TIDS * generations[task],
			.time_ns = now_ns,
			.pid = 1,
			.tid = 1 + (int32_t)task,
			.values = values[task],
		};
		if (random_below(&seed, 20)) {
			call_at_random(&seed, ledger, &reading);
			continue;
		}
		ledger_exit(ledger, &reading);
		memset(values[task], 0, sizeof(values[task]));
		generations[task]++;
	}
	assert_true(ledger_finish(ledger, &(struct summary){ .totals = { totals, WIDTH } }));
	for (uint32_t event = 0; event < WIDTH; event++)
		assert_int_equal(tally.sums[0][event], totals[event].count);
	assert_int_equal(tally.sums[1][0], totals[1].count);
	assert_true(tally.by_cause[GAP_LOST] && tally.by_cause[GAP_THROTTLED] &&
		    tally.by_cause[flags & EVENT_USER_ONLY ? GAP_KERNEL : GAP_STALLED]);
	ledger_destroy(ledger);
}

TEST(clocks_add_up_however_they_are_split)
{
	for (uint64_t seed = 0; seed < 40; seed++)
		run_clocks(seed, EVENT_CLOCK | (seed & 1 ? EVENT_USER_ONLY : 0), seed & 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_readout_is_right_with_exit_records),
		cmocka_unit_test(every_readout_is_right_without_them),
		cmocka_unit_test(clocks_add_up_however_they_are_split),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
