#include "report/tables/listing.h"

#include "base/arithmetic.h"
#include "report/tables/source_text.h"

enum {
	/* The lines shown on either side of one that has counts. */
	CONTEXT_LINES = 5,
};

/* A row of an annotated function. */
struct hit {
	const struct profile_row *row;
	uint32_t function, file; /* numbered as they first occur, so the largest come first */
	int path_length; /* 0 if the line is unknown */
	uint32_t line;
};

typedef VECTOR(struct hit) hit_vector;

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	return COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static void gather_hits(const struct profile *profile, hit_vector *hits)
{
	CLEANUP(map_deinit) struct map functions = { 0 };
	CLEANUP(string_table_deinit) struct string_table files = { 0 };
	vector_for_each(row, &profile->rows) {
		const struct row_key *key = row->key;
		if (!key->object)
			continue;
		struct hit hit = { row,
				   *map_insert(&functions, (uintptr_t)key->symbol,
					       (uintptr_t)key->object, (uint32_t)functions.count) };
		hit.file = split_srcline(key->srcline, &hit.path_length, &hit.line)
				   ? string_table_add_bytes(&files, key->srcline,
							    (size_t)hit.path_length)
				   : UINT32_MAX;
		vector_push(hits, hit);
	}
	vector_sort(hits, compare_hits);
}

static void add_note(struct lineup *lineup, enum style style, const char *text)
{
	vector_push(&lineup->entries, (struct entry){ NULL, text, style });
}

static void add_context(struct lineup *lineup, const struct source_text *text, uint64_t from,
			uint64_t to)
{
	for (uint64_t line = MAX(from, 1); line < to && line <= text->lines.count; line++)
		vector_push(&lineup->entries,
			    (struct entry){ NULL,
					    source_text_line(text, (uint32_t)line, &lineup->arena),
					    STYLE_DIM, (uint32_t)line });
}

static void add_lines(struct lineup *lineup, const struct source_text *text, const struct hit *hit,
		      const struct hit *end)
{
	for (uint64_t next = 0; hit < end; hit++) {
		if (!hit->line) {
			vector_push(&lineup->entries,
				    (struct entry){ hit->row, "[no line]", STYLE_YELLOW });
			continue;
		}
		uint64_t from = subtract_or_zero(hit->line, CONTEXT_LINES);
		if (next && from > next + 1)
			add_note(lineup, STYLE_DIM, "...");
		else if (next)
			from = next;
		add_context(lineup, text, from, hit->line);
		vector_push(&lineup->entries,
			    (struct entry){ hit->row,
					    source_text_line(text, hit->line, &lineup->arena),
					    STYLE_PLAIN, hit->line });
		next = (uint64_t)hit->line + 1 + CONTEXT_LINES;
		if (hit + 1 < end)
			next = MIN(next, hit[1].line);
		add_context(lineup, text, (uint64_t)hit->line + 1, next);
	}
}

/* The hits from `first` to `end` are those of one function in one file. */
static void add_file(const struct profile *profile, struct lineup *lineup, const struct hit *first,
		     const struct hit *end)
{
	CLEANUP(source_text_deinit) struct source_text text = { 0 };
	const char *srcline = first->row->key->srcline;
	if (first->path_length) {
		const char *path = arena_copy(&lineup->arena, srcline, (size_t)first->path_length);
		const uint32_t *built = map_find(&profile->built_by_srcline, (uintptr_t)srcline, 0);
		add_note(lineup, STYLE_BOLD, path);
		AUTO_DESTROY(error) *error = source_text_read(&text, path);
		if (error)
			add_note(lineup, STYLE_YELLOW,
				 arena_printf(&lineup->arena, "[%s]", error->message));
		else if (built && *built && text.written > *built)
			add_note(lineup, STYLE_YELLOW,
				 "[newer than the program: lines may have moved]");
	}
	add_lines(lineup, &text, first, end);
}

void line_up_source(const struct profile *profile, struct lineup *lineup)
{
	vector_for_each(row, &profile->rows)
		/* With their callees, the other functions hold nearly everything. */
		if (!row->key->object &&
		    !(row->inclusive && !strcmp(row->key->symbol, NAME_OF_OTHER)))
			vector_push(&lineup->entries,
				    (struct entry){ row, row->key->symbol, STYLE_YELLOW });
	AUTO_VECTOR hit_vector hits = { 0 };
	gather_hits(profile, &hits);
	for (size_t first = 0, end; first < hits.count; first = end) {
		const struct hit *hit = &hits.items[first];
		for (end = first + 1; end < hits.count &&
				      hits.items[end].function == hit->function &&
				      hits.items[end].file == hit->file;)
			end++;
		add_note(lineup, STYLE_PLAIN, "");
		if (!first || hit[-1].function != hit->function) {
			add_note(lineup, STYLE_BOLD, hit->row->key->symbol);
			add_note(lineup, STYLE_DIM, hit->row->key->object);
		}
		add_file(profile, lineup, hit, hits.items + end);
	}
}
