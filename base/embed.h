/* Files as strings in the program. The assembler reads them, so a build needs no other tool. */
#pragma once

#define FILE_AT(path) ".incbin \"" path "\"\n"
/* `files` are one FILE_AT() or more. packaging/make/embedded.mk must know of each. */
#define EMBED(name, files)                                                                         \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files    \
		".byte 0\n.popsection");                                                           \
	extern const char name[] __attribute__((visibility("hidden")))
