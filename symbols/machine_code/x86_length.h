/*
 * Every addition to x86-64 lies behind an escape, where lengths follow a few rules. They keep a
 * listing in step past instructions that are newer than the disassembler.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of an instruction with 0F, REX2, VEX or EVEX. 0 for any other, or for one that is cut short. */
size_t x86_escaped_length(const uint8_t *code, size_t size);
