#include "symbols/jit/lines.h"

#include "base/arithmetic.h"

#include <ctype.h>

static const char BLANKS[] = " \t";

enum {
	LINES_BEFORE = 2,
};

void jit_lines_deinit(struct jit_lines *lines)
{
	vector_deinit(&lines->all);
	vector_deinit(&lines->places);
	vector_deinit(&lines->doubts);
	map_deinit(&lines->place_by_range);
	map_deinit(&lines->buckets);
	arena_deinit(&lines->names);
}

/* Lines come in no order and overlap, so each goes by its start among those of about its size. */
static struct jit_place *place_of(struct jit_lines *lines, const struct jit_line *line)
{
	uint32_t fresh = (uint32_t)lines->places.count + 1;
	uint32_t number = *map_insert(&lines->place_by_range, line->start, line->size, fresh);
	if (number == fresh) {
		unsigned power = 64 - (unsigned)__builtin_clzll(line->size);
		uint32_t *newest = map_insert(&lines->buckets, power, line->start >> power, 0);
		vector_push(&lines->places, (struct jit_place){ .next = *newest });
		*newest = number;
		lines->powers |= UINT64_C(1) << power;
	}
	return &lines->places.items[number - 1];
}

/* Going back from that line, the last that began after the time; 0 if it did not itself. */
static uint32_t first_after(const struct jit_lines *lines, uint32_t number, uint64_t time_ns)
{
	uint32_t found = 0;
	while (number && jit_lines_get(lines, number)->since_ns > time_ns) {
		const struct jit_line *line = jit_lines_get(lines, found = number);
		bool leaps = line->far_earlier &&
			     jit_lines_get(lines, line->far_earlier)->since_ns > time_ns;
		number = leaps ? line->far_earlier : line->earlier;
	}
	return found;
}

/* The leaps have the lengths of skew binary digits, so a search takes logarithmic time. */
static void link_line(const struct jit_lines *lines, struct jit_line *line, uint32_t latest)
{
	/* Those that it replaces from their very start are left out, so the chain is in order. */
	uint32_t replaced = first_after(lines, latest, line->since_ns);
	line->earlier = replaced ? jit_lines_get(lines, replaced)->earlier : latest;
	line->far_earlier = line->earlier;
	line->depth = 0;
	if (!line->earlier)
		return;
	const struct jit_line *near = jit_lines_get(lines, line->earlier);
	line->depth = near->depth + 1;
	const struct jit_line *far = near->depth ? jit_lines_get(lines, near->far_earlier) : near;
	if (far->depth &&
	    near->depth - far->depth == far->depth - jit_lines_get(lines, far->far_earlier)->depth)
		line->far_earlier = far->far_earlier;
}

static struct cursor keep(struct jit_lines *lines, struct cursor bytes)
{
	size_t size = cursor_left(&bytes);
	lines->bytes += size;
	return cursor_over(size ? arena_copy(&lines->names, bytes.at, size) : "", size);
}

static void insert(struct jit_lines *lines, struct jit_line line)
{
	lines->bytes += sizeof(line);
	if (line.name)
		line.name = (const char *)keep(lines, cursor_over(line.name, strlen(line.name))).at;
	if (line.tables) {
		struct jit_tables *tables = arena_alloc(&lines->names, sizeof(*tables));
		*tables = (struct jit_tables){ keep(lines, line.tables->source),
					       keep(lines, line.tables->frames) };
		lines->bytes += sizeof(*tables);
		line.tables = tables;
	}
	struct jit_place *place = place_of(lines, &line);
	link_line(lines, &line, place->latest);
	vector_push(&lines->all, line);
	place->latest = (uint32_t)lines->all.count;
}

void jit_lines_insert(struct jit_lines *lines, struct jit_line line)
{
	line.serial = ++lines->serials;
	insert(lines, line);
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

static bool is_listed_again(struct jit_lines *lines, const struct jit_line *line)
{
	uint32_t number = line->version > 1 ? jit_lines_find(lines, line->start) : 0;
	struct jit_line *old = number ? jit_lines_get(lines, number) : NULL;
	if (!old || old->version + 1 != line->version || old->start != line->start ||
	    old->size != line->size || strcmp(old->name, line->name) != 0)
		return false;
	old->version = line->version;
	return true;
}

bool jit_lines_add(struct jit_lines *lines, char *text, uint32_t version)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	if (!*text || *text == '#')
		return true;
	uint64_t start, size;
	if (!take_number(&text, &start) || !take_number(&text, &size) ||
	    !jit_range_is_valid(start, size))
		return false;
	struct jit_line line = { start, text, (uint32_t)size, .since_ns = UNDATED,
				 .version = version };
	if (size && !is_listed_again(lines, &line))
		jit_lines_insert(lines, line);
	return true;
}

void jit_lines_date(struct jit_lines *lines, uint32_t number, uint64_t since_ns, uint32_t doubt)
{
	struct jit_line *line = jit_lines_get(lines, number);
	line->since_ns =
		MAX(since_ns, line->earlier ? jit_lines_get(lines, line->earlier)->since_ns : 0);
	line->doubt = doubt;
}

uint32_t jit_lines_add_doubt(struct jit_lines *lines, struct time_span span)
{
	if (!lines->doubts.count || memcmp(vector_last(&lines->doubts), &span, sizeof(span)) != 0)
		vector_push(&lines->doubts, span);
	return (uint32_t)lines->doubts.count;
}

void jit_lines_prune(struct jit_lines *lines, uint32_t version, uint64_t until_ns)
{
	AUTO_FREE bool *is_spent = xcalloc(lines->all.count + 1, sizeof(*is_spent));
	vector_for_each(line, &lines->all)
		is_spent[line->earlier] |= line->since_ns < until_ns;
	size_t spent = 0;
	for (uint32_t number = 1; number <= lines->all.count; number++) {
		const struct jit_line *line = jit_lines_get(lines, number);
		is_spent[number] =
			!line->is_sampled && (line->version ? line->version < version
							    : is_spent[number] && !line->doubt);
		spent += is_spent[number];
	}
	if (!spent)
		return;
	CLEANUP(jit_lines_deinit) struct jit_lines old = *lines;
	*lines = (struct jit_lines){ .serials = old.serials };
	vector_append(&lines->doubts, old.doubts.items, old.doubts.count);
	for (uint32_t number = 1; number <= old.all.count; number++)
		if (!is_spent[number])
			insert(lines, *jit_lines_get(&old, number));
}

static void search_bucket(const struct jit_lines *lines, const uint32_t *newest, uint64_t address,
			  struct time_span span, u32_vector *numbers)
{
	uint32_t next = newest ? *newest : 0;
	for (int left = JIT_PLACES_MAX; next && left; left--) {
		struct jit_place place = lines->places.items[next - 1];
		const struct jit_line *line = jit_lines_get(lines, place.latest);
		next = place.next;
		if (address - line->start >= line->size)
			continue;
		uint32_t number = first_after(lines, place.latest, span.to_ns) ?: place.latest;
		for (int before = 0; number && before < LINES_BEFORE; number = line->earlier) {
			line = jit_lines_get(lines, number);
			before += line->since_ns <= span.from_ns;
			vector_push(numbers, number);
		}
	}
}

static int compare_latest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)right, *(const uint32_t *)left);
}

void jit_lines_find_around(const struct jit_lines *lines, uint64_t address, struct time_span span,
			   u32_vector *numbers)
{
	numbers->count = 0;
	for (uint64_t left = lines->powers; left; left &= left - 1) {
		unsigned power = (unsigned)__builtin_ctzll(left);
		for (uint64_t back = 0; back < 2; back++)
			search_bucket(lines,
				      map_find(&lines->buckets, power, (address >> power) - back),
				      address, span, numbers);
	}
	vector_sort(numbers, compare_latest_first);
}

uint32_t jit_lines_find(const struct jit_lines *lines, uint64_t address)
{
	AUTO_VECTOR u32_vector numbers = { 0 };
	jit_lines_find_around(lines, address, (struct time_span){ UINT64_MAX, UINT64_MAX },
			      &numbers);
	return numbers.count ? numbers.items[0] : 0;
}
