/* A comparison in each format. A failed write shows when the destination is closed. */
#pragma once

#include "base/data_writer.h"
#include "base/terminal.h"
#include "report/compare/comparison.h"

void print_comparison_text(const struct query *query, const struct comparison *comparison,
			   struct destination *destination);
/* Without the findings. */
void print_comparison_csv(const struct comparison *comparison, struct destination *destination);
void print_comparison_json(const struct comparison *comparison, struct destination *destination);
void print_comparison_markdown(const struct comparison *comparison,
			       struct destination *destination);

void write_comparison(struct data_writer *json, const char *key,
		      const struct comparison *comparison);
