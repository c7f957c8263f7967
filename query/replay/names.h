/* A recording's objects and functions, and the function at each offset. */
#pragma once

#include "format/block.h"

#define NAME_OF_HIDDEN "[hidden]"
#define NAME_OF_IDLE "[idle]"

/* The function that holds from this offset up to the next boundary; 0 for none. */
struct boundary {
	uint64_t offset;
	uint32_t object, function;
};

struct names {
	VECTOR(struct object_record) objects;
	/* None; those that were stored; one for each object; [hidden]; and so on, as more arrive.
	 */
	VECTOR(struct function_record) functions;
	u32_vector unknown_by_object;
	uint32_t hidden; /* it stands for a stack whose every frame is hidden */
	uint32_t idle; /* and this for the sleep of idle threads, once they are set aside */
	VECTOR(struct region_record) regions; /* by id; one that was not stored has no name */
	VECTOR(struct boundary) boundaries;
	u32_vector bounded; /* the functions that they stand for */
	size_t sealed; /* how many functions there were at the last seal */
	VECTOR(const char *) symbols; /* by function; NULL until demangled */
	uint32_t surveyed, runtimes_with_guests; /* the last function, and a set; see own_code.h */
	struct arena arena;
};

void names_init(struct names *names);
void names_deinit(struct names *names);

void names_add_object(struct names *names, const struct object_record *object);
void names_add_function(struct names *names, const struct function_record *function);
void names_add_region(struct names *names, const struct region_record *region);
/* After those, and before these. More may be added, and no function changes its number. */
void names_seal(struct names *names);

static inline bool names_is_generated(const struct names *names,
				      const struct function_record *function)
{
	return names->objects.items[function->object].kind == OBJECT_ANONYMOUS;
}

/*
 * Sets the function of each location or, with `skips_callers`, of those that rows have. It knows no
 * generated function that holds only from a time on.
 */
void names_resolve(const struct names *names, struct block *block, bool skips_callers);
const char *names_symbol(struct names *names, uint32_t function);
