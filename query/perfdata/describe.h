/* A perf.data file's events and machine, in a recording's terms. */
#pragma once

#include "ledger/account/findings.h"
#include "query/perfdata/file.h"

/* Fills an empty description, but for its start. It may point into `file`. */
struct error *describe_perf_file(const struct perf_file *file, struct description *description)
	MUST_USE;

void note_perf_damage(const struct perf_file *file, struct perf_ending ending,
		      struct findings *notes);
