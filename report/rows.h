/* The rows of a profile: tallies given names, merged and put in order. */
#pragma once

#include "report/profile.h"
#include "report/tally.h"

/* The recording that a tally was made from. */
struct tallied {
	struct replay *replay;
	const struct account *account; /* finished */
	const uint32_t *places; /* of its events in the profile */
};

/* Sets the key's symbol and object, as far as the profile is sorted by them. */
void rows_name_function(struct profile *profile, struct replay *replay, uint32_t function,
			struct row_key *key);
/* That of the row which the bucket goes to. */
struct row_key rows_key(struct profile *profile, struct replay *replay, const struct tally *tally,
			const struct bucket *bucket);
/* Until rows_finish(), rows have no `amounts`. */
void rows_add_tally(struct profile *profile, const struct tallied *from, const struct tally *tally);
/* Sums the total, drops the rows that hold nothing, and orders the rest. */
void rows_finish(struct profile *profile);
