#include "record/session/heap_plan.h"

#include "base/arithmetic.h"
#include "base/units.h"
#include "record/session/attributes.h"

enum {
	/* The first blocks of a run are sampled in a burst. */
	SAMPLES_IN_RING = 256,
	COPY_BYTES_MIN = 8192,
};

struct error *offer_heap_to(const struct target *target, struct heap_offer *offer)
{
	if (!target->options->heap || target->kind != TARGET_COMMAND)
		return NULL;
	if (!target_starts_at_exec(target) || !target_has_heirs(target))
		return error_usage(
			"--heap follows each block from the start, in every child; leave "
			"out -D, --control and --no-inherit, and choose with --time or "
			"--pid when you report");
	return heap_offer_init(offer);
}

static bool try_breakpoints(uint64_t *each_ns)
{
	CLEANUP(markers_deinit) struct markers trial = { 0 };
	AUTO_DESTROY(error) *refusal =
		markers_add(&trial, (struct marker){ 0 }, breakpoint_attributes(0))
			?: markers_measure(&trial, each_ns);
	return !refusal;
}

void plan_add_heap(struct plan *plan)
{
	const char *unavailable =
		plan->heap.table ? NULL
				 : "the heap is seen only in a command that leadsamp starts, and "
				   "not with -p, -t, -a, -C or -G";
	for (enum heap_event event = 0; event < HEAP_EVENTS; event++)
		vector_push(&plan->list.events,
			    (struct event_spec){ heap_event_names[event], heap_event_names[event],
						 NULL, event ? BYTES_UNIT : "", 1,
						 .leader = (uint32_t)plan->list.events.count,
						 .samples = true, .is_of_heap = true,
						 .unavailable = unavailable });
	description_add_flag(&plan->description, FLAG_OF_CALLS, "--heap", "");
	if (!plan->heap.table || plan->purpose != PURPOSE_PROFILE)
		return;
	if (plan->machine && try_breakpoints(&plan->heap.stack_ns))
		heap_offer_ask_for_stacks(&plan->heap);
	else
		findings_add(
			&plan->notes, FINDING_ROUGH_HEAP,
			"this machine has no working breakpoints, as under some hypervisors, so "
			"the heap is in [gap] and has no functions. Its totals hold");
}

void fit_heap_samples(const struct plan *plan, uint64_t ring_bytes, struct perf_event_attr *attr)
{
	if (plan->call_graph == CALL_GRAPH_JOINED)
		attr->sample_stack_user =
			(uint32_t)MIN((uint64_t)attr->sample_stack_user,
				      MAX(ring_bytes / SAMPLES_IN_RING, (uint64_t)COPY_BYTES_MIN));
	fit_stack_copy(plan, ring_bytes, attr);
	uint64_t samples = MAX(ring_bytes / (attr->sample_stack_user + sample_bytes_max(plan)), 1);
	uint64_t *told = &plan->heap.table->samples_in_ring;
	*told = MIN(*told ?: UINT64_MAX, samples);
}

void conclude_heap(struct plan *plan, struct heap *heap, struct summary *summary)
{
	heap_finish(heap, summary->end_ns);
	heap_fill_totals(heap, summary->totals.items);
	heap_mark_unavailable(heap, &plan->description, summary->totals.items);
	heap_take_findings(heap, &plan->notes);
	uint64_t error = heap_live_error(heap);
	if (plan->purpose == PURPOSE_TOTALS && error)
		findings_add(&plan->notes, FINDING_ROUGH_HEAP,
			     LIVE_BYTES " is an estimate by sampling, within %s 19 times in 20",
			     format_size(error).text);
}
