#include "query/absent.h"

#include "base/short_symbol.h"
#include "base/spelling.h"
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
	const char *typed = view->annotated ?: view->root;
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
		AUTO_FREE char *bare = bare_symbol(*symbol);
		/* A copy that the compiler made goes by the name of its original. */
		char *name = bare, *suffix = strstr(bare, " [clone");
		if (suffix)
			*suffix = '\0';
		/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): the view names one */
		for (char *scope; !strstr(typed, "::") && (scope = strstr(name, "::"));)
			name = scope + 2;
		uint32_t number = string_table_add(&seen, name);
		if (number == known.count)
			vector_push(&known, string_table_get(&seen, number));
	}
	AUTO_FREE char *suggestion = suggest_spelling(typed, &known);
	return error_usage("%s: no sample fell in a function called '%s'%s", flag, typed,
			   *suggestion ? suggestion : advice_for(view));
}
