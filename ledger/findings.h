/* What makes a result less than it seems. docs/ledger.md lists the codes. */
#pragma once

#include "base/arena.h"

struct finding {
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
void findings_add(struct findings *findings, const char *code, const char *format, ...)
	PRINTF_LIKE(3, 4);
void findings_add_all(struct findings *findings, const struct findings *more);
bool findings_have(const struct findings *findings, const char *code);
