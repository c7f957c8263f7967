/*
 * What each process has mapped where, data included. The kernel writes no record of munmap or
 * mremap, so unless mremap is traced, memory may have moved to where something else is recorded.
 */
#pragma once

#include "base/string_table.h"
#include "ledger/transcribe/counters.h"
#include "symbols/processes.h"

/* To trace mremap, the side band samples these registers as that call returns. */
enum {
	REMAP_REGISTERS_X86_64 = 0x39, /* the result, the new size, the old size and address */
	REMAP_REGISTERS_ARM64 = 0x5, /* the result and the new size */
};

/* All zeros is an empty set. */
struct data_maps {
	struct processes processes; /* a range's object is in `names`, and its bias holds flags */
	struct string_table names;
	bool sees_remaps;
	bool looks_back; /* the processes are gone */
};

void data_maps_deinit(struct data_maps *maps);

/* Takes every record in time order, apart from the samples of events. */
void data_maps_feed(struct data_maps *maps, const struct counter *counter,
		    const struct kernel_record *record);

struct data_mapping {
	const char *name; /* NULL if unknown. It lasts */
	bool is_sure;
	bool may_be_bss; /* it is anonymous, and adjoins a file's data */
	bool bss_lasts; /* that file is never unmapped */
};

struct data_mapping data_maps_find(struct data_maps *maps, const struct kernel_record *sample);
