#include "ledger/transcribe/binder.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "format/block_codec.h"
#include "symbols/jit.h"

void desk_init(struct desk *desk, const struct description *description)
{
	for (uint32_t event = 0; event < description->events.count; event++)
		block_builder_init(vector_extend(&desk->builders, 1), event,
				   readout_width(description, event));
}

void desk_deinit(struct desk *desk)
{
	vector_for_each(builder, &desk->builders)
		block_builder_deinit(builder);
	vector_deinit(&desk->builders);
	packer_deinit(&desk->packer);
}

void binder_init(struct binder *binder, const struct description *description,
		 struct writer *writer, struct namer *namer)
{
	*binder = (struct binder){ .writer = writer, .namer = namer };
	account_init(&binder->account, description);
	block_builder_init(&binder->calls, 0, readout_width(description, 0) + 1);
	desk_init(&binder->desk, description);
}

void binder_deinit(struct binder *binder)
{
	account_deinit(&binder->account);
	desk_deinit(&binder->desk);
	block_builder_deinit(&binder->calls);
	vector_deinit(&binder->problems);
}

struct object_record binder_object(const struct binder *binder, uint32_t id)
{
	static const enum object_kind kinds[] = {
		[CODE_FILE] = OBJECT_FILE,
		[CODE_KERNEL] = OBJECT_KERNEL,
		[CODE_VDSO] = OBJECT_VDSO,
		[CODE_ANONYMOUS] = OBJECT_ANONYMOUS,
	};
	if (!id)
		return (struct object_record){ .kind = OBJECT_ANONYMOUS, .path = "[unknown]" };
	const struct code_object *object = namer_object(binder->namer, id);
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

static void store_object(struct binder *binder, uint32_t id)
{
	struct object_record record = binder_object(binder, id);
	writer_add_object(binder->writer, &record);
	binder->problems.items[id - 1] = record.problem;
}

static void store_new_objects(struct binder *binder)
{
	while (binder->problems.count <
	       MIN(namer_object_count(binder->namer), (size_t)OBJECTS_MAX)) {
		vector_push(&binder->problems, NULL);
		store_object(binder, (uint32_t)binder->problems.count);
	}
}

static void store_changed_problem(struct binder *binder, uint32_t object)
{
	if (namer_object(binder->namer, object)->problem != binder->problems.items[object - 1])
		store_object(binder, object);
}

static struct function_record record_of(uint32_t object, struct code_function function)
{
	return (struct function_record){ object, function.start, function.size, function.name,
					 function.unnamed };
}

static struct error *make_room(struct binder *binder)
{
	return writer_is_full(binder->writer) ? writer_flush(binder->writer) : NULL;
}

static struct error *store_names(struct binder *binder, const struct block *block)
{
	store_new_objects(binder);
	vector_for_each(location, &block->locations) {
		uint32_t object = location->object;
		if (!object)
			continue;
		struct code_function found;
		if (namer_function(binder->namer, (struct code_address){ object, location->offset },
				   &found)) {
			struct function_record record = record_of(object, found);
			writer_add_function(binder->writer, &record);
		}
		store_changed_problem(binder, object);
		TRY(make_room(binder));
	}
	return NULL;
}

static void tally_function(struct binder *binder, const struct function *function, uint32_t object,
			   uint64_t count)
{
	if (!function->name)
		account_add_unnamed(&binder->account, object, count);
	else if (interprets_python(function->name))
		binder->code.interpreted += count;
}

/* When each location was the innermost, and what it counted; a caller has the block's span. */
static struct jit_hit *find_hits(const struct block *block)
{
	struct jit_hit *hits = xcalloc(block->locations.count, sizeof(*hits));
	struct time_span whole = { UINT64_MAX, 0 };
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct jit_hit *hit = &hits[row->location];
		hit->count += block->event ? 0 : *block_counts(block, i);
		hit->span.from_ns = MIN(hit->span.from_ns ?: UINT64_MAX, row->time_ns);
		hit->span.to_ns = MAX(hit->span.to_ns, row->time_ns);
		whole = (struct time_span){ MIN(whole.from_ns, row->time_ns),
					    MAX(whole.to_ns, row->time_ns) };
	}
	vector_for_each(frame, &block->frames)
		hits[frame->location].span = whole;
	return hits;
}

static void tally_code(struct binder *binder, const struct block *block, struct jit_hit *hits)
{
	/* Locations come sorted, several to a function. */
	struct function last = { 0 };
	for (size_t i = 1; i < block->locations.count; i++) {
		const struct location *location = &block->locations.items[i];
		struct code_address address = { location->object, location->offset };
		binder->code.sampled += hits[i].count;
		if (location[-1].object != location->object)
			last.size = 0;
		if (address.object &&
		    namer_object(binder->namer, address.object)->kind == CODE_ANONYMOUS) {
			hits[i].address = address.offset;
			jit_note_hit(namer_jit(binder->namer), address.object, hits[i]);
		} else if (hits[i].count && !binder->keeps_no_account) {
			if (address.offset - last.start >= last.size)
				last = *(namer_peek_function(binder->namer, address)
						 ?: &(struct function){ 0 });
			tally_function(binder, &last, address.object, hits[i].count);
		}
	}
}

static struct error *store_generated_names(struct binder *binder, bool last)
{
	CLEANUP(generated_code_deinit) struct generated_code code = { 0 };
	namer_name_generated(binder->namer, last, &code);
	vector_for_each(found, &code.functions) {
		struct function_record record = record_of(found->object, found->function);
		record.since_ns = found->since_ns;
		record.source = found->source;
		record.source_size = found->source_size;
		writer_add_function(binder->writer, &record);
		binder->code.names_python |= starts_with(record.name, PYTHON_PREFIX);
		TRY(make_room(binder));
	}
	vector_for_each(object, &code.objects) {
		if (object->is_over) {
			account_add_unnamed(&binder->account, object->id, object->counts.unnamed);
			binder->code.doubted += object->counts.doubted;
		}
		store_changed_problem(binder, object->id);
		TRY(make_room(binder));
	}
	return NULL;
}

static struct error *write_block(struct binder *binder, struct desk *desk,
				 struct block_builder *builder)
{
	struct block *block = &builder->block;
	if (!block->rows.count)
		return NULL;
	block_sort_locations(block);
	TRY(writer_pack_block(binder->writer, &desk->packer, block));
	AUTO_FREE struct jit_hit *hits = find_hits(block);
	/* Summed apart, as the other workers wait while the namer is held. */
	CLEANUP(account_deinit) struct account account;
	account_init(&account, binder->account.description);
	if (!binder->keeps_no_account)
		account_add_block(&account, block);
	{
		HOLD_NAMER(binder->namer);
		TRY(store_names(binder, block));
		tally_code(binder, block, hits);
		TRY(writer_write_packed(binder->writer, &desk->packer));
		account_merge(&binder->account, &account);
	}
	block_builder_clear(builder);
	return NULL;
}

struct error *binder_add(struct binder *binder, struct desk *desk, const struct readout *readout,
			 const struct stack *stack)
{
	struct block_builder *builder = &desk->builders.items[readout->event];
	block_builder_add(builder, readout, stack);
	return block_builder_is_full(builder) ? write_block(binder, desk, builder) : NULL;
}

struct error *binder_clear_desk(struct binder *binder, struct desk *desk)
{
	vector_for_each(builder, &desk->builders)
		TRY(write_block(binder, desk, builder));
	return NULL;
}

static struct error *write_calls(struct binder *binder)
{
	if (binder->calls.block.rows.count)
		TRY(writer_write_calls(binder->writer, &binder->calls.block));
	block_builder_clear(&binder->calls);
	return NULL;
}

struct error *binder_add_call(struct binder *binder, const struct call *call)
{
	struct readout readout = { call->cause ? READOUT_GAP : READOUT_TAIL,
				   call->cause,
				   0,
				   call->end_ns,
				   call->origin,
				   call->counts };
	block_builder_add(&binder->calls, &readout,
			  &(struct stack){ .truncated = call->is_recursive });
	return block_builder_is_full(&binder->calls) ? write_calls(binder) : NULL;
}

struct error *binder_flush_journal(struct binder *binder)
{
	store_new_objects(binder);
	return writer_flush(binder->writer);
}

struct error *binder_flush(struct binder *binder, bool last)
{
	TRY(binder_clear_desk(binder, &binder->desk));
	TRY(write_calls(binder));
	TRY(store_generated_names(binder, last));
	namer_release_idle(binder->namer);
	return binder_flush_journal(binder);
}
