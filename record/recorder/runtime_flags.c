#include "record/recorder/runtime_flags.h"

#include "symbols/jit/runtime.h"

#include <fcntl.h>

unsigned offer_runtime_flags(char *const *command)
{
	/* Where a map cannot be written, node aborts and a JVM complains in its output. */
	bool has_room = faccessat(AT_FDCWD, "/tmp", W_OK | X_OK, AT_EACCESS) == 0;
	unsigned flagged = 0;
	for (enum runtime runtime = RUNTIME_UNKNOWN; runtime < RUNTIME_COUNT; runtime++) {
		const struct runtime_flags *flags = runtime_flags(runtime);
		if (!flags)
			continue;
		const char *own = getenv(flags->variable) ?: "";
		bool has_map = count_map_flags(flags, own);
		bool has_foe = flags->foe && strstr(own, flags->foe);
		for (char *const *word = command; *word; word++) {
			has_map |= count_map_flags(flags, *word) > 0;
			has_foe |= flags->foe && strstr(*word, flags->foe);
		}
		bool adds_map = has_room && !has_map;
		/* The user's come last, and so have the last word. */
		AUTO_FREE char *all =
			xasprintf("%s%s%s%s%s", has_foe ? "" : flags->frames, adds_map ? " " : "",
				  adds_map ? flags->map : "", *own ? " " : "", own);
		if (setenv(flags->variable, all + (*all == ' '), true) != 0)
			out_of_memory();
		flagged |= (unsigned)adds_map << runtime;
	}
	return flagged;
}
