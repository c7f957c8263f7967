#include "query/replay/call_spans.h"

#include "base/arithmetic.h"

void span_sets_deinit(span_sets *sets)
{
	vector_for_each(set, sets)
		vector_deinit(&set->spans);
	vector_deinit(sets);
}

void span_set_add(struct span_set *set, struct call_span span)
{
	span.tid = set->is_for_all_threads ? 0 : span.tid;
	if (span.from_ns < span.to_ns)
		vector_push(&set->spans, span);
}

static int compare_spans(const void *left, const void *right)
{
	const struct call_span *a = left, *b = right;
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->from_ns, b->from_ns);
}

void span_set_seal(struct span_set *set)
{
	vector_sort(&set->spans, compare_spans);
	size_t kept = 0;
	vector_for_each(span, &set->spans) {
		struct call_span *last = kept ? &set->spans.items[kept - 1] : NULL;
		if (last && last->tid == span->tid && span->from_ns <= last->to_ns)
			last->to_ns = MAX(last->to_ns, span->to_ns);
		else
			set->spans.items[kept++] = *span;
	}
	set->spans.count = kept;
}

static size_t first_after(const struct span_set *set, struct call_span wanted)
{
	const struct call_span *spans = set->spans.items;
	size_t after = 0;
	for (size_t end = set->spans.count; after < end;) {
		size_t middle = after + (end - after) / 2;
		if (compare_spans(&spans[middle], &wanted) <= 0)
			after = middle + 1;
		else
			end = middle;
	}
	return after;
}

static struct stretch stretch_in_set(const struct span_set *set, int32_t tid, uint64_t time_ns)
{
	const struct call_span wanted = { set->is_for_all_threads ? 0 : tid, time_ns };
	const struct call_span *spans = set->spans.items;
	size_t after = first_after(set, wanted);
	struct stretch between = { 0, UINT64_MAX, set->is_inverted };
	if (after && spans[after - 1].tid == wanted.tid) {
		const struct call_span *span = &spans[after - 1];
		if (time_ns < span->to_ns)
			return (struct stretch){ span->from_ns, span->to_ns, !set->is_inverted };
		between.from_ns = span->to_ns;
	}
	if (after < set->spans.count && spans[after].tid == wanted.tid)
		between.to_ns = spans[after].from_ns;
	return between;
}

struct stretch stretch_around(const span_sets *sets, int32_t tid, uint64_t time_ns)
{
	struct stretch common = { 0, UINT64_MAX, true };
	vector_for_each(set, sets) {
		struct stretch own = stretch_in_set(set, tid, time_ns);
		common = (struct stretch){ MAX(common.from_ns, own.from_ns),
					   MIN(common.to_ns, own.to_ns),
					   common.is_selected && own.is_selected };
	}
	return common;
}

static void take_piece(struct pieces *pieces, struct call_span *rest, uint64_t from_ns,
		       uint64_t to_ns)
{
	rest->from_ns = to_ns = MIN(to_ns, rest->to_ns);
	pieces->count++;
	pieces->length_ns += to_ns - from_ns;
	pieces->last_from_ns = from_ns;
	pieces->to_ns = to_ns;
	if (to_ns - from_ns <= pieces->longest_to_ns - pieces->longest_from_ns)
		return;
	pieces->longest_from_ns = from_ns;
	pieces->longest_to_ns = to_ns;
}

/* An idle thread's wait has a piece for each call of --during, so those take no search. */
static void take_following(const struct span_set *set, struct call_span *rest, uint64_t most,
			   struct pieces *pieces)
{
	for (size_t at = first_after(set, (struct call_span){ 0, rest->from_ns });
	     pieces->count < most && at < set->spans.count &&
	     set->spans.items[at].from_ns < rest->to_ns;
	     at++)
		take_piece(pieces, rest, set->spans.items[at].from_ns, set->spans.items[at].to_ns);
}

struct pieces take_selected_pieces(const span_sets *sets, struct call_span *rest, uint64_t most)
{
	struct pieces pieces = { 0 };
	while (rest->from_ns < rest->to_ns && pieces.count < most) {
		struct stretch stretch = stretch_around(sets, rest->tid, rest->from_ns);
		if (!stretch.is_selected) {
			rest->from_ns = stretch.to_ns;
			continue;
		}
		take_piece(&pieces, rest, rest->from_ns, stretch.to_ns);
		if (sets->count == 1 && sets->items->is_for_all_threads && pieces.count < most)
			take_following(sets->items, rest, most, &pieces);
	}
	return pieces;
}
