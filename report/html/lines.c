#include "report/html/lines.h"

#include "report/tables/source_text.h"

enum {
	LINES_MAX = 5000,
	LINE_BYTES_MAX = 200,
};

struct query query_for_lines(const struct query *query)
{
	return (struct query){ query->filter,
			       { { FIELD_SYMBOL, FIELD_OBJECT, FIELD_SRCLINE }, 3 },
			       .view.inlined = query->view.inlined,
			       .event = query->event };
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct profile_row *)left)->key->srcline,
		      ((const struct profile_row *)right)->key->srcline);
}

/* The caller adds its text, and closes it. */
static void open_line(struct data_writer *facts, const struct profile *lines,
		      const struct row_key *key, const struct amount *amounts)
{
	open_object(facts, NULL);
	write_text(facts, "symbol", key->symbol);
	write_text(facts, "object", key->object);
	write_number(facts, "twin", key->twin);
	open_list(facts, "counts");
	for (size_t event = 0; event < lines->events.count; event++)
		write_number(facts, NULL, amounts[event].count);
	close_list(facts);
}

static void write_listed(struct data_writer *facts, const struct profile *lines, row_vector *rows)
{
	vector_sort(rows, compare_paths);
	CLEANUP(source_text_deinit) struct source_text source = { 0 };
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	vector_for_each(row, rows) {
		const char *srcline = row->key->srcline;
		int length;
		uint32_t line;
		split_srcline(srcline, &length, &line);
		AUTO_FREE char *path = xstrndup(srcline, (size_t)length);
		const uint32_t *built = map_find(&lines->built_by_srcline, (uintptr_t)srcline, 0);
		const char *text =
			source_text_fetch(&source, path, line, built ? *built : 0, &arena);
		open_line(facts, lines, row->key, row->amounts);
		write_text(facts, "path", path);
		write_number(facts, "line", line);
		write_text(facts, "text",
			   text ? arena_printf(&arena, "%.*s", LINE_BYTES_MAX, text) : NULL);
		close_object(facts);
	}
}

/* What a function has beyond its listed lines, so that its shares are of the whole. */
struct rest {
	const struct row_key *key;
	bool has_lines, is_truncated;
};

void write_lines(struct data_writer *facts, const struct profile *lines)
{
	size_t events = lines->events.count;
	AUTO_VECTOR row_vector listed = { 0 };
	AUTO_VECTOR VECTOR(struct rest) rests = { 0 };
	AUTO_VECTOR amount_vector amounts = { 0 };
	CLEANUP(map_deinit) struct map rest_by_function = { 0 };
	vector_for_each(row, &lines->rows) {
		const struct row_key *key = row->key;
		size_t index = *map_insert(&rest_by_function, (uintptr_t)key->symbol,
					   (uintptr_t)key->object ^ (uint64_t)key->twin << 48,
					   (uint32_t)rests.count);
		if (index >= rests.count) {
			vector_push(&rests, (struct rest){ key });
			vector_resize(&amounts, rests.count * events);
		}
		bool has_line = split_srcline(key->srcline, &(int){ 0 }, &(uint32_t){ 0 });
		rests.items[index].has_lines |= has_line;
		if (has_line && listed.count < LINES_MAX) {
			vector_push(&listed, *row);
			continue;
		}
		rests.items[index].is_truncated |= has_line;
		for (size_t event = 0; event < events; event++)
			amount_add(&amounts.items[index * events + event], &row->amounts[event]);
	}
	write_flag(facts, "hasLines", lines->sources.count);
	open_list(facts, "lines");
	write_listed(facts, lines, &listed);
	for (size_t i = 0; i < rests.count; i++) {
		if (!rests.items[i].has_lines)
			continue;
		open_line(facts, lines, rests.items[i].key, amounts.items + i * events);
		write_text(facts, "text",
			   rests.items[i].is_truncated ? "[lines that the page has no room for]"
						       : "[no known line]");
		close_object(facts);
	}
	close_list(facts);
}
