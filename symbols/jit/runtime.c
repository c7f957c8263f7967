#include "symbols/jit/runtime.h"

#include "base/files.h"

#define JVM_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"

/* Plain --perf-basic-prof also lists regular expressions, but every node then opens a log. */
static const struct runtime_flags NODE = { "NODE_OPTIONS",
					   "--interpreted-frames-native-stack",
					   "--jitless",
					   "--perf-basic-prof-only-functions",
					   { "--perf-basic-prof", "--perf-prof" } };
/* One older than 16 lacks the flag for a map, and must still start. One that listens from the start
 * can be asked with no signal. */
static const struct runtime_flags JVM = { "JAVA_TOOL_OPTIONS",
					  "-XX:+PreserveFramePointer",
					  NULL,
					  "-XX:+StartAttachListener "
					  "-XX:+IgnoreUnrecognizedVMOptions " JVM_FLAGS,
					  { "DumpPerfMapAtExit" } };

static const struct {
	const char *library; /* how its name begins */
	const char *function; /* the same, of one that it exports */
	const char *hint;
	const struct runtime_flags *flags;
} RUNTIMES[] = {
	[RUNTIME_UNKNOWN] = { .hint = "have the runtime write one, or for Python, the JVM and node "
				      "record with --runtimes" },
	[RUNTIME_PYTHON] = { "libpython", "_PyEval_EvalFrameDefault",
			     "record with --runtimes, or run Python 3.12 or later with -X perf" },
	[RUNTIME_NODE] = { "libnode", "_ZN2v87Isolate",
			   "only a new start can give one: record the command with --runtimes, or "
			   "run node with --perf-basic-prof",
			   &NODE },
	[RUNTIME_JVM] = { "libjvm", "JVM_StartThread",
			  "record with --runtimes, or run java with " JVM_FLAGS, &JVM },
};

bool may_hold_runtime(const char *path)
{
	for (size_t i = RUNTIME_UNKNOWN + 1; i < ARRAY_SIZE(RUNTIMES); i++)
		if (starts_with(file_name(path), RUNTIMES[i].library))
			return true;
	return !starts_with(path, "/usr/lib") || !strstr(file_name(path), ".so");
}

enum runtime runtime_among(const struct function_table *table)
{
	enum runtime found = RUNTIME_UNKNOWN;
	vector_for_each(function, &table->functions)
		for (size_t i = found + 1; function->name && i < ARRAY_SIZE(RUNTIMES); i++)
			if (starts_with(function->name, RUNTIMES[i].function))
				found = (enum runtime)i;
	return found;
}

const struct runtime_flags *runtime_flags(enum runtime runtime)
{
	return RUNTIMES[runtime].flags;
}

size_t count_map_flags(const struct runtime_flags *flags, const char *text)
{
	size_t count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(flags->words) && flags->words[i]; i++)
		for (const char *at = text; (at = strstr(at, flags->words[i])); at++)
			count++;
	return count;
}

const char *runtime_hint(enum runtime runtime)
{
	return RUNTIMES[runtime].hint;
}

bool interprets_python(const char *name)
{
	return starts_with(name, RUNTIMES[RUNTIME_PYTHON].function) ||
	       starts_with(name, "_TAIL_CALL_");
}
