#include "query/process_tree.h"

#include "format/schema.h"
#include "query/answer.h"

void process_tree_deinit(struct process_tree *tree)
{
	vector_deinit(&tree->all);
	map_deinit(&tree->by_file_and_number);
	vector_deinit(&tree->order);
	arena_deinit(&tree->arena);
}

/* It is added if new. With no path, `number` tells [unknown] from [other]. */
static struct process_row *row_of(struct process_tree *tree, const char *path, uint64_t number)
{
	uint32_t place = *map_insert(&tree->by_file_and_number, (uintptr_t)path, number,
				     (uint32_t)tree->all.count);
	if (place == tree->all.count) {
		size_t size = tree->profile->events.count * sizeof(struct amount);
		/* An amount needs more alignment than an arena gives. */
		char *room = arena_alloc(&tree->arena, size + _Alignof(struct amount));
		room += -(uintptr_t)room % _Alignof(struct amount);
		vector_push(&tree->all, (struct process_row){ path, .start_ns = NOT_SEEN,
							      .duration_ns = NOT_SEEN,
							      .amounts = (void *)room });
	}
	return &tree->all.items[place];
}

static struct value value_of(const struct replay *replay, uint32_t id,
			     const struct field_spec *field)
{
	return process_index_value(replay_processes(replay), id,
				   description_find_field(replay_description(replay), field->name),
				   field->type);
}

static struct error *gather(void *context, const struct source *source)
{
	struct process_tree *tree = context;
	const struct process_index *index = replay_processes(source->replay);
	const char *path = profile_keep(tree->profile, replay_path(source->replay));
	uint64_t start_ns = replay_description(source->replay)->start_ns;
	uint64_t end_ns = replay_end_ns(source->replay);
	vector_for_each(known, &index->list) {
		const struct process_record *record = &known->record;
		struct process_row *row = row_of(tree, path, known->first);
		row->pid = id_value(record->pid);
		row->ppid = value_of(source->replay, record->id, &ppid_field);
		row->cmdline = value_of(source->replay, record->id, &cmdline_field);
		if (value_is_known(row->cmdline))
			row->cmdline.text = profile_keep(tree->profile, row->cmdline.text);
		/* A part may hold the records of processes that ran outside it. */
		row->is_shown = !tree->profile->filtered && record->start_ns <= end_ns &&
				(!record->end_ns || record->end_ns >= start_ns);
		if (record->start_ns >= start_ns)
			row->start_ns = record->start_ns - start_ns;
		if (record->start_ns && record->end_ns >= record->start_ns)
			row->duration_ns = record->end_ns - record->start_ns;
		if (known->first != record->id)
			continue;
		const struct known_process *parent =
			process_index_find(index, record->before_exec)
				?: process_index_find(index, record->parent);
		const uint32_t *place =
			parent ? map_find(&tree->by_file_and_number, (uintptr_t)path, parent->first)
			       : NULL;
		if (place && &tree->all.items[*place] < row)
			row->parent = *place + 1;
	}
	return NULL;
}

struct error *process_tree_prepare(struct process_tree *tree, struct query *query,
				   struct profile *profile)
{
	for (size_t i = 0; query->filter && i < query->filter->conditions.count; i++) {
		const struct condition *condition = &query->filter->conditions.items[i];
		if (field_named(NULL, condition->field) == FIELD_DURATION)
			return error_usage("--where '%s' chooses waits or calls, and cannot choose "
					   "processes; --limit shows the largest, and --format csv "
					   "has each one's duration_ns",
					   condition->typed);
	}
	tree->profile = profile;
	tree->limit = query->view.limit;
	query->view.limit = 0;
	query->sort = (struct sort){ { FIELD_FILE, FIELD_COMM }, 2 };
	query->examine = gather;
	query->context = tree;
	return sort_add(&query->sort, built_in_fields[FIELD_PROCESS].spec.name);
}

static void take_counts(struct process_tree *tree)
{
	const struct profile *profile = tree->profile;
	vector_for_each(counted, &profile->rows) {
		struct value number = row_key_value(counted->key, profile->sort.fields[2]);
		struct process_row *row = row_of(
			tree, value_is_known(number) ? counted->key->file : NULL, number.number);
		amounts_add(row->amounts, counted->amounts, profile->events.count);
		row->is_shown = true;
		row->is_unseen |= counted->is_unseen;
		/* The largest comes first. */
		row->comm = row->comm ?: counted->key->comm;
	}
}

static int compare_places(const void *left, const void *right, void *context)
{
	const struct process_tree *tree = context;
	const struct process_row *a = &tree->all.items[*(const uint32_t *)left];
	const struct process_row *b = &tree->all.items[*(const uint32_t *)right];
	return COMPARE(a->parent, b->parent) ?:
	       COMPARE(!a->path, !b->path)   ?:
	       COMPARE(b->with_descendants, a->with_descendants) ?: COMPARE(a, b);
}

/* A parent comes before its children in `all`. A process that is not shown passes them up. */
static void put_in_order(struct process_tree *tree)
{
	struct process_row *all = tree->all.items;
	AUTO_VECTOR u32_vector shown = { 0 }, pending = { 0 };
	for (uint32_t i = 0; i < tree->all.count; i++) {
		if (all[i].parent && !all[all[i].parent - 1].is_shown)
			all[i].parent = all[all[i].parent - 1].parent;
		all[i].depth = all[i].parent ? all[all[i].parent - 1].depth + 1 : 0;
		if (all[i].is_shown)
			vector_push(&shown, i);
	}
	if (!shown.count)
		return;
	for (size_t i = shown.count; i-- > 0;) {
		struct process_row *row = &all[shown.items[i]];
		row->with_descendants += row->amounts[tree->profile->main_event].count;
		if (row->parent)
			all[row->parent - 1].with_descendants += row->with_descendants;
	}
	qsort_r(shown.items, shown.count, sizeof(uint32_t), compare_places, tree);
	AUTO_FREE uint32_t *children_end = xcalloc(tree->all.count + 1, sizeof(*children_end));
	for (uint32_t i = 0; i < shown.count; i++)
		children_end[all[shown.items[i]].parent] = i + 1;
	for (uint32_t parent = 0;; parent = *vector_last(&tree->order) + 1) {
		for (uint32_t i = children_end[parent];
		     i && all[shown.items[i - 1]].parent == parent; i--)
			vector_push(&pending, shown.items[i - 1]);
		if (!pending.count)
			return;
		vector_push(&tree->order, pending.items[--pending.count]);
	}
}

void process_tree_finish(struct process_tree *tree)
{
	take_counts(tree);
	put_in_order(tree);
	if (!tree->limit || tree->order.count <= tree->limit)
		return;
	struct process_row *other = row_of(tree, NULL, 1);
	other->is_other = true;
	other->cmdline = TEXT_VALUE(NAME_OF_OTHER);
	for (size_t i = tree->limit; i < tree->order.count; i++) {
		const struct process_row *row = &tree->all.items[tree->order.items[i]];
		amounts_add(other->amounts, row->amounts, tree->profile->events.count);
		other->is_unseen |= row->is_unseen;
	}
	tree->order.count = tree->limit;
	vector_push(&tree->order, (uint32_t)(other - tree->all.items));
}
