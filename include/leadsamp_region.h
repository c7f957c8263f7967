/*
 * Marks regions of a C or C++ program, for `leadsamp record --regions`. There is nothing to link.
 *
 *	LEADSAMP_BEGIN("parse");
 *	parse(input);
 *	LEADSAMP_END("parse");
 *
 * Regions nest or overlap, and each ends in the thread that began it. A name of over 40 bytes costs
 * a marker more for each further 40. Of one over 360 bytes, a hash stands for the rest.
 *
 * The protocol, for other languages. A marker is a call of a stub, which does nothing, with six
 * 64-bit arguments. The last five hold 40 bytes of the name, padded with zeros. The first holds:
 *
 *	bits 0 to 7	1 to begin, 2 to end, 3 for a further piece of the name. Those come in
 *order, ahead of a beginning.
 *	bits 8 to 15	that piece's number, from 1; else how many there are, which is at most 9.
 *	bits 16 to 63	a hash of the whole name if it has further pieces; else 0x6c73.
 *
 * The recorder lends the stub. It sets LEADSAMP_STUB to "ADDRESS OFFSET PATH": map that file
 * privately, so that the code at the offset lies at the address, unless it does already. "leadsamp"
 * follows 8 bytes after it. To attach, the recorder looks for the static probe leadsamp:marker,
 * which is the first instruction of each file's own stub.
 */
#ifndef LEADSAMP_REGION_H
#define LEADSAMP_REGION_H

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__AARCH64EL__))

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define LEADSAMP_BEGIN(name) leadsamp_mark_(1, name)
#define LEADSAMP_END(name) leadsamp_mark_(2, name)

#ifdef __x86_64__
/* A jump through leadsamp_target_, in bytes so that it suits either syntax. */
#define LEADSAMP_JUMP_ "nop\n.byte 0xff, 0x25\n.long leadsamp_target_ - . - 4\n"
#define LEADSAMP_LANDING_ ".byte 0xf3, 0x0f, 0x1e, 0xfa\n"
#else
#define LEADSAMP_LANDING_ "hint 34\n"
#define LEADSAMP_JUMP_                                                                             \
	LEADSAMP_LANDING_ "adrp x16, leadsamp_target_\n"                                           \
			  "ldr x16, [x16, :lo12:leadsamp_target_]\nbr x16\n"
#endif

/* clang-format off */
__asm__(".ifndef leadsamp_stub_\n"
	".pushsection .text.leadsamp_stub_, \"axG\", %progbits, leadsamp_stub_, comdat\n"
	".weak leadsamp_stub_\n.hidden leadsamp_stub_\n.type leadsamp_stub_, %function\n"
	".balign 16\nleadsamp_stub_:\n.cfi_startproc\n" LEADSAMP_JUMP_
	".Lleadsamp_return_:\n" LEADSAMP_LANDING_ "ret\n.cfi_endproc\n"
	".size leadsamp_stub_, . - leadsamp_stub_\n.popsection\n");
__asm__(".pushsection .data.leadsamp_target_, \"awG\", %progbits, leadsamp_stub_, comdat\n"
	".weak leadsamp_target_\n.hidden leadsamp_target_\n"
	".balign 8\nleadsamp_target_: .quad .Lleadsamp_return_\n.popsection\n"
	".pushsection .note.stapsdt, \"G\", %note, leadsamp_stub_, comdat\n"
	".balign 4\n.long 8, 41, 3\n.asciz \"stapsdt\"\n.quad leadsamp_stub_, 0, 0\n"
	".asciz \"leadsamp\", \"marker\", \"\"\n.balign 4\n.popsection\n.endif\n");
/* clang-format on */

#ifdef __cplusplus
#define LEADSAMP_EXTERN_ extern "C" __attribute__((visibility("hidden")))
#define LEADSAMP_POINTER_(number) reinterpret_cast<char *>(number)
#define LEADSAMP_OFFSET_(number) static_cast<long>(number)
#else
#define LEADSAMP_EXTERN_ extern __attribute__((visibility("hidden")))
#define LEADSAMP_POINTER_(number) ((char *)(number)) /* NOLINT */
#define LEADSAMP_OFFSET_(number) ((long)(number))
#endif

LEADSAMP_EXTERN_ char *leadsamp_target_;
LEADSAMP_EXTERN_ __attribute__((nothrow)) void leadsamp_stub_(unsigned long, unsigned long,
							      unsigned long, unsigned long,
							      unsigned long, unsigned long);

/* Unless a recorder started the program, nothing is mapped. A setuid one trusts no variable. */
__attribute__((constructor(101))) static void leadsamp_borrow_stub_(void)
{
	int errno_ = errno;
	char *text_ = getenv("LEADSAMP_STUB");
	if (text_ && !getauxval(AT_SECURE)) {
		char *stub_ = LEADSAMP_POINTER_(strtoul(text_, &text_, 16));
		unsigned long offset_ = strtoul(text_, &text_, 16);
		unsigned long skipped_ = offset_ % getauxval(AT_PAGESZ);
		int fd_ = *text_ ? open(text_ + 1, O_RDONLY) : -1;
		void *got_ = mmap(stub_ - skipped_, skipped_ + 1, PROT_READ | PROT_EXEC,
				  MAP_PRIVATE, fd_, LEADSAMP_OFFSET_(offset_ - skipped_));
		if (got_ != stub_ - skipped_ && got_ != MAP_FAILED)
			munmap(got_, skipped_ + 1);
		if (fd_ >= 0)
			close(fd_);
		/* The call tells, without a fault, whether that memory can be read. */
		if ((!access(stub_ + 16, F_OK) || errno == ENOENT) &&
		    !__builtin_memcmp(stub_ + 8, "leadsamp", 8))
			leadsamp_target_ = stub_;
	}
	errno = errno_;
}

#define LEADSAMP_INLINE_ __attribute__((always_inline, unused)) static __inline__

/* Eight bytes of a name. For a literal, the compiler works them out. */
LEADSAMP_INLINE_ unsigned long leadsamp_word_(const char *name_, unsigned long end_,
					      unsigned long at_)
{
	unsigned long word_ = 0;
	if (at_ + 8 <= end_)
		__builtin_memcpy(&word_, name_ + at_, 8);
	else
		while (end_ > at_)
			word_ = word_ << 8 | (name_[--end_] & 0xff);
	return word_;
}

LEADSAMP_INLINE_ void leadsamp_send_(unsigned long head_, const char *name_, unsigned long end_,
				     unsigned long at_)
{
	leadsamp_stub_(head_, leadsamp_word_(name_, end_, at_),
		       leadsamp_word_(name_, end_, at_ + 8), leadsamp_word_(name_, end_, at_ + 16),
		       leadsamp_word_(name_, end_, at_ + 24),
		       leadsamp_word_(name_, end_, at_ + 32));
	/* The call must not become a jump, as ends are paired by their frames. */
	__asm__ __volatile__("");
}

/* Returns the rest of the first argument. */
__attribute__((noinline, unused)) static unsigned long
leadsamp_send_pieces_(unsigned long purpose_, const char *name_, unsigned long end_)
{
	unsigned long hash_ = 0, at_, pieces_ = end_ > 360 ? 9 : (end_ - 1) / 40;
	for (at_ = 0; at_ < end_; at_ += 8) {
		hash_ = (hash_ ^ leadsamp_word_(name_, end_, at_)) * 0x9e3779b97f4a7c15UL;
		hash_ ^= hash_ >> 29;
	}
	for (at_ = 1; purpose_ == 1 && at_ <= pieces_; at_++)
		leadsamp_send_(hash_ << 16 | at_ << 8 | 3, name_, end_, at_ * 40);
	return hash_ << 16 | pieces_ << 8;
}

LEADSAMP_INLINE_ void leadsamp_mark_(unsigned long purpose_, const char *name_)
{
	unsigned long end_ = __builtin_strlen(name_);
	leadsamp_send_((end_ > 40 ? leadsamp_send_pieces_(purpose_, name_, end_) : 0x6c730000) |
			       purpose_,
		       name_, end_, 0);
}

#else
#define LEADSAMP_BEGIN(name) ((void)(name))
#define LEADSAMP_END(name) ((void)(name))
#endif

#endif
