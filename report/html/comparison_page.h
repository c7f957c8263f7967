/* A comparison as one HTML file. docs/html.md describes it. */
#pragma once

#include "base/terminal.h"
#include "report/compare/comparison.h"

void print_comparison_html(const struct comparison *comparison, struct destination *destination);
