#include "ledger/transcribe/stacks.h"

#include "base/arithmetic.h"
#include "symbols/jit/map_file.h"
#include "symbols/missing_registers.h"

enum {
	SEARCHED_BYTES_MAX = 1024,
	EXPECTED_CALLERS = 12, /* those further out are mostly the last sample's too */
};

void stack_walker_init(struct stack_walker *walker, struct namer *namer,
		       const struct description *description)
{
	unwinder_init(&walker->unwinder, namer,
		      description->call_graph ? description->architecture : "");
	known_code_init(&walker->known, &walker->unwinder);
	walker->joins = description->call_graph == CALL_GRAPH_JOINED;
}

void stack_walker_deinit(struct stack_walker *walker)
{
	unwinder_deinit(&walker->unwinder);
}

static enum side side_of_sample(const struct kernel_record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_USER	 ? SIDE_USER
	       : mode == PERF_RECORD_MISC_KERNEL ? SIDE_KERNEL
						 : SIDE_ELSEWHERE;
}

static enum side side_of_mark(uint64_t mark)
{
	return mark == (uint64_t)PERF_CONTEXT_USER     ? SIDE_USER
	       : mark == (uint64_t)PERF_CONTEXT_KERNEL ? SIDE_KERNEL
						       : SIDE_ELSEWHERE;
}

struct walk {
	struct stack_walker *walker;
	struct unwinder *unwinder;
	const struct kernel_record *record;
	struct location *locations;
	uint32_t depth;
	uint64_t next; /* in the call chain */
	bool chain_is_full; /* the kernel stopped at its limit */
	uint32_t guessed_from; /* the depth at which a register or a rule was first guessed; or 0 */
	enum truncation_cause cause; /* the first thing that stood in the way */
};

/* What became of a walk, or of a part of it. */
enum outcome {
	WHOLE,
	CUT,
};

static enum outcome cut(struct walk *walk, enum truncation_cause cause)
{
	walk->cause = walk->cause ?: cause;
	return CUT;
}

static const struct rule *rule_at(const struct walk *walk, const struct location *location,
				  bool returns_there)
{
	return unwinder_rule_at(walk->unwinder,
				(struct code_address){ location->object, location->offset },
				location->ip - returns_there);
}

/* Inlined, since a location that is returned through memory stalls the load that copies it. */
static inline __attribute__((always_inline)) struct location
place(const struct walk *walk, enum side side, uint64_t ip, bool returns_there)
{
	struct unwinder *unwinder = walk->unwinder;
	struct location at = known_location(&walk->walker->known, side, ip, returns_there);
	if (returns_there || side != SIDE_USER || side_of_sample(walk->record) == SIDE_USER ||
	    !unwinder->machine || rule_at(walk, &at, false)->kind != RULE_NONE)
		return at;
	/* A system call that does not return, as sigreturn, may be the last of its function. */
	struct location before = known_location(&walk->walker->known, side, ip, true);
	return rule_at(walk, &before, true)->kind == RULE_SIGNAL ? before : at;
}

static bool add_frame(struct walk *walk, enum side side, uint64_t ip, bool returns_there)
{
	struct location location = place(walk, side, ip, returns_there);
	/* What is no address of code is the workload's data, and must not be stored. */
	if ((!location.object && returns_there) || walk->depth == STACK_DEPTH_MAX)
		return false;
	walk->locations[walk->depth++] = location;
	return true;
}

static bool add_unseen_callers(struct walk *walk)
{
	if (walk->depth == STACK_DEPTH_MAX)
		return false;
	walk->locations[walk->depth++] = (struct location){ 0 };
	return true;
}

/* False at the end of the chain, and at the mark of another side. */
static bool next_in_chain(struct walk *walk, uint64_t *ip)
{
	const struct kernel_sample *sample = &walk->record->sample;
	if (walk->next == sample->callchain_length)
		return false;
	*ip = load_u64(sample->callchain + walk->next * sizeof(uint64_t));
	walk->next += *ip < (uint64_t)PERF_CONTEXT_MAX;
	return *ip < (uint64_t)PERF_CONTEXT_MAX;
}

static bool load_registers(const struct walk *walk, struct registers *registers)
{
	const struct kernel_sample *sample = &walk->record->sample;
	const struct machine *machine = walk->unwinder->machine;
	if (!machine || !sample->registers || sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	machine_load_registers(machine, sample->registers, sample->register_mask, registers);
	return register_is_known(registers, machine->pc) &&
	       register_is_known(registers, machine->sp);
}

static enum truncation_cause cause_at_dead_end(const struct walk *walk)
{
	HOLD_NAMER(walk->unwinder->namer);
	const struct jit_file *file =
		namer_jit_file(walk->unwinder->namer, walk->locations[walk->depth - 1].object);
	return file && file->writer.runtime == RUNTIME_JVM ? CUT_JVM : CUT_OTHER;
}

static inline const struct call_site *find_call_site(const struct walk *walk, uint64_t ip)
{
	return known_call_site(&walk->walker->known, ip);
}

/* `site` is the next caller. It adds those that are known to be mere links, and gives the next. */
static const struct call_site *add_links(struct walk *walk, const struct call_site *site)
{
	const struct kernel_sample *sample = &walk->record->sample;
	const struct known_code *known = &walk->walker->known;
	const uint8_t *chain = sample->callchain + walk->next * sizeof(uint64_t);
	struct location *locations = walk->locations + walk->depth;
	size_t added = 0, most = MIN(sample->callchain_length - walk->next,
				     (uint64_t)STACK_DEPTH_MAX - walk->depth);
	for (uint64_t stamp = known->stamp; added < most && site->is_link; added++) {
		uint64_t ip = load_u64(chain + added * sizeof(uint64_t));
		const struct call_site *next = known_site_slot(known, ip);
		if (!site_is_of(next, ip, stamp) || !next->rule)
			break;
		locations[added] = site->location;
		site = next;
	}
	walk->next += added;
	walk->depth += (uint32_t)added;
	return site;
}

/*
 * Adds the callers that the chain holds, as far as each keeps a frame pointer or leaves it alone.
 * `rule` is that of the last frame. `doubted_from` is set to the depth at which callers were first
 * skipped.
 */
static enum outcome read_chain(struct walk *walk, const struct rule *rule, uint32_t *doubted_from)
{
	for (bool called_main = false;;) {
		if (rule->kind == RULE_OUTERMOST)
			return WHOLE;
		if (rule->kind == RULE_DEAD_END)
			return cut(walk, cause_at_dead_end(walk));
		/* The C library's start-up code seldom has frame pointers, and nobody misses it. */
		bool has_started = rule->is_start || called_main;
		if (has_started && !rule->links_frames)
			return WHOLE;
		if (rule->kind != RULE_NONE && !rule->links_frames) {
			*doubted_from = *doubted_from ?: walk->depth;
			if (!rule->spares_frame_pointer || !add_unseen_callers(walk))
				return cut(walk, CUT_NO_FRAME_POINTER);
		}
		uint64_t ip = 0;
		bool has_more = next_in_chain(walk, &ip);
		const struct call_site *site = has_more && ip ? find_call_site(walk, ip) : NULL;
		/* A coroutine's first function is often given a return address of 0. */
		if (!site &&
		    (has_started || (has_more && !ip && rule->links_frames && !*doubted_from)))
			return WHOLE;
		if (!has_more && walk->chain_is_full) {
			*doubted_from = 0;
			return cut(walk, CUT_CHAIN_LIMIT);
		}
		/* Only code of which nothing is known may end the chain by rights. */
		while (!site && has_more && !ip)
			has_more = next_in_chain(walk, &ip);
		if (!site)
			return rule->kind == RULE_NONE && !*doubted_from && !has_more
				       ? WHOLE
				       : cut(walk, CUT_NO_FRAME_POINTER);
		site = rule->is_main ? site : add_links(walk, site);
		if (walk->depth == STACK_DEPTH_MAX)
			return cut(walk, CUT_OTHER);
		walk->locations[walk->depth++] = site->location;
		called_main = rule->is_main;
		rule = site->rule;
	}
}

/* A skipped caller may have used the register for data: the rest counts only if it is whole. */
static enum outcome follow_chain(struct walk *walk, const struct rule *rule)
{
	uint32_t doubted_from = 0;
	enum outcome outcome = read_chain(walk, rule, &doubted_from);
	if (outcome == CUT && doubted_from)
		walk->depth = doubted_from;
	return outcome;
}

/* A sample's user state, as it is unwound. */
struct unwinding {
	struct registers registers;
	struct stack_copy stack;
	bool has_chain;
	uint64_t chain_fp, chain_next; /* a frame record on the chain, and its place there */
};

/* Whether the kernel's chain passed the record that `fp` points at. If so, it goes on from there.
 */
static bool join_chain(struct walk *walk, struct unwinding *state, uint64_t fp)
{
	uint64_t at = state->chain_fp, next = state->chain_next;
	for (; at != fp; next++)
		if (next >= walk->record->sample.callchain_length ||
		    !stack_copy_load(&state->stack, at, &at))
			return false;
	walk->next = next;
	return true;
}

/* Where a rule leads no further. */
static enum outcome give_up(struct walk *walk, const struct rule *rule, bool prefers_chain)
{
	if (rule->kind == RULE_DEAD_END)
		return cut(walk, cause_at_dead_end(walk));
	if (prefers_chain)
		return cut(walk, CUT_NO_FRAME_POINTER);
	if (rule->links_frames && walk->chain_is_full)
		return cut(walk, CUT_CHAIN_LIMIT);
	return cut(walk, rule->kind == RULE_NONE      ? CUT_UNDESCRIBED
			 : rule->kind == RULE_CHAINED ? CUT_NO_FRAME_POINTER
						      : CUT_COPY_ENDED);
}

/* For a stack that was read from outside, where a rule needs a register that it lacks. */
static bool step_by_layout(struct walk *walk, struct unwinding *state, const struct rule *rule)
{
	const struct machine *machine = walk->unwinder->machine;
	const struct location *location = &walk->locations[walk->depth - 1];
	uint32_t depth = walk->depth;
	if (!walk->record->sample.asleep_since_ns)
		return false;
	bool stepped =
		recover_frame_pointer(walk->unwinder,
				      (struct code_address){ location->object, location->offset },
				      rule, &state->registers)
			? rule_apply(rule, machine, &state->stack, &state->registers)
			: depth == 1 &&
				  skip_leaf_and_caller(machine, rule, &state->stack,
						       &state->registers) &&
				  add_unseen_callers(walk);
	walk->guessed_from = walk->guessed_from ?: stepped ? depth : 0;
	return stepped;
}

/* Whether a return address may lie in that part of the stack. */
static bool may_hold_caller(const struct walk *walk, const struct stack_copy *stack, uint64_t from,
			    uint64_t to)
{
	if (to - from > SEARCHED_BYTES_MAX)
		return true;
	for (uint64_t word; from < to; from += sizeof(word))
		if (!stack_copy_load(stack, from, &word) ||
		    known_location(&walk->walker->known, SIDE_USER, word, true).object)
			return true;
	return false;
}

/*
 * A rule by the frame pointer in `room`, for code that has none; or `rule` again. If the code keeps
 * no frame pointer, the register is an outer frame's, and the skipped return addresses lie below
 * it.
 */
static const struct rule *assume_frame(struct walk *walk, const struct unwinding *state,
				       const struct rule *rule, bool returns_there,
				       struct rule *room)
{
	const struct machine *machine = walk->unwinder->machine;
	uint64_t sp = state->registers.values[machine->sp],
		 fp = state->registers.values[machine->fp];
	if (!register_is_known(&state->registers, machine->fp) || fp < sp ||
	    rule->prologue == PROLOGUE_LACKS_FRAME_POINTER)
		return rule;
	memset(room, 0, offsetof(struct rule, saved[2]));
	room->is_main = rule->is_main;
	walk->guessed_from = walk->guessed_from ?: walk->depth;
	/* On arm64 a frame record may lie anywhere in its frame, and so gives no caller's stack. */
	if (!machine->call_bytes) {
		rule_by_chain(room, true);
		return room;
	}
	rule_by_frame_pointer(room, machine);
	/* Such a function lacks its frame only at its ends, with at most one word pushed. */
	if (rule->prologue == PROLOGUE_SETS_FRAME_POINTER)
		fp = returns_there ? sp : MIN(fp, sp + 2 * sizeof(uint64_t));
	room->skips_caller = may_hold_caller(walk, &state->stack, sp, fp);
	return room;
}

/*
 * The last frame was returned to. If plain rules lead from it to the thread's start, as they mostly
 * do, it adds those callers at one look-up each. If not, it changes nothing.
 */
static bool add_plain_callers(struct walk *walk, const struct unwinding *state)
{
	const struct machine *machine = walk->unwinder->machine;
	const uint64_t *values = state->registers.values;
	struct plain_frame frame = { values[machine->pc], values[machine->sp],
				     values[machine->fp] };
	const struct call_site *site = find_call_site(walk, frame.pc);
	if (!site || site->plain.kind == PLAIN_OUTERMOST ||
	    !register_is_known(&state->registers, machine->fp))
		return false;
	for (uint32_t depth = walk->depth; depth < STACK_DEPTH_MAX;) {
		if (site->plain.kind == PLAIN_NOT ||
		    !plain_rule_apply(site->plain, machine, &state->stack, &frame) ||
		    !(site = find_call_site(walk, frame.pc)))
			return false;
		walk->walker->stack_pointers[depth] = frame.sp;
		walk->locations[depth++] = site->location;
		if (site->plain.kind == PLAIN_OUTERMOST) {
			walk->depth = walk->walker->unwound_depth = depth;
			return true;
		}
	}
	return false;
}

/*
 * Adds the callers of the last frame by their rules, and changes to the kernel's chain where those
 * fail. With few registers and little of the stack, as under `--call-graph fp`, it changes as soon
 * as it can.
 */
static enum outcome unwind(struct walk *walk, struct unwinding *state)
{
	const struct machine *machine = walk->unwinder->machine;
	struct registers *registers = &state->registers;
	bool prefers_chain = state->has_chain && !register_is_known(registers, 0);
	bool joins = walk->walker->joins;
	bool tries_plain = !prefers_chain;
	for (bool returns_there = false, called_main = false;;) {
		for (uint32_t *at = &walk->walker->unwound_depth; *at < walk->depth; ++*at)
			walk->walker->stack_pointers[*at] = registers->values[machine->sp];
		if (returns_there && tries_plain && add_plain_callers(walk, state))
			return WHOLE;
		tries_plain &= !returns_there;
		struct location *location = &walk->locations[walk->depth - 1];
		const struct rule *rule = rule_at(walk, location, returns_there);
		location->offset += returns_there && rule->has_no_call;
		if (rule->kind == RULE_OUTERMOST)
			return WHOLE;
		struct rule room;
		if (!returns_there)
			rule = unwinder_refine(walk->unwinder, rule, registers, &state->stack,
					       &room);
		if (joins && rule->kind == RULE_NONE && !rule->is_start && !called_main)
			rule = assume_frame(walk, state, rule, returns_there, &room);
		uint64_t fp = registers->values[machine->fp];
		bool may_join = state->has_chain && register_is_known(registers, machine->fp);
		bool owns_fp = may_join && rule_owns_frame_pointer(rule, machine, registers);
		if (rule->skips_caller && !add_unseen_callers(walk))
			return cut(walk, CUT_OTHER);
		bool is_chained = rule->kind == RULE_CHAINED ||
				  (prefers_chain && (owns_fp || rule->kind == RULE_NONE));
		if (may_join && is_chained && join_chain(walk, state, fp))
			return follow_chain(walk, rule);
		returns_there = rule->kind != RULE_SIGNAL;
		if (!rule_apply(rule, machine, &state->stack, registers) &&
		    !step_by_layout(walk, state, rule)) {
			if (rule->is_start || called_main)
				return WHOLE;
			give_up(walk, rule, prefers_chain);
			may_join &=
				owns_fp || ((prefers_chain || joins) && rule->spares_frame_pointer);
			return may_join && join_chain(walk, state, fp) ? follow_chain(walk, rule)
								       : CUT;
		}
		uint64_t caller = registers->values[machine->pc];
		if (!add_frame(walk, SIDE_USER, caller, returns_there))
			return rule->is_start || called_main || (!caller && rule->links_frames)
				       ? WHOLE
				       : cut(walk, CUT_OTHER);
		if (!walk->locations[walk->depth - 1].object) {
			walk->depth--;
			return cut(walk, CUT_OTHER);
		}
		called_main = rule->is_main;
	}
}

/* A wrong guess leads neither through callers to the thread's start nor to a limit of frames. */
static bool guess_holds(const struct walk *walk, enum outcome outcome)
{
	if (walk->depth <= walk->guessed_from || !walk->locations[walk->depth - 1].ip)
		return false;
	return outcome == WHOLE || walk->depth == STACK_DEPTH_MAX ||
	       (walk->cause == CUT_CHAIN_LIMIT &&
		walk->next == walk->record->sample.callchain_length);
}

/* The last frame is the innermost in user code. */
static enum outcome unwind_sample(struct walk *walk, struct unwinding *state)
{
	const struct machine *machine = walk->unwinder->machine;
	const struct kernel_sample *sample = &walk->record->sample;
	const uint64_t *values = state->registers.values;
	state->stack =
		(struct stack_copy){ sample->stack, values[machine->sp], sample->stack_size };
	state->chain_fp = values[machine->fp];
	state->chain_next = walk->next;
	/* A precise sample's address is a little before that of its registers. */
	struct location *innermost = &walk->locations[walk->depth - 1], sampled = *innermost;
	if (sampled.ip != values[machine->pc])
		*innermost = place(walk, SIDE_USER, values[machine->pc], false);
	enum outcome outcome = unwind(walk, state);
	*innermost = sampled;
	if (!walk->guessed_from || guess_holds(walk, outcome))
		return outcome;
	walk->depth = walk->guessed_from;
	walk->cause = sample->asleep_since_ns ? walk->cause : CUT_UNDESCRIBED;
	return CUT;
}

/* Late in an exec, the registers are still those of a program whose code and stack are gone. */
static bool is_between_programs(const struct walk *walk)
{
	const struct kernel_sample *sample = &walk->record->sample;
	return walk->depth > 1 && !walk->locations[walk->depth - 1].object && sample->stack &&
	       !sample->stack_size;
}

static enum outcome add_user_callers(struct walk *walk)
{
	static const struct rule no_rule;
	if (walk->walker->joins && is_between_programs(walk)) {
		walk->depth--;
		return WHOLE;
	}
	struct unwinding state;
	state.has_chain = true;
	return load_registers(walk, &state.registers) ? unwind_sample(walk, &state)
						      : follow_chain(walk, &no_rule);
}

/* For a sample whose chain leaves user code out. */
static enum outcome add_user_stack(struct walk *walk)
{
	struct unwinding state;
	state.has_chain = false;
	if (!load_registers(walk, &state.registers) ||
	    (side_of_sample(walk->record) != SIDE_USER &&
	     !add_frame(walk, SIDE_USER, state.registers.values[walk->unwinder->machine->pc],
			false)))
		return CUT;
	return unwind_sample(walk, &state);
}

static enum outcome walk_stack(struct walk *walk, uint32_t chain_addresses_max)
{
	const struct kernel_sample *sample = &walk->record->sample;
	enum side side = side_of_sample(walk->record);
	uint64_t marks = 0, ip = 0;
	for (bool returns_there = false; walk->next < sample->callchain_length;) {
		if (!next_in_chain(walk, &ip)) {
			if (ip == CONTEXT_USER_DEFERRED)
				return CUT;
			/* The first address of each side is where it was interrupted. */
			side = side_of_mark(ip);
			returns_there = false;
			walk->next++;
			marks++;
			continue;
		}
		/* The chain starts with the sampled function again, a little later if precise. */
		bool repeats_sample =
			walk->next == marks + 1 && side == side_of_sample(walk->record);
		if (ip && !repeats_sample && !add_frame(walk, side, ip, returns_there))
			return CUT;
		returns_there = true;
		if (side == SIDE_USER && ip) {
			walk->chain_is_full =
				sample->callchain_length - marks >= chain_addresses_max;
			return add_user_callers(walk);
		}
	}
	if (walk->next > marks && walk->next - marks >= chain_addresses_max)
		return CUT;
	bool user_is_chained = side == SIDE_USER && walk->next > marks;
	return sample->stack && !user_is_chained ? add_user_stack(walk) : WHOLE;
}

/* A copy also ends at a page that was never touched, and no larger one would pass that. */
static enum truncation_cause why_copy_ended(const struct kernel_layout *layout,
					    const struct kernel_sample *sample)
{
	if (sample->stack_size < layout->stack_bytes)
		return CUT_OTHER;
	return layout->stack_bytes < STACK_COPY_BYTES_ENOUGH ? CUT_SMALL_RING : CUT_COPY_ENDED;
}

/* Into the walker's own locations. */
static struct prepared_stack walk_sample(struct stack_walker *walker,
					 const struct kernel_layout *layout,
					 const struct kernel_record *record)
{
	known_code_turn_to(&walker->known, record->pid, record->time_ns);
	walker->unwound_depth = 0;
	struct walk walk = { walker, &walker->unwinder, record, walker->locations };
	add_frame(&walk, side_of_sample(record), record->sample.ip, false);
	bool truncated = walk_stack(&walk, layout->stack_depth_max) == CUT;
	if (walk.cause == CUT_COPY_ENDED && walker->joins && !record->sample.asleep_since_ns)
		walk.cause = why_copy_ended(layout, &record->sample);
	return (struct prepared_stack){ walk.depth, truncated ? walk.cause ?: CUT_OTHER : NOT_CUT };
}

void expect_stack(struct stack_walker *walker, const struct kernel_record *record)
{
	const struct kernel_sample *sample = &record->sample;
	known_code_expect(&walker->known, sample->ip);
	for (size_t i = 2; i < MIN(sample->callchain_length, (uint64_t)EXPECTED_CALLERS); i++)
		__builtin_prefetch(known_site_slot(
			&walker->known, load_u64(sample->callchain + i * sizeof(uint64_t))));
}

void prepare_stack(struct stack_walker *walker, const struct kernel_layout *layout,
		   const struct kernel_record *record, byte_vector *room)
{
	expect_stack(walker, record);
	struct prepared_stack found = walk_sample(walker, layout, record);
	vector_append(room, &found, sizeof(found));
	vector_append(room, walker->locations, found.depth * sizeof(*walker->locations));
}

struct stack locate_stack(struct stack_walker *walker, const struct kernel_layout *layout,
			  const struct kernel_record *record)
{
	const struct prepared_stack *prepared = walker->prepared;
	struct prepared_stack found = prepared ? *prepared : walk_sample(walker, layout, record);
	walker->stacks[found.cause]++;
	return (struct stack){ prepared ? (const struct location *)(prepared + 1)
					: walker->locations,
			       found.depth, found.cause != NOT_CUT };
}

struct stack locate_user_stack(struct stack_walker *walker, const struct kernel_layout *layout,
			       const struct kernel_record *record)
{
	struct stack stack = locate_stack(walker, layout, record);
	/* Its chain leaves the kernel out, so only the sample's own address is there. */
	if (side_of_sample(record) != SIDE_USER) {
		stack.locations++;
		stack.depth--;
	}
	return stack;
}
