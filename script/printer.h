/* Turns lines into output. It decides what is rendered when; a syntax decides how. */
#pragma once

#include "base/terminal.h"
#include "script/fragments.h"
#include "script/line.h"

struct printer;

typedef void field_printer(struct printer *printer, const struct line *line);

/* One output format. A function with an `output` may be rendering into a cache. */
struct syntax {
	/* Drops the fields that it has no room for. May be NULL. */
	void (*fit)(struct printer *printer, struct layout *layout);
	/* Sets the widths or keys that it needs, and prints the header. */
	void (*begin)(struct printer *printer);
	/* The cell may depend on no more of `line` than its field does. */
	void (*cell)(const struct printer *printer, struct output *output, enum field field,
		     const struct line *line);
	/* For the fields that change with every row, or hold several values. */
	field_printer *own[FIELDS_BUILT_IN];
	/* What printer_frame() copies for a function. */
	void (*frame)(const struct printer *printer, struct output *output, uint32_t function);
	void (*record)(struct printer *printer, const struct stored_record *record);
	void (*end_line)(struct printer *printer);
};

extern const struct syntax text_syntax, csv_syntax, jsonl_syntax;

/* What a field's text depends on. */
enum dependence {
	ON_ROW,
	ON_KIND, /* kind, cause and event */
	ON_ORIGIN,
	ON_FUNCTION, /* or, without one, kind and cause */
};

/* Neighbouring fields that are rendered together. */
struct field_group {
	enum dependence dependence;
	field_printer *own; /* or NULL */
	const uint32_t *fields;
	size_t count;
	struct fragments fragments;
};

/* What a syntax works out once for a field, an event or a metric. */
struct heading {
	const char *key; /* ready to print */
	const char *above; /* in text, the start of a label that takes two lines; or NULL */
	size_t key_length;
	size_t width;
};

struct printer {
	struct replay *replay;
	const struct layout *layout;
	const struct syntax *syntax;
	struct destination *destination;
	struct output *output;
	enum field first_field;
	struct heading *fields, *events, *metrics;
	VECTOR(struct field_group) groups;
	struct fragments frames;
	struct arena arena;
};

/* It prints the header, and drops from `layout` what a terminal has no room for. */
void printer_init(struct printer *printer, struct replay *replay, struct layout *layout,
		  struct destination *destination);
void printer_deinit(struct printer *printer);

void printer_line(struct printer *printer, const struct line *line);

/* The rest is for the syntaxes. */

/* NaN unless the line has every count that the metric reads. */
double printer_metric(struct printer *printer, const struct line *line, uint32_t number);

static inline void printer_frame(struct printer *printer, uint32_t function)
{
	bool fresh;
	struct output *text = fragments_find(&printer->frames, function, &fresh);
	if (fresh)
		printer->syntax->frame(printer, text, function);
	output_fragment(printer->output, text);
}

static inline bool printer_starts_with(const struct printer *printer, enum field field)
{
	return printer->first_field == field;
}

/* key=value key=value, for people; not escaped. */
void output_details(struct output *output, const struct detail *details);
