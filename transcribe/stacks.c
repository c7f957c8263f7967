#include "transcribe/stacks.h"

enum side {
	SIDE_USER,
	SIDE_KERNEL,
	SIDE_ELSEWHERE, /* a hypervisor or a guest, whose maps are not known */
};

static struct location locate(struct namer *namer, enum side side, int32_t pid, uint64_t ip,
			      bool returns_there)
{
	/* After a call that does not return, the next byte may be another function's. */
	uint64_t address = ip - returns_there;
	struct code_address found = { 0 };
	if (side == SIDE_USER)
		found = namer_locate_user(namer, pid, address);
	else if (side == SIDE_KERNEL)
		found = namer_locate_kernel(namer, address);
	if (!found.object || found.object > OBJECTS_MAX)
		return (struct location){ .ip = ip, .offset = address };
	return (struct location){ .ip = ip, .offset = found.offset, .object = found.object };
}

static enum side side_of_sample(const struct kernel_record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_USER	 ? SIDE_USER
	       : mode == PERF_RECORD_MISC_KERNEL ? SIDE_KERNEL
						 : SIDE_ELSEWHERE;
}

static enum side side_of_mark(uint64_t mark)
{
	return mark == (uint64_t)PERF_CONTEXT_USER     ? SIDE_USER
	       : mark == (uint64_t)PERF_CONTEXT_KERNEL ? SIDE_KERNEL
						       : SIDE_ELSEWHERE;
}

struct stack locate_stack(struct namer *namer, const struct kernel_layout *layout,
			  const struct kernel_record *record,
			  struct location locations[STACK_DEPTH_MAX])
{
	const struct kernel_sample *sample = &record->sample;
	namer_reach_time(namer, record->time_ns);
	enum side side = side_of_sample(record);
	struct stack stack = { .locations = locations, .depth = 1 };
	locations[0] = locate(namer, side, record->pid, sample->ip, false);

	uint32_t addresses = 0;
	bool returns_there = false;
	for (uint64_t i = 0; i < sample->callchain_length; i++) {
		uint64_t ip = load_u64(sample->callchain + i * sizeof(uint64_t));
		if (ip >= (uint64_t)PERF_CONTEXT_MAX) {
			/* The first address of each side is where it was interrupted. */
			side = side_of_mark(ip);
			returns_there = false;
			continue;
		}
		/* The chain starts with the sampled function again, a little later if precise. */
		bool repeats_sample = !addresses++ && side == side_of_sample(record);
		if (ip && !repeats_sample) {
			struct location caller =
				locate(namer, side, record->pid, ip, returns_there);
			/* Code without frame pointers leads the walk into data. */
			if ((!caller.object && returns_there) || stack.depth == STACK_DEPTH_MAX) {
				stack.truncated = true;
				return stack;
			}
			locations[stack.depth++] = caller;
		}
		returns_there = true;
	}
	stack.truncated = addresses && addresses >= layout->stack_depth_max;
	return stack;
}
