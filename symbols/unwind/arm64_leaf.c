#include "symbols/unwind/arm64_leaf.h"

static const struct {
	uint32_t mask, bits;
} SPOILERS[] = {
	{ 0xfc000000, 0x94000000 }, /* bl */
	{ 0xfee00000, 0xd6200000 }, /* blr */
	{ 0x3f00001f, 0x1100001f }, /* add or sub of a constant, into sp */
	{ 0x3fe0001f, 0x0b20001f }, /* the same of a register */
	{ 0x3a8003e0, 0x288003e0 }, /* ldp or stp that writes sp back */
	{ 0x3b2007e0, 0x380007e0 }, /* ldr or str that does */
};

bool arm64_is_bare_leaf(struct cursor code)
{
	while (cursor_left(&code) >= sizeof(uint32_t)) {
		uint32_t instruction = cursor_u32(&code);
		for (size_t i = 0; i < ARRAY_SIZE(SPOILERS); i++)
			if ((instruction & SPOILERS[i].mask) == SPOILERS[i].bits)
				return false;
	}
	return true;
}
