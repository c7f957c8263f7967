#include "ledger/transcribe/locks.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/files.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/function_table.h"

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
	string_table_deinit(&locks->variables);
	vector_deinit(&locks->first_bearers);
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

/* Static variables of two source files may have one name. */
static bool is_namesake(struct locks *locks, const char *name, struct code_address start)
{
	uint32_t number = string_table_add(&locks->variables, name);
	if (number == locks->first_bearers.count)
		vector_push(&locks->first_bearers, start);
	struct code_address first = locks->first_bearers.items[number];
	return first.object != start.object || first.offset != start.offset;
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
	AUTO_FREE char *plain = demangle(variable->name);
	const char *name = plain ?: variable->name;
	AUTO_FREE char *member =
		within ? xasprintf("%s+0x%" PRIx64, name, within) : xasprintf("%s", name);
	if (!is_namesake(locks, name, (struct code_address){ place.object, variable->start }))
		return TAKE(member);
	return xasprintf("%s (%s+0x%" PRIx64 ")", member,
			 file_name(namer_object(locks->namer, place.object)->path),
			 variable->start);
}

const char *locks_name(struct locks *locks, int32_t pid, uint64_t address)
{
	free(locks->name);
	return locks->name = make_name(locks, pid, address);
}
