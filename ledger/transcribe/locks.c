#include "ledger/transcribe/locks.h"

#include <inttypes.h>
#include <pthread.h>

enum {
	/* Owners are read again every few milliseconds, so forgetting them costs little. */
	OWNERS_MAX = 1 << 16,
	/* The waiters of a condition variable sleep by turns on its last two words. */
	CONDITION_WORDS_AT = 40,
};

struct owner {
	int32_t tid;
	uint64_t read_ns;
};

void locks_deinit(struct locks *locks)
{
	map_deinit(&locks->by_address);
	vector_deinit(&locks->owners);
	variable_names_deinit(&locks->variables);
	free(locks->name);
}

void locks_note_owner(struct locks *locks, const struct kernel_record *record)
{
	if (locks->owners.count == OWNERS_MAX) {
		map_clear(&locks->by_address);
		locks->owners.count = 0;
	}
	uint32_t index = *map_insert(&locks->by_address, (uint32_t)record->pid,
				     record->awaited.address, (uint32_t)locks->owners.count);
	vector_resize(&locks->owners, locks->by_address.count);
	locks->owners.items[index] = (struct owner){ record->awaited.holder, record->time_ns };
}

int32_t locks_owner(const struct locks *locks, int32_t pid, uint64_t address, uint64_t since_ns)
{
	const uint32_t *index = map_find(&locks->by_address, (uint32_t)pid, address);
	const struct owner *owner = index ? &locks->owners.items[*index] : NULL;
	return owner && owner->read_ns >= since_ns ? owner->tid : 0;
}

static char *make_name(struct locks *locks, int32_t pid, uint64_t address)
{
	HOLD_NAMER(locks->namer);
	struct code_address place;
	const struct function *variable = namer_variable(locks->namer, pid, address, &place);
	if (!variable)
		return xasprintf("0x%" PRIx64, address);
	uint64_t within = place.offset - variable->start;
	if (variable->size == sizeof(pthread_cond_t) && within >= CONDITION_WORDS_AT)
		within = 0;
	AUTO_FREE char *part = within ? xasprintf("+0x%" PRIx64, within) : NULL;
	return variable_names_make(&locks->variables, locks->namer, place.object, variable,
				   part ?: "");
}

const char *locks_name(struct locks *locks, int32_t pid, uint64_t address)
{
	free(locks->name);
	return locks->name = make_name(locks, pid, address);
}
