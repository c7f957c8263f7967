#include "symbols/function_exits.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/map.h"
#include "symbols/disassembly.h"
#include "symbols/elf/function_table.h"
#include "symbols/unwind/cfi.h"

#include <errno.h>

enum {
	DECODED_BYTES_MAX = 1 << 22,
	FOLLOWED_FUNCTIONS_MAX = 32,
	CALLERS_MAX = 256,
	SCAN_BYTES = 1 << 20,
	SWITCH_LOOK_BACK = 8,
	GO_PROLOGUE_MAX = 8,
	GO_SPILLS_MAX = 80,
	X86_CALL = 0xe8,
	X86_CALL_BYTES = 5,
	ARM64_CALL = 0x25, /* the top 6 bits */
	ARM64_BYTES = 4,
};

struct program {
	int fd;
	struct cfi *cfi;
	const struct machine *machine;
	struct function_table table;
	struct string_table expressions;
	struct arena arena;
	size_t decoded_bytes;
};

/* A function, or a part that was split from one. */
struct body {
	uint64_t start, size;
	size_t first, end; /* its instructions, as read from its start on */
	bool is_regular; /* that reading has no unknown bytes, and no call within the body */
	bool has_data; /* some instruction takes the address of a byte within it */
	bool has_switch, was_swept;
};

struct exit_search {
	struct program *program;
	bool follows_jumps;
	VECTOR(struct body) bodies; /* the first is the function's own */
	instruction_vector code;
	struct map by_offset, reached, data;
	u64_vector pending;
	struct function_exits *exits;
};

void function_exits_deinit(struct function_exits *exits)
{
	vector_deinit(&exits->returns);
	vector_deinit(&exits->tail_returns);
	vector_deinit(&exits->jumps_out);
	vector_deinit(&exits->after_calls);
	vector_deinit(&exits->restarts);
}

static void program_deinit(struct program *program)
{
	cfi_destroy(program->cfi);
	close_indirect(&program->fd);
	function_table_deinit(&program->table);
	string_table_deinit(&program->expressions);
	arena_deinit(&program->arena);
}

static void walk_deinit(struct exit_search *walk)
{
	vector_deinit(&walk->bodies);
	vector_deinit(&walk->code);
	map_deinit(&walk->by_offset);
	map_deinit(&walk->reached);
	map_deinit(&walk->data);
	vector_deinit(&walk->pending);
}

static bool is_x86(const struct program *program)
{
	return program->machine->elf_machine == EM_X86_64;
}

static bool holds(const struct body *body, uint64_t offset)
{
	return offset - body->start < body->size;
}

static const struct instruction *instruction_at(const struct exit_search *walk, uint64_t offset)
{
	const uint32_t *index = map_find(&walk->by_offset, offset, 0);
	return index ? &walk->code.items[*index] : NULL;
}

static bool decode(struct exit_search *walk, uint64_t start, uint64_t size)
{
	struct program *program = walk->program;
	program->decoded_bytes += size;
	if (program->decoded_bytes > DECODED_BYTES_MAX)
		return false;
	AUTO_FREE uint8_t *bytes = xmalloc(size + 1);
	size_t first = walk->code.count;
	if (!read_all_at(program->fd, bytes, size, start))
		return false;
	struct machine_code code = { program->machine->elf_machine, bytes, size, start };
	error_destroy(disassemble(&code, &program->arena, &walk->code));
	for (size_t i = first; i < walk->code.count; i++)
		map_insert(&walk->by_offset, walk->code.items[i].address, 0, (uint32_t)i);
	return true;
}

static void note_data(struct exit_search *walk, struct body *body, const struct instruction *at)
{
	const struct elf_file *file = &walk->program->cfi->file;
	for (const char *text = at->text; !at->target && (text = strstr(text, "0x"));) {
		char *end;
		uint64_t number = strtoull(text, &end, 16), offset = number;
		if (starts_with(end, "(%rip)"))
			offset = at->address + at->size + (text[-1] == '-' ? -number : number);
		else if (is_x86(walk->program) && file->header.e_type == ET_EXEC)
			elf_file_place(file, number, &offset);
		else if (!starts_with(at->text, "adr ") &&
			 (!starts_with(at->text, "ldr") || strchr(at->text, '[')))
			offset = 0;
		text = end + (end == text);
		/* On arm64, a table of cases counts from the instruction after its jump. */
		const struct instruction *before = instruction_at(walk, offset - ARM64_BYTES);
		if (!holds(body, offset) || offset == body->start ||
		    (before && starts_with(before->text, "br ")))
			continue;
		body->has_data = true;
		map_set(&walk->data, offset, 0, 0);
	}
	/* Capstone writes a distance below 10 with no 0x. */
	const char *near = strstr(at->text, "(%rip)");
	if (near && (near[-1] == ' ' || near[-2] == ' ')) {
		uint64_t offset = at->address + at->size + (near[-1] == ' ' ? 0 : near[-1] - '0');
		body->has_data |= holds(body, offset);
		map_set(&walk->data, offset, 0, 0);
	}
}

static struct body *add_body(struct exit_search *walk, uint64_t start, uint64_t size)
{
	struct body body = { start, size, walk->code.count };
	vector_reserve(&walk->code, 1);
	body.is_regular = decode(walk, start, size);
	body.end = walk->code.count;
	for (const struct instruction *at = walk->code.items + body.first;
	     at < walk->code.items + body.end; at++) {
		body.is_regular &=
			at->flow != FLOW_LOST &&
			(at->flow != FLOW_CALL || at->target == start || !holds(&body, at->target));
		note_data(walk, &body, at);
	}
	vector_push(&walk->bodies, body);
	return vector_last(&walk->bodies);
}

static struct body *body_of(const struct exit_search *walk, uint64_t offset)
{
	vector_for_each(body, &walk->bodies)
		if (holds(body, offset))
			return body;
	return NULL;
}

/*
 * The kernel refuses some prefixes, and it goes by the opcode alone, so it may take a vector
 * instruction for a jump and emulate that.
 */
static bool takes_probe(const struct program *program, uint64_t offset)
{
	static const uint8_t unsafe[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4, 0xc5, 0xcc };
	uint8_t bytes[2];
	return !is_x86(program) ||
	       (read_all_at(program->fd, bytes, sizeof(bytes), offset) &&
		!memchr(unsafe, bytes[*bytes == 0x66 || *bytes == 0x67], sizeof(unsafe)));
}

static void add_place(const struct exit_search *walk, u64_vector *places, uint64_t offset)
{
	vector_for_each(place, places)
		if (*place == offset)
			return;
	if (takes_probe(walk->program, offset))
		vector_push(places, offset);
}

/* How far the frame reaches above the stack pointer; -1 if unknown, and huge if it varies. */
static int64_t frame_bytes(struct program *program, uint64_t offset)
{
	struct rule rule = { 0 };
	if (!cfi_find_rule(program->cfi, program->machine, offset, &program->expressions, &rule))
		return -1;
	return rule.cfa_register == program->machine->sp ? rule.cfa_offset : INT64_MAX;
}

/* Code at a fixed address jumps straight through its table, whose first case tells what it is. */
static bool has_case_table(const struct exit_search *walk, const struct instruction *jump)
{
	const struct elf_file *file = &walk->program->cfi->file;
	const char *table = strstr(jump->text, "*0x");
	uint64_t address, first, offset;
	return table && strstr(table, "(, %") && elf_file_address(file, jump->address, &address) &&
	       read_all_at(walk->program->fd, &first, sizeof(first),
			   strtoull(table + 1, NULL, 16) - (address - jump->address)) &&
	       elf_file_place(file, first, &offset) && holds(body_of(walk, jump->address), offset);
}

/* Whether an indirect jump stays in its function: its frame is open, or it reads a table of cases.
 */
static bool is_switch(const struct exit_search *walk, const struct instruction *jump)
{
	if (frame_bytes(walk->program, jump->address) > walk->program->machine->call_bytes ||
	    starts_with(jump->text, "notrack"))
		return true;
	bool is_added = false;
	for (const struct instruction *at = jump;
	     at-- > walk->code.items && jump - at <= SWITCH_LOOK_BACK && at->flow == FLOW_NEXT;) {
		is_added |= starts_with(at->text, "add");
		if (is_added &&
		    (starts_with(at->text, "movslq (") || starts_with(at->text, "movslq 0x0(") ||
		     starts_with(at->text, "adr ")))
			return true;
	}
	return has_case_table(walk, jump);
}

/* `jump` is a copy, as more code may be decoded. */
static void follow_jump(struct exit_search *walk, struct instruction jump)
{
	if (jump.target == walk->bodies.items->start) {
		add_place(walk, &walk->exits->restarts, jump.address);
		return;
	}
	const struct body *body = body_of(walk, jump.target);
	const struct function *other = function_table_find(&walk->program->table, jump.target);
	if (!body && other && walk->follows_jumps && !strstr(other->name ?: "", "@plt") &&
	    walk->bodies.count < FOLLOWED_FUNCTIONS_MAX)
		body = add_body(walk, other->start, other->size);
	if (body && (body->is_regular || body == walk->bodies.items))
		vector_push(&walk->pending, jump.target);
	else
		add_place(walk, &walk->exits->jumps_out,
			  jump.flow == FLOW_JUMP ? jump.address : jump.target);
}

static void visit(struct exit_search *walk, uint64_t offset)
{
	struct body *body = body_of(walk, offset);
	if (!instruction_at(walk, offset)) {
		body->is_regular = false;
		decode(walk, offset, body->start + body->size - offset);
	}
	const struct instruction *at = instruction_at(walk, offset);
	if (!at || at->flow == FLOW_LOST ||
	    (at->flow == FLOW_CALL && holds(body, at->target) && at->target != body->start)) {
		walk->exits->problem = "its code cannot be followed to every return";
		return;
	}
	map_set(&walk->reached, offset, 0, at->size);
	uint64_t next = offset + at->size;
	/* What follows a call that never returns may be a table. */
	if (falls_through(at) && holds(body, next) &&
	    !(at->flow == FLOW_CALL && map_find(&walk->data, next, 0)))
		vector_push(&walk->pending, next);
	if (at->flow == FLOW_RETURN)
		add_place(walk,
			  body == walk->bodies.items ? &walk->exits->returns
						     : &walk->exits->tail_returns,
			  offset);
	else if (at->flow == FLOW_JUMP && !at->target && is_switch(walk, at))
		body->has_switch = true;
	else if (at->flow == FLOW_JUMP && !at->target)
		add_place(walk, &walk->exits->jumps_out, offset);
	else if ((at->flow == FLOW_JUMP || at->flow == FLOW_BRANCH) && at->target)
		follow_jump(walk, *at);
}

/*
 * Cases of a switch, and handlers of exceptions, are reached by no direct jump. The unwind table
 * changes only where an instruction begins. And if it covers a body with a switch that has no data
 * in it, and that reads the same from its start as along its jumps, then all of that is code.
 */
static void sweep(struct exit_search *walk, struct body *body)
{
	body->was_swept = true;
	for (size_t i = body->first + 1; i < body->end; i++) {
		uint64_t offset = walk->code.items[i].address;
		if (map_find(&walk->reached, offset, 0) || map_find(&walk->data, offset, 0))
			continue;
		int64_t frame = frame_bytes(walk->program, offset);
		bool is_case = body->has_switch && body->is_regular && !body->has_data;
		if (frame >= 0 && (is_case || (walk->code.items[i].flow == FLOW_RETURN &&
					       frame < frame_bytes(walk->program, offset - 1))))
			vector_push(&walk->pending, offset);
	}
}

static void walk_function(struct exit_search *walk, uint64_t start, uint64_t size)
{
	add_body(walk, start, size);
	vector_push(&walk->pending, start);
	while (walk->pending.count) {
		uint64_t offset = walk->pending.items[--walk->pending.count];
		if (!map_find(&walk->reached, offset, 0))
			visit(walk, offset);
		vector_for_each(body, &walk->bodies)
			if (!walk->pending.count && !body->was_swept)
				sweep(walk, body);
	}
}

static bool lies_within_instruction(const struct exit_search *walk, uint64_t offset)
{
	for (uint64_t back = 1; back < 16; back++) {
		const uint32_t *size = map_find(&walk->reached, offset - back, 0);
		if (size && *size > back)
			return true;
	}
	return false;
}

/* Code may read its own bytes, or jump into the middle of an instruction. */
static void check_places(const struct exit_search *walk, const u64_vector *places)
{
	vector_for_each(place, places)
		if (lies_within_instruction(walk, *place) || map_find(&walk->data, *place, 0))
			walk->exits->problem = "a byte at which it ends also serves as data";
}

static void add_caller(struct exit_search *callee, uint64_t call, uint64_t after)
{
	const struct function *caller = function_table_find(&callee->program->table, call);
	if (!caller || after - caller->start >= caller->size)
		return;
	CLEANUP(function_exits_deinit) struct function_exits unused = { 0 };
	CLEANUP(walk_deinit) struct exit_search walk = { callee->program, .exits = &unused };
	walk_function(&walk, caller->start, caller->size);
	if (!unused.problem && map_find(&walk.reached, call, 0) &&
	    map_find(&walk.reached, after, 0) && !lies_within_instruction(&walk, after))
		add_place(callee, &callee->exits->after_calls, after);
}

/* Where the bytes at `offset` would call, if they were a call; else 0. */
static uint64_t would_call(const struct program *program, const uint8_t *bytes, uint64_t offset)
{
	uint32_t word;
	memcpy(&word, bytes + is_x86(program), sizeof(word));
	if (is_x86(program))
		return *bytes == X86_CALL ? offset + X86_CALL_BYTES + (uint64_t)(int32_t)word : 0;
	return offset % ARM64_BYTES == 0 && word >> 26 == ARM64_CALL
		       ? offset + (uint64_t)((int32_t)(word << 6) >> 4)
		       : 0;
}

static void find_callers(struct exit_search *walk, const GElf_Phdr *segment)
{
	const struct program *program = walk->program;
	AUTO_FREE uint8_t *bytes = xmalloc(SCAN_BYTES + X86_CALL_BYTES);
	uint64_t call_bytes = is_x86(program) ? X86_CALL_BYTES : ARM64_BYTES;
	for (uint64_t done = 0; done + call_bytes <= segment->p_filesz; done += SCAN_BYTES) {
		uint64_t from = segment->p_offset + done,
			 size = MIN(segment->p_filesz - done, SCAN_BYTES + call_bytes - 1);
		if (!read_all_at(program->fd, bytes, size, from))
			return;
		for (uint64_t at = 0; at + call_bytes <= size; at++)
			if (would_call(program, bytes + at, from + at) ==
				    walk->bodies.items->start &&
			    walk->exits->after_calls.count < CALLERS_MAX)
				add_caller(walk, from + at, from + at + call_bytes);
	}
}

/* The jump with which code from there goes back to the function's start after a call; or 0. */
static uint64_t restart_after_growth(const struct exit_search *walk, uint64_t offset)
{
	const struct instruction *at = instruction_at(walk, offset);
	bool calls = false;
	for (int i = 0; at && i < GO_SPILLS_MAX && (at->flow == FLOW_NEXT || at->flow == FLOW_CALL);
	     i++) {
		calls |= at->flow == FLOW_CALL;
		at = instruction_at(walk, at->address + at->size);
	}
	return calls && at && at->flow == FLOW_JUMP && at->target == walk->bodies.items->start
		       ? at->address
		       : 0;
}

/* A function of Go starts again once its stack has grown, so a call begins after that check. */
static void pass_stack_check(const struct exit_search *walk)
{
	struct function_exits *exits = walk->exits;
	const struct instruction *at = instruction_at(walk, exits->entry);
	for (int i = 0; at && i < GO_PROLOGUE_MAX && falls_through(at); i++) {
		if (at->flow == FLOW_BRANCH && !restart_after_growth(walk, at->target))
			return;
		if (at->flow == FLOW_BRANCH) {
			exits->entry = at->address + at->size;
			exits->restarts.count = 0;
		}
		at = instruction_at(walk, at->address + at->size);
	}
}

/* A vector instruction that writes a vector or a mask leaves the arguments as they are. */
static bool keeps_arguments(const char *text)
{
	const char *written = strrchr(text, ' ');
	return (*text == 'v' || *text == 'k') &&
	       (!written || strstr(written, "mm") || starts_with(written, " %k"));
}

static bool find_entry(const struct exit_search *walk)
{
	struct function_exits *exits = walk->exits;
	while (!takes_probe(walk->program, exits->entry)) {
		const struct instruction *at = instruction_at(walk, exits->entry);
		if (!at || (at->flow != FLOW_UNKNOWN && !keeps_arguments(at->text)))
			return false;
		exits->entry += at->size;
		vector_for_each(jump, &walk->code)
			if (jump->target == exits->entry)
				return false;
	}
	return true;
}

static bool is_go_function(const struct program *program, uint64_t offset)
{
	uint64_t address;
	struct go_function function;
	return elf_file_address(&program->cfi->file, offset, &address) &&
	       go_function_at(&program->cfi->go, address, &function);
}

struct error *find_function_exits(const char *path, const char *name,
				  const struct found_function *function,
				  struct function_exits *exits)
{
	*exits = (struct function_exits){ function->offset };
	CLEANUP(program_deinit) struct program program = { open_regular(path, 0) };
	program.cfi = program.fd < 0 ? NULL : cfi_create(program.fd);
	if (!program.cfi)
		return error_from_errno(errno, "cannot read %s", path);
	program.machine = machine_named(function->machine == EM_X86_64	  ? "x86_64"
					: function->machine == EM_AARCH64 ? "aarch64"
									  : "");
	if (!program.machine) {
		exits->problem = "it is for neither x86-64 nor arm64";
		return NULL;
	}
	/* The unwind tables keep no descriptor, so the symbols need the file once more. */
	CLEANUP(elf_file_deinit) struct elf_file file = { 0 };
	if (elf_file_init(&file, program.fd))
		elf_read_functions(&file, path, 0, &program.table);
	CLEANUP(walk_deinit) struct exit_search walk = { &program, true, .exits = exits };
	walk_function(&walk, function->offset, function->size);
	exits->is_go = is_go_function(&program, function->offset);
	if (exits->is_go)
		pass_stack_check(&walk);
	if (!find_entry(&walk))
		return error_failure("%s begins with an instruction that the kernel cannot probe "
				     "safely; name a function that calls it",
				     name);
	check_places(&walk, &exits->returns);
	check_places(&walk, &exits->tail_returns);
	check_places(&walk, &exits->jumps_out);
	check_places(&walk, &exits->restarts);
	vector_for_each(segment, &file.code)
		if (exits->jumps_out.count && !exits->is_go)
			find_callers(&walk, segment);
	return NULL;
}
