#include "ledger/transcribe/boundaries.h"

#include "base/arithmetic.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

/* The protocol is that of include/leadsamp_region.h. */
enum {
	STUB_ARGUMENTS = 6,
	STUB_BEGIN = 1,
	STUB_END = 2,
	STUB_MORE_NAME = 3,
	PIECE_BYTES = 40,
	PIECES_MAX = 9, /* beside the first */
	HASH_SHIFT = 16,
	SHORT_NAME_MARK = 0x6c73, /* in place of a hash */
	LONG_NAMES_MAX = REGIONS_MAX,
	SUFFIX_BYTES = 20,
};

unsigned argument_register(const struct machine *machine, unsigned nth)
{
	static const uint8_t x86_64[STUB_ARGUMENTS] = { 5, 4, 1, 2, 8, 9 };
	return machine->elf_machine == EM_X86_64 ? x86_64[nth] : nth;
}

static unsigned goroutine_register(const struct machine *machine)
{
	return machine->elf_machine == EM_X86_64 ? 14 : 28;
}

void ask_for_boundary(const struct machine *machine, const struct marker *marker,
		      struct perf_event_attr *attr)
{
	const uint8_t *numbers = machine->kernel_numbers;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | (marker->field_count ? PERF_SAMPLE_RAW : 0);
	attr->sample_regs_user =
		register_bit(numbers[marker->is_in_go ? goroutine_register(machine) : machine->sp]);
	for (unsigned i = 0; marker->stubs && i < STUB_ARGUMENTS; i++)
		attr->sample_regs_user |= register_bit(numbers[argument_register(machine, i)]);
	if (marker->is_in_go || (!marker->stubs && marker->type < BOUNDARY_ENTRY))
		return;
	/* The return address is on top of the stack, or in a register. */
	attr->sample_stack_user = machine->call_bytes;
	if (machine->call_bytes)
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
	else
		attr->sample_regs_user |= register_bit(numbers[machine->link]);
}

void boundary_reader_deinit(struct boundary_reader *reader)
{
	map_deinit(&reader->names_by_hash);
	map_deinit(&reader->pieces_by_tid);
	string_table_deinit(&reader->long_names);
	vector_for_each(pieces, &reader->pieces)
		vector_deinit(pieces);
	vector_deinit(&reader->pieces);
	vector_deinit(&reader->name);
}

/* They begin with the hash of the name that they are of. */
static byte_vector *pieces_of(struct boundary_reader *reader, int32_t tid, uint64_t hash)
{
	uint32_t index = *map_insert(&reader->pieces_by_tid, (uint32_t)tid, 0,
				     (uint32_t)reader->pieces.count);
	vector_resize(&reader->pieces, reader->pieces_by_tid.count);
	byte_vector *pieces = &reader->pieces.items[index];
	if (!pieces->count || load_u64(pieces->items) != hash) {
		pieces->count = 0;
		vector_append(pieces, (const uint8_t *)&hash, sizeof(hash));
	}
	return pieces;
}

/* Each piece of a long name but the first comes in a hit of its own, ahead of a beginning. */
static const char *name_in(struct boundary_reader *reader, int32_t tid, const uint64_t *words)
{
	uint64_t hash = words[0] >> HASH_SHIFT, number = (uint8_t)(words[0] >> 8);
	const uint32_t *known = number ? map_find(&reader->names_by_hash, hash, 0) : NULL;
	if (known)
		return string_table_get(&reader->long_names, *known);
	byte_vector *name = &reader->name, *pieces = number ? pieces_of(reader, tid, hash) : NULL;
	if (pieces && (uint8_t)words[0] == STUB_MORE_NAME) {
		if (number == 1 + pieces->count / PIECE_BYTES && number <= PIECES_MAX)
			vector_append(pieces, (const uint8_t *)(words + 1), PIECE_BYTES);
		return "";
	}
	name->count = 0;
	vector_append(name, (const uint8_t *)(words + 1), PIECE_BYTES);
	bool is_whole = pieces && number == pieces->count / PIECE_BYTES;
	if (is_whole)
		vector_append(name, pieces->items + sizeof(hash),
			      MIN(number, (uint64_t)PIECES_MAX - 1) * PIECE_BYTES);
	char suffix[SUFFIX_BYTES] = "";
	if (pieces && (!is_whole || number == PIECES_MAX))
		snprintf(suffix, sizeof(suffix), "...%012" PRIx64, hash);
	vector_append(name, (const uint8_t *)suffix, sizeof(suffix));
	if (is_whole && reader->names_by_hash.count < LONG_NAMES_MAX)
		map_set(&reader->names_by_hash, hash, 0,
			string_table_add(&reader->long_names, (const char *)name->items));
	return (const char *)name->items;
}

static void read_stub(struct boundary_reader *reader, int32_t tid,
		      const struct registers *registers, struct call_boundary *boundary)
{
	uint64_t words[STUB_ARGUMENTS];
	for (unsigned i = 0; i < STUB_ARGUMENTS; i++)
		words[i] = registers->values[argument_register(reader->machine, i)];
	uint8_t purpose = (uint8_t)words[0];
	bool is_sound = (uint8_t)(words[0] >> 8) || words[0] >> HASH_SHIFT == SHORT_NAME_MARK;
	if (purpose < STUB_BEGIN || purpose > STUB_MORE_NAME || !is_sound)
		return;
	boundary->name = name_in(reader, tid, words);
	boundary->type = purpose == STUB_BEGIN ? BOUNDARY_BEGIN
			 : purpose == STUB_END ? BOUNDARY_END
					       : BOUNDARY_NONE;
}

struct call_boundary read_boundary(struct boundary_reader *reader, const struct marker *marker,
				   const struct kernel_record *record)
{
	const struct kernel_sample *sample = &record->sample;
	const struct machine *machine = reader->machine;
	struct call_boundary boundary = { marker->type, marker->kind, marker->name,
					  .is_in_goroutine = marker->is_in_go };
	for (size_t i = 0; i < marker->field_count; i++) {
		const struct marker_field *field = &marker->fields[i];
		reader->values[i] =
			(struct field_value){ field->place,
					      field->source.extract(&field->source, record) };
	}
	boundary.values = (struct field_values){ reader->values, marker->field_count };
	if (!sample->registers)
		return boundary;
	struct registers registers;
	machine_load_registers(machine, sample->registers, sample->register_mask, &registers);
	boundary.sp =
		registers.values[marker->is_in_go ? goroutine_register(machine) : machine->sp];
	if (sample->stack_size >= sizeof(uint64_t))
		boundary.site = load_u64(sample->stack);
	else if (register_is_known(&registers, machine->link))
		boundary.site = registers.values[machine->link] & machine->address_mask;
	else if (!marker->is_in_go)
		boundary.site = sample->ip;
	/* The caller has been returned to, so the return address has left the stack. */
	if (marker->is_after_call) {
		boundary.site = sample->ip;
		boundary.sp -= machine->call_bytes;
	}
	if (marker->type == BOUNDARY_JUMP_OUT &&
	    marker->watched_callers[boundary.site % WATCHED_CALLERS])
		boundary.type = BOUNDARY_NONE;
	if (marker->stubs)
		read_stub(reader, record->tid, &registers, &boundary);
	return boundary;
}
