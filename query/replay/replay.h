/* An open recording, handed out as blocks of named readouts. */
#pragma once

#include "base/arithmetic.h"
#include "base/error.h"
#include "ledger/account/account.h"
#include "query/replay/filter.h"
#include "query/replay/process_index.h"
#include "symbols/source/lines.h"

struct perf_file;
struct replay;

#define STANDARD_INPUT_NAME "standard input"

/* `path` "-" is standard input. Every chunk is checked here. Errors name the file. */
struct error *replay_open(const char *path, struct replay **result) MUST_USE;
/*
 * The same, but unless `counts` is NULL the output of `perf stat record` sets that instead. If it
 * `follows`, a stream that a recorder writes with --no-buffering is opened as soon as it begins.
 */
struct error *replay_open_any(const char *path, bool follows, struct replay **result,
			      struct perf_file **counts) MUST_USE;
/* The same for a stream that is open already, and stays the caller's. */
struct error *replay_open_stream(int fd, struct replay **result) MUST_USE;
/* Waits for the next round of such a stream, whose blocks replace the last's. Names are added. */
struct error *replay_follow(struct replay *replay, bool *more) MUST_USE;
/* Whether more may come, and a descriptor that is readable when it does. */
bool replay_is_live(const struct replay *replay);
int replay_live_fd(const struct replay *replay);
void replay_destroy(struct replay *replay);
DEFINE_AUTO_DESTROY(replay)

const char *replay_path(const struct replay *replay);
const struct description *replay_description(const struct replay *replay);
const struct recording_status *replay_status(const struct replay *replay);
/* The counter is known to work, so a total of 0 is a count. */
void replay_trust_zero(struct replay *replay, uint32_t event);
/* The end of the recording or, if it is incomplete, of its last chunk. */
uint64_t replay_end_ns(const struct replay *replay);

static inline uint64_t replay_length_ns(const struct replay *replay)
{
	return subtract_or_zero(replay_end_ns(replay), replay_description(replay)->start_ns);
}

struct error *replay_expect_calls(const struct replay *replay, const char *kind) MUST_USE;
/* An error if it lacks a field, a region or the kind of call that the filter names. */
struct error *replay_check_filter(const struct replay *replay, const struct filter *filter)
	MUST_USE;

struct block_info {
	uint32_t event;
	uint64_t first_ns, last_ns;
	bool stands_for_damage;
};

/* Blocks are in file order. What damaged chunks held is in gap blocks at the end. */
size_t replay_block_count(const struct replay *replay);
const struct block_info *replay_block_info(const struct replay *replay, size_t index);

size_t replay_call_block_count(const struct replay *replay);
uint64_t replay_call_block_start_ns(const struct replay *replay, size_t index);

/* Reads blocks. Each thread needs its own; any number may share a replay, unless the
 * filter has patterns. */
struct block_reader *block_reader_create(const struct replay *replay, const struct filter *filter);
void block_reader_destroy(struct block_reader *reader);
DEFINE_AUTO_DESTROY(block_reader)
/* Most locations are call sites. From now on, they may be left without their functions. */
void block_reader_skip_callers(struct block_reader *reader);

/* Fills `block`, filtered, with its functions set, and adds it to `account` unless that is NULL. */
struct error *block_reader_read(struct block_reader *reader, size_t index, struct account *account,
				struct block *block) MUST_USE;

/* Its two halves. */
struct error *block_reader_load(struct block_reader *reader, size_t index, struct block *block)
	MUST_USE;
void block_reader_select(struct block_reader *reader, struct account *account, struct block *block);
/* Adds to `account` what that would, and leaves the block as it is. */
void block_reader_account(struct block_reader *reader, const struct block *block,
			  struct account *account);

/* The same for a block of calls. One of another kind than the filter's has no rows. */
struct error *block_reader_read_calls(struct block_reader *reader, size_t index,
				      struct block *block) MUST_USE;

/* After the last block: account_finish(), and the findings about names. */
void replay_finish_account(const struct replay *replay, const struct filter *filter,
			   struct account *account);
/* Adds every block to a fresh account, and finishes it. */
struct error *replay_take_account(const struct replay *replay, const struct filter *filter,
				  struct account *account) MUST_USE;

/*
 * Functions are numbered from 0, which is that of a gap or a tail and has no name. Code outside
 * any known range is one function for each object, called [unknown].
 */
size_t replay_function_count(const struct replay *replay);
const struct function_record *replay_function(const struct replay *replay, uint32_t function);
/* Demangled when first asked for, so for one thread only. NULL for function 0. */
const char *replay_symbol(struct replay *replay, uint32_t function);
/* Object 0, and one whose record was damaged, have the path [unknown]. */
size_t replay_object_count(const struct replay *replay);
const struct object_record *replay_object(const struct replay *replay, uint32_t object);
/* How to find that object's file again. */
struct source_build replay_build(const struct replay *replay, uint32_t object);
/* Whether it was made on this machine, since that last started. */
bool replay_is_of_this_boot(const struct replay *replay);
/* NULL for 0, and for one whose record was damaged. */
const char *replay_region(const struct replay *replay, uint32_t region);
uint32_t replay_region_parent(const struct replay *replay, uint32_t region);
const struct process_index *replay_processes(const struct replay *replay);
/* For a stream without end: only the first ones, which name the target, are kept. */
void replay_keep_few_processes(struct replay *replay);
