/* Prints the rows of --every. */
#pragma once

#include "query/every.h"
#include "script/intervals/interval.h"
#include "script/layout.h"

static inline enum interval_format interval_format_of(enum script_format format)
{
	return format == SCRIPT_CSV	? INTERVALS_CSV
	       : format == SCRIPT_JSONL ? INTERVALS_JSONL
					: INTERVALS_TEXT;
}

struct every_printer {
	struct every *every;
	struct interval_printer *printer;
	struct output *output;
};

/* The first three must outlive it. `destination` need not be open before every_print(). */
struct error *every_printer_init(struct replay *replay, const struct script_request *request,
				 struct destination *destination, struct every_printer *printer)
	MUST_USE;
void every_printer_deinit(struct every_printer *printer);

/* Adds to `findings` what a reader should know. It stops at once if the output fails. */
struct error *every_print(struct every_printer *printer, struct findings *findings) MUST_USE;
