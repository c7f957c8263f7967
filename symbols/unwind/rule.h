/* How to get from the registers at one address to those of its caller. */
#pragma once

#include "base/string_table.h"
#include "symbols/unwind/expression.h"
#include "symbols/unwind/x86_code.h"

enum rule_kind {
	RULE_NONE, /* nothing is known of this code */
	RULE_DEAD_END, /* nor may its frame pointer be believed */
	RULE_CALLED,
	RULE_CHAINED, /* only the kernel's chain of frame pointers leads on */
	RULE_SIGNAL, /* the "caller" was interrupted, and made no call */
	RULE_OUTERMOST,
};

/* A rule that is not exact to the instruction is wrong while a frame is being opened or closed. */
enum rule_opening {
	OPENS_AS_DESCRIBED,
	OPENS_AS_GO, /* the frame is open unless the frame pointer is where its size says */
	/* These count only if the stack has a return address where `open` says. */
	OPENS_HERE,
	OPENS_IF_UNALIGNED, /* the JVM aligns the stack in every whole frame */
	OPENS_IN_DOUBT, /* that address may be left over from an earlier call */
};

/* What the first instructions of a function with no rule show. */
enum prologue {
	PROLOGUE_UNSEEN,
	PROLOGUE_SETS_FRAME_POINTER,
	PROLOGUE_LACKS_FRAME_POINTER,
};

/* The canonical frame address (CFA) is the stack pointer of the caller. */
struct saved_register {
	struct expression expression; /* if empty, the register lies at the CFA plus `offset` */
	int32_t offset;
	uint8_t number;
	bool is_value; /* the expression gives the value itself, and not its address */
};

struct rule {
	struct expression cfa_expression; /* if empty, the CFA is a register plus an offset */
	int32_t cfa_offset;
	uint8_t cfa_register;
	uint8_t link; /* the register that holds the return address, once it is restored */
	uint8_t kind; /* enum rule_kind */
	bool links_frames; /* it has saved the frame pointer and set its own */
	bool spares_frame_pointer; /* it has left its caller's in the register */
	bool skips_caller; /* what it finds may be the caller's caller */
	bool has_no_call; /* a return to it follows no call, so its place is the byte after */
	bool is_main, is_start; /* the second: the C library starts a thread or main() from here */
	uint8_t opening; /* enum rule_opening */
	uint8_t prologue; /* enum prologue, with RULE_NONE */
	struct open_frame open;
	uint32_t saved_count;
	struct saved_register saved[REGISTERS_MAX];
};

/* Most rules say no more of a caller's place than this. Offsets are in bytes. */
struct plain_rule {
	enum __attribute__((packed)) {
		PLAIN_NOT, /* the whole rule is needed */
		PLAIN_BY_SP, /* the CFA is the stack pointer plus `cfa_offset` */
		PLAIN_BY_FP,
		PLAIN_OUTERMOST,
	} kind;
	int32_t cfa_offset;
	int32_t link_offset,
		fp_offset; /* from the CFA; the second is 0 if the register is spared */
};

/* The registers that plain rules use. */
struct plain_frame {
	uint64_t pc, sp, fp;
};

/* Only the first `saved_count` saved registers of a stored rule exist. */
static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, saved) + rule->saved_count * sizeof(*rule->saved);
}

/* These fill a rule of all zeros. Expressions live in `expressions`. */
void rule_from_frame(struct rule *rule, const struct machine *machine, Dwarf_Frame *frame,
		     struct string_table *expressions);
/* For code that has saved nothing since it was called, and moved the stack by so many bytes. */
void rule_after_push(struct rule *rule, const struct machine *machine, int32_t bytes);
/* For code that keeps its frame record at the top of its frame. */
void rule_by_frame_pointer(struct rule *rule, const struct machine *machine);
void rule_in_open_frame(struct rule *rule, const struct machine *machine, struct open_frame frame);
/* Without a frame of its own, the chain lacks its caller. */
void rule_by_chain(struct rule *rule, bool has_frame);
/* For the code to which a signal handler returns. */
void rule_at_signal_return(struct rule *rule, const struct machine *machine);

/* Whether the frame pointer in `registers` points at this very frame's record. */
bool rule_owns_frame_pointer(const struct rule *rule, const struct machine *machine,
			     const struct registers *registers);
/* Turns `registers` into the caller's. False if the sample does not hold enough for that. */
bool rule_apply(const struct rule *rule, const struct machine *machine,
		const struct stack_copy *stack, struct registers *registers);

/* For a rule at a return address. */
struct plain_rule rule_as_plain(const struct rule *rule, const struct machine *machine);

/* As rule_apply(), but false also says that only the whole rule can tell. */
static inline bool plain_rule_apply(struct plain_rule rule, const struct machine *machine,
				    const struct stack_copy *stack, struct plain_frame *frame)
{
	uint64_t cfa =
		(rule.kind == PLAIN_BY_FP ? frame->fp : frame->sp) + (uint64_t)rule.cfa_offset;
	uint64_t link_at = cfa + (uint64_t)rule.link_offset, fp_at = cfa + (uint64_t)rule.fp_offset;
	if (cfa < frame->sp || link_at < frame->sp || fp_at < frame->sp ||
	    !stack_copy_load(stack, link_at, &frame->pc) ||
	    (rule.fp_offset && !stack_copy_load(stack, fp_at, &frame->fp)))
		return false;
	frame->pc &= machine->address_mask;
	frame->sp = cfa;
	return true;
}
