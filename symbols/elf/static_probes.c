#include "symbols/elf/static_probes.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "symbols/elf/elf_file.h"

#include <ctype.h>
#include <stdio.h>

enum {
	NOTE_TYPE = 3,
	OPERAND_BYTES_MAX = 127,
};

/* 0 if the file does not hold that address in a segment that can be written. */
static uint64_t data_offset(const struct elf_file *file, uint64_t address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

/* `base` is where .stapsdt.base lies now. A note says where it lay, should the file have moved. */
static void add_probe(const struct elf_file *file, struct cursor note, uint64_t base,
		      struct arena *arena, static_probe_vector *probes)
{
	size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	struct static_probe probe = { .address = cursor_unsigned(&note, word) };
	uint64_t old_base = cursor_unsigned(&note, word), semaphore = cursor_unsigned(&note, word);
	uint64_t moved = base && old_base ? base - old_base : 0;
	probe.address += moved;
	probe.semaphore = semaphore ? data_offset(file, semaphore + moved) : 0;
	if (cursor_left(&note) > STATIC_PROBE_TEXT_BYTES_MAX || (semaphore && !probe.semaphore) ||
	    !elf_file_place(file, probe.address, &probe.offset))
		return;
	probe.provider = arena_strdup(arena, cursor_string(&note));
	probe.name = arena_strdup(arena, cursor_string(&note));
	probe.arguments = arena_strdup(arena, cursor_string(&note));
	if (!note.failed)
		vector_push(probes, probe);
}

struct error *static_probes_read(const struct elf_file *file, struct arena *arena,
				 static_probe_vector *probes)
{
	uint64_t base = elf_file_section(file, ".stapsdt.base").header.sh_addr;
	struct elf_section section = elf_file_section(file, ".note.stapsdt");
	struct cursor notes = elf_section_bytes(&section);
	for (size_t count = 0; cursor_left(&notes); count++) {
		if (count == STATIC_PROBES_MAX)
			return error_failure("it has more than the limit of %d static probes",
					     STATIC_PROBES_MAX);
		uint64_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *owner = cursor_bytes(&notes, (owner_size + 3) / 4 * 4);
		struct cursor note = cursor_slice(&notes, size);
		cursor_bytes(&notes, MIN(-size % 4, (uint64_t)cursor_left(&notes)));
		if (!notes.failed && type == NOTE_TYPE && owner_size == sizeof("stapsdt") &&
		    !memcmp(owner, "stapsdt", owner_size))
			add_probe(file, note, base, arena, probes);
	}
	return cursor_check(&notes, "note of a static probe");
}

bool static_probe_is_in_place(int fd, const struct static_probe *probe)
{
	static const struct {
		size_t size;
		uint8_t bytes[5];
	} nops[] = {
#ifdef __aarch64__
		{ 4, { 0x1f, 0x20, 0x03, 0xd5 } },
		{ 4, { 0x5f, 0x24, 0x03, 0xd5 } }, /* the landing pad of leadsamp_region.h's stub */
#else
		{ 1, { 0x90 } },
		{ 5, { 0x0f, 0x1f, 0x44, 0x00, 0x00 } },
#endif
	};
	uint8_t found[sizeof(nops->bytes)];
	for (size_t i = 0; i < ARRAY_SIZE(nops); i++)
		if (read_all_at(fd, found, nops[i].size, probe->offset) &&
		    !memcmp(found, nops[i].bytes, nops[i].size))
			return true;
	return false;
}

bool static_probe_is_marker(const struct static_probe *probe)
{
	return !strcmp(probe->provider, "leadsamp") && !strcmp(probe->name, "marker");
}

/* Spaces part the arguments, but not within arm64's brackets. */
static size_t argument_length(const char *text)
{
	size_t length = strcspn(text, " [");
	return text[length] == '['
		       ? length + strcspn(text + length, "]") + (strchr(text + length, ']') != NULL)
		       : length;
}

unsigned static_probe_argument_count(const char *arguments)
{
	unsigned count = 0;
	for (const char *at = arguments; *(at += strspn(at, " ")); at += argument_length(at))
		count++;
	return count;
}

/* Any part of a register stands for the whole, but for the second byte, as in %ah. */
static bool name_x86_register(const char *typed, size_t length, char *name)
{
	static const char *const names[] = { "ax", "bx", "cx", "dx", "si", "di", "bp", "sp" };
	if (length >= 2 && *typed == 'r' && isdigit((unsigned char)typed[1])) {
		unsigned long number = strtoul(typed + 1, NULL, 10);
		return number >= 8 && number <= 15 && sprintf(name, "r%lu", number);
	}
	bool is_wide = length == 3 && strchr("re", *typed);
	for (size_t i = 0; i < ARRAY_SIZE(names) && length >= 2 && length <= 3; i++)
		if (starts_with(typed + is_wide, names[i]) ||
		    (names[i][1] == 'x' && *typed == *names[i] && typed[1] == 'l'))
			return sprintf(name, "%s", names[i]);
	return false;
}

static bool name_arm64_register(const char *typed, size_t length, char *name)
{
	if (length == 2 && starts_with(typed, "sp"))
		return sprintf(name, "sp");
	char *end;
	unsigned long number = length >= 2 ? strtoul(typed + 1, &end, 10) : 0;
	return length >= 2 && strchr("xw", *typed) && end == typed + length && number <= 30 &&
	       sprintf(name, "x%lu", number);
}

static bool read_number(const char *text, const char *end, int64_t *number)
{
	char *stop;
	*number = (int64_t)strtoull(text, &stop, 0);
	return stop == end;
}

/* NAME, NAME+8 or 8+NAME */
static bool read_symbol(const char *text, const char *end, struct probe_operand *operand)
{
	char *name;
	operand->kind = OPERAND_SYMBOL;
	operand->number = (int64_t)strtoull(text, &name, 0);
	name += *name == '+';
	size_t length = strcspn(name, "+-(");
	sprintf(operand->name, "%.*s", (int)length, name);
	int64_t more;
	if (!length || !read_number(name + length, end, &more))
		return false;
	return !__builtin_add_overflow(operand->number, more, &operand->number);
}

static bool read_operand(const char *text, struct probe_operand *operand)
{
	const char *end = text + strlen(text), *opening = strstr(text, "(%");
	if (opening && !strcmp(opening, "(%rip)"))
		return read_symbol(text, opening, operand);
	operand->kind = opening || *text == '[' ? OPERAND_MEMORY : OPERAND_REGISTER;
	if (opening)
		return end[-1] == ')' && !strchr(opening, ',') &&
		       read_number(text, opening, &operand->number) &&
		       name_x86_register(opening + 2, (size_t)(end - opening - 3), operand->name);
	if (*text == '[') {
		size_t length = strcspn(text + 1, ",]");
		const char *number = text + 1 + length;
		return end[-1] == ']' && name_arm64_register(text + 1, length, operand->name) &&
		       read_number(number + strspn(number, ", #"), end - 1, &operand->number);
	}
	if (*text == '%')
		return name_x86_register(text + 1, strlen(text + 1), operand->name);
	if (name_arm64_register(text, strlen(text), operand->name))
		return true;
	operand->kind = OPERAND_CONSTANT;
	text += strspn(text, "$#");
	return *text && read_number(text, end, &operand->number);
}

bool static_probe_argument(const char *arguments, unsigned nth, struct probe_operand *operand)
{
	const char *at = arguments + strspn(arguments, " ");
	for (; nth && *at; nth--) {
		at += argument_length(at);
		at += strspn(at, " ");
	}
	char text[OPERAND_BYTES_MAX + 1], *place;
	if (!*at || argument_length(at) > OPERAND_BYTES_MAX)
		return false;
	sprintf(text, "%.*s", (int)argument_length(at), at);
	long size = strtol(text, &place, 10);
	if (!strchr(text, '@'))
		size = sizeof(uint64_t);
	else if (*place != '@' || size < -8 || size > 8 || __builtin_popcountl(labs(size)) != 1)
		return false;
	*operand = (struct probe_operand){ .size = (int8_t)size };
	return read_operand(strchr(text, '@') ? place + 1 : text, operand);
}
