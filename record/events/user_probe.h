/* A probe in user code: its places, and what the kernel is to fetch at each. */
#pragma once

#include "base/arena.h"
#include "format/field.h"
#include "symbols/elf/static_probes.h"
#include "symbols/function_exits.h"
#include "symbols/source/signature.h"

enum {
	PROBE_FIELDS_MAX = 16,
	PROBE_POINTS_MAX = 4096,
	PROBE_TEXT_BYTES_MAX = 4096, /* the kernel's limit for all the strings of one hit */
};

struct probe_point {
	const char *path;
	uint64_t offset, semaphore;
	const struct static_probe *note; /* NULL in a function */
	const char *fetches; /* in the syntax of uprobe_events */
};

/* It lives in an arena, with all that it points to. */
struct user_probe {
	struct probe_point *points;
	size_t point_count;
	struct field_spec fields[PROBE_FIELDS_MAX];
	const char *typed_fields[PROBE_FIELDS_MAX];
	size_t field_count;
	uint32_t raw_bytes; /* what the fields take in a sample, but for their strings */
	const struct probed_function *function; /* NULL for a static probe */
	bool is_at_end; /* of a call, where it has the result and no arguments */
};

struct probed_function {
	const char *path, *name;
	struct found_function found;
	struct function_exits exits; /* its vectors are in the arena too */
	struct signature signature;
};

/* FILE:FUNCTION */
struct error *probed_function_find(struct arena *arena, const char *text,
				   const struct probed_function **function) MUST_USE;
/* A sentence on the calls that a probe of it misses, or NULL. */
const char *probed_function_caveat(struct arena *arena, const struct probed_function *function);

/* `function` may be NULL. */
struct user_probe *user_probe_at(struct arena *arena, const struct probed_function *function,
				 const char *path, const uint64_t *offsets, size_t count);
/* Every place of the static probe. `text` is FILE:PROVIDER:NAME. */
struct error *user_probe_find_static(struct arena *arena, const char *text,
				     struct user_probe **probe) MUST_USE;
struct error *read_static_probes(struct arena *arena, const char *path, static_probe_vector *probes)
	MUST_USE;
