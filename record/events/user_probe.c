#include "record/events/user_probe.h"

#include "base/files.h"
#include "base/map.h"
#include "base/spelling.h"
#include "symbols/elf/elf_file.h"

#include <errno.h>

static void move_to_arena(struct arena *arena, u64_vector *places, const u64_vector *from)
{
	*places = (u64_vector){ arena_alloc(arena, (from->count + 1) * sizeof(uint64_t)),
				from->count };
	for (size_t i = 0; i < from->count; i++)
		places->items[i] = from->items[i];
}

/* The path stays as it was typed: one through /proc/PID/root resolves to another file. */
struct error *probed_function_find(struct arena *arena, const char *text,
				   const struct probed_function **result)
{
	const char *colon = strchr(text, ':');
	if (!colon || colon == text || !colon[1])
		return error_usage("write FILE:FUNCTION, such as ./app:parse; not '%s'", text);
	struct probed_function *function = arena_alloc(arena, sizeof(*function));
	function->path = keep_trimmed(arena, text, (size_t)(colon - text));
	function->name = keep_trimmed(arena, colon + 1, strlen(colon + 1));
	if (access(function->path, F_OK))
		return error_from_errno(errno, "cannot open %s", function->path);
	TRY(elf_find_function(function->path, function->name, &function->found));
	CLEANUP(function_exits_deinit) struct function_exits exits = { 0 };
	TRY(find_function_exits(function->path, function->name, &function->found, &exits));
	function->exits = exits;
	move_to_arena(arena, &function->exits.returns, &exits.returns);
	move_to_arena(arena, &function->exits.tail_returns, &exits.tail_returns);
	move_to_arena(arena, &function->exits.jumps_out, &exits.jumps_out);
	move_to_arena(arena, &function->exits.after_calls, &exits.after_calls);
	move_to_arena(arena, &function->exits.restarts, &exits.restarts);
	AUTO_CLOSE int fd = open_regular(function->path, 0);
	CLEANUP(elf_file_deinit) struct elf_file file = { 0 };
	if (fd >= 0 && elf_file_init(&file, fd))
		function->signature = read_signature(&file, function->path, function->found.offset,
						     function->found.is_local);
	*result = function;
	return NULL;
}

const char *probed_function_caveat(struct arena *arena, const struct probed_function *function)
{
	if (function->found.has_twins)
		return arena_printf(arena,
				    "%s shares its code with another function, whose calls count "
				    "too. Build it with -fno-ipa-icf and link it without --icf, or "
				    "mark it with LEADSAMP_BEGIN",
				    function->name);
	if (!function->found.has_copies && !function->signature.is_inlined)
		return NULL;
	return arena_printf(arena,
			    "the compiler %s %s %s some callers, whose calls are not seen. Give it "
			    "__attribute__((noipa)), or mark it with LEADSAMP_BEGIN",
			    function->found.has_copies ? "made copies of" : "inlined",
			    function->name, function->found.has_copies ? "for" : "into");
}

struct user_probe *user_probe_at(struct arena *arena, const struct probed_function *function,
				 const char *path, const uint64_t *offsets, size_t count)
{
	struct user_probe *probe = arena_alloc(arena, sizeof(*probe));
	*probe = (struct user_probe){ arena_alloc(arena, (count + 1) * sizeof(*probe->points)),
				      count, .function = function };
	for (size_t i = 0; i < count; i++)
		probe->points[i] = (struct probe_point){ path, offsets[i], .fetches = "" };
	return probe;
}

struct error *read_static_probes(struct arena *arena, const char *path, static_probe_vector *probes)
{
	AUTO_CLOSE int fd = open_regular(path, 0);
	if (fd < 0 && errno != EINVAL)
		return error_from_errno(errno, "cannot open %s", path);
	CLEANUP(elf_file_deinit) struct elf_file file = { 0 };
	if (fd < 0 || !elf_file_init(&file, fd))
		return error_usage("%s is not an ELF file; name a compiled program or library",
				   path);
	return error_prefix(static_probes_read(&file, arena, probes), "%s: ", path);
}

/* DTrace writes a dash for two underscores, and so do many manuals. */
static bool is_spelled(const char *name, const char *typed)
{
	for (; *typed; typed++, name++)
		if (*typed == '-' && starts_with(name, "__"))
			name++;
		else if (*typed != *name)
			return false;
	return !*name;
}

static struct error *no_such_probe(struct arena *arena, const char *path, const char *typed,
				   const static_probe_vector *notes)
{
	if (!notes->count)
		return error_usage("%s has no static probes; 'uprobe:%s:FUNCTION' needs none", path,
				   path);
	AUTO_VECTOR string_vector known = { 0 };
	vector_for_each(note, notes)
		vector_push(&known, arena_printf(arena, "%s:%s", note->provider, note->name));
	AUTO_FREE char *suggestion = suggest_spelling(typed, &known);
	return error_usage("%s has no static probe '%s'%s", path, typed,
			   *suggestion ? suggestion
				       : arena_printf(arena, "; 'leadsamp list %s%s' shows them",
						      strchr(path, '/') ? "" : "./", path));
}

struct error *user_probe_find_static(struct arena *arena, const char *text,
				     struct user_probe **result)
{
	const char *first = strchr(text, ':'), *second = first ? strchr(first + 1, ':') : NULL;
	if (!second || first == text)
		return error_usage(
			"write a static probe as usdt:FILE:PROVIDER:NAME; 'leadsamp list "
			"./FILE' shows those of a file");
	const char *path = keep_trimmed(arena, text, (size_t)(first - text)),
		   *provider = keep_trimmed(arena, first + 1, (size_t)(second - first - 1)),
		   *name = keep_trimmed(arena, second + 1, strlen(second + 1));
	AUTO_VECTOR static_probe_vector notes = { 0 };
	TRY(read_static_probes(arena, path, &notes));
	struct user_probe *probe = user_probe_at(arena, NULL, path, NULL, 0);
	probe->points = arena_alloc(arena, (notes.count + 1) * sizeof(*probe->points));
	AUTO_CLOSE int fd = open_regular(path, 0);
	CLEANUP(map_deinit) struct map taken = { 0 };
	vector_for_each(note, &notes) {
		if (strcmp(note->provider, provider) != 0 || !is_spelled(note->name, name) ||
		    map_find(&taken, note->offset, 0))
			continue;
		if (!static_probe_is_in_place(fd, note))
			return error_failure(
				"%s has no nop where its note puts %s:%s, so a probe could change "
				"the program; link it again, with no tool that moves its code",
				path, provider, name);
		map_set(&taken, note->offset, 0, 0);
		struct static_probe *kept = arena_alloc(arena, sizeof(*kept));
		*kept = *note;
		probe->points[probe->point_count++] =
			(struct probe_point){ path, note->offset, note->semaphore, kept, "" };
	}
	*result = probe;
	return probe->point_count
		       ? NULL
		       : no_such_probe(arena, path, arena_printf(arena, "%s:%s", provider, name),
				       &notes);
}
