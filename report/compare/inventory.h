/* The code of all runs, and which of it is the same function under another path or name. */
#pragma once

#include "base/string_table.h"
#include "query/dimensions.h"

enum {
	/* These are their own functions too. */
	CODE_GAP,
	CODE_TAIL,
	NO_CALLER = CODE_GAP, /* a gap calls nothing */
};

/* One build of a file, at one path. */
struct inventory_object {
	uint32_t path, build_id; /* in `text` */
	enum object_kind kind;
	u32_vector runs; /* those that mapped it, in order */
	bool is_script; /* the source of some of a runtime's functions */
	uint32_t family; /* set by inventory_match(): equal for builds of one file */
};

/* A name, less the compiler's suffixes, in an object. */
struct code {
	uint32_t object, symbol;
	bool unnamed; /* the symbol is made of a file name and an offset */
	uint32_t detail; /* in `details` */
	uint32_t caller; /* in a tree, a lower code */
	uint32_t script, name; /* unless 0: an object and a text that it is matched by instead */
};

/* The codes that are the same in all builds. */
struct matched_function {
	uint32_t symbol, detail;
	uint32_t caller; /* a lower function */
	bool is_merged; /* of code that cannot be told apart across builds, or is small */
};

struct inventory {
	bool keeps_suffixes; /* where a function and its part must not be summed */
	struct string_table text;
	struct string_table details; /* each a struct row_key, less its symbol and object */
	VECTOR(struct inventory_object) objects; /* object 0 is that of gaps and tails */
	struct map object_by_identity;
	VECTOR(struct code) codes;
	struct map code_by_name;
	/* By the numbers of the recording at hand. Codes are 0 until asked for. */
	uint32_t run;
	struct map run_object_by_path;
	u32_vector run_codes;
	/* Set by inventory_match(). */
	u32_vector function_by_code;
	VECTOR(struct matched_function) functions;
	struct map other_by_caller;
};

void inventory_init(struct inventory *inventory);
void inventory_deinit(struct inventory *inventory);

/* Makes `replay` the recording at hand. Each `run` is higher than the last. */
void inventory_enter_run(struct inventory *inventory, const struct replay *replay, uint32_t run);
uint32_t inventory_code(struct inventory *inventory, const struct row_key *key, uint32_t caller);
uint32_t inventory_code_at(struct inventory *inventory, struct replay *replay,
			   enum readout_kind kind, uint32_t function);

/* After the last run. */
void inventory_match(struct inventory *inventory);
/* After that: the function [other] under `caller`. */
uint32_t inventory_other(struct inventory *inventory, uint32_t caller);

static inline const char *inventory_symbol(const struct inventory *inventory, uint32_t function)
{
	return string_table_get(&inventory->text, inventory->functions.items[function].symbol);
}

static inline const struct row_key *inventory_detail(const struct inventory *inventory,
						     uint32_t function)
{
	return (const void *)string_table_get(&inventory->details,
					      inventory->functions.items[function].detail);
}

/* NULL for a gap or a tail. */
static inline const char *inventory_path(const struct inventory *inventory, uint32_t code)
{
	uint32_t object = inventory->codes.items[code].object;
	return object ? string_table_get(&inventory->text, inventory->objects.items[object].path)
		      : NULL;
}
