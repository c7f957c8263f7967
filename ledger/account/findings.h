/* What makes a result less than it seems. docs/reference/findings.md lists the codes. */
#pragma once

#include "base/arena.h"
#include "ledger/account/finding_kinds.h"

struct data_writer;

struct finding {
	enum finding_kind kind;
	const char *code;
	const char *message; /* the cause, then what to try; it may hold names from the workload */
};

/* All zeros is an empty list. It owns its text. */
struct findings {
	VECTOR(struct finding) list;
	struct arena arena;
};

void findings_deinit(struct findings *findings);
/* The same finding twice is kept once. */
void findings_add(struct findings *findings, enum finding_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* For one that is passed on, as from a recording, whose code this version may not know. */
void findings_add_coded(struct findings *findings, const char *code, const char *format, ...)
	PRINTF_LIKE(3, 4);
void findings_add_all(struct findings *findings, const struct findings *more);
void findings_drop(struct findings *findings, enum finding_kind kind);
/* For a result that rests on no samples. */
void findings_drop_those_of_samples(struct findings *findings);
bool findings_have(const struct findings *findings, enum finding_kind kind);
/* The member "findings" of a JSON object. */
void write_findings(struct data_writer *writer, const struct findings *findings);
