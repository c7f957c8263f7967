#include "ledger/transcribe/known_code.h"

enum {
	/* What may change with no record, as generated code does, is kept for up to 2^24 ns. */
	PASSING_BITS = 24,
	NO_STAMP = 1,
};

void known_code_init(struct known_code *known, struct unwinder *unwinder)
{
	known->unwinder = unwinder;
	size_t skipped = -(uintptr_t)known->room % sizeof(*known->room) / 8 * 8;
	known->sites = (struct call_site *)((char *)known->room + skipped);
}

void known_code_turn_to(struct known_code *known, int32_t pid, uint64_t time_ns)
{
	known->unwinder->pid = pid;
	known->unwinder->now_ns = time_ns;
	known->stamp = namer_stamp(known->unwinder->namer, pid);
	known->passing_stamp = hash_pair(known->stamp, time_ns >> PASSING_BITS) | 3;
}

static struct code_address ask_of_kernel(struct known_code *known, uint64_t address)
{
	struct namer *namer = known->unwinder->namer;
	struct known_region *region =
		&known->kernel[hash_pair(address, 0) % ARRAY_SIZE(known->kernel)];
	uint64_t stamp = namer_stamp(namer, KERNEL_PID);
	if (region->stamp == stamp && range_holds(&region->range, address))
		return (struct code_address){ region->range.object, address - region->range.bias };
	HOLD_NAMER(namer);
	namer_reach_time(namer, known->unwinder->now_ns);
	struct code_address found = namer_locate_kernel(namer, address);
	*region = (struct known_region){ namer_kernel_range(namer, address, found), stamp };
	known->kernel_text = namer_kernel_text(namer);
	return found;
}

struct code_address known_code_ask(struct known_code *known, enum side side, uint64_t address)
{
	if (side == SIDE_KERNEL)
		return ask_of_kernel(known, address);
	struct namer *namer = known->unwinder->namer;
	HOLD_NAMER(namer);
	namer_reach_time(namer, known->unwinder->now_ns);
	struct code_address found = namer_locate_user(namer, known->unwinder->pid, address);
	*known_region_near(known, address) =
		(struct known_region){ namer_last_range(namer), known->stamp };
	return found;
}

const struct call_site *known_code_learn_site(struct known_code *known, uint64_t ip,
					      struct call_site *site)
{
	static const struct rule no_rule;
	if (site_is_of(site, ip, known->passing_stamp))
		return site;
	struct location location = known_location(known, SIDE_USER, ip, true);
	if (!location.object)
		return NULL;
	struct unwinder *unwinder = known->unwinder;
	struct code_address address = { location.object, location.offset };
	const struct rule *rule =
		unwinder->machine ? unwinder_rule_at(unwinder, address, ip - 1) : &no_rule;
	bool rule_lasts = unwinder_rule_lasts(unwinder, address);
	location.offset += rule->has_no_call;
	*site = (struct call_site){ location, known->passing_stamp, .rule = rule };
	site->is_link = (rule->links_frames || rule->kind == RULE_NONE) && !rule->is_start &&
			!rule->is_main && rule->kind != RULE_OUTERMOST &&
			rule->kind != RULE_DEAD_END;
	if (rule_lasts)
		site->plain = rule_as_plain(rule, unwinder->machine);
	/* The namer gives no range while a process's maps are in doubt. */
	if ((rule_lasts || !unwinder->machine) &&
	    range_holds(&known_region_near(known, ip - 1)->range, ip - 1))
		site->stamp = known->stamp;
	else if (rule->kind == RULE_DEAD_END)
		site->stamp = NO_STAMP; /* A JVM that is starting has yet to show its flags. */
	return site;
}
