#include "record/session/snapshot.h"

#include "base/files.h"
#include "record/session/channel.h"
#include "symbols/elf/mapping.h"

static void add_name(struct kernel_record record, int32_t tid, const char *name, struct pump *pump)
{
	record.type = PERF_RECORD_COMM;
	record.tid = tid;
	record.comm = name;
	pump_add_run(pump, run_of_record(&record, 0));
}

static void add_names(struct kernel_record record, struct pump *pump)
{
	AUTO_VECTOR id_vector tids = { 0 };
	list_threads(record.pid, &tids);
	vector_for_each(tid, &tids) {
		AUTO_FREE char *name = read_text_file("/proc/%d/task/%d/comm", record.pid, *tid);
		if (name)
			add_name(record, *tid, name, pump);
	}
}

static void add_maps(struct kernel_record record, bool with_data, struct pump *pump)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR mapping_vector mappings = { 0 };
	(with_data ? read_all_process_mappings : read_process_mappings)(record.pid, &arena,
									&mappings);
	record.type = PERF_RECORD_MMAP;
	record.tid = record.pid;
	vector_for_each(mapping, &mappings) {
		record.map = (struct kernel_map){
			.start = mapping->start,
			.size = mapping->size,
			.offset = mapping->offset,
			.major = mapping->major,
			.minor = mapping->minor,
			.inode = mapping->inode,
			.executable = !mapping->is_data,
			.is_shared = mapping->is_shared,
			.path = mapping->path,
		};
		pump_add_run(pump, run_of_record(&record, 0));
	}
}

void snapshot_target(const struct plan *plan, uint64_t id, uint64_t time_ns, struct pump *pump)
{
	const struct target *target = plan->target;
	struct kernel_record record = made_record(0, id, time_ns);
	AUTO_VECTOR id_vector pids = { 0 };
	if (target->kind == TARGET_CPUS) {
		list_processes(&pids);
		record.pid = 0;
		/* In a container, the tasks outside it have the id 0 too. */
		add_name(record, 0, in_first_pid_namespace() ? "[idle]" : "[idle/outside]", pump);
	} else {
		target_processes(target, &pids);
	}
	vector_for_each(pid, &pids) {
		record.pid = *pid;
		add_names(record, pump);
		add_maps(record, plan->data_addresses, pump);
	}
}
