#include "format/trace_fields.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "format/data_fields.h"
#include "format/schema.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

enum {
	IPV4_BYTES = 4,
	IPV6_BYTES = 16,
};

static enum field_type type_of(const struct trace_field *field)
{
	if (field->kind != TRACE_NUMBER)
		return field->kind == TRACE_POINTER ? FIELD_TYPE_ADDRESS : FIELD_TYPE_TEXT;
	/* So an fd is one field, whether a tracepoint has it signed or not. */
	return field->is_signed || field->size < sizeof(uint64_t) ? FIELD_TYPE_INTEGER
								  : FIELD_TYPE_UNSIGNED;
}

static bool clashes(const struct description *description, const struct field_spec *spec)
{
	vector_for_each(event, &description->events)
		if (same_spelling(event->name, spec->name))
			return true;
	uint32_t place = description_find_field(description, spec->name);
	return field_name_is_reserved(spec->name) ||
	       (place != NOT_DECLARED && (description->fields.items[place].type != spec->type ||
					  is_data_field(&description->fields.items[place])));
}

void trace_layout_declare(struct trace_layout *layout, struct description *description,
			  struct field_list *list)
{
	for (struct trace_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		struct field_spec spec = { field->name, type_of(field), SCOPE_ROW };
		AUTO_FREE char *long_name = xasprintf("%s.%s", layout->name, field->name);
		if (clashes(description, &spec))
			spec.name = long_name;
		field->place = description_list_field(description, list, &spec);
		if (field->place != NOT_DECLARED &&
		    description->fields.items[field->place].type != spec.type)
			field->place = NOT_DECLARED;
		for (const struct trace_field *other = layout->fields; other < field; other++)
			if (other->place == field->place)
				field->place = NOT_DECLARED;
	}
}

struct error *description_add_tracepoints(struct description *description,
					  const char *const *formats)
{
	AUTO_VECTOR string_vector given = { 0 };
	for (size_t i = 0; i < description->events.count; i++)
		if (formats[i])
			vector_push(&given, formats[i]);
	if (!given.count)
		return NULL;
	struct trace_layout *layout =
		arena_alloc(&description->arena, given.count * sizeof(*layout));
	TRY(trace_layouts_parse(given.items, given.count, &description->arena, layout));
	vector_for_each(event, &description->events) {
		if (!formats[event - description->events.items])
			continue;
		trace_layout_declare(layout, description, &event->fields);
		event->trace = *layout->name ? layout : NULL;
		layout++;
	}
	return NULL;
}

/* The text of one value. What does not fit is cut off. */
struct value_printer {
	const struct trace_node *nodes;
	uint64_t value;
	char *text;
	size_t length;
};

static void print_text(struct value_printer *printer, const char *text)
{
	size_t length = strnlen(text, FIELD_TEXT_BYTES - 1 - printer->length);
	memcpy(printer->text + printer->length, text, length);
	printer->text[printer->length += length] = '\0';
}

static void print_hex(struct value_printer *printer, uint64_t number)
{
	print_text(printer, format_number_value(ADDRESS_VALUE(number)).text);
}

/* A unary operator has 0 on its left. */
static uint64_t apply(const char *sign, uint64_t left, uint64_t right)
{
	bool is_doubled = sign[1] == sign[0], or_equal = sign[1] == '=';
	switch (*sign) {
	case '&':
		return is_doubled ? left && right : left & right;
	case '|':
		return is_doubled ? left || right : left | right;
	case '<':
		return is_doubled ? left << right % 64
				  : (int64_t)left < (int64_t)right || (or_equal && left == right);
	case '>':
		return is_doubled ? left >> right % 64
				  : (int64_t)left > (int64_t)right || (or_equal && left == right);
	case '=':
		return left == right;
	case '!':
		return or_equal ? left != right : !right;
	case '~':
		return ~right;
	case '+':
		return left + right;
	case '-':
		return left - right;
	default:
		return left * right;
	}
}

static uint64_t evaluate(const struct value_printer *printer, uint32_t number)
{
	const struct trace_node *node = &printer->nodes[number];
	switch (node->kind) {
	case NODE_FIELD:
		return printer->value;
	case NODE_OPERATOR:
		return apply(node->text, evaluate(printer, node->left),
			     evaluate(printer, node->right));
	case NODE_CHOICE:
		return evaluate(printer,
				evaluate(printer, node->condition) ? node->left : node->right);
	default:
		return node->number;
	}
}

/* As in the kernel, the first name that has some bits takes them, and the rest are in hex. */
static void print_flags(struct value_printer *printer, const struct trace_node *node)
{
	uint64_t rest = evaluate(printer, node->left);
	const char *between = "";
	for (uint32_t at = node->right; at && rest; at = printer->nodes[at].right) {
		const struct trace_node *name = &printer->nodes[at];
		if ((rest & name->number) != name->number)
			continue;
		rest &= ~name->number;
		print_text(printer, between);
		print_text(printer, name->text);
		between = node->text;
	}
	if (rest) {
		print_text(printer, between);
		print_hex(printer, rest);
	}
}

static void print_symbol(struct value_printer *printer, const struct trace_node *node)
{
	uint64_t value = evaluate(printer, node->left);
	uint32_t at = node->right;
	while (at && printer->nodes[at].number != value)
		at = printer->nodes[at].right;
	if (at)
		print_text(printer, printer->nodes[at].text);
	else
		print_hex(printer, value);
}

static void print_node(struct value_printer *printer, uint32_t number)
{
	const struct trace_node *node = &printer->nodes[number];
	if (node->kind == NODE_TEXT)
		print_text(printer, node->text);
	if (node->kind == NODE_CHOICE)
		print_node(printer, evaluate(printer, node->condition) ? node->left : node->right);
	if (node->kind == NODE_FLAGS)
		print_flags(printer, node);
	if (node->kind == NODE_SYMBOL)
		print_symbol(printer, node);
	if (node->kind == NODE_JOIN) {
		print_node(printer, node->left);
		print_node(printer, node->right);
	}
}

static uint64_t read_number(struct cursor *bytes, uint32_t size, bool is_signed)
{
	uint64_t number = cursor_unsigned(bytes, size), sign = UINT64_C(1) << (8 * size - 1);
	return is_signed ? (number ^ sign) - sign : number;
}

static void print_array(struct value_printer *printer, const struct trace_field *field,
			struct cursor *bytes)
{
	while (cursor_left(bytes) >= field->item_size && printer->length + 1 < FIELD_TEXT_BYTES) {
		print_text(printer, printer->length ? "," : "");
		print_hex(printer, read_number(bytes, field->item_size, false));
	}
}

static void print_ip_address(struct value_printer *printer, struct cursor *bytes, size_t size)
{
	char text[INET6_ADDRSTRLEN];
	const uint8_t *address = cursor_bytes(bytes, size);
	if (address && (size == IPV4_BYTES || size == IPV6_BYTES))
		print_text(printer, inet_ntop(size == IPV4_BYTES ? AF_INET : AF_INET6, address,
					      text, sizeof(text)));
	else
		cursor_fail(bytes);
}

static void print_socket_address(struct value_printer *printer, struct cursor *bytes)
{
	uint16_t family = cursor_u16(bytes), port = be16toh(cursor_u16(bytes));
	bool is_long = family == AF_INET6;
	if (!is_long && family != AF_INET)
		cursor_fail(bytes);
	cursor_bytes(bytes, is_long ? sizeof(uint32_t) : 0); /* the flow */
	print_text(printer, is_long ? "[" : "");
	print_ip_address(printer, bytes, is_long ? IPV6_BYTES : IPV4_BYTES);
	print_text(printer, is_long ? "]:" : ":");
	print_text(printer, format_number_value(NUMBER_VALUE(port)).text);
}

static struct cursor bytes_of(const struct trace_field *field, const struct kernel_sample *sample)
{
	struct cursor all = cursor_over(sample->raw, sample->raw_size), at = all;
	cursor_bytes(&at, field->offset);
	if (!field->is_dynamic)
		return cursor_slice(&at, field->size);
	uint64_t offset = cursor_u16(&at), size = cursor_u16(&at);
	cursor_bytes(&all, field->is_relative ? offset + field->offset + sizeof(uint32_t) : offset);
	return at.failed ? at : cursor_slice(&all, size);
}

static struct value string_in(struct cursor bytes, char *text)
{
	if (memchr(bytes.at, '\0', cursor_left(&bytes)))
		return TEXT_VALUE((const char *)bytes.at);
	size_t length = MIN(cursor_left(&bytes), (size_t)FIELD_TEXT_BYTES - 1);
	memcpy(text, bytes.at, length);
	text[length] = '\0';
	return TEXT_VALUE(text);
}

struct value trace_field_value(const struct trace_layout *layout, const struct trace_field *field,
			       const struct kernel_sample *sample, char *text)
{
	struct cursor bytes = bytes_of(field, sample);
	if (bytes.failed || !cursor_left(&bytes))
		return NULL_VALUE;
	struct value_printer printer = { layout->nodes, .text = text };
	*text = '\0';
	switch (field->kind) {
	case TRACE_NUMBER:
	case TRACE_POINTER:
		return value_of_type(type_of(field), NUMBER_VALUE(read_number(&bytes, field->size,
									      field->is_signed)));
	case TRACE_STRING:
		return string_in(bytes, text);
	case TRACE_NAMED:
		printer.value = read_number(&bytes, field->size, field->is_signed);
		print_node(&printer, field->printed);
		break;
	case TRACE_ARRAY:
		print_array(&printer, field, &bytes);
		break;
	case TRACE_IP_ADDRESS:
		print_ip_address(&printer, &bytes, field->size);
		break;
	case TRACE_SOCKET_ADDRESS:
		print_socket_address(&printer, &bytes);
		break;
	}
	return bytes.failed ? NULL_VALUE : TEXT_VALUE(text);
}

size_t trace_extract(const struct trace_layout *layout, const struct kernel_sample *sample,
		     struct field_room *room, size_t count)
{
	for (const struct trace_field *field = layout->fields;
	     field < layout->fields + layout->field_count && count < ROW_FIELDS_MAX; field++)
		if (field->place != NOT_DECLARED) {
			room->values[count] =
				(struct field_value){ field->place,
						      trace_field_value(layout, field, sample,
									room->texts[count]) };
			count++;
		}
	return count;
}
