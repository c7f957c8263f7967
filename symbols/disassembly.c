#include "symbols/disassembly.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "symbols/machine_code/arm64.h"
#include "symbols/machine_code/capstone.h"
#include "symbols/machine_code/x86_length.h"
#include "symbols/machine_code/zydis.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>

enum {
	ARM64_BYTES = 4,
	X86_BYTES_MAX = 15,
	DATA_ROW_BYTES = 8,
};

struct reading {
	const struct machine_code *code;
	struct arena *arena;
	struct zydis *zydis;
	struct capstone *capstone; /* unless there is that */
};

static void reading_deinit(struct reading *reading)
{
	free(reading->zydis);
	capstone_destroy(reading->capstone);
}

static struct error *reading_begin(struct reading *reading)
{
	bool is_x86 = reading->code->elf_machine == EM_X86_64;
	if (!is_x86 && reading->code->elf_machine != EM_AARCH64)
		return error_failure("only code for x86-64 and arm64 can be disassembled");
	if ((is_x86 && (reading->zydis = zydis_create())) ||
	    (reading->capstone = capstone_create(is_x86)))
		return NULL;
	return error_failure("cannot load the disassembler: %s", dlerror());
}

static struct instruction as_bytes(const struct reading *reading, size_t offset, size_t size,
				   enum flow flow)
{
	char text[sizeof(".byte 0x00") * X86_BYTES_MAX], *end = text;
	for (size_t i = 0; i < size; i++)
		end += snprintf(end, sizeof(".byte 0x00"), "%s0x%02x", i ? ", " : ".byte ",
				reading->code->bytes[offset + i]);
	return (struct instruction){ reading->code->address + offset, 0, (uint8_t)size, flow,
				     arena_strdup(reading->arena, text) };
}

/* From the text, which both libraries spell alike. */
static void follow_x86(struct instruction *at)
{
	static const struct {
		const char *start;
		enum flow flow;
	} names[] = {
		{ "call", FLOW_CALL },	{ "jmp", FLOW_JUMP },	 { "ljmp", FLOW_JUMP },
		{ "j", FLOW_BRANCH },	{ "loop", FLOW_BRANCH }, { "xbegin", FLOW_BRANCH },
		{ "ret", FLOW_RETURN }, { "ud", FLOW_TRAP },	 { "hlt", FLOW_TRAP },
		{ "int3", FLOW_TRAP },
	};
	const char *name = at->text;
	while ((starts_with(name, "notrack ") || starts_with(name, "bnd ") ||
		starts_with(name, "rep")) &&
	       strchr(name, ' '))
		name = strchr(name, ' ') + 1;
	for (size_t i = 0; i < ARRAY_SIZE(names) && at->flow == FLOW_NEXT; i++)
		if (*name == *names[i].start && starts_with(name, names[i].start))
			at->flow = names[i].flow;
	if (at->flow == FLOW_CALL || at->flow == FLOW_JUMP || at->flow == FLOW_BRANCH)
		at->target = strtoull(name + strcspn(name, " "), NULL, 0);
}

static struct instruction read_x86(const struct reading *reading, size_t offset)
{
	const uint8_t *bytes = reading->code->bytes + offset;
	size_t left = reading->code->size - offset;
	struct instruction at = { reading->code->address + offset };
	if (reading->zydis ? zydis_decode(reading->zydis, bytes, left, reading->arena, &at)
			   : capstone_decode(reading->capstone, bytes, left, reading->arena, &at)) {
		follow_x86(&at);
		return at;
	}
	size_t length = x86_escaped_length(bytes, left);
	return as_bytes(reading, offset, length ?: 1, length ? FLOW_UNKNOWN : FLOW_LOST);
}

static struct instruction read_arm64(const struct reading *reading, size_t offset)
{
	const uint8_t *bytes = reading->code->bytes + offset;
	uint32_t word;
	if (reading->code->size - offset < sizeof(word))
		return as_bytes(reading, offset, reading->code->size - offset, FLOW_LOST);
	memcpy(&word, bytes, sizeof(word));
	struct instruction at = { reading->code->address + offset, .size = ARM64_BYTES,
				  .text = arm64_newer_text(word, reading->arena) };
	if (!at.text &&
	    !capstone_decode(reading->capstone, bytes, ARM64_BYTES, reading->arena, &at))
		at = as_bytes(reading, offset, ARM64_BYTES, FLOW_UNKNOWN);
	arm64_follow(word, &at);
	return at;
}

static struct instruction read_at(const struct reading *reading, size_t offset)
{
	return reading->code->elf_machine == EM_X86_64 ? read_x86(reading, offset)
						       : read_arm64(reading, offset);
}

/* False unless the stretch is all instructions, of which the last ends with it. */
static bool sweep(const struct reading *reading, size_t from, size_t to,
		  instruction_vector *instructions)
{
	bool is_code = true;
	for (size_t offset = from; offset < to; offset += vector_last(instructions)->size) {
		struct instruction at = read_at(reading, offset);
		if (at.size > to - offset)
			at = as_bytes(reading, offset, to - offset, FLOW_LOST);
		is_code &= at.flow != FLOW_LOST;
		vector_push(instructions, at);
	}
	return is_code;
}

struct error *disassemble(const struct machine_code *code, struct arena *arena,
			  instruction_vector *instructions)
{
	CLEANUP(reading_deinit) struct reading reading = { code, arena };
	TRY(reading_begin(&reading));
	sweep(&reading, 0, code->size, instructions);
	return NULL;
}

/* The instructions that control is known to reach. */
struct reach {
	instruction_vector found;
	u32_vector number_at; /* for each offset, from 1; 0 where none begins */
	bool has_computed_jump;
};

static void reach_deinit(struct reach *reach)
{
	vector_deinit(&reach->found);
	vector_deinit(&reach->number_at);
}

static void follow_from(const struct reading *reading, uint64_t start, struct reach *reach)
{
	AUTO_VECTOR u64_vector pending = { 0 };
	vector_push(&pending, start);
	while (pending.count) {
		uint64_t offset = pending.items[--pending.count];
		if (offset >= reading->code->size || reach->number_at.items[offset])
			continue;
		struct instruction at = read_at(reading, offset);
		vector_push(&reach->found, at);
		reach->number_at.items[offset] = (uint32_t)reach->found.count;
		reach->has_computed_jump |= at.flow == FLOW_JUMP && !at.target;
		if (at.target)
			vector_push(&pending, at.target - reading->code->address);
		if (falls_through(&at))
			vector_push(&pending, offset + at.size);
	}
}

/* Padding, handlers of exceptions and the cases of a switch are code too, and read as such. */
static void add_unreached(const struct reading *reading, const struct reach *reach, size_t from,
			  size_t to, instruction_vector *instructions)
{
	size_t before = instructions->count;
	if (sweep(reading, from, to, instructions) || reach->has_computed_jump)
		return;
	instructions->count = before;
	for (; from < to; from += DATA_ROW_BYTES)
		vector_push(
			instructions,
			as_bytes(reading, from, MIN(to - from, (size_t)DATA_ROW_BYTES), FLOW_LOST));
}

struct error *disassemble_function(const struct machine_code *code, const u64_vector *ran,
				   struct arena *arena, instruction_vector *instructions)
{
	/* Where all have one length, data cannot put a reading out of step. */
	if (code->elf_machine != EM_X86_64)
		return disassemble(code, arena, instructions);
	CLEANUP(reading_deinit) struct reading reading = { code, arena };
	TRY(reading_begin(&reading));
	CLEANUP(reach_deinit) struct reach reach = { 0 };
	vector_resize(&reach.number_at, code->size);
	follow_from(&reading, 0, &reach);
	vector_for_each(offset, ran)
		follow_from(&reading, *offset, &reach);
	for (size_t offset = 0, next; offset < code->size; offset = next) {
		for (next = offset + 1; next < code->size && !reach.number_at.items[next];)
			next++;
		struct instruction at = reach.found.items[reach.number_at.items[offset] - 1];
		at.size = (uint8_t)MIN((size_t)at.size, next - offset);
		vector_push(instructions, at);
		add_unreached(&reading, &reach, offset + at.size, next, instructions);
	}
	return NULL;
}
