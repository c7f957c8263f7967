/*
 * Loads each library in turn, prints where its enter() lies, calls it and unloads it. With FORKED,
 * a child makes the call, once the parent has gone on to the next library.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	int gate[2];
	if (pipe(gate))
		return 1;
	for (int i = 1; i < count; i++) {
		void *library = dlopen(arguments[i], RTLD_NOW);
		void (*enter)(void) = library ? dlsym(library, "enter") : NULL;
		if (!enter)
			return 1;
		dprintf(STDOUT_FILENO, "%p\n", enter);
#ifdef FORKED
		if (fork() == 0) {
			close(gate[1]);
			if (read(gate[0], &(char){ 0 }, 1) == 0)
				enter();
			_exit(0);
		}
#else
		enter();
#endif
		dlclose(library);
	}
	close(gate[1]);
	while (wait(NULL) > 0)
		;
	return 0;
}
