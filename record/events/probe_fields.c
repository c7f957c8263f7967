#include "record/events/probe_fields.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/spelling.h"
#include "format/kernel_record.h"
#include "format/schema.h"
#include "symbols/elf/elf_file.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	/* A probe's raw sample begins with the common fields and its address. */
	RAW_HEADER_BYTES = 16,
	TEXT_PLACE_BYTES = 4,
	/* The places of one probe must fetch the same types, so a number comes with its size. */
	NUMBER_BYTES = sizeof(uint64_t) + 1,
};

struct raw_place {
	uint32_t offset;
	bool is_untyped;
};

static bool read_type(const char *type, struct field_request *request)
{
	request->is_text = same_spelling(type, "str") || same_spelling(type, "string");
	if (request->is_text || !*type)
		return true;
	char *end, sign = (char)tolower((unsigned char)*type);
	unsigned long bits = strtoul(type + 1, &end, 10);
	request->size = (int8_t)(sign == 's' ? -(bits / 8) : bits / 8);
	return strchr("su", sign) && !*end && bits >= 8 && bits <= 64 &&
	       __builtin_popcountl(bits) == 1;
}

struct error *field_request_parse(struct arena *arena, const char *text,
				  struct field_request *request)
{
	AUTO_VECTOR string_vector parts = { 0 };
	split_list(arena, text, "=:", &parts);
	*request = (struct field_request){ parts.count ? parts.items[0] : "", .typed = text };
	const char *source = parts.count >= 2 ? parts.items[1] : "";
	request->is_result = same_spelling(source, "ret") || same_spelling(source, "retval");
	size_t digits = spelling_starts_with(source, "arg") && strlen(source) > 3
				? strspn(source + 3, "0123456789")
				: 0;
	request->argument = digits ? (unsigned)strtoul(source + 3, NULL, 10) : 0;
	if (!strchr(text, '=') || parts.count > 3 ||
	    !(request->is_result || (digits && digits <= 2 && !source[3 + digits])) ||
	    !read_type(parts.count == 3 ? parts.items[2] : "", request))
		return error_usage("write NAME=argN or NAME=ret, perhaps with :str or a type from "
				   ":s8 to :u64, as in path=arg0:str; not '%s'",
				   text);
	size_t length = strlen(request->name);
	if (!isalpha((unsigned char)*request->name) || length >= FIELD_NAME_BYTES ||
	    strspn(request->name, FIELD_NAME_CHARACTERS) != length)
		return error_usage("a field's name is a letter and then up to %d letters, digits "
				   "or underscores; not '%s'",
				   FIELD_NAME_BYTES - 2, request->name);
	return NULL;
}

static struct value extract(const struct field_spec *field, const struct kernel_record *record)
{
	const struct raw_place *place = field->context;
	struct cursor all = cursor_over(record->sample.raw, record->sample.raw_size), at = all;
	cursor_bytes(&at, place->offset);
	if (field->type == FIELD_TYPE_TEXT) {
		cursor_bytes(&all, cursor_u16(&at));
		struct cursor bytes = cursor_slice(&all, cursor_u16(&at));
		const char *text = cursor_string(&bytes);
		return bytes.failed ? NULL_VALUE : TEXT_VALUE(text);
	}
	uint64_t number = cursor_u64(&at);
	int byte = cursor_u8(&at), size = byte > INT8_MAX ? byte - (UINT8_MAX + 1) : byte;
	int unused_bits = 64 - 8 * abs(size);
	if (at.failed || !size || unused_bits < 0)
		return NULL_VALUE;
	number <<= unused_bits;
	number = size < 0 ? (uint64_t)((int64_t)number >> unused_bits) : number >> unused_bits;
	return value_of_type(field->type, NUMBER_VALUE(number));
}

/* 0 if the file has no such data symbol, or several. */
static uint64_t address_of_symbol(const char *path, const char *name)
{
	AUTO_CLOSE int fd = open_regular(path, 0);
	CLEANUP(elf_file_deinit) struct elf_file file = { 0 };
	uint64_t address = 0;
	if (fd < 0 || !elf_file_init(&file, fd))
		return 0;
	for (struct elf_section section = { 0 }; elf_file_next_section(&file, &section);) {
		if (section.header.sh_type != SHT_SYMTAB && section.header.sh_type != SHT_DYNSYM)
			continue;
		Elf_Data *data = elf_section_data(&section);
		GElf_Sym symbol;
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *found =
				elf_file_string(&file, section.header.sh_link, symbol.st_name);
			if (!symbol.st_value || strcmp(found ?: "", name) != 0)
				continue;
			if (address && address != symbol.st_value)
				return 0;
			address = symbol.st_value;
		}
	}
	return address;
}

static struct error *fetch_of_note(struct arena *arena, const struct probe_point *point,
				   unsigned nth, const char **fetch, struct passed_value *passed)
{
	const struct static_probe *note = point->note;
	unsigned count = static_probe_argument_count(note->arguments);
	if (nth >= count)
		return error_usage("%s has %u argument%s, counted from arg0", note->name, count,
				   count == 1 ? "" : "s");
	struct probe_operand operand;
	bool is_known = static_probe_argument(note->arguments, nth, &operand);
	uint64_t address = is_known && operand.kind == OPERAND_SYMBOL
				   ? address_of_symbol(point->path, operand.name)
				   : 0;
	if (!is_known || (operand.kind == OPERAND_SYMBOL && !address))
		return error_failure("the kernel cannot fetch arg%u of %s, whose arguments lie at "
				     "'%s'; choose another",
				     nth, note->name, note->arguments);
	*passed = (struct passed_value){ PASSED_INTEGER, operand.size };
	uint64_t number = (uint64_t)operand.number;
	if (operand.kind == OPERAND_CONSTANT)
		*fetch = arena_printf(arena, "\\0x%" PRIx64, number);
	else if (operand.kind == OPERAND_REGISTER)
		*fetch = arena_printf(arena, "%%%s", operand.name);
	else if (operand.kind == OPERAND_MEMORY)
		*fetch = arena_printf(arena, "%+" PRId64 "(%%%s)", operand.number, operand.name);
	else /* The kernel counts such an offset from the probe's own. */
		*fetch = arena_printf(arena, "@+%" PRId64,
				      (int64_t)(address + number - note->address + note->offset));
	return NULL;
}

static struct error *fetch_of_function(struct arena *arena, const struct probed_function *function,
				       const struct field_request *request, const char **fetch,
				       struct passed_value *passed)
{
	static const char *const c_names[] = { "di", "si", "dx", "cx", "r8", "r9" };
	static const char *const go_names[] = { "ax", "bx", "cx",  "di", "si",
						"r8", "r9", "r10", "r11" };
	bool is_x86 = function->found.machine == EM_X86_64, is_go = function->exits.is_go;
	unsigned in_registers = is_x86	? (is_go ? ARRAY_SIZE(go_names) : ARRAY_SIZE(c_names))
				: is_go ? 16
					: 8;
	if (request->argument >= (is_go ? in_registers : SIGNATURE_ARGUMENTS_MAX))
		return error_usage("arg%u is past the arguments that can be read",
				   request->argument);
	if (is_go && request->is_text)
		return error_usage("a string of Go has no NUL at its end, so :str cannot read it");
	*passed = request->is_result ? function->signature.result
				     : function->signature.arguments[request->argument];
	if (passed->kind == PASSED_ALTERED || function->signature.is_altered ||
	    function->found.is_copy)
		return error_usage("the compiler may have changed how %s is called, so that value "
				   "cannot be found; build its file with -O0, or with gcc give it "
				   "__attribute__((noipa))",
				   function->name);
	if (passed->kind == PASSED_OTHERWISE)
		return error_usage(
			"%s has no such %s that is a whole number or a pointer, and comes "
			"before any structure",
			function->name, request->is_result ? "result" : "argument");
	unsigned slot = passed->kind ? passed->slot : request->argument;
	if (request->is_result)
		*fetch = is_x86 ? "%ax" : "%x0";
	else if (slot >= in_registers)
		*fetch = arena_printf(arena, "$stack%u", slot - in_registers + is_x86);
	else if (is_x86)
		*fetch = arena_printf(arena, "%%%s", (is_go ? go_names : c_names)[slot]);
	else
		*fetch = arena_printf(arena, "%%x%u", slot);
	return NULL;
}

struct error *user_probe_add_field(struct arena *arena, struct user_probe *probe,
				   const struct field_request *request)
{
	size_t nth = probe->field_count;
	if (nth == PROBE_FIELDS_MAX)
		return error_usage("a probe has more than the limit of %d fields",
				   PROBE_FIELDS_MAX);
	for (size_t i = 0; i < nth; i++)
		if (!strcmp(probe->fields[i].name, request->name))
			return error_usage("'%s' is given twice", request->name);
	struct passed_value passed = { 0 };
	int8_t size = 0;
	for (struct probe_point *point = probe->points; point < probe->points + probe->point_count;
	     point++) {
		const char *fetch = "";
		TRY(point->note
			    ? fetch_of_note(arena, point, request->argument, &fetch, &passed)
			    : fetch_of_function(arena, probe->function, request, &fetch, &passed));
		size = (int8_t)(request->size ?: passed.size ?: -8);
		point->fetches =
			request->is_text
				? arena_printf(arena, "%s f%zu=+0(%s):string", point->fetches, nth,
					       fetch)
				: arena_printf(arena, "%s f%zu=%s:u64 size%zu=\\%u:u8",
					       point->fetches, nth, fetch, nth, (uint8_t)size);
	}
	struct raw_place *place = arena_alloc(arena, sizeof(*place));
	*place = (struct raw_place){ RAW_HEADER_BYTES + probe->raw_bytes,
				     !passed.kind && !request->size && !request->is_text };
	probe->raw_bytes += request->is_text ? TEXT_PLACE_BYTES : NUMBER_BYTES;
	enum field_type type = request->is_text ? FIELD_TYPE_TEXT
			       : passed.kind == PASSED_POINTER && !request->size
				       ? FIELD_TYPE_ADDRESS
			       : size == sizeof(uint64_t) ? FIELD_TYPE_UNSIGNED
							  : FIELD_TYPE_INTEGER;
	probe->typed_fields[nth] = arena_strdup(arena, request->typed);
	probe->fields[probe->field_count++] =
		(struct field_spec){ request->name, type, SCOPE_ROW, extract, place };
	return NULL;
}

const char *untyped_field_notice(struct arena *arena, const struct user_probe *probe)
{
	for (size_t i = 0; i < probe->field_count && probe->function; i++)
		if (((const struct raw_place *)probe->fields[i].context)->is_untyped)
			return arena_printf(arena,
					    "no DWARF gives the type of %s, so it is a whole "
					    "register; for an int, add :s32 to its --field",
					    probe->fields[i].name);
	return NULL;
}

/* A field has one extractor, so the events that share it must hold it in one place. */
static bool is_same_field(const struct field_spec *known, const struct field_spec *field)
{
	const struct raw_place *theirs = known->context, *ours = field->context;
	return known->type == field->type && known->scope == field->scope &&
	       known->extract == field->extract && (!ours || ours->offset == theirs->offset);
}

struct error *declare_probe_field(struct description *description, struct field_list *list,
				  const struct field_spec *field, uint32_t *place)
{
	bool is_taken = field_name_is_reserved(field->name);
	vector_for_each(event, &description->events)
		is_taken |= same_spelling(event->name, field->name);
	*place = is_taken ? NOT_DECLARED : description_list_field(description, list, field);
	if (*place == NOT_DECLARED || !is_same_field(&description->fields.items[*place], field))
		return error_usage("--field: the name '%s' is in other use; choose another",
				   field->name);
	return NULL;
}
