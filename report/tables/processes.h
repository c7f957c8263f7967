/* report --processes, in each format. */
#pragma once

#include "query/process_tree.h"
#include "report/tables/print.h"

void print_processes_text(const struct process_tree *tree, struct destination *destination);
void print_processes_data(const struct process_tree *tree, enum data_format format,
			  struct destination *destination);
