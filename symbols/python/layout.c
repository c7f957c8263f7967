#include "symbols/python/layout.h"

#include <errno.h>

#include "base/arithmetic.h"

enum {
	OLDEST_MINOR = 11,
	/* From this one on, the runtime begins with _Py_DebugOffsets. */
	PUBLISHING_MINOR = 13,
	PUBLISHED_VERSION = 8,
	PUBLISHED_FREE_THREADED = 16,
	/* Structures still change between betas. */
	RELEASE_CANDIDATE = 0xc,
	OFFSET_MAX = 1 << 20,
	HEADER_BYTES_MAX = 64,
	VERSIONS = 5,
};

/*
 * A column for each version from 3.11. The first two hold the offsets. The others hold the places
 * in _Py_DebugOffsets at which the runtime states them, with 0 for one that it lacks.
 */
static const uint16_t table[PYTHON_OFFSETS][VERSIONS] = {
	[RUNTIME_INTERPRETERS] = { 40, 40, 40, 40, 40 },
	[INTERPRETER_NEXT] = { 0, 0, 64, 64, 64 },
	[INTERPRETER_THREADS] = { 16, 72, 72, 72, 72 },
	[THREAD_NEXT] = { 8, 8, 168, 192, 192 },
	[THREAD_NATIVE_ID] = { 160, 144, 200, 224, 248 },
	[THREAD_FRAME] = { 56, 56, 184, 208, 208 },
	[FRAME_PREVIOUS] = { 48, 8, 232, 256, 320 },
	[FRAME_CODE] = { 32, 0, 240, 264, 328 },
	[FRAME_INSTRUCTION] = { 56, 56, 248, 272, 336 },
	[FRAME_OWNER] = { 69, 70, 264, 288, 352 },
	[CODE_FILENAME] = { 112, 112, 280, 320, 384 },
	[CODE_QUALNAME] = { 128, 128, 296, 336, 400 },
	[CODE_LINE_TABLE] = { 136, 136, 304, 344, 408 },
	[CODE_FIRST_LINE] = { 72, 68, 312, 352, 416 },
	[CODE_BYTECODE] = { 184, 192, 344, 384, 448 },
	[OBJECT_END] = { 16, 16, 352, 400, 464 },
	[OBJECT_TYPE] = { 8, 8, 360, 408, 472 },
	[BYTES_DATA] = { 32, 32, 528, 608, 704 },
	[STRING_STATE] = { 32, 32, 544, 624, 720 },
	[STRING_LENGTH] = { 16, 16, 552, 632, 728 },
	[STRING_ASCII_DATA] = { 48, 40, 560, 640, 736 },
	[FRAME_COPY_NUMBER] = { 0, 0, 0, 304, 368 },
	[CODE_COPIES] = { 0, 0, 0, 392, 456 },
	[C_FRAME_CURRENT] = { 8, 0 },
	[C_FRAME_PREVIOUS] = { 16, 8 },
	[FRAME_IS_ENTRY] = { 68 },
};

/* Members whose order has never changed, and which a shifted table would not keep. */
static bool is_plausible(const uint32_t *at)
{
	return at[OBJECT_END] == at[OBJECT_TYPE] + 8 && at[STRING_LENGTH] == at[OBJECT_END] &&
	       at[BYTES_DATA] == at[OBJECT_END] + 16 && at[STRING_STATE] == at[OBJECT_END] + 16 &&
	       at[STRING_ASCII_DATA] == at[STRING_STATE] + 8 &&
	       at[CODE_FIRST_LINE] > at[OBJECT_END] && at[CODE_FILENAME] > at[CODE_FIRST_LINE] &&
	       at[CODE_QUALNAME] == at[CODE_FILENAME] + 16 &&
	       at[CODE_LINE_TABLE] == at[CODE_QUALNAME] + 8 &&
	       at[CODE_BYTECODE] > at[CODE_LINE_TABLE] && at[CODE_BYTECODE] < 512 &&
	       at[FRAME_OWNER] > at[FRAME_INSTRUCTION];
}

static bool read_published(struct python_layout *layout, struct remote_memory *memory,
			   uint32_t version)
{
	uint64_t runtime = layout->symbols[PYTHON_RUNTIME];
	char cookie[8];
	remote_read(memory, runtime, cookie, sizeof(cookie));
	if (memcmp(cookie, "xdebugpy", sizeof(cookie)) != 0 ||
	    remote_word(memory, runtime + PUBLISHED_VERSION) != version)
		return false;
	layout->is_free_threaded = remote_word(memory, runtime + PUBLISHED_FREE_THREADED);
	for (uint32_t *offset = layout->offsets; offset < layout->offsets + PYTHON_OFFSETS;
	     offset++) {
		uint64_t stated = *offset ? remote_word(memory, runtime + *offset) : 0;
		if (stated > OFFSET_MAX)
			return false;
		*offset = (uint32_t)stated;
	}
	return is_plausible(layout->offsets);
}

/* A build that traces references has a longer header, in which the type comes later. */
static bool has_usual_header(const struct python_layout *layout, struct remote_memory *memory)
{
	uint64_t type = layout->symbols[PYTHON_TYPE_TYPE];
	return remote_word(memory, type + layout->offsets[OBJECT_TYPE]) == type;
}

/* The loader points the type of `type` at itself, somewhere in its header, whatever the build. */
static bool has_started(const struct python_layout *layout, struct remote_memory *memory)
{
	uint64_t type = layout->symbols[PYTHON_TYPE_TYPE];
	for (uint64_t offset = 0; offset < HEADER_BYTES_MAX; offset += sizeof(type))
		if (remote_word(memory, type + offset) == type)
			return true;
	return false;
}

struct error *python_layout_read(struct python_layout *layout, struct remote_memory *memory,
				 bool *is_read)
{
	*is_read = false;
	int newest = OLDEST_MINOR + VERSIONS - 1;
	if (!layout->symbols[PYTHON_VERSION])
		return error_failure("it is older than 3.%d", OLDEST_MINOR);
	uint32_t version = (uint32_t)remote_unsigned(memory, layout->symbols[PYTHON_VERSION], 4);
	if (memory->os_error == EPERM || memory->os_error == ENOSYS)
		return error_from_errno(memory->os_error, "its memory cannot be read");
	/* While the loader is at work, the library's parts are not all in their places. */
	if (memory->failed || !has_started(layout, memory))
		return NULL;
	int major = (int)(version >> 24), minor = (int)(version >> 16 & 0xff);
	if (major != 3 || minor < OLDEST_MINOR || minor > newest)
		return error_failure("it is %d.%d, and this leadsamp knows 3.%d to 3.%d", major,
				     minor, OLDEST_MINOR, newest);
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return error_failure("it is an alpha or a beta of 3.%d", minor);
	layout->minor = (uint32_t)minor;
	for (size_t i = 0; i < PYTHON_OFFSETS; i++)
		layout->offsets[i] = table[i][minor - OLDEST_MINOR];
	if ((minor >= PUBLISHING_MINOR && !read_published(layout, memory, version)) ||
	    !has_usual_header(layout, memory))
		return error_failure("this build of 3.%d lays out its objects in an unknown way",
				     minor);
	*is_read = true;
	return NULL;
}
