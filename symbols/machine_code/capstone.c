#include "symbols/machine_code/capstone.h"

#include "base/late_library.h"
#include "symbols/machine_code/x86_length.h"

#include <capstone/capstone.h>
#include <stdio.h>

#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

struct capstone {
	void *library;
	__typeof__(&cs_disasm_iter) decode;
	csh handle;
	cs_insn *decoded;
	bool is_x86;
};

static void *checked_realloc(void *memory, size_t size)
{
	return CHECK_MEMORY(realloc(memory, size));
}

DEFINE_AUTO_DESTROY(capstone)

struct capstone *capstone_create(bool is_x86)
{
	char name[32];
	snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
	void *library = late_library(name);
	if (!library)
		return NULL;
	AUTO_DESTROY(capstone) *capstone = xcalloc(1, sizeof(*capstone));
	*capstone = (struct capstone){ library, FUNCTION_OF(library, cs_disasm_iter),
				       .is_x86 = is_x86 };
	/* Capstone does not check all of its allocations. */
	cs_opt_mem checked = { xmalloc, xcalloc, checked_realloc, free, vsnprintf };
	FUNCTION_OF(library, cs_option)(0, CS_OPT_MEM, (size_t)&checked);
	if (FUNCTION_OF(library, cs_open)(is_x86 ? CS_ARCH_X86 : CS_ARCH_AARCH64,
					  is_x86 ? CS_MODE_64 : CS_MODE_ARM, &capstone->handle))
		out_of_memory();
	if (is_x86)
		FUNCTION_OF(library, cs_option)(capstone->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	capstone->decoded = FUNCTION_OF(library, cs_malloc)(capstone->handle);
	if (!capstone->decoded)
		out_of_memory();
	return TAKE(capstone);
}

void capstone_destroy(struct capstone *capstone)
{
	if (capstone && capstone->decoded)
		FUNCTION_OF(capstone->library, cs_free)(capstone->decoded, 1);
	if (capstone && capstone->handle)
		FUNCTION_OF(capstone->library, cs_close)(&capstone->handle);
	free(capstone);
}

/* It takes some newer instructions for shorter ones, and version 4 misreads operands of AVX-512. */
static bool misreads_x86(const cs_insn *decoded, const uint8_t *code, size_t size)
{
	size_t length = x86_escaped_length(code, size);
	bool is_evex = code[*code == 0x64 || *code == 0x65 || *code == 0x67] == 0x62;
	return (length && length != decoded->size) || (is_evex && CS_API_MAJOR < 5);
}

/* Version 4 calls every system register that it does not know s3_, whatever its first number is. */
static bool misreads_arm64(const cs_insn *decoded, const uint8_t *code)
{
	return strstr(decoded->op_str, "s3_") && (code[2] >> 3 & 3) != 3;
}

bool capstone_decode(struct capstone *capstone, const uint8_t *code, size_t size,
		     struct arena *arena, struct instruction *at)
{
	cs_insn *decoded = capstone->decoded;
	if (!capstone->decode(capstone->handle, &(const uint8_t *){ code }, &(size_t){ size },
			      &(uint64_t){ at->address }, decoded) ||
	    (capstone->is_x86 ? misreads_x86(decoded, code, size) : misreads_arm64(decoded, code)))
		return false;
	/* It also forgets the sign of a step back. */
	char *step = strstr(decoded->op_str, "], #0xffffffffffffff");
	if (step)
		snprintf(step, strlen(step), "], #-0x%llx", -strtoull(step + 4, NULL, 16));
	at->size = (uint8_t)decoded->size;
	at->text = arena_printf(arena, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
				decoded->op_str);
	return true;
}
