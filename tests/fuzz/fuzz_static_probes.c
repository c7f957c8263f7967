/* An ELF file's static probes, and the ends of its main(). As text, their arguments and a --field.
 */
#include "record/events/probe_fields.h"
#include "tests/fuzz/target.h"

static void read_arguments(const char *arguments)
{
	unsigned count = static_probe_argument_count(arguments);
	struct probe_operand operand;
	for (unsigned nth = 0; nth <= count && nth < PROBE_FIELDS_MAX; nth++)
		if (static_probe_argument(arguments, nth, &operand))
			REQUIRE(nth < count && operand.size && abs(operand.size) <= 8);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const char *text = arena_copy(&arena, (const char *)data, size);
	read_arguments(text);
	struct field_request request;
	if (succeeded(field_request_parse(&arena, text, &request)))
		REQUIRE(*request.name && strlen(request.name) < FIELD_NAME_BYTES);
	AUTO_CLOSE int fd = memory_file(data, size);
	const char *path = arena_printf(&arena, "/proc/self/fd/%d", fd);
	AUTO_VECTOR static_probe_vector notes = { 0 };
	succeeded(read_static_probes(&arena, path, &notes));
	vector_for_each(note, &notes)
		read_arguments(note->arguments);
	const struct probed_function *function;
	if (succeeded(
		    probed_function_find(&arena, arena_printf(&arena, "%s:main", path), &function)))
		vector_for_each(offset, &function->exits.returns)
			REQUIRE(*offset - function->found.offset < function->found.size);
	return 0;
}
