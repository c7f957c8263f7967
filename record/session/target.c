#include "record/session/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/units.h"

void target_options_deinit(struct target_options *options)
{
	vector_deinit(&options->pids);
	vector_deinit(&options->tids);
	vector_deinit(&options->cpus);
}

static struct error *add_task(struct target *target, int32_t id, bool whole_process)
{
	int32_t pid = id > 0 ? task_status(id, "Tgid") : -1;
	if (pid < 0 || !(whole_process ? process_lives(pid) : thread_lives(id)))
		return error_failure("there is no running %s %d; check the number with ps",
				     whole_process ? "process" : "thread", id);
	if (whole_process && pid != id)
		return error_usage("%d is a thread of process %d; use -p %d or -t %d", id, pid, pid,
				   id);
	id_vector_add(whole_process ? &target->pids : &target->tids, id);
	return NULL;
}

static struct error *choose_tasks(struct target *target, const char *flag,
				  const string_vector *texts)
{
	AUTO_VECTOR id_ranges ranges = { 0 };
	TRY(parse_id_lists(flag, texts, &ranges));
	vector_for_each(range, &ranges)
		for (int64_t id = range->first; id <= range->last; id++)
			TRY(add_task(target, (int32_t)id, texts == &target->options->pids));
	return NULL;
}

static struct error *choose_cpus(struct target *target)
{
	TRY(list_online_cpus(&target->online_cpus));
	AUTO_VECTOR id_ranges ranges = { 0 };
	TRY(parse_id_lists("-C", &target->options->cpus, &ranges));
	vector_for_each(cpu, &target->online_cpus)
		if (!ranges.count || id_ranges_hold(&ranges, *cpu))
			vector_push(&target->cpus, *cpu);
	if (target->cpus.count)
		return NULL;
	return error_usage("-C names no CPU that is online; the last one is %d",
			   *vector_last(&target->online_cpus));
}

/* The perf_event controller is on the version 2 hierarchy, unless one of version 1 has it. */
static const char *find_cgroup_root(struct arena *arena)
{
	const char *root = NULL;
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if ((!root && !strcmp(mount->mnt_type, "cgroup2")) ||
		    (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event")))
			root = arena_strdup(arena, mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return root;
}

static struct error *open_cgroup(struct target *target, const char *name)
{
	const char *root = find_cgroup_root(&target->arena);
	if (!root)
		return error_failure("no cgroup hierarchy with perf events is mounted; mount one "
				     "with 'mount -t cgroup2 none /sys/fs/cgroup'");
	bool whole_path = !strncmp(name, root, strlen(root));
	const char *path = whole_path ? name : arena_printf(&target->arena, "%s/%s", root, name);
	target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (target->cgroup_fd >= 0)
		return NULL;
	return error_append(error_from_errno(errno, "cannot open the cgroup %s", path),
			    "; name one below %s, as in /proc/PID/cgroup", root);
}

static struct error *choose_ready_fd(struct target *target, const char *text)
{
	uint64_t fd;
	TRY(error_prefix(parse_count(text, &fd), "--ready-fd: "));
	int mode = fd <= INT_MAX ? fcntl((int)fd, F_GETFL) : -1;
	if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
		return error_usage("--ready-fd: descriptor %s is not open for writing", text);
	target->ready_fd = (int)fd;
	if (fd > STDERR_FILENO)
		fcntl(target->ready_fd, F_SETFD, FD_CLOEXEC);
	return NULL;
}

static void output_flag(struct output *text, const char *flag, const string_vector *values)
{
	vector_for_each(value, values) {
		output_shell_word(text, flag);
		output_shell_word(text, *value);
	}
}

static void describe(struct target *target)
{
	const struct target_options *options = target->options;
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	for (char **word = options->command; word && *word; word++)
		output_shell_word(&text, *word);
	target->command = arena_strdup(&target->arena, output_text(&text));

	text.buffer.count = 0;
	if (options->all_cpus)
		output_shell_word(&text, "-a");
	output_flag(&text, "-p", &options->pids);
	if (options->with_children)
		output_shell_word(&text, "--with-children");
	output_flag(&text, "-t", &options->tids);
	output_flag(&text, "-C", &options->cpus);
	if (options->cgroup) {
		output_shell_word(&text, "-G");
		output_shell_word(&text, options->cgroup);
	}
	target->flags = arena_strdup(&target->arena, output_text(&text));
}

static struct error *choose_kind(struct target *target)
{
	const struct target_options *options = target->options;
	bool tasks = options->pids.count || options->tids.count;
	bool cpus = options->all_cpus || options->cpus.count || options->cgroup;
	if (tasks && cpus)
		return error_usage("-p and -t follow tasks, while -a, -C and -G watch whole CPUs; "
				   "give one kind");
	if (options->pids.count && options->tids.count)
		return error_usage(
			"-p takes whole processes and -t single threads; give one of them");
	if (options->with_children && !options->pids.count)
		return error_usage("--with-children takes in the descendants of running processes, "
				   "so it needs -p PID; those of a command are measured anyway");
	if (cpus && (options->per_thread || options->no_inherit))
		return error_usage(
			"--per-thread and --no-inherit are about tasks, while -a, -C and "
			"-G watch whole CPUs; drop one");
	if (!tasks && !cpus && !target_has_command(target))
		return error_usage(
			"there is nothing to measure; give a command after --, or -p PID, "
			"or -a");
	target->kind = tasks ? TARGET_TASKS : cpus ? TARGET_CPUS : TARGET_COMMAND;
	return NULL;
}

struct error *target_init(struct target *target, const struct target_options *options)
{
	*target = (struct target){ options, .cgroup_fd = NO_FD, .ready_fd = NO_FD };
	TRY(choose_kind(target));
	if (options->delay_ns == UNTIL_ENABLED && !options->control)
		return error_usage("-D -1 waits for the command 'enable'; add --control fifo:FILE");
	if (options->ready_fd)
		TRY(choose_ready_fd(target, options->ready_fd));
	TRY(choose_tasks(target, "-p", &options->pids));
	TRY(choose_tasks(target, "-t", &options->tids));
	TRY(choose_cpus(target));
	if (options->cgroup)
		TRY(open_cgroup(target, options->cgroup));
	describe(target);
	return NULL;
}

void target_deinit(struct target *target)
{
	vector_deinit(&target->pids);
	vector_deinit(&target->tids);
	vector_deinit(&target->cpus);
	vector_deinit(&target->online_cpus);
	close_indirect(&target->cgroup_fd);
	arena_deinit(&target->arena);
}

void target_take_in_children(struct target *target)
{
	if (target->options->with_children)
		add_descendants(&target->pids);
}

struct place target_place_on(const struct target *target, int32_t cpu)
{
	bool is_cgroup = target->cgroup_fd >= 0;
	return (struct place){ is_cgroup ? target->cgroup_fd : ANY_TASK, cpu, is_cgroup };
}

void target_processes(const struct target *target, id_vector *pids)
{
	vector_append(pids, target->pids.items, target->pids.count);
	vector_for_each(tid, &target->tids) {
		int32_t pid = task_status(*tid, "Tgid");
		if (pid > 0)
			id_vector_add(pids, pid);
	}
}

bool target_lives(const struct target *target)
{
	vector_for_each(pid, &target->pids)
		if (process_lives(*pid))
			return true;
	vector_for_each(tid, &target->tids)
		if (thread_lives(*tid))
			return true;
	return false;
}
