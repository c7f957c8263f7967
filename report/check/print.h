/* A checkup for people to read. Its JSON is that of its profile, without the rows. */
#pragma once

#include "base/terminal.h"
#include "report/check/checkup.h"

void print_checkup_text(const struct checkup *checkup, struct destination *destination);

/* Parts of it. */
void print_checkup_title(struct destination *destination, const char *title);
void print_checkup_activity(const struct checkup *checkup, struct destination *destination);
