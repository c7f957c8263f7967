/* The HTML file around a page's data, with the script and style of page/ inside it. */
#pragma once

#include "base/data_writer.h"
#include "base/terminal.h"

enum page_kind {
	PAGE_REPORT,
	PAGE_COMPARISON,
};

/* Opens, in `memory`, the JSON object that the script gets from loadFacts(). */
struct data_writer facts_begin(struct output *memory);
/* It closes `facts`, and frees their memory. */
void document_begin(struct output *output, struct data_writer *facts);
/* Data that the script gets from loadBytes(name). It is compressed, so no name can be markup. */
void document_attach(struct output *output, const char *name, const void *bytes, size_t size);
/* The same for columns of numbers, in which a search for repeats costs much and finds little. */
void document_attach_numbers(struct output *output, const char *name, const byte_vector *bytes);
void document_end(struct output *output, enum page_kind kind);
