#include "symbols/source/line_index.h"

#include <dwarf.h>

enum {
	COLUMNS_MAX = 8,
	MD5_BYTES = 16,
};

/* The folders of a unit, or its files. */
struct entry_table {
	struct cursor *bytes;
	uint64_t contents[COLUMNS_MAX], forms[COLUMNS_MAX];
	uint8_t columns;
	uint64_t left;
};

struct entry {
	const char *path;
	uint64_t folder;
};

static struct entry_table begin_entries(struct cursor *bytes)
{
	struct entry_table table = { bytes, .columns = cursor_u8(bytes) };
	if (!table.columns || table.columns > COLUMNS_MAX)
		cursor_fail(bytes);
	for (uint8_t i = 0; i < table.columns && !bytes->failed; i++) {
		table.contents[i] = cursor_varint(bytes);
		table.forms[i] = cursor_varint(bytes);
	}
	table.left = cursor_varint(bytes);
	return table;
}

static bool next_entry(struct entry_table *table, struct cursor texts, size_t offset_bytes,
		       struct entry *entry)
{
	struct cursor *bytes = table->bytes;
	if (bytes->failed || !table->left--)
		return false;
	*entry = (struct entry){ 0 };
	for (uint8_t i = 0; i < table->columns; i++) {
		uint64_t form = table->forms[i], number = 0;
		const char *text = NULL;
		if (form == DW_FORM_line_strp) {
			uint64_t offset = cursor_unsigned(bytes, offset_bytes);
			text = offset < cursor_left(&texts) ? (const char *)texts.at + offset
							    : NULL;
		} else if (form == DW_FORM_string) {
			text = cursor_string(bytes);
		} else if (form == DW_FORM_udata) {
			number = cursor_varint(bytes);
		} else if (form == DW_FORM_data1 || form == DW_FORM_data2) {
			number = cursor_unsigned(bytes, form == DW_FORM_data1 ? 1 : 2);
		} else if (form != DW_FORM_data16 || !cursor_bytes(bytes, MD5_BYTES)) {
			cursor_fail(bytes);
		}
		if (table->contents[i] == DW_LNCT_path)
			entry->path = text;
		else if (table->contents[i] == DW_LNCT_directory_index)
			entry->folder = number;
	}
	if (!entry->path)
		cursor_fail(bytes);
	return !bytes->failed;
}

/* Without `keeps`, it only checks that the forms are known. */
static bool read_files(const struct line_index *index, struct line_unit *unit, bool keeps)
{
	size_t offset_bytes;
	struct cursor bytes = line_table_names(unit->bytes, &offset_bytes);
	AUTO_VECTOR string_vector folders = { 0 };
	struct entry_table table = begin_entries(&bytes);
	struct entry entry;
	while (next_entry(&table, index->texts, offset_bytes, &entry))
		if (keeps)
			vector_push(&folders, entry.path);
	unit->folder = folders.count ? folders.items[0] : NULL;
	table = begin_entries(&bytes);
	while (next_entry(&table, index->texts, offset_bytes, &entry) && keeps)
		vector_push(&unit->files, (struct line_file){ entry.folder < folders.count
								      ? folders.items[entry.folder]
								      : NULL,
							      entry.path });
	return !bytes.failed;
}

bool line_index_read(struct line_index *index, struct cursor lines, struct cursor texts)
{
	/* With a NUL at its end, every offset in it is that of a whole text. */
	if (cursor_left(&texts) && texts.at[cursor_left(&texts) - 1])
		return false;
	index->texts = texts;
	while (cursor_left(&lines)) {
		struct line_unit unit = { lines };
		uint64_t size = cursor_u32(&lines);
		cursor_bytes(&lines, size == UINT32_MAX ? cursor_u64(&lines) : size);
		if (lines.failed || !read_files(index, &unit, false))
			return false;
		vector_push(&index->units, unit);
	}
	AUTO_VECTOR line_table sequences = { 0 };
	for (uint32_t i = 0; i < index->units.count; i++) {
		sequences.count = 0;
		line_table_outline(&sequences, index->units.items[i].bytes);
		/* Of the units that define one function, the linker keeps the first's code. */
		vector_for_each(sequence, &sequences)
			vector_push(&index->spans,
				    (struct span){ sequence->start, sequence->end, ~i });
	}
	spans_seal(&index->spans);
	return index->spans.count;
}

void line_index_deinit(struct line_index *index)
{
	vector_for_each(unit, &index->units) {
		vector_deinit(&unit->rows);
		vector_deinit(&unit->files);
	}
	vector_deinit(&index->units);
	vector_deinit(&index->spans);
	*index = (struct line_index){ 0 };
}

const struct line_unit *line_index_find(struct line_index *index, uint64_t address)
{
	const struct span *span = spans_find(&index->spans, address);
	struct line_unit *unit = span ? &index->units.items[~span->owner] : NULL;
	if (unit && !unit->is_read) {
		unit->is_read = true;
		read_files(index, unit, true);
		line_table_read(&unit->rows, unit->bytes);
	}
	return unit;
}
