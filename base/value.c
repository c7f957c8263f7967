#include "base/value.h"

#include "base/escape.h"

#include <math.h>

static bool is_null(struct value value)
{
	if (value.type == VALUE_REAL || value.type == VALUE_EXACT || value.type == VALUE_ROUNDED)
		return !isfinite(value.real);
	return value.type == VALUE_NULL || value.type == VALUE_ABSENT ||
	       (value.type == VALUE_TEXT && !value.text);
}

struct short_text format_number_value(struct value value)
{
	struct short_text result;
	char text[sizeof("0x") + DIGITS_ROOM], *end;
	if (value.type == VALUE_FLAG)
		end = stpcpy(text, value.number ? "true" : "false");
	else if (value.type == VALUE_SIGNED && value.integer < 0)
		end = put_decimal(stpcpy(text, "-"), -value.number);
	else if (value.type == VALUE_ADDRESS)
		end = put_hex(stpcpy(text, "0x"), value.number);
	else
		end = put_decimal(text, value.number);
	*(char *)mempcpy(result.text, text, (size_t)(end - text)) = '\0';
	return result;
}

void output_plain_value(struct output *output, struct value value)
{
	if (is_null(value))
		return;
	if (value.type == VALUE_SIGNED && value.integer < 0) {
		output_char(output, '-');
		value.number = -value.number;
	}
	if (value.type == VALUE_NUMBER || value.type == VALUE_SIGNED ||
	    value.type == VALUE_DURATION)
		output_u64(output, value.number);
	else if (value.type == VALUE_ADDRESS)
		output_hex(output, value.number);
	else if (value.type == VALUE_FLAG)
		output_string(output, value.number ? "true" : "false");
	else if (value.type == VALUE_REAL)
		output_keep(output,
			    put_significant(output_room(output, DIGITS_ROOM), value.real, 15));
	else if (value.type == VALUE_TEXT)
		output_string(output, value.text);
	else
		output_printf(output, value.type == VALUE_EXACT ? "%.17g" : "%.0f", value.real);
}

void output_csv_value(struct output *output, struct value value)
{
	if (value.type == VALUE_TEXT)
		output_csv_cell(output, value.text);
	else
		output_plain_value(output, value);
}

void output_json_value(struct output *output, struct value value)
{
	if (is_null(value)) {
		output_string(output, "null");
	} else if (value.type == VALUE_TEXT) {
		output_json_string(output, value.text);
	} else if (value.type == VALUE_ADDRESS) {
		output_char(output, '"');
		output_hex(output, value.number);
		output_char(output, '"');
	} else {
		output_plain_value(output, value);
	}
}
