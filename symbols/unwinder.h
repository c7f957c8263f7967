/* The rule for each address of code, worked out once. */
#pragma once

#include "symbols/namer.h"
#include "symbols/unwind/rule.h"

struct unwinder {
	const struct machine *machine; /* NULL if its stacks cannot be unwound */
	struct namer *namer; /* not owned */
	bool is_live; /* the processes run here and now, so their code can be read */
	/* Of the sample. Set these before asking for its rules. */
	int32_t pid;
	uint64_t now_ns;

	uint64_t ip; /* the address whose rule is being worked out */
	struct map by_address; /* to a number in `rules` */
	struct map by_function; /* the same, by a generated function's time and an address in it */
	struct map starts; /* whether each unnamed function of the C library starts a thread */
	struct map locals; /* the bytes that each function's prologue sets aside */
	struct string_table rules, expressions;
};

/* Before the namer's first map. `architecture` is that of the samples, as uname gives it. */
void unwinder_init(struct unwinder *unwinder, struct namer *namer, const char *architecture);
void unwinder_deinit(struct unwinder *unwinder);

/* From the object's file, if that is still the build that ran. */
bool unwinder_read_code(const struct unwinder *unwinder, uint32_t id, uint64_t offset, void *code,
			size_t size);
uint32_t unwinder_work_out(struct unwinder *unwinder, struct code_address address, uint64_t ip);

/* Never NULL. `ip` is the same place in the sample's process. See rule_size(). */
static inline const struct rule *unwinder_rule_at(struct unwinder *unwinder,
						  struct code_address address, uint64_t ip)
{
	const uint32_t *known = map_find(&unwinder->by_address, address.object, address.offset);
	uint32_t number = known ? *known : unwinder_work_out(unwinder, address, ip);
	return (const void *)string_table_get(&unwinder->rules, number);
}

/* Whether the rule that was given for this address holds for good, as not all generated code's do.
 */
static inline bool unwinder_rule_lasts(const struct unwinder *unwinder, struct code_address address)
{
	return map_find(&unwinder->by_address, address.object, address.offset);
}

/* For code that was interrupted, and may be opening or closing its frame: `rule`, or `room`. */
const struct rule *unwinder_refine(struct unwinder *unwinder, const struct rule *rule,
				   const struct registers *registers,
				   const struct stack_copy *stack, struct rule *room);
