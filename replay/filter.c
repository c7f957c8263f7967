#include "replay/filter.h"

#include "base/arithmetic.h"

void filter_deinit(struct filter *filter)
{
	vector_deinit(&filter->pids);
	vector_deinit(&filter->tids);
	vector_deinit(&filter->cpus);
	vector_deinit(&filter->comms);
}

bool filter_is_active(const struct filter *filter)
{
	return filter && (filter->from_ns || filter->to_ns || filter->pids.count ||
			  filter->tids.count || filter->cpus.count || filter->comms.count);
}

static bool accepts_id(const id_ranges *ranges, int32_t id)
{
	return !ranges->count || id_ranges_hold(ranges, id);
}

static bool accepts_comm(const string_vector *comms, const struct origin *origin)
{
	/* The kernel keeps only the start of a long name, and people type all of it. */
	vector_for_each(comm, comms)
		if (origin->tid != UNKNOWN_ID && !strncmp(*comm, origin->comm, COMM_BYTES - 1))
			return true;
	return !comms->count;
}

bool filter_accepts_origin(const struct filter *filter, const struct origin *origin)
{
	return !filter ||
	       (accepts_id(&filter->pids, origin->pid) && accepts_id(&filter->tids, origin->tid) &&
		accepts_id(&filter->cpus, origin->cpu) && accepts_comm(&filter->comms, origin));
}

bool filter_accepts_time(const struct filter *filter, uint64_t elapsed_ns)
{
	return !filter ||
	       (elapsed_ns >= filter->from_ns && (!filter->to_ns || elapsed_ns < filter->to_ns));
}

void filter_block(const struct filter *filter, uint64_t start_ns, struct block *block)
{
	if (!filter_is_active(filter))
		return;
	AUTO_FREE bool *accepted = xcalloc(block->origins.count, sizeof(*accepted));
	for (size_t i = 0; i < block->origins.count; i++)
		accepted[i] = filter_accepts_origin(filter, &block->origins.items[i]);
	size_t kept = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		if (!accepted[row->origin] ||
		    !filter_accepts_time(filter, subtract_or_zero(row->time_ns, start_ns)))
			continue;
		memmove(block_counts(block, kept), block_counts(block, i),
			block->width * sizeof(uint64_t));
		block->rows.items[kept++] = *row;
	}
	block->rows.count = kept;
	block->counts.count = kept * block->width;
}
