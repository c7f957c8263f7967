/* Names the variable and the mapping at the data address of a sample. */
#pragma once

#include "ledger/transcribe/counters.h"

struct transcriber;

/* NULL unless the description has such samples. */
struct data_addresses *data_addresses_create(struct transcriber *transcriber);
void data_addresses_destroy(struct data_addresses *addresses);
DEFINE_AUTO_DESTROY(data_addresses)

/* Takes every record. For such a sample it gives a copy with names, good until the next call. */
const struct kernel_record *data_addresses_feed(struct data_addresses *addresses,
						const struct counter *counter,
						const struct kernel_record *record);
