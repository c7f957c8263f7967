#include "base/id_list.h"

#include <ctype.h>

static const char SEPARATORS[] = ", \t\r\n";

static bool parse_id(const char **text, int32_t *id)
{
	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return false;
	char *end;
	unsigned long value = strtoul(*text, &end, 10);
	*text = end + strspn(end, " ");
	*id = (int32_t)value;
	return value <= INT32_MAX;
}

struct error *parse_id_list(const char *text, id_ranges *ranges)
{
	const char *at = text + strspn(text, SEPARATORS);
	do {
		struct id_range range = { 0 };
		bool sound = parse_id(&at, &range.first);
		range.last = range.first;
		if (sound && *at == '-') {
			at++;
			sound = parse_id(&at, &range.last);
		}
		if (!sound || range.last < range.first)
			return error_usage("'%s' is not a list of numbers such as 1,2,5-7", text);
		vector_push(ranges, range);
		at += strspn(at, SEPARATORS);
	} while (*at);
	return NULL;
}

struct error *parse_id_lists(const char *flag, const string_vector *texts, id_ranges *ranges)
{
	vector_for_each(text, texts)
		TRY(error_prefix(parse_id_list(*text, ranges), "%s: ", flag));
	return NULL;
}

bool id_ranges_hold(const id_ranges *ranges, int32_t id)
{
	vector_for_each(range, ranges)
		if (id >= range->first && id <= range->last)
			return true;
	return false;
}
