#include "symbols/elf/go_table.h"

#include "base/arithmetic.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

enum {
	SECTION_BYTES_MAX = 1 << 30,
	TEXT_BYTES_MAX = 1 << 16,
	UNKNOWN = -1,
	CHECKED_TREES = 32,
};

/* Offsets in a function's record, the runtime's _func. */
enum {
	RECORD_NAME = 4,
	RECORD_FRAME_SIZES = 16,
	RECORD_FILES = 20,
	RECORD_LINES = 24,
	RECORD_SERIES_COUNT = 28,
	RECORD_UNIT = 32,
	RECORD_START_LINE = 36, /* since Go 1.20 */
	RECORD_BYTES = 44, /* 4 fewer before Go 1.20. The last byte counts its extras */
	SERIES_OF_INLINED = 2,
	EXTRA_OF_INLINED = 3,
};

/* Words of the runtime's moduledata. */
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	/* One from here on leads to the extras: 38 in Go 1.18, 40 in 1.20 and 43 in 1.27. */
	MODULE_EXTRAS = 36,
	MODULE_WORDS = MODULE_EXTRAS + GO_EXTRAS_CANDIDATES,
};

static struct cursor from(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset);
	return bytes;
}

/* All ones past the end, which is also Go's mark for a missing entry. */
static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
	bytes = from(bytes, offset);
	uint32_t value = cursor_u32(&bytes);
	return bytes.failed ? UINT32_MAX : value;
}

static const char *text_at(struct cursor texts, uint64_t offset)
{
	texts = from(texts, offset);
	bool ends = memchr(texts.at, 0, MIN(cursor_left(&texts), (size_t)TEXT_BYTES_MAX));
	return ends && *texts.at ? (const char *)texts.at : NULL;
}

bool go_table_parse(struct go_table *table, struct cursor bytes)
{
	*table = (struct go_table){ 0 };
	struct cursor header = bytes;
	uint32_t magic = cursor_u32(&header);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&header))
		return false;
	table->before_1_20 = magic == MAGIC_1_18;
	table->instruction_bytes = cursor_u8(&header);
	size_t word = table->pointer_bytes = cursor_u8(&header);
	if (word != 4 && word != 8)
		return false;
	uint64_t count = cursor_unsigned(&header, word);
	cursor_array(&header, 2, word); /* the count of files, and a start that may be unset */
	struct cursor *parts[] = { &table->names, &table->units, &table->files, &table->values,
				   &table->functions };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = from(bytes, cursor_unsigned(&header, word));
	if (header.failed || count >= cursor_left(&table->functions) / 8)
		return false;
	table->function_count = (uint32_t)count;
	return count;
}

static struct cursor bytes_of(const struct elf_section *section)
{
	return section->header.sh_size <= SECTION_BYTES_MAX ? elf_section_bytes(section)
							    : cursor_over(NULL, 0);
}

/* lld leaves the pointers of position-independent files for the loader to fill in. */
static void relocate(const struct elf_file *file, uint64_t address, byte_vector *bytes)
{
	struct elf_section section = elf_file_section(file, ".rela.dyn");
	Elf_Data *data = elf_section_data(&section);
	GElf_Rela entry;
	for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
		uint64_t at = entry.r_offset - address, value = htole64((uint64_t)entry.r_addend);
		if (!GELF_R_SYM(entry.r_info) && at < bytes->count && bytes->count - at >= 8)
			memcpy(bytes->items + at, &value, 8);
	}
}

static uint64_t word_at(const struct go_table *table, struct cursor words, size_t index)
{
	words = from(words, index * table->pointer_bytes);
	return cursor_unsigned(&words, table->pointer_bytes);
}

/* The runtime's description of the program begins by pointing at the table and at its names. */
static bool read_module(struct go_table *table, const struct elf_file *file, uint64_t address,
			uint64_t names_address)
{
	struct elf_section section = elf_file_section(file, ".go.module");
	if (!section.handle)
		section = elf_file_section(file, ".noptrdata");
	struct cursor stored = bytes_of(&section);
	AUTO_VECTOR byte_vector bytes = { 0 };
	vector_append(&bytes, stored.at, cursor_left(&stored));
	relocate(file, section.header.sh_addr, &bytes);
	for (struct cursor at = cursor_over(bytes.items, bytes.count);
	     cursor_left(&at) / table->pointer_bytes >= MODULE_WORDS;
	     cursor_bytes(&at, table->pointer_bytes)) {
		if (word_at(table, at, 0) != address ||
		    word_at(table, at, MODULE_NAMES) != names_address)
			continue;
		table->text = word_at(table, at, MODULE_TEXT);
		for (size_t i = 0; i < GO_EXTRAS_CANDIDATES; i++)
			table->extras_candidates[i] = word_at(table, at, MODULE_EXTRAS + i);
		return true;
	}
	return false;
}

bool go_table_init(struct go_table *table, const struct elf_file *file)
{
	struct elf_section section = elf_file_section(file, ".gopclntab");
	if (!section.handle)
		section = elf_file_section(file, ".data.rel.ro.gopclntab");
	/* A C linker merges that with its like. */
	if (!section.handle && elf_file_section(file, ".noptrdata").handle)
		section = elf_file_section(file, ".data.rel.ro");
	/* Other data may look like a header, and each try reads the module's section anew. */
	int tries = 8;
	for (struct cursor at = bytes_of(&section); cursor_left(&at) && tries;
	     cursor_bytes(&at, 4)) {
		if (!go_table_parse(table, at))
			continue;
		uint64_t base = section.header.sh_addr;
		if (read_module(table, file, base + (uint64_t)(at.at - at.start),
				base + (uint64_t)(table->names.at - at.start)))
			return true;
		tries--;
	}
	*table = (struct go_table){ 0 };
	return false;
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	return table->text + u32_at(table->functions, 8 * index);
}

bool go_function_get(const struct go_table *table, uint32_t index, struct go_function *function)
{
	function->start = start_of(table, index);
	function->size = subtract_or_zero(start_of(table, index + 1), function->start);
	function->record =
		from(table->functions, u32_at(table->functions, 8 * (uint64_t)index + 4));
	function->name = text_at(table->names, u32_at(function->record, RECORD_NAME));
	return function->name && function->size &&
	       cursor_left(&function->record) >= RECORD_BYTES - 4;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint32_t started = 0;
	for (uint32_t high = table->function_count; started < high;) {
		uint32_t middle = started + (high - started) / 2;
		if (start_of(table, middle) <= address)
			started = middle + 1;
		else
			high = middle;
	}
	return started && go_function_get(table, started - 1, function) &&
	       address - function->start < function->size;
}

/* A series is pairs of a change of the value, in zigzag form, and the instructions it holds for. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint64_t field, uint64_t address)
{
	uint32_t offset = u32_at(function->record, field), value = UINT32_MAX;
	struct cursor series = from(table->values, offset);
	for (uint64_t end = function->start; offset;) {
		uint32_t change = (uint32_t)cursor_varint(&series);
		if (!change && end != function->start)
			break;
		value += change >> 1 ^ -(change & 1);
		end += cursor_varint(&series) * table->instruction_bytes;
		if (series.failed)
			break;
		if (address < end)
			return (int32_t)value;
	}
	return UNKNOWN;
}

struct go_position go_position_at(const struct go_table *table, const struct go_function *function,
				  uint64_t address)
{
	int32_t file = value_at(table, function, RECORD_FILES, address);
	int32_t line = value_at(table, function, RECORD_LINES, address);
	if (file < 0 || line < 0)
		return (struct go_position){ 0 };
	uint64_t entry = (uint64_t)u32_at(function->record, RECORD_UNIT) + (uint64_t)file;
	return (struct go_position){ text_at(table->files, u32_at(table->units, 4 * entry)),
				     (uint32_t)line };
}

uint32_t go_start_line(const struct go_table *table, const struct go_function *function)
{
	return table->before_1_20 ? go_position_at(table, function, function->start).line
				  : u32_at(function->record, RECORD_START_LINE);
}

static uint64_t fixed_bytes(const struct go_table *table)
{
	return RECORD_BYTES - 4 * table->before_1_20;
}

/* The offset in the extras of its tree of inlined calls; all ones if it has none. */
static uint32_t tree_of(const struct go_table *table, const struct go_function *function)
{
	uint64_t fixed = fixed_bytes(table);
	uint64_t series_count = u32_at(function->record, RECORD_SERIES_COUNT);
	if (series_count <= SERIES_OF_INLINED ||
	    u32_at(function->record, fixed - 4) >> 24 <= EXTRA_OF_INLINED)
		return UINT32_MAX;
	return u32_at(function->record, fixed + 4 * (series_count + EXTRA_OF_INLINED));
}

/* A call has its name, and then the offset of an instruction that stands at the call. */
static uint64_t name_of_call(const struct go_table *table, uint64_t tree, uint64_t index)
{
	return tree + (table->before_1_20 ? 20 * index + 12 : 16 * index + 4);
}

const char *go_inlined_at(const struct go_table *table, const struct go_function *function,
			  uint64_t *address, uint32_t *start_line)
{
	uint32_t tree = tree_of(table, function);
	if (!table->extras.start || tree == UINT32_MAX)
		return NULL;
	uint64_t field = fixed_bytes(table) + 4 * (uint64_t)SERIES_OF_INLINED;
	int32_t index = value_at(table, function, field, *address);
	if (index < 0)
		return NULL;
	uint64_t name = name_of_call(table, tree, (uint64_t)index);
	uint32_t call = u32_at(table->extras, name + 4);
	/* Callers come first in the tree, so that a walk outwards ends. */
	if (call >= function->size ||
	    value_at(table, function, field, function->start + call) >= index)
		return NULL;
	*address = function->start + call;
	*start_line = table->before_1_20 ? 0 : u32_at(table->extras, name + 8);
	return text_at(table->names, u32_at(table->extras, name));
}

/* Whether the first call of some trees has the start of a name, and lies in its function. */
static bool holds_trees(const struct go_table *table, struct cursor extras)
{
	struct go_function function;
	for (uint32_t i = 0, checked = 0; i < table->function_count && checked < CHECKED_TREES;
	     i++) {
		uint32_t tree = go_function_get(table, i, &function) ? tree_of(table, &function)
								     : UINT32_MAX;
		if (tree == UINT32_MAX)
			continue;
		checked++;
		uint64_t at = name_of_call(table, tree, 0);
		uint32_t name = u32_at(extras, at);
		if (!name || !text_at(table->names, name) || table->names.at[name - 1] ||
		    u32_at(extras, at + 4) >= function.size)
			return false;
	}
	return true;
}

bool go_table_read_inlined(struct go_table *table, const struct elf_file *file)
{
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		for (size_t i = 0; i < GO_EXTRAS_CANDIDATES; i++) {
			uint64_t within = table->extras_candidates[i] - section.header.sh_addr;
			if (!(section.header.sh_flags & SHF_ALLOC) ||
			    section.header.sh_type != SHT_PROGBITS ||
			    within >= section.header.sh_size)
				continue;
			struct cursor extras = from(bytes_of(&section), within);
			if (holds_trees(table, extras)) {
				table->extras = extras;
				return true;
			}
		}
	return false;
}

int32_t go_frame_size_at(const struct go_table *table, const struct go_function *function,
			 uint64_t address)
{
	return value_at(table, function, RECORD_FRAME_SIZES, address);
}
