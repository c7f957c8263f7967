#include "record/session/data_plan.h"

#include "format/data_fields.h"
#include "ledger/transcribe/data_maps.h"
#include "record/events/sources.h"
#include "record/session/attributes.h"

static uint64_t remap_registers(const struct plan *plan)
{
	const char *architecture = plan->description.architecture;
	if (!strcmp(architecture, "x86_64"))
		return REMAP_REGISTERS_X86_64;
	return !strcmp(architecture, "aarch64") ? REMAP_REGISTERS_ARM64 : 0;
}

void ask_for_data_maps(const struct plan *plan, struct perf_event_attr *side_band)
{
	side_band->mmap_data = true;
	if (!plan->remap_id)
		return;
	side_band->type = PERF_TYPE_TRACEPOINT;
	side_band->config = plan->remap_id;
	side_band->exclude_kernel = false;
	side_band->sample_period = 1;
	side_band->sample_type |= PERF_SAMPLE_REGS_USER;
	side_band->sample_regs_user = remap_registers(plan);
}

static void try_tracing_remaps(struct plan *plan)
{
	if (!plan->features.kernel_mode || !remap_registers(plan))
		return;
	plan->remap_id =
		tracepoint_id(tracepoint_format(&plan->list.arena, "syscalls/sys_exit_mremap"));
	struct perf_event_attr attr = side_band_attributes(plan);
	AUTO_CLOSE int fd = open_event(&attr, (struct place){ OWN_TASK, ANY_CPU }, NO_FD);
	if (fd < 0)
		plan->remap_id = 0;
}

struct error *plan_data_addresses(struct plan *plan)
{
	plan->data_addresses = true;
	for (uint32_t index = 0; index < plan->list.events.count; index++) {
		struct event *event = &plan->description.events.items[index];
		if (!(event->flags & EVENT_SAMPLES) || !event_has_counter(event))
			continue;
		struct perf_event_attr attr = event_attributes(plan, index, NULL);
		list_data_fields(&plan->description, event, &attr);
	}
	if (!description_has_data_addresses(&plan->description))
		return error_usage("-d names the data of page faults and watchpoints, and none of "
				   "those takes samples here; add -e page-faults");
	try_tracing_remaps(plan);
	return NULL;
}
