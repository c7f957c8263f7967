#include "report/browse/answers.h"

#include "ledger/account/account.h"
#include "report/tables/command_line.h"

enum {
	EARLIER_ANSWERS_KEPT = 8,
};

static void kept_answer_destroy(struct kept_answer *answer)
{
	if (!answer)
		return;
	free(answer->query);
	profile_deinit(&answer->profile);
	vector_deinit(&answer->ends);
	free(answer);
}

DEFINE_AUTO_DESTROY(kept_answer)

void answers_deinit(struct answers *answers)
{
	vector_for_each(answer, &answers->list)
		kept_answer_destroy(*answer);
	vector_deinit(&answers->list);
	*answers = (struct answers){ answers->dataset };
}

static struct error *note_stacks(void *context, const struct source *source)
{
	struct kept_answer *answer = context;
	answer->has_stacks |= source->account->description->call_graph != CALL_GRAPH_NONE;
	return NULL;
}

static void find_ends(struct kept_answer *answer)
{
	const struct branch *branches = answer->profile.branches.items;
	uint32_t count = (uint32_t)answer->profile.branches.count;
	vector_resize(&answer->ends, count);
	for (uint32_t i = count; i--;) {
		uint32_t end = i + 1;
		while (end < count &&
		       branches[end].last.depth + 1 - branches[end].length > branches[i].last.depth)
			end = answer->ends.items[end];
		answer->ends.items[i] = end;
	}
}

struct error *answers_get(struct answers *answers, struct query query, struct kept_answer **result)
{
	AUTO_FREE char *command = command_for(&query, &(struct profile){ 0 }, NULL);
	AUTO_FREE char *text = xasprintf("%s %zu %d %d", command, query.sort.count, query.view.tree,
					 query.lists_waits);
	vector_for_each(kept, &answers->list)
		if (!strcmp((*kept)->query, text)) {
			(*result = *kept)->page = answers->page;
			return NULL;
		}
	AUTO_DESTROY(kept_answer) *answer = xcalloc(1, sizeof(*answer));
	answer->query = TAKE(text);
	answer->page = answers->page;
	query.shows_every_frame = true;
	query.examine = note_stacks;
	query.context = answer;
	TRY(dataset_ask(answers->dataset, &query, &answer->profile));
	find_ends(answer);
	*result = TAKE(answer);
	vector_push(&answers->list, *result);
	return NULL;
}

static int latest_first(const void *left, const void *right)
{
	const struct kept_answer *const *a = left, *const *b = right;
	return COMPARE((*b)->page, (*a)->page);
}

void answers_end_page(struct answers *answers)
{
	vector_sort(&answers->list, latest_first);
	size_t kept = EARLIER_ANSWERS_KEPT;
	vector_for_each(answer, &answers->list)
		kept += (*answer)->page == answers->page;
	while (answers->list.count > kept)
		kept_answer_destroy(answers->list.items[--answers->list.count]);
	answers->page++;
}
