/* The records of names and journal chunks. */
#pragma once

#include "format/payload.h"

void object_encode(const struct object_record *object, struct payload *payload);
void function_encode(const struct function_record *function, struct payload *payload);
void region_encode(const struct region_record *region, struct payload *payload);
void process_encode(const struct process_record *process, struct payload *payload);
void journal_encode(const struct journal_entry *entry, struct payload *payload);

/* Any callback may be NULL. Text holds only during the call. */
struct entry_visitor {
	void *context;
	struct error *(*object)(void *context, const struct object_record *object);
	struct error *(*function)(void *context, const struct function_record *function);
	struct error *(*journal)(void *context, const struct journal_entry *entry);
	struct error *(*region)(void *context, const struct region_record *region);
	struct error *(*process)(void *context, const struct process_record *process);
};

/* Both add to `unknown`. */
struct error *names_decode(struct cursor payload, const struct entry_visitor *visitor,
			   unsigned *unknown) MUST_USE;
/* `events`: how many the recording has. */
struct error *journal_decode(struct cursor payload, size_t events,
			     const struct entry_visitor *visitor, unsigned *unknown) MUST_USE;
