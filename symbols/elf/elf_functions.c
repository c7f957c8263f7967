#include "symbols/elf/elf_functions.h"

#include "base/files.h"
#include "base/spelling.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_claims.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/twins.h"

#include <errno.h>

/* A file's symbols, with the debug file that their names may point into. */
struct symbols {
	struct elf_claims all;
	struct debug_file debug;
	bool stripped; /* only its exports are known */
};

static void claim_go_functions(struct elf_claims *claims)
{
	struct go_table table;
	if (!go_table_init(&table, claims->file))
		return;
	/* Each name is copied, and a damaged table could give every function one long name. */
	size_t room = 2 * cursor_left(&table.names);
	struct go_function function;
	for (uint32_t i = 0; i < table.function_count; i++) {
		if (!go_function_get(&table, i, &function))
			continue;
		if (__builtin_sub_overflow(room, strlen(function.name), &room))
			return;
		elf_claims_add(claims, (struct claim){ function.start, function.name },
			       function.size);
	}
}

static void symbols_init(struct symbols *symbols, const struct elf_file *file, const char *path,
			 int32_t pid)
{
	*symbols = (struct symbols){ .all.file = file, .debug.fd = -1 };
	claim_symbols(&symbols->all, file, SHT_DYNSYM);
	/* `strip -x` leaves a table without the local names, which only the debug file has. */
	if (!elf_file_section(file, ".gnu_debuglink").handle &&
	    claim_symbols(&symbols->all, file, SHT_SYMTAB))
		return;
	if (debug_file_open(&symbols->debug, file, path, pid) &&
	    claim_symbols(&symbols->all, &symbols->debug.elf, SHT_SYMTAB)) {
		if (!debug_file_has_changed(&symbols->debug))
			return;
		symbols->all.claims.count = 0;
		map_clear(&symbols->all.resolvers);
		claim_symbols(&symbols->all, file, SHT_DYNSYM);
	}
	symbols->stripped = !claim_symbols(&symbols->all, file, SHT_SYMTAB);
	if (symbols->stripped)
		claim_go_functions(&symbols->all);
}

static void symbols_deinit(struct symbols *symbols)
{
	vector_deinit(&symbols->all.claims);
	map_deinit(&symbols->all.resolvers);
	arena_deinit(&symbols->all.names);
	debug_file_close(&symbols->debug);
}

/* What begins shortly before an offset may end a label that would otherwise hold it. */
static void keep_near(claim_vector *claims, const u64_vector *offsets)
{
	const uint64_t near_bytes = 1 << 14;
	size_t kept = 0;
	vector_for_each(claim, claims) {
		size_t low = 0;
		for (size_t high = offsets->count; low < high;) {
			size_t middle = (low + high) / 2;
			if (offsets->items[middle] < claim->start)
				low = middle + 1;
			else
				high = middle;
		}
		uint64_t reach = claim->evidence == EVIDENCE_LABEL ? 0 : claim->size;
		if (low < offsets->count && offsets->items[low] - claim->start < reach + near_bytes)
			claims->items[kept++] = *claim;
	}
	claims->count = kept;
}

void elf_read_functions(const struct elf_file *file, const char *path, int32_t pid,
			struct function_table *table)
{
	elf_read_functions_at(file, path, pid, NULL, table);
}

void elf_read_functions_at(const struct elf_file *file, const char *path, int32_t pid,
			   const u64_vector *offsets, struct function_table *table)
{
	CLEANUP(symbols_deinit) struct symbols symbols;
	symbols_init(&symbols, file, path, pid);
	/* The symbol that would have ended a label is gone, so it could swallow other code. */
	vector_for_each(claim, &symbols.all.claims)
		if (symbols.stripped && claim->evidence == EVIDENCE_LABEL)
			claim->size = 0;
	claim_plt_stubs(&symbols.all);
	claim_unwind_ranges(&symbols.all);
	if (offsets)
		keep_near(&symbols.all.claims, offsets);
	function_table_settle(table, &symbols.all.claims);
}

/* A C++ function answers to its name with or without the parameters. */
static bool answers_to(const char *symbol, const char *name)
{
	if (!strcmp(symbol, name))
		return true;
	AUTO_FREE char *plain = demangle(symbol);
	if (!plain || !starts_with(plain, name))
		return false;
	const char *rest = plain + strlen(name);
	return !*rest || (*rest == '(' && !strstr(rest, "[clone .cold") && !strstr(rest, ")::"));
}

static struct error *no_such_function(const struct symbols *symbols, const char *path,
				      const char *name)
{
	AUTO_VECTOR string_vector known = { 0 };
	vector_for_each(claim, &symbols->all.claims)
		vector_push(&known, claim->name);
	AUTO_FREE char *suggestion = suggest_spelling(name, &known);
	const char *advice = symbols->stripped
				     ? "; it is stripped, so install its debug symbols"
				     : "; if it was inlined, mark it noinline and build again";
	return error_usage("%s has no function '%s'%s", path, name,
			   *suggestion ? suggestion : advice);
}

static bool is_old(const struct claim *claim)
{
	return claim->binding == BINDING_OLD_VERSION;
}

/* Whether it begins with what a compiler adds to the name of a function's copy. */
static bool marks_copy(const char *suffix)
{
	static const char *const marks[] = { ".constprop.", ".isra.", ".part.", ".specialized." };
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (starts_with(suffix, marks[i]))
			return true;
	return false;
}

static bool is_copy_of(const char *symbol, const char *original)
{
	return starts_with(symbol, original) && marks_copy(symbol + strlen(original));
}

static struct error *choose_function(const struct symbols *symbols, const char *path,
				     const char *name, struct found_function *function)
{
	const struct claim *found = NULL, *rival = NULL;
	vector_for_each(claim, &symbols->all.claims) {
		if (!answers_to(claim->name, name))
			continue;
		if (!found || is_old(claim) < is_old(found)) {
			found = claim;
			rival = NULL;
		} else if (is_old(claim) == is_old(found) && claim->start != found->start) {
			rival = claim;
		}
	}
	if (!found)
		return no_such_function(symbols, path, name);
	if (rival && strcmp(found->name, rival->name) != 0)
		return error_usage(
			"%s has several functions called '%s'; name one, such as %s or %s", path,
			name, found->name, rival->name);
	if (rival)
		return error_usage("%s has several functions called '%s'; rename the one that you "
				   "mean, or choose another",
				   path, name);
	if (found->indirect)
		return error_usage(
			"'%s' in %s only picks a variant for this CPU when it is loaded; "
			"name the variant, as a report shows it",
			name, path);
	function->offset = found->start;
	function->size = found->size;
	function->is_local = found->binding == BINDING_LOCAL;
	function->is_copy = marks_copy(strchrnul(found->name, '.'));
	function->has_copies = function->has_twins = false;
	vector_for_each(claim, &symbols->all.claims) {
		function->has_copies |= is_copy_of(claim->name, found->name);
		function->has_twins |= are_twins(claim, found);
	}
	return NULL;
}

struct error *elf_find_function(const char *path, const char *name, struct found_function *function)
{
	AUTO_CLOSE int fd = open_regular(path, 0);
	if (fd < 0 && errno != EINVAL)
		return error_from_errno(errno, "cannot read %s", path);
	CLEANUP(elf_file_deinit) struct elf_file file = { 0 };
	if (fd < 0 || !elf_file_init(&file, fd))
		return error_usage(
			file.oversized
				? "cannot read %s: " ELF_TABLES_OVERSIZED
				: "%s is not an ELF file; name a compiled program or library",
			path);
	AUTO_FREE char *real_path = CHECK_MEMORY(realpath(path, NULL));
	CLEANUP(symbols_deinit) struct symbols symbols;
	symbols_init(&symbols, &file, real_path ?: path, 0);
	function->machine = file.header.e_machine;
	return choose_function(&symbols, path, name, function);
}
