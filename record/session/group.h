/* Counters that were opened together, and that the kernel starts, stops and reads as one. */
#pragma once

#include "record/session/channel.h"

struct member {
	int fd;
	uint64_t id;
	enum counter_role role;
	uint32_t event;
	struct channel *channel; /* where it writes, or NULL; not owned */
	const struct marker *marker; /* with COUNTER_MARKER */
	const char *filter; /* the kernel's, for a tracepoint; or NULL */
	bool stops_thread;
	bool samples_apart; /* for a member of another group */
};

/* All zeros is an empty one. The first member leads. */
struct group {
	VECTOR(struct member) members;
	/* Of the first member that reads the whole group, which the head need not do. */
	int read_fd;
	uint64_t read_format;
	bool is_twin; /* of the group before it, for another kind of core */
};

void group_deinit(struct group *group);

/* Opens `member`, and fills in its descriptor and id. False with errno set. */
bool group_join(struct group *group, const struct perf_event_attr *attr, struct place place,
		struct member member);
/* With the copies that tasks have inherited. An empty group is passed over. */
void group_enable(const struct group *group, bool enabled);
/* The values stand in the order of the members. */
struct error *group_read(const struct group *group, struct kernel_values *values) MUST_USE;
/* Adds what each member has lost to its channel's count. */
void group_count_losses(const struct group *group, const struct kernel_values *values);
