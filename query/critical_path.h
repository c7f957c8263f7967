/*
 * The critical path: the chain of running and waiting, across threads, that bounds the elapsed
 * time. It is found from the end. At a wait it goes to the waker, and at a thread's birth to the
 * parent.
 */
#pragma once

#include "query/replay/path_rows.h"

/* What a reader needs the path for, beside what its filter asks. */
enum path_use {
	PATH_UNUSED,
	PATH_FOR_WAITS, /* to rank them */
	/* Also as an event, if it has an end to begin at. Idle threads are set aside. */
	PATH_FOR_SUMMARY,
};

/*
 * Call it before anything else reads the replay; later calls change nothing. With the filter's
 * `critical_path`, it adds the event critical-time or fails. The filter may be NULL.
 */
struct error *critical_path_prepare(struct replay *replay, const struct filter *filter,
				    enum path_use use) MUST_USE;
