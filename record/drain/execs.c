#include "record/drain/execs.h"

#include "base/clock.h"
#include "ledger/transcribe/processes.h"

enum {
	/* The kernel reports an exec before it sets the arguments, so it is tried again. */
	TRY_FOR_NS = NS_PER_S,
};

struct unread_exec {
	int32_t pid;
	uint64_t counter_id, until_ns;
};

void execs_deinit(struct execs *execs)
{
	vector_deinit(&execs->unread);
}

static void forget(struct execs *execs, int32_t pid)
{
	for (size_t i = execs->unread.count; i-- > 0;)
		if (execs->unread.items[i].pid == pid)
			execs->unread.items[i] = execs->unread.items[--execs->unread.count];
}

void execs_scan(struct execs *execs, const struct kernel_layout *common_layout,
		struct record_run run)
{
	struct perf_event_header header;
	int32_t pid;
	for (size_t size; run.bytes.count - run.at >= sizeof(header) + sizeof(pid) &&
			  (size = run_next_size(&run)) >= sizeof(header);
	     run.at += size) {
		const uint8_t *bytes = run.bytes.items + run.at;
		memcpy(&header, bytes, sizeof(header));
		if (header.type != PERF_RECORD_COMM || !(header.misc & PERF_RECORD_MISC_COMM_EXEC))
			continue;
		memcpy(&pid, bytes + sizeof(header), sizeof(pid));
		forget(execs, pid);
		vector_push(&execs->unread,
			    (struct unread_exec){ pid, kernel_record_id(common_layout, bytes, size),
						  run.drained_ns + TRY_FOR_NS });
	}
}

void execs_read(struct execs *execs, void (*add)(void *context, struct record_run run),
		void *context)
{
	size_t kept = 0;
	vector_for_each(exec, &execs->unread) {
		struct kernel_record record =
			made_record(RECORD_COMMAND_LINE, exec->counter_id, monotonic_ns());
		bool is_gone;
		AUTO_FREE char *text = read_command_line(exec->pid, &is_gone);
		record.pid = exec->pid;
		record.command_line.text = text;
		record.command_line.read_by_ns = monotonic_ns();
		if (text)
			add(context, run_of_record(&record, 0));
		else if (!is_gone && record.time_ns < exec->until_ns)
			execs->unread.items[kept++] = *exec;
	}
	execs->unread.count = kept;
}
