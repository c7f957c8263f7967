/* A command and its flags, as data: parsing and --help both work from it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Each kind names the type of the field that it sets. */
enum flag_kind {
	FLAG_SWITCH, /* bool */
	FLAG_IGNORED, /* none: accepted for the sake of perf's users */
	FLAG_TEXT, /* const char * */
	FLAG_TEXT_ONCE, /* the same, where a second one could be meant to add to the first */
	/* The same, but "" if the value is left out. The next word is the value if it can be one.
	 */
	FLAG_OPTIONAL_TEXT,
	FLAG_TEXTS, /* string_vector, which the command frees; the flag may repeat */
	FLAG_PROBES, /* the same, and a FLAG_FIELD after it is for its value */
	FLAG_FIELD, /* the vector of the last FLAG_PROBES, or else its own, gets "=" and the value
		     */
	FLAG_QUALIFIER, /* the same vector as another flag's, which gets "" and then the value */
	FLAG_COUNT, /* uint64_t, above 0 */
	FLAG_COUNT_OR_ZERO, /* uint64_t */
	FLAG_DURATION, /* uint64_t nanoseconds; a bare number is milliseconds */
	FLAG_DELAY, /* the same, or UINT64_MAX for -1 */
	FLAG_CHOICE, /* an enum: the place of the value among those in `value`, as in text|csv */
};

struct flag {
	char letter; /* or 0 */
	const char *name;
	enum flag_kind kind;
	size_t offset; /* of the field, in the struct that its set fills */
	const char *value; /* what --help calls the value; NULL if it takes none */
	const char *help;
};

/* Flags that fill one struct, which lies at `offset` in the command's options. */
struct flag_set {
	const struct flag *flags; /* up to one with no name */
	size_t offset;
};

struct example {
	const char *line, *purpose;
};

struct command {
	const char *name;
	const char *operands; /* what follows the flags in the usage line */
	const char *summary; /* one line, in lower case */
	const char *details; /* paragraphs, with a newline between them */
	const struct flag_set *flag_sets; /* up to one with no flags */
	const struct example *examples; /* up to one with no line */
	/* Its flags end at the first operand, and its own failures exit with 125. */
	bool runs_workload;
	/* argv[0] is the command's name. With no error, `*status` (0 at first) is the exit status.
	 */
	struct error *(*run)(int argc, char **argv, int *status);
};

enum exit_status {
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	STATUS_INCOMPLETE = 3,
	STATUS_TRIPPED = 4,
	STATUS_RECORDER_FAILURE = 125,
	STATUS_NOT_RUNNABLE = 126,
	STATUS_NOT_FOUND = 127,
};

/* Up to a NULL. */
extern const struct command *const commands[];

extern const struct command record_command;
extern const struct command stat_command;
extern const struct command batch_command;
extern const struct command list_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command check_command;
extern const struct command compare_command;
extern const struct command annotate_command;
extern const struct command browse_command;
extern const struct command top_command;
extern const struct command trace_command;

/* Fills `options`. `*operands` gets the rest of argv, up to its NULL. --help prints and exits. */
struct error *parse_flags(const struct command *command, int argc, char **argv, void *options,
			  char ***operands) MUST_USE;
/* An error if `word` has a dash, quote or space that a word processor put there. */
struct error *refuse_pasted(const char *word) MUST_USE;
