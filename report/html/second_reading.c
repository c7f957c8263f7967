#include "report/html/second_reading.h"

#include "base/files.h"
#include "query/dataset.h"
#include "report/html/lines.h"

enum {
	/* Sums grow with the events, and two readings at once would double the most memory. */
	EVENTS_AT_ONCE_MAX = 64,
};

void second_reading_deinit(struct second_reading *reading)
{
	thread_pool_destroy(reading->pool);
	error_destroy(reading->error);
}

/* The sentences are those of the text, so they come from the query that it asks. */
static struct error *read_again(const string_vector *paths, const struct query *query,
				struct cube *cube)
{
	AUTO_DESTROY(dataset) *dataset = dataset_open_briefly(paths);
	CLEANUP(hot_code_deinit) struct hot_code hot_code = { 0 };
	CLEANUP(profile_deinit) struct profile opening = { 0 };
	struct query queries[] = { *query, query_for_lines(query) };
	queries[0].advance = NULL;
	queries[0].hot_code = &hot_code;
	queries[0].ranks_waits = true;
	bool has_sentences = !query->view.root && hot_code_suits(&query->sort);
	/* Else the lines would lose idle threads, or stacks and blends would go by line. */
	bool can_share = has_sentences && !cube->has_path && !query->event &&
			 !view_has_stacks(&query->view) && !filter_is_active(query->filter);
	if (has_sentences) {
		TRY(dataset_ask_together(dataset, queries,
					 (struct profile *[]){ &opening, &cube->lines },
					 1 + can_share));
		conclude_profile(&opening, &hot_code, &cube->conclusions);
		cube->conclusions.subject = NULL;
	}
	return can_share ? NULL : dataset_ask(dataset, &queries[1], &cube->lines);
}

static void work(void *context, size_t worker)
{
	(void)worker;
	struct second_reading *reading = context;
	reading->error = read_again(reading->paths, reading->query, reading->cube);
}

void second_reading_start(struct second_reading *reading, size_t events)
{
	vector_for_each(path, reading->paths)
		if (!strcmp(*path, "-") || is_fifo(*path))
			return;
	reading->pool = thread_pool_create();
	reading->is_put_off = events > EVENTS_AT_ONCE_MAX || thread_pool_grow(reading->pool, 2) < 2;
	if (!reading->is_put_off)
		thread_pool_start(reading->pool, work, reading);
}

struct error *second_reading_finish(struct second_reading *reading)
{
	if (reading->is_put_off)
		work(reading, 0);
	else if (reading->pool)
		thread_pool_wait(reading->pool);
	return TAKE(reading->error);
}
