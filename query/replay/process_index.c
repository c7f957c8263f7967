#include "query/replay/process_index.h"

#include "base/arithmetic.h"

void process_index_deinit(struct process_index *index)
{
	vector_deinit(&index->list);
	map_deinit(&index->by_id);
	arena_deinit(&index->arena);
}

static struct field_values keep_values(struct arena *arena, struct field_values values)
{
	struct field_value *kept = arena_alloc(arena, values.count * sizeof(*kept));
	for (size_t i = 0; i < values.count; i++) {
		kept[i] = values.items[i];
		if (kept[i].value.type == VALUE_TEXT)
			kept[i].value.text = arena_strdup(arena, kept[i].value.text);
	}
	return (struct field_values){ kept, values.count };
}

void process_index_add(struct process_index *index, const struct process_record *record)
{
	uint32_t place = *map_insert(&index->by_id, record->id, 0, (uint32_t)index->list.count);
	vector_resize(&index->list, index->by_id.count);
	struct known_process *known = &index->list.items[place];
	struct field_values values = record->has_values ? keep_values(&index->arena, record->values)
							: known->record.values;
	known->record = *record;
	known->record.values = values;
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct known_process *)left)->record.id,
		       ((const struct known_process *)right)->record.id);
}

/* Where records were lost, the recorder began a new one, since an exec may have been among them. */
static bool runs_same_program(const struct process_record *a, const struct process_record *b)
{
	if (a->start_ns != b->start_ns || a->end_ns || a->values.count != b->values.count)
		return false;
	for (size_t i = 0; i < a->values.count; i++) {
		const struct value *left = &a->values.items[i].value;
		const struct value *right = &b->values.items[i].value;
		if (left->type != right->type ||
		    (left->type == VALUE_TEXT ? strcmp(left->text, right->text) != 0
					      : left->number != right->number))
			return false;
	}
	return true;
}

void process_index_seal(struct process_index *index)
{
	vector_sort(&index->list, compare_ids);
	vector_for_each(known, &index->list) {
		map_set(&index->by_id, known->record.id, 0, (uint32_t)(known - index->list.items));
		const struct known_process *before =
			process_index_find(index, known->record.before_exec);
		known->first = before && runs_same_program(&before->record, &known->record)
				       ? before->first
				       : known->record.id;
	}
}

const struct known_process *process_index_find(const struct process_index *index, uint32_t id)
{
	const uint32_t *place = map_find(&index->by_id, id, 0);
	return place ? &index->list.items[*place] : NULL;
}

struct value process_index_value(const struct process_index *index, uint32_t id, uint32_t field,
				 enum field_type type)
{
	const struct known_process *known = process_index_find(index, id);
	for (size_t i = 0; known && i < known->record.values.count; i++)
		if (known->record.values.items[i].field == field)
			return value_of_type(type, known->record.values.items[i].value);
	return NULL_VALUE;
}
