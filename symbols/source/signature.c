#include "symbols/source/signature.h"

#include "symbols/source/dwarf_files.h"
#include "symbols/source/spans.h"

#include <dwarf.h>

enum {
	REGISTER_PAIR_BYTES = 16,
};

struct search {
	uint64_t address;
	Dwarf_Addr split_base; /* see spans_add() */
	Dwarf_Die function;
	bool is_found;
};

static int try_function(Dwarf_Die *function, void *context)
{
	struct search *search = context;
	AUTO_VECTOR span_vector spans = { 0 };
	spans_add(&spans, function, search->split_base, 0);
	spans_seal(&spans);
	search->is_found = spans_find(&spans, search->address);
	search->function = *function;
	return search->is_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ? 0 : number;
}

static bool is_real(Dwarf_Die *entry)
{
	Dwarf_Die type;
	return find_type(entry, &type) && number_of(&type, DW_AT_encoding) == DW_ATE_float;
}

static struct passed_value passing_of(Dwarf_Die *entry)
{
	Dwarf_Die type;
	int tag = find_type(entry, &type) ? dwarf_tag(&type) : 0;
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type)
		return (struct passed_value){ PASSED_POINTER, sizeof(uint64_t) };
	if (tag == DW_TAG_enumeration_type && dwarf_hasattr_integrate(&type, DW_AT_type))
		tag = find_type(&type, &type) ? dwarf_tag(&type) : 0;
	uint64_t size = tag ? number_of(&type, DW_AT_byte_size) : 0;
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || is_real(entry) ||
	    size > sizeof(uint64_t) || __builtin_popcountll(size) != 1)
		return (struct passed_value){ PASSED_OTHERWISE };
	uint64_t encoding = number_of(&type, DW_AT_encoding);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	return (struct passed_value){ PASSED_INTEGER, (int8_t)(is_signed ? -size : size) };
}

static size_t count_parameters(Dwarf_Die *function)
{
	size_t count = 0;
	Dwarf_Die child;
	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
		count += dwarf_tag(&child) == DW_TAG_formal_parameter;
	return count;
}

static bool departs_from_declaration(Dwarf_Die *function)
{
	Dwarf_Attribute link;
	Dwarf_Die origin;
	return number_of(function, DW_AT_calling_convention) == DW_CC_nocall ||
	       (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &link), &origin) &&
		count_parameters(&origin) > count_parameters(function));
}

/* What decides how a function's arguments are passed. */
struct convention {
	bool is_x86;
	bool is_local; /* by its symbol, so that no other file can call it */
	bool alters_in_place; /* as LLVM does; gcc gives a function that it alters a new name */
};

struct argument_list {
	struct convention convention;
	struct passed_value *arguments;
	size_t count;
	uint8_t slot;
	bool is_lost, is_altered; /* from here on */
};

static void add_argument(struct argument_list *list, Dwarf_Die *parameter)
{
	if (dwarf_tag(parameter) != DW_TAG_formal_parameter ||
	    list->count == SIGNATURE_ARGUMENTS_MAX)
		return;
	struct passed_value passed = passing_of(parameter);
	list->is_lost |= passed.kind == PASSED_OTHERWISE && !is_real(parameter);
	passed.slot = list->slot;
	list->slot += passed.kind != PASSED_OTHERWISE;
	/* Callers pass nothing for an idle argument. In a local function, the rest then move up. */
	bool is_idle =
		list->convention.alters_in_place && !dwarf_hasattr(parameter, DW_AT_location);
	list->is_altered |= is_idle && list->convention.is_local;
	if (is_idle || list->is_altered)
		passed.kind = PASSED_ALTERED;
	else if (list->is_lost)
		passed.kind = PASSED_OTHERWISE;
	list->arguments[list->count++] = passed;
}

static void read_arguments(Dwarf_Die *function, struct convention convention,
			   struct signature *signature)
{
	Dwarf_Die child, inner, type;
	/* On x86-64, the address at which a large result is to go comes first. */
	bool is_shifted = convention.is_x86 && find_type(function, &type) &&
			  signature->result.kind == PASSED_OTHERWISE && !is_real(function);
	struct argument_list list = { convention, signature->arguments, .slot = is_shifted,
				      .is_lost = is_shifted && number_of(&type, DW_AT_byte_size) <=
								       REGISTER_PAIR_BYTES };
	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
		/* Those that follow have no types, so each must be in the slot of its number. */
		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters && list.slot == list.count &&
		    !list.is_lost && !list.is_altered)
			return;
		add_argument(&list, &child);
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			for (int last = dwarf_child(&child, &inner); !last;
			     last = dwarf_siblingof(&inner, &inner))
				add_argument(&list, &inner);
	}
	while (list.count < SIGNATURE_ARGUMENTS_MAX)
		signature->arguments[list.count++].kind = PASSED_OTHERWISE;
}

/* Before version 15, clang leaves no sign where it has dropped a result that no caller uses. */
static bool may_lack_result(Dwarf_Die *function, const char *producer)
{
	static const char prefix[] = "clang version ";
	const char *clang = strstr(producer, prefix);
	bool is_optimized = dwarf_hasattr(function, DW_AT_call_all_calls) ||
			    dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
	return clang && strtol(clang + strlen(prefix), NULL, 10) < 15 && is_optimized;
}

static void read_from_unit(Dwarf_Die *unit, Dwarf_Die *function, struct convention convention,
			   struct signature *signature)
{
	uint64_t inlining = number_of(function, DW_AT_inline);
	signature->is_inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
	/* Assembly has no types, nor has what was built with -g1. Go passes its own way. */
	uint64_t language = number_of(unit, DW_AT_language);
	if (language == DW_LANG_Mips_Assembler || language == DW_LANG_Go)
		return;
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "";
	convention.alters_in_place = strstr(producer, "clang");
	signature->is_altered = convention.alters_in_place && departs_from_declaration(function);
	if (!dwarf_hasattr_integrate(function, DW_AT_type) && !count_parameters(function))
		return;
	signature->result = passing_of(function);
	read_arguments(function, convention, signature);
	if (convention.is_local && signature->result.kind != PASSED_OTHERWISE &&
	    may_lack_result(function, producer))
		signature->result.kind = PASSED_ALTERED;
}

struct signature read_signature(const struct elf_file *file, const char *path, uint64_t offset,
				bool is_local)
{
	struct signature signature = { 0 };
	struct search search = { 0 };
	CLEANUP(dwarf_files_close) struct dwarf_files files;
	AUTO_DESTROY(error) *error = dwarf_files_open(
		&files, &(struct source_build){ path, file->build_id, UINT64_MAX });
	if (error || !files.dwarf || !elf_file_address(file, offset, &search.address))
		return signature;
	Dwarf_Die root;
	uint8_t type;
	for (Dwarf_CU *unit = NULL;
	     !search.is_found &&
	     CHECK_MEMORY(!dwarf_get_units(files.dwarf, unit, &unit, NULL, &type, &root, NULL));) {
		if (dwarf_haspc(&root, search.address) <= 0)
			continue;
		CLEANUP(split_unit_close) struct split_unit split = { 0 };
		search.split_base = 0;
		if (type == DW_UT_skeleton && dwarf_files_split_unit(&files, &root, &split)) {
			dwarf_lowpc(&root, &search.split_base);
			root = split.root;
		}
		dwarf_getfuncs(&root, try_function, &search, 0);
		if (search.is_found)
			read_from_unit(&root, &search.function,
				       (struct convention){ file->header.e_machine == EM_X86_64,
							    is_local },
				       &signature);
	}
	return signature;
}
