/* One line a stack, for flamegraph.pl and tools like it. */
#include "base/escape.h"
#include "report/tables/print.h"

/* A semicolon would end the frame. Inert text has no line ends. */
static void add_name(struct output *line, const char *name)
{
	for (const char *semicolon; (semicolon = strchr(name, ';')); name = semicolon + 1) {
		AUTO_FREE char *part = xstrndup(name, (size_t)(semicolon - name));
		output_inert(line, part);
		output_string(line, "\\x3b");
	}
	output_inert(line, name);
}

static bool is_number(const char *text)
{
	return *text >= '0' && *text <= '9' && !text[strspn(text, "0123456789.")];
}

/* flamegraph.pl takes a number before the count for a second count, and _[k] for a colour. */
static void end_name(struct output *line, size_t start)
{
	const char *text = output_text(line) + start;
	const char *space = strrchr(text, ' '), *underscore = strrchr(text, '_');
	const char *active = space && is_number(space + 1) ? space : NULL;
	if (underscore && strlen(underscore) == strlen("_[k]") && underscore[1] == '[')
		active = underscore;
	if (!active)
		return;
	AUTO_FREE char *rest = xstrdup(active);
	output_keep(line, active);
	output_printf(line, "\\x%02x%s", rest[0], rest + 1);
}

static void add_task(struct output *line, const struct sort *sort, const struct row_key *key)
{
	for (size_t i = 0; i < sort->count; i++) {
		enum field field = sort->fields[i];
		if (field_is_code(field))
			continue;
		size_t start = line->buffer.count;
		struct value value = row_key_value(key, field);
		if (value.type == VALUE_TEXT || value.type == VALUE_NULL) {
			add_name(line, row_key_text(key, field) ?: "[unknown]");
		} else {
			add_name(line, sort_field_name(sort, field));
			output_printf(line, "=%s", format_number_value(value).text);
		}
		end_name(line, start);
		output_char(line, ';');
	}
}

static void add_frame(struct output *line, const struct sort *sort, const struct row_key *key)
{
	size_t start = line->buffer.count;
	for (size_t i = 0; i < sort->count; i++) {
		enum field field = sort->fields[i];
		const char *text = field_is_code(field) ? row_key_text(key, field) : NULL;
		if (text && line->buffer.count > start)
			output_char(line, ' ');
		if (text)
			add_name(line, text);
	}
	end_name(line, start);
}

void print_profile_folded(const struct profile *profile, struct destination *destination)
{
	struct output *output = &destination->output;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	AUTO_VECTOR VECTOR(size_t) ends = { 0 }; /* of the line, after each frame so far */
	profile_for_each_row(row, profile)
	{
		if (!row->inclusive[profile->main_event].count &&
		    !row->inclusive[profile->main_event].samples)
			continue;
		vector_resize(&ends, row->depth);
		line.buffer.count = row->depth ? *vector_last(&ends) : 0;
		if (row->depth)
			output_char(&line, ';');
		else
			add_task(&line, &profile->sort, row->key);
		add_frame(&line, &profile->sort, row->key);
		vector_push(&ends, line.buffer.count);
		uint64_t count = row->amounts[profile->main_event].count;
		/* A flame has no negative width, so only what has grown is drawn. */
		if (count_as_real(profile->events.items[profile->main_event].kind, count) <= 0)
			continue;
		output_bytes(output, line.buffer.items, line.buffer.count);
		output_char(output, ' ');
		output_u64(output, count);
		output_char(output, '\n');
	}
}
