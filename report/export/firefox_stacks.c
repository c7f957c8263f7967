#include "report/export/firefox_stacks.h"

#include "base/files.h"

enum {
	RESOURCE_OF_LIBRARY = 1,
};

struct shared_tables {
	struct stack_table *stacks;
	u32_vector objects; /* those that are resources, in order */
	struct map resource_by_object;
};

static void shared_tables_deinit(struct shared_tables *tables)
{
	vector_deinit(&tables->objects);
	map_deinit(&tables->resource_by_object);
}

/* `value` is evaluated for each `i` below `count`. */
#define write_column(json, key, count, value)                                                      \
	({                                                                                         \
		open_list(json, key);                                                              \
		for (size_t i = 0; i < (count); i++)                                               \
			write_value(json, NULL, value);                                            \
		close_list(json);                                                                  \
	})

static void write_same(struct data_writer *json, const char *const *keys, size_t count,
		       struct value value)
{
	for (; *keys; keys++)
		write_column(json, *keys, count, value);
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static struct value resource_of(struct shared_tables *tables, uint32_t object)
{
	if (!object)
		return SIGNED_VALUE(-1);
	uint32_t resource = *map_insert(&tables->resource_by_object, object, 0,
					(uint32_t)tables->objects.count);
	if (resource == tables->objects.count)
		vector_push(&tables->objects, object);
	return NUMBER_VALUE(resource);
}

/* Each frame is a function of its own. */
static void write_frames(struct shared_tables *tables, struct data_writer *json)
{
	const struct named_frame *frames = tables->stacks->frames.items;
	size_t count = tables->stacks->frames.count;
	open_object(json, "frameTable");
	write_number(json, "length", count);
	write_column(json, "func", count, NUMBER_VALUE(i));
	write_column(json, "category", count, NUMBER_VALUE(frames[i].kind));
	write_same(json, KEYS("address"), count, SIGNED_VALUE(-1));
	write_same(json, KEYS("inlineDepth", "subcategory", "innerWindowID"), count,
		   NUMBER_VALUE(0));
	write_same(json, KEYS("nativeSymbol", "line", "column"), count, NULL_VALUE);
	close_object(json);
	open_object(json, "funcTable");
	write_number(json, "length", count);
	write_column(json, "name", count, NUMBER_VALUE(frames[i].name));
	write_column(json, "resource", count, resource_of(tables, frames[i].object));
	write_same(json, KEYS("isJS", "relevantForJS"), count, FLAG_VALUE(false));
	write_same(json, KEYS("source", "lineNumber", "columnNumber"), count, NULL_VALUE);
	close_object(json);
}

static const char *path_of(const struct shared_tables *tables, size_t resource)
{
	return replay_object(tables->stacks->replay, tables->objects.items[resource])->path;
}

static void write_empty_table(struct data_writer *json, const char *key, const char *const *keys)
{
	open_object(json, key);
	write_number(json, "length", 0);
	write_same(json, keys, 0, NULL_VALUE);
	close_object(json);
}

void write_firefox_stacks(struct stack_table *stacks, struct data_writer *json)
{
	CLEANUP(shared_tables_deinit) struct shared_tables shared = { stacks };
	struct shared_tables *tables = &shared;
	const struct stack_node *nodes = stacks->nodes.items + 1;
	size_t count = stacks->nodes.count - 1;
	open_object(json, "shared");
	open_object(json, "stackTable");
	write_number(json, "length", count);
	write_column(json, "frame", count, NUMBER_VALUE(nodes[i].frame));
	write_column(json, "prefix", count, id_value((int64_t)nodes[i].caller - 1));
	close_object(json);
	write_frames(tables, json);
	count = tables->objects.count;
	open_object(json, "resourceTable");
	write_number(json, "length", count);
	write_column(json, "lib", count, NUMBER_VALUE(i));
	write_column(json, "name", count,
		     NUMBER_VALUE(string_table_add(&stacks->names, file_name(path_of(tables, i)))));
	write_same(json, KEYS("host"), count, NULL_VALUE);
	write_same(json, KEYS("type"), count, NUMBER_VALUE(RESOURCE_OF_LIBRARY));
	close_object(json);
	write_empty_table(json, "nativeSymbols",
			  KEYS("libIndex", "address", "name", "functionSize"));
	write_empty_table(json, "sources", KEYS("uuid", "filename"));
	write_column(json, "stringArray", stacks->names.strings.count,
		     TEXT_VALUE(stacks->names.strings.items[i].text));
	close_object(json);
	open_list(json, "libs");
	for (size_t i = 0; i < count; i++) {
		open_object(json, NULL);
		write_text(json, "name", file_name(path_of(tables, i)));
		write_text(json, "debugName", file_name(path_of(tables, i)));
		write_text(json, "path", path_of(tables, i));
		write_text(json, "debugPath", path_of(tables, i));
		write_text(json, "arch", replay_description(stacks->replay)->architecture);
		write_text(json, "breakpadId", "");
		write_value(json, "codeId", NULL_VALUE);
		close_object(json);
	}
	close_list(json);
}
