/* Where a tracepoint's fields lie in its raw samples, and how the kernel prints them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
	TRACE_FORMAT_BYTES_MAX = 1 << 16,
	TRACE_FIELDS_MAX = 64,
	TRACE_NODES_MAX = 2048,
	TRACE_NAME_BYTES = 64, /* with its NUL */
};

enum trace_field_kind {
	TRACE_NUMBER,
	TRACE_POINTER,
	TRACE_STRING,
	TRACE_NAMED, /* a number that the kernel prints as flags or as a name */
	TRACE_ARRAY,
	TRACE_IP_ADDRESS,
	TRACE_SOCKET_ADDRESS,
};

struct trace_field {
	char name[TRACE_NAME_BYTES];
	enum trace_field_kind kind;
	uint32_t offset, size, item_size;
	bool is_signed;
	bool is_dynamic; /* it holds the place and the length of its bytes */
	bool is_relative; /* that place counts from the field's end */
	uint32_t printed; /* with TRACE_NAMED: the node that gives its text */
	uint32_t place; /* among a description's fields, once it is declared */
};

enum trace_node_kind {
	NODE_CONSTANT, /* `number` */
	NODE_FIELD, /* the value of the field that is printed */
	NODE_OPERATOR, /* `text` of `left` and `right` */
	NODE_CHOICE, /* `left` if `condition` holds, else `right` */
	NODE_TEXT, /* `text` */
	NODE_JOIN, /* the text of `left`, and then that of `right` */
	NODE_FLAGS, /* the names of the bits of `left`, joined by `text` */
	NODE_SYMBOL, /* the name of `left` */
	NODE_NAME, /* `text` stands for `number`. The `right` of these three is the next name */
};

/* A part of a print rule. Node 0 is the constant 0, and ends a list of names. */
struct trace_node {
	enum trace_node_kind kind;
	uint32_t condition, left, right;
	uint64_t number;
	char text[TRACE_NAME_BYTES];
};

struct trace_layout {
	char name[TRACE_NAME_BYTES]; /* without the subsystem; "" if the format cannot be read */
	uint32_t field_count, node_count;
	struct trace_field *fields;
	struct trace_node *nodes;
};

/*
 * Fills a layout for each text of a tracefs format file, which need not be trusted. Fields that
 * hold the data of a system call, such as the bytes of a write, are left out.
 */
struct error *trace_layouts_parse(const char *const *formats, size_t count, struct arena *arena,
				  struct trace_layout *layouts) MUST_USE;

/* From such a text. Each is 0 if the text lacks it. */
uint64_t tracepoint_id(const char *format);
uint32_t tracepoint_offset(const char *format, const char *field);
