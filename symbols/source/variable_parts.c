#include "symbols/source/variable_parts.h"

#include "base/map.h"
#include "symbols/elf/elf_variables.h"
#include "symbols/source/dwarf_files.h"

#include <dwarf.h>
#include <limits.h>

enum {
	/* The recorder waits meanwhile. This many take about a second. */
	ENTRIES_MAX = 1 << 23,
	NESTING_MAX = 32,
	MEMBERS_MAX = 1 << 16,
};

struct variable_parts {
	struct dwarf_files files;
	struct map by_start; /* to a place in `variables` */
	VECTOR(Dwarf_Die) variables;
	Dwarf_CU *unit; /* the last that was searched */
	uint32_t entries_left; /* 0 once all were */
};

struct variable_parts *variable_parts_create(const struct source_build *build)
{
	AUTO_DESTROY(variable_parts) *parts = xcalloc(1, sizeof(*parts));
	struct source_build local = *build;
	local.asks_no_server = true;
	AUTO_DESTROY(error) *problem = dwarf_files_open(&parts->files, &local);
	if (!problem && parts->files.dwarf && parts->files.program.elf.code.count)
		parts->entries_left = ENTRIES_MAX;
	return TAKE(parts);
}

void variable_parts_destroy(struct variable_parts *parts)
{
	if (!parts)
		return;
	map_deinit(&parts->by_start);
	vector_deinit(&parts->variables);
	dwarf_files_close(&parts->files);
	free(parts);
}

/* 0 unless it has one fixed address. */
static uint64_t address_of(Dwarf_Die *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Block block;
	Dwarf_Op *steps;
	size_t count;
	if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) ||
	    !block.length || (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx) ||
	    dwarf_getlocation(&location, &steps, &count) || count != 1)
		return 0;
	Dwarf_Addr address = steps->number;
	if (steps->atom == DW_OP_addrx && (dwarf_getlocation_attr(&location, steps, &indexed) ||
					   dwarf_formaddr(&indexed, &address)))
		return 0;
	return address;
}

static void add_variables(struct variable_parts *parts, Dwarf_Die *scope, int depth)
{
	Dwarf_Die entry;
	for (int ended = depth > NESTING_MAX || dwarf_child(scope, &entry);
	     !ended && parts->entries_left; ended = dwarf_siblingof(&entry, &entry)) {
		parts->entries_left--;
		int tag = dwarf_tag(&entry);
		if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
		    tag == DW_TAG_lexical_block)
			add_variables(parts, &entry, depth + 1);
		uint64_t address = tag == DW_TAG_variable ? address_of(&entry) : 0;
		if (!address)
			continue;
		map_insert(&parts->by_start,
			   address + elf_variables_shift(&parts->files.program.elf), 0,
			   (uint32_t)parts->variables.count);
		vector_push(&parts->variables, entry);
	}
}

/* Units are searched only as far as is needed. */
static Dwarf_Die *find_variable(struct variable_parts *parts, uint64_t start)
{
	const uint32_t *place;
	while (!(place = map_find(&parts->by_start, start, 0)) && parts->entries_left) {
		Dwarf_Die root;
		if (!CHECK_MEMORY(!dwarf_get_units(parts->files.dwarf, parts->unit, &parts->unit,
						   NULL, NULL, &root, NULL)))
			parts->entries_left = 0;
		else if (root.addr)
			add_variables(parts, &root, 0);
	}
	return place ? &parts->variables.items[*place] : NULL;
}

static bool enter_element(Dwarf_Die *type, uint64_t *within, struct output *path)
{
	Dwarf_Die element, range;
	Dwarf_Word size;
	if (!find_type(type, &element) || dwarf_aggregate_size(&element, &size) || !size)
		return false;
	int ranks = 0;
	for (int ended = dwarf_child(type, &range); !ended && ranks++ < NESTING_MAX;
	     ended = dwarf_siblingof(&range, &range))
		output_string(path, "[]");
	*within %= size;
	*type = element;
	return true;
}

/*
 * Padding has no member, and nor has a byte that bit fields share. Of those that hold the offset it
 * is the last, as one may lie in the padding of a base class, or where an empty one stands.
 */
static bool enter_member(Dwarf_Die *type, uint64_t *within, struct output *path)
{
	Dwarf_Die member, inner, found = { 0 };
	const char *name = NULL;
	Dwarf_Word found_start = 0;
	int left = MEMBERS_MAX;
	for (int ended = dwarf_child(type, &member); !ended && left--;
	     ended = dwarf_siblingof(&member, &member)) {
		int tag = dwarf_tag(&member);
		Dwarf_Attribute attribute;
		Dwarf_Word start, size;
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&member, DW_AT_bit_size) ||
		    dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute),
				    &start) ||
		    *within < start || !find_type(&member, &inner) ||
		    dwarf_aggregate_size(&inner, &size) || *within - start >= size ||
		    (found.addr && dwarf_tag(&inner) != DW_TAG_base_type && size == 1))
			continue;
		found = inner;
		found_start = start;
		name = tag == DW_TAG_member ? dwarf_diename(&member) : NULL;
	}
	if (name)
		output_printf(path, ".%.*s", NAME_MAX, name);
	*within -= found_start;
	*type = found;
	return found.addr;
}

void variable_parts_write(struct variable_parts *parts, uint64_t start, uint64_t within,
			  struct output *path)
{
	errno = 0;
	Dwarf_Die *variable = find_variable(parts, start), type;
	size_t before = path->buffer.count;
	bool goes_on = variable && find_type(variable, &type);
	for (int depth = 0; goes_on && depth < NESTING_MAX; depth++) {
		int tag = dwarf_tag(&type);
		if (tag == DW_TAG_array_type)
			goes_on = enter_element(&type, &within, path);
		else
			goes_on = (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
				  enter_member(&type, &within, path);
	}
	/* libdw's lack of memory must not pass for a lack of members. */
	if (errno == ENOMEM)
		out_of_memory();
	/* That the last part is an array tells nothing about the place. */
	while (path->buffer.count >= before + 2 && !memcmp(vector_last(&path->buffer) - 1, "[]", 2))
		path->buffer.count -= strlen("[]");
}
