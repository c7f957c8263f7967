#include "query/path_samples.h"

enum {
	/* A run of so many periods is shared among its own samples. */
	OWN_PERIODS = 4,
	/* Shorter runs of a thread are pooled until they hold so many, which keeps the bias low. */
	POOLED_SAMPLES = 32,
	/* Chance lets runs exceed their samples by so many periods, and by a part of their length.
	 */
	SPARE_PERIODS = 2,
	SPARE_PARTS_WITH_LOSSES = 8,
};

struct weighted_readout {
	const struct thread_readout *readout;
	uint64_t weight_ns;
};

/* Both lists go back in time. */
struct run_pool {
	VECTOR(struct path_span) runs;
	VECTOR(struct weighted_readout) readouts;
	uint64_t length_ns, weight_ns, samples;
	/* No readout of the thread lies between these. It spares most searches. */
	uint64_t quiet_from_ns, quiet_to_ns;
};

void path_builder_init(struct path_builder *builder, size_t stored_blocks)
{
	struct critical_path *path = builder->path;
	vector_resize(&builder->pools, builder->schedule->threads.count + 1);
	vector_push(&path->blocks, (struct path_block){ NO_STORED_BLOCK, PATH_RUNNING });
	vector_push(&path->blocks, (struct path_block){ NO_STORED_BLOCK, PATH_UNKNOWN });
	vector_push(&path->blocks, (struct path_block){ NO_STORED_BLOCK, PATH_UNKNOWN, GAP_LOST });
	for (uint32_t i = 0; i < stored_blocks; i++)
		for (enum path_state state = 0; state < PATH_UNKNOWN; state++)
			vector_push(&path->blocks, (struct path_block){ i, state });
	vector_for_each(thread, &builder->schedule->threads) {
		vector_push(&path->origins, thread->origin);
		vector_last(&path->origins)->cpu = UNKNOWN_ID;
		vector_last(&path->origins)->region = 0;
	}
	vector_push(&path->origins, (struct origin){ 0, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID });
}

void path_builder_deinit(struct path_builder *builder)
{
	vector_for_each(pool, &builder->pools) {
		vector_deinit(&pool->runs);
		vector_deinit(&pool->readouts);
	}
	vector_deinit(&builder->pools);
}

static void add_piece(struct path_builder *builder, struct path_block *block, uint32_t row,
		      struct path_span stretch)
{
	struct critical_path *path = builder->path;
	uint64_t length_ns = stretch.to_ns - stretch.from_ns;
	builder->stretches++;
	if (length_ns)
		vector_push(&block->pieces,
			    (struct path_piece){ stretch.to_ns, length_ns, row, stretch.region });
	path->total_ns += length_ns;
	path->ns_by_state[block->state] += length_ns;
}

static struct path_block *block_for(const struct path_builder *builder, uint32_t stored,
				    enum path_state state)
{
	return &builder->path->blocks.items[CODELESS_KINDS + (size_t)stored * PATH_UNKNOWN + state];
}

void path_add_wait(struct path_builder *builder, const struct thread *thread,
		   const struct thread_wait *wait, struct path_span stretch)
{
	enum path_state state = wait->is_blocked ? PATH_BLOCKED : PATH_RUNNABLE;
	const struct thread_readout *sample = sample_for_wait(thread, wait);
	add_piece(builder, block_for(builder, sample ? sample->block : wait->block, state),
		  sample ? sample->row : wait->row, stretch);
}

void path_add_codeless(struct path_builder *builder, const struct thread *thread,
		       enum codeless_time kind, struct path_span stretch)
{
	const struct schedule *schedule = builder->schedule;
	size_t origin =
		thread ? (size_t)(thread - schedule->threads.items) : schedule->threads.count;
	add_piece(builder, &builder->path->blocks.items[kind], (uint32_t)origin, stretch);
	builder->path->unfollowed_ns += kind == CODELESS_LOST ? stretch.to_ns - stretch.from_ns : 0;
}

/* Cuts up to that much off the end of a run. */
static struct path_span take_end(struct path_span *run, uint64_t length_ns)
{
	struct path_span end = *run;
	run->to_ns -= MIN(length_ns, run->to_ns - run->from_ns);
	end.from_ns = run->to_ns;
	return end;
}

static void share_out(struct path_builder *builder, const struct thread *thread,
		      struct run_pool *pool)
{
	uint64_t spare_ns = pool->weight_ns / (builder->has_losses ? SPARE_PARTS_WITH_LOSSES : 1) +
			    SPARE_PERIODS * builder->schedule->period_ns;
	bool is_explained = pool->length_ns <= pool->weight_ns + spare_ns;
	uint64_t shared_ns = is_explained ? pool->length_ns : pool->weight_ns;
	uint64_t weighed_ns = 0, given_ns = 0;
	struct path_span *run = pool->runs.items;
	vector_for_each(weighted, &pool->readouts) {
		const struct thread_readout *readout = weighted->readout;
		weighed_ns += weighted->weight_ns;
		uint64_t due_ns = proportion(shared_ns, weighed_ns, pool->weight_ns);
		while (given_ns < due_ns) {
			struct path_span end = take_end(run, due_ns - given_ns);
			add_piece(builder, block_for(builder, readout->block, PATH_RUNNING),
				  readout->row, end);
			given_ns += end.to_ns - end.from_ns;
			run += run->from_ns == run->to_ns;
		}
	}
	for (; run && run < pool->runs.items + pool->runs.count; run++)
		path_add_codeless(builder, thread,
				  builder->has_losses && !is_explained ? CODELESS_LOST
								       : CODELESS_RUNNING,
				  *run);
	pool->runs.count = pool->readouts.count = 0;
	pool->length_ns = pool->weight_ns = pool->samples = 0;
}

/*
 * Weighs the readouts of one time, which end at `end`, and returns where they begin. A sample is
 * within the run or not. A gap or a tail is spread over the time since the readouts before.
 */
static size_t weigh_readouts(struct run_pool *pool, const struct thread *thread, size_t end,
			     struct path_span run)
{
	const struct thread_readout *all = thread->readouts.items;
	uint64_t time_ns = all[end - 1].time_ns, together_ns = 0;
	size_t first = end;
	while (first && all[first - 1].time_ns == time_ns)
		together_ns += all[--first].count_ns;
	uint64_t since_ns = MIN(first ? all[first - 1].time_ns : thread->first_ns,
				subtract_or_zero(time_ns, together_ns));
	uint64_t overlap_ns = subtract_or_zero(MIN(time_ns, run.to_ns), MAX(since_ns, run.from_ns));
	for (const struct thread_readout *readout = all + end; readout-- > all + first;) {
		uint64_t weight_ns = time_ns <= run.to_ns ? readout->count_ns : 0;
		if (!readout->is_sample)
			weight_ns = proportion(readout->count_ns, MIN(overlap_ns, together_ns),
					       MAX(together_ns, 1));
		weight_ns = MIN(weight_ns, INT64_MAX - pool->weight_ns);
		if (!weight_ns)
			continue;
		if (!pool->readouts.count || vector_last(&pool->readouts)->readout != readout)
			vector_push(&pool->readouts, (struct weighted_readout){ readout });
		vector_last(&pool->readouts)->weight_ns += weight_ns;
		pool->weight_ns += weight_ns;
		pool->samples += readout->is_sample;
	}
	return first;
}

static void gather_readouts(struct run_pool *pool, const struct thread *thread,
			    struct path_span run)
{
	const struct thread_readout *all = thread->readouts.items;
	size_t count = thread->readouts.count, end = readouts_until(thread, run.to_ns);
	uint64_t next_ns = end < count ? all[end].time_ns : UINT64_MAX;
	pool->quiet_from_ns = end ? all[end - 1].time_ns : 0;
	pool->quiet_to_ns = next_ns;
	for (; end < count && all[end].time_ns == next_ns; end++)
		if (!all[end].is_sample)
			pool->quiet_to_ns = 0;
	while (end && all[end - 1].time_ns > run.from_ns)
		end = weigh_readouts(pool, thread, end, run);
}

void path_add_run(struct path_builder *builder, const struct thread *thread,
		  struct path_span stretch)
{
	uint64_t length_ns = stretch.to_ns - stretch.from_ns;
	bool is_alone = length_ns / OWN_PERIODS >= builder->schedule->period_ns;
	struct run_pool *pool =
		is_alone ? vector_last(&builder->pools)
			 : &builder->pools.items[thread - builder->schedule->threads.items];
	builder->stretches++;
	vector_push(&pool->runs, stretch);
	pool->length_ns += length_ns;
	if (is_alone || stretch.from_ns < pool->quiet_from_ns || stretch.to_ns >= pool->quiet_to_ns)
		gather_readouts(pool, thread, stretch);
	if (is_alone || pool->samples >= POOLED_SAMPLES)
		share_out(builder, thread, pool);
}

void path_builder_finish(struct path_builder *builder)
{
	for (size_t i = 0; i < builder->schedule->threads.count; i++)
		share_out(builder, &builder->schedule->threads.items[i], &builder->pools.items[i]);
}
