#include "query/stack_table.h"

#include "query/dimensions.h"
#include "query/replay/own_code.h"

enum {
	MET_SLOTS = 1 << 16,
	BLOCK_STRIDE = 40503, /* it sets apart the slots of blocks that are open together */
};

/* The stack that a frame of a block stands for. */
struct met_callers {
	uint64_t block; /* 0 for an empty slot */
	uint32_t frame, stack;
};

void stack_table_init(struct stack_table *table, struct replay *replay)
{
	*table = (struct stack_table){ replay };
	table->met = xcalloc(MET_SLOTS, sizeof(*table->met));
	vector_resize(&table->nodes, 1);
	vector_resize(&table->frame_by_function, replay_function_count(replay));
}

void stack_table_deinit(struct stack_table *table)
{
	string_table_deinit(&table->names);
	vector_deinit(&table->frames);
	vector_deinit(&table->nodes);
	map_deinit(&table->frame_by_name);
	map_deinit(&table->stack_by_node);
	vector_deinit(&table->frame_by_function);
	vector_deinit(&table->path);
	free(table->met);
}

void stack_table_forget_blocks(struct stack_table *table)
{
	memset(table->met, 0, MET_SLOTS * sizeof(*table->met));
}

static uint32_t frame_named(struct stack_table *table, const char *name, uint32_t object,
			    enum frame_kind kind)
{
	struct named_frame named = { string_table_add(&table->names, name), object, kind };
	uint32_t frame = *map_insert(&table->frame_by_name, named.name,
				     (uint64_t)object << 32 | kind, (uint32_t)table->frames.count);
	if (frame == table->frames.count)
		vector_push(&table->frames, named);
	return frame;
}

uint32_t stack_table_mark(struct stack_table *table, const char *name, enum frame_kind kind)
{
	return frame_named(table, name, 0, kind);
}

static uint32_t frame_of_function(struct stack_table *table, uint32_t function)
{
	uint32_t *known = &table->frame_by_function.items[function];
	if (*known)
		return *known - 1;
	uint32_t number = replay_function(table->replay, function)->object;
	const struct object_record *object = replay_object(table->replay, number);
	const char *symbol = replay_symbol(table->replay, function) ?: "[unknown]";
	enum frame_kind kind = !number			       ? FRAME_OF_NO_CODE
			       : object->kind == OBJECT_KERNEL ? FRAME_OF_KERNEL
			       : is_own_code(symbol, object)   ? FRAME_OF_PROGRAM
							       : FRAME_OF_LIBRARY;
	*known = 1 + frame_named(table, symbol, number, kind);
	return *known - 1;
}

uint32_t stack_table_extend(struct stack_table *table, uint32_t stack, uint32_t frame)
{
	struct stack_node *nodes = table->nodes.items;
	uint32_t fresh = (uint32_t)table->nodes.count, longer = nodes[stack].first_callee;
	if (!longer)
		longer = nodes[stack].first_callee = fresh;
	else if (nodes[longer].frame != frame)
		longer = *map_insert(&table->stack_by_node, stack, frame, fresh);
	if (longer == fresh)
		vector_push(&table->nodes, (struct stack_node){ stack, frame });
	return longer;
}

static uint32_t stack_of_mark(struct stack_table *table, const char *name)
{
	return stack_table_extend(table, 0, stack_table_mark(table, name, FRAME_OF_NO_CODE));
}

static struct met_callers *slot_of(const struct stack_table *table, uint64_t block, uint32_t frame)
{
	return &table->met[(block * BLOCK_STRIDE + frame) % MET_SLOTS];
}

static uint32_t stack_of_callers(struct stack_table *table, const struct row_ref *ref)
{
	const struct frame *frames = ref->block->frames.items;
	/* The same frames make other stacks below [truncated]. */
	uint64_t block = 2 * (ref->block_serial + 1) + ref->row->truncated;
	uint32_t stack = 0;
	table->path.count = 0;
	for (uint32_t frame = ref->row->caller; frame && !stack; frame = frames[frame].caller) {
		const struct met_callers *met = slot_of(table, block, frame);
		if (met->block == block && met->frame == frame)
			stack = met->stack;
		else
			vector_push(&table->path, frame);
	}
	if (!stack && ref->row->truncated)
		stack = stack_of_mark(table, NAME_OF_TRUNCATED);
	for (size_t i = table->path.count; i-- > 0;) {
		uint32_t frame = table->path.items[i];
		uint32_t function = ref->block->locations.items[frames[frame].location].function;
		stack = stack_table_extend(table, stack, frame_of_function(table, function));
		*slot_of(table, block, frame) = (struct met_callers){ block, frame, stack };
	}
	return stack;
}

uint32_t stack_table_of_row(struct stack_table *table, const struct row_ref *ref)
{
	static const char *const marks[] = { "[unknown]", "[gap]", "[tail]" };
	uint32_t *marked = &table->stack_by_kind[ref->row->kind];
	if (!ref->row->location)
		return *marked = *marked ?: stack_of_mark(table, marks[ref->row->kind]);
	uint32_t callers = stack_of_callers(table, ref);
	return stack_table_extend(table, callers,
				  frame_of_function(table, ref->location->function));
}
