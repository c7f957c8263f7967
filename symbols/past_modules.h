/*
 * The modules and BPF programs in a recording that perf made. It stores the names of the programs.
 * A module has names only while that very build of it is loaded on this machine.
 */
#pragma once

#include "symbols/kallsyms.h"

/* Before its name, this makes a mapping's path that of a BPF program. Alone, it unloads one. */
#define BPF_MAP_PREFIX "[bpf program]"

struct past_module {
	uint32_t name; /* in `names`, without its brackets */
	struct build_id build_id;
	uint64_t start;
	/* These are set at its first address. */
	uint32_t nameless; /* the object for what has no names */
	bool is_loaded;
	uint64_t shift; /* to its addresses on this machine */
};

/* All zeros is an empty set. */
struct past_modules {
	VECTOR(struct past_module) modules;
	struct space *space; /* a range's object is its place in `modules` */
	struct space *programs; /* a range's bias is 1 + its place in `names`; or 0 once unloaded */
	struct string_table names;
	struct kallsyms *running;
};

void past_modules_deinit(struct past_modules *past);
void past_modules_map(struct past_modules *past, const struct mapping *mapping);

enum kernel_kinship {
	KERNEL_OTHER,
	KERNEL_SAME_BUILD, /* as the running one */
	KERNEL_SAME_BOOT,
};

/* Its object is 0 if the address is in none. */
struct code_address past_modules_locate(struct past_modules *past, struct objects *objects,
					enum kernel_kinship kinship, uint64_t address);
