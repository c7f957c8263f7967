/* The characters of a chart that is one line high. */
#pragma once

#include "base/alloc.h"

#include <math.h>

/* `height` is from 0 to 1. A value of 0 is a dot, unlike the lowest bar, and NaN is a space. */
static inline const char *sparkline_cell(double value, double height)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	if (isnan(value))
		return " ";
	size_t highest = ARRAY_SIZE(bars) - 1;
	return value == 0 ? "·" : bars[lround(height * (double)highest)];
}
