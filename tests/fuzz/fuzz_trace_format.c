/* A tracepoint's format, a NUL, and a raw sample. */
#include "format/schema.h"
#include "format/trace_fields.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *format = xstrndup((const char *)data, size);
	CLEANUP(description_deinit) struct description description;
	description_init(&description);
	vector_push(&description.events, (struct event){ "any:event" });
	require_success(description_add_tracepoints(&description, (const char *[]){ format }));
	size_t skipped = strlen(format) + (strlen(format) < size);
	struct kernel_record record = { .sample = { .raw = data + skipped,
						    .raw_size = (uint32_t)(size - skipped) } };
	struct field_room room;
	struct field_values values = extract_fields(&description, 0, &record, &room);
	for (const struct field_value *given = values.items; given < values.items + values.count;
	     given++) {
		REQUIRE(field_list_holds(description.events.items->fields, given->field));
		bool is_text = description.fields.items[given->field].type == FIELD_TYPE_TEXT;
		REQUIRE(!value_is_known(given->value) ||
			is_text == (given->value.type == VALUE_TEXT));
		REQUIRE(given->value.type != VALUE_TEXT ||
			strlen(given->value.text) < size + FIELD_TEXT_BYTES);
	}
	return 0;
}
