#include "script/line.h"

struct value line_value(struct replay *replay, const struct line *line, enum field field)
{
	if (field == FIELD_CHUNK)
		return NUMBER_VALUE(line->chunk);
	if (field == FIELD_WEIGHT)
		return line->weighs ? NUMBER_VALUE(line->counts[0]) : NULL_VALUE;
	struct subject subject =
		subject_of_row(replay, line->ref.block, line->ref.row, line->ref.counts);
	return field_value(&subject, field);
}
