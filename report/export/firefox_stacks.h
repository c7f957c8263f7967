/* The tables that the threads of a profile for the Firefox Profiler share. */
#pragma once

#include "base/data_writer.h"
#include "query/stack_table.h"

/* The members "shared" and "libs". The format numbers each stack one lower than the table does. */
void write_firefox_stacks(struct stack_table *stacks, struct data_writer *json);
