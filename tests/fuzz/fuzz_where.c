/* What follows --where: it is parsed, fitted to a recording's fields, and tried on some code. */
#include "format/schema.h"
#include "query/replay/filter_text.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = {
		"ret", "size", "holder", "data", "slept", "path", "ok"
	};
	CLEANUP(description_deinit) struct description description;
	description_init(&description);
	vector_push(&description.events, (struct event){ "task-clock", "ns", NULL, 1 });
	for (enum field_type type = 0; type < ARRAY_SIZE(names); type++)
		description_list_field(&description, &description.events.items->fields,
				       &(struct field_spec){ names[type], type, SCOPE_ROW });
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	const char *typed = text;
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(filter_deinit) struct filter filter = { 0 };
	require_success(filter_parse(&(struct filter_texts){ .conditions = { &typed, 1 } }, &arena,
				     &filter));
	AUTO_DESTROY(error) *error = filter_check(&filter, &description);
	REQUIRE(!error || error->code == ERROR_USAGE);
	if (!error)
		filter_judge_frame(&filter, "ns::parse(char*)",
				   &(struct object_record){ .path = "/app" });
	return 0;
}
