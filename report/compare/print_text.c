#include "base/escape.h"
#include "report/compare/digest.h"
#include "report/compare/print.h"
#include "report/tables/print.h"

static void print_details(struct digest *digest, struct destination *destination)
{
	vector_for_each(section, &digest->sections) {
		output_char(&destination->output, '\n');
		if (section->lead)
			print_prose(destination, STYLE_PLAIN, section->lead);
		if (section->table.cells.count)
			table_print(&section->table, destination);
	}
	output_char(&destination->output, '\n');
	vector_for_each(note, &digest->notes)
		print_prose(destination, STYLE_DIM, *note);
}

void print_comparison_text(const struct comparison *comparison, struct destination *destination)
{
	size_t count = comparison->pairings.count;
	AUTO_FREE struct digest *digests = xcalloc(count, sizeof(*digests));
	for (size_t i = 0; i < count; i++) {
		const struct pairing *pairing = &comparison->pairings.items[i];
		digests[i] = (struct digest){ name_as_it_is, SIZE_MAX };
		digest_build(&digests[i], comparison, pairing);
		print_prose(destination, STYLE_BOLD, digests[i].answer);
		if (digests[i].gate)
			print_prose(destination, pairing->tripped ? STYLE_RED : STYLE_PLAIN,
				    digests[i].gate);
	}
	print_findings(&comparison->findings, destination);
	for (size_t i = 0; i < count; i++) {
		if (count > 1) {
			AUTO_FREE char *heading =
				xasprintf("== %s ==", comparison->pairings.items[i].new->path);
			output_char(&destination->output, '\n');
			print_prose(destination, STYLE_BOLD, heading);
		}
		print_details(&digests[i], destination);
		digest_deinit(&digests[i]);
	}
	CLEANUP(output_deinit) struct output next;
	output_init(&next, OUTPUT_TO_MEMORY, NULL);
	output_string(&next, "leadsamp report -i");
	output_shell_word(&next, comparison->pairings.items->new->path);
	print_ending(destination, "", output_text(&next));
}
