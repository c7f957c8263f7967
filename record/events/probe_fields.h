/* --field: an argument or the result of a probe, as a field of the recording. */
#pragma once

#include "format/records.h"
#include "record/events/user_probe.h"

struct field_request {
	const char *name;
	bool is_result, is_text;
	unsigned argument;
	const char *typed;
	int8_t size; /* as typed: in bytes, and negative if it is signed; else 0 */
};

/* NAME=argN or NAME=ret, perhaps with :str or a type such as :s32. */
struct error *field_request_parse(struct arena *arena, const char *text,
				  struct field_request *request) MUST_USE;
struct error *user_probe_add_field(struct arena *arena, struct user_probe *probe,
				   const struct field_request *request) MUST_USE;
/* A sentence, if the field is a whole register for lack of a type; else NULL. */
const char *untyped_field_notice(struct arena *arena, const struct user_probe *probe);
/* Adds it to the fields of an event or of a kind of call, and gives its place. */
struct error *declare_probe_field(struct description *description, struct field_list *list,
				  const struct field_spec *field, uint32_t *place) MUST_USE;
