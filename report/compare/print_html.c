/* page/types.d.ts describes what is written here. */
#include "report/compare/print_html.h"

#include "base/arithmetic.h"
#include "base/escape.h"
#include "query/ratios.h"
#include "report/compare/digest.h"
#include "report/compare/print.h"
#include "report/html/document.h"
#include "report/tables/command_line.h"

#include <inttypes.h>
#include <math.h>

static void write_events(struct data_writer *facts, const struct comparison *comparison)
{
	open_list(facts, "events");
	vector_for_each(event, &comparison->events) {
		open_object(facts, NULL);
		write_text(facts, "name", event->name);
		write_text(facts, "unit", event->unit);
		write_value(facts, "scale", EXACT_VALUE(event->scale));
		write_flag(facts, "borrows", event->borrows_samples);
		write_flag(facts, "isMetric", event->is_metric);
		close_object(facts);
	}
	close_list(facts);
	write_text(facts, "work", comparison->work ? comparison->work->name : NULL);
}

/* The worst of the totals that --fail-over judged. */
static const char *name_judgement(const struct comparison *comparison,
				  const struct pairing *pairing)
{
	static const char *const names[] = { "passed", "undecided", "failed" };
	enum judgement worst = pairing->unjudged.count ? GATE_UNDECIDED : GATE_PASSED;
	for (size_t i = 0; i < pairing->judged_count; i++)
		worst = MAX(worst,
			    judge_total(&pairing->rows.items[i].contrast, comparison->limit));
	return names[worst];
}

static void write_digest(struct data_writer *facts, const struct comparison *comparison,
			 const struct pairing *pairing)
{
	CLEANUP(digest_deinit) struct digest digest = { name_as_it_is, SIZE_MAX };
	digest_build(&digest, comparison, pairing);
	open_object(facts, NULL);
	write_text(facts, "answer", digest.answer);
	write_text(facts, "gate", digest.gate);
	write_text(facts, "judgement", name_judgement(comparison, pairing));
	write_text(facts, "parting", digest.parting);
	open_list(facts, "notes");
	vector_for_each(note, &digest.notes)
		write_text(facts, NULL, *note);
	close_list(facts);
	close_object(facts);
}

static char *command_of(const struct comparison_request *request)
{
	const struct view *view = &request->query.view;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, "leadsamp compare");
	if (request->by_call)
		output_printf(&line, " --%ss", request->query.filter->calls);
	if (view->tree && !view->root)
		output_string(&line, " --tree");
	output_query_flags(&line, &request->query);
	vector_for_each(event, request->events) {
		output_shell_word(&line, "--event");
		output_shell_word(&line, *event);
	}
	if (request->work_event) {
		AUTO_FREE char *every =
			xasprintf("%s=%" PRIu64 "%s", request->work_event, request->work_step,
				  request->work_step_is_duration ? "ns" : "");
		output_shell_word(&line, "--every");
		output_shell_word(&line, every);
	}
	if (!isnan(request->limit))
		output_printf(&line, " --fail-over %.15g", 100 * request->limit);
	vector_for_each(path, request->paths)
		output_shell_word(&line, *path);
	return xstrdup(output_text(&line));
}

/*
 * Of a huge tree, it drops what is too narrow to draw and leads to no clear change. That comes
 * after the verdicts, which depend on how many rows were tested. Returns whether it dropped any.
 */
static bool drop_narrow_rows(struct pairing *pairing)
{
	const size_t rows_max = 20000;
	const double narrowest_share = 0.0002;
	struct compared_row *rows = pairing->rows.items;
	size_t count = pairing->rows.count, first = count;
	for (size_t at = count; count > rows_max && at-- > 0;) {
		const struct compared_row *row = &rows[at], *total = rows;
		while (total->event != row->event)
			total++;
		bool has_callee = first < count && rows[first].event == row->event &&
				  rows[first].depth > row->depth;
		if (!row->key || has_callee || row->event->is_metric ||
		    row->contrast.verdict != VERDICT_UNCLEAR ||
		    !is_below_limit(row->contrast.base + row->contrast.new,
				    total->contrast.base + total->contrast.new, narrowest_share))
			rows[--first] = *row;
	}
	if (first == count)
		return false;
	pairing->rows.count -= first;
	memmove(rows, rows + first, pairing->rows.count * sizeof(*rows));
	return first;
}

void comparison_page_deinit(struct comparison_page *page)
{
	comparison_deinit(&page->tree);
	free(page->command);
	free(page->tree_command);
}

struct error *comparison_page_build(struct comparison_request request,
				    const struct comparison *comparison,
				    struct comparison_page *page)
{
	page->command = command_of(&request);
	page->calls = request.by_call ? request.query.filter->calls : NULL;
	if (request.by_call || !comparison->has_stacks || request.query.view.tree)
		return NULL;
	request.query.sort = SORT_BY_FUNCTION;
	request.query.view.tree = true;
	request.query.view.children = false;
	request.query.view.limit = 0;
	request.work_event = NULL;
	page->tree_command = command_of(&request);
	TRY(comparison_build(&request, &page->tree));
	vector_for_each(pairing, &page->tree.pairings)
		page->is_thinned |= drop_narrow_rows(pairing);
	return NULL;
}

static void write_view(struct data_writer *facts, const struct comparison *comparison,
		       const struct comparison_page *page)
{
	write_text(facts, "command", page->command);
	write_text(facts, "treeCommand", page->tree_command);
	write_flag(facts, "isThinned", page->is_thinned);
	write_text(facts, "calls", page->calls);
	write_flag(facts, "isTree", comparison->view.tree);
	write_flag(facts, "children", comparison->view.children);
	write_flag(facts, "upward", comparison->view.upward);
	write_text(facts, "root", comparison->view.root);
}

void print_comparison_html(const struct comparison *comparison, const struct comparison_page *page,
			   struct destination *destination)
{
	struct output memory;
	struct data_writer facts = facts_begin(&memory);
	write_comparison(&facts, "comparison", comparison);
	write_comparison(&facts, "tree", &page->tree);
	write_view(&facts, comparison, page);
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
