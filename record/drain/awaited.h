/* Reads, from outside, what a sleeping thread waits for: its system call, and a mutex's owner. */
#pragma once

#include "base/map.h"
#include "format/kernel_record.h"

struct sleeping_call {
	int64_t number; /* -1 outside any, as in a page fault */
	uint64_t arguments[6], sp, pc;
};

/* False if the thread runs or is the kernel's, with errno 0; or if it cannot be asked. */
bool read_sleeping_call(int32_t pid, int32_t tid, struct sleeping_call *call);

/* Translates the ids that a process knows its threads by. All zeros is a new one. */
struct inner_ids {
	struct map known; /* a process and such an id, to the id that this one sees */
};

void inner_ids_deinit(struct inner_ids *ids);

/* The address is 0 for no futex, and the holder 0 if none is proven. */
struct awaited read_awaited(struct inner_ids *ids, int32_t pid, int32_t tid,
			    const struct sleeping_call *call);
/* 0 unless a glibc mutex lies there, and is held. `tid` is any living thread of `pid`. */
int32_t read_mutex_owner(struct inner_ids *ids, int32_t pid, int32_t tid, uint64_t address);
