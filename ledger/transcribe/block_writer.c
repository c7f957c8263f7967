#include "ledger/transcribe/block_writer.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "format/block_codec.h"
#include "format/schema.h"
#include "ledger/account/switch_tails.h"
#include "symbols/jit.h"

void thread_blocks_init(struct thread_blocks *thread_blocks, const struct description *description)
{
	for (uint32_t event = 0; event < description->events.count; event++)
		block_builder_init(vector_extend(&thread_blocks->builders, 1), event,
				   readout_width(description, event));
}

void thread_blocks_deinit(struct thread_blocks *thread_blocks)
{
	vector_for_each(builder, &thread_blocks->builders)
		block_builder_deinit(builder);
	vector_deinit(&thread_blocks->builders);
	packer_deinit(&thread_blocks->packer);
}

void block_writer_init(struct block_writer *block_writer, const struct description *description,
		       struct writer *writer, struct namer *namer)
{
	*block_writer = (struct block_writer){ .writer = writer, .namer = namer };
	account_init(&block_writer->account, description);
	block_writer->account.forgets_streams = true;
	vector_for_each(kind, &description->call_kinds)
		block_builder_init(vector_extend(&block_writer->calls, 1), kind->event,
				   readout_width(description, kind->event) + 1);
	thread_blocks_init(&block_writer->thread_blocks, description);
	vector_resize(&block_writer->orders, description->events.count);
	struct block_order *orders = block_writer->orders.items;
	for (uint32_t event = 0; event < description->events.count; event++) {
		uint32_t leader = description->events.items[event].leader;
		if (event_placed_by(description, event) != leader)
			block_writer->keeps_order = orders[leader].matters = orders[event].matters =
				true;
	}
}

void block_writer_deinit(struct block_writer *block_writer)
{
	account_deinit(&block_writer->account);
	thread_blocks_deinit(&block_writer->thread_blocks);
	vector_for_each(builder, &block_writer->calls)
		block_builder_deinit(builder);
	vector_deinit(&block_writer->calls);
	vector_for_each(full, &block_writer->aside)
		block_deinit(&full->block);
	vector_deinit(&block_writer->aside);
	vector_for_each(block, &block_writer->spare)
		block_deinit(block);
	vector_deinit(&block_writer->spare);
	vector_deinit(&block_writer->orders);
	vector_for_each(object, &block_writer->objects)
		met_functions_deinit(&object->functions);
	vector_deinit(&block_writer->objects);
}

struct object_record block_writer_object(const struct block_writer *block_writer, uint32_t id)
{
	static const enum object_kind kinds[] = {
		[CODE_FILE] = OBJECT_FILE,
		[CODE_KERNEL] = OBJECT_KERNEL,
		[CODE_VDSO] = OBJECT_VDSO,
		[CODE_ANONYMOUS] = OBJECT_ANONYMOUS,
		[CODE_INTERPRETED] = OBJECT_ANONYMOUS,
	};
	if (!id)
		return (struct object_record){ .kind = OBJECT_ANONYMOUS, .path = "[unknown]" };
	const struct code_object *object = namer_object(block_writer->namer, id);
	struct object_record record = {
		.id = id,
		.kind = kinds[object->kind],
		.path = object->path,
		.problem = object->problem,
		.build_id_size = object->build_id.size,
	};
	memcpy(record.build_id, object->build_id.bytes, record.build_id_size);
	return record;
}

static void store_object(struct block_writer *block_writer, uint32_t id)
{
	struct object_record record = block_writer_object(block_writer, id);
	writer_add_object(block_writer->writer, &record);
	block_writer->objects.items[id - 1].problem = record.problem;
}

static void store_new_objects(struct block_writer *block_writer)
{
	while (block_writer->objects.count <
	       MIN(namer_object_count(block_writer->namer), (size_t)OBJECTS_MAX)) {
		vector_push(&block_writer->objects, (struct stored_object){ 0 });
		store_object(block_writer, (uint32_t)block_writer->objects.count);
	}
}

static void store_changed_problem(struct block_writer *block_writer, uint32_t object)
{
	if (namer_object(block_writer->namer, object)->problem !=
	    block_writer->objects.items[object - 1].problem)
		store_object(block_writer, object);
}

static struct function_record record_of(uint32_t object, struct code_function function)
{
	return (struct function_record){ object, function.start, function.size, function.name,
					 function.unnamed };
}

static struct error *make_room(struct block_writer *block_writer)
{
	return writer_is_full(block_writer->writer) ? writer_flush(block_writer->writer) : NULL;
}

static void widen(struct time_span *span, struct time_span other)
{
	if (other.to_ns)
		*span = (struct time_span){ MIN(span->from_ns ?: UINT64_MAX, other.from_ns),
					    MAX(span->to_ns, other.to_ns) };
}

static uint64_t first_event_count(const struct block *block, size_t row)
{
	return block->event || block->rows.items[row].kind != READOUT_SAMPLE
		       ? 0
		       : *block_counts(block, row);
}

/* When each location was in a stack, and what it counted as the innermost. */
static struct jit_hit *find_hits(const struct block *block)
{
	AUTO_FREE struct time_span *by_frame = xcalloc(block->frames.count + 1, sizeof(*by_frame));
	struct jit_hit *hits = xcalloc(block->locations.count, sizeof(*hits));
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct time_span moment = { row->time_ns, row->time_ns };
		hits[row->location].count += first_event_count(block, i);
		widen(&hits[row->location].span, moment);
		widen(&by_frame[row->caller], moment);
	}
	for (size_t i = block->frames.count; i-- > 1;) {
		widen(&hits[block->frames.items[i].location].span, by_frame[i]);
		widen(&by_frame[block->frames.items[i].caller], by_frame[i]);
	}
	return hits;
}

/* For the locations whose code changed within the block, so that only what ran is named. */
static void note_each_hit(struct jit *jit, const struct block *block, const bool *changes)
{
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct jit_hit hit = { 0,
				       { row->time_ns, row->time_ns },
				       first_event_count(block, i) };
		for (struct frame at = { row->location, row->caller };;
		     at = block->frames.items[at.caller], hit.count = 0) {
			const struct location *location = &block->locations.items[at.location];
			hit.address = location->offset;
			if (changes[at.location])
				jit_note_hit(jit, location->object, hit);
			if (!at.caller)
				break;
		}
	}
}

/* All at once and in their order, as the later record holds where two overlap. */
static struct error *store_nested(struct block_writer *block_writer, uint32_t object)
{
	struct stored_object *stored = &block_writer->objects.items[object - 1];
	if (stored->has_nested)
		return NULL;
	stored->has_nested = true;
	vector_for_each(whole, &namer_functions(block_writer->namer, object)->nested) {
		struct function_record record = { object, whole->start, whole->size, whole->name };
		writer_add_function(block_writer->writer, &record);
		TRY(make_room(block_writer));
	}
	return NULL;
}

/* Stores the function when it is first met. `*function` is NULL if there is none. */
static struct error *meet_function(struct block_writer *block_writer, struct code_address address,
				   const struct met_function **function)
{
	struct met_functions *met = &block_writer->objects.items[address.object - 1].functions;
	*function = met_functions_find(met, address.offset);
	if (*function)
		return NULL;
	struct code_function found = namer_function(block_writer->namer, address);
	store_changed_problem(block_writer, address.object);
	if (!found.name)
		return NULL;
	*function = met_functions_add(met, (struct met_function){ found.start, (uint32_t)found.size,
								  found.unnamed,
								  interprets_python(found.name) });
	if (found.is_nested)
		return store_nested(block_writer, address.object);
	struct function_record record = record_of(address.object, found);
	writer_add_function(block_writer->writer, &record);
	return NULL;
}

/* Stores the names of the block's code, and tallies what has none. */
static struct error *name_code(struct block_writer *block_writer, const struct block *block,
			       struct jit_hit *hits)
{
	store_new_objects(block_writer);
	AUTO_FREE bool *changes = NULL;
	enum code_kind kind = CODE_FILE; /* the locations are sorted, so those of no object lead */
	for (size_t i = 1; i < block->locations.count; i++) {
		const struct location *location = &block->locations.items[i];
		struct code_address address = { location->object, location->offset };
		block_writer->code.sampled += hits[i].count;
		if (location[-1].object != address.object)
			kind = namer_object(block_writer->namer, address.object)->kind;
		if (kind == CODE_INTERPRETED) {
			block_writer->code.names_python = true;
			continue;
		}
		if (kind == CODE_ANONYMOUS) {
			hits[i].address = address.offset;
			if (jit_note_hit(namer_jit(block_writer->namer), address.object, hits[i]))
				continue;
			changes = changes ?: xcalloc(block->locations.count, sizeof(*changes));
			changes[i] = true;
			continue;
		}
		const struct met_function *function = NULL;
		if (address.object)
			TRY(meet_function(block_writer, address, &function));
		TRY(make_room(block_writer));
		if (!hits[i].count || block_writer->keeps_no_account)
			continue;
		if (!function || function->is_unnamed)
			account_add_unnamed(&block_writer->account, address.object, hits[i].count);
		else if (function->interprets_python)
			block_writer->code.interpreted += hits[i].count;
	}
	if (changes)
		note_each_hit(namer_jit(block_writer->namer), block, changes);
	return NULL;
}

struct error *block_writer_add_function(struct block_writer *block_writer,
					const struct function_record *function)
{
	store_new_objects(block_writer);
	writer_add_function(block_writer->writer, function);
	return make_room(block_writer);
}

static struct error *store_generated_names(struct block_writer *block_writer, bool last)
{
	CLEANUP(generated_code_deinit) struct generated_code code = { 0 };
	namer_name_generated(block_writer->namer, last, &code);
	vector_for_each(found, &code.functions) {
		struct function_record record = record_of(found->object, found->function);
		record.since_ns = found->since_ns;
		record.source = found->source;
		record.source_size = found->source_size;
		writer_add_function(block_writer->writer, &record);
		block_writer->code.names_python |= starts_with(record.name, PYTHON_PREFIX);
		TRY(make_room(block_writer));
	}
	vector_for_each(object, &code.objects) {
		if (object->is_over) {
			account_add_unnamed(&block_writer->account, object->id,
					    object->counts.unnamed);
			block_writer->code.doubted += object->counts.doubted;
		}
		store_changed_problem(block_writer, object->id);
		TRY(make_room(block_writer));
	}
	return NULL;
}

/* `kind` is as in struct full_block. */
static struct error *write_block(struct block_writer *block_writer, struct packer *packer,
				 struct block *block, uint32_t kind)
{
	block_sort_locations(block);
	TRY(writer_pack_block(block_writer->writer, packer, block, kind));
	/* Summed apart, as the other workers wait while the namer is held. */
	CLEANUP(account_deinit) struct account account;
	account_init(&account, block_writer->account.description);
	account.forgets_streams = true;
	if (kind == NOT_DECLARED)
		place_switch_tails(block_writer->account.description, block);
	if (kind == NOT_DECLARED && !block_writer->keeps_no_account)
		account_add_block(&account, block);
	AUTO_FREE struct jit_hit *hits = find_hits(block);
	HOLD_NAMER(block_writer->namer);
	TRY(name_code(block_writer, block, hits));
	account_merge(&block_writer->account, &account);
	return writer_write_packed(block_writer->writer, packer);
}

static void set_aside(struct block_writer *block_writer, struct block_builder *builder,
		      uint32_t kind)
{
	if (!builder->block.rows.count)
		return;
	HOLD_NAMER(block_writer->namer);
	struct block full = builder->block;
	vector_push(&block_writer->aside, (struct full_block){ full, kind });
	builder->block = block_writer->spare.count
				 ? block_writer->spare.items[--block_writer->spare.count]
				 : (struct block){ 0 };
	builder->block.event = full.event;
	builder->block.width = full.width;
	block_builder_clear(builder);
}

static struct error *end_block(struct block_writer *block_writer,
			       struct thread_blocks *thread_blocks, struct block_builder *builder,
			       uint32_t kind)
{
	if (block_writer->sets_aside)
		set_aside(block_writer, builder, kind);
	if (!builder->block.rows.count)
		return NULL;
	/* Those are older. */
	TRY(block_writer_write_aside(block_writer, thread_blocks));
	TRY(write_block(block_writer, &thread_blocks->packer, &builder->block, kind));
	block_builder_clear(builder);
	return NULL;
}

void block_writer_set_all_aside(struct block_writer *block_writer)
{
	vector_for_each(builder, &block_writer->thread_blocks.builders)
		set_aside(block_writer, builder, NOT_DECLARED);
	for (uint32_t kind = 0; kind < block_writer->calls.count; kind++)
		set_aside(block_writer, &block_writer->calls.items[kind], kind);
}

/*
 * Hands in the block that was written, if any, for the next. False if there is none. One that must
 * not overtake another is left to the thread that is writing that.
 */
static bool trade_block(struct block_writer *block_writer, struct full_block *full)
{
	HOLD_NAMER(block_writer->namer);
	struct block_order *orders = block_writer->orders.items;
	if (full->block.rows.count) {
		orders[full->block.event].is_being_written = false;
		vector_push(&block_writer->spare, full->block);
	}
	*full = (struct full_block){ 0 };
	vector_for_each(next, &block_writer->aside) {
		struct block_order *order = &orders[next->block.event];
		if (order->matters && order->is_being_written)
			continue;
		order->is_being_written = true;
		*full = *next;
		memmove(next, next + 1,
			(size_t)(vector_last(&block_writer->aside) - next) * sizeof(*next));
		block_writer->aside.count--;
		return true;
	}
	return false;
}

static void full_block_deinit(struct full_block *full)
{
	block_deinit(&full->block);
}

struct error *block_writer_write_aside(struct block_writer *block_writer,
				       struct thread_blocks *thread_blocks)
{
	CLEANUP(full_block_deinit) struct full_block full = { 0 };
	while (trade_block(block_writer, &full))
		TRY(write_block(block_writer, &thread_blocks->packer, &full.block, full.kind));
	return NULL;
}

struct error *block_writer_add(struct block_writer *block_writer,
			       struct thread_blocks *thread_blocks, const struct readout *readout,
			       const struct stack *stack)
{
	struct block_builder *builder = &thread_blocks->builders.items[readout->event];
	block_builder_add(builder, readout, stack);
	return block_builder_is_full(builder)
		       ? end_block(block_writer, thread_blocks, builder, NOT_DECLARED)
		       : NULL;
}

struct error *block_writer_flush_thread(struct block_writer *block_writer,
					struct thread_blocks *thread_blocks)
{
	TRY(block_writer_write_aside(block_writer, thread_blocks));
	vector_for_each(builder, &thread_blocks->builders)
		TRY(end_block(block_writer, thread_blocks, builder, NOT_DECLARED));
	return NULL;
}

static struct error *write_calls(struct block_writer *block_writer, uint32_t kind)
{
	return end_block(block_writer, &block_writer->thread_blocks,
			 &block_writer->calls.items[kind], kind);
}

struct error *block_writer_add_call(struct block_writer *block_writer, const struct call *call)
{
	struct block_builder *builder = &block_writer->calls.items[call->kind];
	struct readout readout = {
		.kind = call->cause ? READOUT_GAP : READOUT_TAIL,
		.cause = call->cause,
		.time_ns = call->end_ns,
		.origin = call->origin,
		.counts = call->counts,
		.is_recursive = call->is_recursive,
		.values = call->values,
	};
	block_builder_add(builder, &readout, &call->stack);
	return block_builder_is_full(builder) ? write_calls(block_writer, call->kind) : NULL;
}

struct error *block_writer_flush_journal(struct block_writer *block_writer)
{
	store_new_objects(block_writer);
	return writer_flush(block_writer->writer);
}

struct error *block_writer_flush(struct block_writer *block_writer, bool last)
{
	TRY(block_writer_flush_thread(block_writer, &block_writer->thread_blocks));
	for (uint32_t kind = 0; kind < block_writer->calls.count; kind++)
		TRY(write_calls(block_writer, kind));
	TRY(store_generated_names(block_writer, last));
	namer_release_idle(block_writer->namer);
	return block_writer_flush_journal(block_writer);
}
