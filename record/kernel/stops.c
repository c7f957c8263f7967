#include "record/kernel/stops.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/files.h"
#include "base/map.h"

enum {
	/* Headers before Linux 5.13 have no names for these. */
	FLAG_REMOVE_ON_EXEC = 36,
	FLAG_SIGTRAP = 37,
	TRAP_BY_SAMPLE = 6,
};

static int signal_of(enum stop_by stop_by)
{
	return stop_by == STOP_BY_TRAP ? SIGTRAP : SIGURG;
}

void ask_for_traps(struct perf_event_attr *attr, bool sends)
{
	set_attribute_flag(attr, FLAG_REMOVE_ON_EXEC);
	if (sends)
		set_attribute_flag(attr, FLAG_SIGTRAP);
}

bool signal_at_samples(int fd, int32_t tid, bool sends)
{
	return !fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) &&
	       !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETFL, sends ? O_ASYNC : 0);
}

bool was_sent_by_sample(enum stop_by stop_by, int32_t tid, int number)
{
	siginfo_t info;
	if (!stop_by || number != signal_of(stop_by) ||
	    ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0)
		return false;
	/* A socket's urgent data come with SI_KERNEL. */
	return info.si_code == (stop_by == STOP_BY_TRAP ? TRAP_BY_SAMPLE : POLL_IN);
}

struct stopped_state read_stopped_state(int32_t tid)
{
	/* As struct user_regs_struct has them on the two machines whose stacks can be unwound. */
#ifdef __x86_64__
	enum {
		PC = 16,
		SP = 19
	};
#else
	enum {
		PC = 32,
		SP = 31
	};
#endif
	uint64_t registers[34] = { 0 };
	ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS,
	       &(struct iovec){ registers, sizeof(registers) });
	struct stopped_state state = { registers[PC], registers[SP] };
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		state.hash = hash_pair(state.hash, registers[i]);
	return state;
}

/* `set` is as in /proc/TID/status. A thread that is gone has every signal in every set. */
static bool is_in_set(int32_t tid, const char *set, int number)
{
	AUTO_FREE char *status = read_text_file("/proc/%d/status", tid);
	const char *line = status ? strstr(status, set) : NULL;
	return !line || strtoull(line + strlen(set), NULL, 16) >> (number - 1) & 1;
}

bool may_block_stop(enum stop_by stop_by, int32_t tid)
{
	return is_in_set(tid, "\nSigBlk:", signal_of(stop_by));
}

bool ignores_traps(int32_t tid)
{
	return is_in_set(tid, "\nSigIgn:", SIGTRAP);
}
