#include "query/absent.h"

#include "base/guest_names.h"
#include "base/short_symbol.h"
#include "base/spelling.h"
#include "query/answer.h"
#include "query/replay/pattern.h"

static const char *advice_for(const struct view *view)
{
	if (view_has_stacks(view))
		return view->inlined ? "; report --inline --children lists the functions"
				     : "; if it was inlined, add --inline";
	return view->inlined
		       ? "; if only its callees ran, add --children"
		       : "; if it was inlined, add --inline; if only its callees ran, --children";
}

struct error *refuse_absent_function(const struct view *view, const string_vector *met)
{
	const char *typed = view->annotated ?: view->root ?: "";
	const char *flag = view->annotated ? "--annotate"
			   : view->upward  ? "--callers"
					   : "--callees";
	CLEANUP(string_table_deinit) struct string_table seen = { 0 };
	AUTO_VECTOR string_vector known = { 0 };
	vector_for_each(symbol, met) {
		if (view->root && names_function(typed, *symbol))
			return error_usage("%s: the filters leave no sample with '%s'", flag,
					   typed);
		if (names_function(typed, *symbol))
			return error_usage("--annotate: no sample fell in '%s' itself; with "
					   "--children it shows what its calls took",
					   typed);
		struct guest_name guest = guest_name_of(*symbol);
		AUTO_FREE char *plain =
			guest.kind ? guest_short_name(guest, strlen(typed)) : plain_symbol(*symbol);
		const char *name = plain;
		for (const char *scope; !strstr(typed, "::") && (scope = strstr(name, "::"));)
			name = scope + 2;
		uint32_t number = string_table_add(&seen, name);
		if (number == known.count)
			vector_push(&known, string_table_get(&seen, number));
	}
	AUTO_FREE char *suggestion = suggest_spelling(typed, &known);
	return error_usage("%s: no sample fell in a function called '%s'%s", flag, typed,
			   *suggestion ? suggestion : advice_for(view));
}

typedef bool names_code_fn(const char *typed, const char *symbol,
			   const struct object_record *object);

static bool names_its_object(const char *typed, const char *symbol,
			     const struct object_record *object)
{
	(void)symbol;
	return names_object(typed, object);
}

static bool names_any(const struct source *source, const char *typed, names_code_fn *names)
{
	struct replay *replay = source->replay;
	for (uint32_t i = 1; i < replay_function_count(replay); i++)
		if (names(typed, replay_symbol(replay, i),
			  replay_object(replay, replay_function(replay, i)->object)))
			return true;
	const struct sites *sites = &source->sums->sites;
	for (uint32_t i = 1; source->sums->group_by.inlined && i < sites_count(sites); i++) {
		struct code_site site = sites_get(sites, i);
		if (site.inlined &&
		    names(typed, site.inlined,
			  replay_object(replay,
					replay_function(replay, site_function(site))->object)))
			return true;
	}
	return false;
}

/* What was typed with commas is held both whole and in parts, and only one reading can match. */
static bool is_other_reading(const struct source *source, const string_vector *patterns,
			     const char *typed, names_code_fn *names)
{
	vector_for_each(other, patterns) {
		if (strchr(typed, ',') && strcmp(typed, *other) != 0 && strstr(typed, *other))
			return true;
		if (strchr(*other, ',') && strstr(*other, typed) &&
		    names_any(source, *other, names))
			return true;
	}
	return false;
}

static void find_unmatched(const struct source *source, const char *flag,
			   const string_vector *patterns, names_code_fn *names,
			   struct findings *findings)
{
	vector_for_each(typed, patterns) {
		if (names_any(source, *typed, names) ||
		    is_other_reading(source, patterns, *typed, names))
			continue;
		AUTO_FREE char *wider = xasprintf("*%s*", *typed);
		AUTO_FREE char *advice =
			names_any(source, wider, names)
				? xasprintf(", but '%s' does", wider)
				: xstrdup("; 'report --inline --children' lists all the names");
		findings_add(findings, FINDING_NO_MATCH, "%s '%s' matches nothing%s", flag, *typed,
			     advice);
	}
}

void find_unmatched_patterns(const struct source *source, struct findings *findings)
{
	const struct filter *filter = source->filter;
	find_unmatched(source, "--focus", &filter->focus, names_frame, findings);
	find_unmatched(source, "--ignore", &filter->ignore, names_frame, findings);
	find_unmatched(source, "--hide", &filter->hide, names_frame, findings);
	find_unmatched(source, "--symbols", &filter->symbols, names_function_in, findings);
	find_unmatched(source, "--dsos", &filter->objects, names_its_object, findings);
	vector_for_each(condition, &filter->code_conditions)
		find_unmatched(source, "--where", &condition->texts,
			       field_named(NULL, condition->field) == FIELD_SYMBOL
				       ? names_function_in
				       : names_its_object,
			       findings);
}
