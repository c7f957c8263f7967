/* What leadsamp says on standard error. Names from a workload are made inert. */
#pragma once

#include "base/alloc.h"
#include "ledger/account/findings.h"

/* "leadsamp: TEXT", on one line. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
void say_notice(const char *text);
/* "leadsamp: CODE: MESSAGE" for each. */
void say_findings(const struct findings *findings);
