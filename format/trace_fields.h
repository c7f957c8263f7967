/* A tracepoint's fields as fields of a recording, and their values in its raw samples. */
#pragma once

#include "format/kernel_record.h"
#include "format/trace_layout.h"

/*
 * `formats` has a text from tracefs, or NULL, for each of the description's events. An event whose
 * text cannot be read is left with no `trace`.
 */
struct error *description_add_tracepoints(struct description *description,
					  const char *const *formats) MUST_USE;
/* Declares the layout's fields, and adds them to those of an event or of a kind of call. */
void trace_layout_declare(struct trace_layout *layout, struct description *description,
			  struct field_list *list);

/* NULL_VALUE if the sample does not hold it. `text` has room for FIELD_TEXT_BYTES. */
struct value trace_field_value(const struct trace_layout *layout, const struct trace_field *field,
			       const struct kernel_sample *sample, char *text);
/* Adds the values of the declared fields after the first `count` in `room`. Gives the new count. */
size_t trace_extract(const struct trace_layout *layout, const struct kernel_sample *sample,
		     struct field_room *room, size_t count);
