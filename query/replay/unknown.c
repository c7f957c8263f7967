/* The finding about what a later version put into the file. */
#include "base/arithmetic.h"
#include "base/output.h"
#include "query/replay/internal.h"

void find_unknown_parts(const struct replay *replay, struct findings *findings)
{
	static const struct {
		enum unknown_part part;
		const char *text;
	} parts[] = {
		{ UNKNOWN_ROWS, "rows, whose counts are in [gap] with the cause other" },
		{ UNKNOWN_OBJECTS,
		  "kinds of object, which keep their names but get no source lines" },
		{ UNKNOWN_CALL_GRAPH, "a kind of call graph, whose stacks are shown as stored" },
		{ UNKNOWN_COLUMNS, "columns, which are left out" },
		{ UNKNOWN_JOURNAL, "journal entries, which are left out and may tell of losses" },
		{ UNKNOWN_CHUNKS, "chunks, which are left out" },
		{ UNKNOWN_DETAILS, "flags or fields, which are left out" },
	};
	unsigned unknown = *replay->unknown;
	if (!unknown)
		return;
	CLEANUP(output_deinit) struct output list;
	output_init(&list, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (unknown & parts[i].part)
			output_printf(&list, "%s%s", list.buffer.count ? "; " : "", parts[i].text);
	findings_add(findings, FINDING_NEWER_FILE,
		     "the file holds what this version does not know: %s. The counts still add up; "
		     "install a later leadsamp to see the rest",
		     output_text(&list));
}
