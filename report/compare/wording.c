#include "report/compare/wording.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"
#include "report/tables/text_cells.h"

#include <math.h>

const char *word_amount(struct arena *arena, const struct compared_event *event, double count)
{
	const char *mark = event->estimated && count != 0 ? "~" : "";
	if (event->is_metric)
		return arena_printf(arena, "%.4g", count);
	/* A mean of few occurrences needs its fraction. */
	if (event->scale == 1 && !*event->unit && count < 100)
		return arena_printf(arena, "%s%.3g", mark, count);
	struct profile_event unit = { .unit = event->unit, .scale = event->scale };
	AUTO_FREE char *text = describe_count(&unit, count, true);
	return arena_printf(arena, "%s%s", mark, text);
}

static const char *sign_of(double value)
{
	return value > 0 ? "+" : value < 0 ? "-" : "";
}

const char *word_difference(struct arena *arena, const struct compared_event *event,
			    const struct contrast *contrast)
{
	struct compared_event unmarked = *event;
	unmarked.estimated = false;
	double difference = contrast->new - contrast->base;
	return arena_printf(arena, "%s%s", sign_of(difference),
			    word_amount(arena, &unmarked, fabs(difference)));
}

const char *word_percent(struct arena *arena, double share)
{
	double percent = 100 * fabs(share);
	int decimals =
		percent == 0 || percent >= 9.95 ? 0 : (int)fmin(1 - floor(log10(percent)), 6);
	return arena_printf(arena, "%.*f%%", MAX(decimals, 0), percent);
}

static const char *word_signed(struct arena *arena, double share)
{
	/* Only all of it is -100%. */
	if (share > -1 && share <= -0.995)
		return arena_printf(arena, "%.1f%%", fmax(100 * share, -99.9));
	return arena_printf(arena, "%s%s", sign_of(share), word_percent(arena, share));
}

const char *word_change(struct arena *arena, const struct contrast *contrast)
{
	if (isnan(contrast->change))
		return contrast->new > 0 ? "new" : "";
	return word_signed(arena, contrast->change);
}

const char *word_range(struct arena *arena, const struct contrast *contrast)
{
	if (isnan(contrast->low))
		return "";
	if (contrast->low == -1 && isinf(contrast->high))
		return "unbounded";
	const char *low = word_signed(arena, contrast->low);
	if (isinf(contrast->high))
		return arena_printf(arena, "%s or more", low);
	return arena_printf(arena, "%s to %s", low, word_signed(arena, contrast->high));
}

static const char *word_boundary(struct arena *arena, const struct compared_event *work,
				 uint64_t count)
{
	if (!count)
		return "0";
	if (!strcmp(work->unit, "ns"))
		return arena_printf(arena, "%.15g ms", (double)count / 1e6);
	if (count % 1000000 == 0)
		return arena_printf(arena, "%sM", format_count(count / 1000000).text);
	return arena_strdup(arena, format_count(count).text);
}

const char *word_span(struct arena *arena, const struct compared_event *work,
		      const struct compared_interval *interval)
{
	return arena_printf(arena, "%s to %s", word_boundary(arena, work, interval->from),
			    word_boundary(arena, work, interval->to));
}

const char *word_row(struct arena *arena, const struct sort *sort, const struct compared_row *row)
{
	const char *name = row->symbol ?: row->object ? file_name(row->object) : "";
	for (size_t i = 0; i < sort->count; i++) {
		struct short_text room;
		const char *text = row_key_label(row->key, sort->fields[i], &room);
		if (text)
			name = arena_printf(arena, "%s%s%s", name, *name ? " " : "", text);
	}
	return *name ? name : "[unknown]";
}
