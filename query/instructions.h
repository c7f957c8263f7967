/* A function's machine code, with the counts that fell on each instruction. */
#pragma once

#include "query/dataset.h"
#include "query/function_code.h"

/* Of a function that has lines alone it is one of those, and its instruction is all zeros. */
struct counted_instruction {
	struct instruction instruction; /* at its address in the file, as objdump has it */
	const char
		*target; /* what it calls or jumps to, as FUNCTION or FUNCTION+0xOFFSET; or NULL */
	const char *source_file; /* NULL if unknown */
	uint32_t line;
	struct amount *amounts; /* one for each event */
};

struct listed_function {
	const char *symbol, *object;
	const char *problem; /* why it has no instructions and no lines, or NULL */
	bool has_lines_alone;
	uint64_t start, size; /* in its file */
	time_t built; /* when that was written, or 0 */
	bool blended; /* as its row is */
	bool has_twin; /* its row is told apart by its start */
	struct amount *amounts;
	VECTOR(struct counted_instruction) instructions;
	source_stretches stretches; /* with lines alone; the files are the profile's text */
	struct code_origin origin;
};

/* All zeros is an empty one. */
struct code_listing {
	const char *typed;
	struct profile profile; /* it has no rows, and its total is that of the functions */
	/* Those of that name that have counts, the largest first. */
	VECTOR(struct listed_function) functions;
	bool may_be_caller; /* after an error: with its callees, it may have counts */
	string_vector names_met;
	jit_dump_files dumps;
	struct arena arena;
};

/* Of `query` it takes the filter, the main event and `view.children`. */
struct error *code_listing_ask(struct code_listing *listing, struct dataset *dataset,
			       const struct query *query, const char *function) MUST_USE;
void code_listing_deinit(struct code_listing *listing);
