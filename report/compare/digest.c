#include "report/compare/digest.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/short_symbol.h"
#include "base/units.h"
#include "report/compare/wording.h"

#include <math.h>

enum {
	/* The largest unclear rows of the main event are shown too, as such. */
	UNCLEAR_ROWS_SHOWN = 3,
	/* With more intervals, only those with a verdict are shown. */
	INTERVALS_SHOWN_ALL = 20,
	OBJECT_WIDTH_MAX = 20,
	INDENT_MAX = 24,
};

/* From left to right, in text. */
enum compared_place {
	PLACE_ORDERING,
	PLACE_NAME,
	PLACE_SIDES,
	PLACE_CHANGE,
	PLACE_OBJECT,
};

#define sentence(digest, ...) arena_printf(&(digest)->arena, __VA_ARGS__)

static const char *quoted(struct digest *digest, const char *name)
{
	return digest->quote(&digest->arena, name);
}

static const char *name_row(struct digest *digest, const struct compared_row *row)
{
	return quoted(digest, word_row(&digest->arena, &digest->comparison->sort, row));
}

static double difference_of(const struct contrast *contrast)
{
	return contrast->new - contrast->base;
}

static bool is_clear(const struct contrast *contrast)
{
	return contrast->verdict != VERDICT_UNCLEAR;
}

/* Its own interval excludes 0, but it has no verdict, which allows for all the other rows. */
static bool is_probable(const struct contrast *contrast)
{
	return !is_clear(contrast) && (contrast->low > 0 || contrast->high < 0);
}

static bool is_all_zero(const struct contrast *contrast)
{
	return contrast->base == 0 && contrast->new == 0;
}

/* "+85% (+71% to +99%)" */
static const char *word_estimate(struct digest *digest, const struct compared_event *event,
				 const struct contrast *contrast)
{
	struct arena *arena = &digest->arena;
	if (isnan(contrast->change))
		return sentence(digest, "0 to %s", word_amount(arena, event, contrast->new));
	const char *change = word_change(arena, contrast), *range = word_range(arena, contrast);
	return *range ? sentence(digest, "%s (%s)", change, range) : change;
}

/* The end of the answer: the largest row that surely changed as the total did. */
static const char *word_cause(struct digest *digest, const struct pairing *pairing)
{
	const struct compared_row *narrowest = NULL;
	const struct compared_row *total = pairing->rows.items;
	bool changed = is_clear(&total->contrast) || is_probable(&total->contrast);
	for (size_t i = pairing->total_count; i < pairing->rows.count; i++) {
		const struct compared_row *row = &pairing->rows.items[i];
		if (row->event != total->event || !is_clear(&row->contrast) ||
		    compared_row_may_be_blended(row))
			continue;
		const char *name = name_row(digest, row);
		digest->cause = row;
		if (!changed)
			return sentence(digest, ", but %s has %s", name,
					verdict_name(row->contrast.verdict));
		if (digest->comparison->by_call)
			return sentence(digest, ", and each call of %s has %s", name,
					verdict_name(row->contrast.verdict));
		double share = difference_of(&row->contrast) / difference_of(&total->contrast);
		if (share > 0 && !view_has_stacks(&digest->comparison->view))
			return sentence(digest, ", %s in %s", share > 0.5 ? "mostly" : "partly",
					name);
		/* Every caller of the cause has its change too. */
		if (share > 0.5 && (!narrowest || row->contrast.base <= narrowest->contrast.base))
			narrowest = row;
	}
	digest->cause = narrowest;
	if (narrowest)
		return sentence(digest, ", mostly under %s", name_row(digest, narrowest));
	/* A program that only waits longer is slower too. */
	const struct compared_row *last = &total[pairing->total_count - 1];
	while (last > total && last->event->is_metric)
		last--;
	if (!changed && !strcmp(last->event->name, WALL_TIME) && is_clear(&last->contrast))
		return sentence(digest, ", but %s %s: %s", verdict_name(last->contrast.verdict),
				quoted(digest, WALL_TIME),
				word_estimate(digest, last->event, &last->contrast));
	return "";
}

static const char *word_answer(struct digest *digest, const struct pairing *pairing)
{
	const struct compared_row *total = pairing->rows.items;
	const char *base = quoted(digest, pairing->base->path);
	const char *new = quoted(digest, pairing->new->path);
	const char *event = quoted(digest, total->event->name);
	const char *estimate = word_estimate(digest, total->event, &total->contrast);
	if (is_all_zero(&total->contrast))
		return sentence(digest, "Neither %s nor %s has any %s.", base, new, event);
	if (isnan(total->contrast.p))
		return sentence(digest,
				"One run cannot show whether %s differs from %s in %s: %s "
				"may be noise.",
				new, base, event, estimate);
	bool probable = is_probable(&total->contrast);
	if (!probable && !is_clear(&total->contrast))
		return sentence(digest, "%s shows no clear change in total %s from %s: %s%s.", new,
				event, base, estimate, word_cause(digest, pairing));
	return sentence(digest, "%s %shas %s %s than %s: %s%s.", new, probable ? "probably " : "",
			difference_of(&total->contrast) > 0 ? "more" : "less", event, base,
			estimate, word_cause(digest, pairing));
}

/* The judged totals that fared so, as "a and b"; or NULL. */
static const char *name_judged(struct digest *digest, const struct pairing *pairing,
			       enum judgement wanted, size_t *count)
{
	const char *names = NULL;
	*count = 0;
	for (const struct compared_row *row = pairing->rows.items;
	     row < pairing->rows.items + pairing->judged_count; row++)
		if (judge_total(&row->contrast, digest->comparison->limit) == wanted)
			names = sentence(digest, "%s%s%s", names ?: "", (*count)++ ? " and " : "",
					 quoted(digest, row->event->name));
	return names;
}

static const char *word_gate(struct digest *digest, const struct pairing *pairing)
{
	double limit = 100 * digest->comparison->limit;
	size_t count;
	const char *gate = NULL, *names = name_judged(digest, pairing, GATE_FAILED, &count);
	if (names)
		gate = sentence(digest, "Failed: %s grew by over the limit of %g%%.", names, limit);
	if ((names = name_judged(digest, pairing, GATE_UNDECIDED, &count)))
		gate = sentence(
			digest, "%s%s runs cannot rule out that %s grew by over the limit of %g%%.",
			gate ?: "", gate ? " These" : "Not failed, but these", names, limit);
	if ((names = name_judged(digest, pairing, GATE_PASSED, &count)))
		gate = sentence(digest, "%s %s %s within the limit of +%g%%.",
				gate ?: "Passed:", names, count > 1 ? "are" : "is", limit);
	vector_for_each(row, &pairing->unjudged)
		gate = sentence(digest,
				"%s It did not judge %s, which clearly grew: %s; to judge it, name "
				"it with --event.",
				gate, quoted(digest, row->event->name),
				word_estimate(digest, row->event, &row->contrast));
	return gate;
}

static struct table *add_section(struct digest *digest, const char *lead)
{
	vector_push(&digest->sections, (struct digest_section){ lead });
	return &vector_last(&digest->sections)->table;
}

static struct table_column *add_column(struct table *table, const char *label,
				       enum column_kind kind, enum compared_place place)
{
	struct table_column *column = table_add_column(table, label, kind);
	column->place = (int)place;
	return column;
}

static void add_contrast_columns(struct table *table)
{
	/* Intervals are in the order of their work, which comes before these. */
	bool orders = !table->columns.count;
	add_column(table, "base", COLUMN_NUMBER, PLACE_SIDES)->dispensable = 1;
	struct table_column *new = add_column(table, "new", COLUMN_NUMBER, PLACE_SIDES);
	new->dispensable = 1;
	new->is_second_of_pair = true;
	add_column(table, "difference", COLUMN_NUMBER, orders ? PLACE_ORDERING : PLACE_CHANGE)
		->dispensable = orders ? 0 : 2;
	add_column(table, "change", COLUMN_NUMBER, PLACE_CHANGE);
	add_column(table, "95% interval", COLUMN_NUMBER, PLACE_CHANGE);
	add_column(table, "verdict", COLUMN_WORD, PLACE_CHANGE);
}

static void add_contrast(struct table *table, const struct compared_event *event,
			 const struct contrast *contrast)
{
	static const enum style styles[] = {
		[VERDICT_UNCLEAR] = STYLE_DIM,
		[VERDICT_MORE] = STYLE_RED,
		[VERDICT_LESS] = STYLE_GREEN,
	};
	struct arena *arena = &table->arena;
	enum style style = styles[contrast->verdict];
	table_add(table, STYLE_PLAIN, word_amount(arena, event, contrast->base));
	table_add(table, STYLE_PLAIN, word_amount(arena, event, contrast->new));
	table_add(table, style, word_difference(arena, event, contrast));
	table_add(table, style, word_change(arena, contrast));
	table_add(table, style, word_range(arena, contrast));
	table_add(table, style,
		  !is_probable(contrast) ? verdict_name(contrast->verdict)
		  : contrast->low > 0	 ? "more?"
					 : "less?");
}

static void add_totals(struct digest *digest, const struct pairing *pairing)
{
	struct table *table = add_section(digest, NULL);
	add_contrast_columns(table);
	add_column(table, "total", COLUMN_TEXT, PLACE_NAME);
	for (const struct compared_row *row = pairing->rows.items;
	     row < pairing->rows.items + pairing->total_count; row++) {
		add_contrast(table, row->event, &row->contrast);
		table_add(table, STYLE_PLAIN, row->event->name);
	}
}

static void add_function_columns(struct table *table, const char *title)
{
	add_contrast_columns(table);
	add_column(table, title, COLUMN_TEXT, PLACE_NAME)->shorten = shorten_symbol;
	struct table_column *object = add_column(table, "object", COLUMN_TEXT, PLACE_OBJECT);
	object->dispensable = 3;
	object->width_max = OBJECT_WIDTH_MAX;
}

/* In a tree, its callees follow it. */
static bool leads_to_clear(const struct compared_row *row, const struct compared_row *end)
{
	const struct compared_row *at = row;
	while (!is_clear(&at->contrast))
		if (++at == end || at->depth <= row->depth)
			return false;
	return true;
}

static void add_functions(struct digest *digest, const struct pairing *pairing,
			  const struct compared_event *event)
{
	const struct comparison *comparison = digest->comparison;
	const struct compared_row *end = pairing->rows.items + pairing->rows.count;
	const char *kind = sort_has(&comparison->sort, FIELD_SYMBOL)
				   ? "function"
				   : sort_field_name(&comparison->sort, *comparison->sort.fields);
	size_t rows = 0, clear = 0, leading = 0;
	bool has_doubt = false;
	size_t unclear_left = event == pairing->rows.items[0].event ? UNCLEAR_ROWS_SHOWN : 0;
	struct table table = { 0 };
	add_function_columns(&table, kind);
	/* Those with a verdict go first. */
	for (int wanted = 1; wanted >= 0; wanted--)
		for (const struct compared_row *row = pairing->rows.items + pairing->total_count;
		     row < end; row++) {
			if (row->event != event || leads_to_clear(row, end) != wanted)
				continue;
			rows++;
			clear += is_clear(&row->contrast);
			leading += (size_t)wanted;
			if (rows > digest->rows_max ||
			    (!wanted &&
			     (rows > leading + unclear_left || (leading && comparison->view.tree))))
				continue;
			has_doubt |= is_probable(&row->contrast);
			add_contrast(&table, event, &row->contrast);
			table_add(&table, STYLE_PLAIN,
				  arena_printf(&table.arena, "%*s%s",
					       (int)MIN(row->depth, INDENT_MAX), "",
					       word_row(&table.arena, &comparison->sort, row)));
			table_add(&table, STYLE_DIM, row->object ? file_name(row->object) : "");
		}
	if (!table.cells.count) {
		table_deinit(&table);
		return;
	}
	const char *cut = sentence(digest, "; the largest %zu are shown", digest->rows_max);
	const char *borrowed = " Its counts go where the leader's samples fell, and may belong to "
			       "code that ran just before; record without :S to place them.";
	*add_section(digest, sentence(digest, "%s by %s%s: %zu of %zu clearly changed%s.%s%s",
				      quoted(digest, event->name), kind,
				      comparison->by_call		   ? ", for each call"
				      : comparison->view.upward		   ? " and caller"
				      : view_has_stacks(&comparison->view) ? ", with callees"
									   : "",
				      clear, rows, clear > digest->rows_max ? cut : "",
				      has_doubt ? " One with a ? may be chance." : "",
				      event->borrows_samples && !comparison->by_call ? borrowed
										     : "")) = table;
}

static const char *word_place(struct digest *digest, const struct compared_event *work,
			      const struct compared_interval *interval)
{
	const char *symbol = interval->symbol ? quoted(digest, interval->symbol) : NULL;
	return sentence(digest, "%s %s, with %s %s%s%s", word_span(&digest->arena, work, interval),
			quoted(digest, work->name),
			word_difference(&digest->arena, interval->event, &interval->contrast),
			quoted(digest, interval->event->name), symbol ? ", most of all in " : "",
			symbol ?: "");
}

static const char *word_parting(struct digest *digest, const struct compared_event *work,
				const struct compared_interval *intervals, size_t count)
{
	const struct compared_interval *first = NULL, *largest = NULL;
	for (const struct compared_interval *at = intervals; at < intervals + count; at++) {
		if (!is_clear(&at->contrast))
			continue;
		first = first ?: at;
		if (!largest ||
		    fabs(difference_of(&at->contrast)) > fabs(difference_of(&largest->contrast)))
			largest = at;
	}
	for (size_t i = 0; !first && i < count; i++)
		if (intervals[i].untimed)
			return sentence(digest,
					"By work, %s differs in [tail], which has no known place.",
					quoted(digest, intervals->event->name));
	if (!first)
		return sentence(digest, "By work, none of %zu intervals clearly differs in %s.",
				count, quoted(digest, intervals->event->name));
	const char *parting =
		sentence(digest, "The runs part at %s.", word_place(digest, work, first));
	return largest == first ? parting
				: sentence(digest, "%s They differ most at %s.", parting,
					   word_place(digest, work, largest));
}

static void add_intervals(struct digest *digest, const struct compared_event *work,
			  const struct pairing *pairing)
{
	const struct compared_interval *intervals = pairing->intervals.items;
	size_t count = 0, shown = 0, untested = 0;
	while (count < pairing->intervals.count && intervals[count].event == intervals->event)
		count++;
	digest->parting = word_parting(digest, work, intervals, count);
	struct table *table = add_section(digest, digest->parting);
	bool only_clear = count > INTERVALS_SHOWN_ALL && digest->rows_max != SIZE_MAX;
	table_add_column(table, "work", COLUMN_NUMBER);
	add_contrast_columns(table);
	add_column(table, "function", COLUMN_TEXT, PLACE_NAME)->shorten = shorten_symbol;
	for (const struct compared_interval *at = intervals; at < intervals + count; at++) {
		bool clear = is_clear(&at->contrast);
		untested += !at->untimed && isnan(at->contrast.p) &&
			    !isnan(pairing->rows.items[0].contrast.p);
		if ((!clear && only_clear) || shown == digest->rows_max)
			continue;
		shown++;
		table_add(table, STYLE_PLAIN, word_span(&table->arena, work, at));
		add_contrast(table, at->event, &at->contrast);
		table_add(table, STYLE_PLAIN,
			  (clear || at->untimed) && at->symbol ? at->symbol : "");
	}
	if (untested)
		vector_push(&digest->notes, sentence(digest,
						     "%zu of %zu intervals cannot be judged: the "
						     "sides did unequal work in them.",
						     untested, count));
	if (shown && shown < count)
		vector_push(&digest->notes, sentence(digest,
						     "%zu of %zu intervals are shown; "
						     "--format csv has all.",
						     shown, count));
	vector_push(&digest->notes,
		    pairing->boundary_error > 0
			    ? sentence(digest, "A boundary between intervals may be off by %s %s.",
				       word_amount(&digest->arena, work, pairing->boundary_error),
				       quoted(digest, work->name))
			    : "The boundaries between intervals fall on readouts, with no error in "
			      "work.");
}

static void note_power(struct digest *digest, const struct pairing *pairing)
{
	const struct compared_row *total = pairing->rows.items;
	if (isnan(pairing->detectable))
		return;
	const char *size = word_percent(&digest->arena, pairing->detectable);
	const char *event = quoted(digest, total->event->name);
	const char *note = sentence(
		digest, "These runs could show a change of %s or more in total %s.", size, event);
	if (is_probable(&total->contrast))
		note = sentence(digest,
				"Tested alone, as --fail-over tests it, total %s changed. Its "
				"verdict has a ? because that allows for all %s rows, which "
				"takes a change of about %s.",
				event, format_count(pairing->rows.count).text, size);
	if (pairing->more_runs)
		note = sentence(digest,
				"%s If the %s is real, about %zu more run%s a side would "
				"settle it.",
				note, word_change(&digest->arena, &total->contrast),
				pairing->more_runs, pairing->more_runs == 1 ? "" : "s");
	else if (!is_clear(&total->contrast))
		note = sentence(digest,
				"%s The difference is too small for even 1,000 more runs "
				"to settle.",
				note);
	vector_push(&digest->notes, note);
}

static void note_reading(struct digest *digest, const struct pairing *pairing)
{
	bool doubtful = false, estimated = false;
	vector_for_each(row, &pairing->rows) {
		doubtful |= is_probable(&row->contrast);
		estimated |= row->event->estimated;
	}
	/* Of the main total, note_power() has said so. */
	if (doubtful && !is_probable(&pairing->rows.items[0].contrast))
		vector_push(
			&digest->notes,
			sentence(digest,
				 "A ? marks a change that may be chance, as it is one of %s rows.",
				 format_count(pairing->rows.count).text));
	if (estimated)
		vector_push(&digest->notes, "~ marks estimates: the event counted for only part of "
					    "the time, or is of sampled blocks.");
}

void digest_build(struct digest *digest, const struct comparison *comparison,
		  const struct pairing *pairing)
{
	digest->comparison = comparison;
	digest->answer = word_answer(digest, pairing);
	if (pairing->judged_count)
		digest->gate = word_gate(digest, pairing);
	note_power(digest, pairing);
	add_functions(digest, pairing, pairing->rows.items[0].event);
	if (pairing->intervals.count)
		add_intervals(digest, comparison->work, pairing);
	add_totals(digest, pairing);
	size_t major = digest->sections.count;
	for (size_t i = 1; i < pairing->total_count; i++)
		add_functions(digest, pairing, pairing->rows.items[i].event);
	for (size_t i = major; i < digest->sections.count; i++)
		digest->sections.items[i].is_minor = true;
	note_reading(digest, pairing);
	if (!isnan(pairing->rows.items->contrast.p))
		vector_push(&digest->notes, pairing->paired
						    ? "The runs are paired by round: a t-test of "
						      "the logarithms of their ratios."
						    : "The runs are not paired: Welch's test.");
	const struct variant *sides[] = { pairing->base, pairing->new };
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		vector_push(&digest->notes,
			    sentence(digest, "%s: %s, %zu run%s%s%s", i ? "new" : "base",
				     quoted(digest, sides[i]->path), pairing->runs[i],
				     pairing->runs[i] == 1 ? "" : "s",
				     *sides[i]->subject ? " of " : "",
				     *sides[i]->subject ? quoted(digest, sides[i]->subject) : ""));
}

void digest_deinit(struct digest *digest)
{
	vector_for_each(section, &digest->sections)
		table_deinit(&section->table);
	vector_deinit(&digest->sections);
	vector_deinit(&digest->notes);
	arena_deinit(&digest->arena);
}
