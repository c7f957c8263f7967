#include "symbols/bpf.h"

#include "base/arithmetic.h"
#include "base/clock.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

enum {
	PROGRAM_FUNCTIONS_MAX = 256 /* the verifier's limit */
};

void bpf_code_deinit(struct bpf_code *code)
{
	vector_deinit(&code->functions);
	space_destroy(code->space);
}

/* Each command's request is shorter than the union, whose other bytes the kernel wants zero. */
#define ASK(command, request, last_field)                                                          \
	((int)syscall(SYS_bpf, command, request,                                                   \
		      offsetof(union bpf_attr, last_field) + sizeof((request)->last_field)))

static int open_program(uint32_t program)
{
	union bpf_attr request = { .prog_id = program };
	return ASK(BPF_PROG_GET_FD_BY_ID, &request, prog_id);
}

static void add_program(struct bpf_code *code, uint32_t program)
{
	uint64_t starts[PROGRAM_FUNCTIONS_MAX] = { 0 }, now_ns = monotonic_ns();
	uint32_t sizes[PROGRAM_FUNCTIONS_MAX] = { 0 };
	struct bpf_prog_info info = {
		.nr_jited_ksyms = PROGRAM_FUNCTIONS_MAX,
		.nr_jited_func_lens = PROGRAM_FUNCTIONS_MAX,
		.jited_ksyms = (uintptr_t)starts,
		.jited_func_lens = (uintptr_t)sizes,
	};
	AUTO_CLOSE int fd = open_program(program);
	union bpf_attr request = { .info = { (uint32_t)fd, sizeof(info), (uintptr_t)&info } };
	if (fd < 0 || ASK(BPF_OBJ_GET_INFO_BY_FD, &request, info) < 0)
		return;
	uint64_t age_ns = subtract_or_zero(clock_ns(CLOCK_BOOTTIME), info.load_time), tag;
	memcpy(&tag, info.tag, sizeof(tag));
	for (size_t i = 0; i < PROGRAM_FUNCTIONS_MAX && starts[i]; i++) {
		struct bpf_function function = { starts[i], subtract_or_zero(now_ns, age_ns),
						 now_ns, sizes[i], program };
		snprintf(function.name, sizeof(function.name), "bpf_prog_%016" PRIx64 "%s%.16s",
			 be64toh(tag), *info.name ? "_" : "", info.name);
		/* Only kallsyms has the names of a program's other functions. */
		if (i)
			snprintf(strchr(function.name, '\0'), sizeof(".subprog255"), ".subprog%hhu",
				 (uint8_t)i);
		space_add(&code->space,
			  (struct mapped_range){ starts[i], starts[i] + sizes[i],
						 .object = (uint32_t)code->functions.count });
		vector_push(&code->functions, function);
	}
}

/* Ids only rise, so with nothing new this is one system call. */
static void add_new_programs(struct bpf_code *code)
{
	code->listed_ns = monotonic_ns();
	union bpf_attr request = { .start_id = code->last_program };
	while (ASK(BPF_PROG_GET_NEXT_ID, &request, next_id) == 0) {
		request.start_id = code->last_program = request.next_id;
		add_program(code, code->last_program);
	}
	if (errno != ENOENT)
		code->listed_ns = UINT64_MAX;
}

static bool was_loaded(struct bpf_function *function, uint64_t time_ns)
{
	if (function->program && time_ns > function->seen_ns) {
		uint64_t now_ns = monotonic_ns();
		AUTO_CLOSE int fd = open_program(function->program);
		if (fd >= 0)
			function->seen_ns = MAX(now_ns, time_ns);
		else
			function->program = 0;
	}
	return function->loaded_ns <= time_ns && time_ns <= function->seen_ns;
}

uint32_t bpf_object_at(struct bpf_code *code, struct objects *objects, uint64_t address,
		       uint64_t time_ns)
{
	if (time_ns > code->listed_ns) {
		add_new_programs(code);
		code->listed_ns = MAX(code->listed_ns, time_ns);
	}
	const struct mapped_range *range = space_find(code->space, address);
	struct bpf_function *function = range ? &code->functions.items[range->object] : NULL;
	if (!function || !was_loaded(function, time_ns))
		return 0;
	if (!function->object) {
		function->object = objects_add(objects, CODE_KERNEL, "[bpf]");
		struct function_table *table = &objects_get(objects, function->object)->table;
		vector_push(&table->functions,
			    (struct function){ function->start,
					       arena_strdup(&table->names, function->name),
					       function->size });
	}
	return function->object;
}
