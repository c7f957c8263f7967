#include "record/kernel/features.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>

#include "record/kernel/open.h"
#include "record/kernel/ring.h"

static const struct place OURSELVES = { OWN_TASK, ANY_CPU };

static bool opens(struct perf_event_attr attr)
{
	AUTO_CLOSE int fd = open_event(&attr, OURSELVES, NO_FD);
	return fd >= 0;
}

struct error *probe_features(struct features *features)
{
	struct perf_event_attr attr = dummy_attributes();
	AUTO_CLOSE int fd = open_event(&attr, OURSELVES, NO_FD);
	if (fd < 0 && errno != EACCES && errno != EPERM && errno != ENOSYS)
		return error_from_errno(errno, "cannot open any event");
	if (fd < 0) {
		AUTO_FREE char *why = explain_refusal(errno, &attr, OURSELVES);
		return error_failure("cannot open any event: %s", why);
	}
	attr.exclude_kernel = false;
	features->kernel_mode = opens(attr);

	attr = dummy_attributes();
	attr.read_format = FORMAT_LOST;
	features->lost_counts = opens(attr);

	attr = dummy_attributes();
	ask_for_build_ids(&attr);
	features->build_ids = opens(attr);

	attr = dummy_attributes();
	attr.inherit = true;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	features->inherited_reads = opens(attr);
	return NULL;
}

bool probe_exit_records(void)
{
	struct perf_event_attr attr = dummy_attributes();
	attr.inherit = attr.inherit_stat = true;
	attr.disabled = false;
	/* Or the kernel may swap our event with the child's, which then writes nothing. */
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	CLEANUP(ring_deinit) struct ring ring;
	if (!ring_init(&ring, &attr, (struct place){ OWN_TASK, sched_getcpu() }, 1))
		return false;
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
	return ring_unread(&ring) > 0;
}

bool probe_mixed_samples(void)
{
	struct perf_event_attr attr = switch_sampler_attributes();
	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	uint64_t records[2][2] = { 0 }; /* a header and an id */
	struct ring rings[2];
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
		ring_init(&rings[i], &attr, (struct place){ OWN_TASK, ANY_CPU }, 1);
	usleep(100);
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		AUTO_VECTOR byte_vector bytes = { 0 };
		if (rings[i].control)
			ring_drain(&rings[i], 0, &bytes);
		/* The first ring may have had a switch to itself. */
		if (bytes.count >= sizeof(*records))
			memcpy(records[i], bytes.items + bytes.count - sizeof(*records),
			       sizeof(*records));
		ring_deinit(&rings[i]);
	}
	return records[0][1] == records[1][1];
}
