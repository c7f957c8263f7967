/* Gives the heap its stacks and the names of its tasks, and stores its rows. */
#include "ledger/transcribe/state.h"

static void store_row(void *context, const struct readout *readout, const struct stack *stack)
{
	struct transcriber *transcriber = context;
	if (!transcriber->failure)
		transcriber->failure =
			block_writer_add(&transcriber->block_writer,
					 &transcriber->block_writer.thread_blocks, readout, stack);
}

void transcriber_follow_heap(struct transcriber *transcriber, struct heap *heap)
{
	transcriber->heap = heap;
	if (heap)
		heap_send_rows(heap, (struct heap_sink){ transcriber, name_task, store_row });
}

/* The stack begins in the sampler. One foreign frame may lie between two of its own, as new's. */
static struct stack from_caller_on(struct stack stack)
{
	uint32_t sampler = stack.locations->object, first = 0;
	for (uint32_t at = 0; sampler && at < stack.depth && at <= first + 1; at++)
		if (stack.locations[at].object == sampler)
			first = at + 1;
	first = MIN(first, stack.depth - 1);
	stack.locations += first;
	stack.depth -= first;
	return stack;
}

void feed_heap_stack(struct transcriber *transcriber, const struct counter *counter,
		     const struct kernel_record *record)
{
	const struct machine *machine = transcriber->boundaries.machine;
	if (!transcriber->heap || !machine || !record->sample.registers)
		return;
	struct registers registers;
	machine_load_registers(machine, record->sample.registers, record->sample.register_mask,
			       &registers);
	struct origin origin = { 0, record->pid, record->tid, record->cpu,
				 .region = regions_current(&transcriber->regions, record->tid) };
	name_task(transcriber, &origin);
	struct stack stack =
		from_caller_on(locate_stack(&transcriber->walker, &counter->layout, record));
	if (counter->stops_thread)
		stack = interpreted_splice(&transcriber->interpreted, &transcriber->walker, record,
					   stack);
	heap_take_stack(transcriber->heap, registers.values[argument_register(machine, 0)],
			registers.values[argument_register(machine, 1)], &origin, &stack);
}

void store_heap(struct transcriber *transcriber, uint64_t time_ns, struct summary *so_far)
{
	if (!transcriber->heap)
		return;
	heap_advance(transcriber->heap, time_ns);
	if (so_far)
		heap_fill_totals(transcriber->heap, so_far->totals.items);
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	heap_take_findings(transcriber->heap, &findings);
	vector_for_each(finding, &findings.list)
		transcriber_note(transcriber, finding->kind, "%s", finding->message);
}
