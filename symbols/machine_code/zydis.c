#include "symbols/machine_code/zydis.h"

#if __has_include(<Zydis/Disassembler.h>) /* which came with version 4 */

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/late_library.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <stdio.h>

#define IS(name) (spelling->code.mnemonic == ZYDIS_MNEMONIC_##name)
#define IS_OF(kind) (spelling->code.meta.category == ZYDIS_CATEGORY_##kind)
#define HAS(prefix) (spelling->code.attributes & ZYDIS_ATTRIB_HAS_##prefix)

struct zydis {
	ZydisDecoder decoder;
	__typeof__(&ZydisDecoderDecodeFull) decode;
	__typeof__(&ZydisMnemonicGetString) mnemonic_name;
	__typeof__(&ZydisRegisterGetString) register_name;
};

/* The library's own AT&T syntax keeps Intel's names, and leaves out the sizes of x87. */
struct spelling {
	const struct zydis *zydis;
	ZydisDecodedInstruction code;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisDecodedOperand *shown[ZYDIS_MAX_OPERAND_COUNT]; /* the destination first */
	size_t count;
	uint64_t address;
	char text[256];
	size_t length;
};

struct zydis *zydis_create(void)
{
	char name[32];
	snprintf(name, sizeof(name), "libZydis.so.%d.%d", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
		 ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	void *library = late_library(name);
	if (!library)
		return NULL;
	struct zydis *zydis = xcalloc(1, sizeof(*zydis));
	FUNCTION_OF(library, ZydisDecoderInit)
	(&zydis->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	zydis->decode = FUNCTION_OF(library, ZydisDecoderDecodeFull);
	zydis->mnemonic_name = FUNCTION_OF(library, ZydisMnemonicGetString);
	zydis->register_name = FUNCTION_OF(library, ZydisRegisterGetString);
	return zydis;
}

PRINTF_LIKE(2, 3) static void add(struct spelling *spelling, const char *format, ...)
{
	size_t room = sizeof(spelling->text) - spelling->length;
	va_list arguments;
	va_start(arguments, format);
	size_t length =
		(size_t)vsnprintf(spelling->text + spelling->length, room, format, arguments);
	va_end(arguments);
	spelling->length += MIN(length, room - 1);
}

static bool is_x87(const struct spelling *spelling)
{
	return spelling->code.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       spelling->code.opcode >> 3 == 0xd8 >> 3;
}

static bool is_string(const struct spelling *spelling)
{
	return IS_OF(STRINGOP) || IS_OF(IOSTRINGOP);
}

static void choose_operands(struct spelling *spelling)
{
	/* These take a third operand, which is always %xmm0. */
	bool takes_xmm0 = IS(SHA256RNDS2) || IS(PBLENDVB) || IS(BLENDVPS) || IS(BLENDVPD);
	size_t count = takes_xmm0	     ? 3
		       : is_string(spelling) ? 2
					     : spelling->code.operand_count_visible;
	for (size_t i = 0; i < count; i++) {
		const ZydisDecodedOperand *operand = &spelling->operands[i];
		bool is_top_of_x87 = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				     operand->encoding == ZYDIS_OPERAND_ENCODING_NONE &&
				     is_x87(spelling) &&
				     (IS(FCOM) || IS(FCOMP) || IS(FUCOM) || IS(FUCOMP) ||
				      spelling->code.raw.modrm.mod != 3);
		bool is_idle = IS(NOP) && operand->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM;
		if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK && !is_top_of_x87 && !is_idle)
			spelling->shown[spelling->count++] = operand;
	}
}

static const ZydisDecodedOperand *memory_operand(const struct spelling *spelling)
{
	for (size_t i = 0; i < spelling->count; i++)
		if (spelling->shown[i]->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return spelling->shown[i];
	return NULL;
}

static const char *size_letter(unsigned bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory)
{
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	return memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32   ? "s"
	       : memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64 ? "l"
	       : memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT80 ? "t"
								    : "";
}

/* A vector that is narrowed, or classed into a mask, may be of several sizes for one destination.
 */
static const char *vector_suffix(const struct spelling *spelling, const char *name,
				 const ZydisDecodedOperand *memory)
{
	const ZydisDecodedOperand *result = spelling->shown[0];
	bool narrows = starts_with(name, "vcvt") && spelling->count == 2 && result != memory &&
		       result->size <= 128 && result->element_size < memory->element_size &&
		       memory->element_count > 1;
	if (spelling->code.avx.broadcast.mode || (!narrows && !starts_with(name, "vfpclassp")))
		return "";
	return memory->size == 128 ? "x" : memory->size == 256 ? "y" : "z";
}

/* The size of an operand in memory is spelled where no register tells it. */
static const char *suffix_of(const struct spelling *spelling, const char *name)
{
	const ZydisDecodedOperand *memory = memory_operand(spelling);
	if ((IS(PUSH) || IS(POP)) && spelling->shown[0]->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return spelling->code.operand_width == 16 ? "w" : "";
	if (!memory)
		return "";
	if (is_x87(spelling))
		return x87_suffix(memory);
	if (IS(CRC32) || IS(PTWRITE) || strstr(name, "si2s"))
		return size_letter(memory->size);
	if (IS_OF(SHIFT) || IS_OF(ROTATE))
		return IS(SHLD) || IS(SHRD) ? "" : size_letter(memory->size);
	for (size_t i = 0; i < spelling->count; i++)
		if (spelling->shown[i]->type == ZYDIS_OPERAND_TYPE_REGISTER && !IS_OF(IOSTRINGOP))
			return vector_suffix(spelling, name, memory);
	return IS_OF(BINARY) || IS_OF(LOGICAL) || IS_OF(DATAXFER) || IS_OF(WIDENOP) ||
			       is_string(spelling) || starts_with(name, "bt")
		       ? size_letter(memory->size)
		       : "";
}

static const char *condition_in(const char *name, uint64_t number)
{
	static const char *const of_floats[] = {
		"eq",	 "lt",	   "le",     "unord",	 "neq",	   "nlt",    "nle",    "ord",
		"eq_uq", "nge",	   "ngt",    "false",	 "neq_oq", "ge",     "gt",     "true",
		"eq_os", "lt_oq",  "le_oq",  "unord_s",	 "neq_us", "nlt_uq", "nle_uq", "ord_s",
		"eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us",
	};
	static const char *const of_xop[] = {
		"lt", "le", "gt", "ge", "eq", "neq", "false", "true"
	};
	if (starts_with(name, "vpcom"))
		return number < ARRAY_SIZE(of_xop) ? of_xop[number] : NULL;
	bool is_named = starts_with(name, "vpcmp") ? number < 7 && number != 3
						   : number < (*name == 'v' ? 32 : 8);
	return is_named ? of_floats[number] : NULL;
}

/* An immediate that chooses a comparison, or the halves to multiply, becomes part of the name. */
static bool add_folded_name(struct spelling *spelling, const char *name)
{
	const ZydisDecodedOperand *last = spelling->shown[spelling->count - 1];
	if (last->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || spelling->count < 3)
		return false;
	uint64_t number = last->imm.value.u;
	const char *verb = strstr(name, "cmp") ?: strstr(name, "com");
	if (verb && !strstr(name, "str") && condition_in(name, number))
		add(spelling, "%.*s%s%s", (int)(verb + 3 - name), name, condition_in(name, number),
		    verb + 3);
	else if ((IS(PCLMULQDQ) || IS(VPCLMULQDQ)) && !(number & ~UINT64_C(0x11)))
		add(spelling, "%spclmul%cq%cqdq", *name == 'v' ? "v" : "", number & 1 ? 'h' : 'l',
		    number >> 4 ? 'h' : 'l');
	else
		return false;
	spelling->count--;
	return true;
}

static const char *other_name(const char *name)
{
	static const char *const names[][2] = {
		{ "cbw", "cbtw" },     { "cwde", "cwtl" },  { "cdqe", "cltq" },
		{ "cwd", "cwtd" },     { "cdq", "cltd" },   { "cqo", "cqto" },
		{ "pushfq", "pushf" }, { "popfq", "popf" }, { "iretd", "iret" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i][0]))
			return names[i][1];
	return name;
}

static void add_name(struct spelling *spelling)
{
	static const char *const conditions[] = { "o", "no", "b", "ae", "e", "ne", "be", "a",
						  "s", "ns", "p", "np", "l", "ge", "le", "g" };
	const ZydisDecodedInstruction *code = &spelling->code;
	const char *name = spelling->zydis->mnemonic_name(code->mnemonic);
	if (IS_OF(CMOV) || IS_OF(SETCC) || (IS_OF(COND_BR) && *name == 'j' && !strstr(name, "cx")))
		add(spelling, "%s%s",
		    IS_OF(CMOV)	   ? "cmov"
		    : IS_OF(SETCC) ? "set"
				   : "j",
		    conditions[code->opcode & 15]);
	else if (IS(MOVZX) || IS(MOVSX) || (IS(MOVSXD) && code->operand_width == 64))
		add(spelling, "%.4s%s%s", name, size_letter(spelling->shown[1]->size),
		    size_letter(spelling->shown[0]->size));
	else if (IS(MOV) && (code->raw.imm[0].size == 64 || code->raw.disp.size == 64))
		add(spelling, "movabs");
	else if (is_string(spelling))
		add(spelling, "%.*s%s", (int)strlen(name) - 1, name, suffix_of(spelling, name));
	/* AT&T has these the other way round, where the result is not on top of the stack. */
	else if (is_x87(spelling) && code->opcode > 0xd8 && code->raw.modrm.mod == 3 &&
		 (starts_with(name, "fsub") || starts_with(name, "fdiv")))
		add(spelling, "%.4s%s%s", name, name[4] == 'r' ? "" : "r",
		    name + 4 + (name[4] == 'r'));
	else if (code->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		add(spelling, "l%s%s", name, IS(RET) && code->operand_width == 64 ? "q" : "");
	else if (IS(SYSRET) || IS(SYSEXIT))
		add(spelling, "%s%s", name, size_letter(code->operand_width));
	else if (!spelling->count || !add_folded_name(spelling, name))
		add(spelling, "%s%s", other_name(name), suffix_of(spelling, name));
}

static void add_register(struct spelling *spelling, const char *before, ZydisRegister number)
{
	add(spelling, "%s%%%s", before, spelling->zydis->register_name(number));
}

static void add_memory(struct spelling *spelling, const ZydisDecodedOperandMem *memory)
{
	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
	    is_string(spelling)) {
		add_register(spelling, "", memory->segment);
		add(spelling, ":");
	}
	uint64_t distance = (uint64_t)memory->disp.value;
	bool is_absolute = !memory->base && !memory->index,
	     is_back = memory->disp.value < 0 && !is_absolute;
	if (spelling->code.raw.disp.size)
		add(spelling, "%s0x%" PRIx64, is_back ? "-" : "", is_back ? -distance : distance);
	if (is_absolute)
		return;
	add(spelling, "(");
	if (memory->base)
		add_register(spelling, "", memory->base);
	if (memory->index) {
		add_register(spelling, ", ", memory->index);
		add(spelling, ", %d", memory->scale);
	}
	add(spelling, ")");
	const ZydisDecodedInstructionAvx *avx = &spelling->code.avx;
	if (avx->broadcast.mode && !avx->broadcast.is_static)
		add(spelling, "{1to%d}", 2 << (avx->broadcast.mode - ZYDIS_BROADCAST_MODE_1_TO_2));
}

static void add_immediate(struct spelling *spelling, const ZydisDecodedOperand *operand)
{
	uint64_t value = operand->imm.value.u;
	/* One that is extended by its sign is as wide as the operation. */
	unsigned bits = operand->imm.is_signed ? spelling->code.operand_width : operand->size;
	if (operand->imm.is_relative)
		add(spelling, "0x%" PRIx64, spelling->address + spelling->code.length + value);
	else
		add(spelling, "$0x%" PRIx64, value & UINT64_MAX >> (64 - bits));
}

static void add_operand(struct spelling *spelling, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		add_immediate(spelling, operand);
		return;
	}
	if (IS(CALL) || IS(JMP))
		add(spelling, "*");
	ZydisRegister number = operand->reg.value;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		add_memory(spelling, &operand->mem);
	else if (number == ZYDIS_REGISTER_DX && (IS_OF(IO) || IS_OF(IOSTRINGOP)))
		add(spelling, "(%%dx)");
	else if (number < ZYDIS_REGISTER_ST0 || number > ZYDIS_REGISTER_ST7)
		add_register(spelling, "", number);
	else if (operand->encoding == ZYDIS_OPERAND_ENCODING_NONE)
		add(spelling, "%%st");
	else
		add(spelling, "%%st(%d)", number - ZYDIS_REGISTER_ST0);
}

static void add_operands(struct spelling *spelling)
{
	const ZydisDecodedInstructionAvx *avx = &spelling->code.avx;
	bool owes_rounding = avx->rounding.mode || avx->has_sae;
	for (size_t i = 0; i < spelling->count; i++) {
		const ZydisDecodedOperand *operand =
			spelling->shown[IS(ENTER) ? i : spelling->count - 1 - i];
		add(spelling, i ? ", " : " ");
		/* It stands before the first vector. */
		if (owes_rounding && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->reg.value >= ZYDIS_REGISTER_XMM0) {
			static const char *const modes[] = { "", "rn-", "rd-", "ru-", "rz-" };
			add(spelling, "{%ssae}, ", modes[avx->rounding.mode]);
			owes_rounding = false;
		}
		add_operand(spelling, operand);
	}
	if (spelling->code.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX ||
	    !spelling->code.raw.evex.aaa)
		return;
	add_register(spelling, "{", avx->mask.reg);
	add(spelling, "}%s", spelling->code.raw.evex.z ? "{z}" : "");
}

bool zydis_decode(const struct zydis *zydis, const uint8_t *code, size_t size, struct arena *arena,
		  struct instruction *at)
{
	struct spelling *spelling = &(struct spelling){ zydis, .address = at->address };
	/* What only the Xeon Phi had lies where newer instructions do. */
	if (ZYAN_FAILED(zydis->decode(&zydis->decoder, code, size, &spelling->code,
				      spelling->operands)) ||
	    spelling->code.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
	    spelling->code.meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
	    spelling->code.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
		return false;
	add(spelling, "%s%s%s%s", HAS(NOTRACK) ? "notrack " : "", HAS(BND) ? "bnd " : "",
	    HAS(LOCK) ? "lock " : "",
	    HAS(REP)	 ? "rep "
	    : HAS(REPE)	 ? "repz "
	    : HAS(REPNE) ? "repnz "
			 : "");
	choose_operands(spelling);
	add_name(spelling);
	add_operands(spelling);
	at->size = spelling->code.length;
	at->text = arena_copy(arena, spelling->text, spelling->length);
	return true;
}

#else

struct zydis *zydis_create(void)
{
	return NULL;
}

bool zydis_decode(const struct zydis *zydis, const uint8_t *code, size_t size, struct arena *arena,
		  struct instruction *at)
{
	(void)zydis, (void)code, (void)size, (void)arena, (void)at;
	return false;
}

#endif
