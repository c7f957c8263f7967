/* A profile in each format. docs/reference/outputs.md describes them. */
#pragma once

#include "base/data_writer.h"
#include "base/table.h"
#include "query/profile.h"

/* It has no place for the findings. */
void print_profile_csv(const struct profile *profile, struct destination *destination);
void print_profile_json(const struct profile *profile, struct destination *destination);
/* These two need a tree. */
void print_profile_folded(const struct profile *profile, struct destination *destination);
void print_profile_pprof(const struct profile *profile, struct destination *destination);

/* Members of a JSON object, for check, compare and the page as well. */
void write_profile(struct data_writer *writer, const struct profile *profile, bool with_rows);
void write_own_amounts(struct data_writer *writer, const struct profile *profile,
		       const struct profile_row *row);
void write_row_key(struct data_writer *writer, const struct sort *sort, const struct row_key *key);

/* Parts of the text, for check and compare as well. */
void print_prose(struct destination *destination, enum style style, const char *text);
/* Appends their labels, with commas between. */
void list_omitted_columns(const struct table *table, struct output *list);
void print_omissions(const struct table *table, struct destination *destination);
void print_legend(const struct profile *profile, struct destination *destination);
void print_findings(const struct findings *findings, struct destination *destination);
void print_profile_heading(const struct profile *profile, bool with_order,
			   struct destination *destination);
