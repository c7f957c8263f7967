#include "base/data_writer.h"

#include "base/escape.h"

bool wants_header(struct data_writer *writer)
{
	if (writer->header != HEADER_DUE)
		return false;
	writer->header = HEADER_NOW;
	return true;
}

static void separate(struct data_writer *writer)
{
	if (writer->needs_comma)
		output_char(writer->output, ',');
	writer->needs_comma = true;
}

static void start_member(struct data_writer *writer, const char *key, const char *line_break)
{
	separate(writer);
	if (line_break && writer->format == DATA_JSON)
		output_string(writer->output, line_break);
	if (key) {
		output_json_string(writer->output, key);
		output_char(writer->output, ':');
	}
}

static void descend(struct data_writer *writer, char bracket)
{
	if (writer->format != DATA_CSV)
		output_char(writer->output, bracket);
	writer->depth++;
	writer->needs_comma = false;
}

static void ascend(struct data_writer *writer, char bracket)
{
	if (writer->format != DATA_CSV)
		output_char(writer->output, bracket);
	writer->needs_comma = --writer->depth;
	if (writer->depth)
		return;
	output_string(writer->output, writer->format == DATA_CSV ? "\r\n" : "\n");
	writer->header = HEADER_DONE;
}

void open_object(struct data_writer *writer, const char *key)
{
	start_member(writer, key, writer->depth && !key ? "\n  " : NULL);
	descend(writer, '{');
}

void close_object(struct data_writer *writer)
{
	ascend(writer, '}');
}

void open_list(struct data_writer *writer, const char *key)
{
	start_member(writer, key, writer->depth == 1 && writer->needs_comma ? "\n " : NULL);
	descend(writer, '[');
}

void close_list(struct data_writer *writer)
{
	ascend(writer, ']');
}

void open_group(struct data_writer *writer, const char *key, unsigned flags)
{
	if (writer->format == DATA_CSV)
		writer->group = flags & GROUP_BARE_LABELS ? NULL : key;
	else if (flags & GROUP_OPTIONAL)
		writer->group = key;
	else
		open_object(writer, key);
}

void close_group(struct data_writer *writer)
{
	if (writer->format != DATA_CSV && !writer->group)
		close_object(writer);
	writer->group = NULL;
}

struct output *write_key(struct data_writer *writer, const char *key)
{
	if (writer->group)
		open_object(writer, TAKE(writer->group));
	start_member(writer, key, NULL);
	return writer->output;
}

void write_value(struct data_writer *writer, const char *key, struct value value)
{
	if (writer->format != DATA_CSV) {
		if (value.type != VALUE_ABSENT)
			output_json_value(write_key(writer, key), value);
		return;
	}
	separate(writer);
	if (writer->header != HEADER_NOW) {
		output_csv_value(writer->output, value);
		return;
	}
	AUTO_FREE char *label = writer->group ? xasprintf("%s.%s", writer->group, key) : NULL;
	output_csv_cell(writer->output, label ?: key);
}
