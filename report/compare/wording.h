/* The figures of a comparison as people read them. The texts live in `arena`. */
#pragma once

#include "report/compare/comparison.h"

/* 1.23 s or 4.56M; ~4.56M for an estimate. */
const char *word_amount(struct arena *arena, const struct compared_event *event, double count);
/* +1.23 s */
const char *word_difference(struct arena *arena, const struct compared_event *event,
			    const struct contrast *contrast);
/* 85% or 0.42%, with no sign. */
const char *word_percent(struct arena *arena, double share);
/* +85%; "new" if the base is 0. */
const char *word_change(struct arena *arena, const struct contrast *contrast);
/* +71% to +99%, +71% or more, or unbounded; "" if there is no interval. */
const char *word_range(struct arena *arena, const struct contrast *contrast);
/* 100M to 200M, exactly. */
const char *word_span(struct arena *arena, const struct compared_event *work,
		      const struct compared_interval *interval);
/* Its function or else its object, and its other fields. */
const char *word_row(struct arena *arena, const struct sort *sort, const struct compared_row *row);
