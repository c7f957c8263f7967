/*
 * What one thread has learnt of addresses, so that each is located, and its rule found, only once.
 * It is kept for as long as its process's maps say the same, and spares the namer's lock.
 */
#pragma once

#include "format/records.h"
#include "symbols/unwinder.h"

enum {
	CALL_SITES = 1 << 13,
};

enum side {
	SIDE_USER,
	SIDE_KERNEL,
	SIDE_ELSEWHERE, /* a hypervisor or a guest, whose maps are not known */
};

/* What is known of a return address in user code. */
struct call_site {
	struct location location;
	uint64_t stamp;
	struct plain_rule plain;
	const struct rule *rule;
	bool is_link; /* the kernel's chain simply goes on from it */
};

struct known_region {
	struct mapped_range range;
	uint64_t stamp;
};

struct known_code {
	struct unwinder *unwinder; /* not owned */
	/* What holds for the sample's process bears one of these. The second is soon past. */
	uint64_t stamp, passing_stamp;
	struct mapped_range kernel_text;
	struct known_region regions[1 << 8], kernel[1 << 10];
	struct call_site *sites; /* in `room`, each on one cache line */
	struct call_site room[CALL_SITES + 1];
};

/* `known` is all zeros before, and must not move. */
void known_code_init(struct known_code *known, struct unwinder *unwinder);

/* Before the addresses of each sample. */
void known_code_turn_to(struct known_code *known, int32_t pid, uint64_t time_ns);

/* For the two functions below. */
struct code_address known_code_ask(struct known_code *known, enum side side, uint64_t address);
const struct call_site *known_code_learn_site(struct known_code *known, uint64_t ip,
					      struct call_site *site);

static inline bool range_holds(const struct mapped_range *range, uint64_t address)
{
	return address - range->start < range->end - range->start;
}

static inline struct known_region *known_region_near(struct known_code *known, uint64_t address)
{
	/* Addresses that differ only in these bits are mostly of one range. */
	return &known->regions[hash_pair(known->stamp, address >> 19) % ARRAY_SIZE(known->regions)];
}

static inline struct location known_location(struct known_code *known, enum side side, uint64_t ip,
					     bool returns_there)
{
	/* After a call that does not return, the next byte may be another function's. */
	uint64_t address = ip - returns_there;
	const struct known_region *region = known_region_near(known, address);
	const struct mapped_range *range = side == SIDE_USER ? &region->range : &known->kernel_text;
	struct code_address found = { range->object, address - range->bias };
	if (side == SIDE_ELSEWHERE)
		found.object = 0;
	else if (!range_holds(range, address) ||
		 (side == SIDE_USER && region->stamp != known->stamp))
		found = known_code_ask(known, side, address);
	if (!found.object || found.object > OBJECTS_MAX)
		return (struct location){ .ip = ip, .offset = address };
	return (struct location){ .ip = ip, .offset = found.offset, .object = found.object };
}

/* Only for speed: the rule at this address in the sample's user code will soon be wanted. */
static inline __attribute__((always_inline)) void known_code_expect(struct known_code *known,
								    uint64_t ip)
{
	const struct mapped_range *range = &known_region_near(known, ip)->range;
	map_prefetch(&known->unwinder->by_address, range->object, ip - range->bias);
}

/* Where it would be kept. One multiplication, as the next frame cannot be found until this is. */
static inline struct call_site *known_site_slot(const struct known_code *known, uint64_t ip)
{
	return &known->sites[(ip * 0x9e3779b97f4a7c15 >> 40) % CALL_SITES];
}

static inline bool site_is_of(const struct call_site *site, uint64_t ip, uint64_t stamp)
{
	return site->location.ip == ip && site->stamp == stamp;
}

/* NULL if the address is not one of code. It holds until the next call. */
static inline const struct call_site *known_call_site(struct known_code *known, uint64_t ip)
{
	struct call_site *site = known_site_slot(known, ip);
	return site_is_of(site, ip, known->stamp) ? site : known_code_learn_site(known, ip, site);
}
