/*
 * CSV, JSON and JSON Lines from one description of a row:
 *
 *	open_object(writer, NULL);
 *	write_text(writer, "symbol", row->symbol);
 *	open_group(writer, "estimates", GROUP_OPTIONAL);
 *	write_value(writer, event->name, ROUNDED_VALUE(row->estimate));
 *	close_group(writer);
 *	close_object(writer);
 *
 * gives {"symbol":"main","estimates":{"cycles":12}}, or main,12 under symbol,estimates.cycles.
 * A key is NULL for an item of a list and for an outermost object, which ends its line.
 */
#pragma once

#include "base/value.h"

enum data_format {
	DATA_CSV, /* only outermost objects, values and groups; every row has the same keys */
	DATA_JSON, /* each object in a list has a line, for the sake of grep and diff */
	DATA_JSONL,
};

/* It holds no resources. data_writer_to() makes one. */
struct data_writer {
	struct output *output;
	enum data_format format;
	uint32_t depth;
	bool needs_comma;
	enum {
		HEADER_DUE,
		HEADER_NOW,
		HEADER_DONE
	} header;
	const char *group; /* JSON: not opened yet. CSV: what the labels begin with */
};

static inline struct data_writer data_writer_to(struct output *output, enum data_format format)
{
	return (struct data_writer){ output, format,
				     .header = format == DATA_CSV ? HEADER_DUE : HEADER_DONE };
}

/* True once, for CSV. The caller then writes any row, and its keys come out for its values. */
bool wants_header(struct data_writer *writer);

void open_object(struct data_writer *writer, const char *key);
void close_object(struct data_writer *writer);
void open_list(struct data_writer *writer, const char *key);
void close_list(struct data_writer *writer);

enum {
	GROUP_OPTIONAL = 1, /* JSON leaves it out if it is empty */
	GROUP_BARE_LABELS = 2, /* CSV has "cycles" rather than "counts.cycles" */
};

/* Values that are an object in JSON, and neighbouring columns in CSV. */
void open_group(struct data_writer *writer, const char *key, unsigned flags);
void close_group(struct data_writer *writer);

void write_value(struct data_writer *writer, const char *key, struct value value);
/* JSON only: the caller writes the value to the output that it returns. */
struct output *write_key(struct data_writer *writer, const char *key);

#define write_text(writer, key, text) write_value(writer, key, TEXT_VALUE(text))
#define write_number(writer, key, number) write_value(writer, key, NUMBER_VALUE(number))
#define write_real(writer, key, real) write_value(writer, key, REAL_VALUE(real))
#define write_flag(writer, key, flag) write_value(writer, key, FLAG_VALUE(!!(flag)))
