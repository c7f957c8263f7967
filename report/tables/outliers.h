/* The slowest calls of a region beside the rest. docs/reference/outputs.md has the fields. */
#pragma once

#include "query/outliers.h"
#include "report/tables/print.h"

void print_outliers_text(const struct outliers *outliers, struct destination *destination);
void print_outliers_data(const struct outliers *outliers, enum data_format format,
			 struct destination *destination);
