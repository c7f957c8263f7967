#include "base/thread_pool.h"

#include <pthread.h>
#include <semaphore.h>

struct pool_worker {
	struct thread_pool *pool;
	size_t number;
	pthread_t thread;
	sem_t called;
	bool lacked_memory;
};

struct thread_pool {
	VECTOR(struct pool_worker *) workers;
	sem_t done;
	size_t working;
	void (*work)(void *context, size_t worker); /* NULL to end */
	void *context;
	bool catches; /* a lack of memory, as the caller does */
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void call_work(void *context)
{
	struct pool_worker *worker = context;
	worker->pool->work(worker->pool->context, worker->number);
}

static void do_share(struct pool_worker *worker)
{
	worker->lacked_memory = false;
	if (worker->pool->catches)
		worker->lacked_memory = !catch_out_of_memory(call_work, worker);
	else
		call_work(worker);
}

static void *serve(void *context)
{
	struct pool_worker *worker = context;
	for (await(&worker->called); worker->pool->work; await(&worker->called)) {
		do_share(worker);
		sem_post(&worker->pool->done);
	}
	return NULL;
}

struct thread_pool *thread_pool_create(void)
{
	struct thread_pool *pool = xcalloc(1, sizeof(*pool));
	sem_init(&pool->done, 0, 0);
	return pool;
}

static void await_workers(struct thread_pool *pool)
{
	for (; pool->working; pool->working--)
		await(&pool->done);
}

void thread_pool_destroy(struct thread_pool *pool)
{
	if (!pool)
		return;
	await_workers(pool);
	pool->work = NULL;
	vector_for_each(worker, &pool->workers) {
		sem_post(&(*worker)->called);
		pthread_join((*worker)->thread, NULL);
		free(*worker);
	}
	vector_deinit(&pool->workers);
	free(pool);
}

size_t thread_pool_grow(struct thread_pool *pool, size_t count)
{
	/* No allocation may fail between the start of a thread and its entry in the list. */
	vector_reserve(&pool->workers, count);
	while (pool->workers.count + 1 < count) {
		AUTO_FREE struct pool_worker *worker = xcalloc(1, sizeof(*worker));
		worker->pool = pool;
		worker->number = pool->workers.count + 1;
		sem_init(&worker->called, 0, 0);
		if (pthread_create(&worker->thread, NULL, serve, worker))
			break;
		vector_push(&pool->workers, TAKE(worker));
	}
	return pool->workers.count + 1;
}

void thread_pool_start(struct thread_pool *pool, void (*work)(void *context, size_t worker),
		       void *context)
{
	pool->work = work;
	pool->context = context;
	pool->catches = out_of_memory_is_caught();
	vector_for_each(worker, &pool->workers)
		sem_post(&(*worker)->called);
	pool->working = pool->workers.count;
}

void thread_pool_wait(struct thread_pool *pool)
{
	await_workers(pool);
	vector_for_each(worker, &pool->workers)
		if ((*worker)->lacked_memory)
			out_of_memory();
}

void thread_pool_run(struct thread_pool *pool, void (*work)(void *context, size_t worker),
		     void *context)
{
	thread_pool_start(pool, work, context);
	struct pool_worker caller = { pool };
	do_share(&caller);
	thread_pool_wait(pool);
	/* Only now may the caller's stack be unwound, as the others work on what it holds. */
	if (caller.lacked_memory)
		out_of_memory();
}
