/* What leadsamp says on standard error. Names from a workload are made inert. */
#pragma once

#include "base/alloc.h"
#include "ledger/account/findings.h"

/* "leadsamp: TEXT", on one line. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
void say_notice(const char *text);
/* "leadsamp: CODE: MESSAGE" for each. */
void say_findings(const struct findings *findings);
/* The same, but of several a terminal gets the advice of only one. */
void say_findings_briefly(const struct findings *findings);
void say_next(const char *command);
/* The width of a message that the terminal does not wrap; SIZE_MAX off a terminal. */
size_t message_columns(void);
