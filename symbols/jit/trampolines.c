#include "symbols/jit/trampolines.h"

/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
static const uint8_t X86_BARE[] = {
	0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3
};
/* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
static const uint8_t X86_FRAMED[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd1, 0x5d, 0xc3 };
static const uint8_t X86_ENDBR64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
/* stp x29, x30; mov x29, sp; blr x3; ldp x29, x30. Before these and the ret may stand a hint. */
static const uint32_t ARM64_BODY[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0060, 0xa8c17bfd };
static const uint32_t ARM64_RET = 0xd65f03c0, ARM64_HINT = 0xd503201f, ARM64_HINT_NUMBER = 0xfe0;

enum {
	X86_PROLOGUE_BYTES = 4,
	ARM64_BYTES = 4,
	ARM64_PLAIN_BYTES = sizeof(ARM64_BODY) + ARM64_BYTES,
	ARM64_CALL = 8,
};

static uint32_t arm64_size(const uint8_t *code)
{
	uint32_t words[TRAMPOLINE_BYTES_MAX / ARM64_BYTES];
	memcpy(words, code, sizeof(words));
	uint32_t leading = (words[0] & ~ARM64_HINT_NUMBER) == ARM64_HINT;
	if (memcmp(words + leading, ARM64_BODY, sizeof(ARM64_BODY)) != 0)
		return 0;
	uint32_t last = leading + ARRAY_SIZE(ARM64_BODY);
	last += leading && (words[last] & ~ARM64_HINT_NUMBER) == ARM64_HINT;
	return words[last] == ARM64_RET ? (last + 1) * ARM64_BYTES : 0;
}

uint32_t trampoline_size(const struct machine *machine, const uint8_t code[TRAMPOLINE_BYTES_MAX])
{
	if (!machine->call_bytes)
		return arm64_size(code);
	uint32_t leading = memcmp(code, X86_ENDBR64, sizeof(X86_ENDBR64)) ? 0 : sizeof(X86_ENDBR64);
	if (!memcmp(code + leading, X86_FRAMED, sizeof(X86_FRAMED)))
		return leading + sizeof(X86_FRAMED);
	return memcmp(code + leading, X86_BARE, sizeof(X86_BARE)) ? 0 : leading + sizeof(X86_BARE);
}

/* A landing pad leads, or an instruction that signs the return address, whose twin checks it. */
static void find_arm64_rule(const struct machine *machine, uint32_t size, uint64_t offset,
			    struct rule *rule)
{
	if (size < ARM64_PLAIN_BYTES || size > TRAMPOLINE_BYTES_MAX || size % ARM64_BYTES)
		return;
	uint64_t leading = size > ARM64_PLAIN_BYTES ? ARM64_BYTES : 0;
	if (offset >= leading + ARM64_CALL && offset < leading + sizeof(ARM64_BODY))
		rule_by_frame_pointer(rule, machine);
	else if (offset <= leading || offset >= leading + sizeof(ARM64_BODY))
		rule_after_push(rule, machine, 0);
}

void find_trampoline_rule(const struct machine *machine, uint32_t size, uint64_t offset,
			  struct rule *rule)
{
	if (!machine->call_bytes) {
		find_arm64_rule(machine, size, offset, rule);
		return;
	}
	uint64_t left = size - offset;
	size -= size > sizeof(X86_BARE) ? sizeof(X86_ENDBR64) : 0;
	if (size != sizeof(X86_BARE) && size != sizeof(X86_FRAMED))
		return;
	if (left == 1 || left >= size)
		rule_after_push(rule, machine, 0);
	else if (size == sizeof(X86_FRAMED) && left <= size - X86_PROLOGUE_BYTES)
		rule_by_frame_pointer(rule, machine);
	else
		rule_after_push(rule, machine, 8);
}
