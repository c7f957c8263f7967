#include "record/recorder/record_plan.h"

#include <ctype.h>
#include <sys/utsname.h>

#include "base/units.h"
#include "format/schema.h"
#include "format/trace_fields.h"
#include "record/drain/pump.h"
#include "record/events/probe_fields.h"
#include "record/markers/probes.h"
#include "record/markers/tracepoints.h"
#include "record/session/attributes.h"
#include "record/session/data_plan.h"
#include "record/session/interpreters.h"
#include "symbols/unwind/machine.h"

enum {
	RING_PAGES_MAX = 1 << 18,
	DWARF_STACK_BYTES = 16384,
	/* It holds over 99% of the stacks of gcc and Python. Half as much holds 98%. */
	JOINED_STACK_BYTES = 32768,
	/* Enough to find the caller of a function that sets up no frame, as memcpy and read do. */
	FRAME_POINTER_STACK_BYTES = 128,
};

static const char hardware_defaults[] = "{cycles,instructions,cache-misses,branch-misses}";
static const char software_defaults[] = "{task-clock,page-faults,context-switches}";
static const char defaults_without_switches[] = "{task-clock,page-faults}";

/* As in perf: pages, or bytes with a suffix, and a power of two in the end. */
static struct error *parse_ring_size(const char *text, uint64_t *pages)
{
	static const char suffixes[] = "bkmg";
	size_t digits = strspn(text, "0123456789 ");
	const char *suffix = text[digits] ? strchr(suffixes, tolower(text[digits])) : NULL;
	bool in_bytes = suffix && !text[digits + 1 + strspn(text + digits + 1, "iIbB ")];
	AUTO_FREE char *number = in_bytes ? xstrndup(text, digits) : xstrdup(text);
	uint64_t count;
	TRY(error_prefix(parse_count(number, &count), "-m: "));
	double wanted = (double)count;
	if (in_bytes)
		wanted *= (double)(1 << 10 * (suffix - suffixes)) / getpagesize();
	if (!count || wanted > RING_PAGES_MAX)
		return error_usage("-m takes 1 to %d pages, or a size such as 8M; not '%s'",
				   RING_PAGES_MAX, text);
	for (*pages = 1; (double)*pages < wanted;)
		*pages *= 2;
	return NULL;
}

/* A marker reads one group. Each event that sampled goes on doing so. */
static struct error *try_groups(struct plan *plan)
{
	if (!plan->markers.events.count)
		return plan_try(plan);
	if (plan->list.events.count + plan->markers.events.count + 2 > GROUP_EVENTS_MAX)
		return error_usage(
			"%zu events and %zu markers, one for each entry and return, are over "
			"the limit of %d in one group; measure fewer",
			plan->list.events.count, plan->markers.events.count, GROUP_EVENTS_MAX);
	vector_for_each(event, &plan->list.events)
		event->leader = 0;
	return error_prefix(plan_try(plan), "regions read all events as one group: ");
}

static struct error *try_events(struct plan *plan, const struct record_options *options)
{
	TRY(event_list_set_periods(&plan->list, options->count, options->frequency));
	return try_groups(plan);
}

/* It is said at every run, so the details in brackets are left to `check`. */
static void notice_fallback(struct plan *plan, const char *reason)
{
	const char *end = strstr(reason, " (") ?: reason + strlen(reason);
	plan_notice(plan, "sampling task-clock: %.*s", (int)(end - reason), reason);
}

static struct error *try_defaults(struct plan *plan, const struct record_options *options)
{
	plan->defaults = true;
	TRY(event_list_parse(&plan->list, hardware_defaults));
	TRY(event_list_set_periods(&plan->list, NULL, NULL));
	TRY(plan_try(plan));
	const char *no_cycles = plan->list.events.items->unavailable;
	plan_drop_unavailable(plan);
	/*
	 * Each wait is a switch, and samples of both would copy the same stack twice. A switch
	 * happens in the kernel, where an ordinary user may not count. Each stop for an
	 * interpreter's frames would be one more.
	 */
	bool counts_switches = !plan->off_cpu && plan->features.kernel_mode && !plan->stop_by;
	const char *software = counts_switches ? software_defaults : defaults_without_switches;
	AUTO_FREE char *group = xstrdup(no_cycles ? software : "{");
	if (no_cycles)
		notice_fallback(plan, no_cycles);
	else
		vector_for_each(event, &plan->list.events) {
			AUTO_FREE char *before = group;
			group = xasprintf("%s%s%c", before, event->name,
					  event == vector_last(&plan->list.events) ? '}' : ',');
		}
	/* Parsed anew, so that -c and -F are judged against the leader that is used. */
	event_list_deinit(&plan->list);
	plan->list =
		(struct event_list){ .samples_sparingly = call_graph_uses_dwarf(plan->call_graph) };
	plan->defaults = false;
	TRY(event_list_parse(&plan->list, group));
	return try_events(plan, options);
}

static struct error *plan_call_graph(struct plan *plan, const struct record_options *options)
{
	if (options->off_cpu && options->call_graph == CALL_GRAPH_NONE)
		return error_usage("--off-cpu places each wait by its stack; --call-graph fp costs "
				   "least, and 'leadsamp stat --off-cpu' gives the totals alone");
	if (options->target.heap && options->call_graph == CALL_GRAPH_NONE)
		return error_usage("--heap places each block by its stack; --call-graph fp costs "
				   "least, and 'leadsamp stat --heap' gives the totals alone");
	plan->call_graph = options->call_graph;
	struct utsname system;
	uname(&system);
	plan->machine = plan->call_graph ? machine_named(system.machine) : NULL;
	if (plan->call_graph == CALL_GRAPH_JOINED && !plan->machine)
		plan->call_graph = CALL_GRAPH_FRAME_POINTER;
	if (plan->call_graph == CALL_GRAPH_JOINED) {
		plan->description.stack_bytes = plan->stack_bytes =
			options->stack_bytes ?: JOINED_STACK_BYTES;
		return NULL;
	}
	if (plan->call_graph != CALL_GRAPH_DWARF) {
		plan->stack_bytes = plan->machine ? FRAME_POINTER_STACK_BYTES : 0;
		return NULL;
	}
	if (!plan->machine)
		return error_usage(
			"--call-graph dwarf works on x86-64 and arm64, not on %s; use -g",
			system.machine);
	plan->stack_bytes = options->stack_bytes ?: DWARF_STACK_BYTES;
	plan->description.stack_bytes = plan->stack_bytes;
	if (plan->ring_pages && plan->ring_pages * (uint64_t)getpagesize() <
					2 * (sample_bytes_max(plan) + plan->stack_bytes))
		return error_usage(
			"-m %s is too small for samples with %u bytes of stack; leave -m "
			"out, or give 1M or more",
			options->ring_size, plan->stack_bytes);
	return NULL;
}

static void note_uncut_members(struct plan *plan)
{
	if (!plan->no_switch_cut || plan->attach_mode != ATTACH_PER_CPU)
		return;
	vector_for_each(event, &plan->description.events)
		if (!(event->flags & EVENT_SAMPLES) && !event->unavailable)
			findings_add(&plan->notes, FINDING_BLENDED,
				     "with --no-switch-cut, %s goes to whichever task the leader "
				     "sampled next, so its rows by task are blends too; record "
				     "without that flag, or without :S",
				     event->name);
}

static struct error *plan_stub(struct plan *plan)
{
	AUTO_VECTOR id_vector pids = { 0 };
	bool attaches = plan->target->kind == TARGET_TASKS;
	if (attaches)
		target_processes(plan->target, &pids);
	return markers_add_stub(&plan->markers, &plan->probes, attaches ? &pids : NULL);
}

/* The --region at `*at`, with each --field after it. */
static struct error *plan_probed(struct plan *plan, const string_vector *texts, size_t *at)
{
	const char *text = texts->items[(*at)++];
	AUTO_VECTOR string_vector fields = { 0 };
	for (; *at + 1 < texts->count && !strcmp(texts->items[*at], FIELD_FOLLOWS); *at += 2)
		vector_push(&fields, texts->items[*at + 1]);
	if (is_tracepoint_pair(text))
		return fields.count
			       ? error_usage("tracepoints bring their own fields; drop --field")
			       : markers_add_tracepoint_pair(&plan->markers, &plan->description,
							     text);
	struct region_request request = { text, fields, &plan->probes, &plan->description,
					  &plan->notes };
	TRY(markers_add_probed(&plan->markers, &request));
	if (request.notice)
		plan_notice(plan, "%s", request.notice);
	return NULL;
}

static struct error *declare_probe_fields(struct plan *plan)
{
	for (size_t index = 0; index < plan->list.events.count; index++) {
		const struct event_spec *event = &plan->list.events.items[index];
		if (!event->probe || !event->probe->field_count || event->unavailable)
			continue;
		if (!event->samples)
			return error_usage(
				"%s takes no samples under :S, so it can have no --field",
				event->name);
		uint32_t place;
		for (size_t i = 0; i < event->probe->field_count; i++)
			TRY(declare_probe_field(&plan->description,
						&plan->description.events.items[index].fields,
						&event->probe->fields[i], &place));
		const char *notice = untyped_field_notice(&plan->list.arena, event->probe);
		if (notice)
			plan_notice(plan, "%s", notice);
	}
	return NULL;
}

static void describe_call_flags(struct description *description,
				const struct record_options *options)
{
	if (options->regions)
		description_add_flag(description, FLAG_OF_CALLS, "--regions", "");
	for (size_t at = 0; at < options->probed.count; at++) {
		bool is_field = at + 1 < options->probed.count &&
				!strcmp(options->probed.items[at], FIELD_FOLLOWS);
		at += is_field;
		description_add_flag(description, FLAG_OF_CALLS, is_field ? "--field" : "--region",
				     options->probed.items[at]);
	}
	if (!options->syscalls)
		return;
	AUTO_FREE char *flag =
		xasprintf("--syscalls%s%s", *options->syscalls ? "=" : "", options->syscalls);
	description_add_flag(description, FLAG_OF_CALLS, flag, "");
}

static struct error *plan_regions(struct plan *plan, const struct record_options *options)
{
	if ((options->regions || options->probed.count || options->syscalls) &&
	    plan->target->kind == TARGET_CPUS)
		return error_usage(
			"a call is exact only with counters that follow its thread, and with "
			"-a, -C or -G they belong to CPUs; give a command, -p or -t");
	if (options->regions || options->probed.count)
		plan->markers.region_kind =
			description_add_calls(&plan->description, REGION_CALLS, 0);
	const struct target *target = plan->target;
	if (options->syscalls)
		TRY(error_prefix(
			markers_add_syscalls(&plan->markers, &plan->description,
					     (struct syscall_request){
						     options->syscalls, target_has_heirs(target),
						     target_starts_at_exec(target),
						     target->options->stdout_is_taken }),
			"--syscalls: "));
	if (options->regions)
		TRY(plan_stub(plan));
	for (size_t at = 0; at < options->probed.count;)
		TRY(error_prefix(plan_probed(plan, &options->probed, &at), "--region: "));
	describe_call_flags(&plan->description, options);
	return markers_measure(&plan->markers, &plan->description.marker_ns);
}

static struct error *declare_tracepoint_fields(struct plan *plan)
{
	AUTO_VECTOR string_vector formats = { 0 };
	vector_for_each(event, &plan->list.events)
		vector_push(&formats, event->samples && !event->unavailable ? event->format : NULL);
	return description_add_tracepoints(&plan->description, formats.items);
}

struct error *plan_recording(struct plan *plan, const struct record_options *options)
{
	plan->no_switch_cut = options->no_switch_cut;
	plan->no_buffering = options->no_buffering;
	if (options->workers > WORKERS_MAX)
		return error_usage("--workers is at most %d", WORKERS_MAX);
	plan->workers = options->workers;
	plan->off_cpu = options->off_cpu;
	plan->runtimes = options->runtimes;
	plan->takes_snapshots = options->switch_output || options->last_ns;
	plan->keeps_last = options->last_ns;
	plan->splits_waits = options->live_fd;
	plan->description.batch = options->batch;
	plan->description.round = options->round;
	TRY(plan_regions(plan, options));
	if (options->ring_size)
		TRY(parse_ring_size(options->ring_size, &plan->ring_pages));
	TRY(plan_call_graph(plan, options));
	plan_interpreters(plan);
	TRY(event_list_parse_flags(&plan->list, &options->events));
	if (options->sets.lists.count || options->sets.files.count)
		TRY(plan_add_metric_sets(plan, &options->sets));
	if (options->data_addresses && !plan->list.events.count)
		TRY(event_list_parse(&plan->list, "page-faults"));
	TRY(plan->list.events.count ? try_events(plan, options) : try_defaults(plan, options));
	if (plan_add_task_clock(plan))
		TRY(event_list_set_periods(&plan->list, NULL, NULL) ?: try_groups(plan));
	settle_interpreters(plan);
	plan_settle(plan);
	note_uncut_members(plan);
	if (options->data_addresses)
		TRY(plan_data_addresses(plan));
	return declare_tracepoint_fields(plan) ?: declare_probe_fields(plan);
}
