#include "base/string_table.h"
#include "record/events/user_probe.h"
#include "record/list/listing.h"

static const char *describe(struct arena *arena, const struct static_probe *note)
{
	const char *text = "";
	unsigned count = static_probe_argument_count(note->arguments);
	for (unsigned nth = 0; nth < count && nth < PROBE_FIELDS_MAX; nth++) {
		struct probe_operand operand;
		const char *type =
			static_probe_argument(note->arguments, nth, &operand)
				? arena_printf(arena, "%c%d", operand.size < 0 ? 's' : 'u',
					       8 * abs(operand.size))
				: "unreadable";
		text = arena_printf(arena, "%s%sarg%u %s", text, nth ? ", " : "", nth, type);
	}
	return count ? text : "no arguments";
}

struct error *listing_add_probes(struct listing *listing, const char *path,
				 const string_vector *patterns)
{
	struct arena *arena = &listing->catalog.arena;
	AUTO_VECTOR static_probe_vector notes = { 0 };
	TRY(read_static_probes(arena, path, &notes));
	CLEANUP(string_table_deinit) struct string_table seen = { 0 };
	vector_for_each(note, &notes) {
		const char *name = arena_printf(arena, "%s:%s", note->provider, note->name);
		size_t known = seen.strings.count;
		if (string_table_add(&seen, name) < known ||
		    !listing_matches(patterns, &(struct known_event){ name, "usdt" }))
			continue;
		vector_push(&listing->events,
			    (struct listed_event){ { arena_printf(arena, "usdt:%s:%s", path, name),
						     "usdt", describe(arena, note) },
						   "",
						   1,
						   .can_sample = true });
	}
	return NULL;
}
