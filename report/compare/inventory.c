#include "report/compare/inventory.h"

#include "base/files.h"
#include "base/guest_names.h"
#include "base/short_symbol.h"

static uint32_t find_code(struct inventory *inventory, struct code code)
{
	uint32_t number = *map_insert(
		&inventory->code_by_name, (uint64_t)code.object << 32 | code.symbol,
		(uint64_t)code.detail << 32 | code.caller, (uint32_t)inventory->codes.count);
	if (number == inventory->codes.count)
		vector_push(&inventory->codes, code);
	return number;
}

void inventory_init(struct inventory *inventory)
{
	*inventory = (struct inventory){ 0 };
	vector_resize(&inventory->objects, 1);
	struct row_key none = row_key_unknown();
	string_table_add_bytes(&inventory->details, &none, sizeof(none));
	find_code(inventory, (struct code){ 0, string_table_add(&inventory->text, "[gap]") });
	find_code(inventory, (struct code){ 0, string_table_add(&inventory->text, "[tail]") });
}

void inventory_deinit(struct inventory *inventory)
{
	string_table_deinit(&inventory->text);
	vector_for_each(object, &inventory->objects)
		vector_deinit(&object->runs);
	vector_deinit(&inventory->objects);
	map_deinit(&inventory->object_by_identity);
	vector_deinit(&inventory->codes);
	map_deinit(&inventory->code_by_name);
	map_deinit(&inventory->run_object_by_path);
	vector_deinit(&inventory->run_codes);
	vector_deinit(&inventory->function_by_code);
	vector_deinit(&inventory->functions);
	map_deinit(&inventory->other_by_caller);
	string_table_deinit(&inventory->details);
}

static uint32_t find_object(struct inventory *inventory, const struct object_record *record)
{
	uint32_t path = string_table_add(&inventory->text, record->path);
	uint32_t build_id =
		string_table_add_bytes(&inventory->text, record->build_id, record->build_id_size);
	uint32_t number = *map_insert(&inventory->object_by_identity, path, build_id,
				      (uint32_t)inventory->objects.count);
	if (number == inventory->objects.count)
		vector_push(&inventory->objects,
			    (struct inventory_object){ path, build_id, record->kind });
	return number;
}

static void note_run(struct inventory *inventory, uint32_t object)
{
	u32_vector *runs = &inventory->objects.items[object].runs;
	if (!runs->count || *vector_last(runs) != inventory->run)
		vector_push(runs, inventory->run);
}

void inventory_enter_run(struct inventory *inventory, const struct replay *replay, uint32_t run)
{
	inventory->run = run;
	map_clear(&inventory->run_object_by_path);
	inventory->run_codes.count = 0;
	vector_resize(&inventory->run_codes, replay_function_count(replay));
	for (uint32_t i = 0; i < replay_object_count(replay); i++) {
		uint32_t object = find_object(inventory, replay_object(replay, i));
		map_insert(&inventory->run_object_by_path, inventory->objects.items[object].path, 0,
			   object);
		note_run(inventory, object);
	}
}

static uint32_t keep_detail(struct inventory *inventory, const struct row_key *key)
{
	struct row_key detail = row_key_unknown();
	memcpy(detail.values, key->values, sizeof(detail.values));
	memcpy(detail.other_types, key->other_types, sizeof(detail.other_types));
	detail.symbol = detail.object = NULL;
	row_key_keep(&detail, &inventory->text);
	return string_table_add_bytes(&inventory->details, &detail, sizeof(detail));
}

/* Its tier, its line and the folder of its checkout all change while the function does not. */
static void name_guest(struct inventory *inventory, const char *symbol, struct guest_name guest,
		       struct code *code)
{
	AUTO_FREE char *path = xstrndup(guest.path, (size_t)guest.path_length);
	AUTO_FREE char *shown =
		guest.kind == GUEST_JVM ? without_class_numbers(symbol)
		: guest.kind == GUEST_V8
			? xasprintf("JS:%.*s %s", guest.name_length, guest.name, path)
			: xstrdup(symbol);
	code->symbol = string_table_add(&inventory->text, shown);
	if (!*path)
		return;
	code->name =
		string_table_add_bytes(&inventory->text, guest.name, (size_t)guest.name_length);
	code->script = find_object(
		inventory, &(struct object_record){ .kind = OBJECT_ANONYMOUS, .path = path });
	inventory->objects.items[code->script].is_script = true;
	note_run(inventory, code->script);
}

uint32_t inventory_code(struct inventory *inventory, const struct row_key *key, uint32_t caller)
{
	const uint32_t *object =
		key->object ? map_find(&inventory->run_object_by_path,
				       string_table_add(&inventory->text, key->object), 0)
			    : NULL;
	/* By object alone, that field has names such as [gap]. */
	const char *symbol = key->symbol ?: key->object && !object ? key->object : "";
	struct code code = { object ? *object : 0, 0, key->is_unnamed, keep_detail(inventory, key),
			     caller };
	struct guest_name guest = guest_name_of(key->is_unnamed ? "" : symbol);
	size_t length = key->is_unnamed || inventory->keeps_suffixes
				? strlen(symbol)
				: length_without_suffixes(symbol);
	if (guest.kind)
		name_guest(inventory, symbol, guest, &code);
	else
		code.symbol = string_table_add_bytes(&inventory->text, symbol, length);
	return find_code(inventory, code);
}

uint32_t inventory_other(struct inventory *inventory, uint32_t caller)
{
	uint32_t other = *map_insert(&inventory->other_by_caller, caller, 0,
				     (uint32_t)inventory->functions.count);
	if (other == inventory->functions.count)
		vector_push(&inventory->functions,
			    (struct matched_function){
				    string_table_add(&inventory->text, NAME_OF_OTHER), 0, caller,
				    true });
	return other;
}

uint32_t inventory_code_at(struct inventory *inventory, struct replay *replay,
			   enum readout_kind kind, uint32_t function)
{
	if (kind != READOUT_SAMPLE)
		return kind == READOUT_GAP ? CODE_GAP : CODE_TAIL;
	uint32_t *code = &inventory->run_codes.items[function];
	const struct function_record *record = replay_function(replay, function);
	if (*code)
		return *code;
	struct row_key key = row_key_unknown();
	key.symbol = replay_symbol(replay, function) ?: "[unknown]";
	key.object = replay_object(replay, record->object)->path;
	key.is_unnamed = record->unnamed;
	return *code = inventory_code(inventory, &key, NO_CALLER);
}
