#include "symbols/python/frames.h"

enum {
	/* This owner and higher ones mark the frame that each call of the interpreter begins with.
	 */
	OWNED_BY_C = 3,
	/* From 3.14, the low bits of a reference on a frame say how it is counted. */
	REFERENCE_TAGS = 3,
	STATES_MAX = 1 << 13,
	STEPS_MAX = 4 * PYTHON_FRAMES_MAX,
};

struct walk {
	struct python_reader *reader;
	struct python_process *process;
	struct remote_memory *memory;
	const uint32_t *at;
};

void python_reader_deinit(struct python_reader *reader)
{
	remote_memory_deinit(&reader->memory);
	python_functions_deinit(&reader->functions);
	vector_deinit(&reader->frames);
}

static uint64_t member(const struct walk *walk, uint64_t object, enum python_offset offset)
{
	return remote_word(walk->memory, object + walk->at[offset]);
}

static uint64_t bytecode_of(const struct walk *walk, uint64_t frame, uint64_t code)
{
	uint64_t copy =
		walk->at[CODE_COPIES]
			? remote_unsigned(walk->memory, frame + walk->at[FRAME_COPY_NUMBER], 4)
			: 0;
	/* The array of copies begins with its length. */
	return copy ? remote_word(walk->memory, member(walk, code, CODE_COPIES) + 8 * (copy + 1))
		    : code + walk->at[CODE_BYTECODE];
}

static bool add_frame(const struct walk *walk, uint64_t frame)
{
	uint64_t code = member(walk, frame, FRAME_CODE) & ~(uint64_t)REFERENCE_TAGS;
	/* A frame that is being cleared has let go of its code, and the interpreter's own have no
	 * line. */
	if (!code || !remote_unsigned(walk->memory, code + walk->at[CODE_FIRST_LINE], 4))
		return true;
	const struct python_function *function =
		python_function_of(&walk->reader->functions, &walk->process->known_code,
				   &walk->process->layout, walk->memory, code);
	if (!function)
		return false;
	uint64_t offset = member(walk, frame, FRAME_INSTRUCTION) - bytecode_of(walk, frame, code);
	uint64_t address = python_function_address(function, (int64_t)offset / 2);
	vector_push(&walk->reader->frames, (struct python_frame){ address });
	return address;
}

static void place_frames(const struct walk *walk, size_t *placed, uint64_t stack_address)
{
	for (; *placed < walk->reader->frames.count; ++*placed)
		walk->reader->frames.items[*placed].stack_address = stack_address;
}

/* `c_frame` is that of the innermost call of the interpreter, in the versions that have them. */
static bool add_frames(const struct walk *walk, uint64_t frame, uint64_t c_frame)
{
	size_t placed = walk->reader->frames.count;
	for (size_t steps = 0; frame && walk->reader->frames.count < PYTHON_FRAMES_MAX; steps++) {
		bool is_entry = remote_unsigned(walk->memory, frame + walk->at[FRAME_OWNER], 1) >=
				OWNED_BY_C;
		if (steps == STEPS_MAX || (!is_entry && !add_frame(walk, frame)))
			return false;
		if (walk->at[FRAME_IS_ENTRY])
			is_entry =
				remote_unsigned(walk->memory, frame + walk->at[FRAME_IS_ENTRY], 1);
		if (is_entry)
			place_frames(walk, &placed, c_frame ?: frame);
		frame = member(walk, frame, FRAME_PREVIOUS);
		if (!is_entry || !c_frame || !frame)
			continue;
		c_frame = member(walk, c_frame, C_FRAME_PREVIOUS);
		if (member(walk, c_frame, C_FRAME_CURRENT) != frame)
			return false;
	}
	return !walk->memory->failed && (frame || placed == walk->reader->frames.count);
}

static bool add_frames_of_state(const struct walk *walk, uint64_t state)
{
	uint64_t innermost = member(walk, state, THREAD_FRAME);
	if (!walk->at[C_FRAME_PREVIOUS])
		return add_frames(walk, innermost, 0);
	size_t before = walk->reader->frames.count;
	if (!innermost || add_frames(walk, member(walk, innermost, C_FRAME_CURRENT), innermost))
		return true;
	/* The interpreter links its _PyCFrame a few instructions before it fills that in. */
	if (walk->reader->frames.count > before + 1)
		return false;
	walk->reader->frames.count = before;
	walk->memory->failed = false;
	uint64_t outer = member(walk, innermost, C_FRAME_PREVIOUS);
	return outer && add_frames(walk, member(walk, outer, C_FRAME_CURRENT), outer);
}

static bool is_state_of(const struct walk *walk, uint64_t state, const struct python_thread *thread)
{
	return member(walk, state, THREAD_NATIVE_ID) == (uint64_t)thread->id;
}

/* A thread has a state in each interpreter that it has entered, and the newest one is listed first.
 */
static bool search(const struct walk *walk, uint64_t interpreter, struct python_thread *thread)
{
	size_t steps = 0;
	thread->state = 0;
	for (; interpreter && ++steps < STATES_MAX;
	     interpreter = member(walk, interpreter, INTERPRETER_NEXT))
		for (uint64_t state = member(walk, interpreter, INTERPRETER_THREADS);
		     state && ++steps < STATES_MAX; state = member(walk, state, THREAD_NEXT)) {
			size_t before = walk->reader->frames.count;
			if (is_state_of(walk, state, thread) && !add_frames_of_state(walk, state))
				return false;
			if (walk->reader->frames.count > before)
				thread->state = state;
		}
	return steps < STATES_MAX && !walk->memory->failed;
}

bool python_read_frames(struct python_reader *reader, struct python_process *process,
			struct python_thread *thread, int32_t tid)
{
	struct walk walk = { reader, process, &reader->memory, process->layout.offsets };
	remote_memory_begin(walk.memory, tid, &thread->used_memory);
	reader->frames.count = 0;
	uint64_t interpreter =
		member(&walk, process->layout.symbols[PYTHON_RUNTIME], RUNTIME_INTERPRETERS);
	bool is_read = interpreter && !member(&walk, interpreter, INTERPRETER_NEXT) &&
		       thread->state && is_state_of(&walk, thread->state, thread) &&
		       add_frames_of_state(&walk, thread->state) && reader->frames.count;
	if (!is_read) {
		reader->frames.count = 0;
		walk.memory->failed = false;
		is_read = search(&walk, interpreter, thread);
	}
	remote_memory_list_used(walk.memory, &thread->used_memory);
	return is_read;
}
