#include "format/trace_layout.h"

#include "base/files.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>

enum {
	PARSE_SECONDS_MAX = 20,
	CONVERSIONS_MAX = 256,
};

/* One % of the print rule. */
struct conversion {
	const char *start, *letter;
	const struct tep_print_arg *argument;
};

/* The work on one format. */
struct parser {
	struct trace_layout layout;
	struct trace_field fields[TRACE_FIELDS_MAX];
	struct trace_node nodes[TRACE_NODES_MAX];
	struct conversion conversions[CONVERSIONS_MAX];
	size_t conversion_count;
	const char *rule;
	/* Of the expression that is being translated. */
	const char *field;
	bool has_names, has_field, failed;
};

static uint32_t add_node(struct parser *parser, struct trace_node node, const char *text)
{
	parser->failed |= parser->layout.node_count == TRACE_NODES_MAX;
	if (parser->failed)
		return 0;
	(void)snprintf(node.text, sizeof(node.text), "%s", text ?: "");
	parser->nodes[parser->layout.node_count] = node;
	return parser->layout.node_count++;
}

/* The kernel leaves some of its enums unresolved, and those have no value here. */
static bool parse_constant(const char *text, uint64_t *number)
{
	*number = strtoull(text, NULL, 0);
	return isdigit((unsigned char)text[*text == '-']);
}

static uint32_t add_names(struct parser *parser, const struct tep_print_flag_sym *name)
{
	uint32_t first = 0, last = 0;
	for (uint64_t number; name; name = name->next) {
		if (!name->value || !name->str || !parse_constant(name->value, &number))
			continue;
		uint32_t node = add_node(parser, (struct trace_node){ NODE_NAME, .number = number },
					 name->str);
		*(last ? &parser->nodes[last].right : &first) = node;
		last = node;
	}
	parser->has_names |= first != 0;
	return first;
}

static uint32_t translate(struct parser *parser, const struct tep_print_arg *argument,
			  bool as_text);

static uint32_t translate_operator(struct parser *parser, const struct tep_print_arg_op *op,
				   bool as_text)
{
	if (!strcmp(op->op, "?") && op->right && op->right->type == TEP_PRINT_OP) {
		struct trace_node node = { NODE_CHOICE, translate(parser, op->left, false) };
		node.left = translate(parser, op->right->op.left, as_text);
		node.right = translate(parser, op->right->op.right, as_text);
		return add_node(parser, node, NULL);
	}
	char word[TRACE_NAME_BYTES];
	(void)snprintf(word, sizeof(word), " %s ", op->op);
	parser->failed |= as_text || !strstr(" & | && || ! ~ << >> + - * == != < > <= >= ", word);
	struct trace_node node = { NODE_OPERATOR, .left = translate(parser, op->left, false) };
	node.right = translate(parser, op->right, false);
	return add_node(parser, node, op->op);
}

static uint32_t translate_names(struct parser *parser, enum trace_node_kind kind,
				const struct tep_print_arg *value,
				const struct tep_print_flag_sym *names, const char *between)
{
	struct trace_node node = { kind, .left = translate(parser, value, false) };
	node.right = add_names(parser, names);
	return add_node(parser, node, between);
}

static uint32_t translate(struct parser *parser, const struct tep_print_arg *argument, bool as_text)
{
	struct trace_node node = { as_text ? NODE_TEXT : NODE_CONSTANT };
	switch (argument && !parser->failed ? argument->type : TEP_PRINT_NULL) {
	case TEP_PRINT_NULL:
		return 0;
	case TEP_PRINT_ATOM:
		parser->failed |= !as_text && !parse_constant(argument->atom.atom, &node.number);
		return add_node(parser, node, argument->atom.atom);
	case TEP_PRINT_FIELD:
		parser->failed |= as_text || strcmp(argument->field.name, parser->field) != 0;
		parser->has_field = true;
		return add_node(parser, (struct trace_node){ NODE_FIELD }, NULL);
	case TEP_PRINT_TYPE:
		return translate(parser, argument->typecast.item, as_text);
	case TEP_PRINT_OP:
		return translate_operator(parser, &argument->op, as_text);
	case TEP_PRINT_FLAGS:
		return translate_names(parser, NODE_FLAGS, argument->flags.field,
				       argument->flags.flags, argument->flags.delim);
	case TEP_PRINT_SYMBOL:
		return translate_names(parser, NODE_SYMBOL, argument->symbol.field,
				       argument->symbol.symbols, NULL);
	default:
		parser->failed = true;
		return 0;
	}
}

static void find_conversions(struct parser *parser, const struct tep_event *event)
{
	parser->conversion_count = 0;
	parser->rule = event->flags & TEP_EVENT_FL_FAILED ? "" : event->print_fmt.format ?: "";
	const struct tep_print_arg *argument = event->print_fmt.args;
	for (const char *at = parser->rule; (at = strchr(at, '%')) && at[1];) {
		const char *start = at++;
		for (; *at && strchr("0123456789.#+- *hlLzZjt", *at); at++)
			argument = *at == '*' && argument ? argument->next : argument;
		if (!*at || !argument || parser->conversion_count == CONVERSIONS_MAX)
			return;
		if (*at++ == '%')
			continue;
		parser->conversions[parser->conversion_count++] =
			(struct conversion){ start, at - 1, argument };
		argument = argument->next;
	}
}

static bool mentions(const struct tep_print_arg *argument, const char *field)
{
	switch (argument ? argument->type : TEP_PRINT_NULL) {
	case TEP_PRINT_FIELD:
		return !strcmp(argument->field.name, field);
	case TEP_PRINT_TYPE:
		return mentions(argument->typecast.item, field);
	case TEP_PRINT_OP:
		return mentions(argument->op.left, field) || mentions(argument->op.right, field);
	case TEP_PRINT_FLAGS:
		return mentions(argument->flags.field, field);
	case TEP_PRINT_SYMBOL:
		return mentions(argument->symbol.field, field);
	default:
		return false;
	}
}

static bool is_labelled(const struct parser *parser, const char *start, const char *field)
{
	while (start > parser->rule && strchr("=: ", start[-1]))
		start--;
	size_t length = strlen(field);
	return (size_t)(start - parser->rule) >= length && !strncmp(start - length, field, length);
}

/*
 * The text of the word that prints the field, as "prev_state=%s%s" does, or 0. Names that cover
 * only some of its bits, beside numbers for the rest, would lose those.
 */
static uint32_t find_names(struct parser *parser, const char *field)
{
	const struct conversion *all = parser->conversions;
	size_t count = parser->conversion_count, uses = 0;
	for (size_t i = 0; i < count; i++)
		uses += mentions(all[i].argument, field);
	for (size_t first = 0, end; first < count; first = end) {
		uint32_t nodes_before = parser->layout.node_count, word = 0;
		parser->field = field;
		parser->has_names = parser->has_field = parser->failed = false;
		end = first;
		do {
			parser->failed |= *all[end].letter != 's';
			uint32_t part = translate(parser, all[end].argument, true);
			word = add_node(parser, (struct trace_node){ NODE_JOIN, 0, word, part },
					NULL);
		} while (++end < count && all[end].start == all[end - 1].letter + 1);
		if (!parser->failed && parser->has_names && parser->has_field &&
		    (uses <= end - first || is_labelled(parser, all[first].start, field)))
			return word;
		parser->layout.node_count = nodes_before;
	}
	return 0;
}

/* What follows the % where the field is printed as it is; "" if it is not. */
static const char *conversion_of(const struct parser *parser, const char *field)
{
	for (size_t i = 0; i < parser->conversion_count; i++) {
		const struct tep_print_arg *argument = parser->conversions[i].argument;
		while (argument && argument->type == TEP_PRINT_TYPE)
			argument = argument->typecast.item;
		if (argument && argument->type == TEP_PRINT_FIELD && mentions(argument, field))
			return parser->conversions[i].letter;
	}
	return "";
}

/* The kernel copies a system call's strings and buffers alike into fields named __ARGUMENT_val. */
static bool may_hold_data(const struct tep_event *event, const char *field)
{
	static const char *const paths[] = { "filename_val", "path_val",    "pathname_val",
					     "oldname_val",  "newname_val", "dir_name_val" };
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (strstr(field, paths[i]))
			return false;
	return starts_with(event->name, "sys_") && starts_with(field, "__");
}

static bool is_integer_size(uint32_t size)
{
	return size <= sizeof(uint64_t) && __builtin_popcount(size) == 1;
}

static bool classify_array(const struct tep_format_field *given, const char *conversion,
			   struct trace_field *field)
{
	field->item_size = given->elementsize;
	if (starts_with(conversion, "pIS"))
		field->kind = TRACE_SOCKET_ADDRESS;
	else if (starts_with(conversion, "pI"))
		field->kind = TRACE_IP_ADDRESS;
	else if (strstr(given->type, "char") && !strstr(given->type, "unsigned") &&
		 !strchr(given->type, '*'))
		field->kind = TRACE_STRING;
	else
		field->kind = TRACE_ARRAY;
	if (field->kind == TRACE_STRING)
		return !may_hold_data(given->event, given->name);
	/* Bytes of any length are what a device or a packet carried. */
	return !field->is_dynamic && is_integer_size(field->item_size);
}

static bool classify_scalar(struct parser *parser, const struct tep_format_field *given,
			    const char *conversion, struct trace_field *field)
{
	/* Each argument of a system call is stored as a whole register, whatever its type. */
	bool is_int = !strcmp(given->type, "int") || !strcmp(given->type, "pid_t");
	if (field->size == sizeof(uint64_t) && (is_int || !strcmp(given->type, "unsigned int"))) {
		field->size = sizeof(int);
		field->is_signed = is_int;
	}
	field->printed = find_names(parser, given->name);
	if (field->printed)
		field->kind = TRACE_NAMED;
	else if (strchr(given->type, '*') || *conversion == 'p')
		field->kind = TRACE_POINTER;
	return is_integer_size(field->size);
}

static void add_field(struct parser *parser, const struct tep_format_field *given)
{
	struct trace_field field = {
		.offset = (uint32_t)given->offset,
		.size = (uint32_t)given->size,
		.is_signed = given->flags & TEP_FIELD_IS_SIGNED,
		.is_relative = starts_with(given->type, "__rel_loc"),
	};
	field.is_dynamic = field.is_relative || starts_with(given->type, "__data_loc");
	(void)snprintf(field.name, sizeof(field.name), "%s", given->name);
	const char *conversion = conversion_of(parser, given->name);
	bool is_known = field.is_dynamic || given->flags & TEP_FIELD_IS_ARRAY
				? classify_array(given, conversion, &field)
				: classify_scalar(parser, given, conversion, &field);
	/* The event's name tells the number of its system call. */
	if (is_known && strcmp(field.name, "__syscall_nr") != 0 &&
	    parser->layout.field_count < TRACE_FIELDS_MAX)
		parser->fields[parser->layout.field_count++] = field;
}

static void parse_format(struct parser *parser, const char *format)
{
	parser->layout = (struct trace_layout){ .node_count = 1 };
	struct tep_handle *handle = tep_alloc();
	struct tep_event *event = NULL;
	if (handle && strlen(format) <= TRACE_FORMAT_BYTES_MAX)
		tep_parse_format(handle, &event, format, strlen(format), "any");
	if (event) {
		(void)snprintf(parser->layout.name, sizeof(parser->layout.name), "%s", event->name);
		find_conversions(parser, event);
		for (const struct tep_format_field *field = event->format.fields; field;
		     field = field->next)
			add_field(parser, field);
	}
	tep_free(handle);
}

/* libtraceevent trusts its input, prints its warnings and has global state, so it runs apart. */
static __attribute__((noreturn)) void
parse_in_child(struct parser *parser, const char *const *formats, size_t count, int fd)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGILL, SIGALRM };
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		(void)signal(fatal[i], SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	alarm(PARSE_SECONDS_MAX);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	const struct trace_layout *layout = &parser->layout;
	for (size_t i = 0; i < count; i++) {
		parse_format(parser, formats[i]);
		if (!write_all(fd, layout, sizeof(*layout)) ||
		    !write_all(fd, parser->fields, layout->field_count * sizeof(*parser->fields)) ||
		    !write_all(fd, parser->nodes, layout->node_count * sizeof(*parser->nodes)))
			break;
	}
	_exit(0);
}

static bool read_part(int fd, void *bytes, size_t size, uint64_t *offset)
{
	*offset += size;
	return read_all_at(fd, bytes, size, *offset - size);
}

static bool read_layout(int fd, uint64_t *offset, struct arena *arena, struct trace_layout *layout)
{
	if (!read_part(fd, layout, sizeof(*layout), offset))
		return false;
	size_t field_bytes = layout->field_count * sizeof(*layout->fields),
	       node_bytes = layout->node_count * sizeof(*layout->nodes);
	layout->fields = arena_alloc(arena, field_bytes);
	layout->nodes = arena_alloc(arena, node_bytes);
	return read_part(fd, layout->fields, field_bytes, offset) &&
	       read_part(fd, layout->nodes, node_bytes, offset);
}

struct error *trace_layouts_parse(const char *const *formats, size_t count, struct arena *arena,
				  struct trace_layout *layouts)
{
	if (!count)
		return NULL;
	AUTO_FREE struct parser *parser = xcalloc(1, sizeof(*parser));
	AUTO_CLOSE int fd = memfd_create("layouts", MFD_CLOEXEC);
	pid_t child = fd < 0 ? -1 : fork();
	if (child < 0)
		return error_from_errno(errno, "cannot read the formats of tracepoints");
	if (!child)
		parse_in_child(parser, formats, count, fd);
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	uint64_t offset = 0;
	for (size_t i = 0; i < count; i++)
		if (!read_layout(fd, &offset, arena, &layouts[i]))
			layouts[i] = (struct trace_layout){ .fields = arena_alloc(arena, 0) };
	return NULL;
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

uint64_t tracepoint_id(const char *format)
{
	return number_after(format, "\nID: ");
}

uint32_t tracepoint_offset(const char *format, const char *field)
{
	AUTO_FREE char *label = xasprintf(" %s;\toffset:", field);
	return (uint32_t)number_after(format, label);
}
