/*
 * The BPF programs that are loaded. They come and go at the same addresses, and /proc/kallsyms has
 * no sizes for them, so the kernel is asked as time passes. All zeros is a set that has yet to ask.
 */
#pragma once

#include "symbols/objects.h"
#include "symbols/space.h"

struct bpf_function {
	uint64_t start;
	uint64_t loaded_ns, seen_ns; /* it was there between these */
	uint32_t size, program;
	uint32_t object; /* 0 before its first hit */
	char name[64];
};

struct bpf_code {
	VECTOR(struct bpf_function) functions;
	struct space *space; /* a range's object is its place in `functions` */
	uint32_t last_program;
	uint64_t listed_ns;
};

void bpf_code_deinit(struct bpf_code *code);

/* The object of the program that was at the address then; 0 if none is known to have been. */
uint32_t bpf_object_at(struct bpf_code *code, struct objects *objects, uint64_t address,
		       uint64_t time_ns);
