/* Three lines: what follows -e, -c and -F. Nothing is counted. */
#include "record/events/event_list.h"
#include "record/events/sources.h"
#include "tests/fuzz/target.h"

/*
 * The linker puts this in place of catalog_fill(). Listing every event of the machine, only to
 * suggest one for each misspelt name, would take nearly all of the time.
 */
void fill_quickly(struct catalog *catalog, bool tracepoints) __asm__("__wrap_catalog_fill");

void fill_quickly(struct catalog *catalog, __attribute__((unused)) bool tracepoints)
{
	catalog_add(catalog, "branch-misses", "hardware", NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	char *rest = text;
	const char *events = strsep(&rest, "\n"), *count = strsep(&rest, "\n");
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	is_event_name(events);
	if (!succeeded(event_list_parse(&list, events)) ||
	    !succeeded(event_list_set_periods(&list, count && *count ? count : NULL, rest)))
		return 0;
	for (uint32_t i = 0; i < list.events.count; i++) {
		const struct event_spec *event = &list.events.items[i];
		REQUIRE(event->leader <= i && i < event_list_group_end(&list, event->leader));
		REQUIRE(!event->samples || event->attr.sample_period);
	}
	return 0;
}
