/*
 * many_cpus CPUS RECORDS CALL-GRAPH[+waits][+calls][+members] WORKERS,... COMMAND...
 *
 * Records a command with one thread, and keeps what its rings held. Then, for each number of
 * workers, it deals that out to CPUS threads, each with its own rings and RECORDS at 1 kHz, passes
 * them through the recorder's own path into WORKERS.data, and prints how many seconds that took.
 */
#include "base/clock.h"
#include "base/files.h"
#include "record/drain/pump.h"
#include "record/recorder/recorder.h"
#include "record/recorder/sink.h"
#include "record/session/attributes.h"
#include "record/session/session.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>

enum {
	ROUND_RECORDS = 50,
	FLUSH_NS = 130 * NS_PER_MS,
	FIRST_TID = 5000000,
	/* The words of a sample: its header, its counter, its address, its task and its time. */
	ID_WORD = 1,
	TASK_WORD = 3,
	/* Any other record ends with its task, time, stream, CPU and counter. */
	TRAILER_WORDS = 5,
};

/* A record that each thread may be dealt. */
struct card {
	const struct perf_event_header *header;
	const struct counter *counter;
	uint64_t time_ns;
	size_t woken_at; /* the place of a wake-up's thread in its bytes, or 0 */
};

static const struct kernel_layout layout = { COMMON_SAMPLE_FIELDS, .sample_id_all = true };
static VECTOR(struct counter) counters;
static VECTOR(struct record_run) runs;
static VECTOR(struct card) cards;
static uint32_t cpus, rings;
static size_t each;
static char *worker_counts;
static bool is_keeping = true, takes_turns;

void real_add_run(struct pump *pump, struct record_run run) __asm__("__real_pump_add_run");
void keep_run(struct pump *pump, struct record_run run) __asm__("__wrap_pump_add_run");
void real_add_counter(struct pump *pump,
		      const struct counter *counter) __asm__("__real_pump_add_counter");
void keep_counter(struct pump *pump,
		  const struct counter *counter) __asm__("__wrap_pump_add_counter");
void real_destroy(struct session *session) __asm__("__real_session_destroy");
void replay_all(struct session *session) __asm__("__wrap_session_destroy");

void keep_run(struct pump *pump, struct record_run run)
{
	if (is_keeping && !run.made) {
		vector_push(&runs, (struct record_run){ .ring = run.ring });
		vector_append(&vector_last(&runs)->bytes, run.bytes.items, run.bytes.count);
	}
	real_add_run(pump, run);
}

void keep_counter(struct pump *pump, const struct counter *counter)
{
	if (is_keeping) {
		vector_push(&counters, *counter);
		rings = MAX(rings, counter->ring + 1);
	}
	real_add_counter(pump, counter);
}

static void must(struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", error->message);
	exit(1);
}

static void add_card(const struct perf_event_header *header, int32_t *tid)
{
	struct card card = { header };
	vector_for_each(counter, &counters)
		if (counter->id == kernel_record_id(&layout, header, header->size))
			card.counter = counter;
	struct kernel_record record;
	if (!card.counter)
		return;
	must(kernel_record_decode(&card.counter->layout, header, header->size, &record));
	card.time_ns = record.time_ns;
	*tid = record.type == PERF_RECORD_MMAP ? record.pid : *tid;
	if (record.type == PERF_RECORD_SAMPLE && card.counter->role == COUNTER_WAKINGS)
		card.woken_at = (size_t)(record.sample.raw - (const uint8_t *)header) +
				card.counter->waking.tid;
	if (record.type == PERF_RECORD_SAMPLE || record.type == PERF_RECORD_SWITCH)
		vector_push(&cards, card);
}

static int compare_times(const void *left, const void *right)
{
	const struct card *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns);
}

static void make_cards(void)
{
	int32_t tid = 0;
	vector_for_each(run, &runs)
		for (run->at = 0; run->at < run->bytes.count; run->at += run_next_size(run))
			add_card((const void *)(run->bytes.items + run->at), &tid);
	/* The wake-ups are those of the whole machine. */
	size_t kept = 0;
	vector_for_each(card, &cards)
		if (!card->woken_at ||
		    !memcmp((const char *)card->header + card->woken_at, &tid, sizeof(tid)))
			cards.items[kept++] = *card;
	cards.count = kept;
	vector_sort(&cards, compare_times);
	if (cards.count <= each)
		must(error_failure("the command gave only %zu records", cards.count));
}

static uint64_t id_on(uint32_t cpu, const struct counter *counter)
{
	return UINT64_MAX - cpu * counters.count - (size_t)(counter - counters.items);
}

/* The counters, the maps and the names. */
static void send_beginning(struct pump *pump)
{
	vector_for_each(counter, &counters) {
		pump_add_counter(pump, counter);
		for (uint32_t cpu = 0; cpu < cpus; cpu++) {
			struct counter copy = *counter;
			copy.id = id_on(cpu, counter);
			copy.cpu = (int32_t)cpu;
			copy.ring += (cpu + 1) * rings;
			copy.instance += (cpu + 1) * (uint32_t)counters.count;
			pump_add_counter(pump, &copy);
		}
	}
	vector_for_each(run, &runs)
		for (run->at = 0; run->at < run->bytes.count; run->at += run_next_size(run)) {
			const struct perf_event_header *header =
				(void *)(run->bytes.items + run->at);
			struct record_run one = { .ring = run->ring };
			if (header->type != PERF_RECORD_MMAP2 && header->type != PERF_RECORD_COMM)
				continue;
			vector_append(&one.bytes, header, header->size);
			pump_add_run(pump, one);
		}
}

static void deal(const struct card *card, uint32_t cpu, uint64_t time_ns, struct record_run *run)
{
	size_t size = card->header->size, count = size / sizeof(uint64_t);
	uint64_t *words = memcpy(vector_extend(&run->bytes, size), card->header, size);
	bool is_sample = card->header->type == PERF_RECORD_SAMPLE;
	uint64_t *task = words + (is_sample ? TASK_WORD : count - TRAILER_WORDS);
	uint32_t tid = FIRST_TID + cpu;
	words[is_sample ? ID_WORD : count - 1] = id_on(cpu, card->counter);
	task[0] = (uint32_t)task[0] | (uint64_t)tid << 32;
	task[1] = time_ns;
	if (card->woken_at)
		memcpy((char *)words + card->woken_at, &tid, sizeof(tid));
	run->holds_waits = counter_is_for_waits(card->counter);
	run->holds_samples = !run->holds_waits;
}

static void send_round(struct pump *pump, size_t done, uint64_t now_ns)
{
	AUTO_FREE struct record_run *own = xcalloc(rings, sizeof(*own));
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		/* A thread that begins in the middle would seem to have lost its earlier calls. */
		size_t first = done + (takes_turns ? 0 : (cards.count - each) * cpu / cpus);
		size_t late = takes_turns ? cpu % ROUND_RECORDS : 0;
		for (size_t i = done ? 0 : late; i < ROUND_RECORDS; i++) {
			const struct card *card = &cards.items[(first + i - late) % cards.count];
			deal(card, cpu, now_ns + i * NS_PER_MS + cpu, &own[card->counter->ring]);
		}
		for (uint32_t ring = 0; ring < rings; ring++) {
			own[ring].ring = ring + (cpu + 1) * rings;
			own[ring].drained_ns = now_ns + ROUND_RECORDS * NS_PER_MS;
			if (own[ring].bytes.count)
				pump_add_run(pump, own[ring]);
			own[ring] = (struct record_run){ 0 };
		}
	}
	pump_send(pump, now_ns + ROUND_RECORDS * NS_PER_MS);
}

static double replay_with(size_t workers, const struct plan *plan)
{
	const struct description *description = &plan->description;
	AUTO_FREE char *path = xasprintf("%zu.data", workers);
	unlink(path);
	AUTO_CLOSE int fd = -1;
	AUTO_DESTROY(transcriber) *transcriber = NULL;
	must(create_file(path, MODE_FOR_ALL, &fd)
		     ?: transcriber_create(WRITE_TO(fd), description, &transcriber));
	transcriber_trace_syscalls(transcriber, plan->markers.syscalls);
	struct sink sink = sink_for(&transcriber);
	struct pump *pump = pump_create(layout, workers, FLUSH_NS);
	send_beginning(pump);
	uint64_t now_ns = description->start_ns + 3600 * NS_PER_S;
	for (size_t done = 0; done < each; done += ROUND_RECORDS) {
		send_round(pump, done, now_ns);
		now_ns += ROUND_RECORDS * NS_PER_MS;
	}
	struct summary summary = { .end_ns = now_ns };
	vector_resize(&summary.totals, description->events.count);
	uint64_t began_ns = monotonic_ns();
	must(pump_start(pump, &sink) ?: pump_finish(pump));
	must(transcriber_finish(transcriber, &summary));
	double seconds = (double)(monotonic_ns() - began_ns) / 1e9;
	pump_destroy(pump);
	vector_deinit(&summary.totals);
	return seconds;
}

/* The counters point into the session's plan. */
void replay_all(struct session *session)
{
	is_keeping = false;
	/* All rings wait in memory at once. A real queue is small, and has none to give back. */
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	if (runs.count)
		make_cards();
	for (char *at = worker_counts; *at && runs.count; at += *at == ',')
		printf("%f\n", replay_with(strtoul(at, &at, 10), session_plan(session)));
	real_destroy(session);
}

int main(int argc, char **argv)
{
	if (argc < 6)
		return 2;
	const char *events = strstr(argv[3], "+members")
				     ? "{task-clock,page-faults/period=10/}"
				     : "{task-clock,page-faults,context-switches,cpu-migrations}:S";
	struct record_options options = { { .command = argv + 5, .per_thread = true },
					  { &events, 1 },
					  .count = "100us",
					  .output = "real.data",
					  .call_graph = (enum call_graph)strtol(argv[3], NULL, 10),
					  .stack_bytes = 8192,
					  .syscalls = strstr(argv[3], "+calls") ? "" : NULL,
					  .off_cpu = strstr(argv[3], "+waits") };
	takes_turns = options.syscalls || options.off_cpu || strstr(argv[3], "+members");
	cpus = (uint32_t)strtoul(argv[1], NULL, 10);
	each = strtoul(argv[2], NULL, 10);
	worker_counts = argv[4];
	int status;
	must(record(&options, &(struct record_listener){ 0 }, &status));
	return 0;
}
