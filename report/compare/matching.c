/* Decides which objects are the same program or library, and so which code is the same function. */
#include "base/arithmetic.h"
#include "base/files.h"
#include "report/compare/inventory.h"

enum {
	/* A name votes for this many of its nearest holders, so the work stays linear. */
	NEIGHBOURS = 8,
	SCRIPT_FOLDERS_MAX = 8,
};

/* A union-find node. The rest holds at the root. */
struct object_set {
	uint32_t parent;
	u32_vector runs;
	bool rebuilt; /* its members are not known to be the same bytes */
};

struct matcher {
	struct inventory *inventory;
	VECTOR(struct object_set) sets; /* by object */
};

/* An object that has some trait, or two objects and the number of names that they share. */
struct link {
	uint64_t key;
	uint32_t object, other;
};

typedef VECTOR(struct link) link_vector;

static void matcher_deinit(struct matcher *matcher)
{
	vector_for_each(set, &matcher->sets)
		vector_deinit(&set->runs);
	vector_deinit(&matcher->sets);
}

static uint32_t root_of(struct matcher *matcher, uint32_t object)
{
	struct object_set *sets = matcher->sets.items;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each object has one */
	while (sets[object].parent != object)
		object = sets[object].parent = sets[sets[object].parent].parent;
	return object;
}

static bool has_build_id(const struct inventory *inventory, uint32_t object)
{
	return inventory->text.strings.items[inventory->objects.items[object].build_id].length;
}

static int compare_runs(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool met_in_a_run(const struct object_set *a, const struct object_set *b)
{
	vector_for_each(run, &b->runs)
		if (bsearch(run, a->runs.items, a->runs.count, sizeof(*run), compare_runs))
			return true;
	return false;
}

/* Unless it is `certain`, two objects that one run had side by side stay apart. */
static void join(struct matcher *matcher, uint32_t first, uint32_t second, bool certain)
{
	first = root_of(matcher, first);
	second = root_of(matcher, second);
	const struct inventory_object *objects = matcher->inventory->objects.items;
	struct object_set *a = &matcher->sets.items[first], *b = &matcher->sets.items[second];
	if (a == b || objects[first].kind != objects[second].kind ||
	    objects[first].is_script != objects[second].is_script ||
	    (!certain && met_in_a_run(a, b)))
		return;
	b->parent = first;
	a->rebuilt |= b->rebuilt || objects[first].build_id != objects[second].build_id;
	vector_append(&a->runs, b->runs.items, b->runs.count);
	vector_sort(&a->runs, compare_runs);
	vector_deinit(&b->runs);
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = left, *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->object, b->object) ?: COMPARE(a->other, b->other);
}

/* Joins the objects that have equal keys, and empties `traits`. */
static void join_alike(struct matcher *matcher, link_vector *traits, bool certain)
{
	vector_sort(traits, compare_links);
	const struct link *items = traits->items;
	for (size_t i = 1, first = 0; i < traits->count; i++) {
		if (items[i].key != items[first].key)
			first = i;
		for (size_t j = MAX(first, subtract_or_zero(i, NEIGHBOURS)); j < i; j++)
			join(matcher, items[j].object, items[i].object, certain);
	}
	traits->count = 0;
}

/* Its file name with so many of its folders, or NULL if it has fewer. */
static const char *end_of_path(const char *path, int folders)
{
	for (const char *at = path + strlen(path); at > path; at--)
		if (at[-1] == '/' && !folders--)
			return at;
	return NULL;
}

/* Many scripts of one program have one file name, so those with the most folders alike go first. */
static void join_scripts(struct matcher *matcher)
{
	struct inventory *inventory = matcher->inventory;
	AUTO_VECTOR link_vector traits = { 0 };
	for (int folders = SCRIPT_FOLDERS_MAX; folders; folders--) {
		for (uint32_t i = 1; i < inventory->objects.count; i++) {
			const struct inventory_object *object = &inventory->objects.items[i];
			const char *end = end_of_path(
				string_table_get(&inventory->text, object->path), folders);
			if (object->is_script && end)
				vector_push(&traits,
					    (struct link){ string_table_add(&inventory->text, end),
							   i });
		}
		join_alike(matcher, &traits, false);
	}
}

static void join_by_identity(struct matcher *matcher)
{
	struct inventory *inventory = matcher->inventory;
	const struct inventory_object *objects = inventory->objects.items;
	AUTO_VECTOR link_vector traits = { 0 };
	for (uint32_t i = 1; i < inventory->objects.count; i++)
		if (has_build_id(inventory, i))
			vector_push(&traits, (struct link){ objects[i].build_id, i });
	join_alike(matcher, &traits, true);
	for (uint32_t i = 1; i < inventory->objects.count; i++)
		vector_push(&traits, (struct link){ objects[i].path, i });
	join_alike(matcher, &traits, true);
	join_scripts(matcher);
	for (uint32_t i = 1; i < inventory->objects.count; i++) {
		const char *name = file_name(string_table_get(&inventory->text, objects[i].path));
		vector_push(&traits, (struct link){ string_table_add(&inventory->text, name), i });
	}
	join_alike(matcher, &traits, false);
}

static void count_shared_names(struct matcher *matcher, struct map *votes)
{
	AUTO_VECTOR link_vector holders = { 0 };
	CLEANUP(map_deinit) struct map seen = { 0 };
	vector_for_each(code, &matcher->inventory->codes) {
		uint32_t root = root_of(matcher, code->script ?: code->object);
		uint32_t name = code->script ? code->name : code->symbol;
		if ((code->object || code->script) && !code->unnamed &&
		    *string_table_get(&matcher->inventory->text, name) &&
		    !(*map_insert(&seen, name, root, 0))++)
			vector_push(&holders, (struct link){ name, root });
	}
	vector_sort(&holders, compare_links);
	const struct link *items = holders.items;
	for (size_t i = 1; i < holders.count; i++)
		for (size_t j = subtract_or_zero(i, NEIGHBOURS); j < i; j++)
			if (items[j].key == items[i].key)
				++*map_insert(votes, items[j].object, items[i].object, 0);
}

/* A renamed file is known by its functions. The pairs that share the most go first. */
static void join_by_names(struct matcher *matcher)
{
	CLEANUP(map_deinit) struct map votes = { 0 };
	count_shared_names(matcher, &votes);
	AUTO_VECTOR link_vector pairs = { 0 };
	map_for_each(vote, &votes)
		vector_push(&pairs, (struct link){ UINT32_MAX - vote->value, (uint32_t)vote->first,
						   (uint32_t)vote->second });
	vector_sort(&pairs, compare_links);
	vector_for_each(pair, &pairs)
		join(matcher, pair->object, pair->other, false);
}

static void number_functions(struct matcher *matcher)
{
	struct inventory *inventory = matcher->inventory;
	CLEANUP(map_deinit) struct map functions = { 0 };
	uint32_t unknown = string_table_add(&inventory->text, "[unknown]");
	vector_for_each(code, &inventory->codes) {
		uint32_t root = root_of(matcher, code->script ?: code->object);
		uint32_t symbol = code->symbol, key = code->script ? code->name : symbol;
		/* An offset outlives a new file name, but means nothing in another build. */
		const char *offset = strrchr(string_table_get(&inventory->text, symbol), '+');
		if (code->unnamed && matcher->sets.items[root].rebuilt)
			key = symbol = unknown;
		else if (code->unnamed && offset)
			key = string_table_add(&inventory->text, offset);
		uint32_t caller =
			code->caller ? inventory->function_by_code.items[code->caller] : NO_CALLER;
		uint32_t function = *map_insert(&functions, (uint64_t)root << 32 | key,
						(uint64_t)code->detail << 32 | caller,
						(uint32_t)functions.count);
		if (function == inventory->functions.count)
			vector_push(&inventory->functions,
				    (struct matched_function){ symbol, code->detail, caller,
							       symbol != code->symbol });
		vector_push(&inventory->function_by_code, function);
	}
}

void inventory_match(struct inventory *inventory)
{
	CLEANUP(matcher_deinit) struct matcher matcher = { inventory };
	for (uint32_t i = 0; i < inventory->objects.count; i++) {
		struct object_set set = { .parent = i,
					  .rebuilt = !i || !has_build_id(inventory, i) };
		const u32_vector *runs = &inventory->objects.items[i].runs;
		vector_append(&set.runs, runs->items, runs->count);
		vector_push(&matcher.sets, set);
	}
	join_by_identity(&matcher);
	join_by_names(&matcher);
	number_functions(&matcher);
	for (uint32_t i = 0; i < inventory->objects.count; i++)
		inventory->objects.items[i].family = root_of(&matcher, i);
}
