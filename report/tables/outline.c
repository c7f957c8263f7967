#include "report/tables/outline.h"

#include "base/arithmetic.h"

enum {
	LINK_LOSS_DIVISOR = 10,
};

/* How an entry hangs in the tree. */
struct outline_node {
	size_t caller;
	size_t callees, last_callee;
	bool follows_own, leads_to_own; /* it or a row above it is own code; one below it is */
	bool is_startup;
	size_t links; /* in a chain of links: how far it is from the end that matters */
	bool is_folded, follows_folded;
	const char *below; /* the lines that pass its callees */
};

typedef VECTOR(struct outline_node) outline_nodes;

static bool is_large(const struct profile *profile, const struct amount *part,
		     const struct amount *whole)
{
	for (size_t event = 0; event < profile->events.count; event++) {
		uint64_t count = part[event].count;
		if (count && count >= whole[event].count / OUTLINE_SHARE_DIVISOR)
			return true;
	}
	return false;
}

static bool is_shown(const struct profile *profile, const struct profile_row *row,
		     const struct amount *whole)
{
	/* A limit that was asked for has been applied. */
	if (row->key->kind != READOUT_SAMPLE || profile->view.least_share > 0 ||
	    (profile->view.root && !row->depth))
		return true;
	return is_large(profile, row->inclusive, whole);
}

static void choose_rows(const struct profile *profile, struct lineup *lineup, outline_nodes *nodes)
{
	AUTO_VECTOR VECTOR(size_t) path = { 0 }; /* the total, then the callers that are shown */
	vector_push(&path, 0);
	profile_for_each_row(row, profile)
	{
		if (row->depth >= path.count)
			continue;
		path.count = row->depth + 1;
		size_t caller = *vector_last(&path);
		/* The callers of a small function matter as much as those of a large one. */
		const struct profile_row *top = profile->view.root && row->depth
							? lineup->entries.items[path.items[1]].row
							: &profile->total;
		if (!is_shown(profile, row, top->inclusive)) {
			lineup->entries.items[caller].hidden +=
				row->inclusive[profile->main_event].count;
			lineup->hides = true;
			continue;
		}
		vector_push(&path, nodes->count);
		vector_push(nodes, (struct outline_node){ caller });
		vector_push(&lineup->entries,
			    (struct entry){ memcpy(arena_alloc(&lineup->arena, sizeof(*row)), row,
						   sizeof(*row)) });
	}
}

static bool is_system(const struct profile *profile, const struct entry *entry)
{
	return row_is_system_code(profile, entry->row->key);
}

/*
 * Marks the system's frames that only lead to `main` or to a thread's function. They are the
 * outermost, so they come first in a tree, and last among callers.
 */
static void mark_startup(const struct profile *profile, const struct lineup *lineup,
			 outline_nodes *nodes)
{
	const struct entry *entries = lineup->entries.items;
	struct outline_node *all = nodes->items;
	for (size_t i = nodes->count; i-- > 1;) {
		bool is_own = entries[i].row->key->object && !is_system(profile, &entries[i]);
		all[all[i].caller].leads_to_own |= is_own || all[i].leads_to_own;
	}
	for (size_t i = 1; i < nodes->count; i++) {
		const struct outline_node *caller = &all[all[i].caller];
		bool system = is_system(profile, &entries[i]);
		all[i].follows_own =
			caller->follows_own || (!system && entries[i].row->key->object);
		if (profile->view.upward)
			all[i].is_startup = system && caller->follows_own && !all[i].leads_to_own;
		else
			all[i].is_startup =
				system && all[i].leads_to_own && !profile->view.root &&
				(caller == all || caller->is_startup) &&
				!is_large(profile, entries[i].row->amounts, profile->total.amounts);
	}
}

static bool has_nearly_all(const struct profile *profile, const struct entry *callee,
			   const struct entry *caller)
{
	uint64_t whole = caller->row->inclusive[profile->main_event].count;
	return callee->row->inclusive[profile->main_event].count >=
	       whole - whole / LINK_LOSS_DIVISOR;
}

/* A link has nearly all of its caller's count, and passes nearly all on to its first callee. */
static void measure_chains(const struct profile *profile, const struct entry *entries,
			   outline_nodes *nodes)
{
	struct outline_node *all = nodes->items;
	bool upward = profile->view.upward;
	for (size_t step = 1; step + 1 < nodes->count; step++) {
		size_t i = upward ? step : nodes->count - 1 - step, caller = all[i].caller;
		if (caller && !all[caller].is_startup && all[i + 1].caller == i &&
		    !all[i + 1].is_startup &&
		    has_nearly_all(profile, &entries[i], &entries[caller]) &&
		    has_nearly_all(profile, &entries[i + 1], &entries[i]))
			all[i].links = 1 + all[upward ? caller : i + 1].links;
	}
}

struct candidate {
	uint64_t weight;
	size_t index;
};

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->index, b->index);
}

/*
 * A caller outweighs its callees, so it stays while they do. A link is discounted steeply, or one
 * long chain would fill the screen before the first fork.
 */
static void mark_folded(const struct profile *profile, size_t rows_max, struct lineup *lineup,
			outline_nodes *nodes)
{
	measure_chains(profile, lineup->entries.items, nodes);
	AUTO_VECTOR VECTOR(struct candidate) candidates = { 0 };
	for (size_t i = 1; i < nodes->count; i++) {
		uint64_t count = lineup->entries.items[i].row->inclusive[profile->main_event].count;
		size_t distance = 1 + nodes->items[i].links;
		if (!nodes->items[i].is_startup)
			vector_push(&candidates,
				    (struct candidate){ count / distance / distance, i });
	}
	vector_sort(&candidates, heaviest_first);
	for (size_t i = rows_max; i < candidates.count; i++)
		nodes->items[candidates.items[i].index].is_folded = true;
	lineup->left_out = subtract_or_zero(candidates.count, rows_max);
	lineup->hides |= lineup->left_out != 0;
}

/* The callees of a row that goes take its place, and its caller hides the rest of its counts. */
static void drop_marked(const struct profile *profile, struct lineup *lineup, outline_nodes *nodes)
{
	struct entry *entries = lineup->entries.items;
	AUTO_FREE struct {
		size_t place;
		bool is_dropped, is_folded;
	} *moves = xcalloc(nodes->count, sizeof(*moves));
	size_t kept = 1;
	for (size_t i = 1; i < nodes->count; i++) {
		const struct outline_node node = nodes->items[i];
		size_t caller = moves[node.caller].place;
		uint64_t count = entries[i].row->inclusive[profile->main_event].count;
		if (moves[node.caller].is_dropped)
			entries[caller].hidden -= count;
		if (node.is_startup || node.is_folded) {
			moves[i] = (typeof(*moves)){ caller, true, node.is_folded };
			entries[caller].hidden += count;
			continue;
		}
		nodes->items[caller].callees++;
		nodes->items[caller].last_callee = moves[i].place = kept;
		nodes->items[kept] =
			(struct outline_node){ caller,
					       .follows_folded = moves[node.caller].is_folded };
		entries[kept++] = entries[i];
	}
	nodes->count = lineup->entries.count = kept;
}

static bool repeats(const struct profile *profile, const struct profile_row *row,
		    const struct profile_row *above)
{
	for (size_t event = 0; event < profile->events.count; event++)
		if (row->amounts[event].count ||
		    row->inclusive[event].count != above->inclusive[event].count)
			return false;
	return true;
}

/* Only a fork moves names to the right, or a deep stack would leave the screen. */
void line_up_tree(const struct profile *profile, size_t rows_max, struct lineup *lineup)
{
	AUTO_VECTOR outline_nodes nodes = { 0 };
	vector_push(&nodes, (struct outline_node){ .below = "" });
	choose_rows(profile, lineup, &nodes);
	mark_startup(profile, lineup, &nodes);
	mark_folded(profile, rows_max, lineup, &nodes);
	drop_marked(profile, lineup, &nodes);
	for (size_t i = 1; i < nodes.count; i++) {
		struct outline_node *node = &nodes.items[i];
		const struct outline_node *caller = &nodes.items[node->caller];
		struct entry *entry = &lineup->entries.items[i];
		const char *mark = node->follows_folded ? OUTLINE_SKIP : "";
		node->below = caller->below;
		if (caller->callees == 1) {
			entry->text = arena_printf(&lineup->arena, "%s%s", caller->below, mark);
			entry->repeats =
				node->caller && repeats(profile, entry->row, entry[-1].row);
			continue;
		}
		bool is_last = caller->last_callee == i;
		entry->text = arena_printf(&lineup->arena, "%s%s%s", caller->below,
					   is_last ? "`-" : "|-", mark);
		node->below =
			arena_printf(&lineup->arena, "%s%s", caller->below, is_last ? "  " : "| ");
	}
}
