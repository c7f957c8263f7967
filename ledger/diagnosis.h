/* Makes the findings that follow from a finished account. */
#pragma once

#include "ledger/account.h"

void diagnose(struct account *account, const struct condition *condition, bool filtered);
