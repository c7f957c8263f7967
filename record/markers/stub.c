#include "record/markers/stub.h"

#include <inttypes.h>
#include <unistd.h>

#include "symbols/elf/mapping.h"

/* Every kernel emulates the probed instruction, and so spares a second trap. */
#if defined(__x86_64__) || defined(__aarch64__)
#ifdef __x86_64__
#define STUB_CODE "nop\nnop\nret\n"
#else
#define STUB_CODE "nop\nret\n"
#endif
__asm__(".pushsection .text\n.balign 32\n.globl leadsamp_marker\n.hidden leadsamp_marker\n"
	".type leadsamp_marker, %function\nleadsamp_marker:\n.cfi_startproc\n" STUB_CODE
	".cfi_endproc\n.size leadsamp_marker, . - leadsamp_marker\n"
	".balign 8\n.asciz \"leadsamp\"\n.balign 32\n.popsection");
#else
void leadsamp_marker(void)
{
}
#endif

/*
 * The kernel loads programs from two thirds of the address space on. Just below that, nothing is
 * mapped as a rule, and yet every sanitizer allows it.
 */
uint64_t free_address(void)
{
	int bits = 64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0));
	return (UINT64_C(1) << bits) / 3 * 2 >> 32 << 32;
}

struct stub_place locate_stub(struct arena *arena)
{
	AUTO_VECTOR mapping_vector mappings = { 0 };
	read_process_mappings(getpid(), arena, &mappings);
	uint64_t own = (uintptr_t)leadsamp_marker;
	vector_for_each(mapping, &mappings)
		if (own - mapping->start < mapping->size)
			return (struct stub_place){ mapping->path,
						    own - mapping->start + mapping->offset,
						    free_address() +
							    own % (uint64_t)getpagesize() };
	return (struct stub_place){ 0 };
}

void offer_stub(void)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct stub_place stub = locate_stub(&arena);
	if (stub.path)
		setenv("LEADSAMP_STUB",
		       arena_printf(&arena, "%" PRIx64 " %" PRIx64 " %s", stub.address, stub.offset,
				    stub.path),
		       true);
}
