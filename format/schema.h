/* Declares the fields and the kinds of call of a recording, and finds them again. */
#pragma once

#include "format/records.h"

#define REGION_CALLS "region"
#define SYSCALL_CALLS "syscall" /* also the field that names each */
#define PATH_FIELD "path"
#define ERRNO_FIELD "errno" /* only a call that failed has it */

enum {
	NOT_DECLARED = UINT32_MAX,
};

extern const struct field_spec waker_field, ppid_field, cmdline_field;
/* Of blocked waits. A holder without a lock is the thread whose exit was awaited. */
extern const struct field_spec lock_field, holder_field;

/* These give a place in the description's `fields` or `call_kinds`, or NOT_DECLARED. */
uint32_t description_find_field(const struct description *description, const char *name);
uint32_t description_find_calls(const struct description *description, const char *name);

/* Whether every recording, or a row of some output, already has a value of that name. */
bool field_name_is_reserved(const char *name);

/* Declarations come before the writer is made. One whose name is known changes nothing. */
uint32_t description_add_field(struct description *description, const struct field_spec *field);
uint32_t description_add_calls(struct description *description, const char *name, uint32_t event);
/* Declares the field, and adds it to the `fields` of an event or of a kind of call. */
uint32_t description_list_field(struct description *description, struct field_list *list,
				const struct field_spec *field);

static inline bool description_has_regions(const struct description *description)
{
	return description_find_calls(description, REGION_CALLS) != NOT_DECLARED;
}

/* Declares what a recording from before there were schemas left to convention. */
void description_infer_schema(struct description *description);

/* The values that the event's extractors find in a sample. */
struct field_values extract_fields(const struct description *description, uint32_t event,
				   const struct kernel_record *sample, struct field_room *room);
