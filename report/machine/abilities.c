#include "report/machine/abilities.h"

#include "record/events/sysfs.h"
#include "record/kernel/features.h"
#include "record/kernel/open.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
	COUNTERS_MAX = 32,
	PRECISE_MAX = 3,
	PERIOD = 1000003,
	KERNEL_SYMBOLS_READ = 1000,
};

static const struct place OURSELVES = { OWN_TASK, ANY_CPU };

/* The details are those of a lack. */
static const struct ability blank[ABILITIES] = {
	[CAN_OPEN_EVENTS] = { "events" },
	[CAN_COUNT_HARDWARE] = { "hardware counters" },
	[CAN_SAMPLE_HARDWARE] = { "hardware sampling",
				  .detail = "no counter interrupts when it overflows; let "
					    "task-clock lead the group" },
	[CAN_SAMPLE_PRECISELY] = { "precise sampling",
				   .detail = ":p has no use here, and a sample may fall some "
					     "instructions late; trust functions over lines" },
	[CAN_READ_GROUPS] = { "group reads",
			      .detail = "new threads cannot inherit a group that is read at each "
					"sample; use --per-thread, or Linux 6.12" },
	[CAN_RECORD_EXITS] = { "exit records",
			       .detail = "what a task counts after its last sample is in the "
					 "totals, but under no task; use --per-thread, or Linux "
					 "6.19" },
	[CAN_COUNT_LOSSES] = { "loss counts",
			       .detail = "samples that are lost at the very end have no number; "
					 "use Linux 6.0" },
	[CAN_FOLLOW_THREADS] = { "ptrace",
				 .detail = "--per-thread cannot follow new threads; set "
					   "kernel.yama.ptrace_scope to 1, or give the container "
					   "SYS_PTRACE" },
	[CAN_COUNT_KERNEL] = { "kernel mode",
			       .detail = "only user mode is counted; run as root, or 'sudo sysctl "
					 "kernel.perf_event_paranoid=1'" },
	[CAN_NAME_KERNEL] = { "kernel names",
			      .detail = "the kernel hides its addresses; run as root, or 'sudo "
					"sysctl kernel.kptr_restrict=0 "
					"kernel.perf_event_paranoid=1'" },
	[CAN_COUNT_CPUS] = { "whole CPUs",
			     .detail = "-a, -C and -G are refused; run as root, or 'sudo sysctl "
				       "kernel.perf_event_paranoid=0'" },
};

static struct perf_event_attr hardware_attributes(uint64_t config)
{
	struct perf_event_attr attr = dummy_attributes();
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = config;
	return attr;
}

static bool opens(struct perf_event_attr attr, struct place place)
{
	AUTO_CLOSE int fd = open_event(&attr, place, NO_FD);
	return fd >= 0;
}

/* The driver refuses the member that no longer fits. It overlooks those that are disabled. */
static unsigned largest_group(void)
{
	int fds[COUNTERS_MAX];
	unsigned count = 0;
	for (; count < COUNTERS_MAX; count++) {
		struct perf_event_attr attr = hardware_attributes(count ? PERF_COUNT_HW_INSTRUCTIONS
									: PERF_COUNT_HW_CPU_CYCLES);
		attr.disabled = !count;
		fds[count] = open_event(&attr, OURSELVES, count ? fds[0] : NO_FD);
		if (fds[count] < 0)
			break;
	}
	for (unsigned i = 0; i < count; i++)
		close(fds[i]);
	return count;
}

/* AMD's precise events cannot leave out the kernel. */
static unsigned highest_precision(struct perf_event_attr attr, const struct features *features)
{
	attr.exclude_kernel = attr.exclude_hv = !features->kernel_mode;
	attr.precise_ip = DRIVER_HEEDS_PRECISION ? PRECISE_MAX : 0;
	while (attr.precise_ip && !opens(attr, OURSELVES))
		attr.precise_ip--;
	return attr.precise_ip;
}

static void find_hardware(struct arena *arena, const struct features *features,
			  struct ability *abilities)
{
	unsigned counters = largest_group();
	abilities[CAN_COUNT_HARDWARE].present = counters;
	if (!counters) {
		abilities[CAN_COUNT_HARDWARE].detail = arena_printf(
			arena, "%s; task-clock and the other software events work",
			has_core_pmu() ? "cycles does not open, so see 'leadsamp list pmu'"
				       : explain_missing_pmu());
		abilities[CAN_SAMPLE_HARDWARE].detail = abilities[CAN_SAMPLE_PRECISELY].detail =
			"it needs hardware counters";
		return;
	}
	abilities[CAN_COUNT_HARDWARE].detail =
		arena_printf(arena, "a group of %u opens, cycles among them", counters);
	struct perf_event_attr attr = hardware_attributes(PERF_COUNT_HW_CPU_CYCLES);
	attr.sample_period = PERIOD;
	abilities[CAN_SAMPLE_HARDWARE].present = opens(attr, OURSELVES);
	unsigned precision = highest_precision(attr, features);
	abilities[CAN_SAMPLE_PRECISELY].present = precision;
	if (precision)
		abilities[CAN_SAMPLE_PRECISELY].detail =
			arena_printf(arena, "up to cycles:%.*s", (int)precision, "ppp");
}

static bool may_trace_child(void)
{
	int ends[2];
	if (pipe(ends) < 0)
		return false;
	pid_t child = fork();
	if (!child) {
		close(ends[1]);
		_exit(read(ends[0], &(char){ 0 }, 1) < 0);
	}
	bool traced = child > 0 && !ptrace(PTRACE_SEIZE, child, NULL, NULL);
	close(ends[0]);
	close(ends[1]);
	if (child > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	return traced;
}

/* Hidden addresses read as 0. So do those of per-CPU variables, which may come first. */
static bool sees_kernel_addresses(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return false;
	char line[256];
	bool seen = false;
	for (int i = 0; i < KERNEL_SYMBOLS_READ && !seen && fgets(line, sizeof(line), symbols); i++)
		seen = strtoull(line, NULL, 16);
	fclose(symbols);
	return seen;
}

void find_abilities(struct arena *arena, struct ability *abilities)
{
	memcpy(abilities, blank, sizeof(blank));
	struct features features = { 0 };
	AUTO_DESTROY(error) *refusal = probe_features(&features);
	if (refusal) {
		for (enum ability_id id = 0; id < ABILITIES; id++)
			abilities[id].detail = "it needs events";
		abilities[CAN_OPEN_EVENTS].detail = arena_strdup(arena, refusal->message);
		return;
	}
	abilities[CAN_OPEN_EVENTS].present = true;
	find_hardware(arena, &features, abilities);
	abilities[CAN_READ_GROUPS].present = features.inherited_reads;
	abilities[CAN_RECORD_EXITS].present = features.inherited_reads && probe_exit_records();
	abilities[CAN_COUNT_LOSSES].present = features.lost_counts;
	abilities[CAN_FOLLOW_THREADS].present = may_trace_child();
	abilities[CAN_COUNT_KERNEL].present = features.kernel_mode;
	abilities[CAN_NAME_KERNEL].present = sees_kernel_addresses();
	abilities[CAN_COUNT_CPUS].present =
		opens(dummy_attributes(), (struct place){ ANY_TASK, sched_getcpu() });
	for (enum ability_id id = 0; id < ABILITIES; id++)
		if (abilities[id].present && abilities[id].detail == blank[id].detail)
			abilities[id].detail = NULL;
}
