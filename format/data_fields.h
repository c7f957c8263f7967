/* The fields of a sample that says which memory it touched. */
#pragma once

#include "format/kernel_record.h"

/* The transcriber fills in the names that these two take from a sample. */
extern const struct field_spec data_field, mapping_field;

/* Whether each sample of the event is of an access to one address. */
bool touches_one_address(const struct perf_event_attr *attr);
/* Lists those fields for the event that its `sample_type` gives values to. */
void list_data_fields(struct description *description, struct event *event,
		      const struct perf_event_attr *attr);
bool is_data_field(const struct field_spec *field);
bool description_has_data_addresses(const struct description *description);
