/* The stub that the recorder lends to a program: see include/leadsamp_region.h. */
#pragma once

#include "base/arena.h"

/* Its second instruction is watched, so that a fault on its page comes before any call. */
#ifdef __x86_64__
#define STUB_WATCHED_BYTE 1
#else
#define STUB_WATCHED_BYTE 4
#endif

/* It does nothing. */
void leadsamp_marker(void);

struct stub_place {
	const char *path; /* of this program; NULL if that is not known */
	uint64_t offset;
	uint64_t address; /* in a program that borrows it */
};

/* One at which every program has room for stubs. */
uint64_t free_address(void);
struct stub_place locate_stub(struct arena *arena);
/* Tells the programs that are started from now on where it is. */
void offer_stub(void);
