/* What a marker's sample says: which boundary of which call its thread is at. */
#pragma once

#include "ledger/transcribe/regions.h"
#include "symbols/unwind/machine.h"

/* A field of a call, and where one of its markers finds the value. */
struct marker_field {
	uint32_t place; /* among the description's fields */
	struct field_spec source;
};

enum {
	WATCHED_CALLERS = 4096, /* the smallest page, within which an offset is an address */
};

/* Where the calls of leadsamp_region.h's stubs are seen. */
struct watched_stubs {
	uint64_t lent_address, lent_offset; /* of the stub that a command borrows; else 0 */
	/* Of the stubs of processes that ran already, by device and inode or else by address. */
	struct map files;
	u64_vector addresses;
};

struct marker {
	enum boundary_type type; /* with the stub of leadsamp_region.h, its arguments tell */
	const struct watched_stubs *stubs; /* NULL unless it is on a stub */
	bool is_in_go;
	bool is_after_call; /* it stands where the function returns to */
	uint32_t kind; /* of call */
	const char *name;
	const struct marker_field *fields;
	size_t field_count;
	/* Of a function, by return address modulo WATCHED_CALLERS: whether a marker stands there.
	 */
	const uint8_t *watched_callers;
};

/* Its DWARF number. `nth` is below 6. */
unsigned argument_register(const struct machine *machine, unsigned nth);
/* Sets what such a marker must sample. */
void ask_for_boundary(const struct machine *machine, const struct marker *marker,
		      struct perf_event_attr *attr);

/* All zeros, apart from the first, is a new one. */
struct boundary_reader {
	const struct machine *machine;
	struct map names_by_hash, pieces_by_tid;
	struct string_table long_names;
	VECTOR(byte_vector) pieces; /* of the long names that threads are sending */
	byte_vector name;
	struct field_value values[ROW_FIELDS_MAX];
};

void boundary_reader_deinit(struct boundary_reader *reader);
/* The result holds until the next call. */
struct call_boundary read_boundary(struct boundary_reader *reader, const struct marker *marker,
				   const struct kernel_record *sample);
