#include "symbols/source/line_table.h"

#include "base/arithmetic.h"

#include <dwarf.h>

struct line_program {
	struct cursor code, names;
	uint16_t version;
	uint8_t offset_bytes;
	uint8_t instruction_bytes, line_range, first_special;
	int8_t line_base;
	const uint8_t *operand_counts; /* of the opcodes from 1 to before `first_special` */

	line_table *table;
	bool outlines; /* a row stands for a whole sequence */
	size_t kept; /* the rows of the sequences that have ended */
	struct line_row now, last; /* only their starts are set */
	bool begun, dropped; /* of the present sequence */
};

static bool read_header(struct line_program *program, struct cursor section)
{
	uint64_t size = cursor_u32(&section);
	size_t offset_bytes = size == UINT32_MAX ? 8 : 4;
	struct cursor code =
		cursor_slice(&section, offset_bytes == 8 ? cursor_u64(&section) : size);
	uint16_t version = cursor_u16(&code);
	cursor_bytes(&code, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
	struct cursor header = cursor_slice(&code, cursor_unsigned(&code, offset_bytes));
	program->code = code;
	program->instruction_bytes = cursor_u8(&header);
	cursor_bytes(&header, version >= 4 ? 2 : 1); /* for VLIW, and for breakpoints */
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->first_special = cursor_u8(&header);
	program->operand_counts = cursor_bytes(&header, program->first_special - UINT64_C(1));
	program->names = header;
	program->version = version;
	program->offset_bytes = (uint8_t)offset_bytes;
	return !header.failed && version >= 2 && version <= 5 && program->line_range;
}

/* A row holds up to the next one, so of several at one address the last does. */
static void add_row(struct line_program *program)
{
	if (!program->begun)
		program->dropped = !program->now.start || program->now.start >= UINT64_MAX - 1;
	program->last.end = program->now.start;
	line_table *table = program->table;
	if (program->begun && !program->dropped && program->last.start < program->last.end) {
		if (program->outlines && table->count > program->kept &&
		    vector_last(table)->end == program->last.start)
			vector_last(table)->end = program->last.end;
		else
			vector_push(table, program->last);
	}
	program->begun = true;
	program->last = program->now;
}

static void begin_sequence(struct line_program *program)
{
	program->kept = program->table->count;
	program->now = (struct line_row){ .file = 1, .line = 1 };
	program->begun = false;
}

static void run_extended(struct line_program *program)
{
	struct cursor operands = cursor_slice(&program->code, cursor_varint(&program->code));
	uint8_t opcode = cursor_u8(&operands);
	if (opcode == DW_LNE_set_address) {
		program->now.start = cursor_unsigned(&operands, MIN(cursor_left(&operands), 8U));
		/* The mark of dropped code is lost once the address moves on. */
		if (!program->begun) {
			add_row(program);
			program->last.start = UINT64_MAX;
		}
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(program);
		begin_sequence(program);
	}
}

static uint32_t read_signed(struct cursor *code)
{
	uint64_t value = 0, weight = 1;
	uint8_t byte;
	do {
		byte = cursor_u8(code);
		value += (byte & 0x7f) * weight;
		weight <<= 7;
	} while (byte & 0x80);
	return (uint32_t)(byte & 0x40 ? value - weight : value);
}

static void advance(struct line_program *program, uint64_t instructions)
{
	program->now.start += instructions * program->instruction_bytes;
}

static void run_opcode(struct line_program *program, uint8_t opcode)
{
	struct cursor *code = &program->code;
	if (opcode >= program->first_special) {
		uint8_t steps = opcode - program->first_special;
		advance(program, steps / program->line_range);
		program->now.line += (uint32_t)(program->line_base + steps % program->line_range);
		add_row(program);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended(program);
		break;
	case DW_LNS_copy:
		add_row(program);
		break;
	case DW_LNS_advance_pc:
		advance(program, cursor_varint(code));
		break;
	case DW_LNS_advance_line:
		program->now.line += read_signed(code);
		break;
	case DW_LNS_set_file:
		program->now.file = (uint32_t)cursor_varint(code);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (UINT8_MAX - program->first_special) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->now.start += cursor_u16(code);
		break;
	default:
		for (uint8_t i = 0; i < program->operand_counts[opcode - 1] && !code->failed; i++)
			cursor_varint(code);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(b->line, a->line);
}

/* What the opcodes do to the address. */
struct skimmer {
	uint8_t steps[256], sizes[256]; /* a size of 0 is for those that need more care */
};

static void skimmer_fit(struct skimmer *skimmer, const struct line_program *program)
{
	*skimmer = (struct skimmer){ 0 };
	if (program->first_special <= DW_LNS_const_add_pc)
		return;
	for (size_t opcode = program->first_special, steps = 0; opcode <= UINT8_MAX;
	     opcode += program->line_range)
		memset(skimmer->steps + opcode, (int)steps++,
		       MIN(program->line_range, 256 - opcode));
	memset(skimmer->sizes + program->first_special, 1, 256 - program->first_special);
	skimmer->steps[DW_LNS_const_add_pc] = skimmer->steps[UINT8_MAX];
	skimmer->sizes[DW_LNS_const_add_pc] = skimmer->sizes[DW_LNS_copy] =
		skimmer->sizes[DW_LNS_negate_stmt] = 1;
	skimmer->sizes[DW_LNS_set_column] = skimmer->sizes[DW_LNS_set_file] =
		skimmer->sizes[DW_LNS_advance_line] = 2;
}

/* Runs the common opcodes for their addresses alone, with no branch that a CPU could misjudge. */
static void skim(struct line_program *program, const struct skimmer *skimmer)
{
	const uint8_t *at = program->code.at, *end = at + cursor_left(&program->code);
	uint64_t steps = 0;
	while (end - at >= 3) {
		unsigned size = skimmer->sizes[*at], has_operand = size >> 1;
		unsigned is_long = has_operand & at[1] >> 7;
		if (!size || is_long & at[2] >> 7)
			break;
		steps += skimmer->steps[*at];
		at += size + is_long;
	}
	cursor_bytes(&program->code, (uint64_t)(at - program->code.at));
	advance(program, steps);
	add_row(program);
}

static void run_program(line_table *table, struct cursor section, bool outlines)
{
	struct line_program program = { .table = table, .outlines = outlines };
	if (!read_header(&program, section))
		return;
	begin_sequence(&program);
	struct skimmer skimmer;
	if (outlines)
		skimmer_fit(&skimmer, &program);
	while (cursor_left(&program.code)) {
		run_opcode(&program, cursor_u8(&program.code));
		if (outlines && program.begun && program.last.start != UINT64_MAX)
			skim(&program, &skimmer);
	}
	table->count = program.kept;
}

void line_table_read(line_table *table, struct cursor section)
{
	run_program(table, section, false);
	size_t in_order = 1;
	while (in_order < table->count &&
	       table->items[in_order - 1].start < table->items[in_order].start)
		in_order++;
	if (in_order < table->count)
		vector_sort(table, compare_rows);
}

void line_table_outline(line_table *table, struct cursor section)
{
	run_program(table, section, true);
}

struct cursor line_table_names(struct cursor section, size_t *offset_bytes)
{
	struct line_program program = { 0 };
	if (!read_header(&program, section) || program.version < 5)
		cursor_fail(&program.names);
	*offset_bytes = program.offset_bytes;
	return program.names;
}

const struct line_row *line_table_find(const line_table *table, uint64_t address)
{
	size_t started = 0;
	for (size_t high = table->count; started < high;) {
		size_t middle = started + (high - started) / 2;
		if (table->items[middle].start <= address)
			started = middle + 1;
		else
			high = middle;
	}
	return started && address < table->items[started - 1].end ? &table->items[started - 1]
								  : NULL;
}
