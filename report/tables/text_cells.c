#include "report/tables/text_cells.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/spelling.h"

#include <math.h>
#include <stdio.h>

/* Three significant digits. */
static char *abbreviate(double count)
{
	static const char prefixes[] = "kMGTPE";
	if (count < 9999.5)
		return xstrdup(format_count((uint64_t)round(count)).text);
	size_t prefix = 0;
	count /= 1000;
	for (; count >= 999.5 && prefixes[prefix + 1]; prefix++)
		count /= 1000;
	int decimals = count >= 99.95 ? 0 : count >= 9.995 ? 1 : 2;
	return xasprintf("%.*f%c", decimals, count, prefixes[prefix]);
}

/* One unit down a whole column, so that the digits line up. */
static char *with_hundredths(double value, const char *unit)
{
	const char *space = *unit ? " " : "";
	if (value != 0 && !(value >= 0.005 && value < 1e15))
		return xasprintf("%.2g%s%s", value, space, unit);
	uint64_t hundredths = (uint64_t)round(value * 100);
	return xasprintf("%s.%02u%s%s", format_count(hundredths / 100).text,
			 (unsigned)(hundredths % 100), space, unit);
}

static bool is_plain(const struct profile_event *event)
{
	return event->scale == 1 && !*event->unit;
}

static bool is_in_bytes(const struct profile_event *event)
{
	return event->scale == 1 && !strcmp(event->unit, BYTES_UNIT);
}

char *describe_count(const struct profile_event *event, double count, bool brief)
{
	double value = count * event->scale;
	bool fits_integer = value >= 0 && value < 0x1p63;
	if (count == 0)
		return xstrdup("0");
	if (count < 0) {
		AUTO_FREE char *size = describe_count(event, -count, brief);
		return xasprintf("-%s", size);
	}
	if (is_in_bytes(event) && fits_integer)
		return xstrdup((brief ? format_size : format_count)((uint64_t)count).text);
	if (is_plain(event))
		return brief || !fits_integer ? abbreviate(count)
					      : xstrdup(format_count((uint64_t)count).text);
	if (strcmp(event->unit, "ns") != 0)
		return with_hundredths(value, event->unit);
	return brief && fits_integer ? xstrdup(format_duration((uint64_t)value).text)
				     : with_hundredths(value / 1e6, "ms");
}

char *describe_exact_count(const struct profile_event *event, uint64_t count, bool brief)
{
	if (event->kind == EVENT_KIND_SIGNED && count > INT64_MAX) {
		AUTO_FREE char *size = describe_exact_count(
			&(struct profile_event){ NULL, event->unit, event->scale }, -count, brief);
		return xasprintf("-%s", size);
	}
	return is_plain(event) && !brief ? xstrdup(format_count(count).text)
					 : describe_count(event, (double)count, brief);
}

struct short_text format_share(uint64_t part, uint64_t whole)
{
	if (!part || !whole)
		return (struct short_text){ "" };
	if (part >= whole)
		return (struct short_text){ "100%" };
	double tenths = 1000 * (double)part / (double)whole;
	if (tenths < 0.5)
		return (struct short_text){ "<0.1%" };
	unsigned shown = (unsigned)fmin(round(tenths), 999);
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%u.%u%%", shown / 10, shown % 10);
	return result;
}

void object_names_init(struct object_names *names, const struct profile *profile)
{
	*names = (struct object_names){ 0 };
	CLEANUP(string_table_deinit) struct string_table file_names = { 0 };
	AUTO_VECTOR string_vector first_paths = { 0 };
	vector_for_each(row, &profile->rows) {
		const char *path = row->key->object;
		if (!path)
			continue;
		uint32_t number = string_table_add(&file_names, file_name(path));
		if (number >= first_paths.count) {
			vector_push(&first_paths, path);
		} else if (first_paths.items[number] != path) {
			map_set(&names->ambiguous, (uintptr_t)first_paths.items[number], 0, true);
			map_set(&names->ambiguous, (uintptr_t)path, 0, true);
		}
	}
}

void object_names_deinit(struct object_names *names)
{
	map_deinit(&names->ambiguous);
}

const char *object_name(const struct object_names *names, const char *path)
{
	return map_find(&names->ambiguous, (uintptr_t)path, 0) ? path : file_name(path);
}

static bool names_a_file(const char *word)
{
	const char *dot = strrchr(file_name(word), '.');
	return *word != '-' && dot && dot[1] >= 'A' && strlen(dot) <= strlen(".java");
}

/* The file that a tool worked on tells its runs apart, and often stands among many flags. */
char *shorten_command(const char *text, size_t width)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector words = { 0 };
	split_list(&arena, text, " ", &words);
	const char *line = arena_printf(&arena, "%.*s%s", (int)strspn(text, " "), text,
					words.count ? file_name(*words.items) : "");
	const char *program = line;
	for (size_t i = 1; i < words.count && inert_width(line) <= width; i++)
		line = arena_printf(&arena, "%s %s", line, words.items[i]);
	if (inert_width(line) <= width)
		return xstrdup(line);
	const char *files = "";
	for (size_t i = 1; i < words.count && strlen(files) <= width; i++)
		if (names_a_file(words.items[i]) && !strstr(files, file_name(words.items[i])))
			files = arena_printf(&arena, "%s %s", files, file_name(words.items[i]));
	return *files ? xasprintf("%s ..%s", program, files) : xstrdup(line);
}
