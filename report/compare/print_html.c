/* page/types.d.ts describes what is written here. */
#include "report/compare/print_html.h"

#include "report/compare/digest.h"
#include "report/compare/print.h"
#include "report/html/document.h"

static void write_events(struct data_writer *facts, const struct comparison *comparison)
{
	open_list(facts, "events");
	vector_for_each(event, &comparison->events) {
		open_object(facts, NULL);
		write_text(facts, "name", event->name);
		write_text(facts, "unit", event->unit);
		write_value(facts, "scale", EXACT_VALUE(event->scale));
		write_flag(facts, "borrows", event->borrows_samples);
		close_object(facts);
	}
	close_list(facts);
	write_text(facts, "work", comparison->work ? comparison->work->name : NULL);
}

static void write_digest(struct data_writer *facts, const struct comparison *comparison,
			 const struct pairing *pairing)
{
	CLEANUP(digest_deinit) struct digest digest = { name_as_it_is, SIZE_MAX };
	digest_build(&digest, comparison, pairing);
	open_object(facts, NULL);
	write_text(facts, "answer", digest.answer);
	write_text(facts, "gate", digest.gate);
	write_text(facts, "parting", digest.parting);
	open_list(facts, "notes");
	vector_for_each(note, &digest.notes)
		write_text(facts, NULL, *note);
	close_list(facts);
	close_object(facts);
}

struct error *build_flame_comparison(struct comparison_request request,
				     const struct comparison *comparison, struct comparison *tree)
{
	const double narrowest_share = 0.001;
	request.query.sort = SORT_BY_FUNCTION;
	request.query.view.tree = true;
	request.query.view.children = false;
	request.query.view.least_share = narrowest_share;
	request.query.view.limit = 0;
	request.work_event = NULL;
	return comparison->has_stacks ? comparison_build(&request, tree) : NULL;
}

void print_comparison_html(const struct comparison *comparison, const struct comparison *tree,
			   struct destination *destination)
{
	struct output memory;
	struct data_writer facts = facts_begin(&memory);
	write_comparison(&facts, "comparison", comparison);
	write_comparison(&facts, "tree", tree);
	write_events(&facts, comparison);
	open_list(&facts, "subjects");
	vector_for_each(variant, &comparison->variants)
		write_text(&facts, NULL, variant->subject);
	close_list(&facts);
	open_list(&facts, "fields");
	for (size_t i = 0; i < comparison->sort.count; i++)
		write_text(&facts, NULL,
			   sort_field_name(&comparison->sort, comparison->sort.fields[i]));
	close_list(&facts);
	open_list(&facts, "digests");
	vector_for_each(pairing, &comparison->pairings)
		write_digest(&facts, comparison, pairing);
	close_list(&facts);
	document_begin(&destination->output, &facts);
	document_end(&destination->output, PAGE_COMPARISON);
}
