#include "report/machine/machine.h"

#include "base/files.h"
#include "record/kernel/proc.h"

#include <signal.h>
#include <sys/utsname.h>

static void add_fact(struct machine_check *check, const char *name, const char *value)
{
	vector_push(
		&check->facts,
		(struct machine_fact){ name, value ? arena_strdup(&check->arena, value) : NULL });
}

static void find_facts(struct machine_check *check)
{
	static const char *const settings[] = { "perf_event_paranoid", "perf_event_max_sample_rate",
						"perf_event_mlock_kb", "nmi_watchdog" };
	struct utsname system;
	uname(&system);
	AUTO_FREE char *model = read_cpu_model();
	AUTO_FREE char *online = read_text_file("/sys/devices/system/cpu/online");
	add_fact(check, "leadsamp", LEADSAMP_VERSION);
	add_fact(check, "kernel", system.release);
	add_fact(check, "architecture", system.machine);
	add_fact(check, "cpu_model", model);
	add_fact(check, "cpus", online);
	add_fact(check, "user", geteuid() ? "ordinary" : "root");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		AUTO_FREE char *value = read_text_file("/proc/sys/kernel/%s", settings[i]);
		add_fact(check, settings[i], value);
	}
}

void machine_check_run(struct machine_check *check)
{
	/* If it is ignored, children leave no status. */
	signal(SIGCHLD, SIG_DFL);
	find_facts(check);
	find_abilities(&check->arena, check->abilities);
	run_trials(&check->arena, check->abilities, &check->trials);
	run_set_trials(&check->arena, check->abilities, &check->trials);
}

void machine_check_deinit(struct machine_check *check)
{
	vector_deinit(&check->facts);
	vector_deinit(&check->trials);
	arena_deinit(&check->arena);
}

size_t machine_check_count(const struct machine_check *check, enum trial_verdict verdict)
{
	size_t count = 0;
	vector_for_each(trial, &check->trials)
		count += trial->verdict == verdict;
	return count;
}
