/* Gives the values of a record to the ledger and, where calls are measured, to their pairing. */
#include "base/arithmetic.h"
#include "format/schema.h"
#include "ledger/transcribe/state.h"

void name_task(void *context, struct origin *origin)
{
	struct transcriber *transcriber = context;
	origin->process = process_table_id(&transcriber->processes, origin->pid);
	if (origin->tid != UNKNOWN_ID)
		memcpy(origin->comm, tasks_count(&transcriber->tasks, origin->tid)->comm,
		       COMM_BYTES);
}

static void store_region(void *context, const struct region_record *region)
{
	struct transcriber *transcriber = context;
	HOLD_NAMER(transcriber->namer);
	writer_add_region(transcriber->writer, region);
}

void transcriber_watch_calls(struct transcriber *transcriber, struct call_watcher watcher)
{
	transcriber->call_watcher = watcher;
}

uint64_t transcriber_first_open_call(const struct transcriber *transcriber, uint32_t kind,
				     uint64_t from_ns)
{
	return regions_first_open(&transcriber->regions, kind, from_ns);
}

static void store_call(void *context, const struct call *call)
{
	struct transcriber *transcriber = context;
	++*(call->cause ? &transcriber->inexact_calls : &transcriber->calls);
	const struct call_watcher *watcher = &transcriber->call_watcher;
	if (watcher->see && !call->cause)
		watcher->see(watcher->context, call->kind, call->end_ns,
			     call->counts[transcriber->regions.width]);
	transcriber->failure =
		transcriber->failure ?: block_writer_add_call(&transcriber->block_writer, call);
}

static void take_call(void *context, const struct call *call)
{
	struct syscalls *syscalls = &((struct transcriber *)context)->syscalls;
	if (syscalls->plan && call->kind == syscalls->plan->kind)
		syscalls_take_call(syscalls, call);
	else
		store_call(context, call);
}

void transcriber_trace_syscalls(struct transcriber *transcriber, const struct syscall_plan *plan)
{
	transcriber->syscalls =
		(struct syscalls){ plan,
				   { transcriber->regions.width + 1, store_call, transcriber } };
}

void prepare_for_calls(struct transcriber *transcriber)
{
	const struct description *description = transcriber->description;
	uint32_t width = readout_width(description, 0);
	transcriber->regions = (struct regions){ description_find_calls(description, REGION_CALLS),
						 width,
						 store_region,
						 name_task,
						 { width + 1, take_call, transcriber } };
	transcriber->boundaries.machine = machine_named(description->architecture);
}

static void read_thread(struct transcriber *transcriber, const struct counter *counter,
			const struct reading *reading, const struct kernel_record *record,
			enum read_occasion occasion)
{
	bool is_whole =
		regions_read(&transcriber->regions,
			     &(struct thread_reading){ reading, &record->values,
						       count_markers(&transcriber->counters,
								     counter, &record->values),
						       occasion });
	if (!is_whole && transcriber->syscalls.plan)
		syscalls_lose_thread(&transcriber->syscalls, record);
}

void feed_last_read(struct transcriber *transcriber, const struct counter *counter,
		    const struct kernel_record *record)
{
	uint64_t values[GROUP_EVENTS_MAX];
	struct reading reading = arrange_reading(&transcriber->in_turn, counter, record, values);
	ledger_exit(transcriber->ledger, &reading);
	if (transcriber->description->call_kinds.count)
		read_thread(transcriber, counter, &reading, record, READ_AT_EXIT);
}

/* The member that samples a switch may come before one that counts it. */
static void count_this_switch(const struct counters *counters, const struct kernel_values *raw,
			      uint64_t *values)
{
	uint64_t switches = 0;
	for (uint32_t i = raw->count; i--;) {
		const struct counter *member = counters_find(counters, raw->counters[i].id);
		if (member && member->role == COUNTER_SWITCHES)
			switches = raw->counters[i].value;
		else if (member && member->role == COUNTER_EVENT && member->fires_at_switches &&
			 values[member->event] + 1 == switches)
			values[member->event]++;
	}
}

void feed_marker(struct transcriber *transcriber, const struct counter *counter,
		 const struct kernel_record *record)
{
	uint64_t values[GROUP_EVENTS_MAX];
	struct reading reading = arrange_reading(&transcriber->in_turn, counter, record, values);
	bool is_switch = counter->role == COUNTER_SWITCHES;
	if (is_switch)
		count_this_switch(&transcriber->counters, &record->values, values);
	/* The record's stream id is that of the member which wrote it. */
	reading.stream_id = 0;
	if (transcriber->regions.region_kind != NOT_DECLARED)
		ledger_leave_region(transcriber->ledger, &reading);
	read_thread(transcriber, counter, &reading, record,
		    is_switch ? READ_AT_SWITCH : READ_AT_MARKER);
	if (is_switch)
		return;
	transcriber->regions.saw_stub |= counter->marker.stubs != NULL;
	const struct syscall_plan *syscalls = transcriber->syscalls.plan;
	struct call_boundary boundary =
		syscalls && counter->marker.kind == syscalls->kind
			? syscalls_read_boundary(&transcriber->syscalls,
						 counter->marker.type == BOUNDARY_BEGIN, record)
			: read_boundary(&transcriber->boundaries, &counter->marker, record);
	if (boundary.type == BOUNDARY_BEGIN && counter->layout.sample_type & PERF_SAMPLE_CALLCHAIN)
		boundary.stack = locate_user_stack(&transcriber->walker, &counter->layout, record);
	regions_cross(&transcriber->regions, &reading, &boundary);
}
