#include "symbols/jit/lines.h"

#include <ctype.h>
#include <errno.h>

static const char BLANKS[] = " \t";

void jit_lines_deinit(struct jit_lines *lines)
{
	vector_deinit(&lines->all);
	map_deinit(&lines->buckets);
	arena_deinit(&lines->names);
}

static bool take_number(char **text, uint64_t *number)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, text, 16);
	size_t blanks = strspn(*text, BLANKS);
	*text += blanks;
	return blanks && !errno;
}

/* Lines come in no order and overlap, so each goes by its start among those of about its size. */
static void file_line(struct jit_lines *lines, struct jit_line line)
{
	unsigned power = 64 - (unsigned)__builtin_clzll(line.size);
	uint32_t *latest = map_insert(&lines->buckets, power, line.start >> power, 0);
	line.earlier = *latest;
	vector_push(&lines->all, line);
	*latest = (uint32_t)lines->all.count;
	lines->powers |= UINT64_C(1) << power;
}

bool jit_lines_add(struct jit_lines *lines, char *text)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	if (!*text || *text == '#')
		return true;
	uint64_t start, size;
	if (!take_number(&text, &start) || !take_number(&text, &size) || size > UINT32_MAX ||
	    start + size < start)
		return false;
	if (size)
		file_line(lines, (struct jit_line){ start, arena_strdup(&lines->names, text),
						    (uint32_t)size });
	return true;
}

size_t jit_lines_prune(struct jit_lines *lines, size_t count)
{
	if (!count)
		return 0;
	CLEANUP(jit_lines_deinit) struct jit_lines old = *lines;
	*lines = (struct jit_lines){ 0 };
	for (size_t i = 0; i < old.all.count; i++) {
		struct jit_line line = old.all.items[i];
		if (i < count && !line.reported)
			continue;
		line.name = arena_strdup(&lines->names, line.name);
		file_line(lines, line);
	}
	return count - (old.all.count - lines->all.count);
}

static uint32_t find_in_bucket(const struct jit_lines *lines, unsigned power, uint64_t stretch,
			       uint64_t address, uint32_t best)
{
	const uint32_t *latest = map_find(&lines->buckets, power, stretch);
	for (uint32_t number = latest ? *latest : 0; number > best;) {
		const struct jit_line *line = jit_lines_get(lines, number);
		if (address - line->start < line->size)
			return number;
		number = line->earlier;
	}
	return best;
}

uint32_t jit_lines_find(const struct jit_lines *lines, uint64_t address)
{
	uint32_t best = 0;
	for (uint64_t left = lines->powers; left; left &= left - 1) {
		unsigned power = (unsigned)__builtin_ctzll(left);
		best = find_in_bucket(lines, power, address >> power, address, best);
		best = find_in_bucket(lines, power, (address >> power) - 1, address, best);
	}
	return best;
}
