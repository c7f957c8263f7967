#include "record/events/one_event.h"

#include "base/output.h"
#include "base/spelling.h"
#include "record/events/sources.h"
#include "record/events/sysfs.h"

#include <ctype.h>

enum {
	PRECISE_MAX = 3,
};

struct event_parts {
	const char *name;
	string_vector terms;
	const char *modifiers;
};

static void parts_deinit(struct event_parts *parts)
{
	vector_deinit(&parts->terms);
}

static bool names_file(const char *text)
{
	return spelling_starts_with(text, "uprobe:") || spelling_starts_with(text, "usdt:");
}

/* The slash that opens the terms, or NULL. Those of a path or a breakpoint's length do not. */
static const char *find_terms(const char *text)
{
	text += strspn(text, SPACES);
	const char *at = text;
	if (names_file(text)) {
		at = strchr(text, ':') + 1;
		at += strcspn(at, ":");
	}
	at += strcspn(at, "/,{}");
	if (spelling_starts_with(text, "mem:") && *at == '/' && isdigit((unsigned char)at[1]))
		at += 1 + strcspn(at + 1, "/,{}");
	return *at == '/' ? at : NULL;
}

const char *end_of_event(const char *text)
{
	const char *opening = find_terms(text),
		   *closing = opening ? strchr(opening + 1, '/') : NULL;
	const char *at = closing ?: text;
	return at + strcspn(at, ",{}");
}

static bool are_modifiers(const char *text)
{
	return *text && strspn(text, MODIFIERS) == strlen(text);
}

/* The colon before the modifiers, or NULL. A function or a unit mask may be called "ps" too. */
static const char *find_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');
	if (!colon || colon == name || !are_modifiers(colon + 1 + strspn(colon + 1, SPACES)))
		return NULL;
	size_t colons = 0;
	for (const char *at = name; at < colon; at++)
		colons += *at == ':';
	if (names_file(name))
		return colons < (spelling_starts_with(name, "usdt:") ? 3 : 2) || colon[-1] == ':'
			       ? NULL
			       : colon;
	return is_native_mask(name) ? NULL : colon;
}

static struct error *split_event(struct arena *arena, const char *text, struct event_parts *parts)
{
	const char *opening = find_terms(text), *after = "";
	parts->name = keep_trimmed(arena, text, opening ? (size_t)(opening - text) : strlen(text));
	if (opening) {
		const char *closing = strchr(opening + 1, '/');
		if (!closing)
			return error_usage("the / that ends its terms is missing");
		split_list(arena, arena_copy(arena, opening + 1, (size_t)(closing - opening - 1)),
			   ",", &parts->terms);
		after = closing + 1 + strspn(closing + 1, ":" SPACES);
		if (*after && !are_modifiers(after))
			return error_usage("'%s' is not a modifier; they are u, k and p", after);
	}
	const char *colon = find_modifiers(parts->name), *before = "";
	if (colon) {
		before = colon + 1;
		parts->name = keep_trimmed(arena, parts->name, (size_t)(colon - parts->name));
	}
	parts->modifiers = arena_printf(arena, "%s%s", before, after);
	return NULL;
}

static struct error *unknown_event(const char *name)
{
	if (strpbrk(name, SPACES ";"))
		return error_usage("no event has this name; put commas between events");
	if (strpbrk(name, "*?"))
		return error_usage("only tracepoints take wildcards; name each event that "
				   "\"leadsamp list '%s'\" shows",
				   name);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	catalog_fill(&catalog, strchr(name, ':'));
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(known, &catalog.events) {
		vector_push(&names, known->name);
		if (other_generic_name(known->name))
			vector_push(&names, other_generic_name(known->name));
	}
	AUTO_FREE char *suggestion = suggest_spelling(name, &names);
	const char *unknown = strpbrk(name, "._") ? explain_unknown_cpu(&catalog.arena) : NULL;
	return error_usage("no event has this name%s%s%s", unknown ? "; " : "", unknown ?: "",
			   *suggestion ? suggestion
			   : has_core_pmu()
				   ? "; try cycles, instructions, task-clock or page-faults"
				   : "; try task-clock or page-faults, or see 'leadsamp list'");
}

static struct error *resolve_name(struct arena *arena, const char *name, struct event_spec *event)
{
	TRY(resolve_probe(arena, name, event));
	if (!event->name)
		resolve_generic(arena, name, event);
	if (!event->name)
		resolve_native(arena, name, event);
	if (!event->name)
		TRY(resolve_pmu(arena, NULL, &(string_vector){ &name, 1 }, event));
	if (!event->name)
		resolve_vendor(arena, name, 0, event);
	if (!event->name && (is_slots(name) || is_share_of_slots(name)))
		*event = (struct event_spec){
			plain_spelling(arena, name), .unit = "", .scale = 1, .hardware = true,
			.unavailable =
				"the kernel offers no top-down counters here; Intel's big cores "
				"have them from Ice Lake on, but seldom in a virtual machine"
		};
	const char *colon = strchr(name, ':');
	struct event_spec base = { 0 };
	if (colon)
		resolve_generic(arena, arena_copy(arena, name, (size_t)(colon - name)), &base);
	if (!event->name && base.name)
		return error_usage("'%s' is not a modifier; they are u, k and p", colon + 1);
	if (!event->name)
		resolve_tracepoint(arena, name, event);
	return event->name ? NULL : unknown_event(name);
}

/* Takes `key` out of the terms. Returns its value, or NULL. */
static const char *take_term(string_vector *terms, const char *key)
{
	const char *value = NULL;
	size_t kept = 0;
	vector_for_each(term, terms) {
		const char *rest = spelling_starts_with(*term, key) ? *term + strlen(key) : "";
		rest += strspn(rest, " ");
		if (*rest == '=')
			value = rest + 1 + strspn(rest + 1, " ");
		else
			terms->items[kept++] = *term;
	}
	terms->count = kept;
	return value;
}

static void apply_modifiers(struct arena *arena, const char *typed, struct event_spec *event)
{
	bool user = strpbrk(typed, "uU"), kernel = strpbrk(typed, "kK");
	unsigned precise = 0;
	for (const char *letter = typed; *letter; letter++)
		precise += tolower((unsigned char)*letter) == 'p' && precise < PRECISE_MAX;
	event->attr.precise_ip = precise;
	event->scope_given = user || kernel;
	if (event->scope_given) {
		event->attr.exclude_user = !user;
		event->attr.exclude_kernel = !kernel;
		event->attr.exclude_hv = true;
	}
	if (event->scope_given || precise)
		event->name = arena_printf(arena, "%s%s%s%s%.*s", event->name,
					   event->name[strlen(event->name) - 1] == '/' ? "" : ":",
					   user ? "u" : "", kernel ? "k" : "", (int)precise, "ppp");
}

static struct error *apply_name(struct arena *arena, const char *typed, struct event_spec *event)
{
	size_t length = strlen(typed);
	bool quoted = length >= 2 && strchr("'\"", *typed) && typed[length - 1] == *typed;
	event->name = quoted ? keep_trimmed(arena, typed + 1, length - 2) : typed;
	return *event->name ? NULL : error_usage("name= is empty");
}

static const char *spell(struct arena *arena, const struct event_parts *parts, const char *name,
			 const char *modifiers)
{
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	output_printf(&text, "%s/", parts->name);
	vector_for_each(term, &parts->terms)
		output_printf(&text, "%s%s", term == parts->terms.items ? "" : ",", *term);
	if (name)
		output_printf(&text, "%sname=%s", parts->terms.count ? "," : "", name);
	output_char(&text, '/');
	for (; *modifiers; modifiers++)
		if (strchr("uUkKpP", *modifiers))
			output_char(&text, (char)tolower(*modifiers));
	return arena_strdup(arena, output_text(&text));
}

struct error *parse_event(struct arena *arena, const char *text, const char *group_modifiers,
			  struct event_spec *event)
{
	CLEANUP(parts_deinit) struct event_parts parts = { 0 };
	TRY(split_event(arena, text, &parts));
	const char *period = take_term(&parts.terms, "period");
	const char *frequency = take_term(&parts.terms, "freq");
	const char *name = take_term(&parts.terms, "name");
	*event = (struct event_spec){ .unit = "", .scale = 1 };
	if (parts.terms.count) {
		resolve_generic(arena, parts.name, event);
		if (event->name || strchr(parts.name, ':'))
			return error_usage(
				"'%s' is not a term of it; they are period=, freq= and name=",
				parts.terms.items[0]);
		TRY(resolve_pmu(arena, parts.name, &parts.terms, event));
	} else {
		TRY(resolve_name(arena, parts.name, event));
	}
	if (is_clock(event))
		event->unit = "ns";
	if (period && frequency)
		return error_usage("period= and freq= both set the period; give one of them");
	if (period || frequency)
		TRY(period ? parse_period(period, event) : parse_frequency(frequency, event));
	event->reads_only_by_leader = strpbrk(parts.modifiers, "sS");
	const char *modifiers = arena_printf(arena, "%s%s", parts.modifiers, group_modifiers);
	apply_modifiers(arena, modifiers, event);
	event->spelling = spell(arena, &parts, name, modifiers);
	return name ? apply_name(arena, name, event) : NULL;
}

const char *core_event_name(struct arena *arena, const char *text)
{
	CLEANUP(parts_deinit) struct event_parts parts = { 0 };
	AUTO_DESTROY(error) *error = split_event(arena, text, &parts);
	if (error)
		return text;
	take_term(&parts.terms, "period");
	take_term(&parts.terms, "freq");
	take_term(&parts.terms, "name");
	bool is_core = same_spelling(parts.name, "cpu") || spelling_starts_with(parts.name, "cpu_");
	const char *name = !parts.terms.count ? parts.name : is_core ? *parts.terms.items : NULL;
	return name && !strpbrk(name, ":=") ? name : NULL;
}
