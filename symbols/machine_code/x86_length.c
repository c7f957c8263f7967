#include "symbols/machine_code/x86_length.h"

#include "base/cursor.h"

#include <string.h>

enum {
	BYTES_MAX = 15,
	MAP_PLAIN = 0,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_PROMOTED, /* APX's forms of the plain instructions */
	MAP_MSR = 7,
	REX2 = 0xd5,
	JUMP_BYTES = 4,
};

#define IS_IN(byte, set) (memchr(set, byte, sizeof(set) - 1) != NULL)

static uint8_t next_byte(struct cursor *code)
{
	const uint8_t *byte = cursor_bytes(code, 1);
	return byte ? *byte : 0;
}

/* Returns the field that may extend the opcode. */
static unsigned skip_operand(struct cursor *code)
{
	uint8_t modrm = next_byte(code), mode = modrm >> 6, base = modrm & 7;
	if (mode != 3 && base == 4)
		base = next_byte(code) & 7;
	cursor_bytes(code, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
	return modrm >> 3 & 7;
}

struct opcode {
	unsigned map;
	uint8_t byte;
	bool is_vector; /* it follows VEX or EVEX */
	bool is_narrow, is_wide; /* its operands have 16 bits, or 64 */
};

/* False if `first` is no escape. */
static bool read_escape(struct cursor *code, uint8_t first, struct opcode *opcode)
{
	opcode->map = MAP_0F;
	opcode->is_vector = first == 0xc4 || first == 0xc5 || first == 0x62;
	if (first == REX2) {
		uint8_t bits = next_byte(code);
		opcode->map = bits >> 7;
		opcode->is_wide = bits & 8;
	} else if (opcode->is_vector) {
		if (first != 0xc5)
			opcode->map = next_byte(code) & 7;
		uint8_t bits = next_byte(code);
		opcode->is_narrow = (bits & 3) == 1;
		opcode->is_wide = bits >> 7;
		cursor_bytes(code, first == 0x62);
	} else if (first != 0x0f) {
		return false;
	}
	opcode->byte = next_byte(code);
	if (first == 0x0f && (opcode->byte == 0x38 || opcode->byte == 0x3a)) {
		opcode->map = opcode->byte == 0x38 ? MAP_0F38 : MAP_0F3A;
		opcode->byte = next_byte(code);
	}
	return opcode->map || !opcode->is_vector;
}

/* False for one that may jump, which must not pass for an instruction that goes on. */
static bool skip_plain(struct cursor *code, const struct opcode *opcode)
{
	uint8_t byte = opcode->byte;
	size_t word = opcode->is_narrow && !opcode->is_wide ? 2 : 4;
	if (!opcode->is_vector && byte >> 4 == 0xb)
		cursor_bytes(code, byte < 0xb8 ? 1 : opcode->is_wide ? 8 : word);
	if (!opcode->is_vector && (byte >> 4 == 0xb || byte >> 4 == 5 || byte >> 3 == 0x90 >> 3))
		return true;
	unsigned extension = skip_operand(code);
	bool is_test = (byte == 0xf6 || byte == 0xf7) && extension < 2;
	if (IS_IN(byte, "\x69\x81\xc7") || (is_test && byte == 0xf7))
		cursor_bytes(code, word);
	else if (IS_IN(byte, "\x24\x2c\x6b\x80\x83\xc0\xc1\xc6") || is_test)
		cursor_bytes(code, 1);
	return opcode->is_vector || (byte < 0x40 && (byte & 7) < 4) || byte >> 4 == 8 ||
	       byte >> 2 == 0xd0 >> 2 || byte >> 3 == 0xd8 >> 3 ||
	       IS_IN(byte, "\x63\x69\x6b\xc0\xc1\xc6\xc7\xf6\xf7\xfe") ||
	       (byte == 0xff && extension != 4 && extension != 5);
}

static bool skip_escaped(struct cursor *code, const struct opcode *opcode)
{
	uint8_t byte = opcode->byte;
	bool is_old = !opcode->is_vector && opcode->map == MAP_0F;
	bool is_bare =
		is_old ? byte >> 3 == 0xc8 >> 3 || byte >> 3 == 0x30 >> 3 ||
				 IS_IN(byte,
				       "\x05\x06\x07\x08\x09\x0b\x0e\x77\xa0\xa1\xa2\xa8\xa9\xaa")
		       : opcode->map == MAP_0F && byte == 0x77;
	if (is_old && byte >> 4 == 8)
		cursor_bytes(code, JUMP_BYTES);
	else if (!is_bare)
		skip_operand(code);
	if (opcode->map == MAP_0F3A ||
	    (opcode->map == MAP_0F && IS_IN(byte, "\x70\x71\x72\x73\xa4\xac\xba\xc2\xc4\xc5\xc6")))
		cursor_bytes(code, 1);
	cursor_bytes(code, opcode->map == MAP_MSR ? 4 : 0);
	/* 3DNow! and SSE4a follow other rules, and the libraries know them. */
	return !is_old || !IS_IN(byte, "\x0f\x78");
}

size_t x86_escaped_length(const uint8_t *bytes, size_t size)
{
	size = size < BYTES_MAX ? size : BYTES_MAX;
	struct cursor code = cursor_over(bytes, size);
	struct opcode opcode = { 0 };
	uint8_t first;
	do {
		first = next_byte(&code);
		opcode.is_narrow |= first == 0x66;
	} while (IS_IN(first, "\x66\x67\xf0\xf2\xf3\x26\x2e\x36\x3e\x64\x65") || first >> 4 == 4);
	if (!read_escape(&code, first, &opcode))
		return 0;
	bool is_known = opcode.map == MAP_PLAIN || opcode.map == MAP_PROMOTED
				? skip_plain(&code, &opcode)
				: skip_escaped(&code, &opcode);
	return is_known && !code.failed ? size - cursor_left(&code) : 0;
}
