/* Stretches of time in which calls were open, in their own threads or in all. */
#pragma once

#include "base/vector.h"

/* Half-open, and by the recording's clock. */
struct call_span {
	int32_t tid;
	uint64_t from_ns, to_ns;
};

/* All zeros selects nothing. */
struct span_set {
	VECTOR(struct call_span) spans;
	bool is_for_all_threads;
	bool is_of_regions; /* and not of system calls */
	bool is_inverted; /* it selects what lies outside its spans */
};

/* It selects what each of its sets does, so all zeros selects everything. */
typedef VECTOR(struct span_set) span_sets;

void span_sets_deinit(span_sets *sets);
void span_set_add(struct span_set *set, struct call_span span);
/* After the last addition. */
void span_set_seal(struct span_set *set);

/* A half-open stretch of a thread's time, of which all or nothing is selected. */
struct stretch {
	uint64_t from_ns, to_ns;
	bool is_selected;
};

struct stretch stretch_around(const span_sets *sets, int32_t tid, uint64_t time_ns);

/* Some neighbouring selected parts of a span. */
struct pieces {
	uint64_t count, length_ns;
	uint64_t last_from_ns, to_ns;
	uint64_t longest_from_ns, longest_to_ns;
};

/* Takes up to `most` from the beginning of `rest`. */
struct pieces take_selected_pieces(const span_sets *sets, struct call_span *rest, uint64_t most);
