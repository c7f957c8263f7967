/* Threads that do one piece of work together, and sleep in between. */
#pragma once

#include "base/vector.h"

struct thread_pool *thread_pool_create(void);
void thread_pool_destroy(struct thread_pool *pool);
DEFINE_AUTO_DESTROY(thread_pool)

/* It tries to have that many workers, the caller among them. Returns how many it has. */
size_t thread_pool_grow(struct thread_pool *pool, size_t workers);
/* Each worker calls `work` with its number, the caller with 0. Returns when all are done.
 * If one runs out of memory, it is as if the caller had. */
void thread_pool_run(struct thread_pool *pool, void (*work)(void *context, size_t worker),
		     void *context);
/* Its two halves, between which the caller does other work, and takes no share of this. */
void thread_pool_start(struct thread_pool *pool, void (*work)(void *context, size_t worker),
		       void *context);
void thread_pool_wait(struct thread_pool *pool);
