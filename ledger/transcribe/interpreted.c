#include "ledger/transcribe/interpreted.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"
#include "symbols/elf/function_table.h"
#include "symbols/jit/runtime.h"

enum {
	NOTABLE_PERCENT = 2,
	NOTABLE_SAMPLES = 5,
	COSTLY_PERCENT = 5,
	NOTABLE_STOPPED_NS = 50 * NS_PER_MS,
};

/* As it is kept. */
struct frame_list {
	uint64_t since_ns;
	struct frames_header header;
};

void interpreted_deinit(struct interpreted *interpreted)
{
	vector_for_each(list, &interpreted->lists)
		vector_deinit(list);
	vector_deinit(&interpreted->lists);
	vector_deinit(&interpreted->vacant);
	map_deinit(&interpreted->by_thread);
	vector_deinit(&interpreted->spliced);
}

struct error *interpreted_add_function(struct interpreted *interpreted,
				       struct block_writer *block_writer,
				       const struct kernel_record *record)
{
	if (!interpreted->object)
		interpreted->object = namer_add_interpreted(block_writer->namer, "[python]");
	struct cursor bytes = cursor_over(record->made.bytes, record->made.size);
	struct function_record function = { .object = interpreted->object };
	function.start = cursor_u64(&bytes);
	function.size = cursor_u64(&bytes);
	function.name = cursor_string(&bytes);
	function.source = (const char *)bytes.at;
	function.source_size = (uint32_t)cursor_left(&bytes);
	return function.object <= OBJECTS_MAX ? block_writer_add_function(block_writer, &function)
					      : NULL;
}

void interpreted_add_frames(struct interpreted *interpreted, const struct kernel_record *record)
{
	struct frames_header header;
	memcpy(&header, record->made.bytes, sizeof(header));
	if (!interpreted->vacant.count) {
		vector_push(&interpreted->vacant, (uint32_t)interpreted->lists.count);
		vector_push(&interpreted->lists, (byte_vector){ 0 });
	}
	uint32_t vacant = *vector_last(&interpreted->vacant);
	uint32_t index = *map_insert(&interpreted->by_thread, (uint32_t)record->tid,
				     header.is_for_wait, vacant);
	interpreted->vacant.count -= index == vacant;
	byte_vector *list = &interpreted->lists.items[index];
	list->count = 0;
	vector_append(list, &record->time_ns, sizeof(record->time_ns));
	vector_append(list, record->made.bytes, record->made.size);
}

void interpreted_end_thread(struct interpreted *interpreted, int32_t tid)
{
	for (uint64_t is_for_wait = 0; is_for_wait < 2; is_for_wait++) {
		const uint32_t *index =
			map_find(&interpreted->by_thread, (uint32_t)tid, is_for_wait);
		if (!index)
			continue;
		vector_push(&interpreted->vacant, *index);
		map_remove(&interpreted->by_thread, (uint32_t)tid, is_for_wait);
	}
}

/* A thread that blocks the signal stops later and elsewhere, with other frames. */
static bool was_stopped_at(const struct frames_header *header, const struct machine *machine,
			   const struct kernel_sample *sample)
{
	if (!header->pc)
		return true;
	if (!sample->registers || sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	struct registers registers;
	machine_load_registers(machine, sample->registers, sample->register_mask, &registers);
	return registers.values[machine->pc] == header->pc &&
	       registers.values[machine->sp] == header->sp;
}

/* NULL if none were read for this sample. */
static const struct frames_header *frames_for(const struct interpreted *interpreted,
					      const struct machine *machine,
					      const struct kernel_record *record, size_t *count)
{
	uint64_t asleep_since_ns = record->sample.asleep_since_ns;
	const uint32_t *index =
		map_find(&interpreted->by_thread, (uint32_t)record->tid, asleep_since_ns != 0);
	if (!index)
		return NULL;
	const byte_vector *bytes = &interpreted->lists.items[*index];
	const struct frame_list *list = (const void *)bytes->items;
	*count = (bytes->count - sizeof(*list)) / sizeof(struct python_frame);
	if (asleep_since_ns)
		return list->since_ns == asleep_since_ns ? &list->header : NULL;
	bool is_in_time =
		record->time_ns >= list->since_ns && record->time_ns <= list->header.until_ns;
	return is_in_time && was_stopped_at(&list->header, machine, &record->sample) ? &list->header
										     : NULL;
}

static bool is_in_interpreter(struct namer *namer, struct stack stack)
{
	HOLD_NAMER(namer);
	for (const struct location *at = stack.locations; at < stack.locations + stack.depth;
	     at++) {
		const struct function *function =
			(int64_t)at->ip > 0
				? namer_peek_function(
					  namer, (struct code_address){ at->object, at->offset })
				: NULL;
		if (function && function->name && interprets_python(function->name))
			return true;
	}
	return false;
}

static void count_stop(struct interpreted *interpreted, const struct kernel_record *record,
		       const struct frames_header *header)
{
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return;
	interpreted->stops++;
	interpreted->stopped_ns += header->until_ns - record->time_ns;
}

static void add_frame(struct interpreted *interpreted, uint64_t address)
{
	vector_push(&interpreted->spliced,
		    (struct location){ address, address, interpreted->object });
}

struct stack interpreted_splice(struct interpreted *interpreted, const struct stack_walker *walker,
				const struct kernel_record *record, struct stack native)
{
	size_t count = 0;
	const struct frames_header *header =
		frames_for(interpreted, walker->unwinder.machine, record, &count);
	if (!record->sample.asleep_since_ns) {
		interpreted->samples++;
		/* A thread that starts or exits cannot be stopped, but has no frames to miss. */
		interpreted->missed +=
			(!header || !count) && is_in_interpreter(walker->unwinder.namer, native);
		if (header)
			count_stop(interpreted, record, header);
	}
	if (!header || !count || interpreted->object > OBJECTS_MAX)
		return native;
	const struct python_frame *frame = header->frames, *end = frame + count;
	size_t skipped = (size_t)(native.locations - walker->locations);
	const uint64_t *sp = walker->stack_pointers + skipped;
	size_t unwound =
		MIN(subtract_or_zero(walker->unwound_depth, skipped), (size_t)native.depth);
	interpreted->spliced.count = 0;
	/* Python's frames take the place of the call of the interpreter that runs them. */
	for (size_t i = 0; i < native.depth && (frame == end || i < MAX(unwound, (size_t)1)); i++) {
		const struct python_frame *first = frame;
		while (frame < end && i + 1 < unwound && frame->stack_address >= sp[i] &&
		       frame->stack_address < sp[i + 1] && native.locations[i + 1].ip)
			add_frame(interpreted, frame++->address);
		if (frame == first)
			vector_push(&interpreted->spliced, native.locations[i]);
	}
	/* Where the native stack gave out, Python's own goes on. */
	bool truncated = native.truncated || frame < end;
	if (frame < end && (!interpreted->spliced.count || vector_last(&interpreted->spliced)->ip))
		vector_push(&interpreted->spliced, (struct location){ 0 });
	while (frame < end)
		add_frame(interpreted, frame++->address);
	return (struct stack){ interpreted->spliced.items,
			       (uint32_t)MIN(interpreted->spliced.count, (size_t)STACK_DEPTH_MAX),
			       truncated || interpreted->spliced.count > STACK_DEPTH_MAX };
}

struct stack interpreted_stop(struct interpreted *interpreted)
{
	interpreted->spliced.count = 0;
	add_frame(interpreted, STOP_ADDRESS);
	return (struct stack){ interpreted->spliced.items, interpreted->object <= OBJECTS_MAX };
}

static void remark_on_cost(const struct interpreted *interpreted, const struct summary *summary,
			   struct findings *findings)
{
	uint64_t cpu_ns = 1, each_ns = interpreted->stopped_ns / MAX(interpreted->stops, 1);
	vector_for_each(total, &summary->totals)
		cpu_ns = MAX(cpu_ns, total->running_ns);
	uint64_t stopped_ns = each_ns * (interpreted->samples - interpreted->missed);
	if (stopped_ns >= NOTABLE_STOPPED_NS && 100 * stopped_ns > COSTLY_PERCENT * cpu_ns)
		findings_add(
			findings, FINDING_COSTLY,
			"threads were stopped for Python's frames for about %s, beside %s of CPU "
			"time: %s at each sample. Shares hold, but the run took longer; record "
			"with a longer period (-c), or leave a CPU free for leadsamp",
			format_duration(stopped_ns).text, format_duration(cpu_ns).text,
			format_duration(each_ns).text);
}

void interpreted_remark(const struct interpreted *interpreted, const struct summary *summary,
			struct findings *findings)
{
	remark_on_cost(interpreted, summary, findings);
	double percent = 100 * (double)interpreted->missed / (double)MAX(interpreted->samples, 1);
	if (interpreted->missed >= NOTABLE_SAMPLES && percent >= NOTABLE_PERCENT)
		findings_add(
			findings, FINDING_UNREAD_FRAMES,
			"%.1f%% of the samples of Python's threads have native frames alone, so "
			"the counts of its functions are too low. A thread cannot be stopped "
			"for its frames while it blocks SIGURG or SIGTRAP",
			percent);
}
