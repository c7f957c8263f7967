/*
 * many_cpus CPUS SAMPLES CALL-GRAPH WORKERS,... COMMAND...
 *
 * Records a command with one thread, and keeps what its rings held. Then, for each number of
 * workers, it deals that out to CPUS rings of SAMPLES each, at 1 kHz, passes them through the
 * recorder's own path into WORKERS.data, and prints how many seconds that took.
 */
#include "base/clock.h"
#include "base/files.h"
#include "query/replay/replay.h"
#include "record/drain/pump.h"
#include "record/recorder/recorder.h"
#include "record/recorder/sink.h"
#include "record/session/attributes.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>

enum {
	ROUND_SAMPLES = 50,
	FLUSH_NS = 130 * NS_PER_MS,
	/* The words of a sample: its header, its counter, its address, its task and its time. */
	ID_WORD = 1,
	TIME_WORD = 4,
};

static const struct kernel_layout layout = { COMMON_SAMPLE_FIELDS, .sample_id_all = true };
static VECTOR(struct counter) counters;
static VECTOR(struct record_run) runs;
static bool is_keeping = true;

void real_add_run(struct pump *pump, struct record_run run) __asm__("__real_pump_add_run");
void keep_run(struct pump *pump, struct record_run run) __asm__("__wrap_pump_add_run");
void real_add_counter(struct pump *pump,
		      const struct counter *counter) __asm__("__real_pump_add_counter");
void keep_counter(struct pump *pump,
		  const struct counter *counter) __asm__("__wrap_pump_add_counter");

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
	if (is_keeping)
		vector_push(&counters, *counter);
	real_add_counter(pump, counter);
}

static void must(struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", error->message);
	exit(1);
}

typedef VECTOR(const struct perf_event_header *) record_list;

/* Sends the maps and names, and returns the samples. */
static record_list send_beginning(struct pump *pump)
{
	record_list samples = { 0 };
	vector_for_each(counter, &counters)
		pump_add_counter(pump, counter);
	vector_for_each(run, &runs)
		for (run->at = 0; run->at < run->bytes.count; run->at += run_next_size(run)) {
			const struct perf_event_header *header =
				(void *)(run->bytes.items + run->at);
			struct record_run one = { .ring = run->ring };
			if (header->type == PERF_RECORD_SAMPLE)
				vector_push(&samples, header);
			if (header->type != PERF_RECORD_MMAP2 && header->type != PERF_RECORD_COMM)
				continue;
			vector_append(&one.bytes, header, header->size);
			pump_add_run(pump, one);
		}
	return samples;
}

static double replay_with(size_t workers, const struct description *description, uint32_t cpus,
			  size_t each)
{
	AUTO_FREE char *path = xasprintf("%zu.data", workers);
	AUTO_CLOSE int fd = -1;
	AUTO_DESTROY(transcriber) *transcriber = NULL;
	must(create_file(path, MODE_FOR_ALL, &fd)
		     ?: transcriber_create(WRITE_TO(fd), description, &transcriber));
	struct sink sink = sink_for(&transcriber);
	struct pump *pump = pump_create(layout, workers, FLUSH_NS);
	AUTO_VECTOR record_list samples = send_beginning(pump);
	if (!counters.items || !samples.count || samples.count <= each) {
		fprintf(stderr, "the command gave only %zu samples\n", samples.count);
		exit(1);
	}
	struct counter first = *counters.items;
	vector_for_each(counter, &counters)
		first = counter->id == ((const uint64_t *)*samples.items)[ID_WORD] ? *counter
										   : first;
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		struct counter copy = first;
		copy.id = UINT64_MAX - cpu;
		copy.cpu = (int32_t)cpu;
		copy.ring = copy.instance = (uint32_t)counters.count + cpu;
		pump_add_counter(pump, &copy);
	}
	uint64_t now_ns = description->start_ns + 3600 * NS_PER_S;
	for (size_t done = 0; done < each; done += ROUND_SAMPLES) {
		for (uint32_t cpu = 0; cpu < cpus; cpu++) {
			struct record_run run = { .ring = (uint32_t)counters.count + cpu,
						  .holds_samples = true,
						  .drained_ns =
							  now_ns + ROUND_SAMPLES * NS_PER_MS };
			for (size_t i = 0; i < ROUND_SAMPLES; i++) {
				const struct perf_event_header *sample =
					samples.items[((samples.count - each) * cpu / cpus + done +
						       i) %
						      samples.count];
				uint64_t *words = memcpy(vector_extend(&run.bytes, sample->size),
							 sample, sample->size);
				words[ID_WORD] = UINT64_MAX - cpu;
				words[TIME_WORD] = now_ns + i * NS_PER_MS + cpu;
			}
			pump_add_run(pump, run);
		}
		pump_send(pump, now_ns += ROUND_SAMPLES * NS_PER_MS);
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

int main(int argc, char **argv)
{
	if (argc < 6)
		return 2;
	const char *events = "{task-clock,page-faults,context-switches,cpu-migrations}:S";
	struct record_options options = { { .command = argv + 5, .per_thread = true },
					  { &events, 1 },
					  .count = "100us",
					  .output = "real.data",
					  .call_graph = (enum call_graph)strtol(argv[3], NULL, 10),
					  .stack_bytes = 8192 };
	int status;
	must(record(&options, &(struct record_listener){ 0 }, &status));
	is_keeping = false;
	/* All rings wait in memory at once. A real queue is small, and has none to give back. */
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	AUTO_DESTROY(replay) *real = NULL;
	must(replay_open("real.data", &real));
	for (char *at = argv[4]; *at; at += *at == ',')
		printf("%f\n", replay_with(strtoul(at, &at, 10), replay_description(real),
					   (uint32_t)strtoul(argv[1], NULL, 10),
					   strtoul(argv[2], NULL, 10)));
	return 0;
}
