#include "query/instructions.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/short_symbol.h"
#include "base/spelling.h"
#include "query/replay/pattern.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_functions.h"
#include "symbols/elf/function_table.h"
#include "symbols/elf/mapped_file.h"
#include "symbols/source/lines.h"

#include <inttypes.h>

enum {
	FUNCTION_MIB_MAX = 16,
};

void code_listing_deinit(struct code_listing *listing)
{
	vector_for_each(function, &listing->functions)
		vector_deinit(&function->instructions);
	vector_deinit(&listing->functions);
	vector_deinit(&listing->names_met);
	profile_deinit(&listing->profile);
	arena_deinit(&listing->arena);
}

static bool is_same_build(const struct object_record *a, const struct object_record *b)
{
	return a->build_id_size == b->build_id_size &&
	       !memcmp(a->build_id, b->build_id, a->build_id_size);
}

static struct error *meet_function(struct code_listing *listing, struct replay *replay,
				   uint32_t number)
{
	const struct function_record *record = replay_function(replay, number);
	struct listed_function function = {
		profile_keep(&listing->profile, replay_symbol(replay, number)),
		.start = record->start,
		.size = record->size,
		.file = *replay_object(replay, record->object),
		.ran_unix_ns = replay_description(replay)->start_unix_ns,
	};
	function.file.path = function.object = profile_keep(&listing->profile, function.file.path);
	vector_for_each(known, &listing->functions) {
		if (known->object == function.object &&
		    !is_same_build(&known->file, &function.file))
			return error_failure(
				"several builds of %s ran, whose instructions cannot be "
				"summed; choose a recording, or a process with --pid",
				function.object);
		if (known->object == function.object && known->start == function.start)
			return NULL;
	}
	vector_push(&listing->functions, function);
	return NULL;
}

static struct error *meet_recording(void *context, const struct source *source)
{
	struct code_listing *listing = context;
	for (uint32_t number = 1; number < replay_function_count(source->replay); number++) {
		const char *symbol = replay_symbol(source->replay, number);
		AUTO_FREE char *bare = bare_symbol(symbol);
		uint32_t object = replay_function(source->replay, number)->object;
		if (names_function_in(listing->typed, symbol,
				      replay_object(source->replay, object)))
			TRY(meet_function(listing, source->replay, number));
		else
			vector_push(&listing->names_met, arena_strdup(&listing->arena, bare));
	}
	return NULL;
}

static struct amount *new_amounts(struct code_listing *listing)
{
	size_t size = listing->profile.events.count * sizeof(struct amount);
	char *memory = arena_alloc(&listing->arena, size + _Alignof(struct amount));
	return (void *)(memory + -(uintptr_t)memory % _Alignof(struct amount));
}

static const char *name_target(struct code_listing *listing, const struct elf_file *file,
			       const struct function_table *table, uint64_t address)
{
	uint64_t offset;
	const struct function *found = address && elf_file_place(file, address, &offset)
					       ? function_table_find(table, offset)
					       : NULL;
	if (!found || !found->name)
		return NULL;
	AUTO_FREE char *demangled = demangle(found->name);
	return arena_printf(&listing->arena, offset == found->start ? "%s" : "%s+0x%" PRIx64,
			    demangled ?: found->name, offset - found->start);
}

static void describe_instructions(struct code_listing *listing, struct listed_function *function,
				  const struct mapped_file *file,
				  const instruction_vector *instructions)
{
	struct source_build build = { function->object, file->elf.build_id, function->ran_unix_ns };
	struct source_lines *lines = source_lines_create(&build);
	AUTO_VECTOR source_frames frames = { 0 };
	CLEANUP(function_table_deinit) struct function_table table = { 0 };
	elf_read_functions(&file->elf, function->object, 0, &table);
	vector_for_each(at, instructions) {
		source_lines_find(lines,
				  function->start + at->address - instructions->items->address,
				  false, &frames);
		vector_push(&function->instructions,
			    (struct counted_instruction){
				    *at, name_target(listing, &file->elf, &table, at->target),
				    profile_keep(&listing->profile, frames.items->file),
				    frames.items->line, new_amounts(listing) });
	}
	function->built = source_lines_built(lines);
	if (source_lines_problem(lines))
		findings_add(&listing->profile.findings, FINDING_NO_SOURCE,
			     "there are no source lines in %s: %s", function->object,
			     source_lines_problem(lines));
	source_lines_destroy(lines);
}

/* Why it cannot, or NULL. */
static const char *read_instructions(struct code_listing *listing, struct listed_function *function,
				     const u64_vector *ran)
{
	if (function->file.kind != OBJECT_FILE)
		return "its code is in no file";
	if (!function->size || function->size > FUNCTION_MIB_MAX << 20)
		return function->size ? "it is over the limit of 16 MiB" : "its extent is unknown";
	struct build_id id = { .size = function->file.build_id_size };
	memcpy(id.bytes, function->file.build_id, id.size);
	CLEANUP(mapped_file_close) struct mapped_file file;
	const char *problem = mapped_file_adopt(&file, open_regular(function->object, 0), &id);
	if (problem)
		return "the file is gone, or is no longer the build that was recorded";
	if (!id.size && file.changed_ns > function->ran_unix_ns)
		return "the file has no build id, and has changed since the recording began";
	AUTO_FREE uint8_t *code = xmalloc(function->size);
	uint64_t address;
	if (!read_all_at(file.fd, code, function->size, function->start) ||
	    !elf_file_address(&file.elf, function->start, &address))
		return "the file has no code there";
	AUTO_VECTOR instruction_vector instructions = { 0 };
	AUTO_DESTROY(error) *error = disassemble_function(
		&(struct machine_code){ file.elf.header.e_machine, code, function->size, address },
		ran, &listing->arena, &instructions);
	if (error)
		return arena_strdup(&listing->arena, error->message);
	describe_instructions(listing, function, &file, &instructions);
	return NULL;
}

static int compare_offset(const void *wanted, const void *item)
{
	const struct instruction *instruction =
		&((const struct counted_instruction *)item)->instruction;
	uint64_t address = *(const uint64_t *)wanted;
	return address < instruction->address ? -1
					      : address - instruction->address >= instruction->size;
}

static void add_amounts(const struct profile *profile, struct amount *sums,
			const struct profile_row *row)
{
	for (size_t event = 0; event < profile->events.count; event++)
		amount_add(&sums[event], &row_with_callees(row).amounts[event]);
}

static void take_amounts(const struct profile *profile, struct amount *sums,
			 const struct profile_row *row)
{
	for (size_t event = 0; event < profile->events.count; event++) {
		sums[event].count -= row->inclusive[event].count;
		sums[event].samples -= row->inclusive[event].samples;
		sums[event].estimate -= row->inclusive[event].estimate;
	}
}

static struct amount *amounts_at(const struct listed_function *function, uint64_t offset)
{
	uint64_t address = function->instructions.items->instruction.address + offset;
	const struct counted_instruction *found =
		bsearch(&address, function->instructions.items, function->instructions.count,
			sizeof(*found), compare_offset);
	return found->amounts;
}

/* A frame of the function that is above the row at hand. */
struct enclosing_frame {
	uint32_t depth;
	struct amount *amounts;
};

static bool has_own_samples(const struct profile *profile, const struct profile_row *row)
{
	for (size_t event = 0; event < profile->events.count; event++)
		if (row->amounts[event].samples &&
		    profile->events.items[event].kind != EVENT_KIND_DURATION &&
		    !profile->events.items[event].derived)
			return true;
	return false;
}

static bool is_row_of(const struct listed_function *function, const char *symbol,
		      const char *object, const struct profile_row *row)
{
	return row->key->object == object && row->key->symbol == symbol &&
	       (row->key->offset - function->start < function->size || !function->size);
}

/* A stack that holds the function twice counts once, at its innermost frame. */
static void count_function(struct code_listing *listing, struct listed_function *function,
			   struct profile *addresses, const struct filter *filter)
{
	const char *symbol = profile_keep(addresses, function->symbol);
	const char *object = profile_keep(addresses, function->object);
	/* A caller's address lies within its call, and it has the counts of any hidden callee. */
	AUTO_VECTOR u64_vector ran = { 0 };
	profile_for_each_row(row, addresses) if (is_row_of(function, symbol, object, row) &&
						 !filter_hides_frames(filter) &&
						 has_own_samples(addresses, row))
		vector_push(&ran, row->key->offset - function->start);
	AUTO_VECTOR VECTOR(struct enclosing_frame) calls = { 0 };
	profile_for_each_row(row, addresses)
	{
		while (calls.count && vector_last(&calls)->depth >= row->depth)
			calls.count--;
		if (!is_row_of(function, symbol, object, row))
			continue;
		uint64_t offset = row->key->offset - function->start;
		if (!function->amounts) {
			function->amounts = new_amounts(listing);
			function->problem = read_instructions(listing, function, &ran);
		}
		struct amount *amounts = function->problem ? NULL : amounts_at(function, offset);
		if (amounts)
			add_amounts(addresses, amounts, row);
		if (!calls.count)
			add_amounts(addresses, function->amounts, row);
		else if (amounts)
			take_amounts(addresses, vector_last(&calls)->amounts, row);
		vector_push(&calls, (struct enclosing_frame){ row->depth, amounts });
	}
}

static void take_marks_of_row(const struct profile *profile, struct listed_function *function)
{
	vector_for_each(row, &profile->rows) {
		if (row->key->symbol != function->symbol || row->key->object != function->object)
			continue;
		uint64_t start = row_twin_start(profile, row->key);
		if (!start || start == function->start) {
			function->blended = row->blended;
			function->has_twin = start;
		}
	}
}

/* As a filter by code would. It is not used, since it would widen the user's own. */
static void narrow_total(struct code_listing *listing, const struct profile *addresses)
{
	struct profile *profile = &listing->profile;
	struct amount *total = profile->total.amounts = new_amounts(listing);
	vector_for_each(branch, &addresses->branches)
		if (branch->last.depth + 1 == branch->length)
			add_amounts(profile, total, &branch->last);
	for (size_t i = 0; !addresses->view.tree && i < listing->functions.count; i++)
		add_amounts(
			profile, total,
			&(struct profile_row){ .amounts = listing->functions.items[i].amounts });
	profile->lacks_code = true;
	profile->samples = profile->rows.count = 0;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		struct profile_event *event = &profile->events.items[i];
		event->sampled = total[i].count;
		event->gap = event->tail = 0;
		memset(event->gap_by_cause, 0, sizeof(event->gap_by_cause));
		if (event->leader == i && !event->derived && event->kind != EVENT_KIND_DURATION)
			profile->samples += total[i].samples;
	}
}

static int compare_functions(const void *left, const void *right, void *profile)
{
	const struct listed_function *a = left, *b = right;
	uint32_t event = ((const struct profile *)profile)->main_event;
	return COMPARE(b->amounts[event].count, a->amounts[event].count)
		       ?: COMPARE(a->start, b->start);
}

static struct error *explain_absence(struct code_listing *listing, bool is_known)
{
	const struct profile *profile = &listing->profile;
	listing->may_be_caller = is_known && !profile->view.children && profile->samples;
	if (is_known)
		return error_usage(
			"%s '%s'%s",
			profile->filtered ? "the filters leave no sample in" : "no sample fell in",
			listing->typed,
			listing->may_be_caller ? " itself; if its callees ran, add --children"
					       : "");
	AUTO_FREE char *suggestion = suggest_spelling(listing->typed, &listing->names_met);
	return error_usage("no sample fell in a function called '%s'%s", listing->typed,
			   *suggestion ? suggestion : "; if it was inlined, name its caller");
}

struct error *code_listing_ask(struct code_listing *listing, struct dataset *dataset,
			       const struct query *given, const char *function)
{
	listing->typed = arena_strdup(&listing->arena, function);
	bool children = given->view.children;
	const struct query queries[] = {
		{ given->filter,
		  { { FIELD_SYMBOL, FIELD_OBJECT, FIELD_ADDRESS }, 3 },
		  { .tree = children, .root = children ? listing->typed : NULL },
		  given->event,
		  .addresses_in = listing->typed,
		  .allows_absent_root = true },
		{ given->filter,
		  SORT_BY_FUNCTION,
		  { .children = children },
		  given->event,
		  .warns_of_truncated_stacks = children,
		  .examine = meet_recording,
		  .context = listing },
	};
	CLEANUP(profile_deinit) struct profile addresses = { 0 };
	TRY(dataset_ask_together(dataset, queries,
				 (struct profile *[]){ &addresses, &listing->profile }, 2));
	size_t known = listing->functions.count, kept = 0;
	vector_for_each(listed, &listing->functions) {
		count_function(listing, listed, &addresses, given->filter);
		take_marks_of_row(&listing->profile, listed);
		if (listed->amounts)
			listing->functions.items[kept++] = *listed;
	}
	if (!(listing->functions.count = kept))
		return explain_absence(listing, known);
	narrow_total(listing, &addresses);
	qsort_r(listing->functions.items, kept, sizeof(struct listed_function), compare_functions,
		&listing->profile);
	vector_for_each(listed, &listing->functions)
		if (!listed->problem)
			return NULL;
	const struct listed_function *first = listing->functions.items;
	return error_failure(
		"cannot show the instructions of %s in %s: %s. 'report --sort address' "
		"has its counts",
		first->symbol, first->object, first->problem);
}
