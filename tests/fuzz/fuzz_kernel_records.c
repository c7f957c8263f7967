/*
 * The records of a ring, through the transcriber and back out of its recording. The input is a byte
 * of options, the four words of a layout, then records. A record's counter is in its type's top
 * byte.
 */
#include "base/arithmetic.h"
#include "format/data_fields.h"
#include "ledger/transcribe/transcriber.h"
#include "tests/fuzz/target.h"

enum {
	EVENT_FLAGS = EVENT_CLOCK | EVENT_USER_ONLY,
	INHERITED = 4,
	EXITS_REPORTED = 8,
	ON_ARM64 = 16,
	UNWOUND = 32,
	JOINED = 64,
	EVENTS = 3,
};

static const struct counter COUNTERS[] = {
	{ 1, COUNTER_EVENT, 0 }, { 2, COUNTER_EVENT, 1 }, { 3, COUNTER_EVENT, 2 },
	{ 4, COUNTER_EXITS },	 { 5, COUNTER_SWITCHES }, { 6, COUNTER_SIDE_BAND },
};

/* A leader, a member that samples, and one that does not. */
static void describe(uint8_t options, struct description *description)
{
	description_init(description);
	description->architecture = options & ON_ARM64 ? "aarch64" : "x86_64";
	description->call_graph = options & JOINED    ? CALL_GRAPH_JOINED
				  : options & UNWOUND ? CALL_GRAPH_DWARF
						      : CALL_GRAPH_FRAME_POINTER;
	const struct event events[EVENTS] = {
		{ "leader", "", NULL, 1, 100003, 0, EVENT_SAMPLES | (options & EVENT_FLAGS) },
		{ "sampler", "", NULL, 1, 97, 0, EVENT_SAMPLES },
		{ "member", "", NULL, 1 },
	};
	vector_append(&description->events, events, EVENTS);
}

static void feed(struct transcriber *transcriber, struct cursor *input)
{
	struct perf_event_header header;
	while (cursor_left(input) >= sizeof(header)) {
		memcpy(&header, input->at, sizeof(header));
		size_t size = MIN(MAX(header.size, sizeof(header)), cursor_left(input));
		const struct counter *counter = transcriber_find_counter(
			transcriber, COUNTERS[(header.type >> 24) % ARRAY_SIZE(COUNTERS)].id);
		header.type &= 0xffffff;
		/* In memory of its own, so that a read past its end is seen. */
		AUTO_FREE void *bytes = memcpy(xmalloc(size), cursor_bytes(input, size), size);
		memcpy(bytes, &header, sizeof(header));
		struct kernel_record record;
		kernel_record_id(&counter->layout, bytes, size);
		kernel_record_time(&counter->layout, bytes, size);
		if (!succeeded(kernel_record_decode(&counter->layout, bytes, size, &record)))
			transcriber_ring_was_full(transcriber, counter->ring);
		else
			require_success(transcriber_feed(transcriber, counter, &record));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t options = cursor_u8(&input);
	struct perf_event_attr attr = { .sample_id_all = 1 };
	attr.sample_type = cursor_u64(&input);
	attr.read_format = cursor_u64(&input);
	attr.branch_sample_type = cursor_u64(&input);
	attr.sample_regs_user = cursor_u64(&input);

	CLEANUP(description_deinit) struct description description;
	describe(options, &description);
	list_data_fields(&description, description.events.items, &attr);
	AUTO_CLOSE int fd = memory_file("", 0);
	AUTO_DESTROY(transcriber) *transcriber = NULL;
	require_success(transcriber_create(WRITE_TO(fd), &description, &transcriber));
	/* So that a made-up pid is never looked up among this machine's processes. */
	transcriber_look_back(transcriber, UINT64_MAX, false);
	for (size_t i = 0; i < ARRAY_SIZE(COUNTERS); i++) {
		struct counter counter = COUNTERS[i];
		counter.inherited = options & INHERITED;
		counter.exits_reported = options & EXITS_REPORTED;
		counter.layout = kernel_layout_of(&attr);
		transcriber_add_counter(transcriber, &counter);
	}
	feed(transcriber, &input);
	struct event_total totals[EVENTS] = { { true, 1 << 30 }, { true, 1000 } };
	require_success(
		transcriber_finish(transcriber, &(struct summary){ .totals = { totals, EVENTS } }));
	require_success(run_reader(RAW_SCRIPT, fd));
	return 0;
}
