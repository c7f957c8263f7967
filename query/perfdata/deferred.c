#include "query/perfdata/deferred.h"

enum {
	WORD = sizeof(uint64_t),
	/* It bounds the search for a chain that was lost, or whose thread never came back. */
	CHAINS_AHEAD_MAX = 1 << 20,
};

void deferred_chains_deinit(struct deferred_chains *deferred)
{
	perf_sorter_destroy(deferred->ahead);
	map_deinit(&deferred->by_cookie);
	map_deinit(&deferred->last_by_thread);
	vector_deinit(&deferred->last_cookies);
	string_table_deinit(&deferred->chains);
	vector_deinit(&deferred->joined);
}

static void keep_chain(struct deferred_chains *deferred, const struct sorted_record *sorted)
{
	const struct perf_file *file = deferred->file;
	if ((uint32_t)load_u64(sorted->bytes) != RECORD_CALLCHAIN_DEFERRED)
		return;
	struct kernel_record record;
	AUTO_DESTROY(error) *malformed = kernel_record_decode(
		&file->events.items[file->sources.items[sorted->source].event].layout,
		sorted->bytes, sorted->size, &record);
	if (!malformed)
		map_set(&deferred->by_cookie, record.deferred.cookie, 0,
			string_table_add_bytes(&deferred->chains, record.deferred.addresses - WORD,
					       (record.deferred.length + 1) * WORD));
}

/* `*chain` is NULL if there is none. */
static struct error *find_chain(struct deferred_chains *deferred, uint64_t cookie,
				const uint8_t **chain)
{
	deferred->ahead = deferred->ahead ?: perf_sorter_create(deferred->file);
	const uint32_t *number;
	while (!(number = map_find(&deferred->by_cookie, cookie, 0)) &&
	       deferred->by_cookie.count < CHAINS_AHEAD_MAX + deferred->last_cookies.count) {
		struct sorted_record sorted;
		TRY(perf_sorter_next(deferred->ahead, &sorted));
		if (!sorted.bytes)
			break;
		keep_chain(deferred, &sorted);
	}
	*chain = number ? (const uint8_t *)string_table_get(&deferred->chains, *number) : NULL;
	return NULL;
}

/* A thread's last chain is kept, since a sample may still fall between it and user mode. */
static void forget_previous(struct deferred_chains *deferred, const struct kernel_record *record)
{
	uint32_t fresh = (uint32_t)deferred->last_cookies.count;
	uint32_t place = *map_insert(&deferred->last_by_thread, (uint32_t)record->tid, 0, fresh);
	if (place == fresh)
		vector_push(&deferred->last_cookies, record->deferred.cookie);
	uint64_t *last = &deferred->last_cookies.items[place];
	if (*last != record->deferred.cookie)
		map_remove(&deferred->by_cookie, *last, 0);
	*last = record->deferred.cookie;
}

struct error *deferred_chains_join(struct deferred_chains *deferred, struct kernel_record *record)
{
	struct kernel_sample *sample = &record->sample;
	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		forget_previous(deferred, record);
	if (record->type != PERF_RECORD_SAMPLE || sample->callchain_length < 2)
		return NULL;
	uint64_t before = sample->callchain_length - 2;
	const uint8_t *mark = sample->callchain + before * WORD, *chain = NULL;
	if (load_u64(mark) == CONTEXT_USER_DEFERRED)
		TRY(find_chain(deferred, load_u64(mark + WORD), &chain));
	if (!chain || !load_u64(chain))
		return NULL;
	deferred->joined.count = 0;
	vector_append(&deferred->joined, sample->callchain, before);
	vector_push(&deferred->joined, (uint64_t)PERF_CONTEXT_USER);
	vector_append(&deferred->joined, chain + WORD, load_u64(chain));
	sample->callchain = (const uint8_t *)deferred->joined.items;
	sample->callchain_length = deferred->joined.count;
	return NULL;
}
