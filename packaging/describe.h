/* The program's commands and flags, written out for other programs. */
#pragma once

#include "base/output.h"
#include "cli/help.h"
#include "query/replay/fields.h"

/* With no command, the page of the program as a whole. */
void write_manual_page(struct output *output, const struct command *command);
void write_statuses_page(struct output *output);
void write_fields_page(struct output *output);
void write_metric_sets_page(struct output *output);
void write_findings_page(struct output *output);
void write_bash_completion(struct output *output);
void write_zsh_completion(struct output *output);

/* What a shell can offer as a flag's value. */
enum offer {
	OFFER_NOTHING,
	OFFER_CHOICES,
	OFFER_FILES,
	OFFER_FOLDERS,
	OFFER_EVENTS,
	OFFER_PIDS,
	OFFER_FIELDS,
};

enum offer offer_for(const struct flag *flag);
/* Writes `text`, with `escape` before each of the characters in `special`. */
void output_escaped(struct output *output, const char *text, const char *special,
		    const char *escape);

/* A shell pipeline that prints the events of this machine, given the program as "$program". */
#define LIST_EVENTS "\"$program\" list 2>/dev/null | awk 'NR > 1 { print $1 }'"
