#include "record/events/event_list.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "format/records.h"
#include "record/events/one_event.h"
#include "record/events/sources.h"

enum {
	LIST_EVENTS_MAX = 256,
	LIST_BYTES_MAX = 16384,
	NO_LEADER = INT32_MAX,
	/* The recorder adds one member of its own to a group. */
	TYPED_GROUP_EVENTS_MAX = GROUP_EVENTS_MAX - 1,
};

void event_list_deinit(struct event_list *list)
{
	vector_deinit(&list->events);
	arena_deinit(&list->arena);
}

uint32_t event_list_group_end(const struct event_list *list, uint32_t leader)
{
	uint32_t end = leader + 1;
	while (end < list->events.count && list->events.items[end].leader == leader)
		end++;
	return end;
}

/* Whether the event is called one of `names`, with or without its PMU and its modifiers. */
static bool is_one_of(const char *spelling, const char *const *names)
{
	if (spelling_starts_with(spelling, "cpu/") || spelling_starts_with(spelling, "cpu_core/"))
		spelling = strchr(spelling, '/') + 1;
	for (; *names; names++)
		if (spelling_starts_with(spelling, *names) &&
		    strchr("/:,", spelling[strlen(*names)]))
			return true;
	return false;
}

bool is_slots(const char *spelling)
{
	return is_one_of(spelling,
			 (const char *[]){ "slots", "topdown.slots", "topdown:slots", NULL });
}

bool is_share_of_slots(const char *spelling)
{
	return is_one_of(spelling,
			 (const char *[]){ "topdown-retiring", "topdown-bad-spec",
					   "topdown-fe-bound", "topdown-be-bound",
					   "topdown-heavy-ops", "topdown-br-mispredict",
					   "topdown-fetch-lat", "topdown-mem-bound", NULL });
}

uint32_t event_list_opened(const struct event_list *list, uint32_t leader, uint32_t nth)
{
	for (uint32_t head = leader; head < event_list_group_end(list, leader); head++) {
		const struct event_spec *event = &list->events.items[head];
		bool heads = event->may_head || (event->spelling && is_slots(event->spelling));
		if (heads && !event->unavailable)
			return !nth ? head : leader + nth - (leader + nth <= head);
	}
	return leader + nth;
}

static bool name_is_taken(const struct event_list *list, const char *name)
{
	vector_for_each(event, &list->events)
		if (same_spelling(event->name, name))
			return true;
	return false;
}

static struct error *add_one_event(struct event_list *list, const char *text,
				   const char *group_modifiers, uint32_t leader)
{
	leader = MIN(leader, (uint32_t)list->events.count);
	if (!*text)
		return error_usage("an event is missing; a list with spaces or braces needs "
				   "quotes, as in -e '{a, b}'");
	if (list->events.count == LIST_EVENTS_MAX)
		return error_usage("there are more than the limit of %d events", LIST_EVENTS_MAX);
	if (list->events.count - leader == TYPED_GROUP_EVENTS_MAX)
		return error_usage("a group has more than the limit of %d events",
				   TYPED_GROUP_EVENTS_MAX);
	struct event_spec event;
	TRY(error_prefix(parse_event(&list->arena, text, group_modifiers, &event),
			 "event '%s': ", text));
	const char *name = event.name;
	for (int repeat = 2; name_is_taken(list, event.name); repeat++)
		event.name = arena_printf(&list->arena, "%s#%d", name, repeat);
	event.typed = arena_strdup(&list->arena, text);
	event.leader = leader;
	event.samples = true;
	vector_push(&list->events, event);
	return NULL;
}

/* With NO_LEADER, each event that a wildcard matches leads a group of its own. */
static struct error *add_event(struct event_list *list, const char *start, const char *end,
			       const char *group_modifiers, uint32_t leader)
{
	AUTO_FREE char *text = trimmed_copy(start, (size_t)(end - start));
	AUTO_VECTOR string_vector matches = { 0 };
	TRY(error_prefix(expand_tracepoints(&list->arena, text, &matches), "event '%s': ", text));
	if (list->events.count + matches.count > LIST_EVENTS_MAX)
		return error_usage(
			"'%s' matches %zu tracepoints, which is over the limit of %d events; %s",
			text, matches.count, LIST_EVENTS_MAX,
			spelling_starts_with(text, "syscalls:")
				? "'leadsamp record --syscalls' takes every system call"
				: "narrow it");
	vector_for_each(match, &matches)
		TRY(add_one_event(list, *match, group_modifiers, leader));
	return NULL;
}

static struct error *apply_leader_sampling(struct event_list *list, uint32_t leader)
{
	for (uint32_t index = leader; index < list->events.count; index++) {
		struct event_spec *event = &list->events.items[index];
		event->reads_only_by_leader = true;
		event->samples = index == leader;
		if (!event->samples && event->attr.sample_period)
			return error_usage(
				"%s has a period, but under :S only the leader samples; drop "
				"one of the two",
				event->name);
	}
	return NULL;
}

/* `*text` is at the opening brace, and is left after the group. */
static struct error *add_group(struct event_list *list, const char **text)
{
	const char *closing = *text;
	do
		closing = end_of_event(closing + 1);
	while (*closing == ',');
	if (*closing != '}')
		return error_usage(*closing ? "groups cannot be nested"
					    : "the } that ends the group is missing");
	const char *letters = closing + 1 + strspn(closing + 1, ":" SPACES);
	AUTO_FREE char *modifiers = trimmed_copy(letters, strcspn(letters, ","));
	if (strspn(modifiers, MODIFIERS) != strlen(modifiers))
		return error_usage("'%s' is not a group's modifier; they are S, u, k and p",
				   modifiers);

	uint32_t leader = (uint32_t)list->events.count;
	for (const char *at = *text; at != closing; at = end_of_event(at + 1))
		TRY(add_event(list, at + 1, end_of_event(at + 1), modifiers, leader));
	*text = letters + strcspn(letters, ",");
	bool by_leader = strpbrk(modifiers, "sS");
	for (size_t index = leader; index < list->events.count; index++)
		by_leader |= list->events.items[index].reads_only_by_leader;
	return by_leader ? apply_leader_sampling(list, leader) : NULL;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	if (strlen(text) > LIST_BYTES_MAX)
		return error_usage("-e is longer than the limit of %d bytes", LIST_BYTES_MAX);
	for (const char *at = text;; at++) {
		at += strspn(at, SPACES);
		if (*at == '{') {
			TRY(add_group(list, &at));
		} else {
			const char *end = end_of_event(at);
			if (*end && *end != ',')
				return error_usage(
					"the %c in '%s' is out of place; write a group as "
					"'{a,b}', in quotes",
					*end, text);
			TRY(add_event(list, at, end, "", NO_LEADER));
			at = end;
		}
		if (!*at)
			return NULL;
	}
}

static struct error *add_filter(struct event_list *list, size_t first, const char *typed)
{
	AUTO_FREE char *filter = trimmed_copy(typed, strlen(typed));
	bool is_used = false;
	vector_for_each(event, &list->events) {
		if (event < list->events.items + first || (!event->format && !event->unavailable))
			continue;
		event->filter = event->filter ? arena_printf(&list->arena, "(%s) && (%s)",
							     event->filter, filter)
					      : arena_strdup(&list->arena, filter);
		is_used = true;
	}
	return is_used ? NULL
		       : error_usage("--filter goes after the -e of a tracepoint, as in -e "
				     "sched:sched_switch --filter 'prev_state != 0'");
}

static struct error *add_field(struct event_list *list, size_t first, const char *typed)
{
	bool is_used = false;
	vector_for_each(event, &list->events) {
		if (event < list->events.items + first || !event->probe)
			continue;
		TRY(error_prefix(add_event_field(&list->arena, typed, event),
				 "--field %s: ", typed));
		is_used = true;
	}
	return is_used ? NULL
		       : error_usage(
				 "--field goes after a --region, or after the -e of a uprobe or a "
				 "static probe, as in -e uprobe:./app:parse --field path=arg0:str");
}

struct error *event_list_parse_flags(struct event_list *list, const string_vector *texts)
{
	for (size_t i = 0, first = list->events.count; i < texts->count; i++) {
		if (!*texts->items[i] && i + 1 < texts->count) {
			TRY(add_filter(list, first, texts->items[++i]));
			continue;
		}
		if (!strcmp(texts->items[i], FIELD_FOLLOWS) && i + 1 < texts->count) {
			TRY(add_field(list, first, texts->items[++i]));
			continue;
		}
		first = list->events.count;
		TRY(event_list_parse(list, texts->items[i]));
	}
	return NULL;
}

bool is_event_name(const char *word)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	AUTO_DESTROY(error) *error = event_list_parse(&list, word);
	return !error && list.events.count && !list.events.items[0].unavailable;
}
