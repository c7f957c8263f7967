#include "query/instructions.h"

#include "base/arithmetic.h"
#include "base/short_symbol.h"
#include "base/spelling.h"
#include "query/replay/pattern.h"
#include "query/sites.h"

void code_listing_deinit(struct code_listing *listing)
{
	vector_for_each(function, &listing->functions) {
		vector_deinit(&function->instructions);
		vector_deinit(&function->stretches);
	}
	vector_deinit(&listing->functions);
	vector_deinit(&listing->names_met);
	vector_deinit(&listing->dumps);
	profile_deinit(&listing->profile);
	arena_deinit(&listing->arena);
}

static bool has_same_lines(const struct function_record *a, const struct function_record *b)
{
	return a->source_size == b->source_size &&
	       (!a->source_size || !memcmp(a->source, b->source, a->source_size));
}

/* Counts are told apart by name and address alone, so code that shares both is listed once. */
static bool absorb(struct listed_function *known, const struct listed_function *other)
{
	if (other->origin.kind != OBJECT_ANONYMOUS)
		return known->start == other->start;
	if (known->symbol != other->symbol || known->start >= other->start + other->size ||
	    other->start >= known->start + known->size)
		return false;
	if (known->start != other->start || known->size != other->size ||
	    !has_same_lines(&known->origin.function, &other->origin.function))
		known->problem = REGENERATED_CODE;
	uint64_t end = MAX(known->start + known->size, other->start + other->size);
	known->start = MIN(known->start, other->start);
	known->size = end - known->start;
	return true;
}

static struct error *meet_function(struct code_listing *listing, struct replay *replay,
				   uint32_t number)
{
	const struct function_record *record = replay_function(replay, number);
	struct listed_function function = {
		profile_keep(&listing->profile, replay_symbol(replay, number)),
		.start = record->start,
		.size = record->size,
		.built = record->source_size ? sources_trusted_until(replay) : 0,
		.origin = code_origin_of(replay, number, &listing->arena),
	};
	function.object = profile_keep(&listing->profile, function.origin.build.path);
	vector_for_each(known, &listing->functions) {
		if (known->object == function.object &&
		    !same_build_id(&known->origin.build.id, &function.origin.build.id))
			return error_failure(
				"several builds of %s ran, whose instructions cannot be "
				"summed; choose a recording, or a process with --pid",
				function.object);
		if (known->object == function.object && absorb(known, &function))
			return NULL;
	}
	vector_push(&listing->functions, function);
	return NULL;
}

static struct error *meet_recording(void *context, const struct source *source)
{
	struct code_listing *listing = context;
	list_jit_dumps(source->replay, &listing->arena, &listing->dumps);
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

static int compare_lines(const void *left, const void *right)
{
	const struct counted_instruction *a = left, *b = right;
	return strcmp(a->source_file ?: "", b->source_file ?: "") ?: COMPARE(a->line, b->line);
}

/* Each line once, in the order of its file, and a row for the code that comes before any. */
static void list_lines(struct code_listing *listing, struct listed_function *function,
		       const source_stretches *stretches)
{
	function->has_lines_alone = true;
	AUTO_VECTOR VECTOR(struct counted_instruction) lines = { 0 };
	if (stretches->items->offset)
		vector_push(&lines, (struct counted_instruction){ 0 });
	vector_for_each(given, stretches) {
		struct source_stretch stretch = *given;
		stretch.file = profile_keep(&listing->profile, stretch.file);
		vector_push(&function->stretches, stretch);
		vector_push(&lines, (struct counted_instruction){ .source_file = stretch.file,
								  .line = stretch.line });
	}
	vector_sort(&lines, compare_lines);
	vector_for_each(line, &lines)
		if (line == lines.items || compare_lines(line - 1, line)) {
			line->amounts = new_amounts(listing);
			vector_push(&function->instructions, *line);
		}
}

/* Why it cannot, or NULL. */
static const char *read_instructions(struct code_listing *listing, struct listed_function *function,
				     const u64_vector *ran)
{
	CLEANUP(function_code_close) struct function_code code;
	const char *problem =
		function_code_open(&code, &function->origin, &listing->dumps, &listing->arena);
	if (problem && problem != REGENERATED_CODE && code.stretches.count) {
		list_lines(listing, function, &code.stretches);
		return NULL;
	}
	if (problem)
		return problem;
	AUTO_VECTOR instruction_vector instructions = { 0 };
	AUTO_DESTROY(error) *error =
		disassemble_function(&code.code, ran, &listing->arena, &instructions);
	if (error)
		return arena_strdup(&listing->arena, error->message);
	function_code_find_names(&code, &instructions);
	vector_for_each(at, &instructions) {
		struct source_frame line = function_code_line(&code, at->address);
		vector_push(&function->instructions,
			    (struct counted_instruction){
				    *at, function_code_name(&code, at->target, &listing->arena),
				    profile_keep(&listing->profile, line.file), line.line,
				    new_amounts(listing) });
	}
	function->built = code.lines ? source_lines_built(code.lines) : function->built;
	if (code.lines && source_lines_problem(code.lines))
		findings_add(&listing->profile.findings, FINDING_NO_SOURCE,
			     "there are no source lines in %s: %s", function->object,
			     source_lines_problem(code.lines));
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
	const struct counted_instruction *all = function->instructions.items, *found;
	uint64_t address = all->instruction.address + offset;
	struct source_stretch stretch = source_stretch_at(&function->stretches, offset);
	struct counted_instruction line = { .source_file = stretch.file, .line = stretch.line };
	found = function->has_lines_alone ? bsearch(&line, all, function->instructions.count,
						    sizeof(*all), compare_lines)
					  : bsearch(&address, all, function->instructions.count,
						    sizeof(*all), compare_offset);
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
		if (row->amounts[event].samples && profile->events.items[event].has_counter)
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
	bool shows_starts = !filter_hides_frames(filter);
	/* Where the kernel has patched itself, its file lacks the instructions that ran. */
	shows_starts &= function->origin.kind != OBJECT_KERNEL;
	AUTO_VECTOR u64_vector ran = { 0 };
	profile_for_each_row(row, addresses) if (is_row_of(function, symbol, object, row) &&
						 shows_starts && has_own_samples(addresses, row))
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
			function->problem =
				function->problem ?: read_instructions(listing, function, &ran);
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
		if (profile->events.items[profile->main_event].is_weighed
			    ? i == profile->main_event
			    : event->leader == i && event->has_counter)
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
		"cannot show the instructions of %s in %s: %s. 'report --sort %s' has its counts",
		first->symbol, first->object, first->problem,
		first->origin.function.source_size ? "srcline" : "address");
}
