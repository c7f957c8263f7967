#include "record/session/attributes.h"

#include <time.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "format/data_fields.h"
#include "record/events/sources.h"
#include "record/markers/stub.h"
#include "record/session/data_plan.h"
#include "record/session/ring_sizes.h"
#include "symbols/unwind/machine.h"

enum {
	/* The kernel's default for perf_event_max_stack, and a mark for each context. */
	CALL_CHAIN_WORDS = 127 + 8,
	FIXED_SAMPLE_WORDS = 24, /* with a LOST record ahead of it */
	USER_ADDRESS_WORDS = 3, /* a call chain of one, with its length and its mark */
	WORDS_PER_VALUE = 3,
	CALL_STACK_BYTES = 8192, /* system calls can come a thousand times as often as samples */
	RAW_WORDS = 64, /* all but a few tracepoints have less */
	USER_STATE_WORDS = REGISTERS_MAX + 3, /* with their ABI, and two sizes of the stack */
};

uint64_t group_read_format(const struct plan *plan)
{
	return PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
	       PERF_FORMAT_TOTAL_TIME_RUNNING | (plan->features.lost_counts ? FORMAT_LOST : 0);
}

static void add_identity(struct perf_event_attr *attr)
{
	attr->sample_type = COMMON_SAMPLE_FIELDS;
	attr->sample_id_all = true;
	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
}

static struct perf_event_attr with_common(const struct plan *plan, struct perf_event_attr attr)
{
	attr.disabled = false;
	attr.inherit = plan->attach_mode == ATTACH_INHERITED && target_has_heirs(plan->target);
	attr.read_format = group_read_format(plan);
	/* Some PMUs that cannot sample refuse a choice of clock. */
	if (plan->purpose != PURPOSE_TOTALS)
		add_identity(&attr);
	return attr;
}

static void add_call_graph(const struct plan *plan, struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Newer kernels refuse an ordinary user who does not waive the kernel's frames too. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!plan->machine)
		return;
	/* With DWARF too the chain is wanted: it alone leads from one stack to another, as in Go.
	 */
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user =
		machine_sample_mask(plan->machine, call_graph_uses_dwarf(plan->call_graph));
	attr->sample_stack_user = plan->stack_bytes;
}

/* These always happen in the scheduler, which tells nobody what caused them. */
static bool is_placed_in_user_code(const struct perf_event_attr *attr)
{
	bool migrates =
		attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_MIGRATIONS;
	return (counts_switches(attr) || migrates) && !attr->exclude_user;
}

bool happens_at_switches(const struct event_spec *event)
{
	return is_placed_in_user_code(&event->attr) || starts_with(event->name, "sched:") ||
	       starts_with(event->name, "signal:");
}

static void ask_for_user_code(struct perf_event_attr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		attr->sample_max_stack = 1;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = true;
}

struct kernel_layout layout_as_opened(const struct perf_event_attr *attr)
{
	struct kernel_layout layout = kernel_layout_of(attr);
	layout.starts_in_user_code = is_placed_in_user_code(attr) && attr->exclude_callchain_kernel;
	return layout;
}

static void aim_generic_event(struct perf_event_attr *attr, const struct core_kind *kind)
{
	uint64_t named_pmu = attr->config >> PMU_TYPE_SHIFT, config = (uint32_t)attr->config;
	if (named_pmu && named_pmu != kind->type)
		return;
	attr->config |= (uint64_t)kind->type << PMU_TYPE_SHIFT;
	for (size_t i = 0; i < kind->code_count; i++)
		if (kind->codes[i].type == attr->type && kind->codes[i].config == config) {
			attr->type = kind->type;
			attr->config = kind->codes[i].code;
			return;
		}
}

void probe_core_kinds(struct arena *arena, core_kinds *kinds)
{
	find_core_kinds(arena, kinds);
	/* Before Linux 6.6, Arm's driver does not let a generic event name its PMU. */
	vector_for_each(kind, kinds) {
		struct perf_event_attr attr = dummy_attributes();
		attr.type = PERF_TYPE_HARDWARE;
		attr.config = PERF_COUNT_HW_CPU_CYCLES;
		aim_generic_event(&attr, kind);
		AUTO_CLOSE int fd = open_event(&attr, (struct place){ OWN_TASK, ANY_CPU }, NO_FD);
		if (fd < 0)
			find_generic_codes(arena, kind);
	}
}

struct perf_event_attr attributes_on_kind(const struct event_spec *event,
					  const struct core_kind *kind)
{
	struct perf_event_attr attr = event->attr;
	if (kind && is_generic(&attr))
		aim_generic_event(&attr, kind);
	else if (kind && attr.type == PERF_TYPE_RAW && !event->cpus)
		attr.type = kind->type;
	return attr;
}

struct perf_event_attr counting_attributes(const struct plan *plan, uint32_t index,
					   const struct core_kind *kind)
{
	const struct event_spec *event = &plan->list.events.items[index];
	struct perf_event_attr attr = with_common(plan, attributes_on_kind(event, kind));
	attr.disabled = event_list_opened(&plan->list, event->leader, 0) == index;
	attr.sample_period = attr.freq = attr.precise_ip = 0;
	return attr;
}

struct perf_event_attr event_attributes(const struct plan *plan, uint32_t index,
					const struct core_kind *kind)
{
	const struct event_spec *event = &plan->list.events.items[index];
	struct perf_event_attr attr = counting_attributes(plan, index, kind);
	if (plan->purpose == PURPOSE_TOTALS || !event->samples)
		return attr;
	attr.sample_period = event->attr.sample_period;
	attr.freq = event->attr.freq;
	attr.precise_ip = event->attr.precise_ip;
	/* With a fixed period, this field would make a software event sample every count. */
	if (attr.freq || (event->format && attr.sample_period == 1))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if ((event->format || (event->probe && event->probe->field_count)) &&
	    plan->purpose == PURPOSE_PROFILE)
		attr.sample_type |= PERF_SAMPLE_RAW;
	if (plan->data_addresses && touches_one_address(&attr))
		attr.sample_type |= PERF_SAMPLE_ADDR;
	if (plan->group_reads)
		attr.sample_type |= PERF_SAMPLE_READ;
	if (event->leader != index)
		attr.read_format = PERF_FORMAT_ID;
	if (plan->call_graph != CALL_GRAPH_NONE)
		add_call_graph(plan, &attr);
	if (plan->purpose == PURPOSE_PROFILE && is_placed_in_user_code(&attr))
		ask_for_user_code(&attr);
	return attr;
}

struct perf_event_attr exits_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = with_common(plan, dummy_attributes());
	attr.inherit_stat = true;
	return attr;
}

struct perf_event_attr switches_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = with_common(plan, switch_sampler_attributes());
	attr.sample_type |= PERF_SAMPLE_READ;
	return attr;
}

struct perf_event_attr marker_attributes(const struct plan *plan, const struct marker_event *marker)
{
	struct perf_event_attr attr = with_common(plan, marker->attr);
	attr.sample_type |= PERF_SAMPLE_READ | marker->attr.sample_type;
	if (marker->takes_stack && plan->call_graph != CALL_GRAPH_NONE) {
		add_call_graph(plan, &attr);
		attr.exclude_callchain_kernel = true;
		if (plan->call_graph == CALL_GRAPH_JOINED)
			attr.sample_stack_user =
				MIN(attr.sample_stack_user, (uint32_t)CALL_STACK_BYTES);
	}
	return attr;
}

struct perf_event_attr heap_stack_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = with_common(
		plan, breakpoint_attributes(plan->heap.table->stub_address + STUB_WATCHED_BYTE));
	attr.sample_period = 1;
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = true;
	add_call_graph(plan, &attr);
	for (unsigned nth = 0; nth < 2; nth++)
		attr.sample_regs_user |= register_bit(
			plan->machine->kernel_numbers[argument_register(plan->machine, nth)]);
	return attr;
}

struct perf_event_attr side_band_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = with_common(plan, dummy_attributes());
	add_identity(&attr);
	attr.disabled = true;
	attr.inherit = plan->attach_mode != ATTACH_PER_CPU;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
	/* A CPU's event hears of a map first, and its request would spoil the records of others. */
	if (plan->features.build_ids && plan->attach_mode != ATTACH_PER_CPU)
		ask_for_build_ids(&attr);
	if (plan->data_addresses)
		ask_for_data_maps(plan, &attr);
	return attr;
}

static struct perf_event_attr for_waits(const struct plan *plan, struct perf_event_attr attr)
{
	attr = with_common(plan, attr);
	add_identity(&attr);
	attr.disabled = true;
	attr.inherit = target_has_heirs(plan->target);
	return attr;
}

struct perf_event_attr wait_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = for_waits(plan, dummy_attributes());
	attr.context_switch = attr.task = attr.comm = attr.comm_exec = true;
	return attr;
}

static struct perf_event_attr every_hit(uint64_t tracepoint)
{
	return (struct perf_event_attr){ PERF_TYPE_TRACEPOINT, .config = tracepoint,
					 .sample_period = 1 };
}

/* Not by the event context-switches, which another may sample: see probe_mixed_samples(). */
struct perf_event_attr wait_stack_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = for_waits(plan, every_hit(plan->switch_id));
	add_call_graph(plan, &attr);
	/* Switches can come a hundred times as often as samples. */
	if (plan->call_graph == CALL_GRAPH_JOINED)
		attr.sample_stack_user = STACK_COPY_BYTES_ENOUGH;
	return attr;
}

struct perf_event_attr waking_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = for_waits(plan, every_hit(plan->waking_id));
	attr.inherit = false;
	attr.sample_type |= PERF_SAMPLE_RAW;
	return attr;
}

struct perf_event_attr reference_attributes(const struct plan *plan)
{
	struct perf_event_attr attr = with_common(plan, dummy_attributes());
	attr.config = PERF_COUNT_SW_TASK_CLOCK;
	attr.disabled = true;
	attr.pinned = true; /* so that it does not wait its turn among hardware groups */
	return attr;
}

struct perf_event_attr ring_owner_attributes(uint64_t wake_bytes)
{
	struct perf_event_attr attr = dummy_attributes();
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = true;
	attr.wakeup_watermark = (uint32_t)wake_bytes;
	return attr;
}

uint64_t sample_bytes_max(const struct plan *plan)
{
	uint64_t words = FIXED_SAMPLE_WORDS + WORDS_PER_VALUE * (plan->list.events.count +
								 plan->markers.events.count + 2);
	if (plan->call_graph != CALL_GRAPH_NONE || plan->markers.events.count)
		words += CALL_CHAIN_WORDS + USER_STATE_WORDS;
	else
		words += USER_ADDRESS_WORDS;
	bool has_probe_fields = false;
	vector_for_each(event, &plan->markers.events)
		has_probe_fields |= event->is_in_program && event->marker.field_count;
	vector_for_each(event, &plan->list.events)
		has_probe_fields |= event->probe && event->probe->field_count;
	words += has_probe_fields ? PROBE_TEXT_BYTES_MAX / sizeof(uint64_t) : 0;
	vector_for_each(event, &plan->list.events)
		if (event->format && event->samples)
			return (words + RAW_WORDS) * sizeof(uint64_t);
	return words * sizeof(uint64_t);
}

void fit_stack_copy(const struct plan *plan, uint64_t ring_bytes, struct perf_event_attr *attr)
{
	if (plan->call_graph != CALL_GRAPH_JOINED)
		return;
	uint64_t bytes = stack_copy_bytes_max(plan, ring_bytes);
	attr->sample_stack_user = (uint32_t)MIN(bytes, (uint64_t)attr->sample_stack_user);
}
