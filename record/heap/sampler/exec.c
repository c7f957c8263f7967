/*
 * Stays first in LD_PRELOAD when the workload sets that for a child, as to run it with jemalloc.
 * An environment without the recorder's own variable is left as it is.
 */
#include "record/heap/sampler/sampler.h"

#include <dlfcn.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

enum {
	/* The copy is on the stack, since the child of a vfork must not allocate. */
	VARIABLES_MAX = 1024,
	PRELOAD_BYTES_MAX = 2048,
};

static struct {
	typeof(execve) *execve, *execvpe;
	typeof(execv) *execv, *execvp;
	typeof(posix_spawn) *posix_spawn, *posix_spawnp;
	void (*_exit)(int);
} next;

#define FIND(name) (next.name = (typeof(next.name))dlsym(RTLD_NEXT, #name))
#define NEXT(name) (next.name ? next.name : (find_functions(), next.name))

/* After a fork or in a signal handler, it is too late for a lookup. */
__attribute__((constructor)) static void find_functions(void)
{
	FIND(execve);
	FIND(execvpe);
	FIND(execv);
	FIND(execvp);
	FIND(posix_spawn);
	FIND(posix_spawnp);
	FIND(_exit);
}

static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The number of its variables if it lacks the sampler; else 0. `preload` gets its list. */
static size_t count_if_lacking(char *const *variables, const char **preload)
{
	size_t count = 0;
	bool is_wanted = false;
	for (*preload = ""; heap_table && variables && variables[count]; count++) {
		is_wanted |= has_prefix(variables[count], HEAP_VARIABLE "=");
		if (has_prefix(variables[count], PRELOAD))
			*preload = variables[count] + strlen(PRELOAD);
	}
	const char *path = is_wanted ? own_path() : NULL;
	return path && !has_prefix(*preload, path) && count <= VARIABLES_MAX &&
			       strlen(path) + strlen(*preload) <= PRELOAD_BYTES_MAX
		       ? count
		       : 0;
}

/* `copy` has room for two more than `count`, and `text` for the new variable. */
static char *const *add_sampler(char *const *variables, size_t count, const char *preload,
				char **copy, char *text)
{
	if (!count)
		return variables;
	stpcpy(stpcpy(stpcpy(stpcpy(text, PRELOAD), own_path()), *preload ? ":" : ""), preload);
	size_t kept = 0;
	for (size_t i = 0; i < count; i++)
		if (!has_prefix(variables[i], PRELOAD))
			copy[kept++] = variables[i];
	copy[kept++] = text;
	copy[kept] = NULL;
	return copy;
}

/* Declares `mended`, which is `variables` itself if they need no change. */
#define MEND(variables)                                                                            \
	const char *preload;                                                                       \
	size_t count = count_if_lacking(variables, &preload);                                      \
	char *copy[count + 2], text[count ? sizeof(PRELOAD) + 1 + PRELOAD_BYTES_MAX : 1];          \
	char *const *mended = add_sampler(variables, count, preload, copy, text)

EXPORTED int execve(const char *path, char *const *arguments, char *const *variables)
{
	MEND(variables);
	return NEXT(execve)(path, arguments, mended);
}

EXPORTED int execvpe(const char *file, char *const *arguments, char *const *variables)
{
	MEND(variables);
	return NEXT(execvpe)(file, arguments, mended);
}

EXPORTED int execv(const char *path, char *const *arguments)
{
	MEND(environ);
	return count ? NEXT(execve)(path, arguments, mended) : NEXT(execv)(path, arguments);
}

EXPORTED int execvp(const char *file, char *const *arguments)
{
	MEND(environ);
	return count ? NEXT(execvpe)(file, arguments, mended) : NEXT(execvp)(file, arguments);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const *arguments,
			 char *const *variables)
{
	MEND(variables);
	return NEXT(posix_spawn)(pid, path, actions, attributes, arguments, mended);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const *arguments,
			  char *const *variables)
{
	MEND(variables);
	return NEXT(posix_spawnp)(pid, file, actions, attributes, arguments, mended);
}

/* Shells end so, which runs no destructor. */
EXPORTED void _exit(int status)
{
	note_resident_size();
	NEXT(_exit)(status);
	__builtin_unreachable();
}
