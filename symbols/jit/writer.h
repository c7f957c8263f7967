/* The process that may write a JIT map: where that would be, and whether a file there is its own.
 */
#pragma once

#include "symbols/elf/mapping.h"
#include "symbols/jit/runtime.h"

#include <sys/stat.h>

struct jit_writer {
	int32_t pid, inner_pid; /* the second is the one that it knows itself by */
	uid_t user; /* the recorder's own, if the process was gone too soon to tell */
	uint64_t start_ticks; /* since boot; 0 if it was gone */
	uint64_t began_unix_ns; /* an older file is that of another process with its pid */
	uint64_t ended_unix_ns; /* and so is a newer one; 0 if it may have lived on */
	bool ran_elsewhere;
	int folder; /* its /tmp, if that is not ours; else -1 */
	enum runtime runtime;
	bool is_recognised; /* `runtime` is as well known as it will be */
	bool keeps_frame_pointers; /* a JVM does, in all the code that it generates */
	bool made_map; /* it is there only for the recorder, which keeps it private */
	uint64_t ask_again_ns; /* when to look for its flags; UINT64_MAX once they are known */
};

/* `seen_ns` is when it was known to be alive, by CLOCK_MONOTONIC; 0 if it ran in the past. */
void jit_writer_init(struct jit_writer *writer, int32_t pid, uint64_t seen_ns);
void jit_writer_deinit(struct jit_writer *writer);

/* A server may give up root after it has begun to generate code. */
void jit_writer_update(struct jit_writer *writer);
/* The living process that it is a fork of, if neither has called exec since; or 0. */
int32_t jit_writer_original(const struct jit_writer *writer);
/* A zombie is gone too. */
bool jit_writer_is_gone(const struct jit_writer *writer);

/*
 * The variables that give its runtime flags, and its arguments, between spaces; "" if it is gone.
 * Of two flags the later holds. The caller frees it.
 */
char *jit_writer_flags(const struct jit_writer *writer);
/* A text among those that a JVM keeps for jstat, or NULL. The caller frees it. */
char *jit_writer_statistic(const struct jit_writer *writer, const char *name);
/* For a JVM. False while it is starting, and has yet to show all its flags. */
bool jit_writer_learn_flags(struct jit_writer *writer, uint64_t now_ns);

/* The dump that it mapped, or else -1 and why it gives no names, which the caller frees. */
int jit_writer_open_dump(struct jit_writer *writer, const struct mapping *mapping, char **problem);
/* The map, or else -1 and why it gives no names, which the caller frees. */
int jit_writer_open_map(struct jit_writer *writer, struct stat *status, char **problem);

/* Its /tmp, or -1. */
int jit_writer_open_folder(const struct jit_writer *writer);
/* Whether that is what the process finds there now. */
bool jit_writer_has_folder(const struct jit_writer *writer, int folder);
/* A new, empty file that only its user may read. */
bool jit_writer_create(const struct jit_writer *writer, int folder, const char *name);
/* Makes its map such a file, unless that is there for its user. False if it cannot write one. */
bool jit_writer_reserve_map(struct jit_writer *writer);
/* Only one that would be read as its own. */
void jit_writer_remove_map(struct jit_writer *writer);
