/* When mutexes changed hands, as the wake-ups of their waiters show. No filter applies. */
#pragma once

#include "query/schedule.h"

struct hand_over {
	uint64_t group; /* its process, and its lock or 0 */
	const struct thread_wait *wait; /* that it ended */
};

typedef VECTOR(struct hand_over) hand_over_vector;

void find_hand_overs(const struct schedule *schedule, hand_over_vector *all);
/* For a wait whose lock and waker are known: when another than that waker last gave it up, or 0. */
uint64_t last_hand_over_ns(const hand_over_vector *all, const struct thread *thread,
			   const struct thread_wait *wait);
