#include "symbols/source/signature.h"

#include "symbols/source/dwarf_files.h"

#include <dwarf.h>

enum {
	REGISTER_PAIR_BYTES = 16,
};

struct search {
	uint64_t address;
	Dwarf_Die function;
	bool is_found;
};

static int try_function(Dwarf_Die *function, void *context)
{
	struct search *search = context;
	search->is_found = dwarf_haspc(function, search->address) > 0;
	search->function = *function;
	return search->is_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ? 0 : number;
}

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static bool is_real(Dwarf_Die *entry)
{
	Dwarf_Die type;
	return type_of(entry, &type) && number_of(&type, DW_AT_encoding) == DW_ATE_float;
}

static struct passed_value passing_of(Dwarf_Die *entry)
{
	Dwarf_Die type;
	int tag = type_of(entry, &type) ? dwarf_tag(&type) : 0;
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type)
		return (struct passed_value){ PASSED_POINTER, sizeof(uint64_t) };
	if (tag == DW_TAG_enumeration_type && dwarf_hasattr_integrate(&type, DW_AT_type))
		tag = type_of(&type, &type) ? dwarf_tag(&type) : 0;
	uint64_t size = tag ? number_of(&type, DW_AT_byte_size) : 0;
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || is_real(entry) ||
	    size > sizeof(uint64_t) || __builtin_popcountll(size) != 1)
		return (struct passed_value){ PASSED_OTHERWISE };
	uint64_t encoding = number_of(&type, DW_AT_encoding);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	return (struct passed_value){ PASSED_INTEGER, (int8_t)(is_signed ? -size : size) };
}

static void read_arguments(Dwarf_Die *function, bool is_x86, struct signature *signature)
{
	Dwarf_Die child, type;
	/* On x86-64, the address at which a large result is to go comes first. */
	bool is_shifted = is_x86 && type_of(function, &type) &&
			  signature->result.kind == PASSED_OTHERWISE && !is_real(function),
	     is_lost = is_shifted && number_of(&type, DW_AT_byte_size) <= REGISTER_PAIR_BYTES;
	size_t count = 0;
	uint8_t slot = is_shifted;
	for (int end = dwarf_child(function, &child); !end && count < SIGNATURE_ARGUMENTS_MAX;
	     end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
			return;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		struct passed_value passed = passing_of(&child);
		is_lost |= passed.kind == PASSED_OTHERWISE && !is_real(&child);
		passed.slot = slot;
		slot += passed.kind != PASSED_OTHERWISE;
		signature->arguments[count++] =
			is_lost ? (struct passed_value){ PASSED_OTHERWISE } : passed;
	}
	while (count < SIGNATURE_ARGUMENTS_MAX)
		signature->arguments[count++].kind = PASSED_OTHERWISE;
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
	for (Dwarf_CU *unit = NULL;
	     !search.is_found &&
	     CHECK_MEMORY(!dwarf_get_units(files.dwarf, unit, &unit, NULL, NULL, &root, NULL));)
		if (dwarf_haspc(&root, search.address) > 0)
			dwarf_getfuncs(&root, try_function, &search, 0);
	if (!search.is_found)
		return signature;
	uint64_t inlining = number_of(&search.function, DW_AT_inline);
	signature.is_inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
	/* Assembly has no types, nor has what was built with -g1. Go passes its own way. */
	uint64_t language = number_of(&root, DW_AT_language);
	Dwarf_Die child;
	if (language == DW_LANG_Mips_Assembler || language == DW_LANG_Go ||
	    (!dwarf_hasattr_integrate(&search.function, DW_AT_type) &&
	     dwarf_child(&search.function, &child)))
		return signature;
	signature.result = passing_of(&search.function);
	read_arguments(&search.function, file->header.e_machine == EM_X86_64, &signature);
	return signature;
}
