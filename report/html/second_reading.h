/* Reads the recordings again for a page's sentences and source lines, on a thread of its own. */
#pragma once

#include "base/thread_pool.h"
#include "report/html/cube.h"

/* The caller sets the first three, and the rest starts as zeros. */
struct second_reading {
	const string_vector *paths;
	const struct query *query;
	struct cube *cube; /* it reads `has_path`, and fills `conclusions` and `lines` */
	struct thread_pool *pool;
	bool is_put_off; /* until the finish */
	struct error *error;
};

/* It waits for the thread. */
void second_reading_deinit(struct second_reading *reading);

/* Once `has_path` is settled. A pipe is not read again. */
void second_reading_start(struct second_reading *reading, size_t events);
struct error *second_reading_finish(struct second_reading *reading) MUST_USE;
