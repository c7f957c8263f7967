#include "record/session/group.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/clock.h"

enum {
	READ_PATIENCE_MS = 1000,
};

void group_deinit(struct group *group)
{
	int os_error = errno;
	while (group->members.count)
		close(group->members.items[--group->members.count].fd);
	vector_deinit(&group->members);
	errno = os_error;
}

bool group_join(struct group *group, const struct perf_event_attr *attr, struct place place,
		struct member member)
{
	member.fd =
		open_event(attr, place, group->members.count ? group->members.items->fd : NO_FD);
	if (member.fd < 0)
		return false;
	if (!group->members.count || attr->read_format & ~group->read_format & PERF_FORMAT_GROUP) {
		group->read_fd = member.fd;
		group->read_format = attr->read_format;
	}
	vector_push(&group->members, member);
	uint64_t *id = &vector_last(&group->members)->id;
	if (ioctl(member.fd, PERF_EVENT_IOC_ID, id) < 0)
		return false;
	if (member.filter && ioctl(member.fd, PERF_EVENT_IOC_SET_FILTER, member.filter) < 0)
		return false;
	if (!member.channel)
		return true;
	member.channel->any_counter_id = *id;
	return ioctl(member.fd, PERF_EVENT_IOC_SET_OUTPUT, member.channel->ring.fd) == 0;
}

void group_enable(const struct group *group, bool enabled)
{
	if (group->members.count)
		ioctl(group->members.items->fd,
		      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct error *group_read(const struct group *group, struct kernel_values *values)
{
	uint8_t bytes[sizeof(*values)];
	for (uint64_t give_up_ns = 0;; sched_yield()) {
		ssize_t size = read(group->read_fd, bytes, sizeof(bytes));
		if (size >= 0)
			return kernel_values_decode(group->read_format, bytes, (size_t)size,
						    values);
		/* ECHILD: the copy of a task that starts or exits is not whole just now. */
		int os_error = errno;
		give_up_ns = give_up_ns ?: monotonic_ns() + READ_PATIENCE_MS * NS_PER_MS;
		if (os_error != ECHILD || monotonic_ns() > give_up_ns)
			return error_from_errno(os_error, "cannot read the counters");
	}
}

void group_count_losses(const struct group *group, const struct kernel_values *values)
{
	for (size_t i = 0; i < values->count && i < group->members.count; i++)
		if (group->members.items[i].channel)
			group->members.items[i].channel->lost += values->counters[i].lost;
}
