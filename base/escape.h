/*
 * Names from a workload are any bytes. These keep them text in each format; a byte that is not
 * UTF-8 becomes the four characters \xNN in all of them.
 */
#pragma once

#include "base/output.h"

/* Control and direction characters become \xNN too. Returns the columns that it takes. */
size_t output_inert(struct output *output, const char *text);
/* The same, cut to `width` columns with "..." at the end. */
size_t output_inert_within(struct output *output, const char *text, size_t width);
size_t inert_width(const char *text);

/* Quoted, or null for NULL. It is safe inside an HTML script element too. */
void output_json_string(struct output *output, const char *text);

/*
 * RFC 4180; empty for NULL. A cell that a spreadsheet would run gets a leading '. Control
 * characters stay as they are, except on a terminal.
 */
void output_csv_cell(struct output *output, const char *text);
bool spreadsheet_would_run(const char *cell);
/* One item of a list, between the quotes of a cell. A `separator` in it becomes \xNN. */
void output_csv_item(struct output *output, const char *text, char separator);

/* Adds a word to the command line that `text` holds, quoted for a shell if need be. */
void output_shell_word(struct output *text, const char *word);
