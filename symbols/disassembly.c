#include "symbols/disassembly.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/late_library.h"
#include "base/output.h"
#include "symbols/x86_length.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

enum {
	ARM64_BYTES = 4,
};

static bool is_one_of(const char *mnemonic, const char *words)
{
	size_t length = strlen(mnemonic);
	for (const char *at = words; (at = strstr(at, mnemonic)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static enum flow flow_of(const char *mnemonic, bool is_x86)
{
	/* After a prefix such as bnd, notrack or repz. */
	const char *last = strrchr(mnemonic, ' ');
	mnemonic = last ? last + 1 : mnemonic;
	if (starts_with(mnemonic, "ret"))
		return FLOW_RETURN;
	if (is_x86)
		return starts_with(mnemonic, "call")			   ? FLOW_CALL
		       : starts_with(mnemonic, "jmp")			   ? FLOW_JUMP
		       : *mnemonic == 'j' || starts_with(mnemonic, "loop") ? FLOW_BRANCH
									   : FLOW_NEXT;
	if (is_one_of(mnemonic, " bl blr "))
		return FLOW_CALL;
	if (is_one_of(mnemonic, " b br "))
		return FLOW_JUMP;
	return starts_with(mnemonic, "b.") || is_one_of(mnemonic, " cbz cbnz tbz tbnz ")
		       ? FLOW_BRANCH
		       : FLOW_NEXT;
}

/* It is the last operand, and a bare number. */
static uint64_t target_of(const char *operands, bool is_x86)
{
	const char *last = is_x86 ? operands : strrchr(operands, '#');
	char *end;
	uint64_t target = last ? strtoull(last + !is_x86, &end, 0) : 0;
	return target && !*end ? target : 0;
}

static struct instruction known(const cs_insn *decoded, bool is_x86, struct arena *arena)
{
	enum flow flow = flow_of(decoded->mnemonic, is_x86);
	return (struct instruction){
		decoded->address,
		flow == FLOW_NEXT || flow == FLOW_RETURN ? 0 : target_of(decoded->op_str, is_x86),
		(uint8_t)decoded->size,
		flow,
		arena_printf(arena, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
			     decoded->op_str),
	};
}

static struct instruction unknown(const uint8_t *code, size_t size, uint64_t address,
				  struct arena *arena)
{
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = 0; i < MAX(size, (size_t)1); i++)
		output_printf(&text, "%s0x%02x", i ? ", " : ".byte ", code[i]);
	return (struct instruction){ address, 0, (uint8_t)MAX(size, (size_t)1),
				     size ? FLOW_UNKNOWN : FLOW_LOST,
				     arena_strdup(arena, output_text(&text)) };
}

struct decoder {
	void *library;
	csh handle;
	cs_insn *decoded;
};

static void *checked_realloc(void *memory, size_t size)
{
	return CHECK_MEMORY(realloc(memory, size));
}

/* False if the library cannot be loaded. */
static bool decoder_init(struct decoder *decoder, bool is_x86)
{
	char name[32];
	snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
	void *library = decoder->library = late_library(name);
	if (!library)
		return false;
	/* Capstone does not check all of its allocations. */
	cs_opt_mem checked = { xmalloc, xcalloc, checked_realloc, free, vsnprintf };
	FUNCTION_OF(library, cs_option)(0, CS_OPT_MEM, (size_t)&checked);
	if (FUNCTION_OF(library, cs_open)(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
					  is_x86 ? CS_MODE_64 : CS_MODE_ARM, &decoder->handle))
		out_of_memory();
	if (is_x86)
		FUNCTION_OF(library, cs_option)(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	decoder->decoded = FUNCTION_OF(library, cs_malloc)(decoder->handle);
	if (!decoder->decoded)
		out_of_memory();
	return true;
}

static void decoder_deinit(struct decoder *decoder)
{
	if (decoder->decoded)
		FUNCTION_OF(decoder->library, cs_free)(decoder->decoded, 1);
	if (decoder->handle)
		FUNCTION_OF(decoder->library, cs_close)(&decoder->handle);
}

struct error *disassemble(uint16_t elf_machine, const uint8_t *code, size_t size, uint64_t address,
			  struct arena *arena, instruction_vector *instructions)
{
	bool is_x86 = elf_machine == EM_X86_64;
	if (!is_x86 && elf_machine != EM_AARCH64)
		return error_failure("only code for x86-64 and arm64 can be disassembled");
	CLEANUP(decoder_deinit) struct decoder decoder = { 0 };
	if (!decoder_init(&decoder, is_x86))
		return error_failure("cannot load the disassembler: %s", dlerror());
	__auto_type decode_next = FUNCTION_OF(decoder.library, cs_disasm_iter);
	cs_insn *decoded = decoder.decoded;
	for (size_t at = 0; at < size; at += vector_last(instructions)->size) {
		const uint8_t *next = code + at;
		size_t left = size - at;
		size_t length =
			is_x86 ? x86_escaped_length(next, left) : MIN(left, (size_t)ARM64_BYTES);
		/* It takes some newer instructions for shorter ones. */
		bool is_known = decode_next(decoder.handle, &next, &left,
					    &(uint64_t){ address + at }, decoded) &&
				(!length || length == decoded->size);
		vector_push(instructions,
			    is_known ? known(decoded, is_x86, arena)
				     : unknown(code + at, length, address + at, arena));
	}
	return NULL;
}
