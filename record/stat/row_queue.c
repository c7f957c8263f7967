#include "record/stat/row_queue.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"

enum {
	QUEUE_BYTES_MAX = 32 << 20,
	/* Between writes. Waking for each short tick would compete with the workload. */
	REST_NS = 5 * NS_PER_MS,
};

struct rows {
	VECTOR(struct interval) rows;
	VECTOR(struct interval_amount) amounts;
};

struct row_queue {
	struct interval_printer *printer;
	struct output *output;
	size_t events;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct rows waiting;
	bool awaited, closed;
	atomic_size_t held; /* rows that wait or are being printed */
	atomic_bool failed;
};

static void rows_deinit(struct rows *rows)
{
	vector_deinit(&rows->rows);
	vector_deinit(&rows->amounts);
}

/* Exchanges `rows`, which is emptied, for those that wait. False if they are the last. */
static bool take_rows(struct row_queue *queue, struct rows *rows)
{
	struct timespec rested = ns_to_timespec(monotonic_ns() + (rows->rows.count ? REST_NS : 0));
	struct rows spent = *rows;
	spent.rows.count = spent.amounts.count = 0;
	pthread_mutex_lock(&queue->lock);
	while (!queue->closed && !pthread_cond_timedwait(&queue->changed, &queue->lock, &rested))
		continue;
	queue->awaited = true;
	while (!queue->closed && !queue->waiting.rows.count)
		pthread_cond_wait(&queue->changed, &queue->lock);
	queue->awaited = false;
	*rows = queue->waiting;
	queue->waiting = spent;
	bool open = !queue->closed;
	pthread_mutex_unlock(&queue->lock);
	return open;
}

static void *print_rows(void *context)
{
	struct row_queue *queue = context;
	CLEANUP(rows_deinit) struct rows rows = { 0 };
	for (bool open = true; open;) {
		open = take_rows(queue, &rows);
		for (size_t i = 0; i < rows.rows.count; i++) {
			rows.rows.items[i].amounts = rows.amounts.items + i * queue->events;
			interval_print(queue->printer, &rows.rows.items[i]);
		}
		AUTO_DESTROY(error) *error = output_flush(queue->output);
		queue->failed = error != NULL;
		queue->held -= rows.rows.count;
	}
	return NULL;
}

struct error *row_queue_create(struct interval_printer *printer, struct output *output,
			       size_t events, struct row_queue **result)
{
	AUTO_FREE struct row_queue *queue = xmalloc(sizeof(*queue));
	*queue = (struct row_queue){ printer, output, events };
	pthread_mutex_init(&queue->lock, NULL);
	pthread_condattr_t attributes;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->changed, &attributes);
	int os_error = pthread_create(&queue->thread, NULL, print_rows, queue);
	if (os_error)
		return error_from_errno(os_error, "cannot start a thread");
	*result = TAKE(queue);
	return NULL;
}

void row_queue_destroy(struct row_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	pthread_join(queue->thread, NULL);
	rows_deinit(&queue->waiting);
	free(queue);
}

void row_queue_add(struct row_queue *queue, const struct interval *row)
{
	queue->held++;
	pthread_mutex_lock(&queue->lock);
	vector_push(&queue->waiting.rows, *row);
	vector_append(&queue->waiting.amounts, row->amounts, queue->events);
	bool awaited = queue->awaited;
	pthread_mutex_unlock(&queue->lock);
	if (awaited)
		pthread_cond_signal(&queue->changed);
}

bool row_queue_is_full(const struct row_queue *queue)
{
	size_t row_bytes = sizeof(struct interval) + queue->events * sizeof(struct interval_amount);
	return queue->held * row_bytes > QUEUE_BYTES_MAX;
}

bool row_queue_has_failed(const struct row_queue *queue)
{
	return queue->failed;
}
