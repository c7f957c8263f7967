/* Makes the findings that follow from a finished account. */
#pragma once

#include "ledger/account/account.h"

void diagnose_causes(struct account *account, const struct recording_status *recording_status);
/* Whether there is enough to go by, which can be said only after the last readout. */
void diagnose_amount(struct account *account, const struct recording_status *recording_status,
		     bool filtered);
