#include "transcribe/binder.h"

#include "base/arithmetic.h"
#include "format/block_codec.h"

void binder_init(struct binder *binder, const struct description *description,
		 struct writer *writer, struct namer *namer)
{
	*binder = (struct binder){ .writer = writer, .namer = namer };
	account_init(&binder->account, description);
	for (uint32_t event = 0; event < description->events.count; event++)
		block_builder_init(vector_extend(&binder->builders, 1), event,
				   readout_width(description, event));
}

void binder_deinit(struct binder *binder)
{
	account_deinit(&binder->account);
	vector_for_each(builder, &binder->builders)
		block_builder_deinit(builder);
	vector_deinit(&binder->builders);
	vector_deinit(&binder->problems);
}

static void store_object(struct binder *binder, uint32_t id)
{
	static const enum object_kind kinds[] = {
		[CODE_FILE] = OBJECT_FILE,
		[CODE_KERNEL] = OBJECT_KERNEL,
		[CODE_VDSO] = OBJECT_VDSO,
		[CODE_ANONYMOUS] = OBJECT_ANONYMOUS,
	};
	const struct code_object *object = namer_object(binder->namer, id);
	struct object_record record = {
		.id = id,
		.kind = kinds[object->kind],
		.path = object->path,
		.problem = object->problem,
		.build_id_size = object->build_id.size,
	};
	memcpy(record.build_id, object->build_id.bytes, record.build_id_size);
	writer_add_object(binder->writer, &record);
	binder->problems.items[id - 1] = object->problem;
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

static void store_function(struct binder *binder, uint32_t object, struct code_function function)
{
	writer_add_function(binder->writer,
			    &(struct function_record){ object, function.start, function.size,
						       function.name, function.unnamed });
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
				   &found))
			store_function(binder, object, found);
		store_changed_problem(binder, object);
		TRY(make_room(binder));
	}
	return NULL;
}

static struct error *store_generated_names(struct binder *binder, bool last)
{
	CLEANUP(generated_code_deinit) struct generated_code code = { 0 };
	namer_name_generated(binder->namer, last, &code);
	vector_for_each(found, &code.functions) {
		store_function(binder, found->object, found->function);
		TRY(make_room(binder));
	}
	vector_for_each(object, &code.objects) {
		store_changed_problem(binder, *object);
		TRY(make_room(binder));
	}
	return NULL;
}

static struct error *write_block(struct binder *binder, struct block_builder *builder)
{
	struct block *block = &builder->block;
	if (!block->rows.count)
		return NULL;
	block_sort_locations(block);
	TRY(store_names(binder, block));
	TRY(writer_write_block(binder->writer, block));
	if (!binder->keeps_no_account)
		account_add_block(&binder->account, block);
	block_builder_clear(builder);
	return NULL;
}

struct error *binder_add(struct binder *binder, const struct readout *readout,
			 const struct stack *stack)
{
	struct block_builder *builder = &binder->builders.items[readout->event];
	block_builder_add(builder, readout, stack);
	return block_builder_is_full(builder) ? write_block(binder, builder) : NULL;
}

struct error *binder_flush_journal(struct binder *binder)
{
	store_new_objects(binder);
	return writer_flush(binder->writer);
}

struct error *binder_flush(struct binder *binder, bool last)
{
	vector_for_each(builder, &binder->builders)
		TRY(write_block(binder, builder));
	TRY(store_generated_names(binder, last));
	return binder_flush_journal(binder);
}
