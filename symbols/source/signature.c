#include "symbols/source/signature.h"

#include "base/files.h"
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

static void read_arguments(Dwarf_Die *function, bool is_x86, bool alters_in_place,
			   struct signature *signature)
{
	Dwarf_Die child, type;
	/* On x86-64, the address at which a large result is to go comes first. */
	bool is_shifted = is_x86 && find_type(function, &type) &&
			  signature->result.kind == PASSED_OTHERWISE && !is_real(function),
	     is_lost = is_shifted && number_of(&type, DW_AT_byte_size) <= REGISTER_PAIR_BYTES;
	size_t count = 0;
	uint8_t slot = is_shifted;
	bool is_local = !dwarf_hasattr_integrate(function, DW_AT_external), is_altered = false;
	for (int end = dwarf_child(function, &child); !end && count < SIGNATURE_ARGUMENTS_MAX;
	     end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters ||
		    dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			return;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		struct passed_value passed = passing_of(&child);
		is_lost |= passed.kind == PASSED_OTHERWISE && !is_real(&child);
		passed.slot = slot;
		slot += passed.kind != PASSED_OTHERWISE;
		/* clang drops a local function's idle arguments in place, and moves the rest up. */
		is_altered |= is_local && alters_in_place && !dwarf_hasattr(&child, DW_AT_location);
		passed.kind = is_altered ? PASSED_ALTERED
			      : is_lost	 ? PASSED_OTHERWISE
					 : passed.kind;
		signature->arguments[count++] = passed;
	}
	while (count < SIGNATURE_ARGUMENTS_MAX)
		signature->arguments[count++].kind = PASSED_OTHERWISE;
}

/* gcc gives a function that it has altered a new name. */
static bool is_by_gcc(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	return starts_with(dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "",
			   "GNU ");
}

static void read_from_unit(Dwarf_Die *unit, Dwarf_Die *function, bool is_x86,
			   struct signature *signature)
{
	uint64_t inlining = number_of(function, DW_AT_inline);
	signature->is_inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
	/* Assembly has no types, nor has what was built with -g1. Go passes its own way. */
	uint64_t language = number_of(unit, DW_AT_language);
	if (language == DW_LANG_Mips_Assembler || language == DW_LANG_Go)
		return;
	signature->is_altered = departs_from_declaration(function);
	if (!dwarf_hasattr_integrate(function, DW_AT_type) && !count_parameters(function))
		return;
	signature->result = passing_of(function);
	read_arguments(function, is_x86, !is_by_gcc(unit), signature);
}

struct signature read_signature(const struct elf_file *file, const char *path, uint64_t offset)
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
			read_from_unit(&root, &search.function, file->header.e_machine == EM_X86_64,
				       &signature);
	}
	return signature;
}
