#include "script/fragments.h"

void fragments_init(struct fragments *fragments, size_t key_count, const struct output *destination)
{
	fragments->on_terminal = destination->on_terminal;
	fragments->slot_count = 1;
	while (fragments->slot_count < key_count)
		fragments->slot_count *= 2;
	fragments->slots = xcalloc(fragments->slot_count, sizeof(*fragments->slots));
}

void fragments_deinit(struct fragments *fragments)
{
	for (size_t i = 0; i < fragments->slot_count; i++)
		if (fragments->slots[i].text.buffer.items)
			output_deinit(&fragments->slots[i].text);
	free(fragments->slots);
}
