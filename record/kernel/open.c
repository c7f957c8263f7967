#include "record/kernel/open.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/files.h"

enum {
	CAPABILITY_PERFMON = 38,
	FLAG_BUILD_ID = 34,
	/* Debian and Ubuntu add levels above it, which only CAP_SYS_ADMIN passes. */
	PARANOID_UPSTREAM_MAX = 2,
};

static int open_as_given(struct perf_event_attr attr, struct place place, int group_fd)
{
	attr.size = sizeof(attr);
	return (int)syscall(SYS_perf_event_open, &attr, place.task, place.cpu, group_fd,
			    PERF_FLAG_FD_CLOEXEC | (place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

int open_event(const struct perf_event_attr *attr, struct place place, int group_fd)
{
	int fd = open_as_given(*attr, place, group_fd), os_error = errno;
	if (fd >= 0 || (os_error != EINVAL && os_error != EOPNOTSUPP))
		return fd;
	/* Apple's PMU must be told to leave out virtual machines; some others refuse that. */
	struct perf_event_attr host_only = *attr;
	host_only.exclude_guest = true;
	fd = open_as_given(host_only, place, group_fd);
	errno = os_error;
	return fd;
}

struct perf_event_attr switch_sampler_attributes(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
	};
}

bool counts_switches(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

struct perf_event_attr dummy_attributes(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
}

void set_attribute_flag(struct perf_event_attr *attr, unsigned number)
{
	/* The flags follow read_format, and on a big-endian machine each byte's begin at its top.
	 */
	uint8_t *flags = (uint8_t *)attr + offsetof(struct perf_event_attr, read_format) +
			 sizeof(attr->read_format);
	flags[number / 8] |=
		__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0x80 >> number % 8 : 1 << number % 8;
}

void ask_for_build_ids(struct perf_event_attr *attr)
{
	set_attribute_flag(attr, FLAG_BUILD_ID);
}

static bool holds_capability(int capability)
{
	AUTO_FREE char *status = read_text_file("/proc/self/status");
	const char *line = status ? strstr(status, "\nCapEff:") : NULL;
	uint64_t held = line ? strtoull(line + strlen("\nCapEff:"), NULL, 16) : 0;
	return held >> capability & 1;
}

static bool is_capable(int capability)
{
	/* Capabilities in a user namespace of its own count for nothing here. */
	AUTO_FREE char *users = read_text_file("/proc/self/uid_map");
	bool outermost = !users || strstr(users, " 4294967295");
	return outermost && holds_capability(capability);
}

static bool may_monitor(void)
{
	return is_capable(CAPABILITY_PERFMON) || is_capable(CAP_SYS_ADMIN);
}

/* The kernel itself answers a call with no attributes with EFAULT, or by perf_event_paranoid. */
static bool is_filtered(void)
{
	return prctl(PR_GET_SECCOMP) > 0 && syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 &&
	       (errno == EPERM || errno == ENOSYS);
}

static char *explain_filter(long paranoid)
{
	const char *remedy =
		holds_capability(CAPABILITY_PERFMON)
			? ", though CAP_PERFMON is held: older profiles of Docker and Podman "
			  "ask for more. Start the container with '--security-opt "
			  "seccomp=unconfined'; in Kubernetes, set seccompProfile.type to "
			  "Unconfined in its securityContext"
			: "; start the container with '--cap-add PERFMON' or '--security-opt "
			  "seccomp=unconfined'; in Kubernetes, put PERFMON in capabilities.add of "
			  "its securityContext";
	return xasprintf("a seccomp filter, as containers have, forbids perf_event_open%s%s",
			 remedy,
			 paranoid > PARANOID_UPSTREAM_MAX
				 ? ". On its host, run 'sudo sysctl kernel.perf_event_paranoid=2'"
				 : "");
}

char *explain_refusal(int os_error, const struct perf_event_attr *attr, struct place place)
{
	AUTO_FREE char *text = read_text_file("/proc/sys/kernel/perf_event_paranoid");
	long paranoid = text ? strtol(text, NULL, 10) : 0;
	if (is_filtered())
		return explain_filter(paranoid);
	if (os_error == ENOSYS || !text)
		return xstrdup("this kernel has no perf events (CONFIG_PERF_EVENTS), or a sandbox "
			       "hides them; use another kernel");
	bool whole_cpu = place.is_cgroup || place.task == ANY_TASK;
	long needed = whole_cpu ? 0 : attr->exclude_kernel ? 2 : 1;
	if (paranoid > PARANOID_UPSTREAM_MAX && may_monitor() && !is_capable(CAP_SYS_ADMIN))
		return xasprintf("kernel.perf_event_paranoid is %ld, and above 2 it takes "
				 "CAP_SYS_ADMIN, not CAP_PERFMON; run 'sudo sysctl "
				 "kernel.perf_event_paranoid=2'",
				 paranoid);
	if (!may_monitor() && paranoid > needed)
		return xasprintf(
			"kernel.perf_event_paranoid is %ld, which forbids this user to %s; "
			"run as root, or 'sudo sysctl kernel.perf_event_paranoid=%ld'",
			paranoid,
			whole_cpu     ? "measure whole CPUs"
			: needed == 1 ? "count in the kernel"
				      : "count anything",
			needed);
	if (!may_monitor() && place.task > 0 && !place.is_cgroup)
		return xasprintf("task %d belongs to another user, or has dropped privileges; run "
				 "as its user or as root",
				 place.task);
	if (!may_monitor())
		return xstrdup("only root may open it; run as root");
	return xasprintf("the kernel refuses it even to root (%s); a security module or lockdown "
			 "may be the cause",
			 strerror(os_error));
}

const char *explain_breakpoint(int os_error, const struct perf_event_attr *attr)
{
	return os_error == ENOSPC && attr->type == PERF_TYPE_BREAKPOINT
		       ? "the CPU has no free breakpoint register; watch fewer addresses"
		       : NULL;
}

const char *explain_missing_pmu(void)
{
	AUTO_FREE char *cpus = read_text_file("/proc/cpuinfo");
	if (cpus && strstr(cpus, " hypervisor"))
		return "this virtual machine has no hardware counters (its host must pass the PMU "
		       "through)";
	return "this machine has no hardware counters that the kernel can use";
}

void raise_limit(int resource)
{
	struct rlimit limit;
	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
}
