#include "ledger/transcribe/syscall_table.h"

#include "base/embed.h"
#include "base/spelling.h"

#include <elf.h>
#include <stdio.h>

EMBED(syscall_lines, FILE_AT("ledger/transcribe/syscall_table.txt"));

static enum syscall_role role_named(const char *name)
{
	static const char *const names[SYSCALL_ROLES] = {
		"",	   "exit",   "path",	"at",	     "fd",	    "mmap",
		"open",	   "openat", "socket",	"eventpoll", "eventfd",	    "timerfd",
		"fork",	   "exec",   "unshare", "io_uring",  "close_range", "accept",
		"connect", "close",  "dup",	"dup2",	     "fcntl",	    "ioctl",
	};
	enum syscall_role role = SYSCALL_ROLES - 1;
	while (role && strcmp(names[role], name) != 0)
		role--;
	return role;
}

void syscall_table_fill(const struct machine *machine, struct syscall *table)
{
	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		table[number] = (struct syscall){ .flags_argument = -1 };
		(void)snprintf(table[number].name, SYSCALL_NAME_BYTES, "%d", number);
	}
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector lines = { 0 }, words = { 0 };
	split_list(&arena, syscall_lines, "\n", &lines);
	vector_for_each(line, &lines) {
		words.count = 0;
		split_list(&arena, *line, " ", &words);
		long number =
			strtol(words.items[machine->elf_machine == EM_X86_64 ? 1 : 2], NULL, 10);
		if (**line == '#' || number < 0)
			continue;
		(void)snprintf(table[number].name, SYSCALL_NAME_BYTES, "%s", words.items[0]);
		table[number].role = role_named(words.count > 3 ? words.items[3] : "");
		table[number].flags_argument = words.count > 4 ? *words.items[4] - '0' : -1;
	}
}

/* By their numbers, which are the same on both architectures. */
/* clang-format off */
static const char *const errno_names[] = {
	NULL, "EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF",
	"ECHILD", "EAGAIN", "ENOMEM", "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV",
	"ENODEV", "ENOTDIR", "EISDIR", "EINVAL", "ENFILE", "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG",
	"ENOSPC", "ESPIPE", "EROFS", "EMLINK", "EPIPE", "EDOM", "ERANGE", "EDEADLK",
	"ENAMETOOLONG", "ENOLCK", "ENOSYS", "ENOTEMPTY", "ELOOP", NULL, "ENOMSG", "EIDRM",
	"ECHRNG", "EL2NSYNC", "EL3HLT", "EL3RST", "ELNRNG", "EUNATCH", "ENOCSI", "EL2HLT",
	"EBADE", "EBADR", "EXFULL", "ENOANO", "EBADRQC", "EBADSLT", NULL, "EBFONT", "ENOSTR",
	"ENODATA", "ETIME", "ENOSR", "ENONET", "ENOPKG", "EREMOTE", "ENOLINK", "EADV", "ESRMNT",
	"ECOMM", "EPROTO", "EMULTIHOP", "EDOTDOT", "EBADMSG", "EOVERFLOW", "ENOTUNIQ", "EBADFD",
	"EREMCHG", "ELIBACC", "ELIBBAD", "ELIBSCN", "ELIBMAX", "ELIBEXEC", "EILSEQ", "ERESTART",
	"ESTRPIPE", "EUSERS", "ENOTSOCK", "EDESTADDRREQ", "EMSGSIZE", "EPROTOTYPE", "ENOPROTOOPT",
	"EPROTONOSUPPORT", "ESOCKTNOSUPPORT", "EOPNOTSUPP", "EPFNOSUPPORT", "EAFNOSUPPORT",
	"EADDRINUSE", "EADDRNOTAVAIL", "ENETDOWN", "ENETUNREACH", "ENETRESET", "ECONNABORTED",
	"ECONNRESET", "ENOBUFS", "EISCONN", "ENOTCONN", "ESHUTDOWN", "ETOOMANYREFS", "ETIMEDOUT",
	"ECONNREFUSED", "EHOSTDOWN", "EHOSTUNREACH", "EALREADY", "EINPROGRESS", "ESTALE",
	"EUCLEAN", "ENOTNAM", "ENAVAIL", "EISNAM", "EREMOTEIO", "EDQUOT", "ENOMEDIUM",
	"EMEDIUMTYPE", "ECANCELED", "ENOKEY", "EKEYEXPIRED", "EKEYREVOKED", "EKEYREJECTED",
	"EOWNERDEAD", "ENOTRECOVERABLE", "ERFKILL", "EHWPOISON",
};
/* clang-format on */

const char *errno_name(uint64_t number)
{
	/* The program sees none of these: the kernel repeats the call, or makes it EINTR. */
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	if (number - ERESTARTSYS < ARRAY_SIZE(restarts))
		return restarts[number - ERESTARTSYS];
	return number < ARRAY_SIZE(errno_names) ? errno_names[number] : NULL;
}
