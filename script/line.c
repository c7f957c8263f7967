#include "script/line.h"

struct value line_value(struct replay *replay, const struct line *line, enum field field)
{
	if (field == FIELD_CHUNK)
		return NUMBER_VALUE(line->chunk);
	if (field == FIELD_WEIGHT)
		return line_weighs(line) ? NUMBER_VALUE(line->counts[0]) : NULL_VALUE;
	/* A row of the kind "member" has a weight and no counts. */
	if (field == FIELD_KIND && line->ref.role == ROW_OF_MEMBER)
		return TEXT_VALUE(readout_kind_name(line->ref.row->kind));
	struct subject subject =
		subject_of_row(replay, line->ref.block, line->ref.row, line->ref.counts);
	return field_value(&subject, field);
}
