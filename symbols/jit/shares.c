#include "symbols/jit/shares.h"

#include "base/arithmetic.h"

enum {
	SHARES_MAX = 256,
	PIECE_BYTES_MAX = 1 << 28,
};

void jit_commons_deinit(struct jit_commons *commons)
{
	vector_for_each(piece, &commons->pieces) {
		jit_lines_deinit(*piece);
		free(*piece);
	}
	vector_deinit(&commons->pieces);
	map_deinit(&commons->by_inode);
}

static struct jit_lines *piece_of(struct jit_commons *commons, const struct mapping *mapping)
{
	/* The inodes of System V's segments are their ids, which other memory may have too. */
	uint64_t device = (uint64_t)mapping->major << 33 | (uint64_t)mapping->minor << 1 |
			  !strncmp(mapping->path, "/SYSV", strlen("/SYSV"));
	uint32_t index = *map_insert(&commons->by_inode, device, mapping->inode,
				     (uint32_t)commons->pieces.count);
	if (index == commons->pieces.count)
		vector_push(&commons->pieces, xcalloc(1, sizeof(struct jit_lines)));
	return commons->pieces.items[index];
}

/* A change of protection is reported as a mapping too, of any part. */
bool jit_shares_map(jit_shares *shares, struct jit_commons *commons, const struct mapping *mapping)
{
	struct jit_share new = { mapping->is_shared ? piece_of(commons, mapping) : NULL,
				 mapping->start, mapping->start + mapping->size,
				 mapping->start - mapping->offset };
	for (size_t i = shares->count; i-- > 0;) {
		struct jit_share old = shares->items[i];
		bool is_same = old.lines == new.lines &&old.bias == new.bias;
		if (is_same && old.start <= mapping->start &&
		    mapping->start + mapping->size <= old.end)
			return false;
		if (is_same) {
			new.start = MIN(new.start, old.start);
			new.end = MAX(new.end, old.end);
		}
		if (is_same ||
		    (old.start < mapping->start + mapping->size && mapping->start < old.end))
			shares->items[i] = shares->items[--shares->count];
	}
	if (!new.lines || shares->count == SHARES_MAX)
		return false;
	vector_push(shares, new);
	return true;
}

const struct jit_share *jit_shares_find(const jit_shares *shares, uint64_t address)
{
	vector_for_each(share, shares)
		if (address >= share->start && address < share->end)
			return share;
	return NULL;
}

void jit_shares_publish(const jit_shares *shares, struct jit_lines *own, size_t first)
{
	for (size_t i = first; shares->count && i < own->all.count; i++) {
		struct jit_line line = own->all.items[i];
		const struct jit_share *share = jit_shares_find(shares, line.start);
		if (!share || line.is_shared || share->lines->bytes > PIECE_BYTES_MAX)
			continue;
		own->all.items[i].is_shared = true;
		line.start -= share->bias;
		if (line.doubt)
			line.doubt = jit_lines_add_doubt(share->lines,
							 own->doubts.items[line.doubt - 1]);
		if (jit_range_is_valid(line.start, line.size))
			jit_lines_insert(share->lines, line);
	}
}
