#include "symbols/elf/function_table.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/radix.h"
#include "symbols/elf/twins.h"

struct open_claim {
	struct claim claim;
	uint32_t whole; /* as in struct function */
};

/* A sweep from low offsets to high ones, in which the innermost claim gets each stretch. */
struct sweep {
	struct function_table *table;
	VECTOR(struct open_claim) open; /* the claims that hold `at`, the innermost last */
	uint64_t at;
	struct claim last; /* of the last stretch */
};

void function_table_deinit(struct function_table *table)
{
	vector_deinit(&table->functions);
	vector_deinit(&table->nested);
	arena_deinit(&table->names);
	*table = (struct function_table){ 0 };
}

int compare_aliases(const struct claim *a, const struct claim *b)
{
	if (a->second_choice != b->second_choice)
		return COMPARE(a->second_choice, b->second_choice);
	size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
	if (a_underscores != b_underscores)
		return COMPARE(a_underscores, b_underscores);
	if (a->binding != b->binding)
		return COMPARE(a->binding, b->binding);
	return COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

/* Of two that start together. */
static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = COMPARE(a->evidence, b->evidence) ?: COMPARE(b->size, a->size);
	return order || !a->name ? order : compare_aliases(a, b);
}

static void sort_claims(claim_vector *claims)
{
	size_t count = claims->count;
	AUTO_FREE struct ranked *entries = xcalloc(2 * count, sizeof(*entries));
	for (uint32_t i = 0; i < count; i++)
		entries[i] = (struct ranked){ claims->items[i].start, i };
	const struct ranked *order = radix_sort(entries, count);
	struct claim *sorted = xcalloc(count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++)
		sorted[i] = claims->items[order[i].item];
	vector_deinit(claims);
	*claims = (claim_vector){ sorted, count, count };
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && sorted[end].start == sorted[first].start)
			end++;
		if (end - first > 1)
			qsort(sorted + first, end - first, sizeof(*sorted), compare_claims);
	}
}

static uint64_t end_of(const struct claim *claim)
{
	return claim->start + claim->size;
}

/* The sweep also halts at claims that come to nothing, and those must split no function. */
static void give_stretch(struct sweep *sweep, const struct open_claim *open, uint64_t end)
{
	const struct claim *claim = &open->claim, *last = &sweep->last;
	if (last->start != claim->start || last->size != claim->size || last->name != claim->name)
		vector_push(&sweep->table->functions,
			    (struct function){ sweep->at, claim->name, .whole = open->whole });
	vector_last(&sweep->table->functions)->size += (uint32_t)(end - sweep->at);
	sweep->last = *claim;
	sweep->at = end;
}

static void sweep_to(struct sweep *sweep, uint64_t limit)
{
	for (; sweep->open.count; sweep->open.count--) {
		const struct claim *claim = &vector_last(&sweep->open)->claim;
		uint64_t end = MIN(end_of(claim), limit);
		if (end > sweep->at)
			give_stretch(sweep, vector_last(&sweep->open), end);
		if (end_of(claim) > limit)
			break;
	}
	sweep->at = limit;
}

/* NASM writes the label .loop of a function as FUNCTION.loop. */
static bool is_named_after(const struct claim *part, const struct claim *label)
{
	return starts_with(part->name, label->name) && part->name[strlen(label->name)] == '.';
}

/* A label reaches no further than its unwind range, nor into any function that begins next. */
static void bound_label(struct claim *label, const struct claim *next, const struct claim *end)
{
	bool has_range = false;
	for (; next < end && next->start == label->start; next++)
		if (next->evidence == EVIDENCE_UNWIND) {
			label->size = MIN(label->size, next->size);
			has_range = true;
		}
	while (next < end && next->start < end_of(label) && next->is_local_label &&
	       (has_range || is_named_after(next, label)))
		next++;
	if (next < end)
		label->size = (uint32_t)MIN(label->size, next->start - label->start);
}

/* The count includes `first`. Labels at one place need not be of one function. */
static size_t count_aliases(const struct claim *first, const struct claim *end)
{
	const struct claim *next = first + 1;
	while (next < end && next->evidence == EVIDENCE_SYMBOL && next->start == first->start &&
	       next->size == first->size)
		next++;
	return (size_t)(next - first);
}

static bool is_outranked(const struct claim *claim, const struct claim *outer)
{
	if (claim->evidence > outer->evidence)
		return true;
	if (claim->is_local_label && outer->name)
		return true;
	return claim->start == outer->start &&
	       (claim->size == outer->size || claim->evidence == EVIDENCE_LABEL);
}

static void add_nested(struct sweep *sweep, struct open_claim *open)
{
	if (open->whole)
		return;
	const struct claim *claim = &open->claim;
	struct function_table *table = sweep->table;
	vector_push(&table->nested, (struct function){ claim->start, claim->name, claim->size });
	open->whole = (uint32_t)table->nested.count;
	/* The outer one may have had its first stretch. Each claim has its own copy of a name. */
	if (sweep->last.name == claim->name)
		vector_last(&table->functions)->whole = open->whole;
}

static void sweep_deinit(struct sweep *sweep)
{
	vector_deinit(&sweep->open);
}

void function_table_settle(struct function_table *table, claim_vector *claims)
{
	sort_claims(claims);
	CLEANUP(sweep_deinit) struct sweep sweep = { .table = table };
	const struct claim *end = claims->items + claims->count;
	vector_for_each(next, claims) {
		struct claim claim = *next;
		if (end_of(&claim) <= claim.start)
			continue;
		sweep_to(&sweep, claim.start);
		const struct claim *outer =
			sweep.open.count ? &vector_last(&sweep.open)->claim : NULL;
		if (outer && is_outranked(&claim, outer))
			continue;
		if (claim.evidence == EVIDENCE_LABEL) {
			bound_label(&claim, next + 1, end);
			if (outer)
				claim.size = (uint32_t)MIN(claim.size, end_of(outer) - claim.start);
		}
		if (claim.name)
			claim.name = name_with_twins(next, count_aliases(next, end), &table->names);
		struct open_claim open = { claim };
		if (outer && outer->name && claim.name) {
			add_nested(&sweep, vector_last(&sweep.open));
			add_nested(&sweep, &open);
		}
		vector_push(&sweep.open, open);
	}
	sweep_to(&sweep, UINT64_MAX);
}

const struct function *function_table_whole(const struct function_table *table,
					    const struct function *stretch)
{
	return stretch && stretch->whole ? &table->nested.items[stretch->whole - 1] : stretch;
}

struct function *function_table_find(const struct function_table *table, uint64_t offset)
{
	size_t low = 0, high = table->functions.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		struct function *function = &table->functions.items[middle];
		if (offset < function->start)
			high = middle;
		else if (offset - function->start >= function->size)
			low = middle + 1;
		else
			return function;
	}
	return NULL;
}
