#include "symbols/machine_code/arm64.h"

#include "base/arithmetic.h"

/* In a pattern, a letter stands for a field of the word; any other character stands for itself. */
struct form {
	uint32_t mask, value;
	const char *pattern;
};

static const struct {
	uint32_t mask, value;
	enum flow flow;
	uint8_t shift, bits; /* of its distance in words, if it has one */
} branches[] = {
	{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 }, /* b */
	{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 }, /* bl */
	{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 }, /* b.cond, bc.cond */
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 }, /* tbz, tbnz */
	{ 0x7e000000, 0x74000000, FLOW_BRANCH, 5, 9 }, /* cbgt and its kin */
	{ 0xfefff000, 0xd61f0000, FLOW_JUMP }, /* br, braa */
	{ 0xfefff000, 0xd63f0000, FLOW_CALL }, /* blr, blraa */
	{ 0xfffff000, 0xd65f0000, FLOW_RETURN }, /* ret, retaa, retaasppcr */
	{ 0xfffff000, 0xd69f0000, FLOW_RETURN }, /* eret, eretaa */
	{ 0xffc0001f, 0x5500001f, FLOW_RETURN }, /* retaasppc */
	{ 0xffe0001f, 0xd4200000, FLOW_TRAP }, /* brk */
	{ 0xffe0001f, 0xd4400000, FLOW_TRAP }, /* hlt */
	{ 0xffff0000, 0x00000000, FLOW_TRAP }, /* udf */
};

/*
 * S, T, N and M are registers, and U is N where 31 is no stack pointer. O is the operation, A and R
 * say that it acquires and releases, as do Q and L of a swap, and Z is its size. K is a key.
 */
static const struct form forms[] = {
	{ 0x3fa08c1f, 0x3820001f, "stORZ S, [N]" },
	{ 0x3f208c00, 0x38200000, "ldOARZ S, T, [N]" },
	{ 0x3f20fc00, 0x38208000, "swpARZ S, T, [N]" },
	{ 0x3fa07c00, 0x08a07c00, "casQLZ S, T, [N]" },
	{ 0x3ffffc00, 0x38bfc000, "ldaprZ T, [N]" },
	{ 0xfffffbff, 0xd65f0bff, "retaK" },
	{ 0xfffff81f, 0xd61f081f, "braKz U" },
	{ 0xfffff81f, 0xd63f081f, "blraKz U" },
	{ 0xfffff800, 0xd71f0800, "braK U, M" },
	{ 0xfffff800, 0xd73f0800, "blraK U, M" },
	{ UINT32_MAX, 0xd50320ff, "xpaclri" },
	{ UINT32_MAX, 0xd503233f, "paciasp" },
	{ UINT32_MAX, 0xd503237f, "pacibsp" },
	{ UINT32_MAX, 0xd50323bf, "autiasp" },
	{ UINT32_MAX, 0xd50323ff, "autibsp" },
	{ UINT32_MAX, 0xd503241f, "bti" },
	{ UINT32_MAX, 0xd503245f, "bti c" },
	{ UINT32_MAX, 0xd503249f, "bti j" },
	{ UINT32_MAX, 0xd50324df, "bti jc" },
};

void arm64_follow(uint32_t word, struct instruction *at)
{
	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		if ((word & branches[i].mask) != branches[i].value)
			continue;
		at->flow = branches[i].flow;
		uint64_t range = UINT64_C(1) << branches[i].bits,
			 words = word >> branches[i].shift & (range - 1);
		if (branches[i].bits)
			at->target = at->address + 4 * (words < range / 2 ? words : words - range);
	}
}

static const char *register_name(char width, uint32_t number, const char *last, struct arena *arena)
{
	return (number & 31) == 31 ? last : arena_printf(arena, "%c%u", width, number & 31);
}

/* NULL if the letter stands for itself. */
static const char *field(char letter, uint32_t word, struct arena *arena)
{
	static const char *const operations[] = { "add",  "clr",  "eor",  "set",
						  "smax", "smin", "umax", "umin" };
	bool is_wide = word >> 30 == 3;
	switch (letter) {
	case 'S':
	case 'T':
		return register_name(is_wide ? 'x' : 'w', letter == 'S' ? word >> 16 : word,
				     is_wide ? "xzr" : "wzr", arena);
	case 'N':
	case 'U':
	case 'M':
		return register_name('x', letter == 'M' ? word : word >> 5,
				     letter == 'U' ? "xzr" : "sp", arena);
	case 'O':
		return operations[word >> 12 & 7];
	case 'A':
	case 'Q':
		return word >> (letter == 'A' ? 23 : 22) & 1 ? "a" : "";
	case 'R':
	case 'L':
		return word >> (letter == 'R' ? 22 : 15) & 1 ? "l" : "";
	case 'Z':
		return word >> 31 ? "" : word >> 30 ? "h" : "b";
	case 'K':
		return word >> 10 & 1 ? "b" : "a";
	default:
		return NULL;
	}
}

const char *arm64_newer_text(uint32_t word, struct arena *arena)
{
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if ((word & form->mask) != form->value)
			continue;
		char text[64], *end = text;
		for (const char *letter = form->pattern; *letter; letter++)
			end = stpcpy(end, field(*letter, word, arena) ?: (char[]){ *letter, '\0' });
		return arena_strdup(arena, text);
	}
	return NULL;
}
