/* What the libFuzzer targets share. docs/testing.md describes them. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that does not hold is a finding. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* Whether there was no error. It destroys one. */
bool succeeded(struct error *error);
/* For what must not fail: the error is a finding. */
void require_success(struct error *error);

/* A file in memory that holds these bytes. */
int memory_file(const void *bytes, size_t size);

enum {
	RAW_SCRIPT,
	PLAIN_SCRIPT,
};

/* Runs the one of many reading command lines that `choice` picks, on the file. */
struct error *run_reader(size_t choice, int fd) MUST_USE;
